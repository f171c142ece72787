package spec

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/joiner/joiner/problem"
)

const (
	oldestMinor    = 30 // the first Kubernetes whose kubelet reads --config-dir by default
	supportedMinor = 32 // the oldest that the tests run
)

var kubernetesVersion = regexp.MustCompile(`^v?(1\.[1-9]\d{0,2})(?:(\.(?:0|[1-9]\d{0,2}))|\.x)?(-(?:alpha|beta|rc)\.\d+$)?([-+][\w.+-]+)?$`)

// ParseVersion returns the upstream release that a vendor's spelling stands
// for: 1.34.3, or 1.34 when it names no patch.
func ParseVersion(s string) (string, error) {
	m := kubernetesVersion.FindStringSubmatch(s)
	if m == nil {
		return "", problem.New("%q is not a Kubernetes version", s).Try("write one such as 1.34 or 1.34.3")
	}
	if m[2] == "" {
		return m[1], nil
	}
	return m[1] + m[2] + m[3], nil
}

// Minor returns 34 for 1.34 and 1.34.3.
func Minor(version string) int {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return minor
}

// HasPatch reports whether the version names one release.
func HasPatch(version string) bool { return strings.Count(version, ".") > 1 }

// CheckSkew says why a kubelet cannot join an API server, given their versions.
func CheckSkew(kubelet, server string) error {
	switch k, s := Minor(kubelet), Minor(server); {
	case k > s:
		return problem.Invalid("", "kubelet %s is newer than the API server (%s)", kubelet, server).Try("upgrade the control plane first, or ask for 1.%d", s)
	case k < s-3:
		return problem.Invalid("", "kubelet %s is more than three minor versions behind the API server (%s)", kubelet, server).Try("ask for 1.%d or newer", s-3)
	case k < oldestMinor:
		return problem.Invalid("", "Kubernetes %s is too old for joiner", kubelet).Try("use 1.%d or newer", supportedMinor)
	}
	return nil
}

// VersionNote returns a caution about a kubelet version that may work, or "".
func VersionNote(kubelet string) string {
	if Minor(kubelet) >= supportedMinor {
		return ""
	}
	return fmt.Sprintf("joiner is not tested with Kubernetes %s; it supports 1.%d and newer", kubelet, supportedMinor)
}
