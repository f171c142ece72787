package spec

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/joiner/joiner/problem"
)

// Limits on input. Each is far above real use.
const (
	MaxFileSize     = 2 << 20  // bytes in a config file, or in a file that it names
	MaxDepth        = 32       // levels of nesting
	MaxValues       = 500_000  // keys and values, with aliases expanded
	MaxExpandedSize = 16 << 20 // bytes of text, with aliases expanded
	MaxHosts        = 20_000   // hosts, with ranges expanded
)

// Parse reads and normalizes a config file. The name is used in errors, and
// relative paths in the file start at the name's folder. The error, if any,
// holds every fault of the file in order of line.
func Parse(name string, r io.Reader) (*Config, error) {
	text, err := ReadText(r, MaxFileSize)
	if err != nil {
		return nil, problem.InvalidAt(name, err)
	}
	if strings.TrimSpace(text) == "" {
		return nil, problem.Invalid(name, "the file is empty").Try("check what should have written it, or write {} for no settings")
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, syntaxProblem(name, text, err)
	}
	if err := wrongFile(name, text, root); err != nil {
		return nil, err
	}
	d := newDecoder(name)
	d.dir = filepath.Dir(name)
	var c Config
	if err := convert(d.value(root, reflect.TypeFor[Config](), ""), &c); err != nil {
		return nil, err
	}
	c.check(d.checker)
	if err := d.err(); err != nil {
		return nil, err
	}
	return &c, nil
}

// wrongFile recognises the files that people give in place of a config file.
func wrongFile(name, text string, root *yaml.Node) error {
	if root.Kind != yaml.MappingNode && !isNull(root) {
		return problem.Invalid(name, "not a config file: it has no keys with values").
			Try("list machines under hosts:, a dash before each; an ssh_config goes with -F")
	}
	if strings.HasPrefix(text, "#cloud-config") && !hasKey(root, "cluster", "node", "pools", "ssh", "hosts") {
		return problem.Invalid(name, "this is a cloud-config, not a config file").
			Try("put your own under node.cloud_config; joiner's goes with apply --userdata")
	}
	if hasKey(root, "clusters") && hasKey(root, "contexts") {
		return problem.Invalid(name, "this is a kubeconfig, not a config file").Try("give it with --kubeconfig")
	}
	return nil
}

func hasKey(mapping *yaml.Node, keys ...string) bool {
	for k := range entries(mapping) {
		if slices.Contains(keys, k.Value) {
			return true
		}
	}
	return false
}

// convert moves one JSON-shaped value into another type.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return d.Decode(to)
}
