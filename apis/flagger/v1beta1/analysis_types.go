package v1beta1

// CanaryAnalysis is the plan of a rollout. It takes exactly one of iterations,
// stepWeight and stepWeights.
// +kubebuilder:validation:ExactlyOneOf=iterations;stepWeight;stepWeights
type CanaryAnalysis struct {
	// interval is the time between two rounds of checks, such as 30s or 1m.
	// Flagger raises anything shorter to 10s.
	// +required
	// +kubebuilder:validation:Pattern=`^[0-9]+(m|s)`
	// +nilsafe:fallback="60s"
	Interval *string `json:"interval,omitempty"`

	// iterations is the number of rounds in a blue/green or A/B rollout.
	// +optional
	Iterations *int `json:"iterations,omitempty"`

	// threshold is how many checks may fail before the rollout is taken back.
	// Flagger takes 0 for 1.
	// +required
	// +nilsafe:fallback=1
	Threshold *int `json:"threshold,omitempty"`

	// maxWeight is the percentage of traffic at which the new version is promoted.
	// Unset and 0 mean 100. stepWeights overrides it.
	// +optional
	// +nilsafe:fallback=100
	MaxWeight *int `json:"maxWeight,omitempty"`

	// stepWeight is the percentage of traffic that each round adds.
	// +optional
	StepWeight *int `json:"stepWeight,omitempty"`

	// stepWeights lists the percentage of traffic for each round.
	// +optional
	StepWeights []int `json:"stepWeights,omitzero"`

	// stepWeightPromotion is the percentage that each round hands back to the
	// promoted primary. Unset and 0 hand it all back at once.
	// +optional
	StepWeightPromotion *int `json:"stepWeightPromotion,omitempty"`

	// mirror sends the new version a copy of live requests and discards its
	// answers. Unset means false.
	// +optional
	Mirror *bool `json:"mirror,omitempty"`

	// mirrorWeight is the percentage of requests to copy. Unset and 0 copy all.
	// +optional
	// +nilsafe:fallback=100
	MirrorWeight *int `json:"mirrorWeight,omitempty"`

	// primaryReadyThreshold is the percentage of the primary's pods that must be
	// ready. Unset means 100; 0 asks for none.
	// +optional
	// +nilsafe:fallback=100
	PrimaryReadyThreshold *int `json:"primaryReadyThreshold,omitempty"`

	// canaryReadyThreshold is the percentage of the new version's pods that must
	// be ready. Unset means 100; 0 asks for none.
	// +optional
	// +nilsafe:fallback=100
	CanaryReadyThreshold *int `json:"canaryReadyThreshold,omitempty"`

	// match selects the requests that go to the new version in an A/B rollout. A
	// request must fit one item.
	// +optional
	Match []AnalysisMatch `json:"match,omitzero"`

	// metrics are measured in each round.
	// +optional
	Metrics []CanaryMetric `json:"metrics,omitzero"`

	// alerts say who hears of the rollout.
	// +optional
	Alerts []CanaryAlert `json:"alerts,omitzero"`

	// webhooks are called at fixed points of the rollout.
	// +optional
	Webhooks []CanaryWebhook `json:"webhooks,omitzero"`

	// sessionAffinity keeps a client on the version that it first reached.
	// +optional
	SessionAffinity *SessionAffinity `json:"sessionAffinity,omitempty"`
}

// AnalysisMatch selects requests. A request must fit all that is set.
type AnalysisMatch struct {
	// headers tests request headers, by name.
	// +optional
	Headers map[string]HeaderMatch `json:"headers,omitzero"`

	// queryParams tests query parameters, by name.
	// +optional
	QueryParams map[string]StringMatch `json:"queryParams,omitzero"`

	// sourceLabels are labels that the calling workload must have.
	// +optional
	SourceLabels map[string]string `json:"sourceLabels,omitzero"`
}

// HeaderMatch tests a header's value in exactly one way.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type HeaderMatch struct {
	// exact is the whole value.
	// +optional
	Exact *string `json:"exact,omitempty"`

	// prefix is how the value starts.
	// +optional
	Prefix *string `json:"prefix,omitempty"`

	// suffix is how the value ends.
	// +optional
	Suffix *string `json:"suffix,omitempty"`

	// regex is an RE2 expression for the value.
	// +optional
	Regex *string `json:"regex,omitempty"`
}

// CanaryMetric is a number that must stay within bounds.
type CanaryMetric struct {
	// name is request-success-rate or request-duration for a built-in metric, and
	// otherwise free.
	// +required
	Name *string `json:"name,omitempty"`

	// interval is the span of time that is measured. Unset means 1m.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9]+(m|s)`
	// +nilsafe:fallback="1m"
	Interval *string `json:"interval,omitempty"`

	// threshold is the least success rate, or the most of any other metric. It is
	// deprecated, and ignored beside thresholdRange. Unset means 0.
	// +optional
	Threshold *float64 `json:"threshold,omitempty"`

	// thresholdRange gives the bounds. An empty one accepts every value.
	// +optional
	ThresholdRange *ThresholdRange `json:"thresholdRange,omitempty"`

	// query is a Prometheus query. It is deprecated in favour of templateRef.
	// +optional
	Query *string `json:"query,omitempty"`

	// templateRef names the MetricTemplate that gives the number.
	// +optional
	TemplateRef *ObjectReference `json:"templateRef,omitempty"`

	// templateVariables are handed to the template's query.
	// +optional
	TemplateVariables map[string]string `json:"templateVariables,omitzero"`
}

