package tfprovider

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/spec"
)

// selfManagedNode is the resource joiner_self_managed_node.
type selfManagedNode struct{ *joiner }

type nodeArgs struct {
	ID         string            `json:"id"`
	NodeName   string            `json:"node_name"`
	ProviderID string            `json:"provider_id"`
	Driver     bool              `json:"install_nvidia_drivers"`
	SSH        login             `json:"ssh"`
	Wait       string            `json:"wait"`
	Adopt      bool              `json:"adopt"`
	Bundle     string            `json:"bundle"`
	Timeouts   timeouts          `json:"timeouts"`
	Hash       string            `json:"join_info_hash"`
	Status     bootstrap.Outcome `json:"status"`
	Pin        string            `json:"recorded_host_key"`
}

func (a nodeArgs) usualTimeout() time.Duration {
	if a.Driver {
		return bootstrap.DriverTimeout
	}
	return defaultTimeout
}

func (selfManagedNode) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "joiner_self_managed_node"
}

func (selfManagedNode) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version:     schemaVersion,
		Description: "A running machine, joined over SSH and kept to its settings.",
		Attributes: merged(settingAttributes, attributes{
			"wait":       text("What to wait for: `ready` (default), or `registered` where the network plugin comes later.", oneOf("ready", "registered")),
			"adopt":      flag("Take over a worker that kubeadm joined."),
			"bundle":     text("A folder from `joiner bundle`, uploaded in place of downloads. It may begin with `~/`."),
			"upgrade_on": anything("Any value. When it changes, the node is rolled up to the cluster's version, as by `joiner apply --upgrade`."),

			"id":                result("The Node's name."),
			"join_info_hash":    result("The join-info hash that the host has."),
			"status":            result("`in sync`, `changed`, `drifted`, `not joined` or `unreachable`, at the last refresh."),
			"drift":             schema.ListAttribute{Computed: true, ElementType: types.StringType, Description: "How the host differed at the last refresh."},
			"recorded_host_key": result("The fingerprint of a host key that was trusted on first use, and is now enforced."),
		}),
		Blocks: map[string]schema.Block{
			"ssh": hostBlock(),
			"timeouts": timeoutsBlock("Limits for the work on the host. The wait for a turn to drain does not count. "+
				"With `install_nvidia_drivers`, create and update default to `45m`.", "create", "read", "update", "delete"),
		},
	}
}

func (selfManagedNode) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := open(req.Config.Raw)
	node, err := config.settings()
	failed(&resp.Diagnostics, "Invalid node setting", err)
	if keys := node.CloudConfig.Keys(); len(keys) > 0 {
		resp.Diagnostics.AddAttributeWarning(path.Root("cloud_config"), "cloud_config is skipped",
			"Only cloud-init can apply these keys: "+strings.Join(keys, ", ")+".")
	}
	if config.known("ssh") {
		_, err := decode[nodeArgs](req.Config.Raw).SSH.machine(login{})
		failed(&resp.Diagnostics, "Invalid login", err)
	}
}

func (r selfManagedNode) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	if req.State.Raw.IsNull() {
		r.peek(ctx, home{}, &resp.Diagnostics)
		return
	}
	plan, state, was := open(req.Plan.Raw), open(req.State.Raw), decode[nodeArgs](req.State.Raw)
	plan.keepSpelling(state)
	plan.keep(state, "id", "join_info_hash", "status", "drift", "recorded_host_key")
	c := r.peek(ctx, recall(ctx, req.Private, &resp.Diagnostics).Home, &resp.Diagnostics)
	resp.RequiresReplace = renamed(plan, was)
	if !r.sameMachine(ctx, c, plan, was) {
		resp.RequiresReplace.Append(path.Root("ssh").AtName("host"))
	}

	// The provider's arguments move the hash too.
	hash := ""
	if node, err := plan.settings(); c != nil && err == nil && plan.known(settingNames...) {
		hash = c.Spec(node).Hash()
	}
	outOfSync := slices.Contains([]bootstrap.Outcome{bootstrap.Changed, bootstrap.Drifted, bootstrap.NotJoined}, was.Status)
	if outOfSync || hash != "" && hash != was.Hash || !plan.value().Equal(req.State.Raw) {
		plan.set("status", bootstrap.InSync)
		plan.set("drift", []string{})
		if hash != was.Hash {
			plan.forget("join_info_hash")
		}
		switch {
		case decode[nodeArgs](plan.value()).SSH.HostKey != "":
			plan.set("recorded_host_key", nil)
		case was.Pin == "" || !plan.known("ssh"):
			plan.forget("recorded_host_key")
		}
	}
	resp.Plan.Raw = plan.value()
}

// sameMachine reports whether ssh.host is known to lead to the machine that it did.
// A new one must show the recorded host key, the Node's certificate and its system UUID.
func (r selfManagedNode) sameMachine(ctx context.Context, c *cluster.Cluster, plan object, was nodeArgs) bool {
	if plain(open(plan.attrs["ssh"]).attrs["host"]) == was.SSH.Host {
		return true
	}
	if c == nil || !plan.known("ssh") {
		return false
	}
	now := decode[nodeArgs](plan.value())
	result := r.visitPinned(ctx, now.SSH, &was.Pin, spec.Node{}, bootstrap.Fleet{Cluster: c, Timeout: now.Timeouts.Read.or(defaultReadTimeout)}, statusAsStored)
	return result.Err == nil && result.Outcome != bootstrap.NotJoined && result.Node == was.ID && result.NodeState != "missing"
}

// renamed returns the changed arguments that make it another Node. One that is
// unknown may.
func renamed(plan object, was nodeArgs) (paths path.Paths) {
	now := decode[nodeArgs](plan.value())
	if !plan.known("node_name") || now.NodeName != "" && now.NodeName != was.ID {
		paths.Append(path.Root("node_name"))
	}
	if was.ProviderID != "" && (!plan.known("provider_id") || now.ProviderID != "" && now.ProviderID != was.ProviderID) {
		paths.Append(path.Root("provider_id"))
	}
	return paths
}

// Read never removes the resource: a host that was reset is joined again in
// place, and one that does not answer may only be off.
func (r selfManagedNode) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state, args := open(req.State.Raw), decode[nodeArgs](req.State.Raw)
	c, err := r.connect(ctx, recall(ctx, req.Private, &resp.Diagnostics).Home)
	if err != nil {
		return // the plan reports it, and a destroy may do without
	}
	node, err := state.settings()
	if err != nil {
		warn(&resp.Diagnostics, "Cannot refresh "+args.SSH.Host, err)
		return
	}
	fleet := bootstrap.Fleet{Cluster: c, Dialer: r.refreshDialer(args.SSH), Timeout: args.Timeouts.Read.or(defaultReadTimeout)}
	result := r.visitPinned(ctx, args.SSH, &args.Pin, node, fleet, status)
	if result.Err != nil {
		warn(&resp.Diagnostics, "Cannot refresh "+args.SSH.Host, result.Err)
	}
	if result.Err == nil || result.Outcome == bootstrap.Unreachable {
		state.setStanding(result, args.Pin)
		resp.State.Raw = state.value()
	}
}

// setStanding records a result of Status.
func (o object) setStanding(r *bootstrap.Result, pin string) {
	drift := []string{}
	for _, change := range r.Changes {
		drift = append(drift, change.What)
	}
	o.set("drift", drift)
	o.set("status", r.Outcome)
	o.setText("recorded_host_key", pin)
	if r.Stored != nil {
		o.set("join_info_hash", r.Stored.Hash)
	}
}
