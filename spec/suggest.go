package spec

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const keyValueRule = "write key: value, with a space after the colon"

// maxSuggestions is the number of faults after which the input is clearly the
// wrong file, and searching for what was meant only takes time.
const maxSuggestions = 100

// suggestKey returns the remedy for a key that the struct t does not have.
func (d *decoder) suggestKey(key string, t reflect.Type) string {
	if len(d.found) >= maxSuggestions {
		return "check the spelling"
	}
	if i := strings.IndexFunc(key, func(r rune) bool { return r > unicode.MaxASCII }); i >= 0 {
		r, _ := utf8.DecodeRuneInString(key[i:])
		return fmt.Sprintf("it holds %#U, as text from a web page or a word processor may; type it again", r)
	}
	if strings.ContainsAny(key, ":=") {
		return keyValueRule
	}
	for _, section := range []struct {
		t     reflect.Type
		place string
	}{
		{reflect.TypeFor[Config](), "at the top level, with no indent"},
		{reflect.TypeFor[Node](), "directly under node, a pool or a host"},
		{reflect.TypeFor[SSH](), "under ssh"},
		{reflect.TypeFor[Cluster](), "under cluster"},
	} {
		// Deeper down, a name such as version or port is more likely a coincidence.
		if _, ok := d.fieldsOf(section.t)[key]; ok && isSection(t) {
			return "it belongs " + section.place
		}
	}
	if name := closest(key, maps.Keys(d.fieldsOf(t))); name != "" {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return d.listKeys(t)
}

// isSection reports whether t is the file, or what one of its own keys holds.
func isSection(t reflect.Type) bool {
	return slices.Contains([]reflect.Type{
		reflect.TypeFor[Config](), reflect.TypeFor[Cluster](), reflect.TypeFor[Node](), reflect.TypeFor[SSH](), reflect.TypeFor[Host](),
	}, t)
}

// listKeys returns a remedy that names the keys of the struct t.
func (d *decoder) listKeys(t reflect.Type) string {
	const readable = 25
	keys := d.fieldsOf(t)
	if len(keys) > readable {
		return "joiner schema lists the keys"
	}
	return "the keys here are " + strings.Join(slices.Sorted(maps.Keys(keys)), ", ")
}

// suggestPool returns the remedy for a pool that cfg does not have.
func (cfg *Config) suggestPool(name string) string {
	if len(cfg.Pools) == 0 {
		return "define it under pools in the config file"
	}
	if pool := closest(name, maps.Keys(cfg.Pools)); pool != "" {
		return fmt.Sprintf("did you mean %q?", pool)
	}
	return "the pools are " + strings.Join(slices.Sorted(maps.Keys(cfg.Pools)), ", ")
}

// closest returns the known name that name is a slip or a part of, or "".
func closest(name string, known iter.Seq[string]) string {
	name = strings.ToLower(name[:min(len(name), 64)])
	best, least := "", max(len(name)/3, 2)+1
	for _, k := range slices.Sorted(known) {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(k))
		if len(name) > 2 && strings.Contains(strings.ToLower(k), name) {
			distance = min(distance, 2)
		}
		if distance < least && distance < len(name) {
			best, least = k, distance
		}
	}
	return best
}