// ThresholdRange bounds a metric. A value on a bound passes.
type ThresholdRange struct {
	// min is the least value. Unset means no bound; 0 is a bound.
	// +optional
	Min *float64 `json:"min,omitempty"`

	// max is the greatest value. Unset means no bound; 0 is a bound.
	// +optional
	Max *float64 `json:"max,omitempty"`
}

// ObjectReference names a MetricTemplate or an AlertProvider.
type ObjectReference struct {
	// name is the object's name.
	// +required
	Name *string `json:"name,omitempty"`

	// namespace is the object's namespace. Unset or empty means the Canary's.
	// +optional
	Namespace *string `json:"namespace,omitempty"`
}

// AlertSeverity is the mildest kind of message that an alert passes on.
// +kubebuilder:validation:Enum="";info;warn;error
type AlertSeverity string

// The severities.
const (
	SeverityInfo  AlertSeverity = "info"
	SeverityWarn  AlertSeverity = "warn"
	SeverityError AlertSeverity = "error"
)

// CanaryAlert sends news of a rollout to a chat.
type CanaryAlert struct {
	// name tells this alert from others.
	// +required
	Name *string `json:"name,omitempty"`

	// severity is the mildest message to send. If it is unset or empty, Flagger
	// sends none.
	// +optional
	Severity *AlertSeverity `json:"severity,omitempty"`

	// providerRef names the AlertProvider.
	// +required
	ProviderRef *ObjectReference `json:"providerRef,omitempty"`
}

// HookType is the point of a rollout at which a webhook is called.
// +kubebuilder:validation:Enum="";confirm-rollout;pre-rollout;rollout;confirm-promotion;post-rollout;event;rollback;confirm-traffic-increase
type HookType string

// The points.
const (
	ConfirmRolloutHook         HookType = "confirm-rollout"
	PreRolloutHook             HookType = "pre-rollout"
	RolloutHook                HookType = "rollout"
	ConfirmPromotionHook       HookType = "confirm-promotion"
	PostRolloutHook            HookType = "post-rollout"
	EventHook                  HookType = "event"
	RollbackHook               HookType = "rollback"
	ConfirmTrafficIncreaseHook HookType = "confirm-traffic-increase"
)

// CanaryWebhook is an HTTP call that tests, gates or observes a rollout.
type CanaryWebhook struct {
	// name tells this webhook from others.
	// +required
	Name *string `json:"name,omitempty"`

	// type says when it is called. Unset and empty mean rollout: in every round.
	// +optional
	// +nilsafe:fallback=rollout
	Type *HookType `json:"type,omitempty"`

	// muteAlert sends no alert while this webhook holds the rollout up. Unset
	// means false.
	// +optional
	MuteAlert *bool `json:"muteAlert,omitempty"`

	// url is where the call goes.
	// +required
	// +kubebuilder:validation:Format=url
	URL *string `json:"url,omitempty"`

	// timeout is how long to wait for an answer. Unset means 10s.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9]+(m|s)`
	// +nilsafe:fallback="10s"
	Timeout *string `json:"timeout,omitempty"`

	// retries is how often a failed call is repeated. Unset means 0.
	// +optional
	Retries *int `json:"retries,omitempty"`

	// disableTLS accepts any certificate. Unset means false.
	// +optional
	DisableTLS *bool `json:"disableTLS,omitempty"`

	// metadata is sent along in the call's body.
	// +optional
	Metadata map[string]string `json:"metadata,omitzero"`
}

// SessionAffinity ties clients to a version with a cookie.
type SessionAffinity struct {
	// cookieName names the cookie for the new version.
	// +required
	CookieName *string `json:"cookieName,omitempty"`

	// primaryCookieName names the cookie for the primary, and must differ from
	// cookieName.
	// +optional
	PrimaryCookieName *string `json:"primaryCookieName,omitempty"`

	// domain is the cookie's Domain attribute.
	// +optional
	Domain *string `json:"domain,omitempty"`

	// httpOnly hides the cookie from scripts. Unset means false.
	// +optional
	HTTPOnly *bool `json:"httpOnly,omitempty"`

	// maxAge is the cookie's life in seconds. Flagger takes 0 for the default.
	// +optional
	// +kubebuilder:default=86400
	MaxAge *int `json:"maxAge,omitempty"`

	// partitioned keeps the cookie apart for each top-level site. Unset means
	// false.
	// +optional
	Partitioned *bool `json:"partitioned,omitempty"`

	// path is the cookie's Path attribute.
	// +optional
	Path *string `json:"path,omitempty"`

	// sameSite is the cookie's SameSite attribute.
	// +optional
	// +kubebuilder:validation:Enum=Strict;Lax;None
	SameSite *string `json:"sameSite,omitempty"`

	// secure sends the cookie over HTTPS only. Unset means false.
	// +optional
	Secure *bool `json:"secure,omitempty"`
}
