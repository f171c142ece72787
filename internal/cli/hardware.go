package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// readHardware reads the output of detect -o json, or a bare inventory.
func readHardware(path string) (*hwdetect.Inventory, error) {
	if path == "" {
		return nil, nil
	}
	name, f, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	inventory, err := parseHardware(f)
	if err != nil {
		return nil, problem.InvalidAt(name, err)
	}
	return inventory, nil
}

func parseHardware(r io.Reader) (*hwdetect.Inventory, error) {
	const again = "run joiner detect -o json on one host of the kind that will boot"
	text, err := spec.ReadText(r, 16*spec.MaxFileSize)
	if err != nil {
		return nil, err
	}
	var detection struct {
		Hosts []struct {
			Host, Error string
			Hardware    json.RawMessage
		}
	}
	if json.Unmarshal([]byte(text), &detection) != nil || len(detection.Hosts) == 0 {
		return hwdetect.ReadInventory(strings.NewReader(text))
	}
	var first *hwdetect.Inventory
	for _, h := range detection.Hosts {
		if h.Error != "" {
			return nil, problem.New("detect had failed on %s: %s", h.Host, h.Error).Try(again)
		}
		inventory, err := hwdetect.ReadInventory(bytes.NewReader(h.Hardware))
		if err != nil {
			return nil, err
		}
		if first = cmp.Or(first, inventory); inventory.Shape() != first.Shape() {
			return nil, problem.New("it describes machines that differ").Try(again)
		}
	}
	return first, nil
}
