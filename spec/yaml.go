package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// parseYAML returns the one document in text, within the limits.
func parseYAML(text string) (*yaml.Node, error) {
	if json.Valid([]byte(text)) {
		text = jsonAsYAML(text)
	}
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for d := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := d.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, new(budget).spend(root, 0)
		case err != nil:
			return nil, err
		case isNull(doc.Content[0]):
		case !isNull(root):
			return nil, &limitError{doc.Line, "a second YAML document begins here", "keep one document in a file"}
		default:
			root = doc.Content[0]
		}
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// jsonAsYAML respells valid JSON, line for line. The YAML parser refuses \/,
// surrogate pairs and a leading tab, and takes some characters for line ends.
func jsonAsYAML(text string) string {
	return jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(literal string) string {
		var s string
		_ = json.Unmarshal([]byte(literal), &s) // it is part of valid JSON
		return strconv.QuoteToASCII(s)
	})
}

// limitError is a refusal of well-formed YAML.
type limitError struct {
	line          int
	cause, remedy string
}

func (e *limitError) Error() string { return e.cause }

// budget walks a document as if its aliases were expanded, and stops at the
// first limit passed. An alias to its own parent runs into MaxDepth.
type budget struct{ values, size int }

func (b *budget) spend(n *yaml.Node, depth int) error {
	line := n.Line
	n = unalias(n)
	b.values++
	b.size += len(n.Value)
	switch {
	case depth > MaxDepth:
		return &limitError{line, fmt.Sprintf("nested more than %d levels deep", MaxDepth), "flatten it"}
	case b.values > MaxValues || b.size > MaxExpandedSize:
		return &limitError{line, fmt.Sprintf("more than %d values or %d MiB with aliases expanded", MaxValues, MaxExpandedSize>>20),
			"use pools and ranges in place of repetition"}
	}
	for _, child := range n.Content {
		if err := b.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// entries yields the pairs of a mapping, then those of its merge keys (<<)
// that it does not override.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(k, v *yaml.Node) bool) {
		seen := map[string]bool{}
		var merged []*yaml.Node
		for pair := range slices.Chunk(n.Content, 2) {
			k, v := unalias(pair[0]), unalias(pair[1])
			switch {
			case k.Tag == "!!merge" && v.Kind == yaml.MappingNode:
				merged = append(merged, v)
			case k.Tag == "!!merge" && v.Kind == yaml.SequenceNode &&
				!slices.ContainsFunc(v.Content, func(m *yaml.Node) bool { return unalias(m).Kind != yaml.MappingNode }):
				merged = append(merged, v.Content...)
			case !yield(k, pair[1]):
				return
			}
			seen[k.Value] = true
		}
		for _, m := range merged {
			for k, v := range entries(unalias(m)) {
				if !seen[k.Value] && !yield(k, v) {
					return
				}
				seen[k.Value] = true
			}
		}
	}
}
