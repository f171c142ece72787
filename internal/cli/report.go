package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/joiner/joiner/bootstrap"
	"github.com/joiner/joiner/problem"
)

// outcomeColumn is where the tables of apply, reset and status have the outcome.
const outcomeColumn = 2

func anyFailed(results []*bootstrap.Result) bool {
	return slices.ContainsFunc(results, func(r *bootstrap.Result) bool { return r.Outcome == bootstrap.Failed })
}

// failedStatus is for results of which some have failed. A fault in the input
// that stopped every host, such as a missing key file, is bad usage.
func failedStatus(results []*bootstrap.Result, otherwise exit) error {
	if slices.ContainsFunc(results, func(r *bootstrap.Result) bool { return !problem.IsInput(r.Err) }) {
		return otherwise
	}
	return exit(exitUsage)
}

// report prints the results of apply or reset, and gives the exit status.
func (ff *fleetFlags) report(results []*bootstrap.Result) error {
	expected := map[bootstrap.Outcome]string{bootstrap.Joined: "would join", bootstrap.Updated: "would update", bootstrap.WasReset: "would reset"}
	rows := [][]string{{"HOST", "NODE", "RESULT", "TIME"}}
	for _, r := range results {
		outcome := string(r.Outcome)
		if would, ok := expected[r.Outcome]; ok && ff.dryRun {
			outcome = would
		}
		var took time.Duration
		for _, s := range r.Steps {
			took += s.Took
		}
		rows = append(rows, []string{r.Host, cmp.Or(r.Node, "-"), outcome, seconds(took)})
	}
	if err := ff.print(results, rows, ff.dryRun || ff.verbose); err != nil || !anyFailed(results) {
		return err
	}
	return failedStatus(results, exitFailed)
}

func (ff *fleetFlags) reportStatus(results []*bootstrap.Result) error {
	rows := [][]string{{"HOST", "NODE", "STATUS", "NODE STATE", "VERSION"}}
	for _, r := range results {
		version := cmp.Or(r.Version, "-")
		if r.Behind {
			version += " (behind)"
		}
		rows = append(rows, []string{r.Host, cmp.Or(r.Node, "-"), string(r.Outcome), cmp.Or(r.NodeState, "-"), version})
	}
	switch err := ff.print(results, rows, true); {
	case err != nil:
		return err
	case anyFailed(results):
		return failedStatus(results, exitFailed)
	case slices.ContainsFunc(results, func(r *bootstrap.Result) bool { return r.Outcome != bootstrap.InSync }):
		return failedStatus(results, exitOutOfSync)
	}
	return nil
}

// print writes the table or the JSON to stdout, then notes and failures to stderr.
func (ff *fleetFlags) print(results []*bootstrap.Result, rows [][]string, withChanges bool) error {
	paint := painter(os.Stdout)
	text := table(rows, func(row, column int, cell string) string {
		if row == 0 || column != outcomeColumn {
			return cell
		}
		return paint(outcomeColour(results[row-1].Outcome), cell)
	})
	if withChanges {
		if changes := grouped(results, func(r *bootstrap.Result) []string { return changeLines(r, paint) }); changes != "" {
			text = changes + "\n" + text
		}
	}
	if len(results) > 3 {
		text += tally(rows[1:])
	}
	if ff.output == "json" {
		text = string(indented(jsonReport(results, ff.dryRun)))
	}
	err := output([]byte(text))

	if ff.verbose {
		write(os.Stderr, "\n%s", grouped(results, stepLines))
	}
	notes := grouped(results, func(r *bootstrap.Result) (lines []string) {
		for _, note := range r.Notes {
			lines = append(lines, wrap("note: "+note, "  ")...)
		}
		return lines
	})
	if notes != "" {
		write(os.Stderr, "\n%s", notes)
	}
	write(os.Stderr, "%s", failures(results))
	return err
}

func outcomeColour(o bootstrap.Outcome) string {
	switch o {
	case bootstrap.Failed, bootstrap.Unreachable:
		return red
	case bootstrap.Changed, bootstrap.Drifted, bootstrap.NotJoined:
		return yellow
	case bootstrap.Unchanged:
		return ""
	}
	return green
}

// tally counts the rows of each outcome.
func tally(rows [][]string) string {
	var counts []string
	for _, same := range groupBy(rows, func(row []string) string { return row[outcomeColumn] }) {
		counts = append(counts, fmt.Sprint(len(same), " ", same[0][outcomeColumn]))
	}
	return "\n" + strings.Join(counts, ", ") + "\n"
}

func changeLines(r *bootstrap.Result, paint func(colour, s string) string) (lines []string) {
	for _, c := range r.Changes {
		what := printable(c.What)
		if c.Disruptive {
			what += paint(yellow, " (disruptive)")
		}
		lines = append(lines, what)
		for _, line := range c.Diff {
			lines = append(lines, "    "+paint(diffColour(line), printable(line)))
		}
	}
	return lines
}

func diffColour(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	}
	return ""
}

func stepLines(r *bootstrap.Result) (lines []string) {
	for _, s := range r.Steps {
		lines = append(lines, fmt.Sprintf("%-18s %6.2fs", printable(s.Name), s.Took.Seconds()))
	}
	return lines
}

// failures tells each cause once, with the log of the first host that has it.
func failures(results []*bootstrap.Result) string {
	paint := painter(os.Stderr)
	causes := linesOf(func(r *bootstrap.Result) (lines []string) {
		for _, p := range problem.Split(r.Err) {
			cause := strings.TrimPrefix(p.Place+": "+p.Cause, ": ")
			if r.FailedStep != "" && r.FailedStep != "connect" && r.FailedStep != "probe" {
				cause = r.FailedStep + ": " + cause
			}
			for _, line := range wrap(cause, "  ") {
				lines = append(lines, paint(red, line))
			}
			if p.Remedy != "" {
				lines = append(lines, wrap("  "+p.Remedy, "  ")...)
			}
		}
		return lines
	})
	var b strings.Builder
	for _, hosts := range groupBy(results, causes.text) {
		write(&b, "\n%s", section(hosts, causes))
		if first := hosts[0]; len(first.Log) > 0 {
			write(&b, "  log of %s:\n", printable(first.Host))
			for _, line := range first.Log {
				write(&b, "    %s\n", paint(faint, printable(line)))
			}
		}
	}
	return b.String()
}
