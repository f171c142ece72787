package tfprovider

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// retryAfter is how long a failure to connect stands for all resources.
const retryAfter = 5 * time.Second

var (
	errUnknown      = errors.New("the provider's arguments are not known yet")
	errUnnamed      = errors.New("the provider block names no cluster")
	errOtherCluster = errors.New("this resource belongs to another cluster")
)

// connect returns the cluster, which it reads once. If the resource has a home,
// the cluster must be that one.
func (p *joiner) connect(ctx context.Context, h home) (*cluster.Cluster, error) {
	if !p.known {
		return nil, problem.New("%w", errUnknown).Try("first apply what they depend on")
	}
	// With none of these, cluster.Connect would take the current context.
	if s := p.source; s.Kubeconfig+s.Context+s.JoinCommand+s.CA == "" {
		return nil, problem.Invalid("", "%w, and the current kubeconfig context is never assumed", errUnnamed).
			Try("set kubeconfig, context, host, join_command, or endpoint and certificate_authority")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster == nil && time.Since(p.failedAt) > retryAfter {
		if p.cluster, p.failure = cluster.Connect(ctx, p.source); p.failure != nil {
			p.failedAt = time.Now()
		}
	}
	if p.cluster != nil && h.CA != "" && !spec.SameCA(h.CA, p.cluster.Facts.CA) {
		return nil, problem.New("%w: it was made for %s, and the cluster at %s has a different CA", errOtherCluster, h.Endpoint, p.cluster.Facts.Endpoint).
			Try("name the first cluster in the provider block or, if it is gone, set destroy_without_cluster and take the resource out of the config")
	}
	return p.cluster, p.failure
}

// forgetCluster makes the next connect read the cluster again.
func (p *joiner) forgetCluster() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cluster = nil
}

// peek is connect for a plan or a refresh, which go on without a cluster that is
// unknown or out of reach. It then returns nil.
func (p *joiner) peek(ctx context.Context, h home, diags *diag.Diagnostics) *cluster.Cluster {
	c, err := p.connect(ctx, h)
	switch {
	case errors.Is(err, errUnnamed) || errors.Is(err, errOtherCluster):
		failed(diags, "Wrong cluster", err)
	case err != nil && !errors.Is(err, errUnknown):
		warn(diags, "Cannot read the cluster", err)
	}
	return c
}
