package cluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	certutil "k8s.io/client-go/util/cert"

	"github.com/joiner/joiner/problem"
)

const (
	csrsPath = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	// trialLife bounds a token and a certificate that a killed check leaves. No
	// certificate may ask for less.
	trialLife = 10 * time.Minute
	// issueDelay is how long a request may take to be approved and signed.
	issueDelay = 10 * time.Second
)

// rehearse goes through a kubelet's first steps, as far as it can undo them.
func (c *Cluster) rehearse(ctx context.Context, r *Report) {
	token := c.Token
	if token == "" {
		var err error
		if token, err = NewToken(); err != nil {
			r.set(CheckToken, NotChecked, err)
			return
		}
		id, _ := splitToken(token)
		undo, err := c.store(ctx, r, tokenPath(id), func(ctx context.Context) error {
			return c.Operator.CreateToken(ctx, token, "joiner check", c.Operator.Now().Add(trialLife))
		})
		defer undo()
		if err != nil {
			r.set(CheckToken, Failed, problem.New("cannot store a token: %w", err))
			return
		}
	}
	a := c.tryToken(ctx, r, token)
	if a == nil {
		return
	}
	if c.Operator != nil {
		name := "joiner-check-" + strings.ToLower(rand.Text()[:10])
		g := renewalGrant()
		v := c.Operator.review(ctx, "SubjectAccessReview", object{"user": "system:node:" + name, "groups": []string{g.group}, "resourceAttributes": g.access})
		if g.report(r, v) {
			a.missing = append(a.missing, g)
		}
		if undo := onCSRs("delete", ""); r.Status(CheckRequest) == OK && c.Operator.may(ctx, undo)[undo].allowed {
			c.tryRequest(ctx, r, a, name)
		}
	}
	r.Manifest = manifest(slices.DeleteFunc(a.missing, func(g grant) bool { return r.Status(g.check) == OK }))
}

// store creates the object at path, and returns what deletes it again. Neither
// heeds ctx: a request that is cancelled could still arrive, after the deletion.
func (c *Cluster) store(ctx context.Context, r *Report, path string, create func(context.Context) error) (undo func(), err error) {
	detached := func(f func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return f(ctx)
	}
	if err = detached(create); apierrors.IsForbidden(err) {
		return func() {}, err
	}
	return func() {
		err := detached(func(ctx context.Context) error { return c.Operator.call(ctx, http.MethodDelete, path, nil, nil) })
		if ignoreNotFound(err) != nil {
			r.Checks = append(r.Checks, Finding{CheckCleanup, Warning, "could not delete " + path + ": " + problem.Split(err)[0].Cause,
				"delete it with kubectl; it is of no use after " + trialLife.String()})
		}
	}, err
}

// tryRequest asks for a node's certificate, which shows what RBAC cannot: whether
// anything approves and signs. The key is dropped at once, so the certificate is
// of no use to anyone.
func (c *Cluster) tryRequest(ctx context.Context, r *Report, a *applicant, name string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	var request []byte
	if err == nil {
		request, err = certutil.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + name, Organization: []string{"system:nodes"}}, nil, nil)
	}
	if err != nil {
		r.set(CheckApproval, NotChecked, err)
		return
	}
	undo, err := c.store(ctx, r, csrsPath+"/"+name, func(ctx context.Context) error {
		return a.call(ctx, http.MethodPost, csrsPath, object{
			"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": object{"name": name},
			"spec": object{
				"request": request, "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
				"usages": []string{"digital signature", "client auth"}, "expirationSeconds": int(trialLife.Seconds()),
			},
		}, nil)
	})
	defer undo()
	if err != nil {
		r.set(CheckRequest, Failed, problem.New("a request for a node certificate fails: %s", problem.Split(err)[0].Cause).Try("check the cluster's admission policies"))
		return
	}

	permitted, wait := r.Status(CheckApproval) == OK, issueDelay
	if !permitted { // only another approver could answer
		wait /= 5
	}
	switch state, err := a.awaitIssue(ctx, name, wait); {
	case err != nil: // the answer from RBAC stands
	case state == issued:
		r.pass(CheckApproval, "a trial request was approved and signed")
	case state == approved:
		r.set(CheckApproval, Failed, problem.New("a trial request was approved, and not signed within %s", wait).
			Try("check that the controller manager has a key for signing kubelets' client certificates"))
	case state != unanswered:
		r.set(CheckApproval, Failed, problem.New("a trial request ended as %s", state).Try("see what the cluster's approver asks of a node"))
	case permitted:
		r.set(CheckApproval, Failed, problem.New("nothing approved a trial request within %s, though RBAC allows it", wait).
			Try("check that the controller manager runs, with its csrapproving controller"))
	case r.Status(CheckApproval) == Warning:
		r.set(CheckApproval, Failed, problem.New("nothing approves a node's certificate request").Try("approve each by hand, or %s", addRBAC))
	}
}

// The states of a request that awaitIssue tells apart from a refusal.
const (
	unanswered = ""
	approved   = "Approved"
	issued     = "Issued"
)

// awaitIssue returns the request's state once it is final or the wait is over. That
// of a refusal is its condition with the approver's message.
func (c *Client) awaitIssue(ctx context.Context, name string, wait time.Duration) (string, error) {
	pending := errors.New("pending")
	state, err := backoff.Retry(ctx, func() (state string, err error) {
		var csr struct {
			Status struct {
				Certificate string
				Conditions  []struct{ Type, Message string }
			}
		}
		if err := c.get(ctx, csrsPath+"/"+name, &csr); err != nil {
			return unanswered, backoff.Permanent(err)
		}
		if csr.Status.Certificate != "" {
			return issued, nil
		}
		for _, condition := range csr.Status.Conditions {
			if state = condition.Type; state == "Denied" || state == "Failed" {
				return state + ": " + condition.Message, nil
			}
		}
		return state, pending
	}, eagerly(), backoff.WithMaxElapsedTime(wait))
	if errors.Is(err, pending) {
		return state, nil
	}
	return state, err
}
