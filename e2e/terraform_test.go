//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/joiner/joiner/internal/lab"
)

// tofu is a root module. Its home has the provider where make install puts it.
type tofu struct {
	env
	dir, home string
}

func (e env) tofu() tofu {
	e.Helper()
	tf := tofu{e, e.TempDir(), e.TempDir()}
	mirror := tf.home + "/.terraform.d/plugins/joiner.local/joiner/joiner/0.1.0/linux_amd64"
	e.check(os.MkdirAll(mirror, 0o755))
	e.check(os.Symlink(binDir+"/terraform-provider-joiner", mirror+"/terraform-provider-joiner"))
	e.check(os.WriteFile(tf.dir+"/versions.tf", []byte("terraform {\nrequired_providers {\njoiner = { source = \"joiner.local/joiner/joiner\" }\n}\n}\n"), 0o600))
	e.check(os.WriteFile(tf.home+"/log", nil, 0o600))
	tf.run(0, "init")
	return tf
}

func (tf tofu) write(config string, args ...any) {
	tf.Helper()
	tf.check(os.WriteFile(tf.dir+"/main.tf", fmt.Appendf(nil, config, args...), 0o600))
}

// edit replaces text in the config, by pairs of old and new.
func (tf tofu) edit(pairs ...string) {
	tf.Helper()
	tf.write("%s", strings.NewReplacer(pairs...).Replace(tf.read(tf.dir+"/main.tf")))
}

func (tf tofu) read(path string) string {
	tf.Helper()
	data, err := os.ReadFile(path)
	tf.check(err)
	return string(data)
}

func (tf tofu) exec(status int, args ...string) string {
	tf.Helper()
	cmd := exec.CommandContext(tf.Context(), theLab.OpenTofu(), args...)
	cmd.Dir, cmd.Env = tf.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + tf.home, "TF_CLI_ARGS=-no-color", "TF_INPUT=0"}
	// A benchmark times what users run, which keeps no log.
	if _, timed := tf.TB.(*testing.B); !timed {
		cmd.Env = append(cmd.Env, "TF_LOG_PROVIDER=debug", "TF_LOG_PATH="+tf.home+"/log")
	}
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		tf.Fatalf("tofu %q: exit status %d, want %d\n%s", args, got, status, out)
	}
	return string(out)
}

