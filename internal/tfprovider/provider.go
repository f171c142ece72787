// Package tfprovider is the Terraform and OpenTofu provider. It maps arguments
// and state onto the library, whose rules and hash it shares with the CLI.
package tfprovider

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/spec"
)

// Address is the provider's source address. Its host is no registry, so it is
// found only in a local mirror.
const Address = "joiner.local/joiner/joiner"

// New returns the provider.
func New() provider.Provider { return new(joiner) }

// joiner is one provider block. Terraform starts a process for each.
type joiner struct {
	providerArgs
	// known is false while the block depends on something yet to be applied, and
	// sshKnown while its ssh block does.
	known, sshKnown bool
	source          spec.Cluster

	mu       sync.Mutex // guards the next three, and is held while the cluster is read
	cluster  *cluster.Cluster
	failure  error
	failedAt time.Time

	dialers     sync.Map // of dialing to *remote.Dialer
	rollStopped atomic.Bool
}

// providerArgs holds what destroy needs too, since a resource's own arguments
// come from the state by then, and cannot be changed once it is tainted.
type providerArgs struct {
	clusterArgs
	SSH                   login `json:"ssh"`
	MaxUnavailable        *int  `json:"max_unavailable"`
	EvictBarePods         bool  `json:"evict_bare_pods"`
	DeleteEmptyDirData    bool  `json:"delete_emptydir_data"`
	DestroyWithoutHost    bool  `json:"destroy_without_host"`
	DestroyWithoutCluster bool  `json:"destroy_without_cluster"`
}

func (a providerArgs) drain() cluster.DrainOptions {
	return cluster.DrainOptions{BarePods: a.EvictBarePods, EmptyDir: a.DeleteEmptyDirData}
}

func (*joiner) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "joiner"
}

func (*joiner) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = providerschema.Schema{
		Description: "Names the cluster that nodes join: by `kubeconfig` or `context`, by `host` with credentials, by `join_command`, " +
			"or by the five explicit values. Any argument may be unknown until apply.",
		Attributes: recast[providerschema.Attribute](attributes{
			"kubeconfig":            secret("A kubeconfig, by path or as text."),
			"context":               text("The kubeconfig's context. Alone, it is looked up in `$KUBECONFIG` or `~/.kube/config`."),
			"host":                  text("The API server's address as this machine reaches it, in place of a kubeconfig."),
			"certificate_authority": text("The cluster's CA: PEM, or PEM in base64."),
			"client_certificate":    text("An operator's certificate for `host`."),
			"client_key":            secret("The key of `client_certificate`."),
			"token":                 secret("An operator's token for `host`."),
			"join_command":          secret("The output of `kubeadm token create --print-join-command`."),
			"endpoint":              text("The API server's address as nodes reach it. Default: what the cluster publishes."),
			"bootstrap_token":       secret("A bootstrap token, used in place of minted ones."),
			"kubernetes_version":    text("The kubelet's version. Default: the API server's."),
			"cluster_dns":           text("The address of the cluster's DNS service; several with commas. Default: the cluster's."),

			"max_unavailable":         schema.Int32Attribute{Optional: true, Description: "How many nodes updates may drain at a time, by all runs together. Default: 1."},
			"evict_bare_pods":         flag("Let a drain evict pods that no controller will replace."),
			"delete_emptydir_data":    flag("Let a drain evict pods with emptyDir volumes."),
			"destroy_without_host":    flag("If destroy cannot log in to a host, only delete its Node, which must not be Ready."),
			"destroy_without_cluster": flag("If destroy cannot act as an operator of the resource's cluster, only clean hosts, with no drain."),
		}),
		Blocks: map[string]providerschema.Block{
			"ssh": schema.SingleNestedBlock{Description: "Defaults for every `ssh` block, and the login for imports.", Attributes: loginAttributes()},
			"exec": schema.SingleNestedBlock{Description: "A credential plugin for `host`.", Attributes: attributes{
				"command":     text("The program to run."),
				"args":        list("Its arguments."),
				"env":         schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, Description: "Added to its environment."},
				"api_version": text("Default: `" + execVersion + "`."),
			}},
		},
	}
}

// Configure does not contact the cluster, which may not exist yet.
func (p *joiner) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	p.providerArgs = decode[providerArgs](req.Config.Raw)
	p.known, p.sshKnown = req.Config.Raw.IsFullyKnown(), open(req.Config.Raw).known("ssh")
	if p.MaxUnavailable != nil && *p.MaxUnavailable < 1 {
		resp.Diagnostics.AddAttributeError(path.Root("max_unavailable"), "Invalid value", "Give 1 or more.")
	}
	if p.known {
		var err error
		p.source, err = p.normalized()
		failed(&resp.Diagnostics, "Invalid cluster", err)
	}
}

func (p *joiner) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return joinInformation{p} },
		func() resource.Resource { return selfManagedNode{p} },
	}
}

func (p *joiner) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return hardware{p} }}
}
