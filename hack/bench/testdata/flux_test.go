package bench

import (
	"context"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

func byFlux(c client.Client) reconciler {
	manager := ssa.NewResourceManager(c, nil, ssa.Owner{Field: "bench", Group: "example.com"})
	return func(ctx context.Context, owner client.Object) error {
		var objects []*unstructured.Unstructured
		for _, child := range fiveChildren(owner) {
			gvk, err := apiutil.GVKForObject(child, c.Scheme())
			if err != nil {
				return err
			}
			child.GetObjectKind().SetGroupVersionKind(gvk)
			if err := controllerutil.SetControllerReference(owner, child, c.Scheme()); err != nil {
				return err
			}
			content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(child)
			if err != nil {
				return err
			}
			objects = append(objects, &unstructured.Unstructured{Object: content})
		}
		_, err := manager.ApplyAll(ctx, objects, ssa.DefaultApplyOptions())
		return err
	}
}

func BenchmarkChildrenBesideAppliers(b *testing.B) {
	c := startCluster(b)
	b.Run("flux/ours", c.idle(1, bySync))
	b.Run("flux/peer", c.idle(1, byFlux))
	b.Run("plain-apply/ours", c.idle(1, bySync))
	b.Run("plain-apply/peer", c.idle(1, byApply))
}
