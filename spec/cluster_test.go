package spec

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseVersion(t *testing.T) {
	for in, want := range map[string]string{
		"1.34": "1.34", "v1.35": "1.35", "1.33.x-cfke.x": "1.33", "1.30.5-k3s1": "1.30.5", "v1.34.1+k3s1": "1.34.1",
		"1.31.5-gke.1023000": "1.31.5", "v1.36.0-rc.1": "1.36.0-rc.1",
		"1": "", "latest": "", "2.0": "", "1.34.03": "", "1,34": "",
	} {
		if got, err := ParseVersion(in); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestParseEndpoint(t *testing.T) {
	for in, want := range map[string]string{
		"192.0.2.1": "https://192.0.2.1:443", "HTTPS://API.example.com:6443/": "https://api.example.com:6443",
		"fd00:0::1": "https://[fd00::1]:443", "[fd00::1]:6443": "https://[fd00::1]:6443", "a/k8s/c-1": "https://a:443/k8s/c-1",
		"http://a": "", "u:p@a": "", "a:0": "", "a:65536": "", "a/?b": "", "a/$(b)": "",
	} {
		if got, err := ParseEndpoint(in); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestJoinCommand(t *testing.T) {
	pin := strings.Repeat("ab", 32)
	hash := "--discovery-token-ca-cert-hash sha256:" + pin
	line := "kubeadm join 192.0.2.1:6443 --token " + token + " " + hash
	want := JoinCommand{"https://192.0.2.1:6443", token, []string{pin}}
	for _, yaml := range []string{
		line,
		"$ sudo /usr/bin/" + line + " --v=5",
		"|\r\n    " + strings.ReplaceAll(line, " --", " \\\r\n    \t--") + " \r\n",
		strings.ReplaceAll(line, " --", " \\\n      --"),
		strings.ReplaceAll(line, " ", "\u00a0"),
		strings.ReplaceAll(line, " --", " \\\n    > --"),
		strings.Replace(strings.ReplaceAll(line, "--", "–"), token, "“"+token+"”", 1),
		`kubeadm join --token="` + token + `" ` + hash + " 192.0.2.1:6443",
	} {
		got, err := ParseJoinCommand(mustParse(t, "cluster:\n  join_command: "+yaml).Cluster.JoinCommand)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %v, %v", yaml, got, err)
		}
	}
	for command, part := range map[string]string{
		"kubeadm init":                   "not a kubeadm join",
		line + " --control-plane":        "control-plane node",
		line + " --node-name a":          `"node-name"`,
		line[:len(line)-1]:               "64 hex digits",
		strings.TrimSuffix(line, hash):   "cannot be verified",
		"kubeadm join 192.0.2.1 " + hash: "--token",
	} {
		_, err := ParseJoinCommand(command)
		wantError(t, command, err, part)
	}
}

func TestSourceOnTopReplacesTheOther(t *testing.T) {
	for _, c := range [][3]Cluster{
		{{Kubeconfig: "k", Token: "t", Version: "v"}, {JoinCommand: "j"}, {JoinCommand: "j", Version: "v"}},
		{{JoinCommand: "j", BearerToken: "b"}, {Context: "c"}, {Context: "c"}},
	} {
		if got := c[0].Overlay(c[1]); !reflect.DeepEqual(got, c[2]) {
			t.Errorf("got %+v, want %+v", got, c[2])
		}
	}
}
