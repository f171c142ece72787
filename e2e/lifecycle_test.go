//go:build e2e && linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/joiner/joiner/internal/lab"
)

func TestChangesAndDrift(t *testing.T) {
	e := setup(t)
	h := e.host("life")
	config := func(node string) string { return e.file("{hosts: [life], node: {%s}}", node) }
	first := config(`node_labels: {a: "1", b: "2"}, node_taints: [t=1:NoSchedule], files: [{path: /etc/issue, content: ours}, {path: /etc/key, content: hush-one, mode: 600}]`)
	issue := e.sh(h, "cat /etc/issue")

	before := e.footprint(h)
	e.contains(e.joiner(3, "status", "-f", first).output(), "not joined")
	e.contains(e.joiner(0, "apply", "-f", first, "--dry-run").output(), "would join", "install kubelet 1.34.3", "write /etc/issue", "+ours")
	e.equal("after a dry run", e.footprint(h), before)
	e.equal("the Node", e.node("life", "{.metadata.name}"), "")

	e.apply("joined", "-f", first)
	e.contains(e.joiner(0, "status", "-f", first).output(), "in sync", "Ready", "1.34.3")
	e.kubectl("label", "node", "life", "theirs=1")
	e.kubectl("taint", "node", "life", "theirs:PreferNoSchedule")
	services, before := e.services(h), e.footprint(h)

	second := config(`node_labels: {a: "3"}, node_taints: [u:NoExecute], files: [{path: /etc/key, content: hush-two, mode: 600}]`)
	e.contains(e.joiner(3, "status", "-f", second).output(), "changed")
	plan := e.joiner(0, "apply", "-f", second, "--dry-run").output()
	e.contains(plan, `node_labels.a goes from "1" to "3"`, "remove the label b (disruptive)", "set the taint u:NoExecute (disruptive)",
		"remove the taint t=1:NoSchedule (disruptive)", "remove /etc/issue (disruptive)", "write /etc/key", "+JOINER_NODE_ARGS")
	e.lacks(plan, "hush", "restart")
	e.contains(e.apply("failed", "-f", second).output(), "--yes")
	e.equal("after a dry run and a refusal", e.footprint(h), before)
	e.apply("updated", "-f", second, "--yes")
	marks := func() string {
		return e.node("life", `{.metadata.labels.a} [{.metadata.labels.b}] {.metadata.labels.theirs} {.spec.taints[?(@.key!="node.kubernetes.io/not-ready")].key}`)
	}
	e.equal("labels and taints", marks(), "3 [] 1 theirs u")
	e.equal("services", e.services(h), services)
	e.equal("the restored file", e.sh(h, "cat /etc/issue"), issue)

	// Flags alone take nothing away.
	e.apply("unchanged", "life")
	e.apply("updated", "life", "--label", "c=4")
	e.equal("labels and taints", marks(), "3 [] 1 theirs u")
	e.contains(e.sh(h, "cat /var/lib/kubelet/joiner-node.env"), "a=3,c=4")
	e.contains(e.joiner(0, "status", "life").output(), "in sync")

	third := config(`node_labels: {a: "3", c: "4"}, node_taints: [u:NoExecute], files: [{path: /etc/key, content: hush-two, mode: 600}], kubelet: {maxPods: 33}`)
	e.apply("updated", "-f", third)
	if now := e.services(h); now[0] != services[0] || now[1] == services[1] {
		t.Errorf("a kubelet setting must restart only the kubelet: %v, then %v", services, now)
	}
	e.eventually("maxPods shows", func() bool { return e.node("life", "{.status.capacity.pods}") == "33" })

	// A config that the kubelet refuses is taken back.
	r := e.apply("failed", "-f", config(`node_labels: {a: "5", c: "4"}, node_taints: [u:NoExecute], files: [{path: /etc/key, content: hush-two, mode: 600}], kubelet: {hairpinMode: wrong}`))
	e.contains(r.stderr.String(), "register: kubelet keeps exiting", "hairpinMode", "back on its previous")
	e.equal("labels and taints", marks(), "3 [] 1 theirs u")
	e.apply("updated", "-f", third)

	for finding, damage := range map[string]func(){
		"config.yaml was edited":    func() { e.sh(h, "echo broken >/var/lib/kubelet/config.yaml") },
		"/etc/key has another mode": func() { e.sh(h, "chmod 644 /etc/key") },
		"ca.crt is missing":         func() { e.sh(h, "rm /etc/kubernetes/pki/ca.crt") },
		"kubelet is not running":    func() { e.sh(h, "systemctl stop kubelet") },
		"would not start at boot":   func() { e.sh(h, "systemctl disable kubelet") },
		"containerd is not running": func() { e.sh(h, "systemctl stop containerd") },
		"a binary of runc":          func() { e.sh(h, "rm /usr/local/bin/runc") },
		"no valid certificate":      func() { e.sh(h, "rm /var/lib/kubelet/pki/kubelet-client*") },
		"the label a":               func() { e.kubectl("label", "node", "life", "a-") },
		"the Node is missing":       func() { e.kubectl("delete", "node", "life") },
	} {
		damage()
		e.contains(e.joiner(3, "status", "-f", third).output(), "drifted", finding)
		e.apply("updated", "-f", third)
		e.contains(e.joiner(0, "status", "-f", third).output(), "in sync")
		e.equal("the label after "+finding, e.node("life", "{.metadata.labels.a}"), 3)
	}

	// What others add to containerd's config, and their CNI plugins, are no drift and survive.
	e.sh(h, `printf '# GPU\n[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.other]\nruntime_type = "io.containerd.runc.v2"\n' >>/etc/containerd/config.toml
echo >>/opt/cni/bin/portmap`)
	e.apply("unchanged", "-f", third)
	e.apply("updated", "--yes", "-f", config("sandbox_image: lab.test/pause:1"))
	e.apply("updated", "-f", config("sandbox_image: lab.test/pause:1, kubelet: {maxPods: 34}"))
	e.contains(e.sh(h, "cat /etc/containerd/config.toml"), "# GPU", "runtimes.other", `sandbox_image = "lab.test/pause:1"`)
	e.runPod("life")

	h.Kill()
	e.contains(e.joiner(3, "status", "life", "--timeout", "5s").output(), "unreachable")
}

