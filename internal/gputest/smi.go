package gputest

import (
	_ "embed"
	"fmt"
	"os"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

//go:embed nvidia-smi.sh
var smiShell string

// SMI returns a shell script that answers as nvidia-smi would on m: --query-gpu,
// -L, and the parts of -q, "topo -m" and "nvlink -s" that describe hardware.
func (m Machine) SMI(d Driver) string {
	text := fmt.Sprintf("FLAG=%s FAULT=%s VERSION=%s\n", shellescape.Quote(d.flag()), d.Fault, shellescape.Quote(d.Version))
	for _, f := range [][2]string{{"table", m.table(d)}, {"details", m.details(d)}, {"matrix", m.matrix()}, {"links", m.links()}} {
		text += fmt.Sprintf("%s() { printf %%s %s; }\n", f[0], shellescape.Quote(f[1]))
	}
	return strings.Replace(smiShell, ": MACHINE\n", text, 1)
}

// WriteSMI writes [Machine.SMI] to an executable file.
func (m Machine) WriteSMI(path string, d Driver) error {
	return os.WriteFile(path, []byte(m.SMI(d)), 0o755)
}

func (m Machine) table(d Driver) string {
	compute := "compute_cap"
	if d.branch() < 510 {
		compute = "-"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "index|pci.bus_id|uuid|name|memory.total|mig.mode.current|driver_version|%s\n", compute)
	for index, i := range m.listed() {
		g := m.GPUs[i]
		if g.Lost {
			fmt.Fprintf(&b, "Unable to determine the device handle for GPU%d: %s: Unknown Error\n", index, strings.ToUpper(g.Address))
			continue
		}
		mig := either(g.MIG, "Disabled", "[N/A]")
		fmt.Fprintf(&b, "%d|%s|%s|%s|%d|%s|%s|%s\n", index, g.busID(), uuid(i), g.Name, g.MemoryMiB, mig, d.Version, g.Compute)
	}
	return b.String()
}

func (m Machine) details(d Driver) string {
	var b strings.Builder
	field := func(depth int, name, value string) {
		fmt.Fprintf(&b, "%-42s: %s\n", strings.Repeat("    ", depth)+name, value)
	}
	major, minor := d.cuda()
	cuda := fmt.Sprintf("%d.%d", major, minor)
	b.WriteString("\n==============NVSMI LOG==============\n\n")
	field(0, "Driver Version", d.Version)
	if d.branch() >= 610 {
		field(0, "CUDA Version", cuda+" [Deprecated; will be removed in CUDA 14.0. Use CUDA UMD Version instead]")
		field(0, "CUDA UMD Version", cuda)
	} else {
		field(0, "CUDA Version", cuda)
	}
	field(0, "Attached GPUs", strconv.Itoa(len(m.listed())))

	fabric := map[FabricState][4]string{
		NoFabric:         {"N/A", "N/A", "N/A", "N/A"},
		FabricInProgress: {"In Progress", "N/A", "N/A", "N/A"},
		FabricCompleted:  {"Completed", "Success", strconv.Itoa(m.CliqueID), m.clusterUUID()},
	}[m.Fabric]
	for _, i := range m.listed() {
		g := m.GPUs[i]
		fmt.Fprintf(&b, "GPU %s\n", g.busID())
		field(1, "Product Name", g.Name)
		field(1, "GPU UUID", uuid(i))
		b.WriteString("    GPU Virtualization Mode\n")
		field(2, "Virtualization Mode", either(g.VGPU, "VGPU", "None"))
		field(2, "Host VGPU Mode", "N/A")
		field(1, "Performance State", "P0")
		b.WriteString("    Fabric\n")
		for i, name := range []string{"State", "Status", "CliqueId", "ClusterUUID"} {
			field(2, name, fabric[i])
		}
		b.WriteString("\n")
	}
	return b.String()
}

func (m Machine) matrix() string {
	var b strings.Builder
	b.WriteString("\t\x1b[4m")
	for index := range m.listed() {
		fmt.Fprintf(&b, "GPU%d\t", index)
	}
	for nic := range m.Adapters {
		fmt.Fprintf(&b, "NIC%d\t", nic)
	}
	b.WriteString("CPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n")
	for index, i := range m.listed() {
		fmt.Fprintf(&b, "GPU%d\t", index)
		for _, j := range m.listed() {
			b.WriteString(m.cell(i, j) + "\t")
		}
		fmt.Fprintf(&b, "%s0-55\t%d\t\tN/A\n", strings.Repeat("SYS\t", m.Adapters), max(m.GPUs[i].NUMA, 0))
	}
	return b.String() + "\nLegend:\n\n  X    = Self\n"
}

func (m Machine) cell(i, j int) string {
	links := min(m.GPUs[i].SwitchLinks, m.GPUs[j].SwitchLinks)
	for _, peer := range m.GPUs[i].Peers {
		if peer == j {
			links++
		}
	}
	switch {
	case i == j:
		return " X "
	case links > 0:
		return fmt.Sprintf("NV%d", links)
	}
	path, _ := m.pciePath(i, j)
	return path
}

func (m Machine) links() string {
	var b strings.Builder
	for index, i := range m.listed() {
		g := m.GPUs[i]
		fmt.Fprintf(&b, "GPU %d: %s (UUID: %s)\n", index, g.Name, uuid(i))
		up := g.SwitchLinks + len(g.Peers)
		if up == 0 && g.DownLinks > 0 {
			b.WriteString("NVML: Unable to retrieve NVLink information as all links are inActive\n")
			continue
		}
		for link := range up + g.DownLinks {
			fmt.Fprintf(&b, "\t Link %d: %s\n", link, either(link < up, "26.562 GB/s", "<inactive>"))
		}
	}
	return b.String()
}
