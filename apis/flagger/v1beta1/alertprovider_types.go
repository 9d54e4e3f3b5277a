package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AlertProvider is a chat that Canaries can send alerts to.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=all
// +kubebuilder:printcolumn:name=Type,type=string,JSONPath=`.spec.type`
type AlertProvider struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says how to reach the chat.
	// +optional
	Spec AlertProviderSpec `json:"spec,omitzero"`
}

// AlertProviderList is a list of AlertProviders.
// +kubebuilder:object:root=true
type AlertProviderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []AlertProvider `json:"items"`
}

// AlertProviderSpec takes exactly one of address and secretRef.
// +kubebuilder:validation:ExactlyOneOf=address;secretRef
type AlertProviderSpec struct {
	// type is the chat service.
	// +required
	// +kubebuilder:validation:Enum=slack;msteams;discord;rocket;gchat
	Type *string `json:"type,omitempty"`

	// channel is where messages appear. Unset and empty mean general.
	// +optional
	// +nilsafe:fallback=general
	Channel *string `json:"channel,omitempty"`

	// username is who messages are from. Unset and empty mean flagger.
	// +optional
	// +nilsafe:fallback=flagger
	Username *string `json:"username,omitempty"`

	// address is the URL that messages are posted to.
	// +optional
	Address *string `json:"address,omitempty"`

	// proxy is the URL of an HTTP proxy to go through.
	// +optional
	Proxy *string `json:"proxy,omitempty"`

	// secretRef names a Secret that holds the address.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}
