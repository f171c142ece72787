package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/joiner/joiner/problem"
)

var yamlPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxProblem explains why parseYAML refused the text of a file.
func syntaxProblem(name, text string, err error) error {
	if limit, ok := errors.AsType[*limitError](err); ok {
		return problem.Invalid(fmt.Sprintf("%s:%d", name, limit.line), "%s", limit.cause).Try("%s", limit.remedy)
	}
	// The parser names the line where the enclosing block begins, or none. The
	// fault is in the first line up to which the text fails in the same way.
	lines := slices.Collect(strings.Lines(text))
	i := sort.Search(len(lines)-1, func(i int) bool {
		_, sofar := parseYAML(strings.Join(lines[:i+1], ""))
		return sofar != nil && sofar.Error() == err.Error()
	})
	return problem.Invalid(fmt.Sprintf("%s:%d", name, i+1), "not valid YAML: %s", yamlPrefix.ReplaceAllString(err.Error(), "")).
		Try("%s", syntaxRemedy(lines, i))
}

// slips are the usual reasons for a line that is not YAML.
var slips = []struct {
	line   *regexp.Regexp
	remedy string
}{
	{regexp.MustCompile("\x00"), "holds a NUL character, as UTF-16 with no byte order mark does; save the file as UTF-8"},
	{regexp.MustCompile("^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile("\u00a0"), "has a no-break space, as text from a web page may; make it a plain space"},
	{regexp.MustCompile(`^[ -]*\w+[:=][^\s:]+\s*$`), "needs a colon and a space after its key"},
	{regexp.MustCompile(`[\[{,] *(\w+: +)?[\w.@-]+\[\d+:\d+\]`), "has a range inside [ ] or { }; put the host in quotes"},
}

// syntaxRemedy looks at the line that failed, and at the last before it that is
// not blank or a comment: YAML takes most slips for text, and notices them only at
// the next key.
func syntaxRemedy(lines []string, failed int) string {
	for i, seen := failed, 0; i >= 0 && seen < 2; i-- {
		if text := strings.TrimSpace(lines[i]); i < failed && (text == "" || text[0] == '#') {
			continue
		}
		seen++
		start := lines[i][:min(len(lines[i]), 1000)] // a line may be the whole file
		for _, slip := range slips {
			if slip.line.MatchString(start) {
				return fmt.Sprintf("line %d %s", i+1, slip.remedy)
			}
		}
	}
	return "line up the keys of a block, quote values that hold [ ] { } * or ': ', and put text of several lines under |"
}
