//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/joiner/joiner/internal/lab"
)

var tokenSecret = regexp.MustCompile(`token: [a-z0-9]{6}\.([a-z0-9]{16})`)

// cloudInitStatus asks anew once cloud-init has ended. The call that waits prints
// dots, and may see the unit fail before it has read why.
const cloudInitStatus = "cloud-init status --wait >/dev/null || true; cloud-init status"

func TestJoinByUserdataAndSSH(t *testing.T) {
	e := setupOwn(t, lab.ClusterOptions{})
	config := e.file(`
node:
  zone: rack-a
  node_labels: {release: 1.10, agent: 007}
  node_taints: ["dedicated=ml:NoSchedule"]
  kubelet: {maxPods: 77}
  files: [{path: /etc/greeting, content: "it's $(here) {{ now }} é\n", mode: 600}]
  before_join: ['cat /etc/greeting >>/var/order']
  after_join: ['echo "after $NODE_NAME" >>/var/order']
  cloud_config:
    users: [{name: deploy}]
    write_files: [{path: /etc/own, content: own}]
    runcmd: [echo runcmd >>/var/order]
pools:
  mirrored: {artifacts: {mirror: %q}}
hosts:
  - boot
  - root@join1
  - {host: join2, pool: mirrored, node_labels: {node-role.kubernetes.io/worker: ""}}
  - {host: join3, pool: mirrored, ssh: {user: pw, password: %q}}
`, theLab.Mirror.TLSURL, lab.Password)

	plain := e.joiner(0, "render", "--target", "nocloud").stdout.String()
	if len(plain) > 16384 || strings.Contains(plain, "gz+b64") {
		t.Errorf("the default document for a real cluster is %d bytes, or packed", len(plain))
	}
	rendered := e.joiner(0, "render", "-f", config)
	e.contains(rendered.stderr.String(), "the token in this userdata ends at")
	hosts := append(e.hosts("join", 3), e.boot(lab.HostOptions{Name: "boot", Userdata: rendered.stdout.Bytes()}))
	joined := e.apply("joined", "-f", config, "join[1:3]")
	e.contains(joined.stderr.String(), "skipped: users, write_files, runcmd")
	e.ready("join1", "join2", "join3")
	e.equal("cloud-init", e.sh(hosts[3], cloudInitStatus+"; cat /etc/own; id -un deploy"), "status: done\nowndeploy")
	e.eventually("boot is Ready", func() bool { return e.isReady("boot") })

	for _, h := range hosts {
		e.equal(h.Name, e.node(h.Name, `{.metadata.labels.release} {.metadata.labels.agent} {.metadata.labels.topology\.kubernetes\.io/zone} `+
			`{.spec.taints[?(@.key=="dedicated")].value} {.status.capacity.pods}`), "1.10 007 rack-a ml 77")
		e.runPod(h.Name)
		order := "it's $(here) {{ now }} é\nafter " + h.Name
		if h.Name == "boot" {
			order = "runcmd\n" + order
		}
		e.equal("hooks", e.sh(h, "cat /var/order"), order)
		e.equal("leftovers", e.sh(h, "stat -c %a /etc/greeting; ls /etc/kubernetes; test ! -e /var/lib/joiner/next; test ! -e /usr/local/.joiner"), "600\nkubelet.conf\nkubelet.conf.d\nmanifests\npki")
		e.contains(e.sh(h, "cat /var/lib/joiner/state; journalctl -u joiner"), "result=joined", "step download", "joined as "+h.Name)
		e.noSecrets(h, tokenSecret.FindStringSubmatch(rendered.stdout.String())[1], lab.Password)
		e.equal("tokens left", len(e.tokens(h.Name)), 0)
	}
	e.contains(e.kubectl("get", "nodes", "-l", "node-role.kubernetes.io/worker", "-o", "name"), "join2")
	e.equal("the hash by userdata and by SSH", e.node("boot", "{.metadata.annotations.joiner/join-info-hash}"), joined.hosts()[0].Hash)

	state := func() (s string) {
		for _, h := range hosts {
			s += e.footprint(h)
		}
		return fmt.Sprint(s, e.audit(`"resource":"secrets"`), e.audit(`"resource":"nodes"`, `"verb":"patch"`, `"userAgent":"joiner"`))
	}
	before, lists := state(), e.audit(`"verb":"list"`, `"userAgent":"joiner"`)
	again := e.apply("unchanged", "-f", config)
	e.equal("after a second apply", state(), before)
	e.equal("lists of Nodes", e.audit(`"verb":"list"`, `"userAgent":"joiner"`), lists+1)
	for _, h := range again.hosts() {
		e.equal("steps", h.Steps, "[{connect} {probe}]")
	}
}

