package v1alpha3

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Both schemas are Flagger's own, and that of v1beta1 is the stricter.
// +nilsafe:allow=invalid-after-conversion

// Canary rolls out each change to a workload step by step, and takes it back
// if its checks fail.
// +kubebuilder:object:root=true
// +kubebuilder:unservedversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=canaries,categories=all
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Weight,type=string,JSONPath=`.status.canaryWeight`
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
// +nilsafe:move:from=canaryAnalysis,to=analysis
type CanarySpec struct {
	// provider is the mesh or ingress controller that splits the traffic. If it is
	// unset, Flagger's own setting counts.
	// +optional
	Provider *string `json:"provider,omitempty"`

	// metricsServer is the address of Prometheus. If it is unset, Flagger's own
	// setting counts.
	// +optional
	MetricsServer *string `json:"metricsServer,omitempty"`

	// progressDeadlineSeconds is how long the workload may take to become ready
	// before the rollout fails. Unset means 600.
	// +optional
	// +nilsafe:fallback=600
	ProgressDeadlineSeconds *int32 `json:"progressDeadlineSeconds,omitempty"`

	// targetRef is the workload to roll out.
	// +required
	TargetRef *CrossVersionObjectReference `json:"targetRef,omitempty"`

	// autoscalerRef is the workload's autoscaler, of which the primary gets a
	// copy.
	// +optional
	AutoscalerRef *CrossVersionObjectReference `json:"autoscalerRef,omitempty"`

	// ingressRef is the Ingress to split, for providers that work on one.
	// +optional
	IngressRef *CrossVersionObjectReference `json:"ingressRef,omitempty"`

	// service describes the Services and routes that Flagger creates.
	// +optional
	Service *CanaryService `json:"service,omitempty"`

	// skipAnalysis promotes each change as soon as it is ready, with no checks.
	// Unset means false.
	// +optional
	SkipAnalysis *bool `json:"skipAnalysis,omitempty"`

	// canaryAnalysis gives the steps of a rollout and the checks between them.
	// v1beta1 calls it analysis.
	// +optional
	CanaryAnalysis *CanaryAnalysis `json:"canaryAnalysis,omitempty"`
}

// CrossVersionObjectReference names an object in the Canary's namespace.
type CrossVersionObjectReference struct {
	// apiVersion is the object's group and version.
	// +optional
	APIVersion *string `json:"apiVersion,omitempty"`

	// kind is the object's kind.
	// +required
	Kind *string `json:"kind,omitempty"`

	// name is the object's name.
	// +required
	Name *string `json:"name,omitempty"`
}

// CanaryAnalysis is the plan of a rollout.
// +nilsafe:after=strategy
type CanaryAnalysis struct {
	// interval is the time between two rounds of checks. Unset means 60s.
	// +optional
	// +nilsafe:fallback="60s"
	Interval *string `json:"interval,omitempty"`

	// threshold is how many checks may fail before the rollout is taken back.
	// +optional
	// +nilsafe:allow=default-differs
	Threshold *int `json:"threshold,omitempty"`

	// maxWeight is the percentage of traffic at which the new version is promoted.
	// Unset and 0 mean 100.
	// +optional
	// +nilsafe:fallback=100
	MaxWeight *int `json:"maxWeight,omitempty"`

	// stepWeight is the percentage of traffic that each round adds.
	// +optional
	StepWeight *int `json:"stepWeight,omitempty"`

	// iterations is the number of rounds in a blue/green or A/B rollout.
	// +optional
	Iterations *int `json:"iterations,omitempty"`

	// mirror sends the new version a copy of live requests and discards its
	// answers. Unset means false.
	// +optional
	Mirror *bool `json:"mirror,omitempty"`

	// match selects the requests that go to the new version in an A/B rollout.
	// +optional
	// +nilsafe:allow=unkeyed-list
	Match []AnalysisMatch `json:"match,omitzero"`

	// metrics are measured in each round.
	// +optional
	// +nilsafe:key=name
	Metrics []CanaryMetric `json:"metrics,omitzero"`

	// webhooks are called at fixed points of the rollout.
	// +optional
	// +nilsafe:key=name
	Webhooks []CanaryWebhook `json:"webhooks,omitzero"`
}

// AnalysisMatch selects requests. A request must fit all that is set. v1beta1
// acts on headers and sourceLabels only.
type AnalysisMatch struct {
	// headers tests headers, by name.
	// +optional
	Headers map[string]HeaderMatch `json:"headers,omitzero"`

	// sourceLabels are labels that the calling workload must have.
	// +optional
	SourceLabels map[string]string `json:"sourceLabels,omitzero"`

	// uri tests the path.
	// +optional
	// +nilsafe:stash
	URI *HeaderMatch `json:"uri,omitempty"`

	// scheme tests the scheme.
	// +optional
	// +nilsafe:stash
	Scheme *HeaderMatch `json:"scheme,omitempty"`

	// method tests the method.
	// +optional
	// +nilsafe:stash
	Method *HeaderMatch `json:"method,omitempty"`

	// authority tests the host.
	// +optional
	// +nilsafe:stash
	Authority *HeaderMatch `json:"authority,omitempty"`

	// port is the port that the request was sent to.
	// +optional
	// +nilsafe:stash
	Port *uint32 `json:"port,omitempty"`

	// gateways replaces the route's gateways for this match.
	// +optional
	// +nilsafe:stash
	Gateways []string `json:"gateways,omitzero"`
}

// HeaderMatch tests a part of a request in an analysis.
type HeaderMatch struct {
	// exact is the whole text.
	// +optional
	Exact *string `json:"exact,omitempty"`

	// prefix is how the text starts.
	// +optional
	Prefix *string `json:"prefix,omitempty"`

	// suffix is how the text ends.
	// +optional
	Suffix *string `json:"suffix,omitempty"`

	// regex is an expression for the text.
	// +optional
	Regex *string `json:"regex,omitempty"`
}

// CanaryMetric is a number that must stay within a bound.
type CanaryMetric struct {
	// name is request-success-rate or request-duration for a built-in metric, and
	// otherwise free.
	// +required
	Name *string `json:"name,omitempty"`

	// interval is the span of time that is measured. Unset means 1m.
	// +optional
	// +nilsafe:fallback="1m"
	Interval *string `json:"interval,omitempty"`

	// threshold is the least success rate, or the most of any other metric.
	// +optional
	Threshold *float64 `json:"threshold,omitempty"`

	// query is a Prometheus query.
	// +optional
	Query *string `json:"query,omitempty"`
}

// CanaryWebhook is an HTTP call that tests, gates or observes a rollout.
type CanaryWebhook struct {
	// name tells this webhook from others.
	// +required
	Name *string `json:"name,omitempty"`

	// type says when it is called: confirm-rollout, pre-rollout, rollout, confirm-
	// promotion, post-rollout, event or rollback. Unset and empty mean rollout.
	// Types that v1beta1 added show as they are.
	// +optional
	// +nilsafe:fallback=rollout
	Type *string `json:"type,omitempty"`

	// url is where the call goes.
	// +required
	URL *string `json:"url,omitempty"`

	// timeout is how long to wait for an answer.
	// +optional
	// +nilsafe:allow=default-differs
	Timeout *string `json:"timeout,omitempty"`

	// metadata is sent along in the call's body.
	// +optional
	Metadata map[string]string `json:"metadata,omitzero"`
}

// CanaryStatus is Flagger's record of the latest rollout.
type CanaryStatus struct {
	// phase is the stage that the rollout is in. Phases that v1beta1 added show as
	// they are.
	// +optional
	Phase *string `json:"phase,omitempty"`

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
	// +optional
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
