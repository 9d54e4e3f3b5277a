// Package v1 is the API of the README's quick start.
//
// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec *PoolSpec `json:"spec,omitempty"`
}

// +kubebuilder:object:root=true
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Pool `json:"items"`
}

type PoolSpec struct {
	// +kubebuilder:default=true
	Drain *bool    `json:"drain,omitempty"`
	Zones []string `json:"zones,omitzero"`
	Scale *Scale   `json:"scale,omitempty"`
}

type Scale struct {
	Replicas *int32 `json:"replicas,omitempty"`
}
