package spec

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/joiner/joiner/problem"
)

func TestEveryFaultAtOnce(t *testing.T) {
	_, err := parse(`cluster:
  endpoint: http://api.example.com
  token: hunter2
  certificate_authority_file: ../LICENSE
node:
  node_lables: {a: b}
  node_taints:
    - a=b:NoSchedule
    - a=b:Never
  kubelet:
    maxPods: many
  zone: a
  zone: b
pools:
  gpu: {node_name: GPU_1}
hosts:
  - {host: a, pool: gpus}
  - "b[9:1]"
  - a
`)
	want := [][3]string{
		{"j.yaml:2: cluster.endpoint", "not the address", "https://"},
		{"j.yaml:3: cluster.token", "not a bootstrap token", "kubeadm token create"},
		{"j.yaml:4: cluster.certificate_authority", "neither PEM", "-----BEGIN"},
		{"j.yaml:6: node.node_lables", "unknown key", `"node_labels"`},
		{"j.yaml:9: node.node_taints[1]", `"Never"`, "NoExecute"},
		{"j.yaml:11: node.kubelet.maxPods", `"many"`, "digits"},
		{"j.yaml:13: node.zone", "twice", "keep one"},
		{"j.yaml:15: pools.gpu.node_name", `"GPU_1"`, "lower-case"},
		{"j.yaml:17: hosts[0].pool", "no pool", `"gpu"`},
		{"j.yaml:18: hosts[1]", "backwards", "lower number first"},
		{"j.yaml:19: hosts[2]", "listed twice", "keep one"},
	}
	got := problem.Split(err)
	if len(got) != len(want) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("want %d faults and no secret, got:\n%v", len(want), err)
	}
	for i, p := range got {
		if w := want[i]; p.Place != w[0] || !strings.Contains(p.Cause, w[1]) || !strings.Contains(p.Remedy, w[2]) || !p.Input {
			t.Errorf("got %q, %q, %q; want %q", p.Place, p.Cause, p.Remedy, w)
		}
	}
}

