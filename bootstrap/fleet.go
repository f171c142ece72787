// Package bootstrap brings hosts to their spec over SSH, reports how they stand,
// and resets them.
//
// Each operation first surveys every host without changing it, then checks the
// fleet as a whole and asks for consent, and only then acts. One host's failure
// is that host's result, and holds up no other.
package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/joiner/joiner/bootstrap/remote"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// Defaults of a Fleet.
const (
	DefaultParallel = 32
	DefaultTimeout  = 10 * time.Minute
	// DriverTimeout is the default for a host that builds a driver and may reboot.
	DriverTimeout = 45 * time.Minute
)

// Fleet holds what all hosts of an operation share.
type Fleet struct {
	Cluster *cluster.Cluster
	Dialer  *remote.Dialer
	// Parallel is how many hosts are surveyed at a time, and how many changed.
	Parallel int
	// Timeout limits the change of one host, less the wait for its turn.
	Timeout time.Duration
	// ProbeDir holds joiner-nvml-amd64 and joiner-nvml-arm64. Without them,
	// nvidia-smi gives the same answers.
	ProbeDir string
	// Booting makes the first login wait, within Timeout, for a host that cannot be
	// reached yet.
	Booting bool

	// Events, if set, is told of progress. Calls come from many goroutines.
	Events func(Event)
	// TrustKeys is asked about unknown host keys, as many at a time as possible.
	// Nil refuses them.
	TrustKeys func([]*remote.UnknownKeyError) bool
	// Confirm is asked likewise about the hosts that have disruptive changes, and
	// about a reboot once it turns out to be needed; such calls may overlap. Nil
	// refuses them.
	Confirm func([]*Result) bool
}

// Event is news of one host.
type Event struct {
	Host         string
	Step, Detail string
	Bytes, Total int64   // of a transfer; Total is 0 if unknown
	Done         *Result // set in a host's last event
}

// Outcome is how a host ended, or how it stands.
type Outcome string

// The outcomes of Apply and Reset, then those of Status, and that of Detect.
const (
	Joined    Outcome = "joined"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	WasReset  Outcome = "reset"
	Failed    Outcome = "failed"

	InSync      Outcome = "in sync"
	Changed     Outcome = "changed"
	Drifted     Outcome = "drifted"
	NotJoined   Outcome = "not joined"
	Unreachable Outcome = "unreachable"

	Detected Outcome = "detected"
)

// Result is what became of one host. Its texts hold no secrets, but may hold
// anything that the host printed.
type Result struct {
	Host, Node string
	Outcome    Outcome
	Hash       string
	Changes    []Change
	Notes      []string
	Steps      []Step
	Err        error
	FailedStep string   // the step in which Err arose, if the host got as far as one
	Log        []string // the last lines from the host, if it failed
	// Touched says that Apply may have installed something on the host.
	Touched bool
	// Stored is the spec that the host had when it was surveyed. It may hold secrets.
	Stored   *spec.Record
	Hardware *hwdetect.Inventory

	NodeState string // Ready, NotReady or missing, with ",cordoned"; set by Status
	Version   string // of the kubelet; set by Status
	Behind    bool   // the kubelet is older than the API server
}

// Change is one thing that differs on a host, or is done about that.
type Change struct {
	What       string
	Diff       []string
	Disruptive bool
}

// Step is a step that a host went through.
type Step struct {
	Name string
	Took time.Duration
}

// operation is Apply, Status or Reset.
type operation struct {
	// survey looks at a connected host. It sets j.act if there is work to do.
	survey func(ctx context.Context, j *job) error
	// admit, if set, sees each wave of surveyed hosts in order before consent is
	// asked, and may fail them.
	admit func(wave []*job)
	// unreachable is the outcome of a host that could not be surveyed.
	unreachable Outcome
	// sendProbe allows the survey to copy the NVML probe to a host.
	sendProbe bool
	// onlyHardware leaves the state of the node out of the survey.
	onlyHardware bool
}

// quiet is how long surveyed hosts wait for the rest. Questions and fleet-wide
// checks should cover all hosts at once, but not at the price of waiting for one
// that has stalled.
const quiet = 2 * time.Second

func (f *Fleet) run(ctx context.Context, machines []spec.Machine, op operation) []*Result {
	parallel := cmp.Or(f.Parallel, DefaultParallel)
	looking, working := make(chan struct{}, parallel), make(chan struct{}, parallel)
	surveyed := make(chan *job, len(machines))
	var all sync.WaitGroup
	survey := func(j *job) {
		j.FailedStep = ""
		j.Err = j.within(ctx, looking, j.look)
		if j.act == nil {
			j.hangUp()
		}
		if j.Err != nil {
			j.FailedStep = j.step
		}
		j.enter("")
		surveyed <- j
	}

	probePath := sync.OnceValue(func() string { return probePath(f.ProbeDir) })
	go probePath() // beside the first logins
	results := make([]*Result, len(machines))
	for i, m := range machines {
		results[i] = &Result{Host: m.Name}
		go survey(&job{fleet: f, operation: &op, machine: m, index: i, slots: working, probePath: probePath, Result: results[i]})
	}
	for pending := len(machines); pending > 0; {
		wave, again := f.trust(gather(surveyed, pending))
		for _, j := range again {
			go survey(j)
		}
		pending -= len(wave)
		if op.admit != nil {
			op.admit(wave)
		}
		f.confirm(wave)
		for _, j := range wave {
			all.Go(func() {
				if j.Err == nil && j.act != nil {
					j.Err = j.act(ctx)
				}
				j.finish()
			})
		}
	}
	all.Wait()
	return results
}

// gather returns the next wave of at most limit jobs, in the order of the hosts.
func gather(surveyed <-chan *job, limit int) []*job {
	wave := []*job{<-surveyed}
	for open := true; open && len(wave) < limit; {
		select {
		case j := <-surveyed:
			wave = append(wave, j)
		case <-time.After(quiet):
			open = false
		}
	}
	slices.SortFunc(wave, func(a, b *job) int { return a.index - b.index })
	return wave
}

// trust asks about the wave's unknown keys, and splits off the jobs that can now
// be surveyed again.
func (f *Fleet) trust(wave []*job) (rest, again []*job) {
	var keys []*remote.UnknownKeyError
	seen := map[[2]string]bool{}
	for _, j := range wave {
		key, ok := errors.AsType[*remote.UnknownKeyError](j.Err)
		if !ok {
			rest = append(rest, j)
			continue
		}
		again = append(again, j)
		if id := [2]string{key.Name, key.Fingerprint}; !seen[id] {
			seen[id], keys = true, append(keys, key)
		}
	}
	if keys == nil || f.TrustKeys == nil || !f.TrustKeys(keys) {
		return wave, nil
	}
	for _, key := range keys {
		if err := f.Dialer.Trust(key); err != nil {
			for _, j := range again {
				j.Err = err
			}
			return wave, nil
		}
	}
	return rest, again
}

func (f *Fleet) confirm(wave []*job) {
	var asking []*Result
	for _, j := range wave {
		if j.Err == nil && j.act != nil && slices.ContainsFunc(j.Changes, func(c Change) bool { return c.Disruptive }) {
			asking = append(asking, j.Result)
		}
	}
	if asking == nil || f.Confirm != nil && f.Confirm(asking) {
		return
	}
	for _, r := range asking {
		r.Err = errNoConsent()
	}
}

func errNoConsent() error {
	return problem.New("a disruptive change was not confirmed, so nothing was changed").Try("confirm it on a terminal, or pass --yes")
}
