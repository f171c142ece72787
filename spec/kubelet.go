package spec

import (
	"encoding/json"
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/api/resource"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
)

func (d *decoder) kubelet(n *yaml.Node, at string) any {
	if n.Kind == yaml.ScalarNode {
		inner, err := parseYAML(n.Value)
		if err != nil {
			d.add(at, "the text is not valid JSON: %s", strings.TrimPrefix(err.Error(), "yaml: ")).Try("give one JSON object, or a YAML map")
			return nil
		}
		shiftLines(inner, n)
		n = inner
	}
	return d.value(n, reflect.TypeFor[kubeletconfig.KubeletConfiguration](), at)
}

// shiftLines moves the lines of a document that was parsed from the text of a
// scalar to where that text stands in the file.
func shiftLines(n, text *yaml.Node) {
	if text.Style != yaml.LiteralStyle {
		n.Line = 0
	}
	n.Line += text.Line
	for _, child := range n.Content {
		shiftLines(child, text)
	}
}

func (k *Kubelet) check(c *checker, at string) {
	if len(*k) == 0 {
		*k = nil
		return
	}
	// A value that a program built has not met the decoder yet.
	if c.file == "" {
		text, err := json.Marshal(*k)
		*k = nil
		d := newDecoder("")
		d.checker, c.lines = c, d.lines
		if err != nil || convert(d.kubelet(&yaml.Node{Kind: yaml.ScalarNode, Value: string(text)}, at), k) != nil {
			c.add(at, "not a KubeletConfiguration").Try("use JSON values only")
		}
	} else {
		// Not for a stored spec, which must stay readable so that it can be mended.
		k.checkQuantities(c, at)
	}
	delete(*k, "apiVersion")
	delete(*k, "kind")
	for key, remedy := range map[string]string{
		"registerWithTaints":       "use node_taints",
		"providerID":               "use provider_id",
		"registerNode":             "remove it: a join ends with a registered Node",
		"containerRuntimeEndpoint": "remove it: joiner uses containerd at its usual socket",
	} {
		if _, ok := (*k)[key]; ok {
			c.add(at+"."+key, "joiner sets this itself").Try("%s", remedy)
		}
	}
	if driver, ok := (*k)["cgroupDriver"]; ok && driver != "systemd" {
		c.add(at+".cgroupDriver", "the kubelet follows containerd's cgroup driver").Try("remove it")
	}
	delete(*k, "cgroupDriver")
	for key, v := range *k {
		if n, ok := v.(json.Number); ok && n[0] == '-' && key != "oomScoreAdj" && key != "podPidsLimit" && key != "nodeStatusMaxImages" {
			c.add(at+"."+key, "%s is negative", n).Try("give zero or more")
		}
	}
}

// checkQuantities covers the amounts that KubeletConfiguration types as text. A
// kubelet that cannot read one exits, on a machine that has already booted.
func (k Kubelet) checkQuantities(c *checker, at string) {
	check := func(at string, value any) {
		if s, _ := value.(string); s != "" && !strings.HasSuffix(s, "%") && !isQuantity(s) {
			c.add(at, "%q is not a valid quantity", s).Try("write one such as 500Mi, 2Gi or 100m")
		}
	}
	check(at+".containerLogMaxSize", k["containerLogMaxSize"])
	for _, key := range []string{"kubeReserved", "systemReserved", "evictionHard", "evictionSoft", "evictionMinimumReclaim"} {
		amounts, _ := k[key].(map[string]any)
		for name, amount := range amounts {
			check(at+"."+key+"."+name, amount)
		}
	}
}

func isQuantity(s string) bool {
	if hugeExponent.MatchString(s) {
		return false
	}
	_, err := resource.ParseQuantity(s)
	return err == nil
}

// Overlay returns k with top laid over it, map by map. Neither is changed.
func (k Kubelet) Overlay(top Kubelet) Kubelet {
	out := overlayMap(k, top)
	for key := range top {
		below, belowIsMap := k[key].(map[string]any)
		if above, ok := top[key].(map[string]any); ok && belowIsMap && len(above) > 0 {
			out[key] = map[string]any(Kubelet(below).Overlay(above))
		}
	}
	return out
}

// DefaultKubelet returns the base config for a cluster that publishes none.
func DefaultKubelet() Kubelet {
	return Kubelet{
		"authentication": map[string]any{
			"anonymous": map[string]any{"enabled": false},
			"webhook":   map[string]any{"enabled": true},
			"x509":      map[string]any{"clientCAFile": "/etc/kubernetes/pki/ca.crt"},
		},
		"authorization":      map[string]any{"mode": "Webhook"},
		"clusterDomain":      "cluster.local",
		"rotateCertificates": true,
		"staticPodPath":      "/etc/kubernetes/manifests",
	}
}
