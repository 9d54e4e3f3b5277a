// Package v1 is the first version of the Pool API.
//
// +groupName=example.com
// +nilsafe:hub=github.com/nilsafe/nilsafe/hack/examples/pool/v2
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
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

// +nilsafe:move:from=paused,to=suspended
// +nilsafe:move:from=size,to=scale.replicas
type PoolSpec struct {
	Paused *bool  `json:"paused,omitempty"`
	Size   *int32 `json:"size,omitempty"`
}
