package v1beta1

import "k8s.io/apimachinery/pkg/util/intstr"

// CanaryService describes the three Services that Flagger creates, and the routes to them.
type CanaryService struct {
	// name is the main Service's name; the other two add -primary and -canary.
	// Unset or empty means the workload's name.
	// +optional
	Name *string `json:"name,omitempty"`

	// port is the Services' port.
	// +required
	Port *int32 `json:"port,omitempty"`

	// portName is that port's name. Unset and empty mean http.
	// +optional
	// +nilsafe:fallback=http
	PortName *string `json:"portName,omitempty"`

	// appProtocol is the protocol spoken on that port.
	// +optional
	AppProtocol *string `json:"appProtocol,omitempty"`

	// trafficDistribution asks Kubernetes to prefer nearby endpoints.
	// +optional
	// +kubebuilder:validation:Enum=PreferClose;PreferSameZone;PreferSameNode
	TrafficDistribution *string `json:"trafficDistribution,omitempty"`

	// targetPort is the container's port, by number or name. Unset and 0 mean the
	// same as port.
	// +optional
	TargetPort *intstr.IntOrString `json:"targetPort,omitempty"`

	// portDiscovery adds the containers' other ports to the Services. Unset means
	// false.
	// +optional
	PortDiscovery *bool `json:"portDiscovery,omitempty"`

	// headless gives the Services no cluster IP. Unset means false.
	// +optional
	Headless *bool `json:"headless,omitempty"`

	// timeout limits a whole request, as in 5s.
	// +optional
	Timeout *string `json:"timeout,omitempty"`

	// backendTimeout limits one request from the gateway to a backend.
	// +optional
	BackendTimeout *string `json:"backendTimeout,omitempty"`

	// meshName is the mesh, for App Mesh.
	// +optional
	MeshName *string `json:"meshName,omitempty"`

	// backends are the services that the workload calls, for App Mesh.
	// +optional
	Backends []string `json:"backends,omitzero"`

	// hosts are the host names to route. For Istio the Service's name is added,
	// unless it or * is listed.
	// +optional
	Hosts []string `json:"hosts,omitzero"`

	// delegation makes the Istio route one that another delegates to. It rules out
	// hosts and gateways. Unset means false.
	// +optional
	Delegation *bool `json:"delegation,omitempty"`

	// match limits the route to requests that fit one item.
	// +optional
	Match []HTTPMatchRequest `json:"match,omitzero"`

	// retries repeats failed requests.
	// +optional
	Retries *HTTPRetry `json:"retries,omitempty"`

	// rewrite changes a request before it is passed on.
	// +optional
	Rewrite *HTTPRewrite `json:"rewrite,omitempty"`

	// mirror lists backends that get a copy of each request, for Gateway API.
	// +optional
	Mirror []HTTPRequestMirror `json:"mirror,omitzero"`

	// headers changes the headers of requests and responses.
	// +optional
	Headers *Headers `json:"headers,omitempty"`

	// gateways are the Istio gateways to route from. Unset and empty mean the mesh
	// itself.
	// +optional
	// +nilsafe:fallback=["mesh"]
	Gateways []string `json:"gateways,omitzero"`

	// gatewayRefs are the Gateway API parents of the route.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	GatewayRefs []ParentReference `json:"gatewayRefs,omitzero"`

	// corsPolicy says which other origins browsers may call from.
	// +optional
	CorsPolicy *CorsPolicy `json:"corsPolicy,omitempty"`

	// trafficPolicy tunes Istio's connections to the pods.
	// +optional
	TrafficPolicy *TrafficPolicy `json:"trafficPolicy,omitempty"`

	// apex is put on the main Service and the route.
	// +optional
	Apex *CustomMetadata `json:"apex,omitempty"`

	// primary is put on the primary's Service.
	// +optional
	Primary *CustomMetadata `json:"primary,omitempty"`

	// canary is put on the new version's Service.
	// +optional
	Canary *CustomMetadata `json:"canary,omitempty"`

	// unmanagedMetadata names metadata that others set and Flagger leaves alone.
	// +optional
	UnmanagedMetadata *UnmanagedMetadata `json:"unmanagedMetadata,omitempty"`
}

