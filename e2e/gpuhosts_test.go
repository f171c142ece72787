//go:build e2e && linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/joiner/joiner/internal/gputest"
	"github.com/joiner/joiner/internal/lab"
)

// apt, dnf and their repositories are real here. The packages in them, the PCI
// bus and modprobe are stand-ins.

var repositoryPath = regexp.MustCompile(`^/(developer\.download\.nvidia\.com/compute/cuda/repos/(\w+)/x86_64|nvidia\.github\.io/libnvidia-container|distro)/(.*)`)

// repositories builds them once, and has the lab's mirror serve them.
var repositories = sync.OnceValue(func() error {
	dir, err := os.MkdirTemp("", "repositories")
	if err != nil {
		return err
	}
	if err := gputest.BuildLibrary(dir); err != nil {
		return err
	}
	if out, err := exec.Command("sh", "testdata/repositories.sh", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	theLab.Mirror.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		m := repositoryPath.FindStringSubmatch(path.Clean(r.URL.Path))
		if m == nil {
			return false
		}
		folder := map[string]string{"debian12": "cuda", "debian13": "cuda", "rhel9": "cuda-rpm"}[m[2]]
		if m[2] == "" {
			folder = path.Base(m[1])
		}
		http.ServeFile(w, r, filepath.Join(dir, folder, m[3]))
		return true
	})
	return nil
})

// gpuHost describes a host with GPUs and no driver.
type gpuHost struct {
	name, machine string
	os            string // ID and VERSION_ID
	driver        string // the version that its driver will report
	stuck         bool   // nouveau holds the GPUs until it is blacklisted and the host reboots
	userdata      []byte
}

func (e env) bootGPU(g gpuHost) *lab.Host {
	e.Helper()
	e.check(repositories())
	m, driver := gputest.Get(g.machine), gputest.Driver{Version: g.driver}
	id, version, _ := strings.Cut(g.os, " ")
	files := map[string]string{
		"etc/os-release":              fmt.Sprintf("ID=%s\nVERSION_ID=%q\nPLATFORM_ID=\"platform:el9\"\n", id, version),
		"etc/apt/sources.list":        "deb [trusted=yes] " + theLab.Mirror.URL + "/distro /\n",
		"etc/yum.repos.d/distro.repo": "[distro]\nname=distro\ngpgcheck=0\nbaseurl=" + theLab.Mirror.URL + "/distro/rpm\n",
		"etc/dnf/vars/releasever":     "9\n",
		"etc/standin-smi":             m.SMI(driver),
		"etc/" + gputest.DataName:     m.LibraryData(driver),
		"usr/local/sbin/modprobe": `#!/bin/sh
case $* in "-a nvidia"*) [ -f /usr/lib/nvidia-module ] && [ ! -f /run/nouveau ] && touch /run/nvidia-loaded; esac
`,
		"usr/local/sbin/standin-boot": fmt.Sprintf(`#!/bin/sh
mount --bind /standin/bus/pci/devices /sys/bus/pci/devices
if %t && ! grep -qs 'blacklist nouveau' /etc/modprobe.d/*; then touch /run/nouveau; fi
echo boot >>/var/boots
`, g.stuck),
		"etc/systemd/system/standin.service":               "[Unit]\nDefaultDependencies=no\nBefore=sysinit.target\n[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/usr/local/sbin/standin-boot\n",
		"etc/systemd/system/sysinit.target.d/standin.conf": "[Unit]\nWants=standin.service\n",
	}
	return e.boot(lab.HostOptions{Name: g.name, Userdata: g.userdata, Prepare: func(root string) error {
		if err := os.RemoveAll(root + "/etc/apt/sources.list.d"); err != nil {
			return err
		}
		if err := os.Mkdir(root+"/etc/apt/sources.list.d", 0o755); err != nil {
			return err
		}
		for name, content := range files {
			name, mode := filepath.Join(root, name), os.FileMode(0o644)
			if strings.HasPrefix(content, "#!") {
				mode = 0o755
			}
			_ = os.Remove(name) // it may be a link
			if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
				return err
			}
			if err := os.WriteFile(name, []byte(content), mode); err != nil {
				return err
			}
		}
		return m.WriteSysfs(root + "/standin")
	}})
}

// powerOnAfterReboot does for a container what firmware does for a machine.
func (e env) powerOnAfterReboot(h *lab.Host) {
	e.Helper()
	e.eventually(h.Name+" has shut down", h.IsOff)
	h.Kill()
	e.check(h.Start(e.Context()))
}
