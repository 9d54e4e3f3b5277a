package lab

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// A proxy stands between the operator and everything else.
type proxy struct {
	kubeconfig api.Config
	deadEnd    string // the URL of an HTTP proxy that refuses all
	servers    []*http.Server
}

var requestInfo = request.RequestInfoFactory{
	APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
}

func startProxy(cfg *rest.Config, j *journal) (*proxy, error) {
	target, badHost := url.Parse(cfg.Host)
	transport, badConfig := rest.TransportFor(cfg)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err := errors.Join(badHost, badConfig, err); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, err
	}
	quiet, token := log.New(io.Discard, "", 0), rand.Text()
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Accept-Encoding")
		},
		Transport: recorder{transport, j}, FlushInterval: -1, ErrorLog: quiet,
	}
	p := &proxy{}
	address, err := p.serve(&http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+token {
				http.Error(w, "use the KUBECONFIG that nilsafe effect gives", http.StatusUnauthorized)
				return
			}
			forward.ServeHTTP(w, r)
		}),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}, ErrorLog: quiet,
	})
	if err != nil {
		return nil, err
	}
	p.kubeconfig = api.Config{
		Clusters: map[string]*api.Cluster{"effect": {Server: "https://" + address,
			CertificateAuthorityData: certificate}},
		AuthInfos: map[string]*api.AuthInfo{"effect": {Token: token}},
		Contexts: map[string]*api.Context{"effect": {Cluster: "effect", AuthInfo: "effect",
			Namespace: "default"}},
		CurrentContext: "effect",
	}
	address, err = p.serve(&http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "nilsafe effect lets the operator reach only its own API server", http.StatusForbidden)
	}), ErrorLog: quiet})
	p.deadEnd = "http://" + address
	return p, err
}

func (p *proxy) serve(s *http.Server) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		p.close()
		return "", err
	}
	p.servers = append(p.servers, s)
	go func() { // either returns once the server is closed
		if s.TLSConfig != nil {
			_ = s.ServeTLS(listener, "", "")
		} else {
			_ = s.Serve(listener)
		}
	}()
	return listener.Addr().String(), nil
}

func (p *proxy) close() {
	for _, s := range p.servers {
		s.Close()
	}
}

// A recorder enters each request for a resource in the journal.
type recorder struct {
	next    http.RoundTripper
	journal *journal
}

func (r recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	info, err := requestInfo.NewRequestInfo(req)
	if err != nil || !info.IsResourceRequest || info.Resource == "leases" || info.Resource == "events" {
		return r.next.RoundTrip(req)
	}
	defer r.journal.begin(info)()
	if req.Method == http.MethodGet || req.URL.Query().Has("dryRun") ||
		req.Body == nil && req.Method != http.MethodDelete {
		return r.next.RoundTrip(req)
	}
	w := write{RequestInfo: info}
	if req.Body != nil {
		if w.sent, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
		req.Body = io.NopCloser(bytes.NewReader(w.sent))
	}
	resp, err := r.next.RoundTrip(req)
	if err != nil || resp.StatusCode == http.StatusSwitchingProtocols {
		return resp, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	w.code = resp.StatusCode
	w.result, w.status = decode(body)
	r.journal.record(w)
	return resp, nil
}

// A write is a request that may change something, and its answer.
type write struct {
	*request.RequestInfo
	sent   []byte
	code   int
	result *unstructured.Unstructured // either may be nil
	status *metav1.Status
}

// decode reads JSON of any kind, or protobuf of Kubernetes' own.
func decode(body []byte) (*unstructured.Unstructured, *metav1.Status) {
	if typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil); err == nil {
		if status, ok := typed.(*metav1.Status); ok {
			return nil, status
		}
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // it was just decoded
		object := &unstructured.Unstructured{Object: content}
		object.SetGroupVersionKind(*kind)
		return object, nil
	}
	object := &unstructured.Unstructured{}
	if object.UnmarshalJSON(body) != nil {
		return nil, nil
	}
	return object, nil
}
