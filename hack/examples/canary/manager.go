package canary

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/apis/guard"
)

// NewManager returns a manager that runs r behind the guard. It fails if the
// cluster's CRDs would drop what r writes. The options must have a scheme.
func NewManager(ctx context.Context, cfg *rest.Config, options manager.Options, r *Reconciler) (manager.Manager, error) {
	cfg, logger := rest.CopyConfig(cfg), log.FromContext(ctx)
	g := guard.New(options.Scheme, func(w guard.Withheld) {
		logger.Error(w.Err, "withheld", "namespace", w.Namespace, "name", w.Name, "path", w.Path)
	})
	cfg.Wrap(g.Wrap)
	mgr, err := manager.New(cfg, options)
	if err != nil {
		return nil, err
	}

	skews, err := guard.Installed(ctx, mgr.GetHTTPClient(), cfg.Host, mgr.GetScheme(), v1beta1.GroupVersion)
	for _, skew := range skews {
		if skew.Rule == guard.NotInGo {
			logger.Info(skew.String())
		} else {
			err = errors.Join(err, errors.New(skew.String()))
		}
	}
	if err != nil {
		return nil, err
	}
	r.Client, r.Guard = mgr.GetClient(), g
	return mgr, r.Setup(mgr)
}