// HTTPMatchRequest selects requests. A request must fit all that is set.
type HTTPMatchRequest struct {
	// name labels this match in logs.
	// +optional
	Name *string `json:"name,omitempty"`

	// uri tests the path.
	// +optional
	URI *StringMatch `json:"uri,omitempty"`

	// scheme tests the scheme.
	// +optional
	Scheme *StringMatch `json:"scheme,omitempty"`

	// method tests the method.
	// +optional
	Method *StringMatch `json:"method,omitempty"`

	// authority tests the host.
	// +optional
	Authority *StringMatch `json:"authority,omitempty"`

	// headers tests headers, by name.
	// +optional
	Headers map[string]StringMatch `json:"headers,omitzero"`

	// withoutHeaders turns away requests with a header that fits.
	// +optional
	WithoutHeaders map[string]StringMatch `json:"withoutHeaders,omitzero"`

	// queryParams tests query parameters, by name.
	// +optional
	QueryParams map[string]StringMatch `json:"queryParams,omitzero"`

	// ignoreUriCase tests the path without regard to case. Unset means false.
	// +optional
	IgnoreURICase *bool `json:"ignoreUriCase,omitempty"`

	// port is the port that the request was sent to.
	// +optional
	Port *uint32 `json:"port,omitempty"`

	// sourceLabels are labels that the calling workload must have.
	// +optional
	SourceLabels map[string]string `json:"sourceLabels,omitzero"`

	// sourceNamespace is the namespace that the calling workload must be in.
	// +optional
	SourceNamespace *string `json:"sourceNamespace,omitempty"`

	// gateways replaces the route's gateways for this match.
	// +optional
	Gateways []string `json:"gateways,omitzero"`
}

// StringMatch tests text in at most one way. An empty one fits any text.
// +kubebuilder:validation:MaxProperties=1
type StringMatch struct {
	// exact is the whole text.
	// +optional
	Exact *string `json:"exact,omitempty"`

	// prefix is how the text starts.
	// +optional
	Prefix *string `json:"prefix,omitempty"`

	// regex is an RE2 expression for the text.
	// +optional
	Regex *string `json:"regex,omitempty"`
}

// HTTPRetry says when to repeat a request.
type HTTPRetry struct {
	// attempts is how often to repeat it. 0 turns retries off.
	// +optional
	// +kubebuilder:validation:Format=int32
	Attempts *int `json:"attempts,omitempty"`

	// perTryTimeout limits each attempt, as in 2s.
	// +optional
	PerTryTimeout *string `json:"perTryTimeout,omitempty"`

	// retryOn lists the failures that count, separated by commas.
	// +optional
	RetryOn *string `json:"retryOn,omitempty"`
}

// HTTPRewrite changes where a request is addressed.
type HTTPRewrite struct {
	// uri is the new path.
	// +optional
	URI *string `json:"uri,omitempty"`

	// authority is the new host.
	// +optional
	Authority *string `json:"authority,omitempty"`

	// type is ReplacePrefixMatch to replace only the part of the path that
	// matched. Anything else means ReplaceFullPath.
	// +optional
	// +nilsafe:fallback=ReplaceFullPath
	Type *string `json:"type,omitempty"`
}

// HTTPRequestMirror is a backend whose answers are discarded.
type HTTPRequestMirror struct {
	// backendRef names the backend.
	// +optional
	BackendRef *BackendObjectReference `json:"backendRef,omitempty"`
}

