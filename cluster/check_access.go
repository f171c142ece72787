package cluster

import (
	"context"
	"net/http"
	"strings"
	"sync"
)

// access is something to be allowed, as an access review names it.
type access struct {
	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
}

func (a access) String() string {
	return a.Verb + " " + strings.TrimSuffix(a.Resource+"/"+a.Subresource, "/")
}

func onCSRs(verb, subresource string) access {
	return access{Verb: verb, Group: "certificates.k8s.io", Resource: "certificatesigningrequests", Subresource: subresource}
}

// accesses returns one for each of the verbs, which stand between spaces.
func accesses(verbs, group, resource, namespace string) (list []access) {
	resource, subresource, _ := strings.Cut(resource, "/")
	for verb := range strings.FieldsSeq(verbs) {
		list = append(list, access{verb, group, resource, subresource, namespace})
	}
	return list
}

// verdict is the answer to an access review, or why there is none.
type verdict struct {
	allowed bool
	err     error
}

// may asks, all at once, whether the client itself has each access.
func (c *Client) may(ctx context.Context, wanted ...access) map[access]verdict {
	answers := make([]verdict, len(wanted))
	var wg sync.WaitGroup
	for i, a := range wanted {
		wg.Go(func() { answers[i] = c.review(ctx, "SelfSubjectAccessReview", object{"resourceAttributes": a}) })
	}
	wg.Wait()
	verdicts := map[access]verdict{}
	for i, a := range wanted {
		verdicts[a] = answers[i]
	}
	return verdicts
}

func (c *Client) review(ctx context.Context, kind string, question object) verdict {
	var answer struct{ Status struct{ Allowed bool } }
	err := c.call(ctx, http.MethodPost, "/apis/authorization.k8s.io/v1/"+strings.ToLower(kind)+"s",
		object{"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": question}, &answer)
	return verdict{answer.Status.Allowed, err}
}
