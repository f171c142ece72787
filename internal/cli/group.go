package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/joiner/joiner/bootstrap"
)

// groupBy sorts items into groups with the same key, in order of first
// appearance. It leaves out those whose key is empty.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		if k == "" {
			continue
		}
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// linesOf returns what a report says about one host, as printable lines.
type linesOf func(*bootstrap.Result) []string

func (lines linesOf) text(r *bootstrap.Result) string { return strings.Join(lines(r), "\n") }

// section gives the lines that the hosts have in common, under their names.
func section(hosts []*bootstrap.Result, lines linesOf) string {
	var names []string
	for _, r := range hosts {
		names = append(names, r.Host)
	}
	return heading(hostList(names)) + indent(lines.text(hosts[0]))
}

func heading(title string) string { return strings.Join(wrap(title+":", ""), "\n") + "\n" }

// grouped gives a section for each set of hosts that have the same lines.
func grouped(results []*bootstrap.Result, lines linesOf) string {
	var b strings.Builder
	for _, hosts := range groupBy(results, lines.text) {
		b.WriteString(section(hosts, lines))
	}
	return b.String()
}

var numbered = regexp.MustCompile(`\d+`)

// hostList joins names, and writes four or more in a row as the range that
// joiner would take for them.
func hostList(names []string) string {
	var parts []string
	for len(names) > 0 {
		part, n := names[0], 1
		for _, at := range numbered.FindAllStringIndex(names[0], -1) {
			prefix, low, suffix := names[0][:at[0]], names[0][at[0]:at[1]], names[0][at[1]:]
			first, _ := strconv.Atoi(low)
			run := 1
			for run < len(names) && names[run] == fmt.Sprintf("%s%0*d%s", prefix, len(low), first+run, suffix) {
				run++
			}
			if run >= 4 {
				part, n = fmt.Sprintf("%s[%s:%0*d]%s", prefix, low, len(low), first+run-1, suffix), run
			}
		}
		parts, names = append(parts, part), names[n:]
	}
	return strings.Join(parts, ", ")
}
