package cluster

import (
	"cmp"
	"context"
	"net/http/httptrace"
	"net/netip"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

const (
	clusterInfoPath = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
	systemPath      = "/api/v1/namespaces/kube-system/"
)

// read fills in the facts that the user did not give. server and ca are those
// by which joiner itself reaches the cluster; they may be a tunnel's or a
// proxy's, so they count only where the cluster publishes none. info is
// cluster-info if the caller has it: a bootstrap token may not read it.
func (c *Cluster) read(ctx context.Context, client *Client, info *corev1.ConfigMap, server, ca string) error {
	var version struct{ GitVersion string }
	var kubelet, kubeadm corev1.ConfigMap
	wanted := map[string]*corev1.ConfigMap{systemPath + "configmaps/kubelet-config": &kubelet, systemPath + "configmaps/kubeadm-config": &kubeadm}
	if info == nil {
		info = new(corev1.ConfigMap)
		wanted[clusterInfoPath] = info
	}
	var group errgroup.Group
	// The others wait for the first call's connection, or each would make its own.
	connected, signal := context.WithCancel(ctx)
	group.Go(func() error {
		defer signal()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { signal() }}
		return client.get(httptrace.WithClientTrace(ctx, trace), "/version", &version)
	})
	<-connected.Done()
	for path, into := range wanted {
		group.Go(func() error { return ignoreNotFound(client.get(ctx, path, into)) })
	}
	err := group.Wait()
	if c.release = version.GitVersion; err != nil {
		return err
	}
	client.patience = outage

	f := &c.Facts
	if f.Version, err = spec.ParseVersion(version.GitVersion); err != nil {
		return problem.New("the API server's version is unreadable: %v", err)
	}
	published, publishedCA := parseClusterInfo(*info)
	server, ca = cmp.Or(published, server), cmp.Or(publishedCA, ca)
	if f.Endpoint, err = spec.ParseEndpoint(cmp.Or(f.Endpoint, server)); err != nil {
		return problem.New("the cluster's address %q is not one that a node can use", server).Try("give one with --endpoint or cluster.endpoint")
	}
	if ca, err = spec.ParseCA(ca); err != nil && f.CA == "" {
		return problem.New("neither the cluster nor the kubeconfig gives a CA").Try("give it with --ca-file or cluster.certificate_authority")
	}
	if ca != "" && f.CA != "" && !spec.SameCA(ca, f.CA) {
		return problem.Invalid("cluster.certificate_authority", "this is not the CA of the cluster at %s", f.Endpoint).Try("leave it out, or name the right cluster")
	}
	f.CA = cmp.Or(f.CA, ca)

	if f.Kubelet, err = ParseKubeletConfig(kubelet.Data["kubelet"]); err != nil {
		return problem.New("the ConfigMap kube-system/kubelet-config is unreadable: %w", err).Try("correct it")
	}
	c.hasKubeletConfig = f.Kubelet != nil
	var config struct {
		Networking struct{ PodSubnet, ServiceSubnet string }
	}
	_ = yaml.Unmarshal([]byte(kubeadm.Data["ClusterConfiguration"]), &config) // the ranges are optional
	f.PodRanges, f.ServiceRanges = ranges(config.Networking.PodSubnet), ranges(config.Networking.ServiceSubnet)
	return c.readDNS(ctx, client)
}

// ParseKubeletConfig reads a KubeletConfiguration; for no text it returns nil.
func ParseKubeletConfig(text string) (config spec.Kubelet, err error) {
	err = yaml.Unmarshal([]byte(text), &config)
	return config, err
}

// readDNS finds the DNS address of a cluster that kubeadm did not make.
func (c *Cluster) readDNS(ctx context.Context, client *Client) error {
	if len(c.Declared.DNS) > 0 || c.Facts.Kubelet["clusterDNS"] != nil {
		return nil
	}
	var service corev1.Service
	switch err := client.get(ctx, systemPath+"services/kube-dns", &service); {
	case apierrors.IsForbidden(err):
		return problem.New("missing permission to read the Service kube-system/kube-dns, which has the cluster's DNS address").
			Try("give the address with --cluster-dns or cluster.dns")
	case ignoreNotFound(err) != nil:
		return err
	case service.Spec.ClusterIP == "":
		return problem.New("neither a kubelet config nor the Service kube-system/kube-dns gives the cluster's DNS address").
			Try("give it with --cluster-dns or cluster.dns")
	}
	if c.Facts.Kubelet == nil {
		c.Facts.Kubelet = spec.DefaultKubelet()
	}
	c.Facts.Kubelet["clusterDNS"] = []any{service.Spec.ClusterIP}
	return nil
}

func parseClusterInfo(info corev1.ConfigMap) (server, ca string) {
	if config, err := clientcmd.Load([]byte(info.Data["kubeconfig"])); err == nil && len(config.Clusters) == 1 {
		for _, cluster := range config.Clusters {
			return cluster.Server, string(cluster.CertificateAuthorityData)
		}
	}
	return "", ""
}

func ranges(list string) []string {
	var cidrs []string
	for s := range strings.SplitSeq(list, ",") {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(s)); err == nil {
			cidrs = append(cidrs, prefix.String())
		}
	}
	return cidrs
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