func TestRules(t *testing.T) {
	long := strings.Repeat("a", 63)
	for _, c := range [][2]string{ // keys of node, and the error if any
		{"labels: {a: b}", `did you mean "node_labels"?`},
		{"Zone: a", `did you mean "zone"?`},
		{"proxy: {noproxy: a}", `did you mean "no_proxy"?`},
		{"kubelet: {maxPod: 1}", `did you mean "maxPods"?`},
		{"kubelet: {authentication: {webhok: {}}}", `did you mean "webhook"?`},
		{`kubelet: '{"maxpods": 1}'`, `kubelet.maxpods: unknown key; did you mean "maxPods"?`},
		{`kubelet: '{"maxPods": 1'`, "not valid JSON"},
		{"kubelet: {maxPods: -1}", "negative"},
		{"kubelet: {maxPods: 4294967296}", "in range"},
		{"kubelet: {podPidsLimit: -1}", ""},
		{"kubelet: {syncFrequency: 5}", "not a valid duration"},
		{"kubelet: {failSwapOn: maybe}", "not a boolean"},
		{"kubelet: {featureGates: {A: }}", "empty"},
		{"kubelet: {kubeReserved: {memory: 1GB}}", `kubeReserved.memory: "1GB" is not a valid quantity`},
		{"kubelet: {containerLogMaxSize: 10 Mi}", "not a valid quantity"},
		{"kubelet: {systemReserved: {cpu: 0.5, pid: 100}, evictionHard: {nodefs.available: 5%, memory.available: 1Gi}}", ""},
		{"files: [{path: /a, mode: 420}]", "the mode 0644 in decimal"},
		{"files: [{path: /a, mode: 0420, content: “a”}]", ""},
		{"artifacts: {mirror: 'file://srv/bundle'}", "file:///,"},
		{"kubelet: {providerID: a}", "use provider_id"},
		{"kubelet: {cgroupDriver: cgroupfs}", "follows containerd"},
		{"node_labels: {example.com/" + long + ": " + long + ", empty: }", ""},
		{"node_labels: {a" + long + ": b}", "not a valid key"},
		{"node_labels: {Example.com/a: b}", "not a valid key"},
		{"node_labels: {a/b/c: d}", "not a valid key"},
		{"node_labels: {a: a" + long + "}", "not a valid value"},
		{"node_labels: {a: two words}", "not a valid value"},
		{"node_labels: {a: [b]}", "single value"},
		{"node_labels: {a=b}", "write key: value"},
		{"cloud_config: ./mine.yaml", "not a file's name"},
		{"node_labels: [a=b]", "keys with values"},
		{"zone: a, node_labels: {topology.kubernetes.io/zone: b}", "keep one"},
		{"zone: !secret a", "tags"},
		{"node_taints: ['a:NoExecute', 'a=b:NoSchedule']", ""},
		{"node_taints: [a=b]", "names no effect"},
		{"node_taints: ['-a=b:NoSchedule']", "not a valid key"},
		{"node_taints: ['a=b:NoSchedule', 'a=c:NO_SCHEDULE']", "two values"},
		{"node_name: " + long, ""},
		{"node_name: a" + long, "not a valid node name"},
		{"node_name: a_b", "not a valid node name"},
		{"node_ip: [eth1, 'fd00::/64']", ""},
		{"node_ip: 127.0.0.1", "not a routable"},
		{"node_ip: [10.0.0.1, 10.1.0.0/16]", "each family"},
		{"cloud_provider: aws", "write external"},
		{"provider_id: 'a://{id}'", "not a provider ID"},
		{"artifacts: {runc: {version: 1.4}}", "not a full version"},
		{"artifacts: {runc: {sha256: abc}}", "not a SHA-256"},
		{"artifacts: {runc: {url: 'https://m/{version}/{arch}'}}", ""},
		{"artifacts: {runc: {url: 'https://m/{hash}'}}", "{version} and {arch}"},
		{"artifacts: {mirror: 'ftp://m'}", "not a valid URL"},
		{"proxy: {http: 'proxy:3128'}", "not a valid URL"},
		{"registry_mirrors: {docker.io: ''}", "empty"},
		{"registry_mirrors: {../a: 'https://m'}", "not a registry name"},
		{"files: [{path: etc/a}]", "absolute path"},
		{"files: [{path: /a}, {path: /b/../a}]", "twice"},
		{"files: [{path: /a, mode: 0888}]", "not a file mode"},
		{"before_join: [echo a: b]", "quote it"},
		{"cloud_config: '## template: jinja'", "Jinja"},
		{"cloud_config: [a]", "cloud-config keys"},
		{"cloud_config: {write_files: {path: /a}}", "expected a list"},
	} {
		_, err := parse("node: {" + c[0] + "}")
		wantError(t, c[0], err, c[1])
	}
}

func TestSlipsAreNamed(t *testing.T) {
	long := "node:\n  node_labels:\n" + repeat(50, "    a%d: %d\n")
	for text, part := range map[string]string{
		"node:\nzone: a":                                               "j.yaml:2: zone: unknown key; it belongs directly under node",
		"kubeconfig: a":                                                "it belongs under cluster",
		"node:\n  hosts: [a]":                                          "it belongs at the top level",
		"hosts: [{host: a, port: 22}]":                                 "it belongs under ssh",
		"ssh: {xyzzy: 1}":                                              "the keys here are host_key, jump,",
		"node: {kubelet: {xyzzy: 1}}":                                  "joiner schema lists",
		"node: {proxy: 'http://p'}":                                    "the keys here are http, https, no_proxy",
		"node: {zone:a}":                                               "a space after the colon",
		"node:\n\u00a0\u00a0zone: a":                                   "it holds U+00A0",
		"node: {before_join: [“echo a”]}":                              "curly quotes",
		"node: {before_join: ['“echo a”']}":                            "",
		"hosts: [{zone: a}]":                                           "names no host",
		"hosts: [{host: a, pool: b}]":                                  "define it under pools",
		"{pools: {web: }, hosts: [{host: a, pool: gpu}]}":              "the pools are web",
		"cluster: {token: parse.go}":                                   "use token_file",
		"cluster: {certificate_authority: ../examples/ca.crt}":         "use certificate_authority_file",
		"ssh: {private_key_path: '-----BEGIN RSA PRIVATE KEY----- a'}": "the key itself",

		"clusters: []\ncontexts: []":     "j.yaml: this is a kubeconfig",
		"#cloud-config\nwrite_files: []": "j.yaml: this is a cloud-config",
		"Host a\n  User b":               "an ssh_config goes with -F",

		long + "   b: c\nssh: {}\n":           "j.yaml:53: not valid YAML",
		long + "\tb: c\nssh: {}\n":            "line 53 is indented with a tab",
		long + "    b:c\n    d: e\n":          "line 53 needs a colon and a space",
		"```yaml\nnode: {}\n```\n":            "line 1 is a Markdown fence",
		"hosts: [a, gpu[01:16].dc1]\nssh: {}": "line 1 has a range",
		"s\x00s\x00h\x00:\x00\n\x00":          "save the file as UTF-8",
		"\uFEFFnode:\n  zone: \xe9\n":         "line 2 is not UTF-8",
	} {
		_, err := parse(text)
		wantError(t, text, err, part)
	}
}

