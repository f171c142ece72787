package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/joiner/joiner/problem"
)

// keysBeforePassword keeps a full agent from using up the server's attempts
// (six by default) before a password that the user gave has had its turn.
const keysBeforePassword = 3

// passwordPrompt matches the prompts that may be answered with the login
// password. A code, a one-time password and a new password are not among them.
var passwordPrompt = regexp.MustCompile(`(?i)^(\(\S+\) )?(\S+'s |ldap |unix )?password( for \S+)?$`)

var errDeclined = errors.New("nothing more to offer")

// login is the authentication of one connection.
type login struct {
	ctx  context.Context // ends with the link
	d    *Dialer
	hop  hop
	link *link
	ring *keyring

	offered      []string // names of identities
	allowed      []string // methods, as the server last listed them
	partial      int      // methods that succeeded but did not suffice
	tried        map[string]bool
	password     string // as sent; it is sent at most once
	sentPassword bool
	remedy       string
	banner       tail
}

// next picks each attempt. Keys go one at a time, so that one which cannot sign
// does not take the rest with it.
func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if err := l.ctx.Err(); err != nil {
		return nil, err
	}
	l.link.limit(l.d.limits.step)
	l.allowed = state.AllowedMethods
	if len(state.PartialSuccessMethods) > l.partial {
		l.partial, l.tried = len(state.PartialSuccessMethods), map[string]bool{}
	}
	if l.hop.password != "" && !l.sentPassword && len(l.offered) >= keysBeforePassword {
		if method := l.nextPrompted(); method != nil {
			return method, nil
		}
	}
	if method := l.nextKey(); method != nil {
		return method, nil
	}
	if method := l.nextPrompted(); method != nil {
		return method, nil
	}
	return nil, errDeclined
}

func (l *login) nextKey() ssh.AuthMethod {
	for slices.Contains(l.allowed, "publickey") && len(l.offered) < len(l.ring.identities) {
		id := l.ring.identities[len(l.offered)]
		l.offered = append(l.offered, id.name)
		if id.key == nil {
			resume := l.link.pause()
			private, err := l.d.unlock(l.ctx, l.hop.terminal, id.file)
			resume()
			if err != nil {
				l.cannotSign(id, err)
				continue
			}
			id.key = private.PublicKey()
		}
		return ssh.PublicKeys(signer{l, id})
	}
	return nil
}

func (l *login) nextPrompted() ssh.AuthMethod {
	take := func(method string) bool {
		untried := slices.Contains(l.allowed, method) && !l.tried[method]
		l.tried[method] = l.tried[method] || untried
		return untried
	}
	switch {
	case take("keyboard-interactive"):
		return ssh.KeyboardInteractive(l.challenge)
	case !l.sentPassword && take("password"):
		return ssh.PasswordCallback(l.sendPassword)
	}
	return nil
}

func (l *login) sendPassword() (string, error) {
	if l.sentPassword {
		return "", errDeclined
	}
	l.password = l.hop.password
	if l.password == "" {
		prompt := "SSH password for " + l.hop.cfg.user
		if l.hop.jump {
			prompt += " on jump host " + l.hop.cfg.alias
		}
		defer l.link.pause()()
		var err error
		if l.password, err = l.hop.terminal.secret(l.ctx, prompt); err != nil {
			l.ring.note("a password would do, but %v", err)
			return "", err
		}
	}
	l.sentPassword = true
	return l.password, nil
}

// challenge answers one round of keyboard-interactive, which may have no questions.
func (l *login) challenge(_, instruction string, questions []string, echo []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i, question := range questions {
		question = strings.TrimRight(printable(question), ": ")
		var err error
		if !echo[i] && passwordPrompt.MatchString(question) {
			answers[i], err = l.sendPassword()
		} else {
			resume := l.link.pause()
			prompt := printable("(" + l.hop.cfg.user + "@" + l.hop.cfg.alias + ") " + instruction + " " + question)
			answers[i], err = l.hop.terminal.question(l.ctx, prompt, echo[i])
			resume()
			if err != nil {
				l.ring.note("the server asks %q, but %v", question, err)
				l.remedy = "run joiner on a terminal, without BatchMode"
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func (l *login) cannotSign(id identity, err error) {
	l.ring.note("cannot sign with %s: %v", id.name, err)
	if id.file != nil {
		l.remedy = "add the key to the agent with ssh-add, or set JOINER_SSH_PASSPHRASE"
	}
}

// refusal explains a login that the server did not accept.
func (l *login) refusal(err error) error {
	// pam_nologin turns away all but root at both ends of a reboot.
	if banner := l.banner.String(); strings.Contains(banner, "System is booting up") || strings.Contains(banner, "System is going down") {
		return problem.New("%w: the host is starting or shutting down", ErrUnreachable).Try("try again shortly")
	}
	facts := []string{"the server accepts " + printable(strings.Join(l.allowed, ", "))}
	if l.partial > 0 {
		facts[0] = "after a first step succeeded, " + facts[0]
	}
	if len(l.offered) > 0 {
		facts = append(facts, "tried "+strings.Join(l.offered, ", "))
	} else if slices.Contains(l.allowed, "publickey") {
		facts = append(facts, "no key was found")
	}
	remedy := "check the user, and give a key with -i or a password with JOINER_SSH_PASSWORD"
	if l.hop.jump {
		remedy = "set User and IdentityFile for the jump host in ssh_config"
	}
	if l.sentPassword {
		facts = append(facts, "the password was not accepted")
		remedy = "check the user and the password"
	}
	if !errors.Is(err, errDeclined) {
		facts = append(facts, "the server hung up"+excerpt(strings.TrimPrefix(err.Error(), "ssh: handshake failed: ssh: ")))
		if len(l.offered) > 1 {
			remedy = "name the right key with -i, or with IdentityFile and IdentitiesOnly in ssh_config"
		}
	}
	if l.remedy != "" {
		remedy = l.remedy
	}
	err = fmt.Errorf("login as %s was refused (%s)", l.hop.cfg.user, strings.Join(append(facts, l.ring.notes...), "; "))
	if !l.sentPassword {
		err = keysRefused{err}
	}
	return problem.New("%w", err).Try("%s", remedy)
}

type keysRefused struct{ error }

func (keysRefused) Is(target error) bool { return target == ErrKeysRefused }

// signer presents an identity to the ssh package.
type signer struct {
	login *login
	id    identity
}

func (s signer) PublicKey() ssh.PublicKey { return s.id.key }

func (s signer) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(rand, data, "")
}

func (s signer) SignWithAlgorithm(_ io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	defer s.login.link.pause()()
	signature, err := s.id.sign(s.login.ctx, s.login.hop.terminal, data, algorithm)
	if err != nil {
		s.login.cannotSign(s.id, err)
	}
	return signature, err
}
