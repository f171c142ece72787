package bootstrap

import (
	"context"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// Status reports how each host stands, with one command on it. merge is as in
// ApplyOptions.
func (f *Fleet) Status(ctx context.Context, machines []spec.Machine, merge bool) []*Result {
	find := f.nodeFinder(ctx, len(machines))
	return f.run(ctx, machines, operation{unreachable: Unreachable, survey: func(_ context.Context, j *job) error {
		if err := j.state.refusal(f.Cluster.Facts); err != nil {
			j.Outcome = NotJoined
			j.change(false, "%s", problem.Split(err)[0].Cause)
			return nil
		}
		c, err := j.compare(find, merge)
		if err != nil {
			return err
		}
		c.explain()
		switch {
		case j.state.record == nil:
			j.Outcome = NotJoined
		case c.changed():
			j.Outcome = Changed
		case c.drift != nil:
			j.Outcome = Drifted
		default:
			j.Outcome = InSync
		}
		j.Version = artifacts.PinVersion(j.state.pin(artifacts.Kubelet))
		j.Behind = spec.HasPatch(f.Cluster.Facts.Version) && artifacts.Newer(f.Cluster.Facts.Version, j.Version) ||
			j.Version != "" && spec.Minor(j.Version) < spec.Minor(f.Cluster.Facts.Version)
		switch ready, _ := c.node.Ready(); {
		case c.node == nil || j.foreignNode(c.node):
			j.NodeState = "missing"
			return nil
		case ready:
			j.NodeState = "Ready"
		default:
			j.NodeState = "NotReady"
		}
		if c.node.Spec.Unschedulable {
			j.NodeState += ",cordoned"
		}
		return nil
	}})
}
