package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/render"
	"github.com/joiner/joiner/spec"
	"github.com/joiner/joiner/templates"
)

const cacheDir = "/var/lib/joiner/cache/"

// ApplyOptions are the choices of one Apply.
type ApplyOptions struct {
	// Merge lays each machine's settings over those that its host has stored, so
	// that leaving one out takes nothing away. It is for settings from flags alone.
	Merge bool
	// DryRun only plans. Each outcome is then the one to expect.
	DryRun bool
	// Upgrade moves versions up to the cluster's and to this joiner's defaults.
	Upgrade bool
	// Adopt takes over workers that something else joined.
	Adopt bool
	// OnlyRegistered does not wait for a new Node to be Ready.
	OnlyRegistered bool
	// MaxUnavailable is how many nodes may be drained at a time, by this and all
	// other runs together. Zero means one.
	MaxUnavailable int
	Drain          cluster.DrainOptions
	Bundle         *artifacts.Bundle
}

// Apply joins each machine or brings it back to its spec, and returns the
// results in the order of the machines.
func (f *Fleet) Apply(ctx context.Context, machines []spec.Machine, o ApplyOptions) []*Result {
	find := f.nodeFinder(ctx, len(machines))
	roll := newRoll(cmp.Or(o.MaxUnavailable, 1))
	identities := newIdentities()
	var once sync.Once
	var diagnosis error
	diagnose := func(ctx context.Context, token string) error {
		once.Do(func() { diagnosis = f.Cluster.Diagnose(ctx, token) })
		return diagnosis
	}
	return f.run(ctx, machines, operation{
		sendProbe: !o.DryRun,
		survey: func(ctx context.Context, j *job) error {
			c, err := j.compare(find, o.Merge)
			if err != nil {
				return err
			}
			p, err := makePlan(ctx, c, o)
			if err != nil {
				return err
			}
			p.diagnose = diagnose
			switch {
			case p.idle:
				j.Outcome = Unchanged
			case j.state.record == nil:
				j.Outcome = Joined
			default:
				j.Outcome = Updated
			}
			if ready, _ := p.node.Ready(); o.DryRun || p.idle && (ready || o.OnlyRegistered) {
				return nil
			}
			if j.act = func(ctx context.Context) error { return j.within(ctx, j.slots, p.carryOut) }; p.drain {
				j.act = roll.add(p)
			}
			return nil
		},
		admit: func(wave []*job) {
			identities.check(wave)
			roll.order(wave)
		},
	})
}

// wait is the node program's limit for one thing. It leaves time for the
// program's own account of a failure to arrive.
func (p *plan) wait() time.Duration { return min(p.timeout()/2, 2*time.Minute) }

// carryOut is the change of one host, in order.
func (p *plan) carryOut(ctx context.Context) error {
	if p.idle {
		return p.awaitReady(ctx)
	}
	operator := p.fleet.Cluster.Operator
	if err := p.upload(ctx); err != nil {
		return err
	}
	if p.prepare {
		if err := p.prepareGPUs(ctx); err != nil {
			return err
		}
	}
	// Removals go first: once the host has stored the new spec, nothing says that
	// the labels were joiner's.
	if err := p.mark(ctx, p.marksBefore(), p.marksWanted()); err != nil {
		return err
	}
	run := p.runProgram
	if p.relabel {
		run = p.storeMarks
	}
	if err := run(ctx); err != nil {
		// The Node goes back to what the host has stored, which may by now be
		// another run's. If that fails too, status shows it.
		if p.conn != nil {
			if now, err := p.probe(ctx); err == nil && now.record != nil {
				_ = p.mark(ctx, p.marksWanted(), p.withGPUs(now.record.Node, render.ParseGPULabels(now.file("gpu-labels"))))
			}
		}
		return err
	}
	if p.node == nil && operator != nil {
		if err := operator.Mark(ctx, p.Node, spec.Node{}, p.want.Node); err != nil {
			return err
		}
	}
	if !p.options.OnlyRegistered && !p.host.WasReady {
		if err := p.awaitReady(ctx); err != nil {
			return err
		}
	}
	if operator != nil && (p.drain || p.node.CordonedByJoiner()) {
		return p.backInService(ctx)
	}
	return nil
}

func (p *plan) mark(ctx context.Context, from, to spec.Node) error {
	if operator := p.fleet.Cluster.Operator; operator != nil && p.node != nil {
		return operator.Mark(ctx, p.Node, from, to)
	}
	return nil
}

func (p *plan) upload(ctx context.Context) error {
	if p.uploads == nil {
		return nil
	}
	p.enter("upload")
	for _, e := range p.uploads {
		f, err := os.Open(p.options.Bundle.File(e))
		if err != nil {
			return problem.New("the bundle is incomplete: %w", err).Try("run joiner bundle again")
		}
		info, err := f.Stat()
		if err == nil {
			err = p.persist(ctx, func() error {
				return p.conn.Upload(ctx, f, info.Size(), cacheDir+e.SHA256, func(sent int64) {
					p.tell(Event{Detail: cmp.Or(e.Name, "image"), Bytes: sent, Total: info.Size()})
				})
			})
		}
		_ = f.Close()
		if err != nil {
			return err
		}
	}
	p.uploads = nil
	return nil
}

func (p *plan) storeMarks(ctx context.Context) error {
	p.enter("relabel")
	d, err := p.document("", 0)
	if err == nil {
		err = p.script(ctx, d.Relabel(p.Hash, p.state.record.Hash), nil)
	}
	if err != nil {
		return err
	}
	return p.fleet.Cluster.Operator.SetHash(ctx, p.Node, p.Hash)
}

// awaitReady waits in rounds, so that there is a reason to show meanwhile.
func (p *plan) awaitReady(ctx context.Context) error {
	p.enter("ready")
	script := "NAME=" + shellescape.Quote(p.Node) + "\n" + templates.Text("node/lib.sh", "ssh/as_node.sh", "ssh/ready.sh", "ssh/wait.sh")
	why := "the kubelet has not reported Ready"
	for {
		ready := true
		err := p.script(ctx, script, func(key, value string) bool {
			if key == "node" {
				ready, why = cluster.ParseNode([]byte(value)).Ready()
			}
			return key == "node"
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return problem.New("the Node is registered but not Ready: %s", why).Try("if the cluster has no network plugin yet, use --wait registered")
		} else if err != nil || ready {
			return err
		}
		p.waiting(why)
	}
}
