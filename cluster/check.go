package cluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// Check asks the cluster that a normalized source names whether it can take the
// nodes, or a node with no settings if none is given. It uses the network also
// for explicit values.
//
// With an operator's credentials it stores a token, unless the source has one,
// and a certificate request. It deletes both, also when ctx ends. The error is
// for a source that names no cluster, and for the end of ctx, beside which the
// report still says what was left behind.
func Check(ctx context.Context, source spec.Cluster, nodes ...spec.Node) (*Report, error) {
	if len(nodes) == 0 {
		nodes = []spec.Node{{}}
	}
	r := newReport()
	c, err := learn(ctx, source)
	switch {
	case c.release != "":
		c.checkSettings(r, err)
	case problem.IsInput(err):
		return r, err
	case err == nil:
		err = c.checkExplicit(ctx, r)
	}
	// With no version, nothing is known of the cluster but why.
	if c.release == "" {
		if _, refused := errors.AsType[refusal](err); refused {
			r.pass(CheckAPIServer, "it answers")
			r.set(CheckToken, Failed, err)
		} else {
			r.set(CheckAPIServer, Failed, err)
		}
		return r, context.Cause(ctx)
	}
	r.pass(CheckAPIServer, "it answers, and runs %s", c.release)
	c.checkDistribution(r)
	c.checkVersions(r, nodes)
	located := c.Facts.Endpoint != "" && c.Facts.CA != ""
	if err := c.refuseLoopback(); err != nil {
		r.set(CheckEndpoint, Failed, err)
	} else if located {
		c.tryEndpoint(ctx, r)
	}
	if c.Operator != nil {
		c.checkPermissions(ctx, r)
		c.checkCloudProvider(ctx, r, nodes)
	} else {
		for _, name := range []string{CheckPermissions, CheckRenewal, CheckCloudProvider} {
			r.set(name, NotChecked, problem.New("needs an operator's credentials"))
		}
	}
	if located && r.Status(CheckDistribution) != Failed && ctx.Err() == nil {
		c.rehearse(ctx, r)
	}
	return r, context.Cause(ctx)
}

// Diagnose fails if a node is known not to be able to join with the token, which
// is c.Token or has just been stored. It is the quick part of Check, and changes
// nothing. It returns nil where it cannot tell, and for explicit values, with
// which it uses no network.
func (c *Cluster) Diagnose(ctx context.Context, token string) error {
	if c.release == "" {
		return nil
	}
	r := newReport()
	if c.checkDistribution(r); r.Err() == nil {
		c.tryToken(ctx, r, token)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return r.Err()
}

// checkExplicit learns what the token can read of a cluster that Connect would
// not have contacted. It fails unless an API server tells its version.
func (c *Cluster) checkExplicit(ctx context.Context, r *Report) error {
	client, err := c.asNode(c.Token)
	if err != nil {
		return err
	}
	if _, err := c.authenticate(ctx, c.Token); apierrors.IsUnauthorized(err) {
		return errRefused(c.Token)
	} else if !answered(err) {
		return err
	}
	// A node with explicit values reads none of this, so a refusal does no harm.
	if err := c.read(ctx, client, new(corev1.ConfigMap), c.Facts.Endpoint, c.Facts.CA); c.release == "" {
		return err
	}
	c.checkSettings(r, nil)
	return nil
}

// answered reports whether a call reached an API server, which may have refused it.
func answered(err error) bool {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	return err == nil || refused
}
