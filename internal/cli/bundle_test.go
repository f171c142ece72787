package cli

import (
	"strings"
	"testing"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/spec"
)

func TestBundleSpecs(t *testing.T) {
	cfg, err := spec.Parse("j.yaml", strings.NewReader(`
node: {artifacts: {mirror: "https://a"}}
pools: {p: {artifacts: {mirror: "https://b"}}}
hosts: [one, {host: two, artifacts: {runc: {version: 1.0.0}}}]`))
	if err != nil {
		t.Fatal(err)
	}
	for upstream, want := range map[bool]string{false: "https://a+ https://a+1.0.0 https://b+", true: "+ +1.0.0"} {
		specs, err := (&bundleFlags{upstream: upstream}).specs(cfg, new(cluster.Cluster))
		var got []string
		for _, s := range specs {
			got = append(got, s.Node.Artifacts.Mirror+"+"+s.Node.Artifacts.Runc.Version)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("with upstream %v: got %q, %v", upstream, got, err)
		}
	}
}
