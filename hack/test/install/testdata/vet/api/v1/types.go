// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              PoolSpec `json:"spec"`
}

type PoolSpec struct {
	// +kubebuilder:default=1
	Replicas *int32   `json:"replicas,omitempty"`
	Gateway  *Gateway `json:"gateway,omitempty"`
}

type Gateway struct {
	Port int32 `json:"port"`
}
