package render

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
	"github.com/joiner/joiner/templates"
)

const (
	containerdSocket = "unix:///run/containerd/containerd.sock"
	mirrorsDir       = "/etc/containerd/certs.d"
)

func containerdFiles(s *spec.Spec, h Host, gpu gpuPlan) ([]File, error) {
	files := proxyFiles(s, "containerd")
	if !h.TheirContainerd {
		files = append(files, File{Path: "containerd" + units + "containerd.service", Content: templates.Text("files/containerd.service")})
	}
	config := templates.Text("files/containerd.toml")
	if h.ContainerdConfig != nil {
		config = *h.ContainerdConfig
	}
	if gpu.blind {
		withGPU, err := EditContainerd(config, s.Node, true)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Path: "gpu.toml", Content: withGPU})
	}
	edited, err := EditContainerd(config, s.Node, gpu.Runtime)
	if h.ContainerdConfig == nil || edited != config {
		files = append(files, File{Path: "containerd-config" + ContainerdConfigFile, Mode: h.ContainerdConfigMode, Content: edited})
	}
	return files, err
}

// mirrorFiles are private because a mirror's URL may hold a password.
func mirrorFiles(mirrors map[string][]string) []File {
	var files []File
	for _, registry := range slices.Sorted(maps.Keys(mirrors)) {
		var text string
		for i, url := range mirrors[registry] {
			if slices.Index(mirrors[registry], url) == i {
				// The URL is printable ASCII, for which Go and TOML quote alike.
				text += fmt.Sprintf("[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", url) + when(strings.Contains(url, "/v2/"), "override_path = true\n")
			}
		}
		if text != "" {
			files = append(files, File{"host" + mirrorsDir + "/" + registry + "/hosts.toml", private, text})
		}
	}
	return files
}

var (
	disabledPlugins = regexp.MustCompile(`(?m)^\s*disabled_plugins\s*=\s*\[[^\]]*\]`)
	systemdCgroup   = regexp.MustCompile(`(?m)^[^#\n]*SystemdCgroup\s*=\s*true`)
	criPlugin       = regexp.MustCompile(`["'](cri|io\.containerd\.grpc\.v1\.cri|io\.containerd\.cri\.v1\.\w+)["']\s*,?[ \t]*`)
)

// EditContainerd returns config with the fewest edits that the node needs: CRI
// on, its sandbox image, its mirrors and, if asked, the NVIDIA runtime. Comments
// and layout stay: the edits are made in the text, and then checked against the parsed result.
func EditContainerd(config string, n spec.Node, nvidia bool) (string, error) {
	byHand := func(why any) (string, error) {
		return "", problem.New("cannot edit %s: %v", ContainerdConfigFile, why).Try("turn CRI on and set the sandbox image, registry config_path and NVIDIA runtime that you need there by hand")
	}
	want := map[string]any{}
	text := disabledPlugins.ReplaceAllStringFunc(config, func(list string) string { return criPlugin.ReplaceAllString(list, "") })
	if strings.TrimSpace(text) == "" && (nvidia || n.SandboxImage != "" || len(n.RegistryMirrors) > 0) {
		text = "version = 2\n"
	}
	if err := toml.Unmarshal([]byte(text), &want); err != nil {
		return byHand(err)
	}

	plugin, sandbox := "cri", []string{"sandbox_image"}
	version, _ := want["version"].(int64)
	if version == 2 {
		plugin = "io.containerd.grpc.v1.cri"
	} else if version > 2 {
		plugin, sandbox = "io.containerd.cri.v1.images", []string{"pinned_images", "sandbox"}
	}
	set := func(value any, path ...string) {
		path = append([]string{"plugins", plugin}, path...)
		tablePath, key := path[:len(path)-1], path[len(path)-1]
		if t := table(want, tablePath...); t[key] != value {
			t[key] = value
			text = setKey(text, tablePath, key, value)
		}
	}
	if n.SandboxImage != "" {
		set(n.SandboxImage, sandbox...)
	}
	if len(n.RegistryMirrors) > 0 {
		registry := table(want, "plugins", plugin, "registry")
		if inline, _ := registry["mirrors"].(map[string]any); len(inline) > 0 {
			return byHand("it has registry.mirrors, which containerd does not allow beside config_path")
		}
		if dirs, _ := registry["config_path"].(string); !slices.Contains(strings.Split(dirs, ":"), mirrorsDir) {
			set(strings.TrimPrefix(dirs+":"+mirrorsDir, ":"), "registry", "config_path")
		}
	}
	if version > 2 {
		plugin = "io.containerd.cri.v1.runtime"
	}
	// A runtime that the toolkit or its operator has set up is left as it is.
	if nvidia && !strings.Contains(text, "nvidia-container-runtime") {
		runtime := []string{"containerd", "runtimes", "nvidia"}
		set("io.containerd.runc.v2", append(runtime, "runtime_type")...)
		set("/usr/bin/nvidia-container-runtime", append(runtime, "options", "BinaryName")...)
		set(systemdCgroup.MatchString(text), append(runtime, "options", "SystemdCgroup")...)
		if version <= 2 { // on by default from containerd 2
			set(true, "enable_cdi")
		}
	}
	if nvidia && n.NVIDIA.IsDefaultRuntime() {
		set("nvidia", "containerd", "default_runtime_name")
	}

	got := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
		return byHand("its layout is unusual")
	}
	return text, nil
}

// table returns the table at path, and makes it if need be.
func table(t map[string]any, path ...string) map[string]any {
	for _, name := range path {
		inner, _ := t[name].(map[string]any)
		if inner == nil {
			inner = map[string]any{}
			t[name] = inner
		}
		t = inner
	}
	return t
}

// setKey sets a key under its table's header, which it appends if there is none.
func setKey(text string, tablePath []string, key string, value any) string {
	header := map[string]any{}
	table(header, tablePath...)
	entry := fmt.Sprintf("%s = %#v\n", key, value) // a bool, or a string of plain characters
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n")+"\n", "\n")
	start := slices.IndexFunc(lines, func(line string) bool {
		var parsed map[string]any
		return toml.Unmarshal([]byte(line), &parsed) == nil && reflect.DeepEqual(parsed, header)
	})
	if start < 0 {
		names := slices.Clone(tablePath)
		names[1] = strconv.Quote(names[1])
		return strings.Join(lines, "") + "\n[" + strings.Join(names, ".") + "]\n" + entry
	}
	for i := start + 1; i < len(lines) && !strings.HasPrefix(strings.TrimSpace(lines[i]), "["); i++ {
		if name, _, _ := strings.Cut(lines[i], "="); strings.TrimSpace(name) == key {
			lines[i] = name[:strings.Index(name, key)] + entry
			return strings.Join(lines, "")
		}
	}
	return strings.Join(slices.Insert(lines, start+1, entry), "")
}
