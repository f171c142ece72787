// Package gputest describes GPU servers, and writes stand-ins for what they show
// to software: sysfs, nvidia-smi and libnvidia-ml.so.1.
package gputest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Model is a kind of GPU.
type Model struct {
	Name      string
	ID        uint16
	MemoryMiB int
	Compute   string
	Display   bool // of PCI class 0300, not 0302
	MIG       bool
	VGPU      bool
}

// A GPU is one device of a machine.
type GPU struct {
	Model
	Address string
	NUMA    int
	// SwitchLinks is the number of NVLinks to switches that are up, and DownLinks
	// of those that are not.
	SwitchLinks, DownLinks int
	// Peers has the index of the GPU at the end of each direct NVLink.
	Peers []int

	VFIO   bool // bound to vfio-pci, so unknown to the driver
	Unseen bool // on the bus, but not in the driver's list
	Lost   bool // in the driver's list, but out of its reach
}

// A Machine is a server's hardware.
type Machine struct {
	Name    string
	Product string // DMI product name
	Arch    string // x86_64 if empty
	GPUs    []GPU

	Switches []uint16 // device ids of the NVSwitches on the bus
	Bridges  int      // ConnectX ports that manage NVSwitches
	Adapters int      // other ConnectX ports

	Fabric      FabricState
	ClusterUUID string // zero if empty
	CliqueID    int
}

// FabricState is NVML's number for how far GPUs have joined their switches.
type FabricState int

// The states.
const (
	NoFabric         FabricState = 0
	FabricInProgress FabricState = 2
	FabricCompleted  FabricState = 3
)

// A Driver says how the stand-ins for nvidia-smi and NVML behave.
type Driver struct {
	Version string // such as 580.95.05
	// Flag is the file whose absence means that the module is not loaded.
	// Empty stands for /run/nvidia-loaded.
	Flag  string
	Fault Fault
}

// A Fault is a way for a loaded driver to fail.
type Fault string

// The faults.
const (
	Mismatch Fault = "mismatch"
	Hang     Fault = "hang"
	Crash    Fault = "crash"
)

// Get returns the machine of [Machines] with a name, and panics if there is none.
func Get(name string) Machine {
	all := Machines()
	i := slices.IndexFunc(all, func(m Machine) bool { return m.Name == name })
	if i < 0 {
		panic("gputest: no machine is named " + name)
	}
	return all[i]
}

func (d Driver) flag() string { return cmp.Or(d.Flag, "/run/nvidia-loaded") }

func (d Driver) branch() int {
	major, _, _ := strings.Cut(d.Version, ".")
	n, _ := strconv.Atoi(major)
	return n
}

// cuda returns the CUDA version that the driver reports.
func (d Driver) cuda() (major, minor int) {
	switch branch := d.branch(); {
	case branch >= 620:
		return 13, 5
	case branch >= 580:
		return 13, 0
	case branch >= 535:
		return 12, 2
	}
	return 11, 4
}

// listed returns the indexes of the GPUs that the driver knows.
func (m Machine) listed() []int {
	var list []int
	for i, g := range m.GPUs {
		if !g.VFIO && !g.Unseen {
			list = append(list, i)
		}
	}
	return list
}

func (m Machine) clusterUUID() string {
	return cmp.Or(m.ClusterUUID, "00000000-0000-0000-0000-000000000000")
}

func uuid(index int) string { return fmt.Sprintf("GPU-5eed0000-0000-4000-8000-%012x", index) }

// busID returns the address as the driver spells it.
func (g GPU) busID() string { return "0000" + strings.ToUpper(g.Address) }

// pciePath returns the path between two GPUs in nvidia-smi's word and NVML's number.
func (m Machine) pciePath(i, j int) (string, int) {
	switch {
	case m.GPUs[i].NUMA != m.GPUs[j].NUMA:
		return "SYS", 50
	case i/2 == j/2:
		return "PIX", 10
	}
	return "NODE", 40
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
