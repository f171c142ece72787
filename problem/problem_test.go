package problem

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestJoinAndSplit(t *testing.T) {
	if err := Join[error](nil, (*Error)(nil), Join[error]()); err != nil {
		t.Errorf("no faults make %v", err)
	}
	err := Join[error](Invalid("f:1", "bad").Try("mend it"), nil, Join(fmt.Errorf("host: %w", New("down").Try("wait")), io.EOF))
	if want := "f:1: bad; mend it\nhost: down; wait\nEOF"; err.Error() != want || !errors.Is(err, io.EOF) {
		t.Errorf("got %q, want %q", err, want)
	}
	two := Join(New("a").Try("x"), New("b"))
	for err, want := range map[error]string{
		err:                              "f:1|bad|mend it|true\n|host: down|wait|false\n|EOF||false\n",
		fmt.Errorf("host: %w", two):      "|host: a|x|false\n|host: b||false\n",
		New("host: %w", two):             "|host: a|x|false\n|host: b||false\n",
		Invalid("f", "%w", two).Try("y"): "f|a; x\nb|y|true\n",
	} {
		var got string
		for _, p := range Split(err) {
			got += fmt.Sprintf("%s|%s|%s|%v\n", p.Place, p.Cause, p.Remedy, p.Input)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for in, want := range map[string]string{
		"--token=abcdef.0123456789abcdef;": "--token=abcdef.****;",
		"get http://u:secret@proxy:3128/":  "get http://****@proxy:3128/",
		"http://u:se@cret@proxy":           "http://****@proxy",
		"https://host/a@b and u@host":      "https://host/a@b and u@host",
	} {
		if got := Redact(in); got != want {
			t.Errorf("%q gives %q, want %q", in, got, want)
		}
	}
}