func TestSpellingsOfOtherTools(t *testing.T) {
	for theirs, ours := range map[string]string{
		"\t" + `{"node": {"provider_id": "a:\/\/b", "before_join": "echo \ud834\udd1e \"\\"}}`: `node: {provider_id: "a://b", before_join: 'echo 𝄞 "\'}`,
		"node:\n  node_ip: 10.0.0.1, fd00::1":                                                  "node: {node_ip: [10.0.0.1, 'fd00::1']}",
	} {
		if got, want := mustParse(t, theirs), mustParse(t, ours); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", theirs, got.Node)
		}
	}
}

func TestFaultInJSONTextHasItsOwnLine(t *testing.T) {
	_, err := parse("node:\n  kubelet: |\n    {\n    \t\"port\": 1,\n    \t\"maxPod\": 2\n    }\n")
	wantError(t, "JSON text", err, "j.yaml:5: node.kubelet.maxPod: unknown key")
}

func TestLabelValuesAsTyped(t *testing.T) {
	for _, v := range []string{"1.10", "007", "yes", "true", "NO", "null", "1e3", "0x1F", "1_000", "2027-01-04", ""} {
		n := mustParse(t, fmt.Sprintf("node:\n  node_labels:\n    a: %s\n    007: b", v)).Node
		if want := map[string]string{"a": v, "007": "b"}; !maps.Equal(n.Labels, want) {
			t.Errorf("got %q, want %q", n.Labels, want)
		}
	}
}

func TestRestricted(t *testing.T) {
	for key, want := range map[string]bool{
		"node-role.kubernetes.io/worker": true, "kubernetes.io/role": true, "a.k8s.io/b": true,
		ZoneLabel: false, "node.kubernetes.io/pool": false, "notkubernetes.io/a": false, "kubernetes.io": false,
	} {
		if Restricted(key) != want {
			t.Errorf("Restricted(%q) is not %v", key, want)
		}
	}
}

func TestEncodings(t *testing.T) {
	const text = "node:\n  zone: a\n  files:\n  - path: /é\n    content: |\n      one\n      𝄞\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order binary.ByteOrder) string {
		data, _ := binary.Append(nil, order, utf16.Encode([]rune("\uFEFF"+crlf)))
		return string(data)
	}
	want := mustParse(t, text)
	for _, variant := range []string{crlf, "\uFEFF" + crlf, wide(binary.LittleEndian), wide(binary.BigEndian), "---\n" + text + "---\n"} {
		if got := mustParse(t, variant); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", variant, got.Node)
		}
	}
	for bad, part := range map[string]string{
		"node:\n  zone: \xe9\n":                         "line 2 is not UTF-8",
		"node:\n\tzone: a\n":                            "j.yaml:2: not valid YAML",
		"node: {}\n---\nssh: {}":                        "second YAML document",
		"node:\n  zone:\u00a0a\n  region: b\n":          "line 2 has a no-break space",
		"node:\n  zone:\u00a0a\n\n  # c\n  region: b\n": "line 2 has a no-break space",
		"\r\n": "the file is empty",
	} {
		_, err := parse(bad)
		wantError(t, bad, err, part)
	}
}

