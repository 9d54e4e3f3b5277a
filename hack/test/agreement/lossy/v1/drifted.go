package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Drifted has a hand-written CRD that it no longer matches.
type Drifted struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              *DriftedSpec `json:"spec,omitempty"`
}

// DeepCopyObject is shallow: only JSON and pruning are compared.
func (d *Drifted) DeepCopyObject() runtime.Object { return new(*d) }

type DriftedSpec struct {
	Left   `json:",inline"`
	*Right `json:",inline"` // its id clashes with that of Left, on purpose

	MaxSurge *int32                       `json:"maxsurge,omitempty"`
	Newer    *Item                        `json:"newer,omitempty"`
	Token    string                       `json:"-"`
	Cached   string                       `json:"-"` // not in the CRD either, so no loss
	Closed   map[string]string            `json:"closed,omitzero"`
	Open     *Inline                      `json:"open,omitempty"`
	Free     *Inline                      `json:"free,omitempty"`
	Meta     *metav1.ObjectMeta           `json:"meta,omitempty"`
	Ref      *corev1.LocalObjectReference `json:"ref,omitempty"`
	Weight   int                          `json:"weight,omitempty"`
	Either   int                          `json:"either,omitempty"`
	Names    []string                     `json:"names,omitzero"`
}

type Left struct {
	ID *string `json:"id,omitempty"`
}

type Right struct {
	ID *string `json:"id,omitempty"`
}
