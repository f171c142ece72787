package hwdetect

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// readSMI fills inv from nvidia-smi's outputs, keyed as in inventory.sh.
func (inv *Inventory) readSMI(outputs map[string][]string) {
	inv.Source, inv.Driver, inv.CUDA, inv.GPUs = FromSMI, "", "", nil
	for _, key := range []string{"gpus", "compute", "details", "matrix", "links"} {
		if lines := outputs[key]; lines != nil && ended(lines).status == hung {
			inv.find(Hang, seeKernelLog, "nvidia-smi did not answer in time")
			return
		}
	}
	switch list := ended(outputs["gpus"]); {
	case list.has("Unable to determine the device handle") || list.has("GPU is lost"):
		inv.readList(list.lines)
		inv.failed(codeLost, "")
	case list.has("version mismatch"):
		inv.failed(codeMismatch, "")
	case list.has("No devices were found"):
	case list.status > 128 && list.status < 255:
		inv.find(Crash, seeKernelLog, "nvidia-smi crashed: %s", list.summary())
	case list.status != 0:
		inv.failed(list.status, list.summary())
	default:
		inv.readList(list.lines)
		inv.readCompute(outputs["compute"])
		inv.readDetails(outputs["details"])
		inv.readMatrix(outputs["matrix"])
		inv.readLinks(outputs["links"])
	}
}

// gpu returns the first GPU that matches, or one that belongs to nothing.
func (inv *Inventory) gpu(match func(GPU) bool) *GPU {
	if i := slices.IndexFunc(inv.GPUs, match); i >= 0 {
		return &inv.GPUs[i]
	}
	return &GPU{}
}

func (inv *Inventory) gpuAt(address string) *GPU {
	address = Address(address)
	return inv.gpu(func(g GPU) bool { return g.Address == address })
}

func (inv *Inventory) readList(lines []string) {
	for _, line := range lines {
		f := strings.SplitN(line, ", ", 6)
		if len(f) < 6 || Address(f[0]) == "" {
			continue
		}
		memory, _ := strconv.Atoi(f[2])
		inv.Driver = f[4]
		inv.GPUs = append(inv.GPUs, GPU{
			Address: Address(f[0]), UUID: f[1], MemoryMiB: memory, Name: f[5],
			MIG: map[string]MIG{"Enabled": MIGEnabled, "Disabled": MIGDisabled}[f[3]],
		})
	}
}

func (inv *Inventory) readCompute(lines []string) {
	for _, line := range lines {
		address, compute, _ := strings.Cut(line, ", ")
		inv.gpuAt(address).Compute = compute
	}
	// Kepler's last driver cannot be asked, so its data centre cards are known by id.
	kepler := map[string]string{"102d": "3.7", "1023": "3.5", "1024": "3.5", "1028": "3.5"}
	for i, g := range inv.GPUs {
		inv.GPUs[i].Compute = cmp.Or(g.Compute, kepler[inv.Device(g.Address).ID])
	}
}

// readDetails reads the lines that inventory.sh keeps of nvidia-smi -q.
func (inv *Inventory) readDetails(lines []string) {
	g, id := &GPU{}, ""
	for _, line := range lines {
		if address, ok := strings.CutPrefix(line, "GPU "); ok {
			g, id = inv.gpuAt(address), ""
			continue
		}
		key, value, _ := strings.Cut(line, ":")
		value, _, _ = strings.Cut(strings.TrimSpace(value), " ")
		switch strings.TrimSpace(key) {
		case "CUDA Version", "CUDA UMD Version":
			if majorMinor.MatchString(value) {
				inv.CUDA = value
			}
		case "Virtualization Mode":
			g.VGPU = value == "VGPU"
		case "State":
			g.Fabric = map[string]Fabric{"Completed": FabricReady, "In": FabricPending}[value]
			if strings.Contains(line, "Not Started") {
				g.Fabric = FabricPending
			}
		case "Status":
			if g.Fabric == FabricReady && value != "Success" {
				g.Fabric = FabricFailed
			}
		case "CliqueId":
			id = value
		case "ClusterUUID":
			if g.Fabric == FabricReady && strings.Trim(value, "0-") != "" {
				g.Clique = strings.ToLower(value) + "." + id
			}
		}
	}
}

func (inv *Inventory) readMatrix(lines []string) {
	n, row := len(inv.GPUs), 0
	for _, line := range lines {
		f := strings.Fields(line)
		// The heading can begin as a row does, but has no X.
		if row < n && len(f) > n && f[0] == "GPU"+strconv.Itoa(row) && f[1+row] == "X" {
			inv.GPUs[row].Paths = f[1 : 1+n]
			row++
		}
	}
}

var (
	linksOf = regexp.MustCompile(`^GPU \d+: .*\(UUID: (\S+)\)`)
	linkUp  = regexp.MustCompile(`^\s*Link \d+: \d`)
)

func (inv *Inventory) readLinks(lines []string) {
	g := &GPU{}
	for _, line := range lines {
		if m := linksOf.FindStringSubmatch(line); m != nil {
			g = inv.gpu(func(g GPU) bool { return g.UUID == m[1] })
		} else if linkUp.MatchString(line) {
			g.NVLinks++
		}
	}
}
