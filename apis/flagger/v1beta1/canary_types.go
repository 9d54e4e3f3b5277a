package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Canary rolls out each change to a workload step by step, and takes it back
// if its checks fail.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=canaries,categories=all
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Weight,type=string,JSONPath=`.status.canaryWeight`
// +kubebuilder:printcolumn:name=Suspended,type=boolean,JSONPath=`.spec.suspend`,priority=1
// +kubebuilder:printcolumn:name=FailedChecks,type=string,JSONPath=`.status.failedChecks`,priority=1
// +kubebuilder:printcolumn:name=Interval,type=string,JSONPath=`.spec.analysis.interval`,priority=1
// +kubebuilder:printcolumn:name=Mirror,type=boolean,JSONPath=`.spec.analysis.mirror`,priority=1
// +kubebuilder:printcolumn:name=StepWeight,type=string,JSONPath=`.spec.analysis.stepWeight`,priority=1
// +kubebuilder:printcolumn:name=StepWeights,type=string,JSONPath=`.spec.analysis.stepWeights`,priority=1
// +kubebuilder:printcolumn:name=MaxWeight,type=string,JSONPath=`.spec.analysis.maxWeight`,priority=1
// +kubebuilder:printcolumn:name=LastTransitionTime,type=string,JSONPath=`.status.lastTransitionTime`
type Canary struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what to roll out and how to judge it.
	// +optional
	Spec CanarySpec `json:"spec,omitzero"`

	// status says how far the latest rollout has come.
	// +optional
	Status CanaryStatus `json:"status,omitzero"`
}

// CanaryList is a list of Canaries.
// +kubebuilder:object:root=true
type CanaryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Canary `json:"items"`
}

// CanarySpec is a workload, the way its traffic is routed, and its checks.
type CanarySpec struct {
	// provider is the mesh or ingress controller that splits the traffic. If it is
	// unset, Flagger's own setting counts.
	// +optional
	// +kubebuilder:validation:Enum=apisix;appmesh;"appmesh:v1beta2";contour;"gatewayapi:v1";"gatewayapi:v1beta1";gloo;istio;knative;kubernetes;kuma;linkerd;nginx;osm;skipper;"smi:v1alpha1";"smi:v1alpha2";"smi:v1alpha3";traefik
	Provider *string `json:"provider,omitempty"`

	// metricsServer is the address of Prometheus. If it is unset or empty,
	// Flagger's own setting counts.
	// +optional
	MetricsServer *string `json:"metricsServer,omitempty"`

	// progressDeadlineSeconds is how long the workload may take to become ready
	// before the rollout fails. Unset means 600; 0 gives it no time.
	// +optional
	// +nilsafe:fallback=600
	ProgressDeadlineSeconds *int32 `json:"progressDeadlineSeconds,omitempty"`

	// targetRef is the workload to roll out.
	// +required
	TargetRef *TargetReference `json:"targetRef,omitempty"`

	// autoscalerRef is the workload's autoscaler, of which the primary gets a
	// copy.
	// +optional
	AutoscalerRef *AutoscalerReference `json:"autoscalerRef,omitempty"`

	// ingressRef is the Ingress to split, for providers that work on one.
	// +optional
	IngressRef *IngressReference `json:"ingressRef,omitempty"`

	// routeRef is the route to split, for APISIX.
	// +optional
	RouteRef *RouteReference `json:"routeRef,omitempty"`

	// upstreamRef is the Upstream whose settings Gloo's generated ones take over.
	// +optional
	UpstreamRef *UpstreamReference `json:"upstreamRef,omitempty"`

	// service describes the Services and routes that Flagger creates.
	// +optional
	Service *CanaryService `json:"service,omitempty"`

	// skipAnalysis promotes each change as soon as it is ready, with no checks.
	// Unset means false.
	// +optional
	SkipAnalysis *bool `json:"skipAnalysis,omitempty"`

	// revertOnDeletion hands traffic and replicas back to the workload when the
	// Canary is deleted. Unset means false.
	// +optional
	RevertOnDeletion *bool `json:"revertOnDeletion,omitempty"`

	// suspend holds the Canary where it is and starts no rollout. Unset means
	// false.
	// +optional
	Suspend *bool `json:"suspend,omitempty"`

	// analysis gives the steps of a rollout and the checks between them.
	// +required
	Analysis *CanaryAnalysis `json:"analysis,omitempty"`
}

// TargetReference names a workload in the Canary's namespace.
type TargetReference struct {
	// apiVersion is the workload's group and version.
	// +required
	APIVersion *string `json:"apiVersion,omitempty"`

	// kind is the workload's kind.
	// +required
	// +kubebuilder:validation:Enum=DaemonSet;Deployment;Service
	Kind *string `json:"kind,omitempty"`

	// name is the workload's name.
	// +required
	Name *string `json:"name,omitempty"`
}

// AutoscalerReference names an autoscaler in the Canary's namespace.
type AutoscalerReference struct {
	// apiVersion is the autoscaler's group and version.
	// +required
	APIVersion *string `json:"apiVersion,omitempty"`

	// kind is the autoscaler's kind.
	// +required
	// +kubebuilder:validation:Enum=HorizontalPodAutoscaler;ScaledObject
	Kind *string `json:"kind,omitempty"`

	// name is the autoscaler's name.
	// +required
	Name *string `json:"name,omitempty"`

	// primaryScalerQueries replaces the queries of a ScaledObject's triggers, by
	// trigger name, in the primary's copy.
	// +optional
	PrimaryScalerQueries map[string]string `json:"primaryScalerQueries,omitzero"`

	// primaryScalerReplicas replaces the bounds in the primary's copy.
	// +optional
	PrimaryScalerReplicas *ScalerReplicas `json:"primaryScalerReplicas,omitempty"`
}

