package tfprovider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// parseImportID reads [user@]host[:port][?key=value&...]. It takes no secrets,
// since plans show the ID.
func parseImportID(id string) (login, error) {
	address, options, _ := strings.Cut(id, "?")
	m, err := login{Host: address}.machine(login{})
	if err != nil {
		return login{}, err
	}
	l := login{Host: m.Host, SSH: spec.SSH{User: m.SSH.User, Port: m.SSH.Port}}
	fields := map[string]*string{"private_key_path": &l.PrivateKeyPath, "jump": &l.Jump, "host_key": &l.HostKey, "config_file": &l.ConfigFile}
	for option := range strings.FieldsFuncSeq(options, func(r rune) bool { return r == '&' }) {
		key, value, _ := strings.Cut(option, "=")
		if fields[key] == nil {
			return login{}, problem.Invalid("", "the ID cannot hold %q", key).
				Try("use private_key_path, jump, host_key or config_file; give passwords and key text in the provider's ssh block")
		}
		*fields[key] = value
	}
	return l, nil
}

// ImportState takes the settings from the spec that the host has stored.
func (r selfManagedNode) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	l, err := parseImportID(req.ID)
	if failed(&resp.Diagnostics, "Invalid import ID", err) {
		return
	}
	c, err := r.connect(ctx, home{})
	if failed(&resp.Diagnostics, "Cannot read the cluster", err) {
		return
	}
	pin := ""
	result := r.visitPinned(ctx, l, &pin, spec.Node{}, bootstrap.Fleet{Cluster: c, Timeout: defaultReadTimeout}, statusAsStored)
	if result.Outcome == bootstrap.NotJoined {
		result.Err = problem.New("joiner has not joined it to this cluster").Try("create the resource instead; for a kubeadm worker, with adopt = true")
	}
	if hostFailed(&resp.Diagnostics, "import", result) {
		return
	}
	state := open(resp.State.Raw)
	state.set("id", result.Node)
	state.set("ssh", l)
	state.setSettings(result.Stored.Node)
	state.setStanding(result, pin)
	resp.State.Raw = state.value()
	memory{Home: homeIn(c)}.store(ctx, resp.Private, &resp.Diagnostics)
}
