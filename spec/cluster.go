package spec

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	tokenutil "k8s.io/cluster-bootstrap/token/util"

	"github.com/joiner/joiner/problem"
)

// Normalize checks the values that are set and reads the files that hold the
// CA and the token. Whether they suffice is for cluster.Connect to say.
func (cl *Cluster) Normalize(places Places) error { return normalize(places, cl.check) }

// KubeconfigIsText reports whether Kubeconfig is the file's content and not its path.
func (cl *Cluster) KubeconfigIsText() bool {
	return strings.Contains(cl.Kubeconfig, "\n") || strings.HasPrefix(cl.Kubeconfig, "{")
}

func (cl *Cluster) check(c *checker, at string) {
	forFiles := map[string]string{
		".certificate_authority": "use certificate_authority_file",
		".token":                 "use token_file, or --token-file",
		".join_command":          `paste the command, or give --join-command "$(cat FILE)"`,
	}
	rewrite := func(key string, value *string, canonical func(string) (string, error)) {
		if *value == "" {
			return
		}
		given := strings.TrimSpace(*value)
		var err error
		if *value, err = canonical(given); err == nil {
			return
		}
		if remedy, ok := forFiles[key]; ok && c.isFile(given) {
			err = problem.New("this names a file, and its content is expected").Try("%s", remedy)
		}
		c.addError(at+key, err)
	}
	if !cl.KubeconfigIsText() {
		cl.Kubeconfig = c.path(cl.Kubeconfig)
	}
	c.load(at+".certificate_authority", &cl.CA, &cl.CAFile)
	c.load(at+".token", &cl.Token, &cl.TokenFile)
	rewrite(".endpoint", &cl.Endpoint, ParseEndpoint)
	rewrite(".certificate_authority", &cl.CA, ParseCA)
	rewrite(".client_certificate", &cl.ClientCertificate, pemText)
	rewrite(".client_key", &cl.ClientKey, pemText)
	rewrite(".token", &cl.Token, checkToken)
	rewrite(".version", &cl.Version, ParseVersion)
	rewrite(".join_command", &cl.JoinCommand, func(s string) (string, error) {
		_, err := ParseJoinCommand(s)
		return s, err
	})
	cl.DNS = splitList(cl.DNS)
	for i := range cl.DNS {
		rewrite(".dns", &cl.DNS[i], func(s string) (string, error) {
			addr, err := netip.ParseAddr(s)
			if err != nil || addr.Zone() != "" {
				return "", problem.New("%q is not an IP address", s).Try("give that of the cluster's DNS service, such as 10.96.0.10")
			}
			return addr.String(), nil
		})
	}
	if cl.JoinCommand != "" && cl.Kubeconfig+cl.Context != "" {
		c.add(at+".join_command", "a kubeconfig is given too").Try("name the cluster in one way")
	}
}

// Overlay returns cl with the values that top sets. A kubeconfig or a join
// command in top takes the place of cl's source and credentials.
func (cl Cluster) Overlay(top Cluster) Cluster {
	if top.JoinCommand != "" {
		cl.Kubeconfig, cl.Context, cl.Token = "", "", ""
	}
	if top.Kubeconfig+top.Context+top.JoinCommand != "" {
		cl.JoinCommand, cl.ClientCertificate, cl.ClientKey, cl.BearerToken = "", "", "", ""
	}
	if len(top.DNS) == 0 {
		top.DNS = cl.DNS
	}
	return Cluster{
		Kubeconfig:        cmp.Or(top.Kubeconfig, cl.Kubeconfig),
		Context:           cmp.Or(top.Context, cl.Context),
		JoinCommand:       cmp.Or(top.JoinCommand, cl.JoinCommand),
		Endpoint:          cmp.Or(top.Endpoint, cl.Endpoint),
		CA:                cmp.Or(top.CA, cl.CA),
		Token:             cmp.Or(top.Token, cl.Token),
		Version:           cmp.Or(top.Version, cl.Version),
		DNS:               top.DNS,
		ClientCertificate: cmp.Or(top.ClientCertificate, cl.ClientCertificate),
		ClientKey:         cmp.Or(top.ClientKey, cl.ClientKey),
		BearerToken:       cmp.Or(top.BearerToken, cl.BearerToken),
	}
}

var endpointPath = regexp.MustCompile(`^[\w./-]*$`)

// ParseEndpoint returns an API server's address as https://host:port. The port
// defaults to 443.
func ParseEndpoint(s string) (string, error) {
	if addr, err := netip.ParseAddr(s); err == nil && addr.Is6() {
		s = "[" + s + "]"
	}
	if !strings.Contains(s, "://") {
		s = "https://" + s
	}
	malformed := problem.New("not the address of an API server").Try("write one such as https://api.example.com:6443")
	u, err := url.Parse(s)
	if err != nil || u.Scheme != "https" || u.User != nil || u.RawQuery+u.Fragment != "" || !endpointPath.MatchString(u.Path) {
		return "", malformed
	}
	host := strings.ToLower(u.Hostname())
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		host = addr.Unmap().String()
	} else if !hostName.MatchString(host) {
		return "", malformed
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	if err != nil || port == 0 {
		return "", malformed
	}
	return "https://" + net.JoinHostPort(host, fmt.Sprint(port)) + strings.TrimRight(u.Path, "/"), nil
}

func checkToken(s string) (string, error) {
	if !tokenutil.IsValidBootstrapToken(s) {
		return "", problem.New("not a bootstrap token").Try("give 6 and 16 lower-case letters or digits joined by a dot, " +
			"as kubeadm token create prints them (an operator's token goes in bearer_token)")
	}
	return s, nil
}