func TestNamedFiles(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	if err := os.WriteFile(filepath.Join(dir, "token"), []byte("\uFEFF"+token+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := Parse(filepath.Join(dir, "j.yaml"), strings.NewReader("cluster: {token_file: token, kubeconfig: ~/k}"))
	if err != nil || cfg.Cluster.Token != token || cfg.Cluster.Kubeconfig != filepath.Join(home, "k") {
		t.Errorf("got %+v, %v", cfg, err)
	}
}

func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i, i+1)
	}
	return b.String()
}

// pastLimits holds a name, a file and its error.
func pastLimits() [][3]string {
	bomb := "a0: &a0 [x]\n" + repeat(9, "a%[2]d: &a%[2]d ["+strings.Repeat("*a%[1]d,", 9)+"]\n")
	return [][3]string{
		{"size", strings.Repeat("#", MaxFileSize+1), "larger than 2 MiB"},
		{"nesting", strings.Repeat("[", MaxDepth+2) + strings.Repeat("]", MaxDepth+2), "32 levels"},
		{"endless nesting", strings.Repeat("[", MaxFileSize), "depth"},
		{"alias to parent", "node: &a {<<: *a}", "32 levels"},
		{"alias bomb", bomb, "aliases expanded"},
		{"alias bomb in text", fmt.Sprintf("node: {cloud_config: %q}", bomb), "aliases expanded"},
		{"long aliases", "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 17) + "]", "aliases expanded"},
		{"exponent", "node: {kubelet: {reservedMemory: [{limits: {memory: 1e-99999999}}]}}", "not a valid quantity"},
		{"unknown keys", "node:\n kubelet:\n" + repeat(20_000, "  key%d: %d\n"), "key19999: unknown key"},
		{"range", "hosts: ['a[0:999999999]']", "more than 20000 hosts"},
		{"ranges together", "hosts: ['a[1:20000]', b]", "more than 20000 hosts"},
		{"ranges multiplied", "hosts:\n" + repeat(200, "- a%d[1:20000]b%d[1:2]\n"), "more than 20000 hosts"},
	}
}

func TestLimits(t *testing.T) {
	for _, c := range pastLimits() {
		_, err := parse(c[1])
		wantError(t, c[0], err, c[2])
	}
	mustParse(t, strings.Repeat("#", MaxFileSize))
	mustParse(t, "hosts: ['a[1:20000]']")
}

func BenchmarkLimits(b *testing.B) {
	for _, c := range pastLimits() {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				_, _ = parse(c[1])
			}
		})
	}
}

func BenchmarkTenThousandHosts(b *testing.B) {
	text := "node: {region: a}\npools: {gpu: {kubelet: {maxPods: 9}}}\nhosts:\n" +
		repeat(10_000, "- {host: h%d.dc1, pool: gpu, zone: z%d, ssh: {port: 2222}}\n")
	for b.Loop() {
		if machines, _ := mustParse(b, text).Machines(nil); len(machines) != 10_000 {
			b.Fatal(len(machines))
		}
	}
}

// TestParseNeverPanics puts values of every shape under the real keys.
func TestParseNeverPanics(t *testing.T) {
	scalar := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "~", "a", "-1", "*x", "&x {}", "!!binary a", "'{'", "'a[1:2]'", "{<<: [a]}", "{[a]: b}"}))
	var shape func(t *rapid.T, typ reflect.Type) string
	shape = func(t *rapid.T, typ reflect.Type) string {
		switch kind := typ.Kind(); {
		case rapid.IntRange(0, 7).Draw(t, "odd") == 7:
			return "[" + scalar.Draw(t, "item") + "]"
		case kind == reflect.Slice:
			return "[" + shape(t, typ.Elem()) + "]"
		case kind == reflect.Map:
			return "{maxPods: " + shape(t, typ.Elem()) + "}"
		case kind == reflect.Struct:
			f := rapid.SampledFrom(reflect.VisibleFields(typ)).Draw(t, "field")
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return "{" + strings.TrimSuffix(name, "_file") + ": " + shape(t, f.Type) + "}"
		}
		return scalar.Draw(t, "value")
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			_, err := parse(shape(t, reflect.TypeFor[Config]()))
			for _, p := range problem.Split(err) {
				if !p.Input || !strings.HasPrefix(p.Place, "j.yaml") {
					t.Fatalf("not a fault of the file: %v", p)
				}
			}
		}
	})
}
