// Package v1 is an API that has another project's types as fields.
//
// +groupName=sites.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	certv1 "github.com/nilsafe/nilsafe/hack/examples/site/imported/certs.example.com/v1"
)

// Site is a web site with certificates.
//
// +kubebuilder:object:root=true
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec *SiteSpec `json:"spec,omitempty"`
}

// SiteSpec says which certificates a site has.
type SiteSpec struct {
	// client is a certificate with which the site calls others.
	Client *certv1.CertificateSpec `json:"client,omitempty"`
	// server overrides parts of the certificate that every site gets.
	// +nilsafe:partial
	Server *certv1.CertificateSpec `json:"server,omitempty"`
}

// SiteList is a list of Sites.
//
// +kubebuilder:object:root=true
type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Site `json:"items"`
}
