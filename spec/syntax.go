package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/joiner/joiner/problem"
)

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

func syntaxProblem(name, text string, err error) error {
	if limit, ok := errors.AsType[*limitError](err); ok {
		return problem.Invalid(fmt.Sprintf("%s:%d", name, limit.line), "%s", limit.cause).Try("%s", limit.remedy)
	}
	cause := err.Error()
	if m := yamlError.FindStringSubmatch(cause); m != nil {
		name, cause = strings.TrimSuffix(name+":"+m[1], ":"), m[2]
	}
	p := problem.Invalid(name, "not valid YAML: %s", cause)
	if before, _, ok := strings.Cut(text, "\u00a0"); ok {
		return p.Try("line %d has a no-break space, as text from a web page may; make it a plain space", strings.Count(before, "\n")+1)
	}
	return p.Try("near this line, indent with spaces and not tabs, quote values that hold [ ] { } or ': ', and put text of several lines under |")
}
