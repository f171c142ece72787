package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/spec"
)

// environment returns the values that the node program reads, as quoted shell.
func environment(s *spec.Spec, hash string, wait time.Duration, h Host, gpu gpuPlan) string {
	var b strings.Builder
	set := func(name, value string) { fmt.Fprintf(&b, "%s=%s\n", name, shellescape.Quote(value)) }
	n, version := s.Node, h.Artifacts[0].Version

	set("NAME", cmp.Or(n.Name, h.Name))
	set("SERVER", s.Cluster.Endpoint)
	set("HASH", hash)
	set("WAIT", fmt.Sprint(max(1, int(wait.Seconds()))))
	b.WriteString("PATCH=" + word(nodePatch(s, version, h)) + "\n")
	set("FIREWALL", firewallRules(s))

	// The versions of a containerd that is already there which will do.
	set("SUITS", `[2-9]\.`+when(spec.Minor(version) < 36, `|1\.7`))

	for _, v := range [][2]string{
		{"RENEW", when(h.Renew, "1")},
		{"EDITED", when(h.TheirContainerd, "1")},
		{"SHARED", when(h.ContainerdConfig != nil, "1")},
		{"NEEDS", containerdNeeds(n)},
		{"ARGS", when(n.CloudProvider == "external", " --cloud-provider=external")},
		{"NODE_IP", addressSelectors(n)},
		{"PROVIDER_ID", n.ProviderID},
		{"VERSION", when(!spec.HasPatch(version), version)},
		{"STABLE", when(!spec.HasPatch(version), artifacts.Stable(n.Artifacts.Mirror, version))},
		{"NVIDIA", when(gpu.install, cmp.Or(n.NVIDIA.Mirror, "https:/"))},
		{"REBOOT", when(gpu.Reboot, "1")},
		{"EXPECTED_GPUS", gpu.signature},
		{"IMAGES", strings.Join(h.Images, " ")},
	} {
		if v[1] != "" {
			set(v[0], v[1])
		}
	}
	for _, v := range proxyVariables(s) {
		set("export "+v[0], v[1])
	}

	b.WriteString("artifacts() {\n")
	for _, a := range h.Artifacts {
		if a.Name == artifacts.Kubelet && !spec.HasPatch(version) {
			a.Version = "{version}"
		}
		a = a.For("{arch}")
		if suffix, ok := strings.CutPrefix(a.Sum, a.URL+"."); ok {
			a.Sum = "." + suffix
		}
		fmt.Fprintf(&b, "$1 %s %s %s %s\n", a.Name, word(a.Pin()), word(a.URL), word(a.Sum))
	}
	b.WriteString("}\n")
	return b.String()
}

func containerdNeeds(n spec.Node) string {
	return strings.TrimSpace(n.SandboxImage + when(len(n.RegistryMirrors) > 0, " "+mirrorsDir) + when(n.Proxy.HTTP+n.Proxy.HTTPS != "", " _PROXY"))
}

func when(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

// word quotes s for the shell, but for the placeholders that the node fills
// in. Their braces make Quote use single quotes, which the replacements leave.
func word(s string) string {
	return strings.NewReplacer("{arch}", "'$ARCH'", "{version}", "'$VERSION'", "{hash}", "'$HASH'").Replace(shellescape.Quote(s))
}

// kubeletLabels returns the labels that a node may give itself.
func kubeletLabels(n spec.Node) map[string]string {
	labels := n.WantedLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return spec.Restricted(key) })
	return labels
}

// nodePatch is what the node writes to its Node once that is registered. It
// repeats the labels because the kubelet sets them only on a Node that it creates.
func nodePatch(s *spec.Spec, version string, h Host) string {
	annotations := map[string]string{spec.HashAnnotation: "{hash}"}
	if spec.Minor(version) <= 33 { // "kubeadm upgrade node" needs it
		annotations["kubeadm.alpha.kubernetes.io/cri-socket"] = containerdSocket
	}
	labels := map[string]any{}
	for _, key := range h.RemoveLabels {
		labels[key] = nil
	}
	for key, value := range h.SetLabels {
		labels[key] = value
	}
	for key, value := range kubeletLabels(s.Node) {
		labels[key] = value
	}
	metadata := map[string]any{"annotations": annotations}
	if len(labels) > 0 {
		metadata["labels"] = labels
	}
	return strings.TrimSpace(jsonLine(map[string]any{"metadata": metadata}))
}

func jsonLine(v any) string {
	data, _ := json.Marshal(v) // callers pass JSON values only
	return string(data) + "\n"
}

// firewallRules are what follows firewall-cmd's --add-: the ports of the kubelet,
// of kube-proxy's health check and of NodePort services, and traffic from pods.
func firewallRules(s *spec.Spec) string {
	rules := fmt.Sprintf("port=%v/tcp port=10256/tcp port=30000-32767/tcp port=30000-32767/udp",
		cmp.Or(s.Node.Kubelet["port"], s.Cluster.Kubelet["port"], any(10250)))
	for _, cidr := range s.Cluster.PodRanges {
		rules += " source=" + cidr + ",--zone=trusted"
	}
	return rules
}

// addressSelectors gives each entry of node_ip as its family and the arguments
// of "ip addr show" that select it.
func addressSelectors(n spec.Node) string {
	var selectors []string
	for i, family := range n.IPFamilies() {
		_, notAddress := netip.ParseAddr(strings.Split(n.IP[i], "/")[0])
		selectors = append(selectors, fmt.Sprintf("%d,%s,%s", family, cmp.Or(when(notAddress == nil, "to"), "dev"), n.IP[i]))
	}
	return strings.Join(selectors, " ")
}

// proxyVariables returns names and values. The cluster itself is always exempt.
func proxyVariables(s *spec.Spec) [][2]string {
	p := s.Node.Proxy
	if p.HTTP+p.HTTPS == "" {
		return nil
	}
	direct := []string{"localhost", "127.0.0.1", "::1", ".svc"}
	if u, err := url.Parse(s.Cluster.Endpoint); err == nil {
		direct = append(direct, u.Hostname())
	}
	direct = append(direct, fmt.Sprint(".", cmp.Or(s.Node.Kubelet["clusterDomain"], s.Cluster.Kubelet["clusterDomain"], any("cluster.local"))))
	direct = slices.Concat(direct, s.Cluster.PodRanges, s.Cluster.ServiceRanges, p.NoProxy)
	// curl reads the first only in lower case; Go reads either.
	return [][2]string{{"http_proxy", p.HTTP}, {"https_proxy", cmp.Or(p.HTTPS, p.HTTP)}, {"no_proxy", strings.Join(direct, ",")}}
}