const web = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: %q}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: %d, selector: {matchLabels: {app: web}}}}`

func TestRollingUpgrade(t *testing.T) {
	e := setupOwn(t, lab.ClusterOptions{Version: "1.33.4"})
	hosts := e.hosts("roll", 3)
	versions := func() string {
		return e.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}")
	}
	cordoned := func() string {
		return e.kubectl("get", "nodes", "-o", "jsonpath={.items[?(@.spec.unschedulable)].metadata.name}")
	}
	e.apply("joined", "roll[1:3]", "--label", "a=b", "--taint", "c:PreferNoSchedule")
	e.kubectl("cordon", "roll2", "roll3")
	e.create(web, lab.BusyboxImage, 2)
	e.kubectl("wait", "--for=condition=Available", "--timeout=3m", "deployment/web")
	e.kubectl("uncordon", "roll2")

	e.check(e.cluster.Upgrade(t.Context(), "1.34.3"))
	e.apply("unchanged", "roll[1:3]")
	e.contains(e.joiner(0, "status", "roll[1:3]").output(), "1.33.4 (behind)")
	e.sh(hosts[0], "rm /usr/local/bin/kubelet")
	e.apply("updated", "roll1")
	e.equal("a repair keeps the version", e.sh(hosts[0], "kubelet --version"), "Kubernetes v1.33.4")

	e.create(`{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {nodeName: roll2, terminationGracePeriodSeconds: 0,
containers: [{name: main, image: %q}], volumes: [{name: data, emptyDir: {}}]}}`, lab.BusyboxImage)
	e.contains(e.apply("failed", "roll2", "--upgrade", "--yes").output(), "--evict-bare-pods", "--delete-emptydir-data")
	upgrade := []string{"apply", "--upgrade", "--yes", "--evict-bare-pods", "--delete-emptydir-data"}

	r := e.joiner(1, append(upgrade, "roll[1:3]", "--timeout", "8s")...)
	e.contains(r.output(), "a disruption budget holds default/web", "not started")
	e.equal("versions under a budget with no room", versions(), "v1.33.4 v1.33.4 v1.33.4")
	e.equal("cordoned", cordoned(), "roll3")
	e.create(web, lab.BusyboxImage, 1)

	// A kubelet that has the right checksum and does not run.
	broken := "#!/bin/sh\necho no such luck >&2; exit 1\n"
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, broken) }))
	e.serve(server)
	r = e.joiner(1, append(upgrade, "-f", e.file(`{hosts: ["roll[1:3]"], node: {node_labels: {a: b}, node_taints: [c:PreferNoSchedule],
artifacts: {kubelet: {url: %q, sha256: %q}}}}`, server.URL, sha256Hex(broken)))...)
	e.contains(r.output(), "roll1:\n  register: kubelet keeps exiting", "no such luck", "roll2, roll3:\n  queued: not started", "back on its previous")
	e.ready("roll1")
	e.equal("the kubelet after the rollback", e.sh(hosts[0], "kubelet --version; systemctl is-active kubelet"), "Kubernetes v1.33.4\nactive")
	e.equal("cordoned", cordoned(), "roll3")

	// Two runs share the limit of one node at a time.
	a, b := e.command(append(upgrade, "roll1", "roll3")...).start(), e.command(append(upgrade, "roll2")...).start()
	e.eventually("all are upgraded", func() bool {
		if out := cordoned(); out == "roll1 roll2 roll3" {
			t.Errorf("cordoned at once: %s", out)
		}
		if e.kubectl("get", "deployment/web", "-o", "jsonpath={.status.availableReplicas}") == "" {
			t.Error("no replica is available")
		}
		return versions() == "v1.34.3 v1.34.3 v1.34.3"
	})
	e.contains(a.wait(0).output()+b.wait(0).output(), "is back in service")
	e.equal("cordoned", cordoned(), "roll3")
	e.equal("turns left", e.kubectl("-n", "kube-system", "get", "leases", "-l", "joiner/roll", "-o", "name"), "")
	e.ready("roll1", "roll2", "roll3")
	e.apply("unchanged", "roll[1:3]", "--upgrade")
}

func TestReset(t *testing.T) {
	e := setup(t)
	h := e.host("reset")
	e.contains(e.joiner(0, "reset", "--yes", h.Name).output(), "unchanged")
	files := func() string {
		return e.sh(h, "find /etc /usr/local /opt /var/lib/joiner* /var/lib/kubelet -type f -exec md5sum {} + 2>/dev/null | sort")
	}
	before := files()
	e.apply("joined", h.Name, "-f", e.file("node: {files: [{path: /etc/issue, content: ours}, {path: /etc/edited, content: ours}]}"))
	e.runPod(h.Name)
	e.create(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: daemon}, spec: {selector: {matchLabels: {app: daemon}},
template: {metadata: {labels: {app: daemon}}, spec: {nodeSelector: {kubernetes.io/hostname: reset}, containers: [{name: main, image: %q}]}}}}`, lab.BusyboxImage)
	e.kubectl("wait", "--for=jsonpath={.status.numberReady}=1", "--timeout=3m", "daemonset/daemon")
	const bound = "'/var/lib/kubelet/plugins/a b'"
	e.sh(h, "mkdir -p /srv/precious/inner "+bound+"; mount -t tmpfs x /srv/precious/inner; echo 1 >/srv/precious/a; echo 2 >/srv/precious/inner/b\n"+
		"mount --rbind /srv/precious "+bound+"; echo theirs >/etc/edited; systemd-run -u holder --working-directory "+bound+" sleep 9999")

	e.contains(e.joiner(1, "reset", "--yes", h.Name).output(), "--evict-bare-pods")
	reset := []string{"reset", h.Name, "--evict-bare-pods"}
	e.contains(e.joiner(1, reset...).output(), "delete the Node reset", "remove kubelet 1.34.3", "leave /etc/edited", "--yes")
	e.ready(h.Name)
	e.contains(e.joiner(1, append(reset, "--yes")...).output(), "still mounted")
	e.sh(h, "systemctl stop holder")
	e.contains(e.joiner(0, append(reset, "--yes")...).output(), "left /etc/edited")

	e.equal("the precious files", e.sh(h, "cat /srv/precious/a /srv/precious/inner/b /etc/edited; rm /etc/edited"), "1\n2\ntheirs")
	e.equal("files", udiff.Unified("before", "after", before, files()), "")
	e.equal("the Node", e.node(h.Name, "{.metadata.name}"), "")
	e.equal("processes and pod networks", e.sh(h, "pgrep -l 'kubelet|containerd|busybox|sleep|pause' || true; ip netns list"), "")
	e.kubectl("delete", "daemonset", "daemon")
	e.kubectl("delete", "pods", "--force", "--field-selector", "spec.nodeName=reset")
	e.apply("joined", h.Name)
	e.runPod(h.Name)

	other := e.explicit("abcdef.0123456789abcdef", "--ca-file", "../examples/ca.crt", "--yes", h.Name)
	e.contains(e.joiner(1, append([]string{"reset"}, other...)...).output(), "another cluster")
	e.joiner(0, "reset", "--host-only", "--yes", h.Name)
	e.equal("files", udiff.Unified("before", "after", before, files()), "")
	// The rebuilt host takes over its own stale Node.
	e.apply("joined", h.Name, "--label", "again=yes")
	e.equal("the label", e.node(h.Name, "{.metadata.labels.again}"), "yes")
}

