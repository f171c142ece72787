package cluster

import (
	"context"
	"strings"

	"github.com/joiner/joiner/problem"
)

// checkPermissions asks for what docs/cluster.md lists for each command. What is
// missing is only a warning, since the user may not need that command.
func (c *Cluster) checkPermissions(ctx context.Context, r *Report) {
	var mint []access
	if c.Token == "" {
		mint = accesses("create delete", "", "secrets", "kube-system")
	}
	uses := []struct {
		name  string
		needs []access
	}{
		{"render", mint},
		{"apply", append(accesses("get list patch", "", "nodes", ""), mint...)},
		{"status", accesses("list", "", "nodes", "")},
		{"reset", accesses("get list patch delete", "", "nodes", "")},
		{"a drain", append(accesses("list", "", "pods", ""), accesses("create", "", "pods/eviction", "")...)},
		{"taking turns to drain", accesses("list create delete", "coordination.k8s.io", "leases", "kube-system")},
	}
	var all []access
	for _, use := range uses {
		all = append(all, use.needs...)
	}
	verdicts := c.Operator.may(ctx, all...)
	var lacks []string
	for _, use := range uses {
		var missing []string
		for _, a := range use.needs {
			switch v := verdicts[a]; {
			case v.err != nil:
				r.set(CheckPermissions, NotChecked, v.err)
				return
			case !v.allowed:
				missing = append(missing, a.String())
			}
		}
		if missing != nil {
			lacks = append(lacks, use.name+" needs "+strings.Join(missing, ", "))
		}
	}
	if lacks != nil {
		r.set(CheckPermissions, Warning, problem.New("you lack permissions: %s", strings.Join(lacks, "; ")).
			Try("for those, use credentials with the permissions that docs/cluster.md lists"))
		return
	}
	r.pass(CheckPermissions, "enough for render, apply, status and reset")
}
