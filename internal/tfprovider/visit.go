package tfprovider

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/bootstrap/remote"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// operation is a method of Fleet, with its options.
type operation func(context.Context, *bootstrap.Fleet, []spec.Machine) []*bootstrap.Result

func detect(ctx context.Context, f *bootstrap.Fleet, m []spec.Machine) []*bootstrap.Result {
	return f.Detect(ctx, m)
}

func status(ctx context.Context, f *bootstrap.Fleet, m []spec.Machine) []*bootstrap.Result {
	return f.Status(ctx, m, false)
}

// statusAsStored compares a host with the settings that it has itself.
func statusAsStored(ctx context.Context, f *bootstrap.Fleet, m []spec.Machine) []*bootstrap.Result {
	return f.Status(ctx, m, true)
}

func applying(o bootstrap.ApplyOptions) operation {
	return func(ctx context.Context, f *bootstrap.Fleet, m []spec.Machine) []*bootstrap.Result {
		return f.Apply(ctx, m, o)
	}
}

func resetting(o bootstrap.ResetOptions) operation {
	return func(ctx context.Context, f *bootstrap.Fleet, m []spec.Machine) []*bootstrap.Result {
		return f.Reset(ctx, m, o)
	}
}

// refreshDialer returns a Dialer that lasts as long as the process, so that a
// refresh unlocks each key and logs in to each jump host once. An apply cannot
// share one: a Dialer reads its files once, and other resources may write them.
func (p *joiner) refreshDialer(l login) *remote.Dialer {
	d := l.dialing(p.SSH)
	dialer, _ := p.dialers.LoadOrStore(d, d.newDialer())
	return dialer.(*remote.Dialer)
}

// visit runs op on a host, with a Dialer of its own unless the fleet has one. The
// plan was the consent to what is disruptive.
func (p *joiner) visit(ctx context.Context, l login, node spec.Node, fleet bootstrap.Fleet, op operation) *bootstrap.Result {
	m, err := l.machine(p.SSH)
	if err != nil {
		return &bootstrap.Result{Host: l.Host, Err: err}
	}
	m.Node = node
	if fleet.Dialer == nil {
		fleet.Dialer = l.dialing(p.SSH).newDialer()
		defer fleet.Dialer.Close()
	}
	fleet.Confirm, fleet.ProbeDir = consent, bootstrap.ProbesBesideExecutable()
	watch := fleet.Events
	fleet.Events = func(e bootstrap.Event) {
		if e.Step != "" && e.Bytes == 0 && e.Done == nil {
			tflog.Info(ctx, e.Step, map[string]any{"host": e.Host, "detail": e.Detail})
		}
		if watch != nil {
			watch(e)
		}
	}
	return op(ctx, &fleet, []spec.Machine{m})[0]
}

func loggedIn(r *bootstrap.Result) bool {
	return slices.ContainsFunc(r.Steps, func(s bootstrap.Step) bool { return s.Name != "connect" })
}

func consent([]*bootstrap.Result) bool { return true }

// visitPinned is visit with trust on first use. pin is the fingerprint on record:
// it is enforced, or else set to that of a key that known_hosts lacks. The
// block's own host_key beats it.
func (p *joiner) visitPinned(ctx context.Context, l login, pin *string, node spec.Node, fleet bootstrap.Fleet, op operation) *bootstrap.Result {
	l.HostKey = cmp.Or(l.HostKey, *pin)
	r := p.visit(ctx, l, node, fleet, op)
	if key, unknown := errors.AsType[*remote.UnknownKeyError](r.Err); unknown && l.HostKey == "" {
		l.HostKey = key.Fingerprint
		if r = p.visit(ctx, l, node, fleet, op); loggedIn(r) {
			*pin = key.Fingerprint
		}
	}
	// The host's own key is pinned by now, so this is that of a host on the way.
	if key, unknown := errors.AsType[*remote.UnknownKeyError](r.Err); unknown {
		r.Err = problem.New("the key of the jump host %s is not known (%s %s)", key.Name, key.Type, key.Fingerprint).
			Try("compare it with that host's, and add it to %s, such as by logging in once with ssh", key.File)
	}
	return r
}
