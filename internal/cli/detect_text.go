package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/joiner/joiner/hwdetect"
)

// describeKinds describes each kind of machine once, the most common first. Of
// the others it gives only the labels that differ, so that an odd one stands out.
func describeKinds(hosts []detectedJSON) string {
	kinds := groupBy(hosts, func(d detectedJSON) string {
		if d.Hardware == nil {
			return ""
		}
		return d.Hardware.Shape() + d.choice()
	})
	slices.SortStableFunc(kinds, func(a, b []detectedJSON) int { return len(b) - len(a) })

	var sections []string
	for i, kind := range kinds {
		var names []string
		for _, d := range kind {
			names = append(names, d.Host)
		}
		title := hostList(names)
		if len(hosts) > 1 {
			title += fmt.Sprintf(" (%d of %d)", len(kind), len(hosts))
		}
		var usual map[string]string
		if i > 0 {
			usual = kinds[0][0].Labels
		}
		sections = append(sections, heading(title)+indent(kind[0].describe(usual)))
	}
	return strings.Join(sections, "\n")
}

func (d detectedJSON) choice() string {
	if d.Driver != nil {
		return fmt.Sprintf("%d, %s modules (%s)", d.Driver.Branch, d.Driver.Flavour, d.Driver.Reason)
	}
	return "none: " + cmp.Or(d.Refusal, "no GPU needs one")
}

func (d detectedJSON) describe(usual map[string]string) string {
	inv, paint := d.Hardware, painter(os.Stdout)
	var b strings.Builder
	line := func(colour, format string, args ...any) {
		for _, l := range wrap(fmt.Sprintf(format, args...), "  ") {
			b.WriteString(paint(colour, l) + "\n")
		}
	}
	line("", "%s", strings.TrimPrefix(fmt.Sprintf("%s, %s %s, %s", inv.Product, inv.OS, inv.OSVersion, inv.Arch), ", "))
	for _, f := range inv.Findings {
		line(yellow, "finding: %s", f)
	}
	if len(inv.GPUs) == 0 && !slices.ContainsFunc(inv.Devices, hwdetect.Device.IsGPU) {
		return b.String() + "no NVIDIA GPU\n"
	}
	b.WriteString("\n" + gpuTable(inv) + matrix(inv) + "\n")
	if switches := len(slices.DeleteFunc(slices.Clone(inv.Devices), func(d hwdetect.Device) bool { return !d.IsSwitch() })); switches > 0 {
		line("", "NVSwitches: %d", switches)
	}
	var adapters []string
	for _, a := range inv.RDMA {
		adapters = append(adapters, a.Name)
	}
	if adapters != nil {
		line("", "RDMA adapters: %s", strings.Join(adapters, ", "))
	}
	if inv.Driver != "" {
		line("", "driver in use: %s, CUDA %s (from %s)", inv.Driver, inv.CUDA, inv.Source)
		line("", "driver for a fresh install: %s", d.choice())
	} else {
		line("", "driver to install: %s", d.choice())
	}
	return b.String() + describeLabels(d.Labels, usual)
}

// describeLabels lists the labels that differ from the usual ones.
func describeLabels(labels, usual map[string]string) string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(labels)), maps.Keys(usual))
	slices.Sort(keys)
	var b strings.Builder
	for _, key := range slices.Compact(keys) {
		value, present := labels[key]
		if other, ok := usual[key]; !present {
			write(&b, "  no %s\n", printable(key))
		} else if !ok || other != value {
			write(&b, "  %s\n", printable(key+"="+value))
		}
	}
	switch {
	case b.Len() == 0:
		return ""
	case len(usual) > 0:
		return "\nlabels that differ from the first kind's:\n" + b.String()
	}
	return "\nlabels:\n" + b.String()
}

// gpuTable lists the GPUs that the driver sees, then the others on the bus.
func gpuTable(inv *hwdetect.Inventory) string {
	numa := func(address string) string {
		if node := inv.Device(address).NUMA; node >= 0 {
			return fmt.Sprint(node)
		}
		return "-"
	}
	rows := [][]string{{"GPU", "ADDRESS", "MODEL", "MiB", "CC", "NUMA", "MIG"}}
	for i, g := range inv.GPUs {
		rows = append(rows, []string{fmt.Sprint(i), g.Address, g.Name, fmt.Sprint(g.MemoryMiB), g.Compute, numa(g.Address), cmp.Or(string(g.MIG), "-")})
	}
	for _, dev := range inv.Devices {
		if dev.IsGPU() && !slices.ContainsFunc(inv.GPUs, func(g hwdetect.GPU) bool { return g.Address == dev.Address }) {
			rows = append(rows, []string{"-", dev.Address, fmt.Sprintf("%s:%s (%s)", dev.Vendor, dev.ID, dev.Generation()), "-", "-", numa(dev.Address), "-"})
		}
	}
	return table(rows, nil)
}

func matrix(inv *hwdetect.Inventory) string {
	if len(inv.GPUs) < 2 || inv.GPUs[0].Paths == nil {
		return ""
	}
	rows := [][]string{{"GPU"}}
	for i, g := range inv.GPUs {
		rows[0] = append(rows[0], fmt.Sprint(i))
		rows = append(rows, append([]string{fmt.Sprint(i)}, g.Paths...))
	}
	return "\n" + table(rows, nil)
}
