package children

import (
	"bytes"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// applyOver applies obj over live, which may be nil, and patches what an apply alone
// would get wrong. Mostly there is nothing of that.
func (s *Set) applyOver(
	ctx context.Context, c *child, obj, live *unstructured.Unstructured,
) (_ *unstructured.Unstructured, err error) {
	uid, version, defaulted := types.UID(""), noVersion, fieldpath.NewSet()
	if live != nil {
		if live, defaulted, err = s.prepare(ctx, c, obj, live); err != nil {
			return nil, err
		}
		uid, version = live.GetUID(), live.GetResourceVersion()
	}
	if live, err = s.send(ctx, obj, uid, version); err != nil || len(live.GetManagedFields()) == 0 {
		return live, err
	}
	if !defaulted.Empty() {
		if live, err = s.removeDefaults(ctx, obj, live, defaulted); err != nil {
			return nil, err
		}
	}
	if !bytes.Contains(c.text, []byte("[]")) && len(c.zeros) == 0 {
		return live, nil
	}
	// Only now is it known which empty lists the apply does not own.
	p, err := newPlan(s.manager, c, obj, live)
	if err != nil {
		return nil, err
	}
	p.claims, p.disowned = fieldpath.NewSet(), fieldpath.NewSet()
	return s.setOwners(ctx, live, p)
}

// prepare returns live as it is ready for the apply, and the plan's defaulted.
func (s *Set) prepare(
	ctx context.Context, c *child, obj, live *unstructured.Unstructured,
) (*unstructured.Unstructured, *fieldpath.Set, error) {
	if len(live.GetManagedFields()) == 0 {
		return live, fieldpath.NewSet(), nil
	}
	p, err := newPlan(s.manager, c, obj, live)
	if err == nil && len(p.emptied) > 0 {
		if live, err = s.remove(ctx, live, p.emptied); err == nil {
			p, err = newPlan(s.manager, c, obj, live)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	live, err = s.setOwners(ctx, live, p)
	return live, p.defaulted, err
}

func (s *Set) setOwners(
	ctx context.Context, live *unstructured.Unstructured, p *plan,
) (*unstructured.Unstructured, error) {
	entries, err := p.managedFields()
	if err != nil || len(entries) == 0 || equality.Semantic.DeepEqual(entries, live.GetManagedFields()) {
		return live, err
	}
	next := live.DeepCopy()
	next.SetManagedFields(entries)
	return s.replace(ctx, live, next)
}

// removeDefaults removes the items that an apply found in some lists, and did not declare.
func (s *Set) removeDefaults(
	ctx context.Context, obj, live *unstructured.Unstructured, lists *fieldpath.Set,
) (*unstructured.Unstructured, error) {
	root, _, err := rootOf(live.GetManagedFields(), s.manager)
	if err != nil {
		return nil, err
	}
	var defaults []jsontree.Path
	root.walk(obj.Object, live.Object, func(at place, _, value any) {
		if items, ok := value.([]any); ok && !at.ours.Empty() && lists.Has(at.fieldPath) {
			defaults = append(defaults, at.itemsNotIn(at.ours, items)...)
		}
	})
	return s.remove(ctx, live, defaults)
}

// send applies obj, if the server's object has that UID and version.
func (s *Set) send(
	ctx context.Context, obj *unstructured.Unstructured, uid types.UID, version string,
) (*unstructured.Unstructured, error) {
	obj = &unstructured.Unstructured{Object: jsontree.Clone(obj.Object).(map[string]any)}
	obj.SetUID(uid)
	obj.SetResourceVersion(version)
	config := client.ApplyConfigurationFromUnstructured(obj)
	return obj, s.client.Apply(ctx, config, client.FieldOwner(s.manager), client.ForceOwnership)
}

// remove takes the paths from last to first, so that their indexes stay true.
func (s *Set) remove(
	ctx context.Context, live *unstructured.Unstructured, paths []jsontree.Path,
) (*unstructured.Unstructured, error) {
	if len(paths) == 0 {
		return live, nil
	}
	next := live.DeepCopy()
	for _, path := range slices.Backward(paths) {
		jsontree.Delete(next.Object, path)
	}
	return s.replace(ctx, live, next)
}

// replace patches live to be next, unless it has changed since it was read.
func (s *Set) replace(ctx context.Context, live, next *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	patch, err := client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}).Data(next)
	if err != nil {
		return nil, err
	}
	return next, s.client.Patch(ctx, next, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(scratchManager))
}
