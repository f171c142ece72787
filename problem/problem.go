// Package problem holds the error type that every part of joiner reports:
// where something is wrong, why, and what to do about it.
package problem

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
)

// Error is a failure that a person can act on. Texts are lower case, have no
// full stop and never hold a secret.
type Error struct {
	Place  string // a file and line, a flag or a key; may be empty
	Cause  string
	Remedy string // may be empty
	// Input is true when the fault lies in what the user wrote, so that trying
	// again cannot help.
	Input bool

	wrapped error
}

// New returns a failure of a host, a cluster or a network. The format may use %w.
func New(format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Cause: err.Error(), wrapped: err}
}

// Invalid returns a fault in the user's input at place. The format may use %w.
func Invalid(place, format string, args ...any) *Error {
	e := New(format, args...)
	e.Place, e.Input = place, true
	return e
}

// InvalidAt returns the first problem in err as a fault in the user's input at place.
func InvalidAt(place string, err error) *Error {
	e := Split(err)[0]
	e.Place, e.Input = place, true
	return e
}

// IsInput reports whether any problem in err lies in the user's input.
func IsInput(err error) bool {
	return slices.ContainsFunc(Split(err), func(e *Error) bool { return e.Input })
}

// Try sets the remedy and returns e.
func (e *Error) Try(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	s := e.Cause
	if e.Place != "" {
		s = e.Place + ": " + s
	}
	if e.Remedy != "" {
		s += "; " + e.Remedy
	}
	return s
}

func (e *Error) Unwrap() error { return e.wrapped }

// Join returns one error for all of errs that are not nil, or nil if there are none.
func Join[E error](errs ...E) error {
	all := &multierror.Error{ErrorFormat: func(errs []error) string {
		lines := make([]string, len(errs))
		for i, err := range errs {
			lines[i] = err.Error()
		}
		return strings.Join(lines, "\n")
	}}
	for _, err := range errs {
		// A nil *Error is not nil as an error.
		if e, ok := error(err).(*Error); !ok || e != nil {
			all = multierror.Append(all, err)
		}
	}
	return all.ErrorOrNil()
}

// Split returns the separate problems in err, as copies. An error of another type
// becomes a problem with no remedy, and text before a wrapped problem joins its cause.
func Split(err error) []*Error {
	if err == nil {
		return nil
	}
	var inner error
	var list []*Error
	all, joined := errors.AsType[*multierror.Error](err)
	switch e, ok := errors.AsType[*Error](err); {
	// A problem around several is kept whole if it has a place or a remedy to lose.
	case ok && (!joined || errors.Is(e, all) && e.Place+e.Remedy != ""):
		inner, list = e, []*Error{new(*e)}
	case joined:
		inner = all
		for _, err := range all.Errors {
			list = append(list, Split(err)...)
		}
	default:
		return []*Error{New("%w", err)}
	}
	if prefix, ok := strings.CutSuffix(err.Error(), inner.Error()); ok {
		for _, e := range list {
			e.Cause = prefix + e.Cause
		}
	}
	return list
}
