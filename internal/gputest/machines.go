package gputest

import (
	"fmt"
	"slices"
)

// Machines returns real servers, and then mixed and broken ones. Each call
// returns new values, which the caller may change.
//
// The names, ids, counts and memory sizes of the machines that are named after a
// cloud's instance type come from Spare Cores' sc-inspector-data
// (https://github.com/SpareCores/sc-inspector-data, CC BY-SA 4.0). Wiring follows
// public reports on the same models. Addresses, UUIDs, RDMA adapters, most NUMA
// nodes and product names, and all from gb200-tray on are made up.
func Machines() []Machine {
	var (
		h100    = Model{Name: "NVIDIA H100 80GB HBM3", ID: 0x2330, MemoryMiB: 81559, Compute: "9.0", MIG: true}
		h200    = Model{Name: "NVIDIA H200", ID: 0x2335, MemoryMiB: 143771, Compute: "9.0", MIG: true}
		a100    = Model{Name: "NVIDIA A100-SXM4-40GB", ID: 0x20b0, MemoryMiB: 40960, Compute: "8.0", MIG: true}
		b200    = Model{Name: "NVIDIA B200", ID: 0x2901, MemoryMiB: 183359, Compute: "10.0", MIG: true}
		v100    = Model{Name: "Tesla V100-SXM2-16GB", ID: 0x1db1, MemoryMiB: 16384, Compute: "7.0"}
		t4      = Model{Name: "Tesla T4", ID: 0x1eb8, MemoryMiB: 15360, Compute: "7.5"}
		l40s    = Model{Name: "NVIDIA L40S", ID: 0x26b9, MemoryMiB: 46068, Compute: "8.9"}
		l4      = Model{Name: "NVIDIA L4", ID: 0x27b8, MemoryMiB: 23034, Compute: "8.9"}
		l4Slice = Model{Name: "NVIDIA L4-3Q", ID: 0x27b8, MemoryMiB: 3072, Compute: "8.9", VGPU: true}
		a16     = Model{Name: "NVIDIA A16-2Q", ID: 0x25b6, MemoryMiB: 2048, Compute: "8.6", VGPU: true, Display: true}
		pro6000 = Model{Name: "NVIDIA RTX PRO 6000 Blackwell Server Edition", ID: 0x2bb5, MemoryMiB: 97887, Compute: "12.0", MIG: true}
		k80     = Model{Name: "Tesla K80", ID: 0x102d, MemoryMiB: 11441, Compute: "3.7"}
		gh200   = Model{Name: "NVIDIA GH200 480GB", ID: 0x2342, MemoryMiB: 97871, Compute: "9.0", MIG: true}
		rtx4090 = Model{Name: "NVIDIA GeForce RTX 4090", ID: 0x2684, MemoryMiB: 24564, Compute: "8.9", Display: true}
		gb200   = Model{Name: "NVIDIA GB200", ID: 0x2941, MemoryMiB: 189471, Compute: "10.0", MIG: true}
		gt710   = Model{Name: "NVIDIA GeForce GT 710", ID: 0x128b, MemoryMiB: 2048, Compute: "3.5", Display: true}
		k620    = Model{Name: "Quadro K620", ID: 0x13bb, MemoryMiB: 2048, Compute: "5.0", Display: true}
		gt1030  = Model{Name: "NVIDIA GeForce GT 1030", ID: 0x1d01, MemoryMiB: 2048, Compute: "6.1", Display: true}
		future  = Model{Name: "NVIDIA Future (ES)", ID: 0x3f00, MemoryMiB: 294912, Compute: "14.0"}
	)
	const gce, ws = "Google Compute Engine", "Workstation"
	hgx := func(name string, count int, change func(gpus []GPU)) Machine {
		m := Machine{Name: name, Product: "SYS-821GE-TNHR", GPUs: switched(18, spread(h100, 8, 0, 1))[:count],
			Switches: slices.Repeat([]uint16{0x22a3}, 4), Adapters: 8, Fabric: FabricCompleted}
		change(m.GPUs)
		return m
	}
	noManager := hgx("h100-no-fabric-manager", 8, func([]GPU) {})
	noManager.Fabric = FabricInProgress

	return []Machine{
		{Name: "a3-highgpu-8g", Product: gce, GPUs: switched(18, spread(h100, 8, 0, 1)), Fabric: FabricCompleted},
		hgx("hgx-h100", 8, func([]GPU) {}),
		{Name: "a3-ultragpu-8g", Product: gce, GPUs: switched(18, spread(h200, 8, 0, 1)), Adapters: 8, Fabric: FabricCompleted},
		{Name: "p4d.24xlarge", Product: "p4d.24xlarge", GPUs: switched(12, spread(a100, 8, 0, 1)), Switches: slices.Repeat([]uint16{0x1af1}, 6)},
		{Name: "dgx-a100", Product: "DGXA100 920-23687-2530-000", GPUs: switched(12, spread(a100, 8, 3, 1, 7, 5)),
			Switches: slices.Repeat([]uint16{0x1af1}, 6), Adapters: 10},
		{Name: "upcloud-2xb200", Product: "Cloud Server", GPUs: switched(18, spread(b200, 2, -1)), Fabric: FabricCompleted},
		{Name: "hgx-b200", Product: "DGX B200", GPUs: switched(18, spread(b200, 8, 0, 2, 3, 5)), Bridges: 4, Adapters: 8, Fabric: FabricCompleted},
		{Name: "p3.16xlarge", Product: "HVM domU", GPUs: cubeMesh(spread(v100, 8, -1))},
		{Name: "g4dn.metal", Product: "g4dn.metal", GPUs: spread(t4, 8, 0, 1)},
		{Name: "g6e.48xlarge", Product: "g6e.48xlarge", GPUs: spread(l40s, 8, 0, 1)},
		{Name: "g6.xlarge", Product: "g6.xlarge", GPUs: cards(l4)},
		{Name: "g6f.xlarge", Product: "g6f.xlarge", GPUs: cards(l4Slice)},
		{Name: "vcg-a16-2c-8g-2vram", Product: "VCG", GPUs: cards(a16)},
		{Name: "g7e.48xlarge", Product: "g7e.48xlarge", GPUs: spread(pro6000, 8, 0, 1)},
		{Name: "p2.xlarge", Product: "HVM domU", GPUs: cards(k80)},
		{Name: "gh200", Product: "ARS-111GL-NHR", Arch: "aarch64", GPUs: []GPU{{Model: gh200, Address: "0009:01:00.0"}}},
		{Name: "rtx4090", Product: "To Be Filled By O.E.M.", GPUs: cards(rtx4090)},

		{Name: "gb200-tray", Product: "GB200 NVL", Arch: "aarch64", GPUs: switched(18, spread(gb200, 4, 0, 1)), Adapters: 4,
			Fabric: FabricCompleted, ClusterUUID: "7b968a6d-c8aa-45e1-9e07-e1e51be99c31", CliqueID: 32766},
		{Name: "future", GPUs: cards(future)},
		{Name: "no-gpu", Product: ws, Adapters: 1},
		{Name: "l4-and-gt710", Product: ws, GPUs: with(cards(gt710, l4), func(g []GPU) { g[0].Unseen = true })},
		{Name: "v100-and-2-k620", Product: ws, GPUs: cards(k620, k620, v100)},
		{Name: "rtx4090-and-gt1030", Product: ws, GPUs: with(cards(gt1030, rtx4090), func(g []GPU) { g[0].Unseen = true })},
		{Name: "rtx4090-and-2-gt1030", Product: ws, GPUs: cards(gt1030, gt1030, rtx4090)},
		{Name: "gt1030-and-gt710", Product: ws, GPUs: with(cards(gt710, gt1030), func(g []GPU) { g[0].Unseen = true })},
		{Name: "v100-and-t4", Product: ws, GPUs: cards(t4, v100)},
		{Name: "l40s-and-2-t4", Product: ws, GPUs: cards(l40s, t4, t4)},
		{Name: "v100-and-blackwell", Product: ws, GPUs: with(cards(v100, pro6000), func(g []GPU) { g[0].Unseen = true })},
		{Name: "t4-one-vfio", Product: ws, GPUs: with(cards(t4, t4), func(g []GPU) { g[0].VFIO = true })},
		{Name: "t4-all-vfio", Product: ws, GPUs: with(cards(t4), func(g []GPU) { g[0].VFIO = true })},

		hgx("h100-7-gpus", 7, func([]GPU) {}),
		hgx("h100-unseen-gpu", 8, func(g []GPU) { g[3].Unseen = true }),
		hgx("h100-lost-gpu", 8, func(g []GPU) { g[3].Lost = true }),
		hgx("h100-dead-link", 8, func(g []GPU) { g[3].SwitchLinks, g[3].DownLinks = 17, 1 }),
		hgx("h100-unlinked-gpu", 8, func(g []GPU) { g[3].SwitchLinks, g[3].DownLinks = 0, 18 }),
		noManager,
	}
}