// installRuntime sets up containerd in /usr/bin, as a package would.
func (e env) installRuntime(h *lab.Host, version, config string) {
	e.Helper()
	e.sh(h, fmt.Sprintf(`curl -fsS https://github.com/containerd/containerd/releases/download/v%s/containerd-%[1]s-linux-amd64.tar.gz | tar -xzC /usr
curl -fsSo /usr/bin/runc https://github.com/opencontainers/runc/releases/download/v1.3.0/runc.amd64; chmod +x /usr/bin/runc
printf '[Service]\nType=notify\nExecStart=/usr/bin/containerd\nKillMode=process\nDelegate=yes\n[Install]\nWantedBy=multi-user.target\n' >/usr/lib/systemd/system/containerd.service`, version))
	e.check(h.Put(e.Context(), "/etc/containerd/config.toml", []byte(config), 0o644))
	e.sh(h, "systemctl enable --now containerd")
}

// The containerd is real and set up as Docker's package does it; ctr stands in for dockerd.
func TestDockersContainerd(t *testing.T) {
	e := setup(t)
	h := e.host("docker")
	const config = "# Docker's\nversion = 2\ndisabled_plugins = [\"cri\"]\nimports = [\"/etc/containerd/conf.d/*.toml\"]\n\n[debug]\n  level = \"warn\" # mine\n"
	e.installRuntime(h, "2.1.0", strings.Replace(config, `"cri"`, `"io.containerd.grpc.v1.cri"`, 1))
	original := e.sh(h, "cat /etc/containerd/config.toml")
	archive, err := os.Open(theLab.Mirror.ImageArchive)
	e.check(err)
	defer func() { _ = archive.Close() }()
	_, err = h.RunStdin(t.Context(), "ctr -n moby images import - && ctr -n moby run -d --null-io "+lab.BusyboxImage+" storage", archive)
	e.check(err)
	task := e.sh(h, "ctr -n moby tasks ls")
	e.contains(task, "RUNNING")

	if _, err = h.RunStdin(t.Context(), "sh", &e.joiner(0, "render", "--format", "script").stdout); err == nil || !strings.Contains(err.Error(), "CRI off") {
		t.Errorf("userdata must stop at someone else's config: %v", err)
	}
	e.contains(e.apply("failed", h.Name).output(), "write /etc/containerd/config.toml", "restart containerd", "--yes")
	e.equal("the config", e.sh(h, "cat /etc/containerd/config.toml"), original)

	e.apply("joined", h.Name, "--yes")
	e.runPod(h.Name)
	e.equal("the config", e.sh(h, "cat /etc/containerd/config.toml"), strings.TrimSpace(strings.Replace(config, `"cri"`, "", 1)))
	e.equal("binaries", e.sh(h, "ls /usr/local/bin"), "kubelet")
	e.apply("unchanged", h.Name)
	e.apply("updated", h.Name, "--label", "a=b")
	e.equal("the container", e.sh(h, "ctr -n moby tasks ls"), task)

	e.joiner(0, "reset", "--yes", "--evict-bare-pods", h.Name)
	e.equal("the config", e.sh(h, "cat /etc/containerd/config.toml"), original)
	e.equal("the container", e.sh(h, "ctr -n moby tasks ls"), task)
}

