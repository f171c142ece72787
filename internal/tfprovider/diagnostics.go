package tfprovider

import (
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/problem"
)

// describe leaves the cause as it is, since that may quote a host or the user.
func describe(p *problem.Error) string {
	text := p.Cause
	if p.Place != "" {
		text = inTerraformWords(strings.TrimPrefix(p.Place, "node.")) + ": " + text
	}
	if p.Remedy != "" {
		text += "\n\nRemedy: " + inTerraformWords(p.Remedy)
	}
	return problem.Redact(text)
}

// failed adds an error for each problem in err, and reports whether there was
// any. A fault in a node setting points at its argument.
func failed(diags *diag.Diagnostics, summary string, err error) bool {
	if err == nil {
		return false
	}
	for _, p := range problem.Split(err) {
		if key, ok := strings.CutPrefix(p.Place, "node."); ok {
			diags.AddAttributeError(path.Root(key[:strings.IndexAny(key+".", ".[")]), summary, describe(p))
		} else {
			diags.AddError(summary, describe(p))
		}
	}
	return true
}

func warn(diags *diag.Diagnostics, summary string, err error) {
	for _, p := range problem.Split(err) {
		diags.AddWarning(summary, describe(p))
	}
}

// hostFailed is failed for a host's result, with its notes and its last lines.
func hostFailed(diags *diag.Diagnostics, doing string, r *bootstrap.Result) bool {
	for _, note := range r.Notes {
		diags.AddWarning("Note on "+r.Host, inTerraformWords(note))
	}
	summary := "Cannot " + doing + " " + r.Host
	if r.FailedStep != "" {
		summary += " (step " + r.FailedStep + ")"
	}
	if r.Err != nil && len(r.Log) > 0 {
		diags.AddWarning("Last output of "+r.Host, "  "+strings.Join(r.Log, "\n  "))
	}
	return failed(diags, summary, r.Err)
}

func errNoOperator(what string) error {
	return problem.New("%s needs an operator's credentials", what).Try("give the provider a kubeconfig, or a host with credentials")
}

// errIfGone names the way out of a destroy that lacks its "host" or its "cluster".
func errIfGone(what string) error {
	return problem.New("nothing was destroyed").Try("if the %s is gone, set the provider's destroy_without_%[1]s", what)
}
