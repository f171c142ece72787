package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/hwdetect"
	"github.com/joiner/joiner/render"
	"github.com/joiner/joiner/spec"
)

// detectedJSON is a host in the output of detect -o json.
type detectedJSON struct {
	Host     string              `json:"host"`
	Error    string              `json:"error,omitempty"`
	Hardware *hwdetect.Inventory `json:"hardware,omitempty"`
	Driver   *hwdetect.Choice    `json:"driver,omitempty"`
	Refusal  string              `json:"refusal,omitempty"`
	Labels   map[string]string   `json:"labels,omitempty"`
}

type detectionJSON struct {
	Hosts []detectedJSON `json:"hosts"`
}

func detectCommand() *cobra.Command {
	var ff fleetFlags
	cmd := &cobra.Command{
		Use:   "detect [HOST...]",
		Short: "Show GPUs, their topology, the driver choice and the labels",
		Long:  "Show GPUs, their topology, the driver choice and the labels. With no host\nand no file it looks at this machine.\n\n" + hostHelp,
		Example: `  joiner detect
  joiner detect 'gpu[01:16].dc1'
  joiner detect gpu01.dc1 -o json > h100.json    # for render --hardware`,
		RunE: func(cmd *cobra.Command, args []string) error { return ff.detect(cmd.Context(), args) },
	}
	ff.addFileFlags(cmd)
	ff.addSSHFlags(cmd)
	return cmd
}

func (ff *fleetFlags) detect(ctx context.Context, args []string) error {
	machines := []spec.Machine{{}}
	var results []*bootstrap.Result
	if len(args) == 0 && ff.file == "" {
		inventory, err := bootstrap.DetectLocal(ctx, bootstrap.ProbesBesideExecutable())
		if err != nil {
			return err
		}
		results = []*bootstrap.Result{{Host: "localhost", Hardware: inventory}}
	} else {
		var err error
		if _, machines, err = ff.machines(args); err != nil {
			return err
		}
		results = ff.operate(ctx, nil, len(machines), true, func(ctx context.Context, f *bootstrap.Fleet) []*bootstrap.Result {
			return f.Detect(ctx, machines)
		})
	}

	var all detectionJSON
	for i, r := range results {
		d := detectedJSON{Host: r.Host}
		if r.Err != nil {
			d.Error = r.Err.Error()
		} else {
			var err error
			d.Hardware, d.Labels = r.Hardware, hwdetect.Labels(r.Hardware)
			if d.Driver, err = hwdetect.Choose(r.Hardware, render.Pins(machines[i].Node)); err != nil {
				d.Refusal = err.Error()
			}
		}
		all.Hosts = append(all.Hosts, d)
	}
	text := indented(all)
	if ff.output != "json" {
		text = []byte(describeKinds(all.Hosts))
	}
	if err := output(text); err != nil {
		return err
	}
	if failed := failures(results); failed != "" {
		write(os.Stderr, "%s", failed)
		return failedStatus(results, exitFailed)
	}
	return nil
}
