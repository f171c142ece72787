// Package cli is the joiner command: flags in, text out.
//
// Results go to stdout, and all else to stderr. Questions go to the terminal.
// Whatever came from a user's file or from a host passes through printable.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// Exit statuses besides 0.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitOutOfSync = 3
)

// exit ends the command with a status, when all has been said.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// version is set by the linker.
var version = ""

// Main runs the command of os.Args and returns its exit status.
func Main() int {
	// A closed pipe must not end a run half way.
	signal.Ignore(syscall.SIGPIPE)

	root, started := Command(), false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	if !started {
		err = usageProblem(cmd, os.Args[1:], err)
	}
	for _, p := range problem.Split(err) {
		message := *p
		message.Remedy = ""
		say("%s", &message)
		if p.Remedy != "" {
			write(os.Stderr, "  %s\n", printable(p.Remedy))
		}
	}
	if problem.IsInput(err) {
		return exitUsage
	}
	return exitFailed
}

// graceful is for work that has something to clean up, such as a token. The
// first signal cancels the context, and a second ends the process.
func graceful(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// Command returns the tree of commands.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "joiner",
		Short: "Turn Linux machines into workers of a Kubernetes cluster",
		Example: `  joiner render --target hcloud > userdata.yaml   # for a new machine
  joiner apply ubuntu@10.20.0.7                   # for a running one`,
		Version:       currentVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// usageProblem makes the suggestions, in the form of every other remedy.
		DisableSuggestions:         true,
		SuggestionsMinimumDistance: 2,
	}
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", helpWidth)))
	root.AddCommand(renderCommand(), applyCommand(), statusCommand(), resetCommand(), detectCommand(), checkCommand(), bundleCommand(),
		&cobra.Command{
			Use: "schema", Short: "Print the JSON Schema of the config file", Args: noArgs,
			Example: "  joiner schema > joiner.schema.json",
			RunE:    func(*cobra.Command, []string) error { return output(spec.Schema()) },
		},
		&cobra.Command{
			Use: "version", Short: "Print joiner's version", Args: noArgs,
			Example: "  joiner version",
			RunE:    func(*cobra.Command, []string) error { return output([]byte("joiner " + currentVersion() + "\n")) },
		})
	synonyms := map[string][]string{
		"apply": {"join", "add", "install", "upgrade"}, "render": {"userdata", "generate"}, "reset": {"remove", "delete", "leave"},
	}
	for _, cmd := range root.Commands() {
		cmd.SuggestFor = synonyms[cmd.Name()]
		if cmd.Args == nil {
			cmd.Args = cobra.ArbitraryArgs
		}
		cmd.Args = cobra.MatchAll(strayArgs, cmd.Args)
	}
	return root
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