// joinWithKubeadm makes a worker of 1.33.4, laid out as by Kubernetes' packages.
func (e env) joinWithKubeadm(h *lab.Host, name string) {
	e.Helper()
	e.installRuntime(h, "1.7.24", "version = 2\nimports = [\"/etc/containerd/conf.d/*.toml\"]\n")
	command, err := e.cluster.Kubeadm(e.Context(), "token", "create", "--print-join-command")
	e.check(err)
	e.sh(h, `curl -fsSo /usr/bin/kubelet https://dl.k8s.io/release/v1.33.4/bin/linux/amd64/kubelet
curl -fsSo /usr/bin/kubeadm https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubeadm; chmod +x /usr/bin/kube*
mkdir -p /opt/cni/bin; curl -fsS https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-amd64-v1.9.1.tgz | tar -xzC /opt/cni/bin
cd /usr/lib/systemd/system; mkdir kubelet.service.d
printf '[Service]\nExecStart=/usr/bin/kubelet\nRestart=always\n[Install]\nWantedBy=multi-user.target\n' >kubelet.service
printf '[Service]\nEnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nExecStart=\nExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS\n' >kubelet.service.d/10-kubeadm.conf
systemctl enable kubelet; sysctl -qw net.ipv4.ip_forward=1
`+strings.TrimSpace(command)+" --node-name "+name+" --ignore-preflight-errors=SystemVerification")
}

