package bootstrap

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// preview has the host run the steps that only look, and say what the others
// would do.
func (p *plan) preview(ctx context.Context) error {
	p.enter("plan")
	d, err := p.document(p.fleet.Cluster.Token, min(p.wait(), 20*time.Second))
	if err != nil {
		return err
	}
	restarts := map[string]bool{}
	for _, mark := range p.state.values["restart"] {
		restarts[mark] = true
	}
	err = p.scriptOnce(ctx, d.Preview(), func(key, value string) bool {
		group, _, _ := strings.Cut(value, "/")
		switch key {
		case "fetch":
			name, pin, _ := strings.Cut(value, " ")
			restarts[name] = p.planFetch(name, pin) || restarts[name]
		case "write":
			restarts[group] = true
			p.change(group == "containerd-config" && p.host.ContainerdConfig != nil, "write %s", installedPath(value))
		case "remove":
			restarts[group] = true
			p.change(group == "files", "remove %s", installedPath(value))
		case "diff":
			if n := len(p.Changes); n > 0 {
				p.Changes[n-1].Diff = append(p.Changes[n-1].Diff, problem.Redact(value))
			}
		case "hook":
			p.change(false, "run %s", value)
		default:
			return false
		}
		return true
	})
	if (restarts["containerd"] || restarts["containerd-config"]) && p.state.active("containerd") {
		p.change(true, "restart containerd; containers keep running")
	}
	if (restarts["kubelet"] || p.host.Repoint) && p.state.active("kubelet") {
		p.change(false, "restart the kubelet")
	}
	return err
}

// planFetch notes that the host lacks a build, and reports whether it is to get it.
func (p *plan) planFetch(name, pin string) bool {
	i := slices.IndexFunc(p.host.Artifacts, func(a artifacts.Artifact) bool { return a.Name == name })
	if i < 0 {
		return false
	}
	a, have := &p.host.Artifacts[i], p.state.pin(name)
	haveVersion := artifacts.PinVersion(have)
	// The host has looked up a minor's newest release, which a stale mirror may
	// put below what it runs.
	if found, err := spec.ParseVersion(artifacts.PinVersion(pin)); !spec.HasPatch(a.Version) && err == nil {
		if a.Version = found; spec.Minor(found) == spec.Minor(haveVersion) && artifacts.Newer(haveVersion, found) {
			a.Version = haveVersion
			return false
		}
	}
	p.fetches = append(p.fetches, name)
	if have == "" || have == a.Pin() {
		p.change(false, "install %s %s", name, a.Version)
		return true
	}
	p.change(false, "replace %s %s with %s", name, have, a.Pin())
	p.drain = p.drain || name != artifacts.CNI && p.state.working() && p.node != nil
	return true
}
