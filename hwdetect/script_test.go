//go:build linux

package hwdetect

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/joiner/joiner/internal/gputest"
)

func TestHostWithNoGPUNeedsNoProgram(t *testing.T) {
	h := newHost(t, gputest.Get("no-gpu"), debian12)
	must(t, os.RemoveAll(h.path("bin")))
	lines := h.run(Script("") + "echo on")
	equal(t, "output", strings.Join(lines, "\n"), `hw os debian/12
hw arch x86_64
hw kernel 6.1.0-37-cloud-amd64
hw product Workstation
hw rdma mlx5_0 0000:d0:00.0 InfiniBand
hw pci 0000:d0:00.0 0x15b3 0x020700 0x1021 0 mlx5_core -
on`)
	// bash tells of each program that it cannot find.
	h.shell = "bash"
	h.run("command_not_found_handle() { echo \"$1\" >>\"$HW_ROOT/ran\"; }\n" + Script("") + Lookup(Pins{}) + "gpu_lookup; gpu_labels")
	if ran, err := os.ReadFile(h.path("ran")); err == nil {
		t.Errorf("it ran %s", ran)
	}
}

func TestBrokenOSReleaseHidesNoGPU(t *testing.T) {
	h := newHost(t, gputest.Get("g6.xlarge"), ubuntu)
	for _, content := range []string{"NAME=$unset\n", "NAME='open\n", "NAME=(\n"} {
		h.write("etc/os-release", content)
		for _, h.shell = range []string{"sh", "bash"} {
			equal(t, h.shell+" with "+content, h.detect().HasGPU(), true)
		}
	}
}

func TestDriverStates(t *testing.T) {
	install := func(fault gputest.Fault) func(*host) {
		return func(h *host) { h.install(gputest.Driver{Fault: fault}) }
	}
	for _, c := range []struct {
		name           string
		setup          func(*host)
		findings       string
		present, works bool
	}{
		{"none", func(*host) {}, "no-driver", false, false},
		{"good", install(""), "", true, true},
		{"mismatch", install(gputest.Mismatch), "version-mismatch", true, false},
		{"hang", install(gputest.Hang), "hang", true, false},
		{"crash", install(gputest.Crash), "crash", true, false},
		{"not loaded", func(h *host) { must(t, os.Remove(h.install(gputest.Driver{}).Flag)) }, "not-loaded", true, false},
		{"module alone", func(h *host) { h.write("sys/module/nvidia/version", "580.95.05\n") }, "driver-error", true, false},
		{"no devices", func(h *host) { h.machine.GPUs[0].Unseen = true; h.install(gputest.Driver{}) }, "unseen-gpu", true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHost(t, gputest.Get("g6.xlarge"), ubuntu)
			if c.name == "hang" {
				h.env = []string{"HW_LIMIT=0.3"}
			}
			c.setup(h)
			for _, h.shell = range []string{"sh", "bash"} {
				inv := h.detect()
				equal(t, "findings", kinds(inv), c.findings)
				equal(t, "present, works, uncertain", [3]bool{inv.DriverPresent(), inv.DriverWorks(), inv.Uncertain()},
					[3]bool{c.present, c.works, c.present && !c.works})
				equal(t, "only presence labels", joined(Labels(inv)) == presence, !c.works)
				checkShellLabels(h, inv)
			}
		})
	}
}

func TestProbeAndFallback(t *testing.T) {
	const sh = "#!/bin/sh\n"
	for _, c := range []struct {
		name, probe string
		source      Source
		findings    string
		works       bool
	}{
		{"good", sh + `echo warning >&2; echo '{"format":1,"driver":"580.95.05","gpus":[{"address":"0000:1a:00.0","name":"L4"}]}'`, FromProbe, "", true},
		{"mismatch", sh + `echo '{"format":1,"code":18}'`, FromProbe, "version-mismatch", false},
		{"no library", sh + `echo '{"format":1,"code":12}'; exit 3`, FromSMI, "", true},
		{"missing symbol", sh + `echo '{"format":1,"missing":"nvmlX"}'; exit 3`, FromSMI, "missing-symbol", true},
		{"killed by the loader", sh + `echo 'symbol lookup error: undefined symbol: nvmlX' >&2; exit 127`, FromSMI, "missing-symbol", true},
		{"old glibc", sh + `echo "libc.so.6: version 'GLIBC_2.34' not found" >&2; exit 1`, FromSMI, "", true},
		{"other architecture", "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 99), FromSMI, "", true},
		{"crash", sh + `printf '{"form'; kill -SEGV $$`, FromSMI, "crash", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHost(t, gputest.Get("g6.xlarge"), ubuntu)
			h.install(gputest.Driver{})
			h.write(probeName, c.probe)
			h.write("bin/nvidia-container-runtime", sh)
			inv := h.detect()
			equal(t, "source", inv.Source, c.source)
			equal(t, "findings", kinds(inv), c.findings)
			equal(t, "works", inv.DriverWorks(), c.works)
			equal(t, "toolkit", inv.HasToolkit(), true)
		})
	}
}

// A probe that leaves its process group is out of the reach of timeout's signal,
// as one that is stuck in the kernel is.
func TestProbeThatCannotBeKilled(t *testing.T) {
	h := newHost(t, gputest.Get("g6.xlarge"), ubuntu)
	h.install(gputest.Driver{})
	h.env = []string{"HW_LIMIT=0.3"}
	h.write(probeName, "#!/bin/sh\nprintf half\nexec timeout 5 sleep 5\n")
	start := time.Now()
	inv := h.detect()
	if took := time.Since(start); took > 4*time.Second {
		t.Errorf("took %s", took)
	}
	equal(t, "findings", kinds(inv), "hang")
	equal(t, "uncertain", inv.Uncertain(), true)
}

func TestSandboxThatHidesTheBus(t *testing.T) {
	h := newHost(t, gputest.Get("g6.xlarge"), ubuntu)
	h.install(gputest.Driver{})
	must(t, os.RemoveAll(h.path("sys/bus")))
	h.write("dev/nvidiactl", "")
	inv := h.detect()
	equal(t, "findings", kinds(inv), "")
	equal(t, "product", Labels(inv)["nvidia.com/gpu.product"], "NVIDIA-L4")
}

func TestVGPUWithoutRoot(t *testing.T) {
	h := newHost(t, gputest.Get("g6f.xlarge"), ubuntu)
	// Others than root can read only the start of the configuration space.
	must(t, os.Truncate(h.path("sys/bus/pci/devices/0000:1a:00.0/config"), 64))
	equal(t, "by the bus", h.detect().Devices[0].VGPU, false)
	h.install(gputest.Driver{})
	equal(t, "by the driver", h.detect().Devices[0].VGPU, true)
}
