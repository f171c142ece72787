package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
)

type checkFlags struct {
	input
	rbac bool
}

func checkCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Ask a cluster whether it can take nodes",
		Long: `Ask a cluster whether it can take nodes and, if not, what it lacks.

With a kubeconfig it tries a short-lived token and a certificate request, and
deletes both. The exit status is 1 if a check fails.`,
		Example: `  joiner check -f joiner.yaml

  # Add the RBAC that a cluster not made by kubeadm lacks
  joiner check --rbac | kubectl apply -f -`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&c.rbac, "rbac", false, "print only the missing RBAC to stdout")
	c.addClusterFlags(cmd)
	return cmd
}

func (c *checkFlags) run(ctx context.Context) error {
	if c.rbac && c.output == "json" {
		return problem.Invalid("--rbac", "it prints YAML, not JSON").Try("leave it out: the JSON has the field manifest")
	}
	cfg, _, err := c.load()
	if err != nil {
		return err
	}
	nodes, err := describedNodes(cfg)
	if err != nil {
		return err
	}
	ctx, stop := graceful(ctx)
	defer stop()
	report, err := cluster.Check(ctx, cfg.Cluster, nodes...)
	if err != nil {
		for _, f := range report.Checks {
			if f.Name == cluster.CheckCleanup {
				say("%s; %s", f.Cause, f.Remedy)
			}
		}
		return err
	}
	var text string
	switch {
	case c.output == "json":
		text = string(indented(struct {
			OK bool `json:"ok"`
			*cluster.Report
		}{report.Err() == nil, report}))
	case c.rbac:
		write(os.Stderr, "%s", checkText(report, painter(os.Stderr)))
		text = report.Manifest
	default:
		if text = checkText(report, painter(os.Stdout)); report.Manifest != "" {
			text += "\nThis adds the missing RBAC; --rbac prints it alone:\n\n" + report.Manifest
		}
	}
	if err := output([]byte(text)); err != nil || report.Err() == nil {
		return err
	}
	return exit(exitFailed)
}

func checkText(report *cluster.Report, paint func(colour, s string) string) string {
	const margin = len("not checked  cloud-provider  ")
	colours := map[cluster.Status]string{cluster.OK: green, cluster.Warning: yellow, cluster.Failed: red, cluster.NotChecked: faint}
	var b strings.Builder
	for _, f := range report.Checks {
		lines := fold(f.Cause, helpWidth-margin, "")
		if f.Remedy != "" {
			lines = append(lines, fold(f.Remedy, helpWidth-margin, "")...)
		}
		write(&b, "%s  %-14s  %s\n", paint(colours[f.Status], fmt.Sprintf("%-11s", f.Status)), f.Name, strings.Join(lines, "\n"+strings.Repeat(" ", margin)))
	}
	verdict := "Nothing was found that keeps a node from joining."
	switch {
	case report.Err() != nil:
		verdict = "Nodes cannot join as things stand."
	case report.Status(cluster.CheckApproval) != cluster.OK:
		verdict = "No check failed, but it is not known that a node would get its certificate."
	}
	return b.String() + "\n" + verdict + "\n"
}
