package spec

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/joiner/joiner/problem"
)

// JoinCommand is what a "kubeadm join" command says.
type JoinCommand struct {
	Endpoint string
	Token    string
	Pins     []string // hex SHA-256 digests of the CA's public key
}

// pasted undoes what shells and word processors do to a join command. No value
// in one holds a quote, a backslash, a prompt's > or a long dash.
var pasted = strings.NewReplacer(`\`, " ", ">", " ", `"`, "", "'", "", "`", "", "“", "", "”", "", "‘", "", "’", "", "–", "--", "—", "--")

// ParseJoinCommand reads a command as people paste it: after a prompt or sudo,
// and over several lines, also once YAML has folded them.
func ParseJoinCommand(s string) (JoinCommand, error) {
	const again = "paste the output of kubeadm token create --print-join-command"
	var j JoinCommand
	words := strings.Fields(pasted.Replace(s))
	start := slices.Index(words, "join")
	if start < 1 || !strings.HasSuffix(words[start-1], "kubeadm") {
		return j, problem.New("not a kubeadm join command").Try(again)
	}

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&j.Token, "token", "", "")
	flags.StringVar(&j.Token, "discovery-token", "", "")
	flags.StringSliceVar(&j.Pins, "discovery-token-ca-cert-hash", nil, "")
	flags.Bool("discovery-token-unsafe-skip-ca-verification", false, "")
	flags.String("ignore-preflight-errors", "", "")
	flags.StringP("v", "v", "", "")
	err := flags.Parse(words[start+1:])
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	switch {
	case slices.Contains(words, "--control-plane"):
		return j, problem.New("this command joins a control-plane node").Try("use the one for workers")
	case isUnknown:
		return j, problem.New("joiner does not take kubeadm's flag %.24q", unknown.GetSpecifiedName()).Try("remove it, and use joiner's own settings")
	case err != nil || flags.NArg() != 1 || j.Token == "":
		return j, problem.New("expected one address and --token").Try(again)
	case len(j.Pins) == 0:
		return j, problem.New("without --discovery-token-ca-cert-hash the cluster cannot be verified").Try(again)
	}
	for i, pin := range j.Pins {
		digest, ok := strings.CutPrefix(strings.ToLower(pin), "sha256:")
		if !ok || !sha256Hex.MatchString(digest) {
			return j, problem.New("the CA hash is not sha256: and 64 hex digits").Try(again)
		}
		j.Pins[i] = digest
	}
	if j.Endpoint, err = ParseEndpoint(flags.Arg(0)); err != nil {
		return j, err
	}
	_, err = checkToken(j.Token)
	return j, err
}
