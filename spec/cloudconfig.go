package spec

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// cloud-init reads YAML 1.1, where a bare yes is a boolean and a bare 0644 a
// number. So a user's cloud-config stays a tree of YAML nodes, which keep their
// quoting, and never becomes Go values.

// expand copies a tree without its comments and aliases.
func expand(n *yaml.Node) *yaml.Node {
	n = unalias(n)
	out := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value, Style: n.Style &^ yaml.FlowStyle}
	quoted := n.Style&^yaml.TaggedStyle != 0
	// Only double quotes can escape a character, and the emitter's block styles
	// do not keep leading or folded white space.
	if strings.ContainsFunc(n.Value, func(r rune) bool { return r > unicode.MaxASCII }) ||
		quoted && (n.Style&yaml.FoldedStyle != 0 || strings.TrimLeft(n.Value, " \t\n") != n.Value) {
		out.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	if n.Kind == yaml.MappingNode {
		for k, v := range entries(n) {
			out.Content = append(out.Content, expand(k), expand(v))
		}
		return out
	}
	for _, child := range n.Content {
		out.Content = append(out.Content, expand(child))
	}
	return out
}

// cloudConfigText writes a tree as ASCII.
func cloudConfigText(n *yaml.Node) CloudConfig {
	var text strings.Builder
	e := yaml.NewEncoder(&text)
	e.SetIndent(2)
	_ = e.Encode(expand(n)) // a parsed tree always encodes
	return CloudConfig(escape(text.String()))
}

// escape makes YAML ASCII. All other characters must stand in double quotes.
func escape(text string) string {
	var ascii strings.Builder
	for _, r := range text {
		if r >= unicode.MaxASCII {
			fmt.Fprintf(&ascii, `\U%08X`, r)
		} else {
			ascii.WriteRune(r)
		}
	}
	return ascii.String()
}

// tree parses a normalized config.
func (cc CloudConfig) tree() *yaml.Node {
	n, err := parseYAML(string(cc))
	if err != nil || n.Kind != yaml.MappingNode {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	return n
}

func (cc *CloudConfig) check(c *checker, at string) {
	n, err := parseYAML(string(*cc))
	switch {
	case strings.HasPrefix(strings.TrimSpace(string(*cc)), "## template:"):
		c.add(at, "a Jinja template cannot be merged").Try("remove the template line and its expressions")
	case err != nil:
		c.add(at, "not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: ")).Try("correct the text")
	case isNull(n) || n.Kind == yaml.MappingNode && len(n.Content) == 0:
		*cc = ""
	case n.Kind != yaml.MappingNode:
		c.add(at, "expected cloud-config keys with values").Try("give them here, not a file's name; a script goes under runcmd, or in before_join")
	default:
		seen := map[string]bool{}
		for k, v := range entries(n) {
			if v = unalias(v); k.Value == "write_files" && v.Kind != yaml.SequenceNode && !isNull(v) {
				c.add(at+".write_files", "expected a list").Try("begin each file with a dash")
			}
			if seen[k.Value] {
				c.add(at+"."+k.Value, "the key is given twice").Try("keep one")
			}
			seen[k.Value] = true
		}
		*cc = cloudConfigText(n)
	}
}

// overlay joins lists and maps; of other values, top's wins.
func (cc CloudConfig) overlay(top CloudConfig) CloudConfig {
	if cc == "" || top == "" {
		return cc + top
	}
	return cloudConfigText(mergeTrees(cc.tree(), top.tree()))
}

func mergeTrees(below, above *yaml.Node) *yaml.Node {
	switch {
	case isNull(above):
		return below
	case below.Kind != above.Kind || above.Kind == yaml.ScalarNode:
		return above
	case above.Kind == yaml.SequenceNode:
		below.Content = append(below.Content, above.Content...)
		return below
	}
	values := map[string]int{}
	for i := 0; i < len(below.Content); i += 2 {
		values[below.Content[i].Value] = i + 1
	}
	for k, v := range entries(above) {
		if i, ok := values[k.Value]; ok {
			below.Content[i] = mergeTrees(below.Content[i], v)
		} else {
			below.Content = append(below.Content, k, v)
		}
	}
	return below
}

// Split returns the entries of write_files as a YAML list, and all other keys
// as a YAML mapping. Both are ASCII, begin in column 0, and are empty when they
// hold nothing.
func (cc CloudConfig) Split() (writeFiles, rest string) {
	others := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(cc.tree().Content, 2) {
		if pair[0].Value != "write_files" {
			others.Content = append(others.Content, pair...)
		} else if len(pair[1].Content) > 0 {
			writeFiles = string(cloudConfigText(pair[1]))
		}
	}
	if len(others.Content) > 0 {
		rest = string(cloudConfigText(others))
	}
	return writeFiles, rest
}

// Keys returns the top-level keys in order.
func (cc CloudConfig) Keys() []string {
	var keys []string
	for k := range entries(cc.tree()) {
		keys = append(keys, k.Value)
	}
	return keys
}
