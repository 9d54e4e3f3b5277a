package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MetricTemplate is a query that Canaries can use as a metric.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=all
// +kubebuilder:printcolumn:name=Provider,type=string,JSONPath=`.spec.provider.type`
type MetricTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is the query and where it is sent.
	// +optional
	Spec MetricTemplateSpec `json:"spec,omitzero"`
}

// MetricTemplateList is a list of MetricTemplates.
// +kubebuilder:object:root=true
type MetricTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []MetricTemplate `json:"items"`
}

// MetricTemplateSpec is a query and where it is sent.
type MetricTemplateSpec struct {
	// provider is the service that answers the query.
	// +required
	Provider *MetricTemplateProvider `json:"provider,omitempty"`

	// query is a Go template for a query that gives one number.
	// +required
	Query *string `json:"query,omitempty"`
}

// MetricTemplateProvider is a monitoring service.
type MetricTemplateProvider struct {
	// type is the kind of service.
	// +required
	// +kubebuilder:validation:Enum=prometheus;influxdb;datadog;externalmetrics;stackdriver;cloudwatch;newrelic;graphite;dynatrace;keptn;splunk
	// +nilsafe:fallback=prometheus
	Type *string `json:"type,omitempty"`

	// address is the URL of its API.
	// +optional
	Address *string `json:"address,omitempty"`

	// headers are sent with each query.
	// +optional
	Headers map[string][]string `json:"headers,omitzero"`

	// secretRef names the Secret with its credentials.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`

	// region is the cloud region to ask.
	// +optional
	Region *string `json:"region,omitempty"`

	// insecureSkipVerify accepts any certificate. Unset means false.
	// +optional
	InsecureSkipVerify *bool `json:"insecureSkipVerify,omitempty"`
}

// SecretReference names a Secret in the same namespace.
type SecretReference struct {
	// name is the Secret's name.
	// +required
	Name *string `json:"name,omitempty"`
}
