package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/joiner/joiner/bootstrap/remote"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// job is one host's way through an operation. One goroutine has it at a time.
type job struct {
	*Result
	*operation
	fleet     *Fleet
	machine   spec.Machine
	index     int
	slots     chan struct{} // limits the hosts that are changed at a time
	conn      *remote.Conn
	state     *state
	act       func(context.Context) error
	slow      bool // the work includes a driver
	probePath func() string
	onEnd     func()

	step  string
	since time.Time
}

func (j *job) timeout() time.Duration {
	if j.slow {
		return cmp.Or(j.fleet.Timeout, DriverTimeout)
	}
	return cmp.Or(j.fleet.Timeout, DefaultTimeout)
}

// within runs work in one of the slots and within the fleet's timeout.
func (j *job) within(ctx context.Context, slots chan struct{}, work func(context.Context) error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, j.timeout())
	defer cancel()
	return work(ctx)
}

// cleanup returns a context for what must happen even after Ctrl-C.
func cleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
}

func (j *job) look(ctx context.Context) (err error) {
	j.enter("connect")
	j.Outcome = j.unreachable
	dial := j.dial
	if j.fleet.Booting {
		dial = j.redial
	}
	if err = dial(ctx); err != nil {
		return err
	}
	j.enter("probe")
	probe := j.probe
	if j.sendProbe {
		probe = j.probeWithNVML
	}
	if j.state, err = probe(ctx); err != nil {
		return err
	}
	j.Outcome, j.Stored = "", j.state.record
	return j.survey(ctx, j)
}

func (j *job) dial(ctx context.Context) (err error) {
	login := j.machine.SSH
	j.conn, err = j.fleet.Dialer.Dial(ctx, remote.Target{
		Host: j.machine.Host, User: login.User, Port: login.Port, KeyPath: login.PrivateKeyPath,
		Password: login.Password, SudoPassword: login.SudoPassword, Jump: login.Jump, HostKey: login.HostKey,
	})
	return err
}

// A cloud's agent may add the login's key some time after sshd has started. The
// tries are few, so that fail2ban takes no note.
const (
	lateKeyTries   = 4
	lateKeySeconds = 10
)

// redial dials until the host answers. At the deadline it returns why it had not.
func (j *job) redial(ctx context.Context) error {
	last, refusals := remote.ErrUnreachable, 0
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		switch err = j.dial(ctx); {
		case errors.Is(err, remote.ErrUnreachable):
			last = err
		case errors.Is(err, remote.ErrKeysRefused) && refusals+1 < lateKeyTries:
			last, refusals = err, refusals+1
			j.waiting("for the host to accept the key")
			err = backoff.RetryAfter(lateKeySeconds)
		case err != nil && !errors.Is(err, remote.ErrLost):
			err = backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(0))
	if errors.Is(err, context.DeadlineExceeded) {
		return last
	}
	return err
}

func (j *job) hangUp() {
	if j.conn != nil {
		_ = j.conn.Close()
		j.conn = nil
	}
}

// persist calls attempt until it ends for another reason than a lost connection,
// reconnecting in between. So attempt must be safe to repeat.
func (j *job) persist(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if !errors.Is(err, remote.ErrLost) {
			return err
		}
		j.hangUp()
		lostIn := j.step
		j.enter("reconnect")
		if err = j.redial(ctx); errors.Is(err, remote.ErrUnreachable) {
			return problem.New("the connection was lost and the host did not come back, so the outcome is unknown").Try("run the command again once it is up")
		} else if err != nil {
			return err
		}
		j.enter(lostIn)
	}
}

// logLines is how much of a host's output a failure shows.
const logLines = 20

// script runs a script that is safe to repeat. Its lines go to handle, which
// says whether it took them. Of the others, "error: cause; remedy" and
// "warning: text" are reported as such, and the rest make up the log.
func (j *job) script(ctx context.Context, script string, handle func(key, value string) bool) error {
	return j.persist(ctx, func() error { return j.scriptOnce(ctx, script, handle) })
}

func (j *job) scriptOnce(ctx context.Context, script string, handle func(key, value string) bool) error {
	var errs []*problem.Error
	var log []string
	status, err := j.conn.Run(ctx, script, func(line string) {
		key, value, _ := strings.Cut(line, " ")
		if handle != nil && handle(key, value) {
			return
		}
		switch line, value = problem.Redact(line), problem.Redact(value); key {
		case "error:":
			p := problem.New("%s", value)
			if i := strings.LastIndex(value, "; "); i > 0 {
				p.Cause, p.Remedy = value[:i], value[i+2:]
			}
			errs = append(errs, p)
		case "warning:":
			j.Notes = append(j.Notes, value)
		default:
			log = append(log[max(0, len(log)-logLines+1):], line)
		}
	})
	if err != nil || status == 0 {
		return err
	}
	j.Log = log
	if errs == nil {
		// No step ran, so the shell's own last words are all there is.
		last := strings.Join(log[max(0, len(log)-1):], "")
		errs = append(errs, problem.New("a command failed on the host: %s", cmp.Or(last, fmt.Sprint("exit status ", status))).
			Try("check that its disk is writable and has room"))
	}
	return problem.Join(errs...)
}

// enter starts a step; "" is none.
func (j *job) enter(step string) {
	if j.step != "" {
		j.Steps = append(j.Steps, Step{j.step, time.Since(j.since)})
	}
	j.step, j.since = step, time.Now()
	j.tell(Event{})
}

func (j *job) tell(e Event) {
	if e.Host, e.Step = j.Host, j.step; j.fleet.Events != nil {
		j.fleet.Events(e)
	}
}

func (j *job) waiting(detail string) { j.tell(Event{Detail: detail}) }

func (j *job) change(disruptive bool, format string, args ...any) {
	j.Changes = append(j.Changes, Change{What: problem.Redact(fmt.Sprintf(format, args...)), Disruptive: disruptive})
}

func (j *job) finish() {
	j.hangUp()
	if j.onEnd != nil {
		j.onEnd()
	}
	switch {
	case j.Err == nil:
	case errors.Is(j.Err, context.Canceled):
		j.Err = problem.New("interrupted").Try("a step that had begun goes on by itself; run the command again to see it through")
	case errors.Is(j.Err, context.DeadlineExceeded) && !errors.Is(j.Err, remote.ErrUnreachable):
		j.Err = problem.New("out of time after %s", j.timeout()).Try("run the command again, or raise --timeout")
	}
	if j.Err != nil {
		j.FailedStep = cmp.Or(j.FailedStep, j.step)
	}
	if j.Err != nil && j.Outcome != Unreachable {
		j.Outcome = Failed
	}
	if j.step != "" {
		j.Steps = append(j.Steps, Step{j.step, time.Since(j.since)})
	}
	j.tell(Event{Done: j.Result})
}
