package cluster

import (
	"fmt"
	"strings"

	"github.com/joiner/joiner/problem"
)

// grant is a right that kubeadm gives to joining nodes, with the check for it.
type grant struct {
	check         string
	access        access
	group, role   string
	without       Status
	having, lacks string
}

const (
	csrRole   = "system:certificates.k8s.io:certificatesigningrequests:"
	nodesRole = "joiner:get-nodes" // the only one that Kubernetes does not ship
	addRBAC   = "apply what joiner check --rbac prints"
)

func tokenGrants(group string) []grant {
	return []grant{
		{CheckRequest, onCSRs("create", ""), group, "system:node-bootstrapper", Failed,
			"it may request a node certificate", "a bootstrap token may not request a node certificate"},
		// A person or another controller may still approve, so this alone is no failure.
		{CheckApproval, onCSRs("create", "nodeclient"), group, csrRole + "nodeclient", Warning,
			"RBAC lets the request be approved automatically", "a node's certificate request is not approved automatically"},
		{CheckNodeNames, access{Verb: "get", Resource: "nodes"}, group, nodesRole, Warning,
			"a new machine can see whether its name is taken", "a new machine cannot see whether another holds its name"},
	}
}

func renewalGrant() grant {
	return grant{CheckRenewal, onCSRs("create", "selfnodeclient"), "system:nodes", csrRole + "selfnodeclient", Warning,
		"nodes may renew their certificates", "renewals are not approved automatically, so nodes drop out when their certificates end"}
}

// report records the answer to an access review, and says whether the grant is missing.
func (g grant) report(r *Report, v verdict) (missing bool) {
	switch {
	case v.err != nil:
		r.set(g.check, NotChecked, v.err)
	case v.allowed:
		r.pass(g.check, "%s", g.having)
	default:
		r.set(g.check, g.without, problem.New("%s", g.lacks).Try(addRBAC))
	}
	return v.err == nil && !v.allowed
}

// manifest returns the YAML that adds the grants. A binding's name holds its
// group, so that applying one never takes a right from another group.
func manifest(grants []grant) string {
	var documents []string
	for _, g := range grants {
		if g.role == nodesRole {
			documents = append(documents, fmt.Sprintf(roleYAML, g.role, g.access.Resource, g.access.Verb))
		}
		documents = append(documents, fmt.Sprintf(bindingYAML, "joiner:"+g.check+":"+strings.TrimPrefix(g.group, "system:"), g.role, g.group))
	}
	return strings.Join(documents, "---\n")
}

const roleYAML = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: %+q
rules:
  - {apiGroups: [""], resources: [%s], verbs: [%s]}
`

const bindingYAML = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: %+q
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: %+q
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: %+q
`
