package hwdetect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Labels returns the Node labels for a machine: none with no GPU, and only the
// presence labels with no working driver. Values are always valid, and a label
// whose value is unknown is left out.
func Labels(inv *Inventory) map[string]string {
	labels := map[string]string{}
	if !inv.HasGPU() {
		return labels
	}
	labels["nvidia.com/gpu.present"] = "true"
	labels["feature.node.kubernetes.io/pci-10de.present"] = "true"
	if !inv.DriverWorks() {
		return labels
	}
	for key, value := range discoveryLabels(inv) {
		// Only a revision is ever empty in gpu-feature-discovery's labels.
		if value = labelValue(value); value != "" || strings.Contains(key, ".rev") {
			labels["nvidia.com/"+key] = value
		}
	}
	if kind, group := inv.Interconnect(); kind != "" {
		labels["joiner/gpu.interconnect"] = kind
		labels["joiner/gpu.nvlink-group"] = strconv.Itoa(group)
	}
	nodes := map[int]bool{}
	for _, g := range inv.workers() {
		nodes[inv.Device(g.Address).NUMA] = true
	}
	if !nodes[-1] {
		labels["joiner/gpu.numa-nodes"] = strconv.Itoa(len(nodes))
	}
	adapters := slices.DeleteFunc(slices.Clone(inv.RDMA), func(a Adapter) bool { return inv.Device(a.Address).Bridge })
	labels["joiner/rdma.present"] = strconv.FormatBool(len(adapters) > 0)
	labels["joiner/rdma.count"] = strconv.Itoa(len(adapters))
	return labels
}

// DriverLabel reports whether a label can differ between machines with the same
// hardware: the versions of the driver and of CUDA, and the NVLink clique, which
// the driver learns from the machine's rack.
func DriverLabel(key string) bool {
	return strings.HasPrefix(key, "nvidia.com/cuda.") || key == "nvidia.com/gpu.clique"
}

// HardwareLabels returns the [Labels] that hold for any machine of inv's kind.
func HardwareLabels(inv *Inventory) map[string]string {
	labels := Labels(inv)
	maps.DeleteFunc(labels, func(key, _ string) bool { return DriverLabel(key) })
	return labels
}

// discoveryLabels returns what gpu-feature-discovery would, without the prefix.
func discoveryLabels(inv *Inventory) map[string]string {
	model, count := inv.MainModel()
	labels := map[string]string{
		"gpu.product":          model.Name,
		"gpu.count":            strconv.Itoa(count),
		"gpu.machine":          cmp.Or(labelValue(inv.Product), "unknown"),
		"gpu.mode":             inv.mode(),
		"gpu.clique":           inv.clique(),
		"gpu.replicas":         "1",
		"gpu.sharing-strategy": "none",
		"mps.capable":          "false",
		"mig.capable":          strconv.FormatBool(slices.ContainsFunc(inv.GPUs, func(g GPU) bool { return g.MIG != "" })),
		"vgpu.present":         strconv.FormatBool(slices.ContainsFunc(inv.GPUs, func(g GPU) bool { return g.VGPU })),
	}
	if model.MemoryMiB > 0 {
		labels["gpu.memory"] = strconv.Itoa(model.MemoryMiB)
	}
	if major, minor, ok := strings.Cut(model.Compute, "."); ok {
		labels["gpu.compute.major"], labels["gpu.compute.minor"] = major, minor
		labels["gpu.family"] = computeFamily(major, minor)
	}
	if major, rest, ok := strings.Cut(inv.Driver, "."); ok {
		minor, revision, _ := strings.Cut(rest, ".")
		labels["cuda.driver-version.full"] = inv.Driver
		labels["cuda.driver-version.major"], labels["cuda.driver.major"] = major, major
		labels["cuda.driver-version.minor"], labels["cuda.driver.minor"] = minor, minor
		labels["cuda.driver-version.revision"], labels["cuda.driver.rev"] = revision, revision
	}
	if major, minor, ok := strings.Cut(inv.CUDA, "."); ok {
		labels["cuda.runtime-version.full"] = inv.CUDA
		labels["cuda.runtime-version.major"], labels["cuda.runtime.major"] = major, major
		labels["cuda.runtime-version.minor"], labels["cuda.runtime.minor"] = minor, minor
	}
	return labels
}

// workers returns the driver's GPUs, less old display cards if the bus has better.
func (inv *Inventory) workers() []GPU {
	better := len(inv.devices(func(d Device) bool { return d.IsGPU() && !d.oldDisplay() })) > 0
	return slices.DeleteFunc(slices.Clone(inv.GPUs), func(g GPU) bool { return better && inv.Device(g.Address).oldDisplay() })
}

// MainModel returns a GPU of the model that the labels describe, and how many
// there are. It is the model with the most GPUs, then the most memory, then the
// first name. An old display card never wins over another kind.
func (inv *Inventory) MainModel() (GPU, int) {
	gpus := inv.workers()
	if len(gpus) == 0 {
		return GPU{}, 0
	}
	count := map[string]int{}
	for _, g := range gpus {
		count[g.Name]++
	}
	best := slices.MinFunc(gpus, func(a, b GPU) int {
		return cmp.Or(cmp.Compare(count[b.Name], count[a.Name]), cmp.Compare(b.MemoryMiB, a.MemoryMiB), cmp.Compare(a.Name, b.Name))
	})
	return best, count[best.Name]
}

func (inv *Inventory) mode() string {
	class := inv.Device(inv.GPUs[0].Address).Class
	if slices.ContainsFunc(inv.GPUs, func(g GPU) bool { return inv.Device(g.Address).Class != class }) {
		return "unknown"
	}
	return cmp.Or(map[string]string{classVGA: "graphics", class3D: "compute"}[class], "unknown")
}

// clique returns the clique that all GPUs in one agree on, or "".
func (inv *Inventory) clique() string {
	clique := ""
	for _, g := range inv.GPUs {
		if clique = cmp.Or(clique, g.Clique); g.Clique != "" && g.Clique != clique {
			return ""
		}
	}
	return clique
}

func computeFamily(major, minor string) string {
	m, _ := strconv.Atoi(minor)
	switch {
	case major == "7" && m >= 5:
		return "turing"
	case major == "8" && m >= 9:
		return "ada-lovelace"
	}
	return cmp.Or(map[string]string{
		"1": "tesla", "2": "fermi", "3": "kepler", "5": "maxwell", "6": "pascal", "7": "volta",
		"8": "ampere", "9": "hopper", "10": "blackwell", "12": "blackwell", "13": "rubin",
	}[major], "undefined")
}

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9_. -]`)

// labelValue spells text as gpu-feature-discovery does, and then cuts off what
// Kubernetes would reject.
func labelValue(text string) string {
	text = strings.Join(strings.Fields(notInLabel.ReplaceAllString(text, "")), "-")
	return strings.Trim(text[:min(len(text), 63)], "-_.")
}
