package tfprovider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// hardware is the data source joiner_hardware.
type hardware struct{ *joiner }

func (hardware) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "joiner_hardware"
}

func (hardware) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = dataschema.Schema{
		Description: "A host's GPUs and system, as `joiner detect` finds them. It needs no cluster. " +
			"A data source can record nothing, so the host's key must be in known_hosts or in `ssh.host_key`.",
		Attributes: recast[dataschema.Attribute](attributes{
			"json":           result("The whole inventory, for `jsondecode` or for the argument `hardware`."),
			"arch":           result("As `uname -m` prints it."),
			"os":             result("`ID` in os-release."),
			"os_version":     result("`VERSION_ID` in os-release."),
			"gpu_count":      schema.Int32Attribute{Computed: true, Description: "The NVIDIA GPUs on the PCI bus."},
			"driver_version": result("That of the NVIDIA driver, or null if none answers."),
			"labels":         schema.MapAttribute{Computed: true, ElementType: types.StringType, Description: "The labels that joiner takes from this hardware."},
		}),
		Blocks: map[string]dataschema.Block{"ssh": hostBlock(), "timeouts": timeoutsBlock("The limit for looking at the host.", "read")},
	}
}

func (d hardware) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	// Terraform puts off a data source for its own unknown arguments, but not for the provider's.
	if !d.sshKnown {
		failed(&resp.Diagnostics, "Cannot log in yet", problem.New("the provider's ssh block is not known until apply").
			Try("add what it depends on to this data source's depends_on"))
		return
	}
	args := decode[nodeArgs](req.Config.Raw)
	result := d.visit(ctx, args.SSH, spec.Node{}, bootstrap.Fleet{Timeout: args.Timeouts.Read.or(defaultReadTimeout)}, detect)
	if !hostFailed(&resp.Diagnostics, "look at", result) {
		state := open(req.Config.Raw)
		state.setHardware(result.Hardware)
		resp.State.Raw = state.value()
	}
}

func (o object) setHardware(inv *hwdetect.Inventory) {
	gpus := 0
	for _, device := range inv.Devices {
		if device.IsGPU() {
			gpus++
		}
	}
	o.set("json", string(must(json.Marshal(inv))))
	o.set("arch", inv.Arch)
	o.set("os", inv.OS)
	o.set("os_version", inv.OSVersion)
	o.set("gpu_count", gpus)
	o.setText("driver_version", inv.Driver)
	o.set("labels", hwdetect.Labels(inv))
}
