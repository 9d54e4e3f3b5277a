// Package canary is an example controller that holds Canaries to a template.
// It undoes a manual change to any value that the template declares, zeros
// included, and leaves the rest of each Canary alone. Under operator.NewManager,
// a Canary that does not decode stops no other, and is not taken for deleted.
package canary

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nilsafe/nilsafe/apis/children"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/apis/overlay"
)

// Method is a way of writing to the API server.
type Method string

// The methods. Each carries false, 0 and [].
const (
	Update     Method = "Update"
	MergePatch Method = "MergePatch"
	Apply      Method = "Apply"
)

// A Reconciler holds every Canary to Template.
type Reconciler struct {
	Client   client.Client
	Template *v1beta1.CanarySpec
	Method   Method
	// CleanUp, if set, frees what a deleted Canary held outside the cluster.
	CleanUp func(context.Context, client.ObjectKey) error
}

// Setup adds the controller to a manager.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(&v1beta1.Canary{}).Complete(r)
}

// Reconcile writes only if a declared value is not in effect.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var canary v1beta1.Canary
	if err := r.Client.Get(ctx, req.NamespacedName, &canary); apierrors.IsNotFound(err) && r.CleanUp != nil {
		return reconcile.Result{}, r.CleanUp(ctx, req.NamespacedName)
	} else if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	drift, err := overlay.Drift(r.Template, &canary.Spec)
	if err != nil || len(drift) == 0 {
		return reconcile.Result{}, err
	}
	log.FromContext(ctx).Info("restoring the template", "drift", drift)
	if r.Method == Apply {
		return reconcile.Result{}, r.apply(ctx, req)
	}
	before := canary.DeepCopy()
	if err := overlay.Merge(&canary.Spec, r.Template); err != nil {
		return reconcile.Result{}, err
	}
	if r.Method == MergePatch {
		return reconcile.Result{}, r.Client.Patch(ctx, &canary, client.MergeFrom(before))
	}
	return reconcile.Result{}, r.Client.Update(ctx, &canary)
}

// apply sends the template alone.
func (r *Reconciler) apply(ctx context.Context, req reconcile.Request) error {
	declared := &v1beta1.Canary{Spec: *r.Template}
	declared.Namespace, declared.Name = req.Namespace, req.Name
	config, err := children.Config(declared, r.Client.Scheme())
	if err != nil {
		return err
	}
	return r.Client.Apply(ctx, config, client.FieldOwner("canary-template"), client.ForceOwnership)
}