// ScalerReplicas bounds an autoscaler.
type ScalerReplicas struct {
	// minReplicas is the fewest pods. Unset keeps the original's bound.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MinReplicas *int32 `json:"minReplicas,omitempty"`

	// maxReplicas is the most pods. Unset keeps the original's bound.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
}

// IngressReference names an Ingress in the Canary's namespace.
type IngressReference struct {
	// apiVersion is the Ingress's group and version.
	// +required
	APIVersion *string `json:"apiVersion,omitempty"`

	// kind is always Ingress.
	// +required
	// +kubebuilder:validation:Enum=Ingress
	Kind *string `json:"kind,omitempty"`

	// name is the Ingress's name.
	// +required
	Name *string `json:"name,omitempty"`
}

// RouteReference names an APISIX route in the Canary's namespace.
type RouteReference struct {
	// apiVersion is the route's group and version.
	// +required
	APIVersion *string `json:"apiVersion,omitempty"`

	// kind is always ApisixRoute.
	// +required
	// +kubebuilder:validation:Enum=ApisixRoute
	Kind *string `json:"kind,omitempty"`

	// name is the route's name.
	// +required
	Name *string `json:"name,omitempty"`
}

// UpstreamReference names a Gloo Upstream.
type UpstreamReference struct {
	// apiVersion is the Upstream's group and version.
	// +required
	APIVersion *string `json:"apiVersion,omitempty"`

	// kind is always Upstream.
	// +required
	// +kubebuilder:validation:Enum=Upstream
	Kind *string `json:"kind,omitempty"`

	// name is the Upstream's name.
	// +required
	Name *string `json:"name,omitempty"`

	// namespace is the Upstream's namespace. Unset or empty means the Canary's.
	// +optional
	Namespace *string `json:"namespace,omitempty"`
}

// CanaryPhase is the stage that a rollout is in.
// +kubebuilder:validation:Enum="";Initializing;Initialized;Waiting;Progressing;WaitingPromotion;Promoting;Finalising;Succeeded;Failed;Terminating;Terminated
type CanaryPhase string

// The phases.
const (
	CanaryPhaseInitializing     CanaryPhase = "Initializing"
	CanaryPhaseInitialized      CanaryPhase = "Initialized"
	CanaryPhaseWaiting          CanaryPhase = "Waiting"
	CanaryPhaseProgressing      CanaryPhase = "Progressing"
	CanaryPhaseWaitingPromotion CanaryPhase = "WaitingPromotion"
	CanaryPhasePromoting        CanaryPhase = "Promoting"
	CanaryPhaseFinalising       CanaryPhase = "Finalising"
	CanaryPhaseSucceeded        CanaryPhase = "Succeeded"
	CanaryPhaseFailed           CanaryPhase = "Failed"
	CanaryPhaseTerminating      CanaryPhase = "Terminating"
	CanaryPhaseTerminated       CanaryPhase = "Terminated"
)

// CanaryStatus is Flagger's record of the latest rollout.
type CanaryStatus struct {
	// phase is the stage that the rollout is in.
	// +optional
	Phase *CanaryPhase `json:"phase,omitempty"`

	// failedChecks counts the checks that have failed in this rollout.
	// +optional
	FailedChecks *int `json:"failedChecks,omitempty"`

	// canaryWeight is the percentage of traffic that the new version gets.
	// +optional
	CanaryWeight *int `json:"canaryWeight,omitempty"`

	// iterations counts the rounds of checks done in this rollout.
	// +optional
	Iterations *int `json:"iterations,omitempty"`

	// trackedConfigs holds a checksum of each ConfigMap and Secret that the
	// workload uses.
	// +optional
	TrackedConfigs map[string]string `json:"trackedConfigs,omitzero"`

	// lastAppliedSpec is a hash of the version that was last tried.
	// +optional
	LastAppliedSpec *string `json:"lastAppliedSpec,omitempty"`

	// lastPromotedSpec is a hash of the version that was last promoted.
	// +optional
	LastPromotedSpec *string `json:"lastPromotedSpec,omitempty"`

	// lastTransitionTime is when the status last changed.
	// +optional
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`

	// sessionAffinityCookie is the cookie that ties clients to the new version.
	// +optional
	SessionAffinityCookie *string `json:"sessionAffinityCookie,omitempty"`

	// primarySessionAffinityCookie is the cookie that ties clients to the primary.
	// +optional
	PrimarySessionAffinityCookie *string `json:"primarySessionAffinityCookie,omitempty"`

	// previousSessionAffinityCookie is the last rollout's cookie, which clients
	// are told to drop.
	// +optional
	PreviousSessionAffinityCookie *string `json:"previousSessionAffinityCookie,omitempty"`

	// conditions tell whether the latest version was promoted.
	// +optional
	Conditions []CanaryCondition `json:"conditions,omitzero"`
}

// CanaryCondition is one observation about a Canary.
type CanaryCondition struct {
	// type names the condition. Flagger sets only Promoted.
	// +required
	Type *string `json:"type,omitempty"`

	// status is True, False or Unknown.
	// +required
	Status *metav1.ConditionStatus `json:"status,omitempty"`

	// reason is one word for the cause.
	// +required
	Reason *string `json:"reason,omitempty"`

	// message explains the cause to a person.
	// +optional
	Message *string `json:"message,omitempty"`

	// lastUpdateTime is when the condition was last written.
	// +optional
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`

	// lastTransitionTime is when its status last changed.
	// +optional
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
}
