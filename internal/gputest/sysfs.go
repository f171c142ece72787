package gputest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A System is the software of a machine, before any driver.
type System struct {
	ID, Version string // as in os-release
	Kernel      string
	SecureBoot  bool
}

// Systems returns one of each supported distribution.
func Systems() []System {
	return []System{
		{ID: "ubuntu", Version: "22.04", Kernel: "6.8.0-60-generic"},
		{ID: "ubuntu", Version: "24.04", Kernel: "6.8.0-60-generic"},
		{ID: "ubuntu", Version: "26.04", Kernel: "7.0.0-1004-aws"},
		{ID: "debian", Version: "12", Kernel: "6.1.0-37-cloud-amd64"},
		{ID: "debian", Version: "13", Kernel: "6.12.43+deb13-amd64"},
		{ID: "rhel", Version: "9.6", Kernel: "5.14.0-570.12.1.el9_6.x86_64"},
		{ID: "rocky", Version: "9.6", Kernel: "5.14.0-570.12.1.el9_6.x86_64"},
		{ID: "almalinux", Version: "9.6", Kernel: "5.14.0-570.12.1.el9_6.x86_64"},
		{ID: "rhel", Version: "10.0", Kernel: "6.12.0-55.9.1.el10_0.x86_64"},
		{ID: "rocky", Version: "10.0", Kernel: "6.12.0-55.9.1.el10_0.x86_64"},
		{ID: "almalinux", Version: "10.0", Kernel: "6.12.0-55.9.1.el10_0.x86_64"},
	}
}

// A tree writes files under a folder, and keeps its errors.
type tree struct {
	dir string
	err error
}

func (t *tree) write(name, format string, args ...any) {
	path := filepath.Join(t.dir, name)
	t.err = errors.Join(t.err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o644))
}

// Write writes s into dir, a stand-in for /, over any system that was there.
func (s System) Write(dir string) error {
	t := &tree{dir: dir}
	t.write("etc/os-release", "NAME=\"Some Linux\"\nID=%q\nVERSION_ID=%q\n", s.ID, s.Version)
	t.write("proc/sys/kernel/osrelease", "%s\n", s.Kernel)
	// Four bytes of attributes come before the value.
	t.write("sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
		"\x06\x00\x00\x00%c", either(s.SecureBoot, 1, 0))
	return t.err
}

// WriteRoot writes m and s into dir, a stand-in for / that suits HW_ROOT.
func (m Machine) WriteRoot(dir string, s System) error {
	t := &tree{dir: dir}
	t.write("proc/sys/kernel/arch", "%s\n", cmp.Or(m.Arch, "x86_64"))
	return errors.Join(t.err, s.Write(dir), m.WriteSysfs(filepath.Join(dir, "sys")))
}

// WriteSysfs writes bus/pci/devices, class/infiniband and class/dmi/id into dir,
// a stand-in for /sys. It makes no links, so each folder can be mounted alone.
func (m Machine) WriteSysfs(dir string) error {
	t := &tree{dir: dir, err: os.MkdirAll(filepath.Join(dir, "class/infiniband"), 0o755)}
	t.write("class/dmi/id/product_name", "%s\n", m.Product)
	// Someone else's display adapter, as a BMC or a hypervisor adds.
	t.device("0000:00:02.0", 0x1013, 0x030000, 0x00b8, -1, "cirrus")
	for _, g := range m.GPUs {
		t.gpu(g)
	}
	for i, id := range m.Switches {
		t.device(fmt.Sprintf("0000:%02x:00.0", 0xc0+i), 0x10de, 0x068000, id, 0, "")
	}
	for i := range m.Bridges + m.Adapters {
		address := fmt.Sprintf("0000:%02x:00.0", 0xd0+i)
		at := t.device(address, 0x15b3, 0x020700, 0x1021, 0, "mlx5_core")
		t.write(at+"vpd", "\x82\x0a\x00ConnectX-7\x90\x00%s\x78", either(i < m.Bridges, "VA\x0fSMDL=SW_MNG", ""))
		at = fmt.Sprintf("class/infiniband/mlx5_%d/", i)
		t.write(at+"device/uevent", "DRIVER=mlx5_core\nPCI_SLOT_NAME=%s\n", address)
		t.write(at+"ports/1/link_layer", "InfiniBand\n")
	}
	return t.err
}

func (t *tree) gpu(g GPU) {
	class, driver := 0x030200, ""
	if g.VFIO {
		driver = "vfio-pci"
	}
	if g.Display {
		class = 0x030000
		// The audio function's id lies among those of old GPUs.
		t.device(g.Address[:len(g.Address)-1]+"1", 0x10de, 0x040300, 0x0fb8, g.NUMA, "snd_hda_intel")
	}
	at := t.device(g.Address, 0x10de, class, g.ID, g.NUMA, driver)

	// The capabilities are power management and then the vendor's own.
	config := make([]byte, 256)
	config[0x34] = 0x60
	copy(config[0x60:], []byte{0x01, 0xb4})
	copy(config[0xb4:], []byte{0x09, 0x00, 0x14, 0x01, 0x00})
	if g.VGPU {
		copy(config[0xb7:], "VF")
	}
	t.write(at+"config", "%s", config)
}

// device returns the folder that it wrote, with a slash at the end.
func (t *tree) device(address string, vendor, class int, id uint16, numa int, driver string) string {
	at := "bus/pci/devices/" + address + "/"
	t.write(at+"vendor", "0x%04x\n", vendor)
	t.write(at+"class", "0x%06x\n", class)
	t.write(at+"device", "0x%04x\n", id)
	t.write(at+"numa_node", "%d\n", numa)
	if driver != "" {
		driver = "DRIVER=" + driver + "\n"
	}
	t.write(at+"uevent", "%sPCI_CLASS=%X\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n", driver, class, vendor, id, address)
	return at
}
