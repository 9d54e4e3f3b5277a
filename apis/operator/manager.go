package operator

import (
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/nilsafe/nilsafe/apis/guard"
)

// NewManager takes the place of controller-runtime's NewManager. It does not change cfg.
func NewManager(cfg *rest.Config, options manager.Options) (manager.Manager, error) {
	if options.Scheme == nil {
		options.Scheme = scheme.Scheme
	}
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(guard.Transport(options.Scheme, nil))
	return manager.New(cfg, options)
}
