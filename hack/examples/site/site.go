// Package site is an example of children whose types come from nilsafe import, and are
// fields of the owner's API too.
package site

import (
	"embed"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/overlay"
	certv1 "github.com/nilsafe/nilsafe/hack/examples/site/imported/certs.example.com/v1"
	v1 "github.com/nilsafe/nilsafe/hack/examples/site/v1"
)

// CRDs holds the definition of Site, and the other project's.
//
//go:embed crds/*.yaml upstream/*.yaml
var CRDs embed.FS

// Children returns what to give to children.Set's Sync.
func Children(site *v1.Site) ([]client.Object, error) {
	server := &certv1.Certificate{}
	server.Name = site.Name + "-server"
	server.EnsureSpec().SetSecretName(server.Name)
	host := certv1.Certificate_Hosts{}
	host.SetName(site.Name + ".example.com")
	host.SetChallenge(certv1.Certificate_Hosts_Challenge_HTTP)
	server.Spec.AppendHosts(host)
	if err := overlay.Merge(server.Spec, site.GetSpec().GetServer()); err != nil {
		return nil, err
	}
	if !site.GetSpec().HasClient() {
		return []client.Object{server}, nil
	}
	caller := &certv1.Certificate{Spec: site.GetSpec().GetClient()}
	caller.Name = site.Name + "-client"
	return []client.Object{server, caller}, nil
}
