package spec

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// decoder turns YAML into JSON values under the guidance of a Go type. Unlike
// yaml.Unmarshal it takes scalars as typed, goes on after a fault, and keeps
// the line of every key.
type decoder struct {
	*checker
	fields map[reflect.Type]map[string]reflect.StructField
}

func newDecoder(file string) *decoder {
	return &decoder{&checker{file: file, lines: map[string]int{}}, map[reflect.Type]map[string]reflect.StructField{}}
}

// curlyQuoted matches what a word processor makes of a quoted value.
var curlyQuoted = regexp.MustCompile(`^[“„‘]`)

// value returns nil for a value that is absent or faulty.
func (d *decoder) value(n *yaml.Node, t reflect.Type, at string) any {
	if key := strings.TrimPrefix(at, "."); d.lines[key] == 0 {
		d.lines[key] = n.Line
	}
	n = unalias(n)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	scalar := n.Kind == yaml.ScalarNode
	switch {
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" && t != reflect.TypeFor[CloudConfig]():
		d.add(at, "YAML tags are not supported").Try("quote a value that begins with !")
		return nil
	case isNull(n):
		return nil
	case n.Style == 0 && curlyQuoted.MatchString(n.Value) && !strings.HasSuffix(at, ".content"):
		d.add(at, "the value is in curly quotes, which YAML takes as part of it").Try(`use straight quotes: " or '`)
		return nil
	case t == reflect.TypeFor[Kubelet]():
		return d.kubelet(n, at)
	case t == reflect.TypeFor[CloudConfig]():
		if scalar {
			return n.Value
		}
		return cloudConfigText(n)
	case scalar && t == reflect.TypeFor[Taint]():
		return ParseTaint(n.Value)
	case scalar && t == reflect.TypeFor[Host]():
		return Host{Host: n.Value}
	case parsesItself(t):
		return d.selfParsed(n, t, at)
	}

	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return d.mapping(n, t, at)
	case reflect.Slice:
		items := n.Content
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
		}
		list := make([]any, len(items))
		for i, item := range items {
			if list[i] = d.value(item, t.Elem(), index(at, i)); list[i] == nil {
				d.add(index(at, i), "the entry is empty").Try("fill it in or remove it")
			}
		}
		return list
	}
	if !scalar {
		d.add(at, "expected a single value, not a list or a map").Try("if it is text that holds ': ' or begins with [ or {, quote it")
		return nil
	}
	return d.scalar(n.Value, t, at)
}

func (d *decoder) scalar(s string, t reflect.Type, at string) any {
	switch v := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		switch strings.ToLower(s) {
		case "true", "yes", "on":
			return true
		case "false", "no", "off":
			return false
		}
		d.add(at, "%q is not a boolean", s).Try("write true or false")
	case v.CanFloat():
		if f, err := strconv.ParseFloat(s, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return f
		}
		d.add(at, "%q is not a number", s).Try("write one such as 0.9")
	case v.CanInt() || v.CanUint():
		if i, err := strconv.ParseInt(s, 10, t.Bits()); err == nil && (i >= 0 || v.CanInt()) {
			return i
		}
		d.add(at, "%q is not a whole number in range", s).Try("write digits only")
	default:
		return s
	}
	return nil
}

func (d *decoder) mapping(n *yaml.Node, t reflect.Type, at string) any {
	if n.Kind != yaml.MappingNode {
		remedy := keyValueRule + " and no dash before the key"
		if t.Kind() == reflect.Struct {
			remedy += "; " + d.listKeys(t)
		}
		d.add(at, "expected keys with values").Try("%s", remedy)
		return nil
	}
	out := map[string]any{}
	for k, v := range entries(n) {
		key, keyAt := k.Value, at+"."+k.Value
		d.lines[strings.TrimPrefix(keyAt, ".")] = k.Line
		field, known := d.fieldsOf(t)[key]
		_, twice := out[key]
		switch {
		case twice:
			d.add(keyAt, "the key is given twice").Try("keep one")
		case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.String && isNull(unalias(v)):
			out[key] = unalias(v).Value
		case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Bool && isNull(unalias(v)):
			d.add(keyAt, "the value is empty").Try("write true or false")
		case t.Kind() == reflect.Map:
			out[key] = d.value(v, t.Elem(), keyAt)
		case known:
			out[key] = d.value(v, field.Type, keyAt)
		default:
			d.add(keyAt, "unknown key").Try("%s", d.suggestKey(key, t))
		}
	}
	maps.DeleteFunc(out, func(_ string, v any) bool { return v == nil && t.Kind() == reflect.Struct })
	return out
}

// fieldsOf is the package's, remembered. A type that is no struct has none.
func (d *decoder) fieldsOf(t reflect.Type) map[string]reflect.StructField {
	if t.Kind() == reflect.Struct && d.fields[t] == nil {
		d.fields[t] = fieldsOf(t)
	}
	return d.fields[t]
}

// fieldsOf returns a struct's fields by JSON name, embedded ones included.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = f
		}
	}
	return fields
}

// parsesItself is true of Kubernetes' durations, quantities and times.
func parsesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// hugeExponent finds quantities such as 1e-99999999, which take minutes to parse.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

// selfParsed returns the value in the type's own spelling, so 60s equals 1m.
func (d *decoder) selfParsed(n *yaml.Node, t reflect.Type, at string) any {
	v := reflect.New(t).Interface()
	if hugeExponent.MatchString(n.Value) || convert(n.Value, v) != nil && json.Unmarshal([]byte(n.Value), v) != nil {
		d.add(at, "%q is not a valid %s", n.Value, strings.ToLower(t.Name())).Try("give a number with its unit, such as 30s or 100Mi")
		return nil
	}
	return v
}
