package cli

import (
	"bytes"
	"cmp"
	"encoding/json"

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
	text, err := spec.ReadText(f, 16*spec.MaxFileSize)
	if err != nil {
		return nil, problem.Invalid(name, "%w", err)
	}
	var all struct {
		Hosts []struct{ Hardware json.RawMessage }
	}
	inventories := [][]byte{[]byte(text)}
	if json.Unmarshal(inventories[0], &all) == nil && len(all.Hosts) > 0 {
		inventories = nil
		for _, h := range all.Hosts {
			inventories = append(inventories, h.Hardware)
		}
	}
	var first *hwdetect.Inventory
	for _, data := range inventories {
		inventory, err := hwdetect.ReadInventory(bytes.NewReader(data))
		if err != nil {
			p := problem.Split(err)[0]
			return nil, problem.Invalid(name, "%s", p.Cause).Try("%s", p.Remedy)
		}
		if first = cmp.Or(first, inventory); inventory.Shape() != first.Shape() {
			return nil, problem.Invalid(name, "it describes machines that differ").Try("run joiner detect -o json on one host of the kind that will boot")
		}
	}
	return first, nil
}
