package remote

import (
	"bytes"
	"os"
	"os/exec"

	"golang.org/x/crypto/ssh"

	"github.com/joiner/joiner/problem"
)

// checkRevoked refuses a key that ssh_config's RevokedHostKeys file lists. As in
// OpenSSH, a file that cannot be read refuses every key.
func checkRevoked(file string, presented ssh.PublicKey) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return problem.New("cannot read RevokedHostKeys: %w", err).Try("correct it in ssh_config")
	}
	keys := []ssh.PublicKey{bareKey(presented)}
	if cert, ok := presented.(*ssh.Certificate); ok {
		keys = append(keys, cert.SignatureKey)
	}
	revoked := false
	if bytes.HasPrefix(data, []byte("SSHKRL\n")) {
		query := exec.Command("ssh-keygen", "-Q", "-f", file, "/dev/stdin")
		query.Stdin = bytes.NewReader(ssh.MarshalAuthorizedKey(presented))
		revoked, data = query.Run() != nil, nil
	}
	for listed, _, _, rest, err := ssh.ParseAuthorizedKey(data); err == nil; listed, _, _, rest, err = ssh.ParseAuthorizedKey(rest) {
		for _, key := range keys {
			revoked = revoked || sameKey(bareKey(listed), key)
		}
	}
	if revoked {
		return problem.New("the host key %s is revoked by %s", describe(keys[0]), file).Try("give the host a new key or certificate")
	}
	return nil
}
