//go:build e2e && linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/joiner/joiner/internal/lab"
)

func sha256Hex(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

// serve starts a server where hosts can reach it.
func (e env) serve(server *httptest.Server) {
	e.Helper()
	listener, err := net.Listen("tcp", "10.77.0.1:0")
	e.check(err)
	e.check(server.Listener.Close())
	server.Listener = listener
	server.Start()
	e.Cleanup(server.Close)
}

// holdAt makes the node program stop at the start of a step, where it calls date.
// It returns a function that waits until it has, and one that lets it go on.
func (e env) holdAt(h *lab.Host, step string) (held, release func()) {
	e.Helper()
	e.standIn(h, "date", fmt.Sprintf(`if [ ! -e /root/held ] && [ "$(tail -n1 /var/lib/joiner/log 2>/dev/null)" = "step %s" ]; then
	touch /root/held
	until [ -e /root/go ]; do sleep .05; done
fi
exec /bin/date "$@"`, step))
	held = func() {
		e.eventually("the program is at "+step, func() bool { _, err := os.Stat(h.Root + "/root/held"); return err == nil })
	}
	return held, func() { e.sh(h, "touch /root/go") }
}

func TestFaultAtEachStep(t *testing.T) {
	e := setup(t)
	steps := []string{"download", "unpack", "register"}
	if full {
		steps = strings.Fields("preflight claim tools reach checks download configure install host serving_cert unpack link kubelet runtime plugins register after_join")
	}
	config := e.file("node: {after_join: ['true']}")
	for i, step := range steps {
		for _, fault := range []string{"hangup", "interrupt", "kill", "power"} {
			e.sub(step+"/"+fault, func(e env) {
				e.TB.(*testing.T).Parallel()
				h := e.host(fmt.Sprint(fault, i))
				held, release := e.holdAt(h, step)
				r := e.command("apply", "-f", config, h.Name).start()
				held()
				switch fault {
				case "hangup":
					e.sh(h, "kill -9 $(pidof sshd-session)")
					release()
					r.wait(0)
				case "power":
					h.Kill()
					e.check(h.Start(e.Context()))
					r.wait(0)
				case "interrupt":
					e.check(r.cmd.Process.Signal(syscall.SIGINT))
					e.contains(r.wait(1).output(), "interrupted")
					e.equal("tokens after Ctrl-C", len(e.tokens(h.Name)), 0)
				case "kill":
					e.check(r.cmd.Process.Kill())
					r.wait(-1)
					if left := e.tokens(h.Name); len(left) != 1 || time.Until(left[0]) > 10*time.Minute {
						e.Errorf("tokens after a kill end at %v", left)
					}
				}
				if fault == "interrupt" || fault == "kill" {
					release()
					e.joiner(0, "apply", "-f", config, h.Name)
				} else {
					e.equal("tokens left", len(e.tokens(h.Name)), 0)
				}
				e.ready(h.Name)
				e.apply("unchanged", "-f", config, h.Name)
				e.equal("the token on the host", e.sh(h, "grep -rlE '[a-z0-9]{6}\\.[a-z0-9]{16}' /etc/kubernetes /var/lib/joiner || true"), "")
			})
		}
	}
}

func TestCableCutAndTokenInFlight(t *testing.T) {
	e := setup(t)
	h := e.host("cable")
	held, release := e.holdAt(h, "register")
	r := e.command("apply", "pw@"+h.Name, "-v")
	r.cmd.Env = append(r.cmd.Env, "JOINER_SUDO_PASSWORD="+lab.Password)
	stderr, err := os.Create(t.TempDir() + "/stderr")
	e.check(err)
	r.cmd.Stderr = stderr
	said := func() string {
		data, err := os.ReadFile(stderr.Name())
		e.check(err)
		return string(data)
	}
	r.start()
	held()
	secret := tokenSecret.FindStringSubmatch(e.sh(h, "cat /etc/kubernetes/bootstrap-kubelet.conf"))[1]
	e.noSecrets(h, secret, lab.Password)

	e.check(h.Cut())
	e.eventually("joiner notices the dead link", func() bool { return strings.Contains(said(), "cable: reconnect") })
	e.check(h.Mend())
	release()
	e.lacks(r.wait(0).output()+said(), secret, lab.Password)
	e.ready(h.Name)
	e.noSecrets(h, secret, lab.Password)
}

func TestTokenOfAKilledRunEnds(t *testing.T) {
	e := setup(t)
	h := e.host("expiry")
	held, _ := e.holdAt(h, "preflight")
	r := e.command("apply", h.Name, "--timeout", "15s").start()
	held()
	e.check(r.cmd.Process.Kill())
	r.wait(-1)
	e.equal("tokens", len(e.tokens(h.Name)), 1)
	e.eventually("the token is gone", func() bool { return e.tokens(h.Name) == nil })
	// A half-joined host can be reset too.
	e.joiner(0, "reset", "--yes", h.Name)
	e.sh(h, "test ! -e /var/lib/joiner")
}

// Not parallel: it needs both cores.
func TestBadHostsHoldUpNoOthers(t *testing.T) {
	c, err := shared()
	e := env{t, c}
	e.check(err)
	e.hosts("good", 8)
	e.host("down").Kill()
	e.host("badsudo")
	e.sh(e.boot(lab.HostOptions{Name: "fulldisk", DiskLimit: 8 << 20}), "cat /dev/zero >/var/lib/filler || true")
	stalled, err := net.Listen("tcp", "10.77.0.1:0")
	e.check(err)
	defer func() { _ = stalled.Close() }()
	sshConfig, err := os.ReadFile(theLab.SSH.SSHConfigFile)
	e.check(err)

	// The stalled host gives way only once the good ones are Ready.
	r := e.command("apply", "-o", "json", "-F", e.file("Host 10.77.0.1\n ConnectTimeout 300\nHost *\n%s", sshConfig), "-f", e.file(`
hosts: [down, %q, fulldisk, {host: badsudo, ssh: {user: pw, sudo_password: not-the-one}}, "good[1:8]"]`, stalled.Addr())).start()
	conn, err := stalled.Accept()
	e.check(err)
	for i := range 8 {
		e.eventually("the good hosts are Ready", func() bool { return e.isReady(fmt.Sprint("good", i+1)) })
	}
	e.check(stalled.Close())
	_, err = conn.Write([]byte("SSH-2.0-Stalled\r\n\xff\xff\xff\xff\xff\xff\xff\xff"))
	e.check(err)

	messages := map[string]bool{}
	for i, h := range r.wait(1).hosts() {
		if messages[h.Error] = true; i < 4 {
			e.equal(h.Host, h.Result, "failed")
			t.Log(h.Host, h.Error)
		} else {
			e.equal(h.Host+" "+h.Error, h.Result, "joined")
		}
	}
	e.equal("distinct messages, and none", len(messages), 5)
	e.contains(r.stderr.String(), "sudo", "disk")
	e.lacks(r.output(), "not-the-one")
}

func TestTwoRunsAtOnce(t *testing.T) {
	e := setup(t)
	h := e.host("twice")
	a, b := e.command("apply", h.Name).start(), e.command("apply", h.Name).start()
	a.wait(0)
	b.wait(0)
	e.apply("unchanged", h.Name)

	// With different settings one wins whole, and the other says so.
	held, release := e.holdAt(h, "install")
	a = e.command("apply", h.Name, "--label", "run=a", "--node-ip", h.IP).start()
	held()
	b = e.command("apply", h.Name, "--label", "run=b").start()
	e.eventually("the second run waits", func() bool { return e.sh(h, "pgrep -c flock || true") == "1" })
	release()
	a.wait(0)
	e.contains(b.wait(1).output(), "another run")
	e.apply("unchanged", h.Name, "--label", "run=a")
	e.runPod(h.Name)
}

func TestFlakyMirrorAndAPIOutage(t *testing.T) {
	e := setupOwn(t, lab.ClusterOptions{})
	hosts := e.hosts("flaky", 2)
	var kubelets, runcs atomic.Int32
	defer theLab.Mirror.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case !strings.HasPrefix(r.RemoteAddr, hosts[0].IP+":"):
		case strings.HasSuffix(r.URL.Path, "/kubelet") && kubelets.Add(1) == 1:
			w.Header().Set("Content-Length", "1000000")
			_, _ = w.Write([]byte("truncated"))
			return true
		case strings.HasSuffix(r.URL.Path, "/runc.amd64") && runcs.Add(1) <= 2:
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
		return false
	})()
	held1, release1 := e.holdAt(hosts[0], "kubelet")
	held2, release2 := e.holdAt(hosts[1], "reach")
	r := e.command("apply", "flaky[1:2]").start()
	held1()
	held2()
	e.cluster.StopAPI()
	release1()
	release2()
	time.Sleep(10 * time.Second) // the outage
	e.check(e.cluster.StartAPI(t.Context()))
	r.wait(0)
	e.ready("flaky1", "flaky2")
	e.equal("tries", fmt.Sprint(kubelets.Load(), runcs.Load()), "2 3")
}

// Not parallel: it needs both cores.
func TestFleetBehindABastion(t *testing.T) {
	c, err := shared()
	e := env{t, c}
	e.check(err)
	n := 3
	if full {
		n = 30
	}
	bastion, hosts := e.host("bastion"), e.hosts("behind", n)
	for _, h := range hosts {
		e.sh(h, "iptables -A INPUT -p tcp --dport 22 ! -s "+bastion.IP+" -j REJECT")
	}
	e.apply("joined", fmt.Sprintf("behind[1:%d]", n), "-J", "bastion")
	e.equal("logins on the bastion", e.sh(bastion, "journalctl -u ssh | grep -c Accepted"), 1)
}
