package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/joiner/joiner/problem"
)

// output writes a result. A reader that has left is no error.
func output(data []byte) error {
	if _, err := os.Stdout.Write(data); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// indented returns v as the JSON that -o json prints.
func indented(v any) []byte {
	data, _ := json.MarshalIndent(v, "", "  ") // callers pass JSON values only
	return append(data, '\n')
}

// write is for messages, whose loss must not stop the work.
func write(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

// say writes a line to stderr, with no secret in it.
func say(format string, args ...any) {
	write(os.Stderr, "joiner: %s\n", printable(problem.Redact(fmt.Sprintf(format, args...))))
}
