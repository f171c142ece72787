package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/joiner/joiner/problem"
)

// usageProblem gives a remedy to what cobra refused before cmd could run.
func usageProblem(cmd *cobra.Command, args []string, err error) error {
	if _, ok := errors.AsType[*problem.Error](err); ok {
		return err
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return problem.Invalid("--"+bad.GetFlag().Name, "cannot take %q", bad.GetValue()).Try("%s", valueRemedy(cmd, bad))
	}
	if f := cmd.Flag("join-command"); f != nil && slices.Contains([]string{"kubeadm", "sudo"}, f.Value.String()) {
		return problem.Invalid("--join-command", "it got only the first word").Try("put the whole command in quotes")
	}
	p := problem.Invalid("", "%w", err)
	if !cmd.HasParent() && len(args) > 0 {
		if meant := cmd.SuggestionsFor(args[0]); len(meant) > 0 {
			return p.Try("did you mean joiner %s?", strings.Join(meant, " or "))
		}
	}
	return p.Try("see %s --help", cmd.CommandPath())
}

func valueRemedy(cmd *cobra.Command, bad *pflag.InvalidValueError) string {
	switch flag := bad.GetFlag(); {
	case flag.Name == "output" && cmd.Flag("out") != nil:
		return bad.Unwrap().Error() + "; to write to a file, use --out"
	case flag.NoOptDefVal != "":
		return "give the flag alone, or with =true or =false"
	case flag.Value.Type() == "duration":
		return "give a number with the unit s, m or h, such as 90s or 24h"
	case flag.Value.Type() == "int":
		return "give a whole number"
	case flag.Value.Type() == "stringSlice":
		return "leave out the quotes inside it"
	}
	return bad.Unwrap().Error()
}

// strayArgs refuses arguments that were meant as flags or their values. As hosts
// they would fail alone, while the others went ahead with the wrong settings.
func strayArgs(cmd *cobra.Command, args []string) error {
	for _, arg := range args {
		_, statErr := os.Stat(arg)
		switch {
		case arg == "true" || arg == "false":
			return problem.Invalid("", "%q stands alone", arg).Try("join it to its flag, as in --FLAG=%s", arg)
		case strings.HasPrefix(arg, "–") || strings.HasPrefix(arg, "—"):
			return problem.Invalid("", "%q begins with a long dash, as text from a web page may", arg).Try("type two hyphens")
		case statErr == nil && cmd.Flag("file") != nil && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(arg)):
			return problem.Invalid("", "%s is a file", arg).Try("give a config file with -f")
		}
	}
	return nil
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, and %q is not one", cmd.Name(), args[0])
	}
	return nil
}
