package tfprovider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func TestHardwareNeedsOnlyTheProvidersLogin(t *testing.T) {
	const kind = "joiner_hardware"
	for argument, want := range map[string]string{"kubeconfig": "cannot connect", "ssh": "depends_on"} {
		tf := newTerraform(t, nodeType, args{argument: unknown{}})
		s := tf.schemas.DataSourceSchemas[kind]
		config := wire(s, build(s, args{"ssh": nobody()}).value())
		tf.hear(must(tf.server.ReadDataSource(t.Context(), &tfprotov6.ReadDataSourceRequest{TypeName: kind, Config: config})).Diagnostics)
		tf.heard(want)
	}
}
