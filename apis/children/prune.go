package children

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// prune deletes the owner's other children: those that a list shows, and those that
// the record has, which a cache may not show yet.
func (s *Set) prune(ctx context.Context, r *record, declared []*child) (results []Result, err error) {
	keep := make(map[objectID]bool, len(declared))
	for _, c := range declared {
		keep[c.id] = true
	}
	var settled map[objectID]types.UID
	for _, k := range s.kinds {
		listed, err := s.listings.childrenOf(ctx, s, k, r.id)
		if err != nil {
			return results, fmt.Errorf("children: list %s: %w", k.gvk.Kind, err)
		}
		var surplus map[objectID]types.UID
		for _, c := range listed {
			id := objectID{k.gvk.GroupKind(), c.key}
			if uid, ok := r.settled[id]; ok && uid == c.uid && uid != "" {
				settled = with(settled, id, uid)
			} else if !keep[id] {
				surplus = with(surplus, id, c.uid)
			}
		}
		for id, a := range r.children {
			if id.kind == k.gvk.GroupKind() && !keep[id] {
				surplus = with(surplus, id, a.uid)
			}
		}
		if len(surplus) == 0 {
			continue
		}
		byName := func(a, b objectID) int { return cmp.Compare(a.key.String(), b.key.String()) }
		for _, id := range slices.SortedFunc(maps.Keys(surplus), byName) {
			deleted, err := s.delete(ctx, r, k, id)
			if err != nil {
				return results, fmt.Errorf("children: delete %s: %w", id, err)
			}
			if deleted != nil {
				results = append(results, Result{Object: deleted, Action: Deleted})
			}
			delete(r.children, id)
			settled = with(settled, id, surplus[id])
		}
	}
	r.settled = settled
	return results, nil
}

func with(m map[objectID]types.UID, id objectID, uid types.UID) map[objectID]types.UID {
	if m == nil {
		m = map[objectID]types.UID{}
	}
	m[id] = uid
	return m
}

// delete returns nil if the child is gone, going, or not the set's to delete.
func (s *Set) delete(ctx context.Context, r *record, k kind, id objectID) (client.Object, error) {
	for attempt := 0; ; attempt++ {
		live, err := s.fetch(ctx, k.gvk, id.key, attempt)
		if live == nil || live.GetDeletionTimestamp() != nil || !r.controls(live) {
			return nil, err
		}
		uid, version, last := live.GetUID(), live.GetResourceVersion(), r.children[id]
		remembered := last != nil && last.version != "" && last.uid == uid
		if !remembered && !slices.ContainsFunc(live.GetManagedFields(), isApplyBy(s.manager)) {
			return nil, nil
		}
		// A Job would otherwise leave its pods behind.
		err = s.client.Delete(ctx, live, client.Preconditions{UID: &uid, ResourceVersion: &version},
			client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err == nil {
			return as(reflect.TypeOf(k.example), live), nil
		}
		if !apierrors.IsConflict(err) || attempt == attempts-1 {
			return nil, client.IgnoreNotFound(err)
		}
	}
}
