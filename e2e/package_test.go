//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestJoinFromTheDeb(t *testing.T) {
	e := setup(t)
	hosts := e.hosts("deb", 2)
	operator, worker := hosts[0], hosts[1]
	for to, from := range map[string]string{
		"/root/joiner.deb":       binDir + "/joiner.deb",
		"/root/.kube/config":     e.cluster.Kubeconfig,
		"/root/.ssh/id_ed25519":  theLab.SSH.PrivateKeyFile,
		"/root/.ssh/known_hosts": theLab.SSH.KnownHostsFile,
	} {
		data, err := os.ReadFile(from)
		if err != nil {
			e.Fatalf("%v; run make e2e", err)
		}
		e.check(operator.Put(e.Context(), to, data, 0o600))
	}
	// Minimal images leave out manuals unless told otherwise.
	e.sh(operator, "dpkg --path-include '/usr/share/*' -i /root/joiner.deb")

	version, err := exec.CommandContext(e.Context(), binDir+"/joiner", "version").Output()
	e.check(err)
	e.equal("version", e.sh(operator, "joiner version"), strings.TrimSpace(string(version)))
	e.contains(e.sh(operator, "zcat /usr/share/man/man1/joiner-apply.1.gz"), "--dry-run")
	e.contains(e.sh(operator, "cat /usr/share/doc/joiner/THIRD_PARTY_NOTICES"), "golang.org/x/crypto@", "github.com/NVIDIA/go-nvml@")
	e.sh(operator, "cd /usr/share/doc/joiner/examples; test -f kubernetes/nvidia-device-plugin.yaml; joiner render -f offline.yaml")
	e.contains(e.sh(operator, `fish -c 'complete -C "joiner ap"'`), "apply")
	// With no driver, a probe that can start exits with 3.
	e.equal("the probe's status", e.sh(operator, `"$(dirname "$(realpath /usr/bin/joiner)")/joiner-nvml-amd64" >/dev/null || echo $?`), 3)

	e.sh(operator, fmt.Sprintf("HOME=/root joiner apply ops@%s", worker.IP))
	e.ready(worker.Name)

	e.sh(operator, "dpkg --purge joiner")
	e.equal("files left by a purge", e.sh(operator, "find /usr -name '*joiner*'"), "")
}
