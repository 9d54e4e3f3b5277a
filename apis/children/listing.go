package children

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/guard"
)

// A child has no label to select it by, so a Sync lists its namespace. With many owners
// there, that would take quadratic time. So a long list serves several calls, in
// proportion to its length. It can lack only what another process has applied since.
const (
	itemsPerCall = 4
	maxListAge   = time.Minute
)

type listings struct {
	mu      sync.Mutex
	kept    map[scope]*listing
	sweptAt time.Time
}

type scope struct {
	gvk       schema.GroupVersionKind
	namespace string // empty for all
}

// A listing has the objects of a scope that the manager may have applied.
type listing struct {
	byOwner map[ownerID][]listed
	made    time.Time
	calls   int // that it may still serve
}

type listed struct {
	key client.ObjectKey
	uid types.UID
}

func (l *listing) expired() bool { return l.calls <= 0 || time.Since(l.made) > maxListAge }

func (ls *listings) childrenOf(ctx context.Context, s *Set, k kind, owner parentID) ([]listed, error) {
	in := scope{k.gvk, owner.namespace}
	l := ls.take(in)
	if l == nil {
		var err error
		if l, err = s.list(ctx, k, in.namespace); err != nil {
			return nil, err
		}
		ls.keep(in, l)
	}
	return l.byOwner[owner.ownerID], nil
}

func (ls *listings) take(in scope) *listing {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if len(ls.kept) > 0 && time.Since(ls.sweptAt) > maxListAge {
		ls.sweptAt = time.Now()
		maps.DeleteFunc(ls.kept, func(_ scope, l *listing) bool { return l.expired() })
	}
	l := ls.kept[in]
	if l == nil || l.expired() {
		delete(ls.kept, in)
		return nil
	}
	l.calls--
	return l
}

func (ls *listings) keep(in scope, l *listing) {
	if l.calls <= 0 {
		return
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.made = time.Now(); ls.kept == nil {
		ls.kept = map[scope]*listing{}
	}
	ls.kept[in] = l
}

func (s *Set) list(ctx context.Context, k kind, namespace string) (*listing, error) {
	l := &listing{byOwner: map[ownerID][]listed{}}
	if namespaced, err := s.isNamespaced(k.gvk, true); err != nil || !namespaced && namespace != "" {
		return l, err
	}
	read := func(example client.Object) (client.ObjectList, error) {
		list, err := newList(example, k.gvk, s.client.Scheme())
		if err != nil {
			return nil, err
		}
		return list, s.client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	}
	list, err := read(k.example)
	if errors.Is(err, guard.ErrWithheld) {
		list, err = read(&unstructured.Unstructured{})
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) { // an optional kind, which this cluster lacks
		l.calls = math.MaxInt
		return l, nil
	} else if err != nil {
		return nil, err
	}
	l.calls = (meta.LenList(list) - 1) / itemsPerCall
	return l, meta.EachListItem(list, func(item runtime.Object) error {
		obj := item.(client.Object)
		owner, controlled := controllerOf(obj)
		entries := obj.GetManagedFields() // a cache may strip them
		if controlled && (len(entries) == 0 || slices.ContainsFunc(entries, isApplyBy(s.manager))) {
			l.byOwner[owner] = append(l.byOwner[owner], listed{client.ObjectKeyFromObject(obj), obj.GetUID()})
		}
		return nil
	})
}

func newList(example client.Object, gvk schema.GroupVersionKind, s *runtime.Scheme) (list client.ObjectList, _ error) {
	gvk.Kind += "List"
	switch example.(type) {
	case *unstructured.Unstructured:
		list = &unstructured.UnstructuredList{}
	case *metav1.PartialObjectMetadata:
		list = &metav1.PartialObjectMetadataList{}
	default:
		typed, err := s.New(gvk)
		if list, _ = typed.(client.ObjectList); list == nil {
			return nil, errors.Join(errors.New("the scheme has no list of this kind"), err)
		}
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list, nil
}
