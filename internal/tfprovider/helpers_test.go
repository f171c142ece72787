package tfprovider

import (
	"encoding/json"
	"maps"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

const (
	joinType = "joiner_node_join_information"
	nodeType = "joiner_self_managed_node"
	token    = "abcdef.0123456789abcdef"
)

// args are the arguments of a block, each as object.set takes it, or unknown.
type args map[string]any

type unknown struct{}

func (a args) with(more args) args {
	a = maps.Clone(a)
	maps.Copy(a, more)
	return a
}

func offline() args {
	return args{
		"endpoint": "api.example.com:6443", "certificate_authority": string(must(os.ReadFile("../../examples/ca.crt"))),
		"bootstrap_token": token, "kubernetes_version": "1.34", "cluster_dns": "10.96.0.10",
	}
}

// terraform makes Terraform's calls to a provider, for one resource.
type terraform struct {
	*testing.T
	server  tfprotov6.ProviderServer
	schemas *tfprotov6.GetProviderSchemaResponse
	kind    string
	state   tftypes.Value
	private []byte
	said    string // the diagnostics of the last step
}

func newTerraform(t *testing.T, kind string, provider args) *terraform {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	tf := &terraform{T: t, kind: kind}
	tf.configure(provider)
	tf.state = tftypes.NewValue(tf.schema().ValueType(), nil)
	return tf
}

func (tf *terraform) schema() *tfprotov6.Schema { return tf.schemas.ResourceSchemas[tf.kind] }

func build(s *tfprotov6.Schema, a args) object {
	o := open(tftypes.NewValue(s.ValueType(), nil))
	for name, v := range a {
		if _, ok := v.(unknown); ok {
			o.forget(name)
		} else {
			o.set(name, v)
		}
	}
	return o
}

func wire(s *tfprotov6.Schema, v tftypes.Value) *tfprotov6.DynamicValue {
	return new(must(tfprotov6.NewDynamicValue(s.ValueType(), v)))
}

// hear records diagnostics, and reports whether none is an error.
func (tf *terraform) hear(diags []*tfprotov6.Diagnostic) bool {
	tf.said = ""
	for _, d := range diags {
		tf.said += d.Severity.String() + " " + d.Summary + ": " + d.Detail + "\n"
	}
	if strings.Contains(tf.said, token) {
		tf.Errorf("a diagnostic shows the token: %s", tf.said)
	}
	return !strings.Contains(tf.said, "ERROR")
}

// configure starts a new provider, as each run does.
func (tf *terraform) configure(a args) {
	tf.server = providerserver.NewProtocol6(New())()
	tf.schemas = must(tf.server.GetProviderSchema(tf.Context(), &tfprotov6.GetProviderSchemaRequest{}))
	if !tf.hear(tf.schemas.Diagnostics) {
		tf.Fatal(tf.said)
	}
	config := wire(tf.schemas.Provider, build(tf.schemas.Provider, a).value())
	tf.hear(must(tf.server.ConfigureProvider(tf.Context(), &tfprotov6.ConfigureProviderRequest{Config: config})).Diagnostics)
}

// plan returns nil after an error.
func (tf *terraform) plan(a args) *tfprotov6.PlanResourceChangeResponse {
	s := tf.schema()
	proposed := build(s, a)
	config := wire(s, proposed.value())
	if !tf.hear(must(tf.server.ValidateResourceConfig(tf.Context(), &tfprotov6.ValidateResourceConfigRequest{TypeName: tf.kind, Config: config})).Diagnostics) {
		return nil
	}
	for _, attr := range s.Block.Attributes {
		if attr.Computed {
			proposed.keep(open(tf.state), attr.Name)
		}
	}
	resp := must(tf.server.PlanResourceChange(tf.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: tf.kind, Config: config, PriorState: wire(s, tf.state), PriorPrivate: tf.private, ProposedNewState: wire(s, proposed.value()),
	}))
	if !tf.hear(resp.Diagnostics) {
		return nil
	}
	return resp
}

func (tf *terraform) mustPlan(a args) *tfprotov6.PlanResourceChangeResponse {
	tf.Helper()
	plan := tf.plan(a)
	if plan == nil {
		tf.Fatal(tf.said)
	}
	return plan
}

func (tf *terraform) planned(a args) tftypes.Value {
	tf.Helper()
	return must(tf.mustPlan(a).PlannedState.Unmarshal(tf.schema().ValueType()))
}

func (tf *terraform) apply(a args) object {
	tf.Helper()
	if !tf.tryApply(a) {
		tf.Fatal(tf.said)
	}
	return open(tf.state)
}

func (tf *terraform) tryApply(a args) bool {
	tf.Helper()
	s, plan := tf.schema(), tf.mustPlan(a)
	resp := must(tf.server.ApplyResourceChange(tf.Context(), &tfprotov6.ApplyResourceChangeRequest{
		TypeName: tf.kind, Config: wire(s, build(s, a).value()), PriorState: wire(s, tf.state), PlannedState: plan.PlannedState, PlannedPrivate: plan.PlannedPrivate,
	}))
	tf.state, tf.private = must(resp.NewState.Unmarshal(s.ValueType())), resp.Private
	return tf.hear(resp.Diagnostics)
}

// nobody returns an ssh block for a port of loopback that nothing listens on.
func nobody() args {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	check(l.Close())
	return args{"host": l.Addr().String(), "config_file": os.DevNull}
}

func (tf *terraform) heard(want string) {
	tf.Helper()
	if !strings.Contains(tf.said, want) {
		tf.Errorf("no %q in the diagnostics:\n%s", want, tf.said)
	}
}

func (o object) text(name string) string { return as[string](o.attrs[name]) }

func asJSON(v any) string { return string(must(json.Marshal(v))) }
