package bootstrap

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/render"
	"github.com/joiner/joiner/spec"
)

// plan is what Apply has decided for a host.
type plan struct {
	*comparison
	options ApplyOptions
	host    render.Host
	fetches []string // the artifacts that the host lacks; known after preview
	// diagnose says whether a token can join; it asks the cluster once in a run.
	diagnose func(context.Context, string) error
	uploads  []artifacts.Entry
	drain    bool
	relabel  bool // only labels and taints change
	prepare  bool // the GPUs need a run of their own first
	// idle means that the host needs no change, though its Node may need waiting for.
	idle bool
}

// makePlan changes nothing. It lists its reasons and its actions in j.Changes.
func makePlan(ctx context.Context, c *comparison, o ApplyOptions) (*plan, error) {
	p := &plan{comparison: c, options: o}
	s := c.state
	if err := p.checkIdentity(); err != nil {
		return nil, err
	}
	if p.idle = !c.changed() && c.drift == nil; p.idle && !o.Upgrade {
		return p, nil
	}
	c.explain()
	c.Notes = append(c.Notes, render.Notes(c.want)...)
	p.describeHost()
	if err := p.planGPUs(); err != nil {
		return nil, err
	}
	p.slow = p.prepare
	if _, err := p.document("", 0); err != nil {
		return nil, err
	}
	reasons := len(c.Changes)
	// On a bare host nothing can be disturbed, and the run checks for itself. New
	// labels need no second look either.
	p.relabel = p.onlyMarksChange()
	if o.DryRun || !p.relabel && (o.Bundle != nil || s.working() || s.has("theirs") || s.owned()) {
		if err := p.preview(ctx); err != nil {
			return nil, err
		}
	}
	if p.idle = p.idle && len(c.Changes) == reasons; p.idle {
		return p, nil
	}
	return p, problem.Join(s.checkClock(), p.planMarks(), p.planDrain(ctx), p.planUploads())
}

func (p *plan) onlyMarksChange() bool {
	if p.state.record == nil || p.drift != nil || p.prepare || p.options.Upgrade || p.options.Bundle != nil || p.fleet.Cluster.Operator == nil {
		return false
	}
	unmarked := *p.want
	unmarked.Node.Labels, unmarked.Node.Taints = p.before.Node.Labels, p.before.Node.Taints
	return unmarked.Hash() == p.state.record.Hash
}

func (p *plan) checkIdentity() error {
	switch s, declared := p.state, p.want.Node.Name; {
	case !s.owned() && s.has("kubeconfig") && !p.options.Adopt:
		return problem.New("something else has made this host a node").Try("take it over with --adopt, or reset it with the tool that joined it")
	case !s.owned() && s.has("kubeconfig") && (!s.working() || !s.has("theirs") || s.pin(artifacts.Kubelet) == ""):
		return problem.New("only a worker that is laid out as by kubeadm and runs on containerd can be adopted").Try("reset it with the tool that joined it")
	case declared != "" && declared != p.Node:
		return problem.New("the host has joined as %s, and a Node cannot be renamed to %s", p.Node, declared).Try("run joiner reset on it first")
	case !spec.ValidName(p.Node) || strings.HasPrefix(p.Node, "localhost"):
		return problem.New("the host name %q cannot name a node", p.Node).Try("set node_name")
	case p.foreignNode(p.node) && !s.working():
		return problem.New("another machine holds the name %s", p.Node).Try("set node_name or, if that machine is gone, run joiner reset --node %s", p.Node)
	case p.foreignNode(p.node):
		return problem.New("the host has the credentials of the Node %s, which another machine holds", p.Node).
			Try("if it is a clone, run joiner reset --host-only on it; if its hardware was replaced, restart its kubelet")
	case p.node != nil && p.node.Spec.ProviderID != "" && s.record != nil && p.want.Node.ProviderID != "" &&
		p.want.Node.ProviderID != p.before.Node.ProviderID && p.want.Node.ProviderID != p.node.Spec.ProviderID:
		return problem.New("a Node's provider ID cannot change").Try("run joiner reset on the host first")
	}
	return nil
}

