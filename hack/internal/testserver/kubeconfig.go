package testserver

import (
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig returns the text of a kubeconfig for the server's administrator.
func (s *Server) Kubeconfig(tb testing.TB) string {
	tb.Helper()
	c := s.Config
	text, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{"test": {Server: c.Host, CertificateAuthorityData: c.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{"test": {ClientCertificateData: c.CertData, ClientKeyData: c.KeyData}},
		Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	})
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}
