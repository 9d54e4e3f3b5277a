package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type PoolSpec struct {
	Foo *string `json:"foo,omitempty"`
}

type PoolStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status

// Pool is a kind.
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   PoolSpec   `json:"spec"`
	Status PoolStatus `json:"status,omitzero"`
}

// +kubebuilder:object:root=true

// PoolList is its list.
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Pool `json:"items"`
}
