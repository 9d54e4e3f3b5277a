// Package v1alpha1 holds sealer's Config, a document of a Clusterfile that
// changes one file of a cluster image. It is not served by an API server.
//
// +groupName=sealer.aliyun.com
// +kubebuilder:object:generate=true
package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Config changes one file of a cluster's root file system.
//
// +kubebuilder:object:root=true
type Config struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says which file to change, and how.
	// +required
	Spec ConfigSpec `json:"spec,omitzero"`

	// status is always empty. sealer writes it all the same.
	// +optional
	Status ConfigStatus `json:"status,omitzero"`
}

// ConfigSpec says which file to change, and how.
type ConfigSpec struct {
	// path is the file, relative to the root file system, which it must not leave.
	// +required
	// +kubebuilder:validation:MinLength=1
	Path *string `json:"path,omitempty"`

	// data is the new content, or the YAML to merge in. If it is empty,
	// overwrite empties the file.
	// +required
	Data *string `json:"data,omitempty"`

	// strategy is merge or overwrite. Unset and empty both mean overwrite.
	// +optional
	// +nilsafe:fallback=overwrite
	Strategy *Strategy `json:"strategy,omitempty"`

	// process lists sealer's pre-processors of data, joined by |. Unset and
	// empty both mean none.
	// +optional
	Process *string `json:"process,omitempty"`

	// appName makes path relative to application/apps/<appName>, unless it is
	// unset or empty.
	// +optional
	AppName *string `json:"appName,omitempty"`
}

// Strategy says how data becomes the content of the file.
type Strategy string

// The strategies.
const (
	// Merge merges data into one YAML document of the file.
	Merge Strategy = "merge"
	// Overwrite replaces the file with data.
	Overwrite Strategy = "overwrite"
)

// ConfigStatus has no fields.
type ConfigStatus struct{}
