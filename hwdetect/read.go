package hwdetect

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/joiner/joiner/problem"
)

const maxFile = 1 << 20

// ReadInventory reads the JSON of one Inventory. It ignores keys that it does
// not know. An error is a *problem.Error with no place.
func ReadInventory(r io.Reader) (*Inventory, error) {
	const remedy = "make it with joiner detect -o json, for one host"
	data, err := io.ReadAll(io.LimitReader(r, maxFile+1))
	if err != nil {
		return nil, problem.New("cannot read the inventory: %w", err)
	}
	if len(data) > maxFile {
		return nil, problem.Invalid("", "the inventory is larger than 1 MiB").Try(remedy)
	}
	var inv Inventory
	// A field of the wrong type does not stop the others from being read.
	err = json.Unmarshal(data, &inv)
	switch syntax, damaged := errors.AsType[*json.SyntaxError](err); {
	case damaged:
		line := bytes.Count(data[:syntax.Offset], []byte("\n")) + 1
		return nil, problem.Invalid("", "this is not an inventory: line %d: %w", line, err).Try(remedy)
	case inv.Format != 0 && inv.Format != Format:
		return nil, problem.Invalid("", "the inventory has format %d, and this joiner reads format %d", inv.Format, Format).Try(remedy)
	case err != nil:
		return nil, problem.Invalid("", "this is not an inventory: %w", err).Try(remedy)
	case inv.Format == 0:
		return nil, problem.Invalid("", "this is not an inventory: it has no format number").Try(remedy)
	}
	inv.clean()
	return &inv, nil
}
