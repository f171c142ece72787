package cli

import (
	"strings"
	"testing"
)

func TestHostList(t *testing.T) {
	for names, want := range map[string]string{
		"a b":      "a, b",
		"n1 n2 n3": "n1, n2, n3",
		"gpu08.dc1 gpu09.dc1 gpu10.dc1 gpu11.dc1 gpu13.dc1":   "gpu[08:11].dc1, gpu13.dc1",
		"x 10.0.0.8:22 10.0.0.9:22 10.0.0.10:22 10.0.0.11:22": "x, 10.0.0.[8:11]:22",
	} {
		if got := hostList(strings.Fields(names)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
