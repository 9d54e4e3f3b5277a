// Package neonvm is an example controller whose webhook cannot keep a
// VirtualMachine from being deleted, even one that breaks a newer rule.
package neonvm

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nilsafe/nilsafe/apis/admit"
)

// Kind is what the controller watches.
var Kind = schema.GroupVersionKind{Group: "vm.neon.tech", Version: "v1", Kind: "VirtualMachine"}

// Finalizer holds a VirtualMachine until the controller has seen its deletion.
const Finalizer = "vm.neon.tech/finalizer"

// A Reconciler releases VirtualMachines that are being deleted. It reads their
// metadata only, so it also handles those whose spec no longer decodes.
type Reconciler struct{ Client client.Client }

func newMetadata() *metav1.PartialObjectMetadata {
	vm := &metav1.PartialObjectMetadata{}
	vm.SetGroupVersionKind(Kind)
	return vm
}

// Setup adds the controller to a manager.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(newMetadata()).Complete(r)
}

// Reconcile removes the finalizer. A real controller would first stop the machine.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	vm := newMetadata()
	if err := r.Client.Get(ctx, req.NamespacedName, vm); err != nil || vm.DeletionTimestamp == nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if patch := admit.RemoveFinalizerPatch(vm, Finalizer); patch != nil {
		err := r.Client.Patch(ctx, vm, client.RawPatch(types.JSONPatchType, patch))
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{}, nil
}
