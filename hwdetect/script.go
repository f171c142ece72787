package hwdetect

import (
	_ "embed"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

var (
	//go:embed shell/scan.sh
	scanShell string
	//go:embed shell/inventory.sh
	inventoryShell string
	//go:embed shell/lookup.sh
	lookupShell string
)

// Script returns POSIX shell that reports on a host for [Parse], in lines that
// begin with "hw ". It always succeeds, and leaves the calling shell as it was
// but for functions named gpu_*.
//
// It runs the joiner-nvml at probePath, and nvidia-smi if that is absent or
// fails. Each call into the driver gets HW_LIMIT seconds, 20 if unset, and none
// follows one that hung. HW_ROOT, if set, is put before the paths that it reads.
func Script(probePath string) string {
	return strip(scanShell+inventoryShell) + "gpu_inventory " + shellescape.Quote(probePath) + "\n"
}

// strip drops comment lines, blank lines and indentation.
func strip(shell string) string {
	var b strings.Builder
	for line := range strings.Lines(shell) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			b.WriteString(line + "\n")
		}
	}
	return b.String()
}
