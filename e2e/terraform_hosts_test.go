//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/joiner/joiner/internal/gputest"
	"github.com/joiner/joiner/internal/lab"
)

// writeNode writes a config with one joiner_self_managed_node, named node. Like a
// new user, it has no ssh_config and knows no host key.
func (tf tofu) writeNode(h *lab.Host, arguments string, args ...any) {
	tf.Helper()
	tf.write(`
provider "joiner" {
  kubeconfig = %q
  ssh {
    user             = "ops"
    private_key_path = %q
  }
}
resource "joiner_self_managed_node" "node" {
  %s
  ssh { host = %q }
}
`, tf.cluster.Kubeconfig, theLab.SSH.PrivateKeyFile, fmt.Sprintf(arguments, args...), h.IP)
}

func (tf tofu) add(config string, args ...any) {
	tf.Helper()
	tf.write("%s%s", tf.read(tf.dir+"/main.tf"), fmt.Sprintf(config, args...))
}

// applyWhile applies, and calls meanwhile once the provider has begun the step.
func (tf tofu) applyWhile(step string, meanwhile func(env)) {
	tf.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		tf.sub("during "+step, func(e env) {
			e.eventually("the step begins", func() bool {
				return strings.Contains(tofu{env: e}.read(tf.home+"/log"), "terraform-provider-joiner: "+step+":")
			})
			meanwhile(e)
		})
	}()
	defer func() { <-done }()
	tf.apply(0)
}

func TestTerraformAdoptsAndUpgrades(t *testing.T) {
	e := setupOwn(t, lab.ClusterOptions{})
	tf, h := e.tofu(), e.boot(lab.HostOptions{Name: "tf-adopt", Containerd17: true})
	e.joinWithKubeadm(h, "tf-adopted")
	kubelet := func() string { return e.node("tf-adopted", "{.status.nodeInfo.kubeletVersion}") }

	tf.writeNode(h, `adopt = false`)
	e.contains(tf.apply(1), "take it over with adopt = true")
	e.equal("in the state", tf.attribute("node", "id"), "")
	tf.writeNode(h, "adopt = true\nupgrade_on = 1")
	tf.apply(0)
	e.equal("the Node", tf.attribute("node", "id")+" "+kubelet(), "tf-adopted v1.33.4")
	e.lacks(tf.plan(0), "Warning")

	tf.edit("upgrade_on = 1", "upgrade_on = 2")
	e.contains(tf.apply(0), "0 added, 1 changed, 0 destroyed")
	e.equal("the Node", kubelet()+e.node("tf-adopted", "{.spec.unschedulable}"), "v1.34.3")
	e.lacks(tf.plan(0), "Warning")
}

// The host has no way to the downloads, boots late, moves, and outlives its cluster.
func TestTerraformLifeOfAnAwkwardHost(t *testing.T) {
	e := setup(t)
	tf, h := e.tofu(), e.boot(lab.HostOptions{Name: "tf-offline", Userdata: []byte("#cloud-config\n{}")})
	e.joiner(0, "bundle", tf.home+"/bundle", "--kubernetes-version", "1.34")
	e.sh(h, "cloud-init status --wait || true; grep -v 10.77.0.1 /etc/hosts >/root/hosts; cat /root/hosts >/etc/hosts")

	// The host is off when the create begins, gets its key only after a refused login,
	// and cloud-init is still busy at the end.
	e.sh(h, "mv ~ops/.ssh ~ops/later")
	e.check(h.Put(t.Context(), "/var/lib/cloud/scripts/per-boot/slow", []byte(`#!/bin/sh
until journalctl -b -u ssh | grep -q 'authenticating user ops'; do sleep .2; done
mv ~ops/later ~ops/.ssh
exec sleep 600
`), 0o755))
	h.Kill()
	tf.writeNode(h, `bundle = "~/bundle"`)
	tf.applyWhile("connect", func(e env) { e.check(h.Start(e.Context())) })
	e.ready(h.Name)
	e.equal("systemd", e.sh(h, "systemctl is-system-running || true"), "starting")
	e.lacks(tf.plan(0), "Warning")

	services := e.services(h)
	moved := "10.77.200." + h.IP[strings.LastIndex(h.IP, ".")+1:]
	e.sh(h, `ip address add `+moved+`/16 dev "$(ip -o -4 address show to `+h.IP+` | awk '{print $2}')"`)
	tf.edit(h.IP, moved)
	e.contains(tf.apply(0), "0 added, 1 changed, 0 destroyed")
	e.equal("services at the new address", e.services(h), services)

	// Another Node is another machine, even where no host key says so.
	other := e.host("tf-other")
	e.apply("joined", other.Name)
	tf.edit(fmt.Sprintf("host = %q", moved), fmt.Sprintf("\nhost = %q\nhost_key = %q\n", other.IP, other.HostKey))
	e.contains(tf.plan(2), "must be replaced")

	// The provider now names the cluster's successor.
	tf.write(`
provider "joiner" {
  endpoint                = "successor.lab.test"
  certificate_authority   = file(%q)
  bootstrap_token         = "abcdef.0123456789abcdef"
  kubernetes_version      = "1.34"
  cluster_dns             = "10.96.0.10"
  destroy_without_cluster = true
  ssh {
    user             = "ops"
    private_key_path = %q
  }
}`, binDir+"/../examples/ca.crt", theLab.SSH.PrivateKeyFile)
	e.contains(tf.apply(0), "1 destroyed", "neither drained nor deleted")
	e.sh(h, "test ! -e /var/lib/joiner")
}

func TestTerraformGPUs(t *testing.T) {
	e := setup(t)
	tf := e.tofu()
	h := e.bootGPU(gpuHost{name: "tf-gpu", machine: "hgx-h100", os: "debian 13", driver: "620.70.06", stuck: true})
	tf.writeNode(h, "install_nvidia_drivers = true\nnvidia = { mirror = %q }", theLab.Mirror.TLSURL)
	tf.add(`
data "joiner_hardware" "sample" {
  ssh {
    host     = %q
    host_key = joiner_self_managed_node.node.recorded_host_key
  }
}
resource "joiner_node_join_information" "more" {
  target   = "nocloud"
  hardware = data.joiner_hardware.sample.json
}
`, h.IP)
	// The plan was the consent to the driver's reboot.
	tf.applyWhile("probe", func(e env) { e.powerOnAfterReboot(h) })
	e.ready(h.Name)
	e.equal("labels", e.gpuLabels(h.Name), h100+"nvswitch 620.70.06")
	e.equal("hardware", tf.attribute("sample", "gpu_count")+" "+tf.attribute("sample", "driver_version"), "8 620.70.06")
	e.contains(tf.attribute("more", "rendered"), "joiner/gpu.interconnect=nvswitch")
	e.lacks(tf.plan(0), "Warning")

	// A new driver changes the Node's labels, and no userdata.
	m, newer := gputest.Get("hgx-h100"), gputest.Driver{Version: "620.80.01"}
	e.check(m.WriteSMI(h.Root+"/etc/standin-smi", newer))
	e.check(m.WriteLibraryData(h.Root+"/etc", newer))
	e.contains(tf.apply(0), "other labels", "0 added, 1 changed, 0 destroyed")
	e.equal("labels", e.gpuLabels(h.Name), h100+"nvswitch 620.80.01")
}