func TestVersionsAndKubeadmUpgrade(t *testing.T) {
	for i, version := range []string{"1.32.3", "1.34.3"} {
		t.Run(version, func(t *testing.T) {
			e := setupOwn(t, lab.ClusterOptions{Version: version})
			h := e.host(fmt.Sprint("version", i))
			e.apply("joined", h.Name, "-f", e.file("{cluster: {version: %s}, node: {kubelet: {maxPods: 50}}}", version[:4]))
			e.equal("kubelet", e.node(h.Name, "{.status.nodeInfo.kubeletVersion}"), "v"+version)
			out := e.sh(h, "curl -fsS -o /root/kubeadm https://dl.k8s.io/release/v"+version+"/bin/linux/amd64/kubeadm; chmod +x /root/kubeadm; /root/kubeadm upgrade node")
			e.contains(out, "successfully u")
			e.lacks(strings.ToLower(out), "error")
			e.sh(h, "systemctl restart kubelet")
			e.runPod(h.Name)
			e.equal("maxPods", e.node(h.Name, "{.status.capacity.pods}"), 50)
		})
	}
}

func TestCloudInitNamesTheCause(t *testing.T) {
	e := setup(t)
	token := e.newToken()
	for name, c := range map[string]struct {
		args  []string
		cause string
	}{
		"unreachable": {e.explicit(token, "--endpoint", "10.77.0.1:1"), "cannot reach the API server 10.77.0.1:1"},
		"wrongtoken":  {e.explicit("abcdef.0123456789abcdef"), "the token is wrong or has expired"},
		"wrongca":     {e.explicit(token, "--ca-file", "../examples/ca.crt"), "certificate"},
	} {
		e.sub(name, func(e env) {
			userdata := e.joiner(0, append([]string{"render", "--gzip", "--timeout", "2s"}, c.args...)...).stdout.Bytes()
			h := e.boot(lab.HostOptions{Name: name, Userdata: userdata})
			e.contains(e.sh(h, cloudInitStatus+" --long || echo exit $?"), "status: error", c.cause, "exit 1")
			e.contains(e.sh(h, "cat /var/lib/joiner/state"), "result=failed", "step=checks", c.cause)
			e.equal("installed", e.sh(h, "ls /usr/local/bin; ls /etc/kubernetes /var/lib/joiner/next 2>/dev/null || true"), "")
			e.noSecrets(h, token[7:], "0123456789abcdef")
		})
	}
}

