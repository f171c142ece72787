package hwdetect

import (
	_ "embed"

	"al.essio.dev/pkg/shellescape"

	"github.com/joiner/joiner/templates"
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
	return templates.Strip(scanShell+inventoryShell) + "gpu_inventory " + shellescape.Quote(probePath) + "\n"
}
