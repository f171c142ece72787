package bootstrap

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/render"
	"github.com/joiner/joiner/spec"
)

// findNode returns the Node of a name; nil if there is none, or nobody can tell.
type findNode func(name string) (*cluster.Node, error)

// nodeFinder lists the Nodes once for a whole run, beside the first logins. A run
// on one host asks for that one alone: Terraform makes such a run for each host.
func (f *Fleet) nodeFinder(ctx context.Context, hosts int) findNode {
	switch {
	case f.Cluster == nil || f.Cluster.Operator == nil:
		return func(string) (*cluster.Node, error) { return nil, nil }
	case hosts == 1:
		return func(name string) (*cluster.Node, error) { return f.Cluster.Operator.FindNode(ctx, name) }
	}
	list := sync.OnceValues(func() (map[string]*cluster.Node, error) { return f.Cluster.Operator.Nodes(ctx) })
	go list() //nolint:errcheck // later calls return the error
	return func(name string) (*cluster.Node, error) {
		all, err := list()
		return all[name], err
	}
}

// comparison is a host as it is, beside the host as it should be.
type comparison struct {
	*job
	want   *spec.Spec
	before *spec.Spec    // what was last applied; empty if nothing was
	node   *cluster.Node // nil if there is none, or nobody can tell
	drift  []string
}

// compare needs no further call to the host. With merge, the machine's settings
// are laid over those that the host has stored.
func (j *job) compare(find findNode, merge bool) (*comparison, error) {
	c := &comparison{job: j, want: j.fleet.Cluster.Spec(j.machine.Node), before: new(spec.Spec)}
	s := j.state
	if err := s.refusal(c.want.Cluster); err != nil {
		return nil, err
	}
	if s.record != nil {
		c.before = &s.record.Spec
	}
	if merge {
		c.want.Node = c.before.Node.Overlay(c.want.Node)
		now, was := &c.want.Declared, c.before.Declared
		now.Endpoint, now.Version = cmp.Or(now.Endpoint, was.Endpoint), cmp.Or(now.Version, was.Version)
		if len(now.DNS) == 0 {
			now.DNS = was.DNS
		}
		c.want.Cluster.Endpoint = cmp.Or(now.Endpoint, c.want.Cluster.Endpoint)
	}
	j.Hash = c.want.Hash()
	j.Node = cmp.Or(s.nodeName(), c.want.Node.Name, strings.ToLower(s.value("hostname")))

	node, err := find(j.Node)
	if err != nil {
		return nil, err
	}
	c.node = cmp.Or(node, cluster.ParseNode([]byte(s.value("node"))))
	if s.record != nil {
		c.drift = slices.Concat(s.drift(j.fleet.Cluster.Operator.Now()), c.clusterDrift(), c.gpuDrift())
	}
	c.noteFindings()
	return c, nil
}

func (c *comparison) changed() bool { return c.state.record == nil || c.state.record.Hash != c.Hash }

// clusterDrift lists how the Node and containerd's config have left the spec
// that was last applied.
func (c *comparison) clusterDrift() []string {
	var found []string
	if config := c.othersConfig(); config != nil {
		if edited, err := render.EditContainerd(*config, c.before.Node, c.wantsRuntime(c.before.Node)); err == nil && edited != *config {
			found = append(found, render.ContainerdConfigFile+" has lost a setting that the node needs")
		}
	}
	if c.node == nil {
		return append(found, "the Node is missing")
	}
	marks := cluster.DiffMarks(c.node, spec.Node{}, c.marksBefore())
	for _, key := range slices.Sorted(maps.Keys(marks.SetLabels)) {
		found = append(found, "the label "+key+" was changed or removed")
	}
	for _, t := range marks.SetTaints {
		found = append(found, "the taint "+t.ID()+" was changed or removed")
	}
	if c.node.Metadata.Annotations[spec.HashAnnotation] != c.state.record.Hash {
		found = append(found, "the Node has lost its hash annotation")
	}
	if c.node.CordonedByJoiner() {
		found = append(found, "an earlier run left the Node cordoned")
	}
	return found
}

// othersConfig returns containerd's config unless it is joiner's to replace.
func (c *comparison) othersConfig() *string {
	config := c.state.file("containerd-config")
	if c.state.has("theirs") {
		return &config
	}
	shared := c.state.has("shared-config") || c.state.written[render.ContainerdConfigFile] == "was edited"
	// An edit that leaves the file unusable is drift like any other.
	if _, err := render.EditContainerd(config, spec.Node{}, false); err == nil && config != "" && shared {
		return &config
	}
	return nil
}

// explain lists why the host needs work: settings that changed, then drift.
func (c *comparison) explain() {
	if c.state.record != nil && c.changed() {
		was, now := settings(c.before), settings(c.want)
		keys := slices.Sorted(maps.Keys(overlay(was, now)))
		for _, key := range keys {
			old, hadOld := was[key]
			value, hasNew := now[key]
			switch {
			case hadOld && hasNew && old == value:
			case hidden(key):
				c.change(false, "%s differs", key)
			case !hadOld:
				c.change(false, "%s is new: %s", key, value)
			case !hasNew:
				c.change(false, "%s is gone: %s", key, old)
			default:
				c.change(false, "%s goes from %s to %s", key, old, value)
			}
		}
		if c.Changes == nil {
			c.change(false, "the cluster's CA bundle differs")
		}
	}
	for _, d := range c.drift {
		c.change(false, "%s", d)
	}
}

// hidden is true of settings whose text may hold a secret that Redact cannot know.
func hidden(key string) bool {
	return slices.ContainsFunc([]string{"files", "before_join", "after_join", "kubelet.staticPodURLHeader"},
		func(prefix string) bool { return strings.HasPrefix(key, prefix) }) || strings.HasSuffix(key, ".url")
}

func overlay(a, b map[string]string) map[string]string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

// settings flattens what is declared into keys such as node_labels.team.
func settings(s *spec.Spec) map[string]string {
	var record struct{ Node, Declared map[string]any }
	_ = json.Unmarshal(s.Record(), &record) // just marshalled
	delete(record.Node, "node_taints")
	flat := map[string]string{}
	for _, t := range s.Node.Taints {
		flat["node_taints."+t.ID()] = t.String()
	}
	var walk func(at string, v any)
	walk = func(at string, v any) {
		if m, ok := v.(map[string]any); ok {
			for key, inner := range m {
				walk(strings.TrimPrefix(at+"."+key, "."), inner)
			}
			return
		}
		text, _ := json.Marshal(v)
		flat[at] = string(text)
	}
	walk("", record.Node)
	walk("cluster", record.Declared)
	flat["cluster.endpoint"] = s.Cluster.Endpoint
	return flat
}

// foreignNode reports whether the Node of the host's name is another machine's.
func (j *job) foreignNode(n *cluster.Node) bool {
	return n != nil && n.Status.NodeInfo.SystemUUID != "" && !strings.EqualFold(n.Status.NodeInfo.SystemUUID, j.state.value("uuid"))
}
