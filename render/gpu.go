package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/spec"
)

// GPU is what apply has decided about a host's GPUs.
type GPU struct {
	Labels  map[string]string
	Runtime bool // containerd is to have the NVIDIA runtime
	// Prepare makes the run install and load the driver, and end before the kubelet.
	Prepare bool
	Reboot  bool // it may reboot for that
}

// Pins returns what a node's settings fix of the driver choice.
func Pins(n spec.Node) hwdetect.Pins {
	return hwdetect.Pins{Branch: n.NVIDIA.Branch, Version: n.NVIDIA.Version, Flavour: n.NVIDIA.Flavour}
}

// gpuPlan is the GPU part of a document.
type gpuPlan struct {
	GPU
	install bool // the program has the driver's steps
	// blind means that only the node will know whether it has a GPU.
	blind, label bool
	signature    string // of the machine that Labels describe
}

func planGPU(n spec.Node, o Options) (gpuPlan, error) {
	if g := o.Host.GPU; g != nil {
		return gpuPlan{GPU: *g, install: g.Prepare}, nil
	}
	if err := Pins(n).Check(); err != nil && n.InstallsDriver() {
		return gpuPlan{}, err
	}
	// The steps take room, so userdata has them only if the spec speaks of GPUs.
	p := gpuPlan{install: n.InstallsDriver(), blind: n.InstallsDriver(), GPU: GPU{Reboot: n.InstallsDriver()}}
	p.label = n.LabelsGPUs() && (p.install || o.Hardware != nil || n.NVIDIA.Labels != nil)
	if o.Hardware == nil {
		return p, nil
	}
	if p.label && o.Hardware.DriverWorks() {
		// The new machine may get another driver than the one that was looked at has.
		p.Labels, p.signature = hwdetect.HardwareLabels(o.Hardware), o.Hardware.Signature()
	}
	if p.install && !o.Hardware.DriverWorks() {
		_, err := hwdetect.Choose(o.Hardware, Pins(n))
		return p, err
	}
	return p, nil
}

func (p gpuPlan) files() []File {
	if len(p.Labels) == 0 {
		return nil
	}
	return []File{{Path: "host" + GPULabelsFile, Content: envLine("JOINER_GPU_ARGS", labelsFlag(p.Labels))}}
}

func labelsFlag(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return when(pairs != nil, "--node-labels="+strings.Join(pairs, ","))
}

// ParseGPULabels reads a GPULabelsFile. Root on the host may have written
// anything there, so only valid labels under the prefixes of hwdetect count.
func ParseGPULabels(content string) map[string]string {
	_, list, _ := strings.Cut(strings.TrimRight(content, "\"\n"), "--node-labels=")
	labels := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		key, value, _ := strings.Cut(pair, "=")
		prefix, _, _ := strings.Cut(key, "/")
		n := spec.Node{Labels: map[string]string{key: value}}
		if slices.Contains([]string{"nvidia.com", "joiner", "feature.node.kubernetes.io"}, prefix) && n.Normalize(nil) == nil {
			labels[key] = value
		}
	}
	return labels
}
