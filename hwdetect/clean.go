package hwdetect

import (
	"regexp"
	"slices"
	"strings"
)

// Limits on what a host or a file can make joiner work through.
const (
	maxDevices = 1024
	maxGPUs    = 128
	maxText    = 400
)

var (
	word       = regexp.MustCompile(`^[\w.+~-]{1,80}$`)
	hexID      = regexp.MustCompile(`^[0-9a-f]{4}$`)
	majorMinor = regexp.MustCompile(`^\d{1,3}\.\d{1,3}$`)
	cliqueID   = regexp.MustCompile(`^[0-9a-f-]{36}\.\d{1,10}$`)
	pathName   = regexp.MustCompile(`^(X|NV\d{1,2}|PIX|PXB|PHB|NODE|SYS)$`)
)

// clean makes inv safe to print, and its versions safe in a package's name.
func (inv *Inventory) clean() {
	keep(word, &inv.OS, &inv.OSVersion, &inv.Arch, &inv.Kernel, &inv.Module, (*string)(&inv.Source))
	keep(driverVersion, &inv.Driver)
	keep(majorMinor, &inv.CUDA)
	inv.Product = printable(inv.Product)

	inv.Devices = slices.DeleteFunc(inv.Devices[:min(len(inv.Devices), maxDevices)], func(d Device) bool {
		return !busID.MatchString(d.Address) || !hexID.MatchString(d.Vendor) || !hexID.MatchString(d.Class) || !hexID.MatchString(d.ID)
	})
	for i := range inv.Devices {
		keep(word, &inv.Devices[i].Driver)
		inv.Devices[i].NUMA = max(inv.Devices[i].NUMA, -1)
	}
	inv.RDMA = inv.RDMA[:min(len(inv.RDMA), maxDevices)]
	for i := range inv.RDMA {
		keep(word, &inv.RDMA[i].Name, &inv.RDMA[i].Link)
		keep(busID, &inv.RDMA[i].Address)
	}
	inv.GPUs = inv.GPUs[:min(len(inv.GPUs), maxGPUs)]
	for i := range inv.GPUs {
		inv.GPUs[i].clean(len(inv.GPUs))
	}
	for i, f := range inv.Findings {
		inv.Findings[i] = Finding{Kind(printable(string(f.Kind))), printable(f.Cause), printable(f.Remedy)}
	}
}

func (g *GPU) clean(gpus int) {
	g.Address, g.Name = Address(g.Address), printable(g.Name)
	g.MemoryMiB, g.NVLinks = max(g.MemoryMiB, 0), max(g.NVLinks, 0)
	keep(word, &g.UUID, (*string)(&g.MIG), (*string)(&g.Fabric))
	keep(majorMinor, &g.Compute)
	keep(cliqueID, &g.Clique)
	if len(g.Paths) != gpus {
		g.Paths = nil
	}
	for i, path := range g.Paths {
		if !pathName.MatchString(path) {
			g.Paths[i] = "?"
		}
	}
}

// keep empties each of the texts that does not have the form.
func keep(form *regexp.Regexp, texts ...*string) {
	for _, text := range texts {
		if !form.MatchString(*text) {
			*text = ""
		}
	}
}

// printable returns the start of text, less all but visible ASCII and inner spaces.
func printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return -1
		}
		return r
	}, text)
	return strings.TrimSpace(text[:min(len(text), maxText)])
}
