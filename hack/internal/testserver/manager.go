package testserver

import (
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// RunManager runs a manager with the scheme of c until the test ends. Its
// controllers are added by setup.
func (s *Server) RunManager(tb testing.TB, c client.Client, setup func(manager.Manager) error) {
	tb.Helper()
	options := manager.Options{
		Scheme:     c.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	}
	options.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return s.Mapper, nil }
	mgr, err := manager.New(s.Config, options)
	if err == nil {
		err = setup(mgr)
	}
	if err != nil {
		tb.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- mgr.Start(tb.Context()) }()
	tb.Cleanup(func() {
		if err := <-done; err != nil {
			tb.Error(err)
		}
	})
}