func TestImageRuncmdAndScriptFormat(t *testing.T) {
	e := setup(t)
	h := e.boot(lab.HostOptions{Name: "image", Userdata: e.joiner(0, "render").stdout.Bytes(), Prepare: func(root string) error {
		return os.WriteFile(root+"/etc/cloud/cloud.cfg.d/50-image.cfg", []byte("runcmd: [echo ran >>/var/image, 'false']\n"), 0o644)
	}})
	// The image's command runs once, and its failure is still cloud-init's to report.
	e.contains(e.sh(h, cloudInitStatus+" --long || true"), "1 failures (runcmd)")
	e.equal("the image's runcmd", e.sh(h, "cat /var/image; grep result /var/lib/joiner/state"), "ran\nresult=joined")

	// bash is /bin/sh on EL.
	h = e.host("script")
	e.sh(h, "ln -sf bash /bin/sh")
	run := func(args ...string) (string, error) {
		return h.RunStdin(e.Context(), "sh", &e.joiner(0, append([]string{"render", "--format", "script"}, args...)...).stdout)
	}
	out, err := run()
	e.check(err)
	e.contains(out, "joined as script")
	services := e.services(h)
	_, err = run()
	e.check(err)
	e.apply("unchanged", h.Name)
	if _, err = run("--zone", "other"); err == nil || !strings.Contains(err.Error(), "joined with other settings") {
		t.Errorf("a script with other settings: %v", err)
	}
	// With no DMI, as here, a machine is known by its machine-id.
	e.sh(h, "echo 0123456789abcdef0123456789abcdef >/root/id; mount --bind /root/id /etc/machine-id; f=/sys/class/dmi/id/product_uuid; [ ! -e $f ] || mount --bind /root/id $f")
	if _, err = run(); err == nil || !strings.Contains(err.Error(), "is a clone") {
		t.Errorf("the same script on a clone: %v", err)
	}
	e.sh(h, "umount /etc/machine-id; umount /sys/class/dmi/id/product_uuid 2>/dev/null || true")
	e.apply("updated", h.Name, "--zone", "other")
	e.equal("services", e.services(h), services)
	e.joiner(0, "reset", "--yes", h.Name)
}

func TestEveryExamplePassesCloudInitSchema(t *testing.T) {
	e := setup(t)
	h := e.host("schema")
	examples, err := filepath.Glob("../examples/*.yaml")
	e.check(err)
	// Each payload goes through cloud-init's own decoding for that platform.
	e.check(h.Put(e.Context(), "/root/decode.py", []byte(`
import base64, glob, hashlib, json
from cloudinit import util
from cloudinit.sources.DataSourceVMware import decode
for path in glob.glob("/root/in/*"):
    data, target = open(path, "rb").read(), path.split(".")[-1]
    if target == "vsphere":
        keys = json.loads(data)
        json.loads(decode("m", keys["guestinfo.metadata.encoding"], keys["guestinfo.metadata"]))
        data = decode("u", keys["guestinfo.userdata.encoding"], keys["guestinfo.userdata"])
        data = data.encode() if isinstance(data, str) else data
    elif target in ("hcloud", "aws"):
        data = util.maybe_b64decode(data)
    elif target == "gcp" and ".gzip." in path:
        data = base64.b64decode(data)
    data = util.decomp_gzip(data, decode=False)
    open("/root/out/" + hashlib.sha256(data).hexdigest(), "wb").write(data)
`), 0o644))
	for _, example := range examples {
		for _, target := range strings.Fields("hcloud scaleway vsphere aws gcp azure openstack digitalocean nocloud") {
			for _, variant := range []string{"default", "gzip"} {
				args := append([]string{"render", "-f", example, "--target", target}, e.explicit("abcdef.0123456789abcdef")...)
				if target == "vsphere" {
					args = append(args, "-o", "json")
				}
				if variant == "gzip" && target != "scaleway" && target != "digitalocean" {
					args = append(args, "--gzip")
				}
				e.check(os.MkdirAll(h.Root+"/root/in", 0o755))
				e.check(os.WriteFile(h.Root+"/root/in/"+filepath.Base(example)+"."+variant+"."+target, e.joiner(0, args...).stdout.Bytes(), 0o644))
			}
		}
	}
	out := e.sh(h, `mkdir /root/out; python3 /root/decode.py; for f in /root/out/*; do cloud-init schema -c "$f"; done`)
	if n := strings.Count(out, "Valid schema"); n < len(examples) || n == 0 {
		t.Errorf("%d valid documents for %d examples:\n%s", n, len(examples), out)
	}
	e.lacks(out, "deprecat", "Invalid")
}

