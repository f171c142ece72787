package tfprovider

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/render"
)

// joinInformation is the resource joiner_node_join_information.
//
// A change of its arguments is an update and not a replacement, because destroy
// deletes the Node, whose server may be set to ignore new userdata.
type joinInformation struct{ *joiner }

type joinArgs struct {
	ID           string    `json:"id"`
	NodeName     string    `json:"node_name"`
	Target       string    `json:"target"`
	Format       string    `json:"format"`
	Hardware     string    `json:"hardware"`
	Gzip         *bool     `json:"gzip"`
	Base64       *bool     `json:"base64_encode"`
	TokenTTL     duration  `json:"token_ttl"`
	TokenExpires time.Time `json:"token_expires"`
	Timeouts     timeouts  `json:"timeouts"`
}

func (a joinArgs) output() render.Output {
	return render.Output{Format: a.Format, Target: a.Target, Gzip: a.Gzip, Base64: a.Base64}
}

func (a joinArgs) inventory() (*hwdetect.Inventory, error) {
	if a.Hardware == "" {
		return nil, nil
	}
	return hwdetect.ReadInventory(strings.NewReader(a.Hardware))
}

// sameHardware reports whether both have inventories of one kind of machine. A
// joiner_hardware is read anew in every plan, and its host's kernel and driver
// move on, which is no reason to replace the servers that boot this userdata.
func sameHardware(plan, state object) bool {
	a, _ := decode[joinArgs](plan.value()).inventory()
	b, _ := decode[joinArgs](state.value()).inventory()
	return a != nil && b != nil && a.Signature() == b.Signature() && maps.Equal(hwdetect.HardwareLabels(a), hwdetect.HardwareLabels(b))
}

var (
	// outputArguments shape the userdata, besides the node's settings.
	outputArguments = []string{"target", "format", "gzip", "base64_encode", "hardware"}
	userdataResults = []string{"rendered", "guestinfo", "join_info_hash", "token_expires"}
)

func (joinInformation) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "joiner_node_join_information"
}

func (joinInformation) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version:     schemaVersion,
		Description: "Userdata that joins a new server, and the bootstrap token in it. `rendered` changes only when this resource's arguments do.",
		Attributes: merged(settingAttributes, attributes{
			"target":        text("The platform, which picks the encoding and the size limit: " + strings.Join(render.TargetNames(), ", ") + "."),
			"format":        text("`cloud-config` (default) or `script`."),
			"gzip":          flag("Compress the userdata; needs base64. Default: as the target has it, or no."),
			"base64_encode": flag("Encode the userdata in base64. Default: as the target has it, or no."),
			"hardware":      text("The `json` of a `joiner_hardware` for a machine of the kind that will boot, for its GPU labels."),
			"token_ttl":     text("How long the token lasts once minted or renewed. Default: `1h`.", isDuration()),
			"renew_on":      anything("Any value. When it changes, the token is renewed and `rendered` stays."),

			"id":             result("Tells this resource from one that replaces it."),
			"rendered":       schema.StringAttribute{Computed: true, Sensitive: true, Description: "The userdata."},
			"join_info_hash": result("The join-info hash, as the CLI gives it."),
			"token_expires":  result("When the token ends, in RFC 3339. Null if the provider was given the token."),
			"guestinfo": schema.MapAttribute{Computed: true, Sensitive: true, ElementType: types.StringType,
				Description: "For the target `vsphere`: the VM's `extra_config`, with userdata, metadata and their encodings."},
		}),
		Blocks: map[string]schema.Block{"timeouts": timeoutsBlock("The limit for draining the Node.", "delete")},
	}
}

func (joinInformation) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := open(req.Config.Raw)
	_, err := config.settings()
	failed(&resp.Diagnostics, "Invalid node setting", err)
	if !config.known(outputArguments...) {
		return
	}
	args := decode[joinArgs](req.Config.Raw)
	_, err = args.inventory()
	failed(&resp.Diagnostics, "Invalid hardware", err)
	e, err := args.output().Encoding()
	if err == nil && e.Gzip && !e.Base64 {
		err = problem.Invalid("gzip", "a Terraform string cannot hold raw gzip").Try("set base64_encode = true if the target reads that, or leave gzip out")
	}
	failed(&resp.Diagnostics, "Invalid encoding", err)
}

// sameUserdata reports whether the arguments are known to ask for what state has.
func sameUserdata(plan, state object) bool {
	return plan.sameSettings(state) && plan.same(state, outputArguments...)
}

func (r joinInformation) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	plan, state := open(req.Plan.Raw), open(req.State.Raw)
	var m memory
	exists := !req.State.Raw.IsNull()
	if exists {
		m = recall(ctx, req.Private, &resp.Diagnostics)
		plan.keepSpelling(state)
		if sameHardware(plan, state) {
			plan.keep(state, "hardware")
		}
		plan.keep(state, "id")
		plan.keep(state, userdataResults...)
		if !plan.same(state, "node_name") {
			resp.RequiresReplace.Append(path.Root("node_name"))
		}
	}
	c := r.peek(ctx, m.Home, &resp.Diagnostics)

	switch expiry := decode[joinArgs](req.State.Raw).TokenExpires; {
	case !exists || !sameUserdata(plan, state):
		plan.forget(userdataResults...)
		// A trial finds what is too large, or not for userdata, before any server is destroyed.
		if c != nil && req.Config.Raw.IsFullyKnown() {
			_, err := userdata(c, plan, must(cluster.NewToken()))
			failed(&resp.Diagnostics, "Cannot render the userdata", err)
		}
	case plan.same(state, "renew_on"):
		if m.Token != "" && time.Now().After(expiry) {
			resp.Diagnostics.AddWarning("The userdata's token has expired", "It ended at "+expiry.Format(time.RFC3339)+
				". Nodes that have joined do not need it. To boot a server from this userdata, change renew_on in the same apply.")
		}
	case m.Token != "":
		plan.forget("token_expires")
	default:
		resp.Diagnostics.AddWarning("renew_on has no effect", "The token in this userdata was given to the provider, and keeps its own lifetime. "+
			"To put another token in it, replace this resource.")
	}
	resp.Plan.Raw = plan.value()
}

// Read leaves the state alone: nothing outside may change the userdata.
func (joinInformation) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}