// BackendObjectReference names a Gateway API backend.
// +kubebuilder:validation:XValidation:rule="size(self.group) > 0 || self.kind != 'Service' || has(self.port)",message="a Service needs a port"
type BackendObjectReference struct {
	// group is the backend's API group; empty is the core group.
	// +optional
	// +kubebuilder:default=""
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Group *string `json:"group,omitempty"`

	// kind is the backend's kind.
	// +optional
	// +kubebuilder:default=Service
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Kind *string `json:"kind,omitempty"`

	// name is the backend's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name *string `json:"name,omitempty"`

	// namespace is the backend's namespace. Unset means the route's.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace *string `json:"namespace,omitempty"`

	// port is the backend's port. A Service needs one.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port *int32 `json:"port,omitempty"`
}

// ParentReference names what a Gateway API route attaches to.
type ParentReference struct {
	// group is the parent's API group; empty is the core group.
	// +optional
	// +kubebuilder:default="gateway.networking.k8s.io"
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Group *string `json:"group,omitempty"`

	// kind is the parent's kind.
	// +optional
	// +kubebuilder:default=Gateway
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Kind *string `json:"kind,omitempty"`

	// name is the parent's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name *string `json:"name,omitempty"`

	// namespace is the parent's namespace. Unset means the route's.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace *string `json:"namespace,omitempty"`

	// sectionName picks one of the parent's listeners. Unset means all.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	SectionName *string `json:"sectionName,omitempty"`

	// port picks the parent's listeners on this port. Unset means all.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port *int32 `json:"port,omitempty"`
}

// Headers changes HTTP headers in both directions.
type Headers struct {
	// request applies on the way to the workload.
	// +optional
	Request *HeaderOperations `json:"request,omitempty"`

	// response applies on the way back.
	// +optional
	Response *HeaderOperations `json:"response,omitempty"`
}

// HeaderOperations changes the headers of one message.
type HeaderOperations struct {
	// set replaces headers' values.
	// +optional
	Set map[string]string `json:"set,omitzero"`

	// add appends to headers' values.
	// +optional
	Add map[string]string `json:"add,omitzero"`

	// remove names headers to take out.
	// +optional
	Remove []string `json:"remove,omitzero"`
}

// CorsPolicy answers browsers' cross-origin checks.
type CorsPolicy struct {
	// allowCredentials lets calls carry cookies and authorization.
	// +optional
	AllowCredentials *bool `json:"allowCredentials,omitempty"`

	// allowHeaders are the headers that calls may send.
	// +optional
	AllowHeaders []string `json:"allowHeaders,omitzero"`

	// allowMethods are the methods that calls may use.
	// +optional
	AllowMethods []string `json:"allowMethods,omitzero"`

	// allowOrigin are the origins that may call, spelled out. allowOrigins is its
	// successor.
	// +optional
	AllowOrigin []string `json:"allowOrigin,omitzero"`

	// allowOrigins tests the origins that may call.
	// +optional
	AllowOrigins []OriginMatch `json:"allowOrigins,omitzero"`

	// exposeHeaders are the response headers that scripts may read.
	// +optional
	ExposeHeaders []string `json:"exposeHeaders,omitzero"`

	// maxAge is how long a browser may keep the answer, as in 24h.
	// +optional
	MaxAge *string `json:"maxAge,omitempty"`
}

// OriginMatch tests an origin in exactly one way.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type OriginMatch struct {
	// exact is the whole origin.
	// +optional
	Exact *string `json:"exact,omitempty"`

	// prefix is how the origin starts.
	// +optional
	Prefix *string `json:"prefix,omitempty"`

	// regex is an RE2 expression for the origin.
	// +optional
	Regex *string `json:"regex,omitempty"`
}

// CustomMetadata is put on an object that Flagger creates.
type CustomMetadata struct {
	// labels are added to the object's.
	// +optional
	Labels map[string]string `json:"labels,omitzero"`

	// annotations are added to the object's.
	// +optional
	Annotations map[string]string `json:"annotations,omitzero"`
}

// UnmanagedMetadata names what Flagger neither sets nor removes.
type UnmanagedMetadata struct {
	// labels are the keys of such labels.
	// +optional
	Labels []string `json:"labels,omitzero"`

	// annotations are the keys of such annotations.
	// +optional
	Annotations []string `json:"annotations,omitzero"`
}
