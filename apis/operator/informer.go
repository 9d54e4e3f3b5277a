package operator

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/nilsafe/nilsafe/internal/standin"
)

type newInformer = func(cache.ListerWatcher, runtime.Object, time.Duration, cache.Indexers) cache.SharedIndexInformer

// withStandIns makes informers of typed objects hold stand-ins, which neither their
// transforms nor their handlers see.
func withStandIns(next newInformer) newInformer {
	return func(
		source cache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers cache.Indexers,
	) cache.SharedIndexInformer {
		if !isTyped(obj) {
			return next(source, obj, resync, indexers)
		}
		plain := cache.ToListerWatcherWithContext(source)
		asking := &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return plain.ListWithContext(standin.Ask(ctx), options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return plain.WatchWithContext(standin.Ask(ctx), options)
			},
		}
		return &informer{next(asking, obj, resync, indexers)}
	}
}

type informer struct{ cache.SharedIndexInformer }

func (i *informer) SetTransform(transform cache.TransformFunc) error {
	if transform == nil {
		return i.SharedIndexInformer.SetTransform(nil)
	}
	return i.SharedIndexInformer.SetTransform(func(obj any) (any, error) {
		if standin.Is(obj) {
			return obj, nil
		}
		return transform(obj)
	})
}

func (i *informer) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandler(newHandler(h))
}

func (i *informer) AddEventHandlerWithResyncPeriod(
	h cache.ResourceEventHandler, period time.Duration,
) (cache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandlerWithResyncPeriod(newHandler(h), period)
}

func (i *informer) AddEventHandlerWithOptions(
	h cache.ResourceEventHandler, options cache.HandlerOptions,
) (cache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandlerWithOptions(newHandler(h), options)
}

// A handler passes on no event of an object while it is withheld, but its deletion.
// An informer calls it from one goroutine.
type handler struct {
	next cache.ResourceEventHandler
	last map[cache.ObjectName]any // what next last saw of each withheld object
}

func newHandler(next cache.ResourceEventHandler) *handler {
	return &handler{next, map[cache.ObjectName]any{}}
}

func nameOf(obj any) cache.ObjectName { return cache.MetaObjectToName(obj.(metav1.Object)) }

func (h *handler) takeLast(standIn any) any {
	defer delete(h.last, nameOf(standIn))
	return h.last[nameOf(standIn)]
}

func (h *handler) OnAdd(obj any, initial bool) {
	if !standin.Is(obj) {
		h.next.OnAdd(obj, initial)
	}
}

func (h *handler) OnUpdate(old, now any) {
	if standin.Is(old) {
		old = h.takeLast(old)
	}
	switch {
	case standin.Is(now):
		h.last[nameOf(now)] = old
	case old == nil:
		h.next.OnAdd(now, false)
	default:
		h.next.OnUpdate(old, now)
	}
}

// OnDelete passes on the last version that decoded, or else the bare metadata.
func (h *handler) OnDelete(event any) {
	obj := event
	tombstone, missed := event.(cache.DeletedFinalStateUnknown)
	if missed {
		obj = tombstone.Obj
	}
	if standIn := obj; standin.Is(standIn) {
		if obj = h.takeLast(standIn); obj == nil {
			obj = standIn.(runtime.Object).DeepCopyObject()
			delete(obj.(metav1.Object).GetAnnotations(), standin.Mark)
		}
	}
	if missed {
		obj = cache.DeletedFinalStateUnknown{Key: tombstone.Key, Obj: obj}
	}
	h.next.OnDelete(obj)
}
