// Package v1 loses values in every way that check knows, and holds the shapes
// that only seem to.
//
// +groupName=lossy.example.com
package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Marked has the schema that its markers give.
type Marked struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              MarkedSpec   `json:"spec,omitempty"`
	Status            MarkedStatus `json:"status,omitempty"`
}

// DeepCopyObject is shallow: only JSON and pruning are compared.
func (m *Marked) DeepCopyObject() runtime.Object { return new(*m) }

type MarkedSpec struct {
	Scalars   *Scalars   `json:"scalars,omitempty"`
	Lists     *Lists     `json:"lists,omitempty"`
	Structs   *Structs   `json:"structs,omitempty"`
	Encodings *Encodings `json:"encodings,omitempty"`
	Nulls     *Nulls     `json:"nulls,omitempty"`
	Required  *Required  `json:"required,omitempty"`
	Others    *Others    `json:"others,omitempty"`
}

type MarkedStatus struct {
	// +optional
	Ready int32 `json:"ready"`
	Phase Mode  `json:"phase,omitempty"`
}

// +kubebuilder:validation:Enum=fast;slow
type Mode string

type Scalars struct {
	// +kubebuilder:default=true
	Drain bool `json:"drain,omitempty"`
	// +kubebuilder:default=3
	Tries int32 `json:"tries"`
	// +kubebuilder:default=0
	// +optional
	Skew int32 `json:"skew"`
	// +kubebuilder:default=false
	Off bool `json:"off,omitempty"`
	// +kubebuilder:default=2
	// +optional
	Nulled *int32 `json:"nulled"`
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	Positive int32 `json:"positive,omitempty"`
	// +kubebuilder:default=fast
	// +optional
	Chosen Mode `json:"chosen"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	Above int64 `json:"above,omitempty"`
	// +kubebuilder:validation:Pattern=`^[a-z]*$`
	Loose string `json:"loose,omitzero"`
	// +kubebuilder:validation:Pattern=`^[a-z]+$`
	Tight string `json:"tight,omitempty"`
	// +kubebuilder:validation:Format=date
	Day   string  `json:"day,omitempty"`
	Ratio float64 `json:"ratio,omitempty"`
	Odd   string  `json:"example.com/odd,omitempty"`
	// +optional
	Size *int32 `json:"size"`
	Kept *int32 `json:"kept,omitempty"`
	Data []byte `json:"data,omitempty"`
}

type Lists struct {
	Tags []string `json:"tags,omitempty"`
	Both []string `json:"both,omitempty,omitzero"`
	Kept []string `json:"kept,omitzero"`
	// +kubebuilder:default={a}
	Skip []string `json:"skip,omitempty"`
	// +kubebuilder:validation:MinItems=2
	Some []Item `json:"some,omitempty"`
	// +optional
	Null    []string          `json:"null"`
	Pointer *[]string         `json:"pointer,omitempty"`
	ByName  map[string][]Item `json:"byName,omitempty"`
}

type Item struct {
	// +kubebuilder:validation:Pattern=`^v\d+(-[a-z]{2,3})?$`
	Name   string `json:"name"`
	Weight int32  `json:"weight,omitempty"`
}

type Structs struct {
	Inline  `json:",inline"`
	Value   Inline `json:"value,omitempty"`
	Omitted Inline `json:"omitted,omitzero"`
	// +kubebuilder:default={burst: 2}
	Defaulted Inline `json:"defaulted,omitempty"`
	// +kubebuilder:default={}
	Empty   Inline  `json:"empty,omitempty"`
	Counter Counter `json:"counter,omitzero"`
	Named   Item    `json:"named,omitzero"`
}

type Inline struct {
	Burst int32 `json:"burst,omitempty"`
}

type Counter struct {
	Count int32 `json:"count"`
}

type Encodings struct {
	Every metav1.Duration  `json:"every,omitempty"`
	Wait  metav1.Duration  `json:"wait,omitzero"`
	Limit *metav1.Duration `json:"limit,omitempty"`
	// +kubebuilder:default="5s"
	Grace  metav1.Duration              `json:"grace,omitempty"`
	Since  metav1.Time                  `json:"since,omitempty"`
	Until  metav1.Time                  `json:"until,omitzero"`
	CPU    *resource.Quantity           `json:"cpu,omitzero"`
	Quotas map[string]resource.Quantity `json:"quotas,omitzero"`
	Port   intstr.IntOrString           `json:"port,omitempty"`
	Surge  intstr.IntOrString           `json:"surge,omitzero"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Raw runtime.RawExtension `json:"raw,omitempty"`
}

type Nulls struct {
	// +nullable
	Omitted *int32 `json:"omitted,omitempty"`
	// +nullable
	// +optional
	Written *int32 `json:"written"`
	// +nullable
	// +kubebuilder:default=1
	Defaulted *int32 `json:"defaulted,omitempty"`
	// +nullable
	// +required
	Needed *int32 `json:"needed,omitempty"`
}

type Required struct {
	Always int32 `json:"always"`
	// +required
	Name string `json:"name,omitempty"`
	// +required
	Hosts []string `json:"hosts,omitempty"`
	// +required
	// +kubebuilder:default=1
	Weight int32 `json:"weight,omitempty"`
}

type Others struct {
	Ports  []corev1.ContainerPort      `json:"ports,omitzero"`
	Needs  corev1.ResourceRequirements `json:"needs,omitempty"`
	Meta   metav1.ObjectMeta           `json:"metadata,omitempty"`
	Secret *corev1.SecretKeySelector   `json:"secret,omitempty"`
}
