package bootstrap

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/render"
	"github.com/joiner/joiner/spec"
	"github.com/joiner/joiner/templates"
)

const haveDir = "/var/lib/joiner/have/"

// state is what ssh/probe.sh reports of a host.
type state struct {
	values map[string][]string
	skew   time.Duration // of the host's clock against the cluster's
	record *spec.Record  // nil until a join has succeeded
	cert   *x509.Certificate
	// written tells, for each file that joiner wrote, how it differs: "" if not at all.
	written map[string]string
	modes   map[string]string // of those files and of containerd's config, in octal
}

// probe runs one command on the host. It also refreshes j.Hardware.
func (j *job) probe(ctx context.Context) (*state, error) {
	var operator *cluster.Client
	askNode := ""
	if c := j.fleet.Cluster; c != nil {
		if operator = c.Operator; operator == nil {
			askNode = "1"
		}
	}
	script := "[ ! -f " + j.probePath() + " ] || echo nvml-probe\n" + hwdetect.Script(j.probePath())
	if !j.onlyHardware {
		script = "ASK_NODE=" + askNode + "\n" + templates.Text("node/lib.sh", "ssh/as_node.sh", "ssh/intact.sh", "ssh/probe.sh") + script
	}

	s := &state{values: map[string][]string{}}
	err := j.scriptOnce(ctx, script, func(key, value string) bool {
		if seconds, err := strconv.ParseInt(value, 10, 64); key == "time" && err == nil {
			s.skew = time.Unix(seconds, 0).Sub(operator.Now())
		}
		s.values[key] = append(s.values[key], value)
		return true
	})
	if err != nil {
		return nil, err
	}
	if certs, err := certutil.ParseCertsPEM([]byte(s.file("cert"))); err == nil {
		s.cert = certs[0]
	}
	// A spec that a power cut has emptied is as good as none.
	if data := []byte(s.file("spec")); json.Valid(data) {
		if s.record, err = spec.ParseRecord(data); err != nil {
			return nil, err
		}
	}
	s.compareFiles()
	j.Hardware = hwdetect.Parse(s.values["hw"])
	return s, nil
}

func (s *state) has(key string) bool { return s.values[key] != nil }

func (s *state) value(key string) string {
	if !s.has(key) {
		return ""
	}
	return s.values[key][0]
}

func (s *state) file(key string) string {
	if !s.has(key) {
		return ""
	}
	return strings.Join(s.values[key], "\n") + "\n"
}

var taggedSum = regexp.MustCompile(`^\((.*)\) = (\w+)$`)

func (s *state) compareFiles() {
	lines := slices.Clone(s.values["SHA256"])
	// sha256sum marks a line in which it has doubled backslashes.
	for _, line := range s.values[`\SHA256`] {
		lines = append(lines, strings.ReplaceAll(line, `\\`, `\`))
	}
	sums := map[string]string{}
	for _, line := range lines {
		if m := taggedSum.FindStringSubmatch(line); m != nil {
			sums[m[1]] = m[2]
		}
	}
	s.modes = map[string]string{}
	for _, line := range s.values["mode"] {
		mode, path, _ := strings.Cut(line, " ")
		s.modes[path] = mode
	}
	s.written = map[string]string{}
	for own, sum := range sums {
		staged, ok := strings.CutPrefix(own, haveDir)
		if !ok {
			continue
		}
		switch path := installedPath(staged); {
		case sums[path] == "":
			s.written[path] = "is missing"
		case sums[path] != sum:
			s.written[path] = "was edited"
		case s.modes[path] != s.modes[own]:
			s.written[path] = "has another mode"
		default:
			s.written[path] = ""
		}
	}
}

// installedPath turns a document's GROUP/PATH into /PATH.
func installedPath(staged string) string {
	_, path, _ := strings.Cut(staged, "/")
	return "/" + path
}

// owned reports whether joiner has at least begun to set up the kubelet.
func (s *state) owned() bool {
	_, ok := s.written[render.CAFile]
	return ok || s.record != nil
}

// working reports whether the kubelet has been a member of a cluster.
func (s *state) working() bool { return s.has("kubeconfig") && s.cert != nil }

func (s *state) nodeName() string {
	if s.cert == nil {
		return ""
	}
	return strings.TrimPrefix(s.cert.Subject.CommonName, "system:node:")
}

func (s *state) active(unit string) bool { return slices.Contains(s.values["active"], unit) }

// pin returns the build of an artifact that the host has, or "". A kubelet that
// someone else installed, or upgraded by hand, counts by its own word.
func (s *state) pin(name string) string {
	pin := ""
	for _, line := range s.values["pin"] {
		if rest, ok := strings.CutPrefix(line, name+" "); ok {
			pin = rest
		}
	}
	actual, err := spec.ParseVersion(strings.TrimPrefix(s.value("kubelet-version"), "Kubernetes "))
	if name == artifacts.Kubelet && err == nil && (pin == "" || artifacts.Newer(actual, artifacts.PinVersion(pin))) {
		return actual
	}
	return pin
}

// drift lists how the host has left the state in which joiner put it.
func (s *state) drift(now time.Time) []string {
	var found []string
	for _, path := range slices.Sorted(maps.Keys(s.written)) {
		// Others may edit containerd's config; plan checks what it needs of it.
		if how := s.written[path]; how != "" && (path != render.ContainerdConfigFile || how == "is missing" && !s.has("theirs")) {
			found = append(found, path+" "+how)
		}
	}
	for _, name := range s.values["broken"] {
		found = append(found, "a binary of "+name+" is missing or was replaced")
	}
	for _, name := range []string{"containerd", "kubelet"} {
		if !s.active(name) {
			found = append(found, name+" is not running")
		}
	}
	if !s.has("kubelet-enabled") {
		found = append(found, "kubelet would not start at boot")
	}
	if !s.working() || now.After(s.cert.NotAfter) {
		found = append(found, "the kubelet has no valid certificate")
	}
	if s.has("restart") || s.has("staged") || !strings.Contains(s.file("state"), "\nresult=joined\n") {
		found = append(found, "the last run failed or has not ended")
	}
	return found
}

// refusal says why joiner must leave the host alone.
func (s *state) refusal(facts spec.Facts) error {
	switch ca := s.file("ca"); {
	case !s.has("systemd"):
		return problem.New("the host does not run systemd").Try("use Ubuntu 22.04, Debian 12, EL 9 or newer")
	case s.has("control-plane"):
		return problem.New("this is a control-plane host").Try("leave it out")
	case s.written[render.CAFile] == "" && ca != "" && !spec.SameCA(ca, facts.CA), s.written[render.CAFile] != "" && !s.signedBy(facts.CA):
		return problem.New("the host belongs to another cluster").Try("name that cluster, or reset the host from it first")
	}
	return nil
}

// signedBy is for a host whose ca.crt cannot be trusted to tell its cluster.
func (s *state) signedBy(ca string) bool {
	certs, _ := certutil.ParseCertsPEM([]byte(ca))
	return s.cert == nil || slices.ContainsFunc(certs, func(c *x509.Certificate) bool { return s.cert.CheckSignatureFrom(c) == nil })
}

// maxSkew is how far new certificates are dated back.
const maxSkew = 5 * time.Minute

func (s *state) checkClock() error {
	if s.skew.Abs() < maxSkew {
		return nil
	}
	direction := "ahead"
	if s.skew < 0 {
		direction = "behind"
	}
	return problem.New("the host's clock is %s", fmt.Sprint(s.skew.Abs().Round(time.Minute), " ", direction)).Try("synchronise it, for example with timedatectl set-ntp true")
}
