// Package v2 is the newest version of the Pool API, and so its hub.
// +groupName=example.com
package v2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
// +kubebuilder:storageversion
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec *PoolSpec `json:"spec,omitempty"`
}

// +kubebuilder:object:root=true
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Pool `json:"items"`
}

type PoolSpec struct {
	Suspended *bool   `json:"suspended,omitempty"` // was paused
	Scale     *Scale  `json:"scale,omitempty"`     // holds what was size
	Zone      *string `json:"zone,omitempty"`      // new
}

type Scale struct {
	Replicas *int32 `json:"replicas,omitempty"`
}
