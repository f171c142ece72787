package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/joiner/joiner/problem"
)

// choice adds a flag that takes one of the values; the first is its default.
func choice(cmd *cobra.Command, to *string, name, short, usage string, values ...string) {
	*to = values[0]
	values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" })
	if len(values) <= 3 {
		usage += ": " + strings.Join(values, " or ")
	}
	cmd.Flags().VarP(&choiceValue{to, values}, name, short, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

type choiceValue struct {
	to     *string
	values []string
}

func (c *choiceValue) String() string { return *c.to }
func (c *choiceValue) Type() string   { return "name" }
func (c *choiceValue) Set(s string) error {
	if !slices.Contains(c.values, s) {
		return fmt.Errorf("give one of %s", strings.Join(c.values, ", "))
	}
	*c.to = s
	return nil
}

// soleFile is a flag that names one file. A second name or an empty one, as from
// an unset variable, would otherwise drop a file's settings without a word.
type soleFile string

func (f *soleFile) String() string { return string(*f) }
func (f *soleFile) Type() string   { return "file" }
func (f *soleFile) Set(s string) error {
	switch {
	case s == "":
		return errors.New("name a file, or leave the flag out")
	// Shell completion parses the flags twice.
	case *f != "" && string(*f) != s:
		return fmt.Errorf("joiner reads one config file, and %s is given already", *f)
	}
	*f = soleFile(s)
	return nil
}

// optional adds a boolean flag that leaves *to nil unless it is given.
func optional(cmd *cobra.Command, to **bool, name, usage string) {
	cmd.Flags().BoolFunc(name, usage, func(s string) error {
		value, err := strconv.ParseBool(s)
		*to = &value
		return err
	})
}

// positive checks flags whose zero would silently mean the default.
func positive(values map[string]int64) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] <= 0 {
			errs = append(errs, problem.Invalid(name, "not above zero").Try("give a larger value, or leave the flag out"))
		}
	}
	return problem.Join(errs...)
}
