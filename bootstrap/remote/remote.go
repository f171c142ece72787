// Package remote runs scripts and places files, as root, on Linux hosts over SSH.
//
// It logs in as the ssh program would, from the same ssh_config, known_hosts,
// keys and agent. Errors are *problem.Error values, but for those of a context.
package remote

import (
	"errors"
	"strings"
	"sync"
	"time"
	"unicode"
)

var (
	// ErrUnreachable marks a Dial that could not connect, stalled or was cut
	// off. It is worth retrying while a host reboots.
	ErrUnreachable = errors.New("cannot connect")
	// ErrKeysRefused marks a login that was refused with no password sent, so that
	// another try cannot lock the account.
	ErrKeysRefused = errors.New("the keys were refused")
	// ErrLost marks a connection that ended while in use. Whether the script or
	// the upload took effect is unknown.
	ErrLost = errors.New("connection lost")
)

// Target is a host and the way to log in to it. Fields left zero come from ssh_config.
type Target struct {
	Host string // a name, an address or an ssh_config alias
	User string
	Port int
	// KeyPath is offered before any other key, and to jump hosts after their own.
	// A leading ~ is expanded.
	KeyPath string
	// Password and SudoPassword are never sent to a jump host.
	Password, SudoPassword string
	// Jump has the syntax of ProxyJump; "none" overrides ssh_config's proxy.
	Jump string
	// HostKey, as "ssh-ed25519 AAAA..." or "SHA256:...", is the only key accepted.
	// known_hosts is then consulted for revocations alone.
	HostKey string
}

// Options are the settings that all hosts of a Dialer share.
type Options struct {
	ConfigFile        string // as ssh -F
	AcceptNewHostKeys bool   // record unknown keys instead of refusing them
	Passphrase        string // tried on encrypted keys before asking
	// Keys holds private keys that are in no file, under names to give as KeyPath.
	Keys map[string][]byte
	// Ask puts a question to the user; nil means that there is no terminal. The
	// prompt ends in ": ". Calls never overlap, and each user's login password,
	// each user's sudo password and each key's passphrase is asked for once.
	Ask func(prompt string, echo bool) (string, error)
	// ConnectTimeout bounds connecting and key exchange, for each hop. Zero means
	// ssh_config's, or else 15 seconds.
	ConnectTimeout time.Duration
}

// tail keeps the end of what a program printed, for an error message.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-4096):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// printable puts another program's text on one line, with nothing in it that
// could steer a terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	}), " ")
}

// excerpt returns the end of another program's output as a suffix for a cause,
// or "" if there was none.
func excerpt(output string) string {
	const limit = 300
	text := []rune(strings.TrimSuffix(printable(output), "."))
	switch {
	case len(text) == 0:
		return ""
	case len(text) > limit:
		return ": ..." + string(text[len(text)-limit:])
	}
	return ": " + string(text)
}
