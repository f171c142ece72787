package tfprovider

import (
	"cmp"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/joiner/joiner/bootstrap/remote"
	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

// login is an ssh block.
type login struct {
	Host string `json:"host,omitempty"`
	spec.SSH
	PrivateKey string `json:"private_key,omitempty"`
	Passphrase string `json:"passphrase,omitempty"`
	ConfigFile string `json:"config_file,omitempty"`
}

// loginAttributes returns those that hosts can share.
func loginAttributes() attributes {
	return attributes{
		"user":             text("Root, or a user with sudo."),
		"port":             schema.Int32Attribute{Optional: true, Description: "Default: ssh_config's, or 22."},
		"password":         secret("The login password. Default: `$JOINER_SSH_PASSWORD`."),
		"sudo_password":    secret("Default: `$JOINER_SUDO_PASSWORD`, or the login password."),
		"private_key_path": text("A private key's file. It may begin with `~/`."),
		"private_key":      secret("A private key as text."),
		"passphrase":       secret("For an encrypted key. Default: `$JOINER_SSH_PASSPHRASE`."),
		"jump":             text("Jump hosts, written as for ProxyJump. Their keys must be in known_hosts."),
		"config_file":      text("An ssh_config file, as for `ssh -F`."),
	}
}

func hostBlock() schema.Block {
	return schema.SingleNestedBlock{
		Description: "How to log in. What it leaves out comes from the provider's `ssh` block, then from ssh_config and the agent.",
		Attributes: merged(loginAttributes(), attributes{
			"host":     schema.StringAttribute{Required: true, Description: "A name, an address or an ssh_config alias."},
			"host_key": text("The host's public key or its SHA256 fingerprint: the only key accepted."),
		}),
	}
}

// machine checks the login, and lays it over the defaults.
func (l login) machine(defaults login) (spec.Machine, error) {
	if l.Host == "" {
		return spec.Machine{}, problem.Invalid("ssh.host", "required").Try("add an ssh block that names the host")
	}
	if l.PrivateKey != "" && l.PrivateKeyPath != "" {
		return spec.Machine{}, problem.Invalid("ssh.private_key", "private_key_path is given too").Try("keep one")
	}
	environment := spec.SSH{Password: os.Getenv("JOINER_SSH_PASSWORD"), SudoPassword: os.Getenv("JOINER_SUDO_PASSWORD")}
	cfg := spec.Config{SSH: environment.Overlay(defaults.SSH).Overlay(l.SSH)}
	if err := cfg.SSH.Normalize(spec.Places{"user": "ssh.user", "port": "ssh.port"}); err != nil {
		return spec.Machine{}, err
	}
	found, err := cfg.Machines([]string{l.Host})
	if err != nil {
		return spec.Machine{}, err
	}
	if len(found) != 1 {
		return spec.Machine{}, problem.Invalid("ssh.host", "a resource is one host").Try("use for_each in place of a range")
	}
	if l.dialing(defaults).key != "" {
		found[0].SSH.PrivateKeyPath = keyName
	}
	return found[0], nil
}

// keyName stands in place of a path for a key that is given as text.
const keyName = "ssh.private_key"

// dialing is the part of a login that a Dialer holds for all its hosts.
type dialing struct{ key, passphrase, configFile string }

func (l login) dialing(defaults login) dialing {
	d := dialing{
		passphrase: cmp.Or(l.Passphrase, defaults.Passphrase, os.Getenv("JOINER_SSH_PASSPHRASE")),
		configFile: cmp.Or(l.ConfigFile, defaults.ConfigFile),
	}
	if l.PrivateKeyPath == "" {
		d.key = cmp.Or(l.PrivateKey, defaults.PrivateKey)
	}
	return d
}

func (d dialing) newDialer() *remote.Dialer {
	// HCL's trimming functions and some secret stores drop a key's last line end.
	keys := map[string][]byte{keyName: []byte(d.key + "\n")}
	return remote.NewDialer(remote.Options{Keys: keys, ConfigFile: d.configFile, Passphrase: d.passphrase})
}
