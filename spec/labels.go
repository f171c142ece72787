package spec

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	kubeletapis "k8s.io/kubelet/pkg/apis"
)

// The labels that Normalize moves Region and Zone into.
const (
	RegionLabel = "topology.kubernetes.io/region"
	ZoneLabel   = "topology.kubernetes.io/zone"
)

const (
	keyRule   = "use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end, after an optional lower-case domain and '/'"
	valueRule = "use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
)

// Restricted reports whether only an operator may set the label. A kubelet
// that is given such a label refuses to start.
func Restricted(key string) bool {
	domain, _, ok := strings.Cut(key, "/")
	reserved := strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io")
	return ok && reserved && !kubeletapis.IsKubeletLabel(key)
}

// WantedLabels returns the labels that joiner keeps on the Node: the declared
// ones, less those that belong to an external cloud controller.
func (n Node) WantedLabels() map[string]string {
	controllers := []string{
		RegionLabel, ZoneLabel, "node.kubernetes.io/instance-type",
		"failure-domain.beta.kubernetes.io/region", "failure-domain.beta.kubernetes.io/zone", "beta.kubernetes.io/instance-type",
	}
	labels := map[string]string{}
	for k, v := range n.Labels {
		if n.CloudProvider != "external" || !slices.Contains(controllers, k) {
			labels[k] = v
		}
	}
	return labels
}

func (c *checker) label(at, key, value string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		c.add(at, "%q is not a valid key", key).Try(keyRule)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		c.add(at, "%q is not a valid value", value).Try(valueRule)
	}
}

func (n *Node) checkLabels(c *checker, at string) {
	for k, v := range n.Labels {
		// YAML takes {a=b} and {a:b} for a key with no value.
		if c.file != "" && v == "" && strings.ContainsAny(k, ":=") {
			c.add(at+".node_labels."+k, "this is a key with no value").Try(keyValueRule)
		}
		c.label(at+".node_labels."+k, k, v)
	}
	for _, short := range []struct {
		key, label string
		value      *string
	}{{".region", RegionLabel, &n.Region}, {".zone", ZoneLabel, &n.Zone}} {
		if *short.value == "" {
			continue
		}
		c.label(at+short.key, short.label, *short.value)
		if v, ok := n.Labels[short.label]; ok && v != *short.value {
			c.add(at+short.key, "the label %s says %q", short.label, v).Try("keep one of the two")
		}
		n.Labels = overlayMap(n.Labels, map[string]string{short.label: *short.value})
		*short.value = ""
	}
}

// ParseTaint splits key=value:Effect or key:Effect. Node.Normalize checks the parts.
func ParseTaint(s string) Taint {
	rest, effect, _ := strings.Cut(s, ":")
	key, value, _ := strings.Cut(rest, "=")
	return Taint{key, value, effect}
}

func (t Taint) String() string {
	return strings.TrimSuffix(t.Key+"="+t.Value, "=") + ":" + t.Effect
}

// ID is what makes a taint unique on a Node.
func (t Taint) ID() string { return t.Key + ":" + t.Effect }

func (n *Node) checkTaints(c *checker, at string) {
	effects := map[string]string{"noschedule": "NoSchedule", "prefernoschedule": "PreferNoSchedule", "noexecute": "NoExecute"}
	values := map[string]string{}
	for i := range n.Taints {
		t, at := &n.Taints[i], index(at+".node_taints", i)
		c.label(at, t.Key, t.Value)
		effect := effects[strings.ToLower(strings.ReplaceAll(t.Effect, "_", ""))]
		if t.Effect == "" {
			c.add(at, "the taint names no effect").Try("end it with :NoSchedule, :PreferNoSchedule or :NoExecute")
		} else if effect == "" {
			c.add(at, "%q is not a taint effect", t.Effect).Try("write key=value:Effect with NoSchedule, PreferNoSchedule or NoExecute")
		}
		t.Effect = cmp.Or(effect, t.Effect)
		if v, ok := values[t.ID()]; ok && v != t.Value {
			c.add(at, "the taint %s is given with two values", t.ID()).Try("keep one")
		}
		values[t.ID()] = t.Value
	}
	n.Taints = overlayList(nil, n.Taints, Taint.ID)
}