func TestSourcesWithoutAnOperator(t *testing.T) {
	e := setup(t)
	e.hosts("source", 3)
	command, err := e.cluster.Kubeadm(e.Context(), "token", "create", "--print-join-command")
	e.check(err)
	pasted := "sudo " + strings.Replace(command, " --discovery", " \\\r\n\t--discovery", 1)
	e.apply("joined", "source1", "--join-command", pasted, "--label", "a=1")
	e.apply("unchanged", "source1", "--label", "a=1")
	e.apply("updated", "source1", "--join-command", pasted, "--label", "a=2")
	e.equal("the label", e.node("source1", "{.metadata.labels.a}"), 2)
	e.contains(e.apply("failed", "source1", "--join-command", pasted, "--taint", "a:NoSchedule").output(), "needs an operator's credentials")

	e.apply("joined", e.explicit(e.newToken(), "source2")...)
	e.apply("unchanged", e.explicit("abcdef.0123456789abcdef", "source2")...)

	config := e.file("node: {zone: b, cloud_config: {packages: [jq]}}")
	for i, encoding := range [][]string{{"--gzip"}, {}, {"--base64"}, {"--gzip", "--base64"}, {"--format", "script"}, {"-o", "json"}} {
		r := e.command("apply", "--userdata", "-", "source3", "-o", "json")
		r.cmd.Stdin = &e.joiner(0, append([]string{"render", "-f", config}, encoding...)...).stdout
		e.equal("result", r.start().wait(0).hosts()[0].Result, []string{"joined", "unchanged"}[min(i, 1)])
		e.lacks(r.output(), "were edited")
		if i == 0 {
			e.contains(r.stderr.String(), "skipped: packages")
		}
	}
	e.apply("unchanged", "-f", config, "source3")
	e.ready("source1", "source2", "source3")

	token := strings.Fields(command)[4]
	fails := func(status int, want string, args ...string) {
		r := e.joiner(status, append([]string{"render"}, args...)...)
		e.contains(r.stderr.String(), want)
		e.equal("stdout", r.stdout.Len(), 0)
		e.lacks(r.output(), token[7:])
	}
	fails(1, "does not match the command's", "--join-command", regexp.MustCompile(`sha256:.{8}`).ReplaceAllString(command, "sha256:00000000"))
	fails(2, "newer than the API server", "--kubernetes-version", "1.35")
	fails(2, "not the CA of the cluster", "--kubeconfig", e.cluster.Kubeconfig, "--ca-file", "../examples/ca.crt")
	fails(2, "the node itself", "--endpoint", "127.0.0.1:6443")
	e.kubectl("create", "serviceaccount", "powerless")
	fails(1, "missing permission", "-f", e.file("cluster: {endpoint: %q, certificate_authority_file: %q, bearer_token: %q}",
		e.cluster.Endpoint, e.cluster.CAFile, e.kubectl("create", "token", "powerless")))
	e.kubectl("-n", "kube-system", "patch", "secret", "bootstrap-token-"+token[:6], "-p", `{"stringData":{"expiration":"2020-01-01T00:00:00Z"}}`)
	fails(1, "has expired", "--token", token)
	e.eventually("the API server forgets the token", func() bool {
		r := e.command("render", "--join-command", command).start()
		return r.cmd.Wait() != nil && strings.Contains(r.output(), "has expired")
	})
}

