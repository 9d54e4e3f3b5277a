package v1beta1

// TrafficPolicy is copied into Istio's DestinationRules. Istio's own defaults
// apply to what is unset.
type TrafficPolicy struct {
	// connectionPool limits connections and requests.
	// +optional
	ConnectionPool *ConnectionPoolSettings `json:"connectionPool,omitempty"`

	// loadBalancer picks the pod for a request.
	// +optional
	LoadBalancer *LoadBalancerSettings `json:"loadBalancer,omitempty"`

	// outlierDetection takes failing pods out of service for a time.
	// +optional
	OutlierDetection *OutlierDetection `json:"outlierDetection,omitempty"`

	// tls secures connections to the pods.
	// +optional
	TLS *TLSSettings `json:"tls,omitempty"`
}

// ConnectionPoolSettings limits what a client has open.
type ConnectionPoolSettings struct {
	// http holds the limits for HTTP.
	// +optional
	HTTP *HTTPSettings `json:"http,omitempty"`
}

// HTTPSettings limits HTTP connections and requests.
type HTTPSettings struct {
	// h2UpgradePolicy says whether HTTP/1.1 connections become HTTP/2.
	// +optional
	// +kubebuilder:validation:Enum=DEFAULT;DO_NOT_UPGRADE;UPGRADE
	H2UpgradePolicy *string `json:"h2UpgradePolicy,omitempty"`

	// http1MaxPendingRequests is how many requests may wait for a connection.
	// +optional
	HTTP1MaxPendingRequests *int32 `json:"http1MaxPendingRequests,omitempty"`

	// http2MaxRequests is how many requests may be under way.
	// +optional
	HTTP2MaxRequests *int32 `json:"http2MaxRequests,omitempty"`

	// idleTimeout closes a connection that has been unused for this long.
	// +optional
	IdleTimeout *string `json:"idleTimeout,omitempty"`

	// maxRequestsPerConnection is how many requests one connection serves. 0 means
	// any number.
	// +optional
	MaxRequestsPerConnection *int32 `json:"maxRequestsPerConnection,omitempty"`

	// maxRetries is how many retries may be under way.
	// +optional
	MaxRetries *int32 `json:"maxRetries,omitempty"`
}

// LoadBalancerSettings takes exactly one of simple and consistentHash.
// +kubebuilder:validation:XValidation:rule="has(self.simple) != (has(self.consistentHash) && (has(self.consistentHash.httpHeaderName) ? 1 : 0) + (has(self.consistentHash.httpCookie) ? 1 : 0) + (has(self.consistentHash.useSourceIp) ? 1 : 0) + (has(self.consistentHash.httpQueryParameterName) ? 1 : 0) == 1)",message="set either simple, or consistentHash with exactly one of httpHeaderName, httpCookie, useSourceIp and httpQueryParameterName"
type LoadBalancerSettings struct {
	// simple names a standard algorithm.
	// +optional
	// +kubebuilder:validation:Enum=ROUND_ROBIN;LEAST_CONN;RANDOM;PASSTHROUGH;LEAST_REQUEST
	Simple *string `json:"simple,omitempty"`

	// consistentHash sends requests that are alike to the same pod.
	// +optional
	ConsistentHash *ConsistentHashLB `json:"consistentHash,omitempty"`

	// localityLbSetting takes the pods' regions and zones into account.
	// +optional
	LocalityLbSetting *LocalityLBSetting `json:"localityLbSetting,omitempty"`

	// warmupDurationSecs is the time over which a new pod's share grows.
	// +optional
	WarmupDurationSecs *string `json:"warmupDurationSecs,omitempty"`
}

// ConsistentHashLB names the one part of a request that picks its pod.
type ConsistentHashLB struct {
	// httpCookie hashes a cookie, which is set if it is missing.
	// +optional
	HTTPCookie *HTTPCookie `json:"httpCookie,omitempty"`

	// httpHeaderName hashes this header.
	// +optional
	HTTPHeaderName *string `json:"httpHeaderName,omitempty"`

	// httpQueryParameterName hashes this query parameter.
	// +optional
	HTTPQueryParameterName *string `json:"httpQueryParameterName,omitempty"`

	// useSourceIp hashes the client's address.
	// +optional
	UseSourceIP *bool `json:"useSourceIp,omitempty"`

	// minimumRingSize is the fewest points on the hash ring.
	// +optional
	MinimumRingSize *uint64 `json:"minimumRingSize,omitempty"`
}

