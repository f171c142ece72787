package tfprovider

import (
	"cmp"

	"k8s.io/client-go/tools/clientcmd"
	kubeconfig "k8s.io/client-go/tools/clientcmd/api"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/spec"
)

const execVersion = "client.authentication.k8s.io/v1beta1"

// clusterArgs are the arguments of the provider block that name the cluster.
type clusterArgs struct {
	Kubeconfig        string `json:"kubeconfig"`
	Context           string `json:"context"`
	Host              string `json:"host"`
	CA                string `json:"certificate_authority"`
	ClientCertificate string `json:"client_certificate"`
	ClientKey         string `json:"client_key"`
	Token             string `json:"token"`
	JoinCommand       string `json:"join_command"`
	Endpoint          string `json:"endpoint"`
	BootstrapToken    string `json:"bootstrap_token"`
	Version           string `json:"kubernetes_version"`
	DNS               string `json:"cluster_dns"`
	Exec              *struct {
		Command    string            `json:"command"`
		Args       []string          `json:"args"`
		Env        map[string]string `json:"env"`
		APIVersion string            `json:"api_version"`
	} `json:"exec"`
}

func (a clusterArgs) normalized() (source spec.Cluster, err error) {
	switch credentials := a.ClientCertificate+a.ClientKey+a.Token != "" || a.Exec != nil; {
	case a.Host == "" && credentials:
		return source, problem.Invalid("host", "required with token, client_certificate or exec").
			Try("give the API server's address; a bootstrap token goes in bootstrap_token")
	case a.Host != "" && a.Kubeconfig+a.Context+a.JoinCommand != "":
		return source, problem.Invalid("host", "a kubeconfig or a join command is given too").Try("name the cluster in one way")
	case a.Host != "" && (!credentials || a.CA == ""):
		return source, problem.Invalid("host", "needs certificate_authority, and token, client_certificate or exec").
			Try("add them; with no operator's credentials, the address goes in endpoint")
	case a.Exec != nil && a.Exec.Command == "":
		return source, problem.Invalid("exec.command", "required").Try("name the credential plugin")
	case a.Host != "":
		if a.Kubeconfig, err = a.asKubeconfig(); err != nil {
			return source, err
		}
	}
	source = spec.Cluster{
		Kubeconfig: a.Kubeconfig, Context: a.Context, JoinCommand: a.JoinCommand,
		Endpoint: a.Endpoint, CA: a.CA, Token: a.BootstrapToken, Version: a.Version, DNS: []string{a.DNS},
	}
	err = source.Normalize(spec.Places{"token": "bootstrap_token", "version": "kubernetes_version", "dns": "cluster_dns"})
	return source, err
}

// asKubeconfig returns host and its credentials in the one form that can hold an
// exec plugin, and that leaves endpoint free to be the nodes' address.
func (a clusterArgs) asKubeconfig() (string, error) {
	operator := spec.Cluster{Endpoint: a.Host, CA: a.CA, ClientCertificate: a.ClientCertificate, ClientKey: a.ClientKey}
	if err := operator.Normalize(spec.Places{"endpoint": "host"}); err != nil {
		return "", err
	}
	user := &kubeconfig.AuthInfo{Token: a.Token, ClientCertificateData: []byte(operator.ClientCertificate), ClientKeyData: []byte(operator.ClientKey)}
	if e := a.Exec; e != nil {
		user.Exec = &kubeconfig.ExecConfig{
			Command: e.Command, Args: e.Args, APIVersion: cmp.Or(e.APIVersion, execVersion), InteractiveMode: kubeconfig.NeverExecInteractiveMode,
		}
		for name, value := range e.Env {
			user.Exec.Env = append(user.Exec.Env, kubeconfig.ExecEnvVar{Name: name, Value: value})
		}
	}
	const name = "provider"
	data, err := clientcmd.Write(kubeconfig.Config{
		Clusters:       map[string]*kubeconfig.Cluster{name: {Server: operator.Endpoint, CertificateAuthorityData: []byte(operator.CA)}},
		AuthInfos:      map[string]*kubeconfig.AuthInfo{name: user},
		Contexts:       map[string]*kubeconfig.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	return string(data), err
}
