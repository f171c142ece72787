package gputest

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The names of the stand-in library and of the file that says what it serves.
// It looks for that file in its own folder, and then in /etc.
const (
	LibraryName = "libnvidia-ml.so.1"
	DataName    = "nvml-standin.txt"
)

//go:embed library/nvml.c
var librarySource string

// BuildLibrary compiles the stand-in library into dir with gcc, less any
// functions that are named. It needs glibc 2.34 or newer.
func BuildLibrary(dir string, without ...string) error {
	args := []string{"-shared", "-fPIC", "-O1", "-Wall", "-Werror", "-Wl,-soname," + LibraryName, "-o", filepath.Join(dir, LibraryName)}
	for _, name := range without {
		args = append(args, "-D"+name+"=without_"+name)
	}
	cmd := exec.Command("gcc", append(args, "-x", "c", "-")...)
	cmd.Stdin = strings.NewReader(librarySource)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", LibraryName, err, out)
	}
	return nil
}

// LibraryData returns the content of the file [DataName] for m.
func (m Machine) LibraryData(d Driver) string {
	const toSwitch, down = -1, -2
	bit := func(set bool) int { return either(set, 1, 0) }
	listed := m.listed()
	major, minor := d.cuda()

	var b strings.Builder
	fmt.Fprintln(&b, d.flag())
	fmt.Fprintln(&b, cmp.Or(d.Fault, "none"), d.Version, major*1000+minor*10, len(listed),
		m.Fabric, m.CliqueID, strings.ReplaceAll(m.clusterUUID(), "-", ""))
	for _, i := range listed {
		g := m.GPUs[i]
		fmt.Fprintf(&b, "%s %x %d %s %d %d %d %s %s\n", g.Address, g.ID, g.MemoryMiB, g.Compute, bit(g.MIG), bit(g.VGPU), bit(g.Lost), uuid(i), g.Name)
		ends := slices.Concat(slices.Repeat([]int{toSwitch}, g.SwitchLinks), slices.Repeat([]int{down}, g.DownLinks))
		for _, peer := range g.Peers {
			if index := slices.Index(listed, peer); index >= 0 {
				ends = append(ends, index)
			}
		}
		numbers := append([]int{len(ends)}, ends...)
		for _, j := range listed {
			_, level := m.pciePath(i, j)
			numbers = append(numbers, level)
		}
		fmt.Fprintln(&b, strings.Trim(fmt.Sprint(numbers), "[]"))
	}
	return b.String()
}

// WriteLibraryData writes [Machine.LibraryData] into dir.
func (m Machine) WriteLibraryData(dir string, d Driver) error {
	return os.WriteFile(filepath.Join(dir, DataName), []byte(m.LibraryData(d)), 0o644)
}
