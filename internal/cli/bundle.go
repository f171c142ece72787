package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/artifacts"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

type bundleFlags struct {
	input
	arches, images []string
	upstream       bool
}

func bundleCommand() *cobra.Command {
	var b bundleFlags
	cmd := &cobra.Command{
		Use:   "bundle DIR",
		Short: "Fetch and verify what nodes download, for sites without internet",
		Long: `Fetch and verify what nodes download, for sites without internet.

Give DIR to apply --bundle, or serve it as artifacts.mirror. The cluster is
asked only for its version, and not at all if that is given.`,
		Example: `  joiner bundle ./bundle -f joiner.yaml --image pause.tar
  joiner bundle ./bundle --kubernetes-version 1.34 --arch amd64,arm64`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("bundle takes the name of one folder")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return b.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().StringSliceVar(&b.arches, "arch", []string{"amd64"}, "`architectures`: amd64, arm64 or both")
	cmd.Flags().StringArrayVar(&b.images, "image", nil, "an image `archive` to load on nodes; may be repeated")
	cmd.Flags().BoolVar(&b.upstream, "upstream", false, "fetch from the releases, not from artifacts.mirror")
	b.addClusterFlags(cmd)
	return cmd
}

func (b *bundleFlags) run(ctx context.Context, dir string) error {
	cfg, _, err := b.load()
	if err != nil {
		return err
	}
	if len(b.arches) == 0 {
		return problem.Invalid("--arch", "it is empty").Try("use amd64 or arm64")
	}
	for _, arch := range b.arches {
		if arch != "amd64" && arch != "arm64" {
			return problem.Invalid("--arch", "%q is not supported", arch).Try("use amd64 or arm64")
		}
	}
	c := &cluster.Cluster{Declared: spec.Declared{Version: cfg.Cluster.Version}}
	if cfg.Cluster.Version == "" {
		if c, err = cluster.Connect(ctx, cfg.Cluster); err != nil {
			return err
		}
	}
	specs, err := b.specs(cfg, c)
	if err != nil {
		return err
	}

	ctx, stop := graceful(ctx)
	defer stop()
	bundle, err := artifacts.Fetch(ctx, dir, specs, b.arches, b.images, func(e artifacts.Entry) { write(os.Stderr, "verified %s\n", printable(e.Path)) })
	if err != nil {
		// A problem that is not the input's is a failed download.
		if p, ok := errors.AsType[*problem.Error](err); ok && !p.Input && slices.ContainsFunc(specs, func(s *spec.Spec) bool { return s.Node.Artifacts.Mirror != "" }) {
			return p.Try("check the version and the mirror; if this bundle is to become the mirror, add --upstream")
		}
		return err
	}
	if b.output == "json" {
		return output(indented(bundle))
	}
	rows := [][]string{{"NAME", "VERSION", "ARCH", "SHA256"}}
	for _, e := range bundle.Artifacts {
		rows = append(rows, []string{e.Name, e.Version, e.Arch, e.SHA256})
	}
	for _, e := range bundle.Images {
		rows = append(rows, []string{e.Path, "", "", e.SHA256})
	}
	return output([]byte(table(rows, nil)))
}

// specs returns a spec for each set of downloads that the file can give a node.
func (b *bundleFlags) specs(cfg *spec.Config, c *cluster.Cluster) ([]*spec.Spec, error) {
	nodes, err := describedNodes(cfg)
	var specs []*spec.Spec
	seen := map[spec.Artifacts]bool{}
	for _, n := range append(nodes, cfg.Node) {
		if b.upstream {
			n.Artifacts.Mirror = ""
		}
		if !seen[n.Artifacts] {
			specs = append(specs, c.Spec(spec.Node{Artifacts: n.Artifacts}))
		}
		seen[n.Artifacts] = true
	}
	return specs, err
}
