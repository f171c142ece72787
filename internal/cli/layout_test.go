package cli

import (
	"strings"
	"testing"
)

func TestFold(t *testing.T) {
	for text, want := range map[string]string{
		"one two":               "one two",
		"  one two three four":  "  one two|>three|>four",
		"unbreakable-word a\nb": `unbreakable-word|>a\nb`,
	} {
		if got := strings.Join(fold(text, 10, ">"), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