// describeHost works out how the host's document differs from userdata.
func (p *plan) describeHost() {
	s, facts := p.state, &p.want.Cluster
	ready, _ := p.node.Ready()
	expired := s.cert != nil && p.fleet.Cluster.Operator.Now().After(s.cert.NotAfter)
	p.host = render.Host{
		Name:                 p.Node,
		Owned:                s.owned() || s.working(),
		NewUnits:             !s.has("units") && !s.has("theirs"),
		Renew:                expired,
		Repoint:              s.record != nil && p.before.Cluster.Endpoint != facts.Endpoint,
		Undo:                 s.working() && !expired && (s.record != nil || !s.owned()),
		WasReady:             s.working() && ready,
		Artifacts:            p.chooseVersions(),
		Bundled:              p.options.Bundle != nil,
		TheirContainerd:      s.has("theirs"),
		ContainerdConfig:     p.othersConfig(),
		ContainerdConfigMode: s.modes[render.ContainerdConfigFile],
	}

	// Like its versions, a node keeps the cluster's config as it first got it,
	// until it is upgraded or that file needs repair.
	refresh := (p.options.Upgrade || s.written[render.KubeletConfigFile] != "") && facts.Kubelet != nil
	kept, err := cluster.ParseKubeletConfig(s.file("kubelet-config"))
	if s.working() && err == nil && !refresh && (kept["clusterDNS"] != nil || len(p.want.Declared.DNS) > 0) && kept != nil {
		facts.Kubelet = kept
	}
	if facts.PodRanges == nil && facts.ServiceRanges == nil {
		facts.PodRanges, facts.ServiceRanges = p.before.Cluster.PodRanges, p.before.Cluster.ServiceRanges
	}
}

// chooseVersions keeps what a working host has, unless a pin has changed or an
// upgrade finds something newer.
func (p *plan) chooseVersions() []artifacts.Artifact {
	list := artifacts.Select(p.want)
	if b := p.options.Bundle; b != nil {
		list = b.Select(p.want, p.arch())
	}
	for i, a := range list {
		have := artifacts.PinVersion(p.state.pin(a.Name))
		declared := artifacts.Declared(p.want, a.Name)
		repinned := declared != "" && declared != artifacts.Declared(p.before, a.Name) && !strings.HasPrefix(have, declared+".")
		if have != "" && p.state.working() && !repinned && (!p.options.Upgrade || !artifacts.Newer(a.Version, have)) {
			list[i].Version = have
		}
	}
	return list
}

func (p *plan) document(token string, wait time.Duration) (*render.Document, error) {
	return render.New(p.want, render.Options{Token: token, Wait: wait, Host: p.host})
}

func needsOperator(what string) error {
	return problem.New("%s needs an operator's credentials", what).Try("name the cluster with a kubeconfig")
}

func (p *plan) planMarks() error {
	operator := p.fleet.Cluster.Operator != nil
	node := p.node
	if node == nil {
		node = new(cluster.Node)
	}
	m := cluster.DiffMarks(node, p.marksBefore(), p.marksWanted())
	for _, key := range append(slices.Sorted(maps.Keys(m.SetLabels)), m.RemoveLabels...) {
		if spec.Restricted(key) && !operator {
			return needsOperator("the label " + key)
		}
	}
	if p.node == nil {
		return nil // the kubelet brings them along
	}
	if !operator {
		p.host.SetLabels, p.host.RemoveLabels = m.SetLabels, m.RemoveLabels
		if len(m.SetTaints)+len(m.RemoveTaints) > 0 {
			return needsOperator("changing a Node's taints")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.SetLabels)) {
		p.change(false, "set the label %s=%s", key, m.SetLabels[key])
	}
	for _, key := range m.RemoveLabels {
		p.change(true, "remove the label %s", key)
	}
	for _, t := range m.SetTaints {
		p.change(t.Effect == "NoExecute", "set the taint %s", t)
	}
	for _, t := range m.RemoveTaints {
		p.change(true, "remove the taint %s", t)
	}
	return nil
}

func (p *plan) planDrain(ctx context.Context) error {
	if !p.drain {
		return nil
	}
	return p.listDrain(ctx, p.options.Drain)
}

// listDrain lists a drain among the changes, or says why there can be none.
func (j *job) listDrain(ctx context.Context, o cluster.DrainOptions) error {
	operator := j.fleet.Cluster.Operator
	if operator == nil {
		return needsOperator("a drain")
	}
	pods, err := operator.Evictable(ctx, j.Node, o)
	j.change(true, "drain the Node (pods to evict: %d)", len(pods))
	return err
}

// planUploads points the artifacts at the copies that the host will be sent.
func (p *plan) planUploads() error {
	b, arch := p.options.Bundle, p.arch()
	if b == nil {
		return nil
	}
	entries := slices.Clone(b.Images)
	for _, e := range b.Images {
		p.host.Images = append(p.host.Images, e.SHA256)
	}
	for i, a := range p.host.Artifacts {
		if !slices.Contains(p.fetches, a.Name) {
			continue
		}
		e, ok := b.Find(a, arch)
		if !ok {
			return problem.New("the bundle has no %s %s for %s", a.Name, a.Pin(), arch).Try("add it with joiner bundle, from the same file and with --arch")
		}
		p.host.Artifacts[i].URL, p.host.Artifacts[i].Sum = "file://"+cacheDir+e.SHA256, e.SHA256
		entries = append(entries, e)
	}
	for _, e := range entries {
		if !slices.Contains(p.state.values["holds"], e.SHA256) {
			p.uploads = append(p.uploads, e)
			p.change(false, "upload %s", e.Path)
		}
	}
	return nil
}