// run returns the output on one line, since tofu wraps messages. No output may
// hold a token or a key.
func (tf tofu) run(status int, args ...string) string {
	tf.Helper()
	out := strings.Join(strings.Fields(tf.exec(status, args...)), " ")
	log := tf.read(tf.home + "/log")
	tf.lacks(out+log, lab.Password, "PRIVATE KEY")
	tf.equal("tokens in the output or the log", regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`).FindString(out+log), "")
	return out
}

func (tf tofu) apply(status int, args ...string) string {
	tf.Helper()
	return tf.run(status, append([]string{"apply", "-auto-approve"}, args...)...)
}

// plan takes 0 for an empty plan, 1 for an error and 2 for changes.
func (tf tofu) plan(status int) string {
	tf.Helper()
	return tf.run(status, "plan", "-detailed-exitcode")
}

// attribute returns "" if the state lacks the resource of that name.
func (tf tofu) attribute(resource, name string) string {
	tf.Helper()
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct{ Attributes map[string]any }
		}
	}
	tf.check(json.Unmarshal([]byte(tf.read(tf.dir+"/terraform.tfstate")), &state))
	for _, r := range state.Resources {
		if r.Name == resource && len(r.Instances) > 0 {
			return fmt.Sprint(r.Instances[0].Attributes[name])
		}
	}
	return ""
}

func (e env) bootstrapTokens() string {
	e.Helper()
	return e.kubectl("-n", "kube-system", "get", "secrets", "--field-selector", "type=bootstrap.kubernetes.io/token", "-o", "name")
}

func (e env) bootFrom(tf tofu, resource, name string) *lab.Host {
	e.Helper()
	h := e.boot(lab.HostOptions{Name: name, Userdata: []byte(tf.attribute(resource, "rendered"))})
	e.sh(h, "cloud-init status --wait")
	e.eventually(name+" is Ready", func() bool { return e.isReady(name) })
	return h
}

const tfSettings = `
  zone        = "rack-a"
  node_labels = { team = "blue" }
  node_taints = [{ key = "dedicated", value = "ml", effect = "NO_SCHEDULE" }]
  kubelet     = { maxPods = 77 }
  files       = [{ path = "/etc/greeting", content = "hello\n" }]`

func TestTerraformLifeOfNodes(t *testing.T) {
	e := setupOwn(t, lab.ClusterOptions{})
	tf, metal, before := e.tofu(), e.host("tf-metal"), e.bootstrapTokens()
	// The kubeconfig is unknown until the first apply, and so is the host's key.
	tf.write(`
resource "terraform_data" "cluster" { input = %q }
provider "joiner" { kubeconfig = terraform_data.cluster.output }
resource "joiner_node_join_information" "cloud" {
  node_name = "tf-cloud"
  target    = "nocloud"
}
resource "joiner_node_join_information" "pool" {
  token_ttl = "3s"
  renew_on  = 0 %s
}
resource "joiner_self_managed_node" "metal" { %[2]s
  ssh {
    host             = %q
    user             = "ops"
    private_key_path = %q
  }
}
`, e.cluster.Kubeconfig, tfSettings, metal.IP, theLab.SSH.PrivateKeyFile)
	tf.apply(0)
	e.ready("tf-metal")
	e.bootFrom(tf, "cloud", "tf-cloud")
	e.contains(tf.attribute("metal", "recorded_host_key"), "SHA256:")
	var cli map[string]string
	e.check(json.Unmarshal(e.joiner(0, "render", "-o", "json", "--token-ttl", "1s", "--zone", "rack-a", "--label", "team=blue", "--taint", "dedicated=ml:NoSchedule",
		"-f", e.file(`node: {kubelet: {maxPods: 77}, files: [{path: /etc/greeting, content: "hello\n"}]}`)).stdout.Bytes(), &cli))
	e.equal("the userdata's hash", tf.attribute("pool", "join_info_hash"), cli["join_info_hash"])
	e.equal("the node's hash", tf.attribute("metal", "join_info_hash"), cli["join_info_hash"])

	e.eventually("the short tokens are gone", func() bool { return len(strings.Fields(e.bootstrapTokens())) == len(strings.Fields(before))+1 })
	e.contains(tf.plan(0), "token has expired")
	rendered := tf.attribute("pool", "rendered")
	tf.edit(`"3s"`, `"1h"`, "renew_on  = 0", "renew_on  = 1")
	tf.apply(0)
	e.equal("rendered is as before", tf.attribute("pool", "rendered") == rendered, true)
	e.bootFrom(tf, "pool", "tf-late").Close()
	e.kubectl("delete", "node", "tf-late")
	tf.edit("renew_on  = 1", "renew_on  = 2") // now of a token that still exists
	tf.apply(0)

	services := e.services(metal)
	tf.edit("blue", "green", `target    = "nocloud"`, `zone = "rack-b"`)
	e.contains(tf.apply(0), "0 added, 3 changed, 0 destroyed")
	e.equal("the label", e.node("tf-metal", "{.metadata.labels.team}"), "green")
	e.equal("services", e.services(metal), services)
	e.ready("tf-cloud")

	e.sh(metal, "echo edited >/etc/greeting")
	e.contains(tf.apply(0), `"drifted" -> "in sync"`, "/etc/greeting")
	e.equal("the file", e.sh(metal, "cat /etc/greeting"), "hello")

	tf.run(0, "state", "rm", "joiner_self_managed_node.metal")
	tf.run(0, "import", "joiner_self_managed_node.metal", "ops@"+metal.IP+"?private_key_path="+theLab.SSH.PrivateKeyFile)
	e.lacks(tf.plan(0), "Warning")

	// A replacement claims the name first, so the Node outlives the old resource.
	tf.edit(`zone = "rack-b"`, "lifecycle { create_before_destroy = true }")
	tf.apply(0, "-replace", "joiner_node_join_information.cloud")
	e.ready("tf-cloud")

	tf.apply(0, "-destroy")
	e.equal("nodes", e.kubectl("get", "nodes", "-o", "name"), "")
	e.equal("tokens", e.bootstrapTokens(), before)
	e.lacks(e.kubectl("-n", "kube-system", "get", "leases"), "joiner")
	e.sh(metal, "test ! -e /var/lib/joiner")
}

func TestTerraformFaults(t *testing.T) {
	e := setup(t)
	tf, hosts := e.tofu(), e.hosts("tf-fault", 2)
	tf.write(`
locals { admin = yamldecode(file(%q)) }
provider "joiner" {
  host                  = local.admin.clusters[0].cluster.server
  certificate_authority = local.admin.clusters[0].cluster.certificate-authority-data
  client_certificate    = local.admin.users[0].user.client-certificate-data
  client_key            = local.admin.users[0].user.client-key-data
  destroy_without_host  = false
}
resource "joiner_self_managed_node" "halfway" {
  before_join = ["false"]
  ssh {
    host        = %q
    user        = "ops"
    private_key = file(%q)
  }
}
resource "joiner_self_managed_node" "refused" {
  ssh {
    host     = %q
    user     = "pw"
    password = %q
    jump     = "ops@%[2]s"
  }
}
data "joiner_hardware" "found" {
  ssh {
    host        = "tf-fault1"
    config_file = %[6]q
  }
}
`, e.cluster.Kubeconfig, hosts[0].IP, theLab.SSH.PrivateKeyFile, hosts[1].IP, lab.Password, theLab.SSH.SSHConfigFile)
	e.contains(tf.apply(1), "step before_join", "the key of the jump host "+hosts[0].IP+" is not known")
	e.equal("in the state", []string{tf.attribute("halfway", "id"), tf.attribute("refused", "id")}, []string{"tf-fault1", ""})
	e.equal("hardware", tf.attribute("found", "os")+" "+tf.attribute("found", "gpu_count"), "debian 0")

	tf.edit(`["false"]`, `["true"]`, `jump     = "ops@`+hosts[0].IP+`"`, "")
	e.contains(tf.apply(0), "is tainted", "2 added, 0 changed, 1 destroyed")
	e.ready("tf-fault1", "tf-fault2")

	e.sh(hosts[1], "rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh")
	e.contains(tf.plan(0), "not the pinned one")
	e.contains(tf.apply(1, "-destroy"), "destroy_without_host")
	tf.edit("destroy_without_host  = false", "destroy_without_host  = true")
	e.contains(tf.apply(1, "-destroy"), "the Node is Ready")
	e.sh(hosts[1], "systemctl stop kubelet ssh")
	e.markNotReady("tf-fault2")
	tf.apply(0, "-destroy")
	e.equal("nodes", e.node("tf-fault1", "{.kind}")+e.node("tf-fault2", "{.kind}"), "")
}

// markNotReady spares the minute in which the cluster would miss a kubelet.
func (e env) markNotReady(node string) {
	e.Helper()
	e.kubectl("patch", "node", node, "--subresource", "status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)
}

// A server is destroyed before its join information, so its Node is Ready at
// first, and its pods never stop.
func TestTerraformRetiresAServerThatIsGone(t *testing.T) {
	e := setup(t)
	tf := e.tofu()
	tf.write(`
provider "joiner" {
  kubeconfig      = file(%q)
  evict_bare_pods = true
}
resource "joiner_node_join_information" "gone" { node_name = "tf-gone" }
`, e.cluster.Kubeconfig)
	tf.apply(0)
	e.bootFrom(tf, "gone", "tf-gone").Kill()
	e.create(`{apiVersion: v1, kind: Pod, metadata: {name: on-tf-gone}, spec: {nodeName: tf-gone, containers: [{name: main, image: %q}]}}`, lab.BusyboxImage)
	done := make(chan struct{})
	go func() {
		defer close(done)
		e.sub("destroy", func(e env) { tofu{e, tf.dir, tf.home}.apply(0, "-destroy") })
	}()
	defer func() { <-done }()
	e.eventually("the pod is evicted", func() bool {
		return e.kubectl("get", "pod", "on-tf-gone", "-o", "jsonpath={.metadata.deletionTimestamp}") != ""
	})
	e.markNotReady("tf-gone")
	<-done
	e.equal("the Node", e.node("tf-gone", "{.kind}"), "")
}

func TestTerraformRollsOneNodeAtATime(t *testing.T) {
	e := setupOwn(t, lab.ClusterOptions{})
	tf := e.tofu()
	e.hosts("tf-roll", 2)
	tf.write(`
provider "joiner" {
  kubeconfig         = %q
  kubernetes_version = "1.33.4"
  ssh { config_file = %q }
}
resource "joiner_self_managed_node" "roll" {
  count = 2
  ssh { host = "tf-roll${count.index + 1}" }
}
`, e.cluster.Kubeconfig, theLab.SSH.SSHConfigFile)
	tf.apply(0)
	tf.edit("1.33.4", "1.34.3")
	e.contains(tf.apply(0), "0 added, 2 changed")
	e.equal("versions", e.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"), "v1.34.3 v1.34.3")
	var steps []string
	for _, m := range regexp.MustCompile(`terraform-provider-joiner: (drain|uncordon):`).FindAllStringSubmatch(tf.read(tf.home+"/log"), -1) {
		steps = append(steps, m[1])
	}
	e.equal("steps", steps, "[drain uncordon drain uncordon]")
}

// Other vendors' providers are out of the lab's reach, so only joiner.tf is
// validated, with a variable in place of a vendor's cluster.
func TestTerraformExamples(t *testing.T) {
	t.Parallel()
	tf := env{TB: t}.tofu()
	examples := filepath.Join(binDir, "../examples/terraform")
	tf.run(0, "fmt", "-check", "-recursive", examples)
	top, _ := filepath.Glob(examples + "/*/joiner.tf")
	clusters, _ := filepath.Glob(examples + "/clusters/*/joiner.tf")
	if len(top) == 0 || len(clusters) == 0 {
		t.Fatal("no examples")
	}
	var modules string
	for i, path := range append(top, clusters...) {
		config := regexp.MustCompile(`\w+_cluster\.main`).ReplaceAllString(tf.read(path), "var.cluster") + `
variable "cluster" {}
resource "joiner_node_join_information" "uses_the_provider" {}
`
		dir, inputs := fmt.Sprint(tf.dir, "/", i), ""
		for _, m := range regexp.MustCompile(`variable "(\w+)"`).FindAllStringSubmatch(config, -1) {
			inputs += m[1] + " = var.unknown\n"
		}
		tf.check(os.Mkdir(dir, 0o755))
		tf.check(os.WriteFile(dir+"/main.tf", []byte(config+tf.read(tf.dir+"/versions.tf")), 0o600))
		modules += fmt.Sprintf("module %q {\nsource = \"./%d\"\n%s}\n", filepath.Base(filepath.Dir(path)), i, inputs)
	}
	tf.write("variable \"unknown\" {}\n%s", modules)
	tf.run(0, "init")
	tf.lacks(tf.run(0, "validate"), "Warning")
}
