package render

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/joiner/joiner/spec"
)

// hostile makes text that a shell, YAML, Jinja or joiner's own placeholders
// would act on. What it would run is harmless.
func hostile() *rapid.Generator[string] {
	parts := rapid.SampledFrom([]string{
		"a", "'", `"`, "$(echo x)", "$(:)", "`:`", "$ARCH", "\n", "\n\n", "{{", "}}", "{hash}", endOfFile, "\n" + endOfFile + "\n", "é", "𝄞",
		" ", "\t", "\r", `\`, ";", "&", "*", "#", ": ", "- ", "%s", "%41", "---", "\u0085", "\u2028", "\x7f",
	})
	return rapid.Map(rapid.SliceOfN(parts, 0, 5), func(s []string) string { return strings.Join(s, "") })
}

// TestValuesArriveAsText runs only what writes the files, and the env file.
func TestValuesArriveAsText(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text := func(label string) string { return hostile().Draw(t, label) }
		domain := text("kubelet")
		n := spec.Node{
			Files:      []spec.File{{Path: "/srv/f", Content: text("content"), Mode: "0600"}},
			BeforeJoin: []string{text("hook")},
			Kubelet:    spec.Kubelet{"clusterDomain": domain},
			Proxy:      spec.Proxy{HTTP: "http://p"},
			Artifacts:  spec.Artifacts{Runc: spec.Artifact{URL: "https://m/{arch}"}},
		}
		// Each value is either refused, and put back, or has to arrive.
		for _, value := range []*string{&n.Files[0].Path, &n.Proxy.HTTP, &n.Artifacts.Runc.URL} {
			before, wanted := *value, *value+"/"+text("suffix")+"z"
			*value = wanted
			trial := spec.Node{Files: []spec.File{n.Files[0]}, Proxy: n.Proxy, Artifacts: n.Artifacts}
			if trial.Normalize(nil) != nil {
				*value = before
			}
		}
		file, hook, proxy, url := n.Files[0], n.BeforeJoin[0], n.Proxy.HTTP, n.Artifacts.Runc.URL
		if err := n.Normalize(nil); err != nil {
			t.Fatal(err)
		}
		d, pack := must(New(specFor(n), Options{Token: token})), packing(rapid.IntRange(int(packQuoted), int(packEach)).Draw(t, "packing"))

		dir := must(os.MkdirTemp(root, ""))
		write := writeFiles(d.files, pack)
		sh := exec.Command("sh", "-euc", write+`ARCH=arm64; . ./env
show() { [ "$1" != runc ] || printf '%s\0' "$3"; }
printf '%s\0' "$http_proxy" "$no_proxy"; artifacts show`)
		sh.Dir, sh.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
		out, err := sh.CombinedOutput()
		got := strings.Split(string(out), "\x00")
		if err != nil || len(got) != 4 || got[0] != proxy || !strings.Contains(got[1], ",."+domain+",") || got[2] != strings.Replace(url, "{arch}", "arm64", 1) {
			t.Fatalf("sh gives %q, %v", got, err)
		}

		userdata := []byte(d.cloudConfig(pack))
		if !isASCII(userdata) || !isASCII([]byte(write)) {
			t.Fatal("not ASCII")
		}
		byYAML := written(userdata)
		for _, f := range d.files {
			if bySh, _ := os.ReadFile(filepath.Join(dir, f.Path)); string(bySh) != f.Content || byYAML[StageDir+"/"+f.Path].Content != f.Content {
				t.Fatalf("%q: sh writes %q and cloud-init %q", f, bySh, byYAML[StageDir+"/"+f.Path])
			}
		}
		var kubelet struct{ ClusterDomain string }
		must(0, json.Unmarshal([]byte(byYAML[StageDir+"/kubelet/etc/kubernetes/kubelet.conf.d/20-joiner.conf"].Content), &kubelet))
		arrived := byYAML[StageDir+"/files"+file.Path]
		if kubelet.ClusterDomain != domain || byYAML[StageDir+"/before_join"].Content != hook+"\n" || arrived.Content != file.Content ||
			arrived.Mode != "0600" || must(os.Stat(filepath.Join(dir, "files", file.Path))).Mode() != 0o600 {
			t.Fatalf("a value changed:\n%s", userdata)
		}
	})
}
