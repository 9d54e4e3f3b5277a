// Package testserver runs a Kubernetes API server on loopback for tests.
//
// By default that is apiextensions-apiserver on embedded etcd, in this process.
// It needs no binaries, and does all that a cluster does with custom resources
// but admission. If KUBEBUILDER_ASSETS names a folder with kube-apiserver and etcd,
// those run instead, and admission webhooks and the core kinds work too.
package testserver

import (
	"fmt"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// A Server is a running API server.
type Server struct {
	Config *rest.Config
	// Client knows the core kinds and CRDs, and takes any kind as unstructured.
	Client client.WithWatch
	// Mapper is for managers and caches, whose own discovery fails on the
	// in-process server.
	Mapper meta.RESTMapper

	real    bool
	mapper  *crdMapper
	cleanup []func() error
}

// Start starts a server. Call it from TestMain, and Stop it there.
func Start() (*Server, error) {
	s := &Server{real: os.Getenv("KUBEBUILDER_ASSETS") != "", mapper: newCRDMapper()}
	if err := s.start(); err != nil {
		_ = s.Stop() // the first error tells more
		return nil, fmt.Errorf("start the API server: %w", err)
	}
	return s, nil
}

func (s *Server) start() (err error) {
	start := s.startInProcess
	if s.real {
		start = s.startReal
	}
	if err := start(); err != nil {
		return err
	}
	s.Config.QPS = -1
	s.Client, err = s.newClient()
	return err
}

func (s *Server) startReal() (err error) {
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Set(
		"advertise-address",
		"127.0.0.1",
	).Set(
		"endpoint-reconciler-type",
		"none",
	)
	if s.Config, err = env.Start(); err != nil {
		return err
	}
	s.cleanup = append(s.cleanup, env.Stop)
	httpClient, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	s.Mapper, err = apiutil.NewDynamicRESTMapper(s.Config, httpClient)
	return err
}

// Stop stops the server and removes its files.
func (s *Server) Stop() (err error) {
	for i := len(s.cleanup) - 1; i >= 0; i-- {
		if failure := s.cleanup[i](); err == nil {
			err = failure
		}
	}
	s.cleanup = nil
	return err
}

// Real reports whether the server is kube-apiserver.
func (s *Server) Real() bool { return s.real }

// RequireReal skips a test that needs admission or core kinds, unless they work.
func (s *Server) RequireReal(tb testing.TB) {
	tb.Helper()
	if !s.real {
		tb.Skip("needs kube-apiserver: set KUBEBUILDER_ASSETS")
	}
}

// NewClient returns a client like s.Client that knows more Go types.
func (s *Server) NewClient(tb testing.TB, addToScheme ...func(*runtime.Scheme) error) client.WithWatch {
	tb.Helper()
	c, err := s.newClient(addToScheme...)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func (s *Server) newClient(addToScheme ...func(*runtime.Scheme) error) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme)
	builder.Register(addToScheme...)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.NewWithWatch(s.Config, client.Options{Scheme: scheme, Mapper: s.Mapper})
}

// Namespace returns a namespace that no other test uses.
func (s *Server) Namespace(tb testing.TB) string {
	tb.Helper()
	name := "test-" + rand.String(8)
	if s.real {
		if err := s.Client.Create(tb.Context(),
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			tb.Fatal(err)
		}
	}
	return name
}
