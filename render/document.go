// Package render turns a spec into a document, which is the files of one run
// of the node program, and a document into userdata or a shell script.
package render

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
	"github.com/joiner/joiner/templates"
)

// DefaultWait is how long the node program waits for one thing by default.
const DefaultWait = 5 * time.Minute

// StageDir is where a document's files lie while the node program runs.
const StageDir = "/var/lib/joiner/next"

// Files on a host that apply also looks at.
const (
	CAFile               = "/etc/kubernetes/pki/ca.crt"
	KubeletConfigFile    = "/var/lib/kubelet/config.yaml"
	ContainerdConfigFile = "/etc/containerd/config.toml"
	// GPULabelsFile holds the labels that come from the hardware.
	GPULabelsFile = "/var/lib/kubelet/joiner-gpu.env"
)

// The files of a document that are read back from it.
const (
	programFile   = "join"
	recordFile    = "spec.json"
	bootstrapFile = "bootstrap"
	caFile        = "kubelet" + CAFile
	kubeletFile   = "kubelet" + KubeletConfigFile
)

// File is a file of a document.
type File struct {
	// Path is relative to StageDir. GROUP/PATH is installed at /PATH, and a change
	// to it restarts the service that the group's name begins with, if any.
	Path    string
	Mode    string // octal; empty for 0644
	Content string
}

// Document is all that one run of the node program needs.
type Document struct {
	files []File // all but the program
	steps []step
	hash  string
	own   spec.CloudConfig
	// support is shell that the steps need besides their own files.
	support string
}

// Options are the inputs of a document besides the spec. None moves the hash.
type Options struct {
	// Token is the bootstrap token. A host that has its certificate needs none.
	Token string
	// Wait limits each wait of the program, such as for the API server or for one
	// download to start working. Zero means DefaultWait.
	Wait time.Duration
	// Hardware, for userdata, describes the machine that will boot it.
	Hardware *hwdetect.Inventory
	// Host is the zero value for userdata.
	Host Host
}

// Host is what apply has learnt about a host and decided for it.
type Host struct {
	Name    string // the node's name, if it is settled
	Owned   bool   // joiner has worked on this host, or adopts it
	Renew   bool   // the kubelet's certificate has expired
	Repoint bool   // the API server's address has changed
	// NewUnits says that systemd knows neither containerd nor the kubelet.
	NewUnits bool
	// Undo makes a failed run go back to the node as it was, and WasReady makes
	// a Node that does not turn Ready again a failure.
	Undo, WasReady bool
	Artifacts      []artifacts.Artifact // in place of artifacts.Select
	Bundled        bool                 // the artifacts have been uploaded
	Images         []string             // digests of uploaded image archives
	// TheirContainerd says that the host has a containerd of its own.
	TheirContainerd bool
	// ContainerdConfig is the host's config.toml if others have written to it. It
	// is then edited, not replaced.
	ContainerdConfig     *string
	ContainerdConfigMode string
	GPU                  *GPU // nil for userdata
	// SetLabels and RemoveLabels are for the node to apply, where no operator can.
	SetLabels    map[string]string
	RemoveLabels []string
}

// A step is a function of the node program.
type step struct {
	name, file string
	when       bool
	looks      bool // it changes nothing outside the staging folder
}

