package testserver

import (
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/nilsafe/nilsafe/apis/operator"
)

// RunManager runs a manager with the scheme of c until the test ends. Its
// controllers are added by setup.
func (s *Server) RunManager(tb testing.TB, c client.Client, setup func(manager.Manager) error) {
	tb.Helper()
	mgr, err := operator.NewManager(s.Config, s.ManagerOptions(c.Scheme()))
	if err == nil {
		err = setup(mgr)
	}
	if err != nil {
		tb.Fatal(err)
	}
	Run(tb, mgr)
}

// ManagerOptions returns options with which a manager listens on no port, and
// works on either server.
func (s *Server) ManagerOptions(scheme *runtime.Scheme) manager.Options {
	return manager.Options{
		Scheme:         scheme,
		Metrics:        metricsserver.Options{BindAddress: "0"},
		Controller:     config.Controller{SkipNameValidation: new(true)},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return s.Mapper, nil },
	}
}

// Run runs a manager until the test ends.
func Run(tb testing.TB, mgr manager.Manager) {
	done := make(chan error)
	go func() { done <- mgr.Start(tb.Context()) }()
	tb.Cleanup(func() {
		if err := <-done; err != nil {
			tb.Error(err)
		}
	})
}
