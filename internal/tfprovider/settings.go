package tfprovider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/joiner/joiner/spec"
)

var (
	// settingAttributes has an argument for each key of spec.Node.
	settingAttributes = attributesOf(reflect.TypeFor[spec.Node]())
	settingNames      = slices.Sorted(maps.Keys(settingAttributes))
)

func attributesOf(t reflect.Type) attributes {
	attrs := attributes{}
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		doc := strings.Replace(f.Tag.Get("doc"), " Values are taken as typed.", "", 1) // not in HCL
		if f.Type.Kind() == reflect.Pointer {
			f.Type = f.Type.Elem()
		}
		switch {
		case t == reflect.TypeFor[spec.Node]() && slices.Contains([]string{"node_taints", "node_ip", "kubelet", "cloud_config"}, name):
			attrs[name] = anything(doc) // each has several shapes
		case t == reflect.TypeFor[spec.File]() && name == "content":
			attrs[name] = secret("The file's text.")
		case f.Type.Kind() == reflect.String:
			attrs[name] = schema.StringAttribute{Required: options == "", Optional: options != "", Description: doc}
		case f.Type.Kind() == reflect.Bool:
			attrs[name] = flag(doc)
		case f.Type.Kind() == reflect.Int:
			attrs[name] = schema.Int32Attribute{Optional: true, Description: doc}
		case f.Type == reflect.TypeFor[[]string]():
			attrs[name] = list(doc)
		case f.Type == reflect.TypeFor[map[string]string]():
			attrs[name] = schema.MapAttribute{Optional: true, Description: doc, ElementType: types.StringType}
		case f.Type == reflect.TypeFor[map[string][]string]():
			attrs[name] = schema.MapAttribute{Optional: true, Description: doc, ElementType: types.ListType{ElemType: types.StringType}}
		case f.Type.Kind() == reflect.Slice:
			attrs[name] = schema.ListNestedAttribute{Optional: true, Description: doc, NestedObject: schema.NestedAttributeObject{Attributes: attributesOf(f.Type.Elem())}}
		default:
			attrs[name] = schema.SingleNestedAttribute{Optional: true, Description: doc, Attributes: attributesOf(f.Type)}
		}
	}
	return attrs
}

// onlyEscapedInYAML matches what JSON may hold as it is, and YAML may not.
var onlyEscapedInYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// settings reads the node's known settings as the config file's would be read.
func (o object) settings() (spec.Node, error) {
	node := map[string]any{}
	for _, name := range settingNames {
		if o.known(name) && !o.attrs[name].IsNull() {
			node[name] = plain(o.attrs[name])
		}
	}
	data := onlyEscapedInYAML.ReplaceAllFunc(must(json.Marshal(map[string]any{"node": node})), func(char []byte) []byte {
		r, _ := utf8.DecodeRune(char)
		return fmt.Appendf(nil, `\u%04x`, r)
	})
	cfg, err := spec.Parse("", bytes.NewReader(data))
	if err != nil {
		return spec.Node{}, err
	}
	return cfg.Pool("")
}

// sameSettings reports whether both are known to describe one node, however spelt.
func (o object) sameSettings(other object) bool {
	if o.same(other, settingNames...) {
		return true // even if a newer joiner would refuse them
	}
	a, errA := o.settings()
	b, errB := other.settings()
	if !o.known(settingNames...) || errA != nil || errB != nil {
		return false
	}
	// The hash leaves out cloud_config and nvidia.labels = true, which userdata does not.
	return (&spec.Spec{Node: a}).Hash() == (&spec.Spec{Node: b}).Hash() &&
		a.CloudConfig == b.CloudConfig && reflect.DeepEqual(a.NVIDIA.Labels, b.NVIDIA.Labels)
}

// keepSpelling takes differences in spelling out of a plan, which Terraform allows
// for an argument that is set in both. Each is judged alone, so that the answer
// holds when others become known at apply.
func (o object) keepSpelling(state object) {
	for _, name := range settingNames {
		if o.attrs[name].IsNull() || state.attrs[name].IsNull() {
			continue
		}
		respelt := object{state.schema, maps.Clone(state.attrs)}
		if respelt.keep(o, name); respelt.sameSettings(state) {
			o.keep(state, name)
		}
	}
}

// setSettings writes a normalized node as people usually spell it.
func (o object) setSettings(n spec.Node) {
	n.Region, n.Zone = n.Labels[spec.RegionLabel], n.Labels[spec.ZoneLabel]
	n.Labels = maps.Clone(n.Labels)
	maps.DeleteFunc(n.Labels, func(key, value string) bool {
		return value != "" && (key == spec.RegionLabel || key == spec.ZoneLabel)
	})
	var all map[string]json.RawMessage
	check(json.Unmarshal(must(json.Marshal(n)), &all))
	for name, value := range all {
		switch name {
		case "node_taints":
			var taints []string
			for _, t := range n.Taints {
				taints = append(taints, t.String())
			}
			o.set(name, taints)
		case "node_ip":
			o.set(name, n.IP)
		case "kubelet":
			o.set(name, string(value))
		default:
			o.set(name, value)
		}
	}
}