// HTTPCookie is the cookie that picks a pod.
type HTTPCookie struct {
	// name is the cookie's name.
	// +optional
	Name *string `json:"name,omitempty"`

	// path is the cookie's Path attribute.
	// +optional
	Path *string `json:"path,omitempty"`

	// ttl is the cookie's life. 0s makes it last for the browser's session.
	// +optional
	TTL *string `json:"ttl,omitempty"`
}

// LocalityLBSetting routes by where clients and pods are.
type LocalityLBSetting struct {
	// enabled overrides the mesh's setting, either way.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// distribute splits each locality's traffic by fixed weights.
	// +optional
	Distribute []LocalityDistribution `json:"distribute,omitzero"`

	// failover says where traffic goes when a region has no healthy pod.
	// +optional
	Failover []LocalityFailover `json:"failover,omitzero"`
}

// LocalityDistribution splits the traffic of one locality.
type LocalityDistribution struct {
	// from is the clients' locality, as region/zone/subzone.
	// +optional
	From *string `json:"from,omitempty"`

	// to gives each target locality's weight.
	// +optional
	To map[string]uint32 `json:"to,omitzero"`
}

// LocalityFailover pairs a region with its stand-in.
type LocalityFailover struct {
	// from is the clients' region.
	// +optional
	From *string `json:"from,omitempty"`

	// to is the region that stands in.
	// +optional
	To *string `json:"to,omitempty"`
}

// OutlierDetection says when a pod is ejected from load balancing.
type OutlierDetection struct {
	// baseEjectionTime is how long a first ejection lasts.
	// +optional
	BaseEjectionTime *string `json:"baseEjectionTime,omitempty"`

	// consecutive5xxErrors is how many 5xx answers in a row eject a pod. 0 turns
	// this off.
	// +optional
	Consecutive5xxErrors *uint32 `json:"consecutive5xxErrors,omitempty"`

	// consecutiveErrors is the deprecated form of consecutiveGatewayErrors.
	// +optional
	ConsecutiveErrors *int32 `json:"consecutiveErrors,omitempty"`

	// consecutiveGatewayErrors is how many 502, 503 or 504 answers in a row eject
	// a pod. 0 turns this off.
	// +optional
	ConsecutiveGatewayErrors *uint32 `json:"consecutiveGatewayErrors,omitempty"`

	// consecutiveLocalOriginFailures is how many failed connections in a row eject
	// a pod.
	// +optional
	ConsecutiveLocalOriginFailures *uint32 `json:"consecutiveLocalOriginFailures,omitempty"`

	// interval is the time between two looks at the pods.
	// +optional
	Interval *string `json:"interval,omitempty"`

	// maxEjectionPercent is the largest share of pods that may be ejected.
	// +optional
	MaxEjectionPercent *int32 `json:"maxEjectionPercent,omitempty"`

	// minHealthPercent is the share of healthy pods below which none is ejected.
	// +optional
	MinHealthPercent *int32 `json:"minHealthPercent,omitempty"`

	// splitExternalLocalOriginErrors counts failed connections apart from error
	// answers.
	// +optional
	SplitExternalLocalOriginErrors *bool `json:"splitExternalLocalOriginErrors,omitempty"`
}

// TLSSettings secures a client's connections.
type TLSSettings struct {
	// mode says whether TLS is used and who shows a certificate.
	// +optional
	// +kubebuilder:validation:Enum=DISABLE;SIMPLE;MUTUAL;ISTIO_MUTUAL
	Mode *string `json:"mode,omitempty"`

	// caCertificates is the file of authorities to trust.
	// +optional
	CACertificates *string `json:"caCertificates,omitempty"`

	// clientCertificate is the file of the client's certificate.
	// +optional
	ClientCertificate *string `json:"clientCertificate,omitempty"`

	// privateKey is the file of the client's key.
	// +optional
	PrivateKey *string `json:"privateKey,omitempty"`

	// sni is the server name to ask for.
	// +optional
	SNI *string `json:"sni,omitempty"`

	// subjectAltNames are names of which the server's certificate must have one.
	// +optional
	SubjectAltNames []string `json:"subjectAltNames,omitzero"`
}