// cards returns a GPU of each model, on NUMA node 0.
func cards(models ...Model) []GPU {
	gpus := make([]GPU, len(models))
	for i, model := range models {
		gpus[i] = GPU{Model: model, Address: fmt.Sprintf("0000:%02x:00.0", 0x1a+0x10*i)}
	}
	return gpus
}

// spread returns count GPUs, in equal runs on the NUMA nodes.
func spread(model Model, count int, nodes ...int) []GPU {
	gpus := cards(slices.Repeat([]Model{model}, count)...)
	for i := range gpus {
		gpus[i].NUMA = nodes[i*len(nodes)/count]
	}
	return gpus
}

func switched(links int, gpus []GPU) []GPU {
	for i := range gpus {
		gpus[i].SwitchLinks = links
	}
	return gpus
}

// cubeMesh wires eight GPUs as in a DGX-1, where each has six direct links.
func cubeMesh(gpus []GPU) []GPU {
	for _, pair := range [][3]int{
		{0, 1, 1}, {0, 2, 1}, {0, 3, 2}, {0, 4, 2}, {1, 2, 2}, {1, 3, 1}, {1, 5, 2}, {2, 3, 2},
		{2, 6, 1}, {3, 7, 1}, {4, 5, 1}, {4, 6, 1}, {4, 7, 2}, {5, 6, 2}, {5, 7, 1}, {6, 7, 2},
	} {
		a, b := pair[0], pair[1]
		for range pair[2] {
			gpus[a].Peers, gpus[b].Peers = append(gpus[a].Peers, b), append(gpus[b].Peers, a)
		}
	}
	return gpus
}

func with(gpus []GPU, change func([]GPU)) []GPU {
	change(gpus)
	return gpus
}
