package render

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/joiner/joiner/hwdetect"
)

func TestGPUUserdataFits(t *testing.T) {
	s, yes := specOf("node: {install_nvidia_drivers: true, region: eu-central-1, zone: eu-central-1a, node_taints: [gpu:NoSchedule]}"), true
	for _, out := range []Output{{Target: "hcloud"}, {Target: "aws"}, {Target: "aws", Gzip: &yes}} {
		u := must(render(s, out))
		t.Logf("%s, gzip %t: %d bytes", out.Target, out.Gzip != nil, len(u.Data))
		if p := must(Parse("", strings.NewReader(string(u.Data)))); p.Spec.Hash() != s.Hash() || p.Edited != nil {
			t.Errorf("%s: read back as %+v", out.Target, p)
		}
	}
}

func TestHardwareIsRefusedBeforeBoot(t *testing.T) {
	kepler := &hwdetect.Inventory{OS: "ubuntu", OSVersion: "24.04", Arch: "x86_64",
		Devices: []hwdetect.Device{{Address: "0000:01:00.0", Vendor: "10de", Class: "0302", ID: "102d"}}}
	_, err := Render(specOf("node: {install_nvidia_drivers: true}"), Options{Token: token, Hardware: kepler}, Output{})
	if !strings.Contains(fmt.Sprint(err), "Kepler") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyGPULabelsAreReadBack(t *testing.T) {
	want := map[string]string{"nvidia.com/gpu.count": "8", "joiner/rdma.present": "true"}
	written := maps.Clone(want)
	written["node-restriction.kubernetes.io/trusted"], written["nvidia.com/bad"] = "yes", "a b"
	if got := ParseGPULabels(gpuPlan{GPU: GPU{Labels: written}}.files()[0].Content); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestNVIDIARuntime(t *testing.T) {
	n := specOf("node: {nvidia: {default_runtime: true}}").Node
	for config, want := range map[string][]string{
		"version = 2\n": {`[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia.options]`, "SystemdCgroup = false", "enable_cdi = true"},
		"version = 3\n[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]\nSystemdCgroup = true\n": {
			"[plugins.\"io.containerd.cri.v1.runtime\".containerd.runtimes.nvidia.options]\nSystemdCgroup = true", `default_runtime_name = "nvidia"`},
	} {
		got := must(EditContainerd(config, n, true))
		for _, line := range want {
			if !strings.Contains(got, line) {
				t.Errorf("no %q in:\n%s", line, got)
			}
		}
		if must(EditContainerd(got, n, true)) != got {
			t.Errorf("a second edit changes:\n%s", got)
		}
	}
}
