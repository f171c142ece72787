//go:build e2e && linux

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/joiner/joiner/internal/lab"
)

// expiredCredentials returns a node's certificate and key, as the kubelet stores them.
func (e env) expiredCredentials(node string) []byte {
	e.Helper()
	ca, err := tls.LoadX509KeyPair(e.cluster.CAFile, strings.TrimSuffix(e.cluster.CAFile, ".crt")+".key")
	e.check(err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	e.check(err)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:   pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(-time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca.Leaf, key.Public(), ca.PrivateKey)
	e.check(err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	e.check(err)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM...)
}

func TestExpiredCertificateAndNewEndpoint(t *testing.T) {
	e := setup(t)
	h := e.host("renewed")
	e.apply("joined", h.Name)
	e.contains(e.sh(h, "openssl x509 -in /var/lib/kubelet/pki/kubelet.crt -noout -text"), "id-ecPublicKey", "DNS:renewed")
	e.equal("the serving key's mode", e.sh(h, "stat -c %a /var/lib/kubelet/pki/kubelet.key"), 600)

	// As after a year in a box.
	e.sh(h, "systemctl stop kubelet")
	e.check(h.Put(e.Context(), e.sh(h, "realpath /var/lib/kubelet/pki/kubelet-client-current.pem"), e.expiredCredentials(h.Name), 0o600))
	e.contains(e.joiner(3, "status", h.Name).output(), "no valid certificate")
	e.apply("updated", h.Name)
	e.apply("unchanged", h.Name)
	e.equal("tokens left", len(e.tokens(h.Name)), 0)

	// The API server's certificate also holds the name "kubernetes".
	address, _, err := net.SplitHostPort(strings.TrimPrefix(e.cluster.Endpoint, "https://"))
	e.check(err)
	server := func() string { return e.sh(h, "sed -n 's/.*server: //p' /etc/kubernetes/kubelet.conf") }
	e.contains(e.apply("failed", h.Name, "--endpoint", "kubernetes:6443", "--timeout", "6s").output(), "cannot reach the API server kubernetes:6443")
	e.equal("the server after a refusal", server(), e.cluster.Endpoint)
	e.sh(h, "echo "+address+" kubernetes >>/etc/hosts")
	e.apply("updated", h.Name, "--endpoint", "kubernetes:6443")
	e.equal("the server", server(), "https://kubernetes:6443")
	e.apply("unchanged", h.Name)
	e.runPod(h.Name)
}

func TestRuntimeThatDoesNotStart(t *testing.T) {
	e := setup(t)
	h := e.host("noruntime")
	e.sh(h, "echo 'not = = toml' >/etc/containerd/conf.d/broken.toml")
	e.contains(e.apply("failed", h.Name).output(), "containerd does not start")
	e.sh(h, "rm /etc/containerd/conf.d/broken.toml")
	e.apply("joined", h.Name, "--yes")
	e.runPod(h.Name)
}

func TestTwoNodesAtATime(t *testing.T) {
	e := setupOwn(t, lab.ClusterOptions{})
	hosts := e.hosts("pair", 3)
	e.apply("joined", "pair[1:3]", "--kubernetes-version", "1.33.4")

	var held, release [2]func()
	for i := range held {
		held[i], release[i] = e.holdAt(hosts[i], "install")
	}
	r := e.command("apply", "pair[1:3]", "--kubernetes-version", "1.34.3", "--max-unavailable", "2", "--yes").start()
	held[0]()
	held[1]()
	e.equal("cordoned", e.kubectl("get", "nodes", "-o", "jsonpath={.items[?(@.spec.unschedulable)].metadata.name}"), "pair1 pair2")
	release[0]()
	release[1]()
	r.wait(0)
	e.equal("versions", e.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"), "v1.34.3 v1.34.3 v1.34.3")
}

func TestTwinMachineIDs(t *testing.T) {
	e := setup(t)
	hosts := e.hosts("copy", 2)
	e.sh(hosts[1], "echo "+e.sh(hosts[0], "cat /etc/machine-id")+" >/root/id; mount --bind /root/id /etc/machine-id")
	e.contains(e.joiner(0, "apply", "copy[1:2]", "--dry-run").output(), "same /etc/machine-id as copy1")
}
