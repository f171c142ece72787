package bootstrap

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
	"github.com/joiner/joiner/templates"
)

// Detect fills in each result's Hardware. It needs no Cluster, and writes
// nothing on a host but a copy of the NVML probe.
func (f *Fleet) Detect(ctx context.Context, machines []spec.Machine) []*Result {
	return f.run(ctx, machines, operation{unreachable: Unreachable, sendProbe: true, onlyHardware: true, survey: func(_ context.Context, j *job) error {
		j.Outcome = Detected
		return nil
	}})
}

// DetectLocal looks at this machine. probeDir is as in Fleet.
func DetectLocal(ctx context.Context, probeDir string) (*hwdetect.Inventory, error) {
	if runtime.GOOS != "linux" {
		return nil, problem.Invalid("", "only a Linux machine can be looked at").Try("name a host")
	}
	cmd := exec.CommandContext(ctx, "/bin/sh")
	cmd.Stdin = strings.NewReader(hwdetect.Script(probeFile(probeDir, runtime.GOARCH)))
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	out, err := cmd.Output()
	var lines []string
	for line := range strings.SplitSeq(string(out), "\n") {
		if rest, ok := strings.CutPrefix(line, "hw "); ok {
			lines = append(lines, rest)
		}
	}
	return hwdetect.Parse(lines), err
}

// ProbesBesideExecutable returns the folder in which joiner's packages put the
// NVML probes.
func ProbesBesideExecutable() string {
	path, _ := os.Executable()
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	return filepath.Dir(path)
}

// arch returns the host's architecture by the name that releases have for it.
func (j *job) arch() string {
	return strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(j.Hardware.Arch)
}

// probeFile returns the NVML probe for an architecture, or "" if dir has none.
func probeFile(dir, arch string) string {
	path := filepath.Join(dir, "joiner-nvml-"+arch)
	if _, err := os.Stat(path); dir == "" || err != nil || arch != "amd64" && arch != "arm64" {
		return ""
	}
	return path
}

// probePath is where hosts keep the probes in dir. It is named by their digest,
// all together, since a host's architecture is not known before it is asked.
func probePath(dir string) string {
	digest := sha256.New()
	for _, arch := range []string{"amd64", "arm64"} {
		data, _ := os.ReadFile(probeFile(dir, arch)) // a missing one counts as empty
		digest.Write(data)
	}
	return fmt.Sprintf("/var/lib/joiner/probe/%.8x", digest.Sum(nil))
}

// probeWithNVML is probe, but first gives a host that has a driver the NVML probe
// if it lacks it. Until then nvidia-smi answers in its place.
func (j *job) probeWithNVML(ctx context.Context) (*state, error) {
	s, err := j.probe(ctx)
	if err != nil {
		return nil, err
	}
	file := probeFile(j.fleet.ProbeDir, j.arch())
	if file == "" || s.has("nvml-probe") || !j.Hardware.DriverPresent() || j.Hardware.Found(hwdetect.Hang) {
		return s, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // a buffer cannot fail
	_ = w.Close()
	if err := j.conn.Upload(ctx, bytes.NewReader(packed.Bytes()), int64(packed.Len()), j.probePath()+".gz", nil); err != nil {
		return nil, err
	}
	if err := j.scriptOnce(ctx, "PROBE="+j.probePath()+"\n"+templates.Text("node/lib.sh", "ssh/unpack_probe.sh"), nil); err != nil {
		return nil, err
	}
	return j.probe(ctx)
}
