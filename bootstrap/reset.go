package bootstrap

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/render"
	"github.com/joiner/joiner/spec"
	"github.com/joiner/joiner/templates"
)

// ResetOptions are the choices of one Reset.
type ResetOptions struct {
	DryRun bool
	Drain  cluster.DrainOptions
}

// Reset takes hosts that joiner joined out of the cluster and cleans them. With
// no Cluster in the Fleet it only cleans them, whichever cluster they are of.
func (f *Fleet) Reset(ctx context.Context, machines []spec.Machine, o ResetOptions) []*Result {
	find := f.nodeFinder(ctx, len(machines))
	return f.run(ctx, machines, operation{survey: func(ctx context.Context, j *job) error {
		node, err := j.planReset(ctx, find, o)
		if err == nil && !o.DryRun && j.Outcome == WasReset {
			j.act = func(ctx context.Context) error {
				return j.within(ctx, j.slots, func(ctx context.Context) error { return j.reset(ctx, node, o) })
			}
		}
		return err
	}})
}

// planReset lists what will go, and returns the host's Node if there is one.
func (j *job) planReset(ctx context.Context, find findNode, o ResetOptions) (node *cluster.Node, err error) {
	s, c := j.state, j.fleet.Cluster
	switch {
	case s.has("control-plane") || !s.owned() && s.has("kubeconfig"):
		return nil, problem.New("joiner did not join this host").Try("reset it with the tool that did")
	case !s.has("touched"):
		j.Outcome = Unchanged
		return nil, nil
	}
	j.Outcome, j.Node = WasReset, s.nodeName()
	if c != nil {
		if err := s.refusal(c.Facts); err != nil {
			return nil, err
		}
		if node, err = find(j.Node); err != nil {
			return nil, err
		}
		if j.Node != "" && c.Operator == nil {
			return nil, problem.New("deleting the Node needs an operator's credentials").Try("name the cluster with a kubeconfig, or use --host-only")
		}
		if j.foreignNode(node) {
			node = nil
		}
	}
	if node != nil {
		if err := j.listDrain(ctx, o.Drain); err != nil {
			return nil, err
		}
		j.change(true, "delete the Node %s", j.Node)
	}
	if s.owned() {
		j.change(true, "stop all pods; remove their local data and logs, and the kubelet's credentials")
	}
	for _, pin := range s.values["pin"] {
		if j.change(true, "remove %s", strings.TrimSpace(pin)); strings.HasPrefix(pin, "containerd ") {
			j.Changes[len(j.Changes)-1].What += " with its images, unless something else uses it"
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.written)) {
		switch {
		case s.written[path] == "was edited" && path != render.CAFile && path != render.KubeletConfigFile:
			j.change(true, "leave %s, which was edited", path)
		case path == render.ContainerdConfigFile && s.has("theirs"):
			j.change(true, "restore %s and restart containerd", path)
		default:
			j.change(true, "remove %s, or restore the file before it", path)
		}
	}
	j.change(true, "remove /var/lib/joiner")
	return node, nil
}

func (j *job) reset(ctx context.Context, node *cluster.Node, o ResetOptions) error {
	var operator *cluster.Client
	if j.fleet.Cluster != nil && j.Node != "" {
		operator = j.fleet.Cluster.Operator
	}
	// Pods on a Node that is not Ready would never report that they have stopped.
	if ready, _ := node.Ready(); ready {
		j.enter("drain")
		if err := operator.Drain(ctx, j.Node, o.Drain, j.waiting); err != nil {
			ctx, cancel := cleanup(ctx)
			defer cancel()
			return problem.Join(err, operator.Uncordon(ctx, j.Node))
		}
	}
	j.enter("stop")
	if err := j.script(ctx, templates.Text("node/lib.sh", "ssh/leave.sh"), nil); err != nil {
		return err
	}
	// Only now, or the kubelet could register again. A join that was under way may
	// have done so since the survey.
	if operator != nil {
		j.enter("delete")
		node, err := operator.Node(ctx, j.Node)
		if node != nil && !j.foreignNode(node) {
			err = operator.DeleteNode(ctx, j.Node)
		}
		if err != nil {
			return err
		}
	}
	j.enter("clean")
	return j.script(ctx, templates.Text("node/lib.sh", "node/install.sh", "ssh/prune.sh", "ssh/clean.sh"), nil)
}

// ResetNode deletes the Node of a machine that is gone, so that another can take
// its name. The cluster then removes its pods.
func (f *Fleet) ResetNode(ctx context.Context, name string, dryRun bool) *Result {
	j := &job{fleet: f, Result: &Result{Host: name, Node: name, Outcome: Unchanged}}
	j.Err = func() error {
		operator := f.Cluster.Operator
		if operator == nil {
			return needsOperator("deleting a Node")
		}
		node, err := operator.Node(ctx, name)
		if err != nil {
			return err
		}
		if node == nil {
			j.Notes = append(j.Notes, "the cluster has no Node of this name")
			return nil
		}
		if _, ok := node.Metadata.Labels["node-role.kubernetes.io/control-plane"]; ok {
			return problem.New("this is a control-plane node").Try("remove it with the tool that made the cluster")
		}
		if ready, _ := node.Ready(); ready {
			return problem.New("the Node is Ready, so its machine is not gone").Try("reset the host itself, or wait a minute if it has just been turned off")
		}
		j.Outcome = WasReset
		j.change(true, "delete the Node %s, and with it its pods", name)
		if dryRun {
			return nil
		}
		if f.Confirm == nil || !f.Confirm([]*Result{j.Result}) {
			return errNoConsent()
		}
		return operator.DeleteNode(ctx, name)
	}()
	j.finish()
	return j.Result
}
