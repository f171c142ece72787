// Command terraform-provider-joiner is joiner's provider for Terraform and OpenTofu.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"runtime/debug"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/joiner/joiner/internal/tfprovider"
)

func main() {
	// The framework makes much garbage on a heap of a few megabytes.
	debug.SetGCPercent(400)
	// With no level, it also traces every attribute, for Terraform to parse and drop.
	level := cmp.Or(os.Getenv("TF_LOG_SDK"), os.Getenv("TF_LOG_PROVIDER"), os.Getenv("TF_LOG"), "off")
	if err := os.Setenv("TF_LOG_SDK", level); err != nil {
		log.Fatal(err)
	}
	if err := providerserver.Serve(context.Background(), tfprovider.New, providerserver.ServeOpts{Address: tfprovider.Address}); err != nil {
		log.Fatal(err)
	}
}
