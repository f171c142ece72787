package cli

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// input is the config file, and the flags that lie over it.
type input struct {
	file, output   string
	cluster        spec.Cluster
	node           spec.Node
	labels, taints []string
}

func (in *input) addFileFlags(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().VarP((*soleFile)(&in.file), "file", "f", "config `file`, or - for stdin")
	choice(cmd, &in.output, "output", "o", "form of the result", "text", "json")
}

func (in *input) addClusterFlags(cmd *cobra.Command) {
	in.addFileFlags(cmd)
	f, c := cmd.Flags(), &in.cluster
	f.StringVar(&c.Kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `file`")
	f.StringVar(&c.Context, "context", "", "kubeconfig context `name`")
	f.StringVar(&c.JoinCommand, "join-command", "", "a pasted kubeadm join `command`")
	f.StringVar(&c.Endpoint, "endpoint", "", "API server `address`, as nodes reach it")
	f.StringVar(&c.CAFile, "ca-file", "", "`file` with the cluster's CA")
	f.StringVar(&c.Token, "token", "", "bootstrap `token` (or JOINER_TOKEN)")
	f.StringVar(&c.TokenFile, "token-file", "", "`file` with a bootstrap token")
	f.StringVar(&c.Version, "kubernetes-version", "", "kubelet `version`, such as 1.34 or 1.34.3")
	f.StringSliceVar(&c.DNS, "cluster-dns", nil, "`address` of the cluster's DNS service")
}

func (in *input) addNodeFlags(cmd *cobra.Command) {
	f, n := cmd.Flags(), &in.node
	f.StringVar(&n.Region, "region", "", "`value` of the region label")
	f.StringVar(&n.Zone, "zone", "", "`value` of the zone label")
	f.StringSliceVar(&in.labels, "label", nil, "a label as `key=value`; may be repeated")
	f.StringSliceVar(&in.taints, "taint", nil, "a taint as `key=value:Effect`; likewise")
	f.StringVar(&n.Name, "node-name", "", "the Node's `name` (default: the host name)")
	f.StringSliceVar(&n.IP, "node-ip", nil, "the node's `address`, CIDR or interface")
	optional(cmd, &n.InstallNVIDIADrivers, "install-nvidia-drivers", "install the driver on hosts with GPUs")
}

// load returns the file with the cluster's flags laid over it, and the node's
// flags, which the caller lays over each node. It reports the faults of both.
func (in *input) load() (*spec.Config, spec.Node, error) {
	cfg, fileErr := in.readFile()
	places := spec.Places{
		"kubeconfig": "--kubeconfig", "join_command": "--join-command", "endpoint": "--endpoint",
		"certificate_authority": "--ca-file", "certificate_authority_file": "--ca-file",
		"token": "--token", "token_file": "--token-file", "version": "--kubernetes-version", "dns": "--cluster-dns",
		"region": "--region", "zone": "--zone", "node_labels": "--label", "node_taints": "--taint", "node_name": "--node-name", "node_ip": "--node-ip",
	}
	if in.cluster.TokenFile != "" {
		places["token"] = "--token-file"
	} else if in.cluster.Token == "" {
		places["token"], in.cluster.Token = "JOINER_TOKEN", os.Getenv("JOINER_TOKEN")
	}
	errs := []error{fileErr}
	in.node.Labels = map[string]string{}
	for _, label := range in.labels {
		key, value, ok := strings.Cut(label, "=")
		if !ok {
			errs = append(errs, problem.Invalid("--label", "%q has no value", label).Try("write key=value, or key= for an empty one"))
			continue
		}
		in.node.Labels[key] = value
	}
	for _, taint := range in.taints {
		in.node.Taints = append(in.node.Taints, spec.ParseTaint(taint))
	}
	if err := problem.Join(append(errs, in.cluster.Normalize(places), in.node.Normalize(places))...); err != nil {
		return nil, in.node, err
	}
	cfg.Cluster = cfg.Cluster.Overlay(in.cluster)
	return cfg, in.node, nil
}

func (in *input) readFile() (*spec.Config, error) {
	if in.file == "" {
		return new(spec.Config), nil
	}
	name, f, err := open(in.file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return spec.Parse(name, f)
}

// open takes - for stdin. The name is for errors.
func open(path string) (name string, f *os.File, err error) {
	if path == "-" {
		if _, err := os.Stdin.Stat(); errors.Is(err, os.ErrClosed) {
			return "", nil, problem.Invalid("", "two flags read stdin").Try("give one of them a file")
		}
		return "stdin", os.Stdin, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", nil, problem.Invalid(path, "this is a folder").Try("name a file")
	}
	if f, err = os.Open(path); err != nil {
		return "", nil, problem.Invalid("", "%w", err).Try("check the path")
	}
	return path, f, nil
}

// describedNodes returns a file's hosts and pools, or its node if it has neither.
func describedNodes(cfg *spec.Config) ([]spec.Node, error) {
	machines, err := cfg.Machines(nil)
	var nodes []spec.Node
	for _, m := range machines {
		nodes = append(nodes, m.Node)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Pools)) {
		nodes = append(nodes, cfg.Node.Overlay(cfg.Pools[name]))
	}
	if nodes == nil {
		nodes = append(nodes, cfg.Node)
	}
	return nodes, err
}
