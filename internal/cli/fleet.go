package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/bootstrap/remote"
	"github.com/joiner/joiner/cluster"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// fleetFlags are those of the commands that log in to hosts.
type fleetFlags struct {
	input
	ssh                  remote.Options
	login                spec.SSH
	parallel             int
	timeout              time.Duration
	yes, dryRun, verbose bool
	drain                cluster.DrainOptions
}

func (ff *fleetFlags) addSSHFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVarP(&ff.login.PrivateKeyPath, "identity", "i", "", "SSH private key `file`")
	f.StringVarP(&ff.ssh.ConfigFile, "ssh-config", "F", "", "ssh_config `file`")
	f.StringVarP(&ff.login.Jump, "jump", "J", "", "jump `hosts`, as for ProxyJump")
	f.BoolVar(&ff.ssh.AcceptNewHostKeys, "accept-new-host-keys", false, "record unknown host keys without asking")
	f.IntVar(&ff.parallel, "parallel", bootstrap.DefaultParallel, "hosts at a time")
	f.DurationVar(&ff.timeout, "timeout", 0, "limit for each host (default 10m; 45m with a driver install)")
	f.BoolVarP(&ff.verbose, "verbose", "v", false, "show every step, change and time")
	cmd.ValidArgsFunction = ff.completeHosts
}

func (ff *fleetFlags) addChangeFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.BoolVar(&ff.dryRun, "dry-run", false, "show what would change, and why")
	f.BoolVarP(&ff.yes, "yes", "y", false, "make disruptive changes without asking")
	f.BoolVar(&ff.drain.BarePods, "evict-bare-pods", false, "let a drain evict pods with no controller")
	f.BoolVar(&ff.drain.EmptyDir, "delete-emptydir-data", false, "let a drain evict pods with emptyDir data")
}

func (ff *fleetFlags) completeHosts(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	if ff.file == "-" {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if cfg, err := ff.readFile(); err == nil {
		machines, _ := cfg.Machines(nil)
		for _, m := range machines {
			names = append(names, m.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// machines loads the input, and returns the hosts with the flags laid over them.
func (ff *fleetFlags) machines(args []string) (*spec.Config, []spec.Machine, error) {
	cfg, flags, err := ff.load()
	if err := problem.Join(err, ff.login.Normalize(spec.Places{"private_key_path": "-i"}), positive(map[string]int64{"--parallel": int64(ff.parallel), "--timeout": int64(cmp.Or(ff.timeout, 1))})); err != nil {
		return nil, nil, err
	}
	machines, err := cfg.Machines(args)
	if err != nil {
		return nil, nil, err
	}
	if len(machines) == 0 {
		return nil, nil, problem.Invalid("", "no hosts").Try("name some, or list them under hosts in a file")
	}
	for i := range machines {
		m := &machines[i]
		m.Node, m.SSH = m.Node.Overlay(flags), m.SSH.Overlay(ff.login)
		m.SSH.Password = cmp.Or(m.SSH.Password, os.Getenv("JOINER_SSH_PASSWORD"))
		m.SSH.SudoPassword = cmp.Or(m.SSH.SudoPassword, os.Getenv("JOINER_SUDO_PASSWORD"))
	}
	return cfg, machines, nil
}

// operate runs an operation with progress and questions on the terminal.
func (ff *fleetFlags) operate(ctx context.Context, c *cluster.Cluster, hosts int, quiet bool, op func(context.Context, *bootstrap.Fleet) []*bootstrap.Result) []*bootstrap.Result {
	ctx, stop := graceful(ctx)
	defer stop()
	p := newProgress(hosts, ff.verbose, quiet || ff.dryRun)
	defer p.stop()
	q := questions{ctx, p, openTerminal()}
	defer q.terminal.close()

	ff.ssh.Passphrase = os.Getenv("JOINER_SSH_PASSPHRASE")
	fleet := &bootstrap.Fleet{Cluster: c, Parallel: ff.parallel, Timeout: ff.timeout, ProbeDir: bootstrap.ProbesBesideExecutable(), Events: p.event, Confirm: q.confirm}
	if q.terminal != nil {
		ff.ssh.Ask, fleet.TrustKeys = q.ask, q.trustKeys
	}
	if ff.yes {
		fleet.Confirm = q.announce
	}
	fleet.Dialer = remote.NewDialer(ff.ssh)
	defer fleet.Dialer.Close()
	return op(ctx, fleet)
}