func TestHostSettings(t *testing.T) {
	e := setup(t)
	// A proxy that notes who asks for what, and leads only to the mirror.
	var asked sync.Map
	listener, err := net.Listen("tcp", "10.77.0.1:0")
	e.check(err)
	proxy := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.Host, r.Header.Get("Proxy-Authorization"))
		upstream, err := net.Dial("tcp", "10.77.0.1:443")
		if err != nil {
			return
		}
		defer func() { _ = upstream.Close() }()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = client.Close() }()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(upstream, client); _ = upstream.Close() }()
		_, _ = io.Copy(client, upstream)
	})}
	go func() { _ = proxy.Serve(listener) }()
	defer func() { _ = proxy.Close() }()

	userdata := e.joiner(0, "render", "-f", e.file(`
node:
  node_name: named
  node_ip: 10.88.0.0/24
  zone: mine
  cloud_provider: external
  provider_id: "lab://{instance_id}"
  proxy: {http: "http://user:pa$s-w0rd@%s", no_proxy: 10.77.0.1}
  registry_mirrors: {unlisted.test: %q}
  sandbox_image: unlisted.test/pause:7
  cloud_config: {runcmd: [systemctl start systemd-resolved]}
`, listener.Addr(), theLab.Mirror.URL)).stdout.Bytes()
	h := e.boot(lab.HostOptions{Name: "settings", Userdata: userdata, Metadata: "instance-id: i-4711\nlocal-hostname: settings\n"})
	e.eventually("the join waits for its address", func() bool {
		return strings.Contains(e.sh(h, "cat /var/lib/joiner/state 2>&1 || true"), "step=node_ip")
	})
	e.check(h.AddInterface(e.Context(), "priv0", "10.88.0.5/24"))
	e.contains(e.sh(h, "cloud-init status --wait || cat /var/lib/joiner/log"), "status: done")

	e.equal("the Node", e.node("named", `{.spec.providerID} {.metadata.annotations.alpha\.kubernetes\.io/provided-node-ip} [{.metadata.labels.topology\.kubernetes\.io/zone}]`),
		"lab://i-4711 10.88.0.5 []")
	e.contains(e.node("named", "{.spec.taints}"), "node.cloudprovider.kubernetes.io/uninitialized")
	e.runPod("named")
	var configz struct{ KubeletConfig struct{ ResolvConf string } }
	e.check(json.Unmarshal([]byte(e.kubectl("get", "--raw", "/api/v1/nodes/named/proxy/configz")), &configz))
	e.equal("resolvConf", configz.KubeletConfig.ResolvConf, "/run/systemd/resolve/resolv.conf")
	e.contains(strings.Join(theLab.Mirror.Requests(), "\n"), h.IP+" HEAD /v2/pause/manifests/7")
	for _, host := range []string{"dl.k8s.io:443", "lab.test:443"} {
		login, _ := asked.Load(host)
		e.equal("the proxy's login for "+host, login, "Basic dXNlcjpwYSRzLXcwcmQ=")
	}
	if _, ok := asked.Load(strings.TrimPrefix(e.cluster.Endpoint, "https://")); ok {
		t.Error("the API server was reached through the proxy")
	}
	e.noSecrets(h, "s-w0rd")
}

// apt-get and firewalld are stand-ins here: the lab has no package repository,
// and Debian's firewalld cannot be installed beside cloud-init.
func TestMissingToolAndFirewalld(t *testing.T) {
	e := setup(t)
	h := e.host("tools")
	e.sh(h, "mv /usr/bin/tar /root; systemd-run -u firewalld sleep 9999")
	e.standIn(h, "apt-get", `[ -e /root/unlocked ] || { touch /root/unlocked; exit 100; }; case $* in *install*tar) mv /root/tar /usr/bin; esac`)
	e.standIn(h, "firewall-cmd", `echo "$*" >>/root/firewall; case $* in *permanent*add-port=10256*) echo ALREADY_ENABLED; esac`)
	e.apply("joined", h.Name)
	e.joiner(0, "reset", "--yes", h.Name)
	calls := e.sh(h, "cat /root/firewall")
	e.contains(calls, "-q --add-port=10250/tcp", "--permanent --add-port=30000-32767/udp", "--permanent --remove-port=10250/tcp")
	e.lacks(calls, "--remove-port=10256", "reload")
}

