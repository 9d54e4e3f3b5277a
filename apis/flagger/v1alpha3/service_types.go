package v1alpha3

import "k8s.io/apimachinery/pkg/util/intstr"

// CanaryService describes the three Services that Flagger creates, and the routes to them.
type CanaryService struct {
	// name is the main Service's name. Unset means the workload's name.
	// +optional
	Name *string `json:"name,omitempty"`

	// port is the Services' port.
	// +required
	Port *int32 `json:"port,omitempty"`

	// portName is that port's name. Unset means http.
	// +optional
	// +nilsafe:fallback=http
	PortName *string `json:"portName,omitempty"`

	// targetPort is the container's port, by number or name. Unset and 0 mean the
	// same as port.
	// +optional
	TargetPort *intstr.IntOrString `json:"targetPort,omitempty"`

	// portDiscovery adds the containers' other ports to the Services. Unset means
	// false.
	// +optional
	PortDiscovery *bool `json:"portDiscovery,omitempty"`

	// timeout limits a whole request, as in 5s.
	// +optional
	Timeout *string `json:"timeout,omitempty"`

	// meshName is the mesh, for App Mesh.
	// +optional
	MeshName *string `json:"meshName,omitempty"`

	// gateways are the Istio gateways to route from.
	// +optional
	// +nilsafe:allow=default-differs
	Gateways []string `json:"gateways,omitzero"`

	// hosts are the host names to route.
	// +optional
	Hosts []string `json:"hosts,omitzero"`

	// backends are the services that the workload calls, for App Mesh.
	// +optional
	Backends []string `json:"backends,omitzero"`

	// match limits the route to requests that fit one item.
	// +optional
	// +nilsafe:allow=unkeyed-list
	Match []HTTPMatchRequest `json:"match,omitzero"`

	// rewrite changes a request before it is passed on.
	// +optional
	Rewrite *HTTPRewrite `json:"rewrite,omitempty"`

	// retries repeats failed requests.
	// +optional
	Retries *HTTPRetry `json:"retries,omitempty"`

	// headers changes the headers of requests and responses.
	// +optional
	Headers *Headers `json:"headers,omitempty"`

	// corsPolicy says which other origins browsers may call from.
	// +optional
	CorsPolicy *CorsPolicy `json:"corsPolicy,omitempty"`

	// trafficPolicy tunes Istio's connections to the pods.
	// +optional
	TrafficPolicy *TrafficPolicy `json:"trafficPolicy,omitempty"`
}

// HTTPMatchRequest selects requests. A request must fit all that is set.
type HTTPMatchRequest struct {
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

	// port is the port that the request was sent to.
	// +optional
	Port *uint32 `json:"port,omitempty"`

	// sourceLabels are labels that the calling workload must have.
	// +optional
	SourceLabels map[string]string `json:"sourceLabels,omitzero"`

	// gateways replaces the route's gateways for this match.
	// +optional
	Gateways []string `json:"gateways,omitzero"`
}

// StringMatch tests a part of a request in a route.
type StringMatch struct {
	// exact is the whole text.
	// +optional
	Exact *string `json:"exact,omitempty"`

	// prefix is how the text starts.
	// +optional
	Prefix *string `json:"prefix,omitempty"`

	// suffix is how the text ends. v1beta1 does not act on it.
	// +optional
	// +nilsafe:stash
	Suffix *string `json:"suffix,omitempty"`

	// regex is an expression for the text.
	// +optional
	Regex *string `json:"regex,omitempty"`
}

// HTTPRewrite changes where a request is addressed.
type HTTPRewrite struct {
	// uri is the new path.
	// +optional
	URI *string `json:"uri,omitempty"`

	// authority is the new host.
	// +optional
	Authority *string `json:"authority,omitempty"`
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
	// allowOrigin are the origins that may call.
	// +optional
	AllowOrigin []string `json:"allowOrigin,omitzero"`

	// allowMethods are the methods that calls may use.
	// +optional
	AllowMethods []string `json:"allowMethods,omitzero"`

	// allowHeaders are the headers that calls may send.
	// +optional
	AllowHeaders []string `json:"allowHeaders,omitzero"`

	// exposeHeaders are the response headers that scripts may read.
	// +optional
	ExposeHeaders []string `json:"exposeHeaders,omitzero"`

	// maxAge is how long a browser may keep the answer, as in 24h.
	// +optional
	MaxAge *string `json:"maxAge,omitempty"`

	// allowCredentials lets calls carry cookies and authorization.
	// +optional
	AllowCredentials *bool `json:"allowCredentials,omitempty"`
}
