// Package v1 is the API of the README's quick start.
// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   *PoolSpec  `json:"spec,omitempty"`
	Status PoolStatus `json:"status,omitzero"`
}

type PoolSpec struct {
	// +kubebuilder:default=true
	Drain *bool    `json:"drain,omitempty"`
	Zones []string `json:"zones,omitzero"`
	Scale *Scale   `json:"scale,omitempty"`
}

type Scale struct {
	// +required
	Replicas *int32 `json:"replicas,omitempty"`
	// +nilsafe:fallback=600
	DeadlineSeconds *int32 `json:"deadlineSeconds,omitempty"`
}

type PoolStatus struct {
	Ready *int32 `json:"ready,omitempty"`
}

// +kubebuilder:object:root=true
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Pool `json:"items"`
}
