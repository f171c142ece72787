package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// checkDistribution goes by the suffix that vendors give the API server's version.
func (c *Cluster) checkDistribution(r *Report) {
	for _, agent := range []string{"k3s", "rke2"} {
		if strings.Contains(c.release, agent) {
			r.set(CheckDistribution, Failed, problem.New("the cluster runs %s (%s), whose nodes need its own agent", agent, c.release).
				Try("join machines with %s agent", agent))
			return
		}
	}
	for _, service := range []string{"-gke", "-eks", "-cfke"} {
		if strings.Contains(c.release, service) {
			r.set(CheckDistribution, Warning, problem.New("%s is a managed service, whose nodes may need more than these checks can see", c.release).
				Try("ask the provider whether a plain kubelet may join"))
			return
		}
	}
	r.pass(CheckDistribution, "no sign of one that needs its own agent")
}

// checkSettings reports on the kubelet config and DNS address, given the error
// from reading them.
func (c *Cluster) checkSettings(r *Report, err error) {
	if err != nil {
		r.set(CheckSettings, Failed, err)
		return
	}
	var own []string
	list, _ := c.Facts.Kubelet["clusterDNS"].([]any)
	for _, address := range list {
		own = append(own, fmt.Sprint(address))
	}
	dns := c.Declared.DNS
	if len(dns) == 0 {
		dns = own
	}
	if len(own) > 0 && !slices.Equal(dns, own) {
		r.set(CheckSettings, Warning, problem.New("the DNS address is given as %s, but the cluster's kubelet config has %s", strings.Join(dns, ", "), strings.Join(own, ", ")).
			Try("check --cluster-dns or cluster.dns"))
		return
	}
	config := "joiner's own kubelet config"
	if c.hasKubeletConfig && (c.Operator != nil || c.route != nil) {
		config = "the cluster's kubelet config"
	}
	r.pass(CheckSettings, "%s, with DNS at %s", config, strings.Join(dns, ", "))
}

// checkVersions applies the rules that render does, to the kubelet that each node would get.
func (c *Cluster) checkVersions(r *Report, nodes []spec.Node) {
	server, err := spec.ParseVersion(c.release)
	if err != nil {
		r.set(CheckVersions, NotChecked, err)
		return
	}
	r.pass(CheckVersions, "the kubelet's version suits the API server's")
	for _, n := range nodes {
		s := c.Spec(spec.Node{Artifacts: n.Artifacts})
		s.Cluster.Version = server
		kubelet := artifacts.Select(s)[0].Version
		if err := spec.CheckSkew(kubelet, server); err != nil {
			r.set(CheckVersions, Failed, err)
			return
		}
		if note := spec.VersionNote(kubelet); note != "" {
			r.set(CheckVersions, Warning, problem.New("%s", note))
		}
	}
}

func (c *Cluster) tryEndpoint(ctx context.Context, r *Report) {
	client, err := c.asNode("")
	if err == nil {
		err = client.get(ctx, "/version", nil)
	}
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case answered(err):
		r.pass(CheckEndpoint, "%s answers with the cluster's CA", c.Facts.Endpoint)
	case untrusted:
		r.set(CheckEndpoint, Failed, err)
	default:
		r.set(CheckEndpoint, Warning, problem.New("the nodes' endpoint %s does not answer from here", c.Facts.Endpoint).
			Try("make sure that nodes can reach it, or give another with --endpoint"))
	}
}

// checkCloudProvider compares the nodes to come with those that are there. A
// Node does not show its kubelet's flags, so this goes by a controller's traces.
func (c *Cluster) checkCloudProvider(ctx context.Context, r *Report, nodes []spec.Node) {
	present, err := c.Operator.Nodes(ctx)
	if err != nil {
		r.set(CheckCloudProvider, NotChecked, err)
		return
	}
	trace := ""
	for _, name := range slices.Sorted(maps.Keys(present)) {
		n := present[name]
		if scheme, _, ok := strings.Cut(n.Spec.ProviderID, "://"); ok && scheme != "kind" {
			trace = fmt.Sprintf("%s has a provider ID of %s", name, scheme)
			break
		}
		if slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "node.cloudprovider.kubernetes.io/uninitialized" }) {
			trace = name + " waits for one"
		}
	}
	sets := func(value string) bool {
		return slices.ContainsFunc(nodes, func(n spec.Node) bool { return n.CloudProvider == value })
	}
	switch {
	case trace != "" && sets(""):
		r.set(CheckCloudProvider, Warning, problem.New("other nodes seem to use an external cloud provider (%s), and this spec sets none", trace).
			Try("set cloud_provider to external if that controller serves these machines, else to none"))
	case trace == "" && sets("external"):
		r.set(CheckCloudProvider, Warning, problem.New("the spec sets an external cloud provider, and no Node shows that one runs").
			Try("install its controller manager: until then new nodes stay tainted"))
	case trace != "":
		r.pass(CheckCloudProvider, "other nodes use one, and the spec sets cloud_provider")
	default:
		r.pass(CheckCloudProvider, "no Node shows an external one")
	}
}
