package tfprovider

import (
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/render"
	"github.com/joiner/joiner/spec"
)

func TestUserdataIsThatOfAConfigFile(t *testing.T) {
	cfg := must(spec.Parse("../../examples/joiner.yaml", strings.NewReader(`
cluster: {endpoint: "api.example.com:6443", certificate_authority_file: ca.crt, token: `+token+`, version: 1.34, dns: 10.96.0.10}
node: {zone: a, node_taints: ["x=y:NoSchedule"], kubelet: {maxPods: 7}, nvidia: {branch: 580}, install_nvidia_drivers: true}`)))
	s := must(cluster.Connect(t.Context(), cfg.Cluster)).Spec(cfg.Node)
	for _, target := range append(render.TargetNames(), "") {
		want := must(render.Render(s, render.Options{Token: token}, render.Output{Target: target}))
		tf := newTerraform(t, joinType, offline())
		got := tf.apply(args{
			"target": target, "zone": "a", "node_taints": []string{"x=y:NO_SCHEDULE"}, "kubelet": `{"maxPods": 7}`,
			"nvidia": args{"branch": 580}, "install_nvidia_drivers": true,
		})
		if got.text("rendered") != string(want.Data) || got.text("join_info_hash") != want.Hash {
			t.Errorf("%q: the userdata or its hash differs", target)
		}
		if target == "vsphere" && tf.said != "" {
			t.Errorf("guestinfo names the encoding, so there is nothing to note: %s", tf.said)
		}
		if guestinfo := asJSON(plain(got.attrs["guestinfo"])); guestinfo != asJSON(want.Metadata) {
			t.Errorf("%q: guestinfo is %s", target, guestinfo)
		}
	}
}

func TestRenderedChangesOnlyWithItsArguments(t *testing.T) {
	tf := newTerraform(t, joinType, offline())
	config := args{"node_name": "a", "node_taints": []string{"x:NoSchedule"}}
	first := tf.apply(config)

	for _, change := range []args{nil, {"kubernetes_version": "1.35"}, {"bootstrap_token": "zzzzzz.0123456789abcdef"}, {"certificate_authority": unknown{}}} {
		tf.configure(offline().with(change))
		if !tf.planned(config).Equal(tf.state) || tf.said != "" {
			t.Errorf("with %v, the plan is not empty: %s", change, tf.said)
		}
	}
	tf.configure(offline().with(args{"kubernetes_version": "1.35"}))
	if !tf.planned(config.with(args{"node_taints": "x:NO_SCHEDULE"})).Equal(tf.state) {
		t.Error("another spelling makes a plan")
	}
	for _, change := range []args{{"renew_on": "2"}, {"token_ttl": "2h"}, {"install_nvidia_drivers": false}} {
		if !open(tf.planned(config.with(change))).same(first, "rendered") || !tf.apply(config.with(change)).same(first, "rendered") {
			t.Errorf("%v changes rendered", change)
		}
	}
	for _, change := range []args{{"zone": "b"}, {"zone": unknown{}}, {"base64_encode": true}, {"nvidia": args{"labels": true}}, {"cloud_config": "packages: [jq]"}} {
		if open(tf.planned(config.with(change))).known("rendered") || len(tf.mustPlan(config.with(change)).RequiresReplace) > 0 {
			t.Errorf("%v is not an update of rendered", change)
		}
	}
	if len(tf.mustPlan(config.with(args{"node_name": "b"})).RequiresReplace) == 0 {
		t.Error("another name is no replacement")
	}
	if second := tf.apply(config.with(args{"zone": "b"})); second.same(first, "rendered") || !second.same(first, "id") {
		t.Error("an update must change rendered and keep the id")
	}
}

func TestAnotherClusterIsAnError(t *testing.T) {
	tf := newTerraform(t, joinType, offline())
	tf.apply(nil)
	other, _, err := certutil.GenerateSelfSignedCertKey("other", nil, nil)
	check(err)
	tf.configure(offline().with(args{"certificate_authority": string(other)}))
	if tf.plan(nil) != nil {
		t.Error("the plan passed")
	}
	tf.heard("belongs to another cluster")
}

func TestOnlyAnotherKindOfHardwareChangesRendered(t *testing.T) {
	sample := func(kernel, driver, model string) args {
		const address = "0000:1a:00.0"
		return args{"hardware": asJSON(hwdetect.Inventory{
			Format: hwdetect.Format, Kernel: kernel, Driver: driver,
			Devices: []hwdetect.Device{{Address: address, Vendor: "10de", Class: "0302", ID: "27b8"}},
			GPUs:    []hwdetect.GPU{{Address: address, Name: model}},
		})}
	}
	tf, patched := newTerraform(t, joinType, offline()), sample("6.8.1", "580.99.01", "L4")
	first := tf.apply(sample("6.8.0", "580.95.05", "L4"))
	if !newTerraform(t, joinType, offline()).apply(patched).same(first, "rendered") {
		t.Fatal("the userdata depends on the kernel or the driver of the host that was looked at")
	}
	if !tf.planned(patched).Equal(tf.state) {
		t.Error("another kernel and driver make a plan")
	}
	for _, change := range []args{sample("6.8.0", "580.95.05", "L40S"), {"hardware": unknown{}}, nil} {
		if open(tf.planned(change)).known("rendered") {
			t.Errorf("%v keeps rendered", change)
		}
	}
}
