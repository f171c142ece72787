package cli

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/render"
)

type renderFlags struct {
	input
	out                  render.Output
	pool, path, hardware string
	ttl, wait            time.Duration
}

func renderCommand() *cobra.Command {
	var r renderFlags
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print userdata that joins a new machine",
		Long: "Print userdata that joins a new machine. Nothing else goes to stdout.\n\n" +
			strings.Join(fold("Targets: "+strings.Join(render.TargetNames(), ", ")+".", helpWidth, ""), "\n"),
		Example: `  # For the current kubeconfig context; mints a token that lasts an hour
  joiner render --target hcloud --label pool=web > userdata.yaml

  # From a file, for a machine without cloud-init
  joiner render -f joiner.yaml --pool gpu --format script --out join.sh

  # With no network at all
  joiner render --endpoint 10.0.0.1:6443 --ca-file ca.crt --token-file token \
    --kubernetes-version 1.34 --cluster-dns 10.96.0.10`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context()) },
	}
	f := cmd.Flags()
	choice(cmd, &r.out.Target, "target", "", "the platform; picks the encoding and size limit", append([]string{""}, render.TargetNames()...)...)
	choice(cmd, &r.out.Format, "format", "", "the form", render.CloudConfig, render.Script)
	optional(cmd, &r.out.Gzip, "gzip", "compress the userdata")
	optional(cmd, &r.out.Base64, "base64", "encode the userdata in base64")
	f.StringVar(&r.pool, "pool", "", "take the settings of the pool of this `name`")
	f.StringVar(&r.hardware, "hardware", "", "label GPUs as this `file` from joiner detect -o json describes them")
	f.StringVar(&r.path, "out", "", "write to a `file` that only you can read")
	f.DurationVar(&r.ttl, "token-ttl", time.Hour, "how long a minted token lasts")
	f.DurationVar(&r.wait, "timeout", render.DefaultWait, "how long the node waits for any one thing")
	r.addClusterFlags(cmd)
	r.addNodeFlags(cmd)
	return cmd
}

func (r *renderFlags) run(ctx context.Context) error {
	cfg, flags, err := r.load()
	if err := problem.Join(err, r.checkOutput(), positive(map[string]int64{"--token-ttl": int64(r.ttl), "--timeout": int64(r.wait)})); err != nil {
		return err
	}
	node, err := cfg.Pool(r.pool)
	if err != nil {
		return err
	}
	hardware, err := readHardware(r.hardware)
	if err != nil {
		return err
	}
	c, err := cluster.Connect(ctx, cfg.Cluster)
	if err != nil {
		return err
	}
	// The token is stored only once the userdata is known to be good.
	token := c.Token
	if token == "" {
		if token, err = cluster.NewToken(); err != nil {
			return err
		}
	}
	u, err := render.Render(c.Spec(node.Overlay(flags)), render.Options{Token: token, Wait: r.wait, Hardware: hardware}, r.out)
	if err != nil {
		return err
	}
	fields := map[string]string{"rendered": string(u.Data), "join_info_hash": u.Hash}
	maps.Copy(fields, u.Metadata)
	if c.Token == "" {
		expiry := c.Operator.Now().Add(r.ttl)
		if err := c.Operator.CreateToken(ctx, token, "joiner render", expiry); err != nil {
			return err
		}
		fields["token_expires"] = expiry.UTC().Format(time.RFC3339)
		u.Notes = append(u.Notes, "the token in this userdata ends at "+fields["token_expires"]+"; a machine that boots later cannot join (see --token-ttl)")
	}
	if r.output == "json" {
		u.Data = indented(fields)
	}
	if err = c.Diagnose(ctx, token); err == nil {
		err = r.write(u.Data)
	}
	if err != nil {
		if c.Token == "" {
			_ = c.Operator.DeleteToken(ctx, token) // it also ends by itself
		}
		return err
	}
	for _, note := range u.Notes {
		say("%s", note)
	}
	return nil
}

func (r *renderFlags) checkOutput() error {
	if info, err := os.Stat(r.path); err == nil && info.IsDir() {
		return problem.Invalid("--out", "%s is a folder", r.path).Try("name a file")
	}
	switch e, err := r.out.Encoding(); {
	case err != nil || !e.Gzip || e.Base64:
		return err
	case r.output == "json":
		return problem.Invalid("--gzip", "JSON cannot hold raw gzip").Try("add --base64")
	case r.toStdout() && isTerminal(os.Stdout):
		return problem.Invalid("--gzip", "refusing to write gzip to a terminal").Try("redirect it, or add --out or --base64")
	}
	return nil
}

// toStdout is also true of a link such as /dev/stdout, which write must not replace.
func (r *renderFlags) toStdout() bool {
	_, linkErr := os.Readlink(r.path)
	target, _ := os.Stat(r.path)
	stdout, _ := os.Stdout.Stat()
	return r.path == "" || r.path == "-" || linkErr == nil && os.SameFile(target, stdout)
}

// write replaces a file instead of truncating it, so that one which others could
// read, or hold open, never gets the token.
func (r *renderFlags) write(data []byte) error {
	if r.toStdout() {
		return output(data)
	}
	if info, err := os.Stat(r.path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(r.path, data, 0o600)
	}
	f, err := os.CreateTemp(filepath.Dir(r.path), ".joiner-")
	if err != nil {
		return problem.Invalid("--out", "cannot write in %s: %w", filepath.Dir(r.path), errors.Unwrap(err)).Try("name a file in a folder that you may write to")
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), r.path)
}
