package joiner_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/joiner/joiner/"

// layers lists every package, lowest first. One may import only from layers below
// its own. See docs/architecture.md.
var layers = [][]string{
	{"problem", "templates"},
	{"spec", "bootstrap/remote"},
	{"artifacts", "hwdetect"},
	{"render", "cluster", "hwdetect/nvml"},
	{"bootstrap"},
	{"internal/cli", "internal/tfprovider"},
	{"cmd/joiner", "cmd/joiner-nvml", "cmd/terraform-provider-joiner", "internal/dist"},
}

// forTests are the folders that the product never imports.
var forTests = []string{"e2e", "internal/gputest", "internal/lab"}

func TestImportsPointOneWay(t *testing.T) {
	layer := func(name string) int {
		return slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, name) })
	}
	for name, imports := range list(t, "Imports") {
		if slices.ContainsFunc(forTests, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }) {
			continue
		}
		if layer(name) < 0 {
			t.Errorf("%s is in no layer", name)
			continue
		}
		for _, path := range imports {
			if other, ours := strings.CutPrefix(path, module); ours && (layer(other) < 0 || layer(other) >= layer(name)) {
				t.Errorf("%s imports %s, which is not below it", name, other)
			}
		}
	}
}

func TestWhatIsNotLinked(t *testing.T) {
	deps := list(t, "Deps")
	for name, unwanted := range map[string][]string{
		"bootstrap/remote":              {"k8s.io/"},
		"cmd/joiner":                    {"hashicorp/terraform-", "hashicorp/go-plugin", "google.golang.org/grpc", "go-nvml", "cobra/doc"},
		"cmd/joiner-nvml":               {"k8s.io/"},
		"cmd/terraform-provider-joiner": {"go-nvml"},
	} {
		if len(deps[name]) == 0 {
			t.Errorf("there is no package %s", name)
		}
		for _, part := range unwanted {
			if i := slices.IndexFunc(deps[name], func(path string) bool { return strings.Contains(path, part) }); i >= 0 {
				t.Errorf("%s links %s", name, deps[name][i])
			}
		}
	}
}

func TestOnlyNVMLUsesCgo(t *testing.T) {
	for name, imports := range list(t, "Imports") {
		cgo := slices.ContainsFunc(imports, func(path string) bool { return path == "C" || strings.Contains(path, "go-nvml") })
		if cgo != (name == "hwdetect/nvml") {
			t.Errorf("%s: uses cgo is %t", name, cgo)
		}
	}
}

// list returns a field of go list for each package, as built for Linux with cgo.
func list(t *testing.T, field string) map[string][]string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{.Dir}}{{"\t"}}{{join .`+field+` " "}}`, "./...")
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=1"), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		head, values, _ := strings.Cut(line, "\t")
		path, dir, _ := strings.Cut(head, " ")
		// go test reuses a result until a file or folder that the test opened changes.
		if _, err := os.ReadDir(dir); err != nil {
			t.Fatal(err)
		}
		if name, ok := strings.CutPrefix(path, module); ok {
			packages[name] = strings.Fields(values)
		}
	}
	return packages
}
