package tfprovider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

func (r selfManagedNode) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	c, err := r.connect(ctx, home{})
	if failed(&resp.Diagnostics, "Cannot read the cluster", err) {
		return
	}
	plan, args := open(req.Plan.Raw), decode[nodeArgs](req.Plan.Raw)
	fleet := bootstrap.Fleet{Cluster: c, Timeout: args.Timeouts.Create.or(args.usualTimeout()), Booting: true}
	result := r.apply(ctx, plan, "", fleet, false)
	if hostFailed(&resp.Diagnostics, "join", result) {
		// Terraform taints what a failed create leaves in the state, and destroys it
		// next time. That must not befall a node that was in service before.
		if !result.Touched || result.Stored != nil || args.Adopt {
			return
		}
		plan.set("status", bootstrap.NotJoined)
	}
	plan.set("id", result.Node)
	resp.State.Raw = plan.value()
	memory{Home: homeIn(c)}.store(ctx, resp.Private, &resp.Diagnostics)
}

// Update leaves the old state if it fails, so that the next plan tries again.
func (r selfManagedNode) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	plan, state := open(req.Plan.Raw), open(req.State.Raw)
	upgrade := !plan.attrs["upgrade_on"].IsNull() && !plan.same(state, "upgrade_on")
	if upgrade {
		r.forgetCluster() // this apply may have upgraded the control plane since it was read
	}
	c, err := r.connect(ctx, recall(ctx, req.Private, &resp.Diagnostics).Home)
	if failed(&resp.Diagnostics, "Cannot read the cluster", err) {
		return
	}
	args, was := decode[nodeArgs](req.Plan.Raw), decode[nodeArgs](req.State.Raw)
	if args.SSH.HostKey != "" {
		was.Pin = ""
	}
	fleet := bootstrap.Fleet{Cluster: c, Timeout: args.Timeouts.Update.or(args.usualTimeout())}
	if !hostFailed(&resp.Diagnostics, "update", r.apply(ctx, plan, was.Pin, fleet, upgrade)) {
		resp.State.Raw = plan.value()
		memory{Home: homeIn(c)}.store(ctx, resp.Private, &resp.Diagnostics)
	}
}

// apply brings the host to the plan, and fills in the plan's results.
func (r selfManagedNode) apply(ctx context.Context, plan object, pin string, fleet bootstrap.Fleet, upgrade bool) *bootstrap.Result {
	args := decode[nodeArgs](plan.value())
	o := bootstrap.ApplyOptions{Upgrade: upgrade, Adopt: args.Adopt, OnlyRegistered: args.Wait == "registered", Drain: r.drain()}
	if r.MaxUnavailable != nil {
		o.MaxUnavailable = *r.MaxUnavailable
	}
	node, err := plan.settings()
	if err == nil && args.Bundle != "" {
		o.Bundle, err = artifacts.OpenBundle(spec.ExpandHome(args.Bundle))
	}
	if err != nil {
		return &bootstrap.Result{Host: args.SSH.Host, Err: err}
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	fleet.Events = r.followRoll(stop)
	result := r.visitPinned(ctx, args.SSH, &pin, node, fleet, applying(o))
	if cause := context.Cause(ctx); errors.Is(cause, errRollStopped) {
		result.Err = problem.New("%w", cause).Try("mend that, and apply again")
	}
	plan.set("join_info_hash", result.Hash)
	plan.set("status", bootstrap.InSync)
	plan.set("drift", []string{})
	plan.setText("recorded_host_key", pin)
	return result
}

var errRollStopped = errors.New("not started, because the roll stopped at another node's failure")

// followRoll watches one host's events, so that a roll over many resources stops
// at the first failure, as one over the hosts of a Fleet does.
func (p *joiner) followRoll(stop context.CancelCauseFunc) func(bootstrap.Event) {
	draining := false
	return func(e bootstrap.Event) {
		switch {
		case e.Step == "drain" && !draining:
			if draining = true; p.rollStopped.Load() {
				stop(errRollStopped)
			}
		case draining && (e.Step == "undo" || e.Done != nil && e.Done.Err != nil):
			p.rollStopped.Store(true)
		}
	}
}

func (r selfManagedNode) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	args := decode[nodeArgs](req.State.Raw)
	c, err := r.connect(ctx, recall(ctx, req.Private, &resp.Diagnostics).Home)
	switch {
	case r.DestroyWithoutCluster && (err != nil || c.Operator == nil):
		resp.Diagnostics.AddWarning("The cluster was left as it is", "The Node "+args.ID+" was neither drained nor deleted.")
		c = nil
	case err != nil:
		failed(&resp.Diagnostics, "Cannot read the cluster", problem.Join(err, errIfGone("cluster")))
		return
	}
	result := r.visitPinned(ctx, args.SSH, &args.Pin, spec.Node{}, bootstrap.Fleet{Cluster: c, Timeout: args.Timeouts.Delete.or(defaultTimeout)},
		resetting(bootstrap.ResetOptions{Drain: r.drain()}))
	switch {
	case loggedIn(result) || ctx.Err() != nil:
	case r.DestroyWithoutHost:
		warn(&resp.Diagnostics, "The host "+args.SSH.Host+" was left as it is", result.Err)
		result = deleteNode(ctx, c, args.ID)
	default:
		result.Err = problem.Join(result.Err, errIfGone("host"))
	}
	hostFailed(&resp.Diagnostics, "reset", result)
}

// deleteNode is the cluster's part of a reset, if there is a cluster.
func deleteNode(ctx context.Context, c *cluster.Cluster, name string) *bootstrap.Result {
	if c == nil {
		return new(bootstrap.Result)
	}
	return (&bootstrap.Fleet{Cluster: c, Confirm: consent}).ResetNode(ctx, name, false)
}
