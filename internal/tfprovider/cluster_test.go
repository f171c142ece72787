package tfprovider

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTheCurrentContextIsNeverAssumed(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/config")
	for _, provider := range []args{nil, {"kubeconfig": ""}, {"endpoint": "api.example.com"}, {"bootstrap_token": token}} {
		tf := newTerraform(t, joinType, provider)
		if tf.plan(nil) != nil {
			t.Errorf("%v was accepted", provider)
		}
		tf.heard("names no cluster")
	}
}

func TestFaultsInTheProviderBlock(t *testing.T) {
	for want, provider := range map[string]args{
		"goes in bootstrap_token":     {"token": token},
		"name the cluster in one way": {"host": "a", "kubeconfig": "b"},
		"needs certificate_authority": {"host": "a", "token": "b"},
		"kubernetes_version: ":        {"kubeconfig": "a", "kubernetes_version": "new"},
		"1 or more":                   {"max_unavailable": 0},
	} {
		newTerraform(t, joinType, provider).heard(want)
	}
}

// apiServer returns the arguments, less credentials, for a cluster that takes the
// token "operator", and a count of the times that it has told its version.
func apiServer(t *testing.T) (args, *atomic.Int32) {
	asked := new(atomic.Int32)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer operator":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/version":
			asked.Add(1)
			_, _ = fmt.Fprint(w, `{"gitVersion": "v1.34.3-gke.1023000"}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return args{
		"host": strings.TrimPrefix(server.URL, "https://"), "certificate_authority": base64.StdEncoding.EncodeToString(ca),
		"endpoint": "api.example.com", "cluster_dns": "10.96.0.10",
	}, asked
}

func TestHostWithCredentials(t *testing.T) {
	provider, _ := apiServer(t)
	credential := `{"apiVersion": "` + execVersion + `", "kind": "ExecCredential", "status": {"token": "operator"}}`
	for _, credentials := range []args{
		{"token": "operator"},
		{"exec": args{"command": "sh", "args": []string{"-c", `echo "$ANSWER"`}, "env": args{"ANSWER": credential}}},
	} {
		tf := newTerraform(t, joinType, provider.with(credentials))
		if tf.plan(nil); tf.said != "" {
			t.Errorf("%v: %s", credentials, tf.said)
		}
	}
	tf := newTerraform(t, joinType, provider.with(args{"token": "wrong"}))
	tf.mustPlan(nil)
	tf.heard("WARNING Cannot read the cluster: the cluster rejects your credentials")
}

func TestOnlyAnUpgradeReadsTheClusterAgain(t *testing.T) {
	provider, asked := apiServer(t)
	tf := newTerraform(t, nodeType, provider.with(args{"token": "operator"}))
	config := args{"ssh": nobody()}
	tf.state = build(tf.schema(), config.with(args{"id": "metal"})).value()
	for i, change := range []args{{"zone": "a"}, {"upgrade_on": "1.35"}} {
		tf.tryApply(config.with(change))
		tf.heard("cannot connect")
		if got := int(asked.Load()); got != i+1 {
			t.Errorf("after %v, the cluster was read %d times", change, got)
		}
	}
}
