//go:build linux

package hwdetect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/joiner/joiner/internal/gputest"
	"github.com/joiner/joiner/templates"
)

const printLookup = `gpu_lookup; printf '%s\n' "$GPUS|$SIGNATURE|$REFUSAL|$BRANCH|$FLAVOUR|$DISTRO|$SOURCE|$FIRST|$PACKAGES|$FABRIC|$NVLSM"` + "\n"

// lookupLine returns what printLookup must print.
func lookupLine(inv *Inventory, pins Pins) string {
	var gpus []string
	for _, d := range inv.deciders() {
		gpus = append(gpus, d.Address)
	}
	c, err := Choose(inv, pins)
	switch {
	case err != nil:
		return fmt.Sprintf("%s|%s|%s||||||||", strings.Join(gpus, " "), inv.Signature(), err)
	case c == nil:
		return "|" + inv.Signature() + "|||||||||"
	}
	one := map[bool]string{true: "1"}
	return fmt.Sprintf("%s|%s||%d|%s|%s|%s|%s|%s|%s|%s", strings.Join(c.GPUs, " "), inv.Signature(),
		c.Branch, c.Flavour, c.Distro, c.Source, c.First, strings.Join(c.Packages, " "), one[c.FabricManager], one[c.NVLSM])
}

// A batch runs many lookups in one shell.
type batch struct {
	script      strings.Builder
	names, want []string
}

func (b *batch) add(setup string, inv *Inventory, pins Pins) {
	b.script.WriteString(setup + "\n" + printLookup)
	b.names = append(b.names, fmt.Sprint(setup, pins))
	b.want = append(b.want, lookupLine(inv, pins))
}

func (b *batch) check(h *host) {
	h.t.Helper()
	got := h.run(b.script.String())
	if len(got) != len(b.want) {
		h.t.Fatalf("%d answers to %d questions", len(got), len(b.want))
	}
	for i := range got {
		if got[i] != b.want[i] {
			h.t.Fatalf("%s:\n got %s\nwant %s", b.names[i], got[i], b.want[i])
		}
	}
}

func TestLookupForEveryMachine(t *testing.T) {
	systems := append(gputest.Systems(),
		gputest.System{ID: "fedora", Version: "43", Kernel: "6.17.1"},
		gputest.System{ID: "debian", Version: "12", Kernel: "6.6.0"},
		gputest.System{ID: "debian", Version: "12", Kernel: "6.1.0-37-amd64", SecureBoot: true},
		gputest.System{ID: "ubuntu", Version: "24.04", Kernel: "6.14.0-24-generic-64k", SecureBoot: true},
	)
	roots := make([]string, len(systems))
	for i, s := range systems {
		roots[i] = t.TempDir()
		must(t, s.Write(roots[i]))
	}
	for _, m := range gputest.Machines() {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, m, ubuntu)
			inv := h.detect()
			var b batch
			b.script.WriteString(Lookup(Pins{}) + "bus=$(gpu_scan echo)\n")
			b.add("", inv, Pins{})
			for _, pins := range []Pins{{}, {Version: "595.112.07"}, {Flavour: Proprietary}, {Branch: 580, Flavour: Open}} {
				// One scan of the bus serves for all systems.
				b.script.WriteString(Lookup(pins) + "gpu_scan() { echo \"$bus\"; }\n")
				for i, s := range systems {
					b.add("HW_ROOT="+shellescape.Quote(roots[i])+" # "+s.ID+s.Version, on(inv, s), pins)
				}
			}
			b.check(h)
		})
	}
}

func TestLookupForEveryDeviceID(t *testing.T) {
	// All else follows from what gpu_kind says, so that is asked about every id,
	// and the whole lookup about both sides of every boundary.
	h := newHost(t, gputest.Get("no-gpu"), debian12)
	got := h.run(Lookup(Pins{}) + `d='0 1 2 3 4 5 6 7 8 9 a b c d e f'
		for a in $d; do for b in $d; do for c in $d; do for e in $d; do gpu_kind 0x$a$b$c$e; echo $g_k; done; done; done; done`)
	equal(t, "answers", len(got), 0x10000)
	for id, kind := range got {
		d := Device{ID: fmt.Sprintf("%04x", id)}
		if want := string(d.generation().need) + map[bool]string{true: "I"}[slices.Contains(multiNode, d.ID)]; kind != want {
			t.Fatalf("%s: got %s, want %s", d.ID, kind, want)
		}
	}

	ids := append([]string{"ffff"}, multiNode...)
	for _, g := range generations {
		ids = append(ids, fmt.Sprintf("%04x", g.first), fmt.Sprintf("%04x", max(g.first-1, 0)))
	}
	var b batch
	b.script.WriteString(Lookup(Pins{}))
	for _, id := range ids {
		for _, class := range []string{classVGA, class3D} {
			// Alone, and beside a display card of each need.
			for _, other := range []string{"", "128b", "1d01", "2684", "2b85"} {
				lines := []string{fmt.Sprintf("0000:01:00.0 0x10de 0x%s00 0x%s 0 - -", class, id)}
				if other != "" {
					lines = append(lines, "0000:02:00.0 0x10de 0x030000 0x"+other+" 0 - -")
				}
				inv := on(Parse([]string{"pci " + lines[0], "pci " + strings.Join(lines[1:], "")}), debian12)
				b.add("gpu_scan() { echo '"+strings.Join(lines, "\n")+"'; }", inv, Pins{})
			}
		}
	}
	b.check(h)
}

func TestLookupUnderEachShell(t *testing.T) {
	for _, shell := range []string{"sh", "bash"} {
		for _, name := range []string{"hgx-b200", "g6f.xlarge", "no-gpu"} {
			h := newHost(t, gputest.Get(name), debian12)
			h.shell = shell
			h.install(gputest.Driver{})
			inv := h.detect()
			var b batch
			for _, pins := range []Pins{{}, {Branch: 7}, {Version: "5'$(exit 1)\n\"é"}, {Flavour: "`x`"}} {
				b.script.WriteString(Lookup(pins))
				b.add("set -f", inv, pins)
			}
			b.check(h)
			checkShellLabels(h, inv)
		}
	}
}

func TestEnrolledKey(t *testing.T) {
	s := debian12
	s.SecureBoot = true
	h := newHost(t, gputest.Get("g6.xlarge"), s)
	for answer, want := range map[string]bool{"is already enrolled": true, "is not enrolled": false, "is already in the enrollment request": false} {
		h.write("bin/mokutil", "#!/bin/sh\necho \"$2 "+answer+"\"; exit 1\n")
		inv := h.detect()
		_, err := Choose(inv, Pins{})
		equal(t, answer, err == nil, want)
		equal(t, answer, h.run(Lookup(Pins{}) + printLookup)[0], lookupLine(inv, Pins{}))
	}
}

func TestLookupSuitsUserdata(t *testing.T) {
	text := Lookup(Pins{})
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) || text != templates.Strip(text) {
		t.Error("the lookup is not stripped ASCII")
	}
}
