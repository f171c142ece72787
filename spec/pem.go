package spec

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	certutil "k8s.io/client-go/util/cert"

	"github.com/joiner/joiner/problem"
)

var pemBlock = regexp.MustCompile(`(-----BEGIN [A-Z ]+-----)([^-]*)(-----END [A-Z ]+-----)`)

// pemText accepts PEM in base64, and PEM that YAML has indented or folded.
func pemText(s string) (string, error) {
	if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(s), "")); err == nil {
		s = string(decoded)
	}
	var out string
	for _, m := range pemBlock.FindAllStringSubmatch(s, -1) {
		out += m[1] + "\n" + strings.Join(strings.Fields(m[2]), "\n") + "\n" + m[3] + "\n"
	}
	if out == "" {
		return "", problem.New("neither PEM nor PEM in base64").Try("give the text that begins with -----BEGIN")
	}
	return out, nil
}

// ParseCA returns the certificates in PEM or base64 PEM as sorted PEM. Any
// private key beside them is left out.
func ParseCA(s string) (string, error) {
	text, err := pemText(s)
	if err != nil {
		return "", err
	}
	certs, err := certutil.ParseCertsPEM([]byte(text))
	if err != nil {
		return "", problem.New("no readable certificate (%w)", err).Try("copy the cluster's ca.crt again, whole")
	}
	slices.SortFunc(certs, func(a, b *x509.Certificate) int { return bytes.Compare(a.Raw, b.Raw) })
	out, err := certutil.EncodeCertificates(slices.CompactFunc(certs, (*x509.Certificate).Equal)...)
	return string(out), err
}

// SameCA reports whether two PEM bundles share a key, as those of one cluster
// do even while its CA is being renewed or rotated.
func SameCA(a, b string) bool {
	ours, _ := certutil.ParseCertsPEM([]byte(a))
	theirs, _ := certutil.ParseCertsPEM([]byte(b))
	return slices.ContainsFunc(ours, func(x *x509.Certificate) bool {
		return slices.ContainsFunc(theirs, func(y *x509.Certificate) bool {
			return bytes.Equal(x.RawSubjectPublicKeyInfo, y.RawSubjectPublicKeyInfo)
		})
	})
}
