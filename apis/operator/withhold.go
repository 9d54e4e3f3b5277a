package operator

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/internal/standin"
)

// A withholder turns the stand-ins that a reader returns into [guard.ErrWithheld].
type withholder struct {
	// met is set before the first stand-in is made. Until then, no list need be searched.
	met atomic.Bool
}

// isTyped is false for the objects and lists that take whatever the server has.
func isTyped(obj runtime.Object) bool {
	switch obj.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return false
	}
	return true
}

func errWithheld(standIn runtime.Object) error {
	reason, _ := standin.Reason(standIn)
	kind, key := reflect.TypeOf(standIn).Elem().Name(), client.ObjectKeyFromObject(standIn.(client.Object))
	return fmt.Errorf("%s %s is %w until it is fixed: %s", kind, key, guard.ErrWithheld, reason)
}

// fromObject leaves only the name of a stand-in.
func (*withholder) fromObject(obj client.Object) error {
	if !standin.Is(obj) {
		return nil
	}
	err, key := errWithheld(obj), client.ObjectKeyFromObject(obj)
	reflect.ValueOf(obj).Elem().SetZero()
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return err
}

// fromList removes the stand-ins, and names the first.
func (w *withholder) fromList(list client.ObjectList) error {
	if !w.met.Load() {
		return nil
	}
	items, err := meta.ExtractList(list)
	isStandIn := func(obj runtime.Object) bool { return standin.Is(obj) }
	first := slices.IndexFunc(items, isStandIn)
	if err != nil || first < 0 {
		return err
	}
	withheld := errWithheld(items[first])
	if err := meta.SetList(list, slices.DeleteFunc(items, isStandIn)); err != nil {
		return err
	}
	return fmt.Errorf("the list is incomplete: %w", withheld)
}

// A withholdingClient covers the kinds that the client reads from the server.
type withholdingClient struct {
	client.Client
	withhold *withholder
}

func (c *withholdingClient) Get(
	ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption,
) error {
	if !isTyped(obj) {
		return c.Client.Get(ctx, key, obj, opts...)
	}
	if err := c.Client.Get(standin.Ask(ctx), key, obj, opts...); err != nil {
		return err
	}
	return c.withhold.fromObject(obj)
}

func (c *withholdingClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if !isTyped(list) {
		return c.Client.List(ctx, list, opts...)
	}
	if err := c.Client.List(standin.Ask(ctx), list, opts...); err != nil {
		return err
	}
	return c.withhold.fromList(list)
}

type withholdingCache struct {
	cache.Cache
	withhold *withholder
}

func (c *withholdingCache) Get(
	ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption,
) error {
	if err := c.Cache.Get(ctx, key, obj, opts...); err != nil || !isTyped(obj) {
		return err
	}
	return c.withhold.fromObject(obj)
}

// IndexField files stand-ins under their mark, since nobody knows their values.
func (c *withholdingCache) IndexField(
	ctx context.Context, obj client.Object, field string, extract client.IndexerFunc,
) error {
	return c.Cache.IndexField(ctx, obj, field, func(obj client.Object) []string {
		if standin.Is(obj) {
			return []string{standin.Mark}
		}
		return extract(obj)
	})
}

// List takes a withheld object to match any field selector.
func (c *withholdingCache) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if err := c.Cache.List(ctx, list, opts...); err != nil || !isTyped(list) || !c.withhold.met.Load() {
		return err
	}
	options := (&client.ListOptions{}).ApplyOptions(opts)
	if options.FieldSelector == nil || options.FieldSelector.Empty() {
		return c.withhold.fromList(list)
	}
	standIns := reflect.New(reflect.TypeOf(list).Elem()).Interface().(client.ObjectList)
	marked := client.MatchingFields{options.FieldSelector.Requirements()[0].Field: standin.Mark}
	if err := c.Cache.List(ctx, standIns, options, marked); err != nil {
		return err
	}
	return c.withhold.fromList(standIns)
}
