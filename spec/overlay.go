package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Overlay returns n with top laid over it; both must be normalized, and neither
// is changed. Labels, taints, files, mirrors and kubelet keys are merged one by
// one, commands and cloud-config lists are joined, and other values replaced.
func (n Node) Overlay(top Node) Node {
	n.Name = cmp.Or(top.Name, n.Name)
	n.Labels = overlayMap(n.Labels, top.Labels)
	n.Taints = overlayList(n.Taints, top.Taints, Taint.ID)
	if len(top.IP) > 0 {
		n.IP = top.IP
	}
	n.Kubelet = n.Kubelet.Overlay(top.Kubelet)
	n.SandboxImage = cmp.Or(top.SandboxImage, n.SandboxImage)
	n.Artifacts.Mirror = cmp.Or(top.Artifacts.Mirror, n.Artifacts.Mirror)
	for name, above := range top.Artifacts.ByName() {
		// A checksum belongs to its version and URL, so the three move together.
		if *above != (Artifact{}) {
			*n.Artifacts.ByName()[name] = *above
		}
	}
	n.CloudProvider = cmp.Or(top.CloudProvider, n.CloudProvider)
	n.ProviderID = cmp.Or(top.ProviderID, n.ProviderID)
	n.Proxy.HTTP = cmp.Or(top.Proxy.HTTP, n.Proxy.HTTP)
	n.Proxy.HTTPS = cmp.Or(top.Proxy.HTTPS, n.Proxy.HTTPS)
	n.Proxy.NoProxy = overlayList(n.Proxy.NoProxy, top.Proxy.NoProxy, strings.ToLower)
	n.RegistryMirrors = overlayMap(n.RegistryMirrors, top.RegistryMirrors)
	n.Files = overlayList(n.Files, top.Files, func(f File) string { return f.Path })
	n.BeforeJoin = slices.Concat(n.BeforeJoin, top.BeforeJoin)
	n.AfterJoin = slices.Concat(n.AfterJoin, top.AfterJoin)
	n.CloudConfig = n.CloudConfig.overlay(top.CloudConfig)
	n.NVIDIA = n.NVIDIA.overlay(top.NVIDIA)
	n.InstallNVIDIADrivers = cmp.Or(top.InstallNVIDIADrivers, n.InstallNVIDIADrivers)
	return n
}

func overlayMap[M ~map[string]V, V any](below, above M) M {
	if len(above) == 0 {
		return below
	}
	out := make(M, len(below)+len(above))
	maps.Copy(out, below)
	maps.Copy(out, above)
	return out
}

// overlayList merges by id, and sorts by it. below must be such a result.
func overlayList[T any](below, above []T, id func(T) string) []T {
	if len(above) == 0 {
		return below
	}
	byID := map[string]T{}
	for _, v := range slices.Concat(below, above) {
		byID[id(v)] = v
	}
	var out []T
	for _, key := range slices.Sorted(maps.Keys(byID)) {
		out = append(out, byID[key])
	}
	return out
}
