package spec

import (
	"cmp"
	"strings"
)

// Normalize checks the login and reads the password files.
func (s *SSH) Normalize(places Places) error { return normalize(places, s.check) }

func (s *SSH) check(c *checker, at string) {
	if s.User != "" && !userName.MatchString(s.User) {
		c.add(at+".user", "%q is not a user name", s.User).Try("use letters, digits, '.', '_' and '-'")
	}
	if s.Port < 0 || s.Port > 65535 {
		c.add(at+".port", "%d is not a port", s.Port).Try("give one from 1 to 65535")
	}
	// Otherwise the key would be printed as the name of a file that is missing.
	if strings.Contains(s.PrivateKeyPath, "PRIVATE KEY-----") {
		c.add(at+".private_key_path", "this is the key itself").Try("give the path of the file that holds it")
	}
	s.PrivateKeyPath = c.path(s.PrivateKeyPath)
	c.load(at+".password", &s.Password, &s.PasswordFile)
	c.load(at+".sudo_password", &s.SudoPassword, &s.SudoPasswordFile)
}

// Overlay returns s with the values that top sets. Both must be normalized.
func (s SSH) Overlay(top SSH) SSH {
	return SSH{
		User:           cmp.Or(top.User, s.User),
		Port:           cmp.Or(top.Port, s.Port),
		PrivateKeyPath: cmp.Or(top.PrivateKeyPath, s.PrivateKeyPath),
		Password:       cmp.Or(top.Password, s.Password),
		SudoPassword:   cmp.Or(top.SudoPassword, s.SudoPassword),
		Jump:           cmp.Or(top.Jump, s.Jump),
		HostKey:        cmp.Or(top.HostKey, s.HostKey),
	}
}