// New returns the document for a spec.
func New(s *spec.Spec, o Options) (*Document, error) {
	n, h := s.Node, o.Host
	gpu, err := planGPU(n, o)
	if err != nil {
		return nil, err
	}
	if h.Artifacts == nil {
		h.Artifacts = artifacts.Select(s)
	}
	o.Wait = cmp.Or(o.Wait, DefaultWait)
	version := h.Artifacts[0].Version
	if err := spec.CheckSkew(version, s.Cluster.Version); err != nil {
		return nil, err
	}
	config := s.Cluster.Kubelet.Overlay(n.Kubelet)
	ipv6 := slices.Contains(n.IPFamilies(), 6) || strings.Contains(strings.Join(s.Cluster.PodRanges, ""), ":")

	d := &Document{own: n.CloudConfig, hash: s.Hash(), support: when(h.Owned || gpu.install, templates.Text("ssh/intact.sh"))}
	if gpu.install || gpu.label {
		d.support += hwdetect.Lookup(Pins(n))
	}
	// While only its driver is prepared, a working node's files stay as they are.
	installs := !gpu.Prepare || !h.Undo
	// A new kubelet's unit brings containerd up with it, sooner than two calls would.
	together := h.NewUnits && !h.Bundled
	d.steps = slices.DeleteFunc([]step{
		{"preflight", "node/preflight.sh", true, true},
		{"claim", "node/claim.sh", !h.Owned, true},
		{"needs", "node/needs.sh", containerdNeeds(n) != "" && !h.TheirContainerd, true},
		{"gpu_check", "node/gpu_driver.sh", gpu.install, true},
		{"cgroups", "node/cgroups.sh", config["failCgroupV1"] == true || spec.Minor(version) >= 35 && config["failCgroupV1"] != false, true},
		{"tools", "node/tools.sh", true, false},
		{"snapshot", "ssh/undo.sh", h.Undo && installs, false},
		{"before_join", "node/hooks.sh", len(n.BeforeJoin) > 0 && installs, false},
		{"node_ip", "node/node_ip.sh", len(n.IP) > 0, true},
		{"provider_id", "node/provider_id.sh", n.ProviderID != "", true},
		{"reach", "node/reach.sh", true, true},
		{"checks", "node/lib.sh", true, true},
		{"version", "node/version.sh", !spec.HasPatch(version), true},
		{"gpu_install", "node/gpu_driver.sh", gpu.install, false},
		{"download", "node/download.sh", true, false},
		{"configure", "node/configure.sh", true, true},
		{"ipv6", "node/ipv6.sh", ipv6, true},
		{"snapshot_binaries", "ssh/undo.sh", h.Undo && installs, false},
		{"rebase", "ssh/prune.sh", h.Owned && installs, false},
		{"install", "node/install.sh", installs, false},
		{"prune", "ssh/prune.sh", h.Owned && installs, false},
		{"repoint", "ssh/prune.sh", h.Repoint && installs, false},
		{"host", "node/host.sh", installs, false},
		{"serving_cert", "ssh/serving_cert.sh", h.NewUnits && config["tlsCipherSuites"] == nil, false},
		{"gpu_load", "node/gpu_driver.sh", gpu.install, false},
		{"pause", "ssh/pause.sh", gpu.Prepare, false},
		{"gpu_label", "node/gpu_label.sh", gpu.label, false},
		{"units", "node/start.sh", !h.NewUnits, false},
		{"unpack", "node/install.sh", true, false},
		{"link", "ssh/link.sh", h.NewUnits, false},
		{"runtime", "node/start.sh", !together, false},
		{"images", "ssh/images.sh", h.Bundled, false},
		{"kubelet", "node/start.sh", true, false},
		{"runtime", "node/start.sh", together, false},
		{"plugins", "node/install.sh", true, false},
		{"register", "node/start.sh", true, false},
		{"ready", "ssh/ready.sh", h.WasReady, false},
		{"after_join", "node/hooks.sh", len(n.AfterJoin) > 0, false},
	}, func(s step) bool { return !s.when })

	runtime, err := containerdFiles(s, h, gpu)
	if err != nil {
		return nil, err
	}
	d.files = slices.Concat([]File{
		{"env", private, environment(s, d.hash, o.Wait, h, gpu)},
		{bootstrapFile, private, bootstrapConfig(s.Cluster.Endpoint, o.Token)},
		{recordFile, private, string(s.Record())},
	}, hostFiles(s), gpu.files(), runtime, kubeletFiles(s))
	return d, d.addUsers(n)
}

// private is the mode of a file that may hold a secret.
const private = "0600"

// addUsers adds the user's files and hooks.
func (d *Document) addUsers(n spec.Node) error {
	taken := map[string]bool{
		"/var/lib/joiner": true, GPULabelsFile: true, unitPath: true, ContainerdConfigFile: true,
		"/etc/kubernetes/kubelet.conf": true, "/etc/kubernetes/kubelet.conf.d/10-host.conf": true, "/var/lib/kubelet/joiner.env": true,
	}
	for _, f := range d.files {
		if _, target, ok := strings.Cut(f.Path, "/"); ok {
			taken["/"+target] = true
		}
	}
	var errs []*problem.Error
	for _, f := range n.Files { // sorted, so a parent comes before what lies in it
		for p := f.Path; len(p) > 1; p = path.Dir(p) {
			if taken[p] {
				errs = append(errs, problem.Invalid("files", "%q collides with %q, which joiner writes", f.Path, p).
					Try("choose another path; containerd also reads /etc/containerd/conf.d/*.toml"))
			}
		}
		taken[f.Path] = true
		d.files = append(d.files, File{"files" + f.Path, f.Mode, f.Content})
	}
	for i, commands := range [][]string{n.BeforeJoin, n.AfterJoin} {
		if len(commands) > 0 {
			d.files = append(d.files, File{[]string{"before_join", "after_join"}[i], private, strings.Join(commands, "\n") + "\n"})
		}
	}
	return problem.Join(errs...)
}

// Files returns the document's files, the program first.
func (d *Document) Files() []File {
	return append([]File{{Path: programFile, Content: d.program(false, "node/run.sh")}}, d.files...)
}

// program joins the steps into one script that ends by running them, or only
// those that look.
func (d *Document) program(onlyLook bool, runner ...string) string {
	parts, run := []string{"node/lib.sh"}, "run"
	for _, s := range d.steps {
		if !slices.Contains(parts, s.file) && !slices.Contains(runner, s.file) {
			parts = append(parts, s.file)
		}
		if s.looks || !onlyLook {
			run += " " + s.name
		}
	}
	return templates.Text(parts...) + d.support + templates.Text(runner...) + run + "\n"
}

// Notes returns what the user should know about a spec that is valid.
func Notes(s *spec.Spec) []string {
	var notes []string
	if note := spec.VersionNote(artifacts.Select(s)[0].Version); note != "" {
		notes = append(notes, note)
	}
	if len(s.Node.WantedLabels()) < len(s.Node.Labels) {
		notes = append(notes, "region, zone and instance type are left to the external cloud provider")
	}
	return notes
}
