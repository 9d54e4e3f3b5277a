package operator

import (
	"context"
	"errors"
	"net/http"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/internal/kinds"
)

// NewManager takes the place of controller-runtime's NewManager, and protects the
// manager from Go types that do not match what the cluster stores. It does not
// change cfg.
//
//   - An Update sends only what was changed, as package guard describes.
//   - An object that its Go type cannot decode is logged and withheld, so it stops no
//     informer. It never looks deleted: the client and the cache answer a Get of it with
//     [guard.ErrWithheld], and a List that would have held it fills in the others and
//     returns that error. Once it is fixed or deleted, it is reconciled. Unstructured
//     and metadata clients see every object.
//   - When the manager starts, it logs what [guard.Installed] finds.
func NewManager(cfg *rest.Config, options manager.Options) (manager.Manager, error) {
	if cfg == nil {
		return nil, errors.New("operator: the config is nil")
	}
	if options.Scheme == nil {
		options.Scheme = scheme.Scheme
	}
	if options.Logger.GetSink() == nil {
		options.Logger = log.Log
	}
	w := &withholder{}
	wrap := guard.Transport(options.Scheme, func(bad guard.Withheld) {
		w.met.Store(true)
		// Some loggers print the errors below too, and a decoder's may quote the value.
		options.Logger.Error(errors.New(bad.Err.Error()), "An object is withheld from typed clients until it is fixed",
			"kind", bad.GVK.Kind, "namespace", bad.Namespace, "name", bad.Name, "path", bad.Path)
	})
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(wrap)
	for _, own := range []**http.Client{&options.Cache.HTTPClient, &options.Client.HTTPClient} {
		if *own != nil {
			guarded := **own
			guarded.Transport = wrap(guarded.Transport)
			*own = &guarded
		}
	}
	w.install(&options)

	mgr, err := manager.New(cfg, options)
	if err != nil {
		return nil, err
	}
	if err := mgr.Add(skewLogger{mgr}); err != nil {
		return nil, err
	}
	return mgr, nil
}

// install wraps the constructors of options, the caller's own included.
func (w *withholder) install(options *manager.Options) {
	newCache, newClient := options.NewCache, options.NewClient
	if newCache == nil {
		newCache = cache.New
	}
	if newClient == nil {
		newClient = client.New
	}
	options.NewCache = func(cfg *rest.Config, options cache.Options) (cache.Cache, error) {
		c, err := newCache(cfg, options)
		return &withholdingCache{c, w}, err
	}
	options.NewClient = func(cfg *rest.Config, options client.Options) (client.Client, error) {
		c, err := newClient(cfg, options)
		return &withholdingClient{c, w}, err
	}
	if options.Cache.NewInformer == nil {
		options.Cache.NewInformer = toolscache.NewSharedIndexInformer
	}
	options.Cache.NewInformer = withStandIns(options.Cache.NewInformer)
}

// A skewLogger compares the scheme with the cluster's CRDs, once.
type skewLogger struct{ mgr manager.Manager }

func (skewLogger) NeedLeaderElection() bool { return false }

func (s skewLogger) Start(ctx context.Context) error {
	logger, versions := s.mgr.GetLogger(), kinds.CustomVersions(s.mgr.GetScheme())
	if len(versions) == 0 {
		return nil
	}
	skews, err := guard.Installed(ctx, s.mgr.GetHTTPClient(), s.mgr.GetConfig().Host, s.mgr.GetScheme(), versions...)
	if err != nil && ctx.Err() == nil {
		logger.Error(err, "The installed CRDs could not be compared with the Go types")
	}
	for _, skew := range skews {
		if skew.Rule == guard.NotInCRD {
			logger.Error(nil, skew.String())
		} else {
			logger.Info(skew.String())
		}
	}
	return nil
}
