package remote

import (
	"errors"
	"net"
	"strings"
	"testing"
)

// The other tests of this package need OpenSSH, so they run in the lab.

func TestAddressesThatAShellWouldInterpret(t *testing.T) {
	for _, a := range []address{{}, {host: "-V"}, {host: "a b"}, {host: "$(id)"}, {host: "a;b"}, {host: "a\n"},
		{host: "a", user: "`id`"}, {host: "a", user: "$HOME"}, {host: "a", port: 65536}} {
		if a.check() == nil {
			t.Errorf("%+v passes", a)
		}
	}
	for _, user := range []string{`CORP\ops`, "ops@corp.test", "machine$"} {
		if err := (address{user: user, host: "fe80::1%eth0"}).check(); err != nil {
			t.Error(err)
		}
	}
}

func TestParseJump(t *testing.T) {
	for text, want := range map[string]address{
		"b": {"", "b", 0}, "u@b:23": {"u", "b", 23}, "ssh://u@b:23": {"u", "b", 23}, "u@corp@b": {"u@corp", "b", 0},
		"[::1]:23": {"", "::1", 23}, "[::1]": {"", "::1", 0}, "u@::1": {"u", "::1", 0}, "[10.0.0.1]:23": {"", "10.0.0.1", 23},
	} {
		if got, err := parseJump(text); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "b:", "b:x", "b:0", "b:70000", "u@", "-V"} {
		if _, err := parseJump(text); err == nil {
			t.Errorf("%q passes", text)
		}
	}
}

func TestUnresolvedNamesShareACause(t *testing.T) {
	for want, dns := range map[string]*net.DNSError{
		"the name does not resolve; check its spelling": {Name: "gpu1", Err: "no such host", IsNotFound: true},
		"no DNS server answers":                         {Name: "gpu1", Err: "read udp [::1]:41743->[::1]:53: connection refused"},
	} {
		err := unreachable(&net.OpError{Op: "dial", Err: dns})
		if text := err.Error(); !errors.Is(err, ErrUnreachable) || !strings.Contains(text, want) || strings.Contains(text, "41743") {
			t.Errorf("%v gives %q", dns, text)
		}
	}
}