func TestRefusalsChangeNothing(t *testing.T) {
	e := setup(t)
	h := e.host("refused")
	nothingInstalled := func() {
		e.equal("installed", e.sh(h, "ls -A /usr/local/bin; ls -d /usr/local/.joiner /opt/cni /etc/sysctl.d/zz* /var/lib/kubelet /etc/greeting 2>/dev/null || true"), "")
		e.equal("tokens left", len(e.tokens(h.Name)), 0)
	}
	const files = "files: [{path: /etc/greeting}]"

	r := e.apply("failed", h.Name, "-f", e.file("node: {%s, artifacts: {runc: {sha256: %q}}}", files, strings.Repeat("0", 64)))
	e.contains(r.stderr.String(), "download: ", "runc.amd64 has the wrong checksum")
	nothingInstalled()
	r = e.apply("failed", h.Name, "-f", e.file("node: {artifacts: {runc: {url: 'https://me:hush-hush@github.com/nothing'}}}"))
	e.contains(r.stderr.String(), "cannot download github.com/nothing", "404")
	e.noSecrets(h, "hush-hush")
	nothingInstalled()

	// The others go on unpacking while a download fails, and leave nothing either.
	r = e.apply("failed", h.Name, "-f", e.file("node: {artifacts: {kubelet: {sha256: %q}}}", strings.Repeat("0", 64)))
	e.contains(r.stderr.String(), "kubelet has the wrong checksum")
	nothingInstalled()

	// All findings come together.
	e.sh(h, "cp /etc/os-release /root; printf 'ID=ubuntu\nVERSION_ID=20.04\n' >/etc/os-release")
	e.standIn(h, "containerd", "echo containerd github.com/containerd/containerd v1.6.20 abc")
	e.standIn(h, "df", "echo 12")
	r = e.apply("failed", h.Name, "--timeout", "6s", "-f", e.file("node: {%s, node_ip: 10.99.0.0/24}", files))
	e.contains(r.stderr.String(), "ubuntu 20.04 on amd64 is not supported", "containerd is too old", "less than 500 MB", "matches node_ip 10.99.0.0/24")
	nothingInstalled()
	e.sh(h, "cp /root/os-release /etc; rm /usr/local/sbin/*")

	e.standIn(h, "date", `exec /bin/date -d '-2 hours' "$@"`)
	e.contains(e.apply("failed", h.Name).output(), "clock is 2h0m0s behind")
	e.sh(h, "rm /usr/local/sbin/date; mkdir -p /etc/kubernetes/pki /etc/kubernetes/manifests; touch /etc/kubernetes/manifests/kube-apiserver.yaml")
	e.contains(e.apply("failed", h.Name).output(), "control-plane host")
	e.sh(h, "rm /etc/kubernetes/manifests/*; cp /etc/ssl/certs/ISRG_Root_X1.pem /etc/kubernetes/pki/ca.crt")
	e.contains(e.apply("failed", h.Name).output(), "another cluster")
	e.sh(h, "rm -r /etc/kubernetes")
	nothingInstalled()

	twin := e.host("twin")
	e.contains(e.apply("failed", h.Name, twin.Name, "--node-name", "same").output(), "2 hosts (refused, twin) would share the node name same")
	e.apply("joined", twin.Name, "--node-name", "same")
	e.contains(e.apply("failed", h.Name, "--node-name", "same").output(), "another machine holds the name same")
	e.contains(e.apply("failed", e.explicit(e.newToken(), h.Name, "--node-name", "same")...).output(), "another machine holds the name same")
	nothingInstalled()

	// Once the first machine is gone, its replacement can have the name.
	e.contains(e.joiner(1, "reset", "--node", "same", "--yes").output(), "is Ready")
	twin.Kill()
	e.kubectl("patch", "node", "same", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)
	e.contains(e.joiner(0, "reset", "--node", "sane").output(), "no Node of this name")
	e.joiner(1, "reset", "--node", "same")
	e.joiner(0, "reset", "--node", "same", "--yes")
	e.apply("joined", h.Name, "--node-name", "same")
}

func TestWaitForReady(t *testing.T) {
	e := setup(t)
	h := e.host("nocni")
	e.sh(h, "mv /etc/cni/net.d/* /root")
	e.apply("joined", h.Name, "--wait", "registered")
	e.contains(e.apply("failed", h.Name, "--timeout", "15s").output(), "registered but not Ready", "cni plugin not initialized", "--wait registered")
	e.sh(h, "cp /root/*.conflist /etc/cni/net.d")
	e.apply("unchanged", h.Name)
	e.ready(h.Name)
}