func TestAdopt(t *testing.T) {
	e := setup(t)
	h := e.boot(lab.HostOptions{Name: "adopt", Containerd17: true})
	e.joinWithKubeadm(h, "adopted")
	e.runPod("adopted")
	pod := func() string {
		return e.sh(h, "ctr -n k8s.io tasks ls | sort") + e.kubectl("get", "pod", "on-adopted", "-o", "jsonpath={.status.containerStatuses[0].restartCount} {.status.phase}")
	}
	before, runtime := pod(), e.services(h)[0]

	e.contains(e.apply("failed", h.Name).output(), "--adopt")
	e.contains(e.joiner(1, "reset", "--yes", h.Name).output(), "joiner did not join this host")
	e.apply("joined", h.Name, "--adopt", "--label", "a=b")
	e.equal("the Node", e.node("adopted", "{.status.nodeInfo.kubeletVersion} {.metadata.labels.a}"), "v1.33.4 b")
	e.equal("the running kubelet", e.sh(h, "readlink /proc/$(pidof kubelet)/exe"), "/usr/local/bin/kubelet")
	e.apply("unchanged", h.Name)
	e.equal("the pod", pod(), before)
	e.equal("containerd", e.services(h)[0], runtime)
}

func TestBundle(t *testing.T) {
	e := setup(t)
	hosts, dir := e.hosts("offline", 2), t.TempDir()
	e.joiner(0, "bundle", dir, "--kubernetes-version", "1.34", "--arch", "amd64,arm64", "--image", theLab.Mirror.ImageArchive)
	for _, h := range hosts {
		e.sh(h, "grep -v 10.77.0.1 /etc/hosts >/root/hosts; cat /root/hosts >/etc/hosts")
	}
	e.apply("joined", "offline1", "--bundle", dir)
	e.runPod("offline1")
	e.sh(hosts[0], "test ! -e /var/lib/joiner/cache; rm /usr/local/bin/runc")
	repair := e.apply("updated", "offline1", "--bundle", dir).output()
	e.equal("uploads", strings.Count(repair, `"upload `), 1)
	e.contains(repair, "runc.amd64")
	e.apply("unchanged", "offline1", "--bundle", dir)

	e.sh(hosts[1], "mkdir /srv/bundle")
	e.check(os.CopyFS(hosts[1].Root+"/srv/bundle", os.DirFS(dir)))
	e.apply("joined", "offline2", "-f", e.file("{cluster: {version: 1.34}, node: {artifacts: {mirror: 'file:///srv/bundle'}}}"))
	requests := strings.Join(theLab.Mirror.Requests(), "\n")
	e.lacks(requests, hosts[0].IP+" ", hosts[1].IP+" ")
}
