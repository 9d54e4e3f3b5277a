package v1alpha3

// TrafficPolicy is copied into Istio's DestinationRules. Istio's own defaults
// apply to what is unset.
type TrafficPolicy struct {
	// loadBalancer picks the pod for a request.
	// +optional
	LoadBalancer *LoadBalancerSettings `json:"loadBalancer,omitempty"`

	// connectionPool limits connections and requests.
	// +optional
	ConnectionPool *ConnectionPoolSettings `json:"connectionPool,omitempty"`

	// outlierDetection takes failing pods out of service for a time.
	// +optional
	OutlierDetection *OutlierDetection `json:"outlierDetection,omitempty"`

	// tls secures connections to the pods.
	// +optional
	TLS *TLSSettings `json:"tls,omitempty"`

	// portLevelSettings replaces the above for single ports. v1beta1 does not act
	// on it.
	// +optional
	// +nilsafe:stash
	PortLevelSettings []PortTrafficPolicy `json:"portLevelSettings,omitzero"`
}

// PortTrafficPolicy is the policy of one port.
type PortTrafficPolicy struct {
	// port names the port.
	// +optional
	Port *PortSelector `json:"port,omitempty"`

	// loadBalancer picks the pod for a request.
	// +optional
	LoadBalancer *LoadBalancerSettings `json:"loadBalancer,omitempty"`

	// connectionPool limits connections and requests.
	// +optional
	ConnectionPool *ConnectionPoolSettings `json:"connectionPool,omitempty"`

	// outlierDetection takes failing pods out of service for a time.
	// +optional
	OutlierDetection *OutlierDetection `json:"outlierDetection,omitempty"`

	// tls secures connections to the pods.
	// +optional
	TLS *TLSSettings `json:"tls,omitempty"`
}

// PortSelector names a port.
type PortSelector struct {
	// number is the port's number.
	// +optional
	Number *uint32 `json:"number,omitempty"`

	// name is the port's name.
	// +optional
	Name *string `json:"name,omitempty"`
}

// LoadBalancerSettings picks the pod for a request.
type LoadBalancerSettings struct {
	// simple names a standard algorithm.
	// +optional
	Simple *string `json:"simple,omitempty"`

	// consistentHash sends requests that are alike to the same pod.
	// +optional
	ConsistentHash *ConsistentHashLB `json:"consistentHash,omitempty"`
}

// ConsistentHashLB names the part of a request that picks its pod.
type ConsistentHashLB struct {
	// httpHeaderName hashes this header.
	// +optional
	HTTPHeaderName *string `json:"httpHeaderName,omitempty"`

	// httpCookie hashes a cookie, which is set if it is missing.
	// +optional
	HTTPCookie *HTTPCookie `json:"httpCookie,omitempty"`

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

	// ttl is the cookie's life.
	// +optional
	TTL *string `json:"ttl,omitempty"`
}

// ConnectionPoolSettings limits what a client has open.
type ConnectionPoolSettings struct {
	// tcp holds the limits for every protocol. v1beta1 does not act on it.
	// +optional
	// +nilsafe:stash
	TCP *TCPSettings `json:"tcp,omitempty"`

	// http holds the limits for HTTP.
	// +optional
	HTTP *HTTPSettings `json:"http,omitempty"`
}

// TCPSettings limits connections.
type TCPSettings struct {
	// maxConnections is how many may be open.
	// +optional
	MaxConnections *int32 `json:"maxConnections,omitempty"`

	// connectTimeout is how long opening one may take.
	// +optional
	ConnectTimeout *string `json:"connectTimeout,omitempty"`
}

// HTTPSettings limits HTTP requests.
type HTTPSettings struct {
	// http1MaxPendingRequests is how many requests may wait for a connection.
	// +optional
	HTTP1MaxPendingRequests *int32 `json:"http1MaxPendingRequests,omitempty"`

	// http2MaxRequests is how many requests may be under way.
	// +optional
	HTTP2MaxRequests *int32 `json:"http2MaxRequests,omitempty"`

	// maxRequestsPerConnection is how many requests one connection serves. 0 means
	// any number.
	// +optional
	MaxRequestsPerConnection *int32 `json:"maxRequestsPerConnection,omitempty"`

	// maxRetries is how many retries may be under way.
	// +optional
	MaxRetries *int32 `json:"maxRetries,omitempty"`
}

// OutlierDetection says when a pod is ejected from load balancing.
type OutlierDetection struct {
	// consecutiveErrors is how many errors in a row eject a pod.
	// +optional
	ConsecutiveErrors *int32 `json:"consecutiveErrors,omitempty"`

	// maxEjectionPercent is the largest share of pods that may be ejected.
	// +optional
	MaxEjectionPercent *int32 `json:"maxEjectionPercent,omitempty"`

	// interval is the time between two looks at the pods.
	// +optional
	Interval *string `json:"interval,omitempty"`

	// baseEjectionTime is how long a first ejection lasts.
	// +optional
	BaseEjectionTime *string `json:"baseEjectionTime,omitempty"`
}

// TLSSettings secures a client's connections.
type TLSSettings struct {
	// mode says whether TLS is used and who shows a certificate.
	// +optional
	Mode *string `json:"mode,omitempty"`

	// clientCertificate is the file of the client's certificate.
	// +optional
	ClientCertificate *string `json:"clientCertificate,omitempty"`

	// privateKey is the file of the client's key.
	// +optional
	PrivateKey *string `json:"privateKey,omitempty"`

	// caCertificates is the file of authorities to trust.
	// +optional
	CACertificates *string `json:"caCertificates,omitempty"`

	// sni is the server name to ask for.
	// +optional
	SNI *string `json:"sni,omitempty"`

	// subjectAltNames are names of which the server's certificate must have one.
	// +optional
	SubjectAltNames []string `json:"subjectAltNames,omitzero"`
}
