package render

import (
	"fmt"
	"maps"
	"strings"

	"github.com/joiner/joiner/spec"
	"github.com/joiner/joiner/templates"
)

const (
	units        = "/etc/systemd/system/"
	nodeArgsFile = "/var/lib/kubelet/joiner-node.env"
)

func bootstrapConfig(endpoint, token string) string {
	return fmt.Sprintf(`clusters: [{name: a, cluster: {server: %q, certificate-authority: %s}}]
contexts: [{name: a, context: {cluster: a, user: a}}]
current-context: a
users:
- name: a
  user:
`, endpoint, CAFile) + when(token != "", "    token: "+token+"\n")
}

// hostFiles are those whose change restarts nothing. Among them are the labels
// and taints, which a kubelet reads only when it creates its Node.
func hostFiles(s *spec.Spec) []File {
	files := []File{
		{Path: "host/etc/modules-load.d/joiner.conf", Content: "br_netfilter\n"},
		// Sorts after 99-sysctl.conf, where hardened images turn forwarding off.
		{Path: "host/etc/sysctl.d/zz-joiner.conf", Content: templates.Text("files/sysctl.conf")},
	}
	var taints []string
	for _, t := range s.Node.Taints {
		taints = append(taints, t.String())
	}
	args := labelsFlag(kubeletLabels(s.Node)) + when(taints != nil, " --register-with-taints="+strings.Join(taints, ","))
	if args != "" {
		files = append(files, File{Path: "host" + nodeArgsFile, Content: envLine("JOINER_NODE_ARGS", strings.TrimSpace(args))})
	}
	return append(files, mirrorFiles(s.Node.RegistryMirrors)...)
}

// envLine returns a line of a systemd EnvironmentFile.
func envLine(name, value string) string {
	return name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value) + "\"\n"
}

// proxyFiles give a service the proxy. The values are not in the drop-in,
// because systemd shows that to every user.
func proxyFiles(s *spec.Spec, service string) []File {
	var env string
	for _, v := range proxyVariables(s) {
		env += envLine(v[0], v[1])
	}
	if env == "" {
		return nil
	}
	base := units + service + ".service.d/joiner-proxy"
	return []File{
		{Path: service + base + ".conf", Content: "[Service]\nEnvironmentFile=" + base + ".env\n"},
		{Path: service + base + ".env", Mode: private, Content: env},
	}
}

func kubeletFiles(s *spec.Spec) []File {
	base := s.Cluster.Kubelet
	if base == nil {
		base = spec.DefaultKubelet()
	}

	// What must outlast "kubeadm upgrade node" goes in the drop-in.
	own := spec.Kubelet{}
	if endpoint := base["containerRuntimeEndpoint"]; endpoint != nil && endpoint != "" {
		own["containerRuntimeEndpoint"] = containerdSocket
	}
	if base["failSwapOn"] == nil {
		own["failSwapOn"] = false
	}
	if len(s.Declared.DNS) > 0 {
		own["clusterDNS"] = s.Declared.DNS
	}
	// The node chooses between the two usual paths; any other is meant as it is.
	if path, ok := base["resolvConf"]; ok && path != "/etc/resolv.conf" && path != "/run/systemd/resolve/resolv.conf" {
		own["resolvConf"] = path
	}
	own = own.Overlay(s.Node.Kubelet)

	dropIn := templates.Text("files/10-kubeadm.conf")
	if base.Overlay(own)["failSwapOn"] == true {
		dropIn += "ExecStartPre=-/sbin/swapoff -a\n"
	}
	return append([]File{
		{Path: caFile, Content: s.Cluster.CA},
		{Path: kubeletFile, Content: kubeletConfig(withoutUnset(base))},
		{Path: "kubelet/etc/kubernetes/kubelet.conf.d/20-joiner.conf", Content: kubeletConfig(own)},
		{Path: "kubelet" + units + "kubelet.service", Content: templates.Text("files/kubelet.service")},
		{Path: "kubelet" + units + "kubelet.service.d/10-kubeadm.conf", Content: dropIn},
	}, proxyFiles(s, "kubelet")...)
}

func kubeletConfig(k spec.Kubelet) string {
	return jsonLine(k.Overlay(spec.Kubelet{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}))
}

// withoutUnset drops what kubeadm writes for fields that are not set or have their default, which is
// half of its kubelet config.
func withoutUnset(k map[string]any) map[string]any {
	unset := map[string]string{
		"logging":          `{"flushFrequency":0,"options":{"json":{"infoBufferSize":"0"},"text":{"infoBufferSize":"0"}},"verbosity":0}`,
		"cgroupDriver":     `"systemd"`, // the node sets it in any case
		"memorySwap":       `{}`,
		"crashLoopBackOff": `{}`,

		"containerRuntimeEndpoint": `""`,
		"healthzBindAddress":       `"127.0.0.1"`,
		"healthzPort":              `10248`,
	}
	k = maps.Clone(k)
	for key, v := range k {
		if inner, ok := v.(map[string]any); ok && (key == "authentication" || key == "authorization" || key == "webhook") {
			k[key] = withoutUnset(inner)
		} else if v == "0s" && key != "cpuCFSQuotaPeriod" || jsonLine(v) == unset[key]+"\n" {
			delete(k, key)
		}
	}
	return k
}
