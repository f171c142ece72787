package cluster

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	tokenapi "k8s.io/cluster-bootstrap/token/api"

	"github.com/joiner/joiner/problem"
)

const (
	// tokenDelay is how long a new token may take to become known.
	tokenDelay = 5 * time.Second
	// glance limits a call to the nodes' endpoint, which a firewall may hide.
	glance = 3 * time.Second
)

// eagerly paces a wait for something that mostly takes milliseconds.
func eagerly() backoff.RetryOption {
	return backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second / 2})
}

// asNode returns a client that reaches the API server as a node with the token does.
func (c *Cluster) asNode(token string) (*Client, error) {
	client, err := bearer(&rest.Config{Host: c.Facts.Endpoint, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(c.Facts.CA)}}, token)
	if err == nil {
		client.http.Timeout = glance
	}
	return client, err
}

// applicant is a token that authenticates.
type applicant struct {
	*Client
	group   string  // the one to give rights to
	missing []grant // the rights that it is known to lack
}

// tryToken checks what the token may do. It returns nil unless it authenticates.
func (c *Cluster) tryToken(ctx context.Context, r *Report, token string) *applicant {
	a, err := c.authenticate(ctx, token)
	if err != nil {
		status := NotChecked
		if apierrors.IsUnauthorized(err) {
			status, err = c.whyRefused(ctx, token)
		}
		r.set(CheckToken, status, err)
		return nil
	}
	r.pass(CheckToken, "a bootstrap token authenticates")

	grants := tokenGrants(a.group)
	var wanted []access
	for _, g := range grants {
		wanted = append(wanted, g.access)
	}
	verdicts := a.may(ctx, wanted...)
	for _, g := range grants {
		if g.report(r, verdicts[g.access]) {
			a.missing = append(a.missing, g)
		}
	}
	return a
}

func (c *Cluster) authenticate(ctx context.Context, token string) (*applicant, error) {
	a := &applicant{group: nodeGroup}
	var err error
	if c.route != nil {
		a.Client, err = bearer(c.route, token)
	} else { // a proxy would refuse a token that the API server takes
		a.Client, err = c.asNode(token)
	}
	if err != nil {
		return nil, err
	}
	var review struct {
		Status struct{ UserInfo struct{ Groups []string } }
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := a.call(ctx, http.MethodPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews",
			object{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}, &review)
		if err != nil && !apierrors.IsUnauthorized(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, eagerly(), backoff.WithMaxElapsedTime(tokenDelay))
	// Either of these refusals comes after authentication.
	if ignoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	// The groups come sorted, so a token's own follows the one that all tokens share.
	for _, group := range review.Status.UserInfo.Groups {
		if strings.HasPrefix(group, tokenapi.BootstrapDefaultGroup) {
			if a.group = group; group == nodeGroup {
				break
			}
		}
	}
	return a, nil
}

// whyRefused tells a bad token from an API server that takes none.
func (c *Cluster) whyRefused(ctx context.Context, token string) (Status, error) {
	if c.Operator == nil {
		return Failed, errRefused(token)
	}
	minted := token != c.Token
	if err := c.Operator.checkToken(ctx, token); err != nil && minted {
		return NotChecked, err // its life was shorter than the wait
	} else if err != nil {
		return Failed, err
	}
	if !minted {
		id, _ := splitToken(token)
		var stored corev1.Secret
		if c.Operator.get(ctx, tokenPath(id), &stored) != nil {
			return Failed, errRefused(token)
		}
		if string(stored.Data[tokenapi.BootstrapTokenUsageAuthentication]) != "true" {
			return Failed, problem.New("the token %s may not be used for authentication", id).Try("make a new one with kubeadm token create")
		}
	}
	return Failed, problem.New("the control plane takes no bootstrap tokens: it refuses one that it has stored").
		Try("start the API server with --enable-bootstrap-token-auth; most managed services do not allow that, and need their own way of adding nodes")
}

// refusal is the cause of errRefused.
type refusal struct{ id string }

func (r refusal) Error() string {
	return "the token " + r.id + " has expired, or the cluster does not know it, or takes no bootstrap tokens"
}

// errRefused is for a token whose Secret cannot be read.
func errRefused(token string) error {
	id, _ := splitToken(token)
	return problem.New("%w", refusal{id}).
		Try("make a new one with kubeadm token create --print-join-command; joiner check with a kubeconfig tells which")
}
