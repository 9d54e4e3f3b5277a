package main

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
)

func init() {
	controllers = append(controllers, func(m ctrl.Manager) error {
		if err := v1beta1.AddToScheme(m.GetScheme()); err != nil {
			return err
		}
		return ctrl.NewControllerManagedBy(m).For(&v1beta1.Canary{}).Complete(analyser{m.GetClient()})
	})
}

// analyser turns every canary's analysis back on.
type analyser struct{ client.Client }

func (a analyser) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var canary v1beta1.Canary
	if err := a.Get(ctx, req.NamespacedName, &canary); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	patch := client.MergeFrom(canary.DeepCopy())
	canary.Spec.SetSkipAnalysis(false)
	return ctrl.Result{}, a.Patch(ctx, &canary, patch)
}
