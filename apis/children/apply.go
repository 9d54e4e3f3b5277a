package children

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

const (
	// attempts is how often a child is read and written while others keep changing it.
	attempts = 8
	// noVersion is a resourceVersion that no object has. An apply with it creates a
	// child, and conflicts if one exists that a cache does not show yet.
	noVersion = "1"
)

// apply brings one child into line. It trusts a cache to say that nothing has changed,
// and makes each write depend on the version that it judged.
func (s *Set) apply(ctx context.Context, r *record, c *child) (Result, error) {
	cached := newObject(reflect.TypeOf(c.object), c.gvk)
	err := s.client.Get(ctx, c.id.key, cached)
	if last := r.children[c.id]; err == nil && last.holds(c, cached, s.manager) {
		cached.GetObjectKind().SetGroupVersionKind(c.gvk)
		return Result{Object: cached, Action: Unchanged}, nil
	}
	seemsNew := apierrors.IsNotFound(err) && r.children[c.id] == nil
	for attempt := 0; ; attempt++ {
		var live *unstructured.Unstructured
		if attempt > 0 || !seemsNew {
			if live, err = s.fetch(ctx, c.gvk, c.id.key, attempt); err != nil {
				return Result{}, err
			}
		}
		result, err := s.write(ctx, r, c, live)
		changedMeanwhile := apierrors.IsConflict(err) || live != nil && apierrors.IsNotFound(err)
		if !changedMeanwhile || attempt == attempts-1 {
			return result, err
		}
	}
}

// fetch returns an object whole, or nil if there is none.
//
// A client reads unstructured objects from the server, unless it was told to cache
// them. Where that shows, an empty patch in a dry run takes the place of the read.
func (s *Set) fetch(
	ctx context.Context, gvk schema.GroupVersionKind, key client.ObjectKey, attempt int,
) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	err := s.client.Get(ctx, key, obj)
	if err == nil && len(obj.GetManagedFields()) == 0 || attempt >= attempts/2 {
		err = s.client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(withoutValues(err, nil))
	}
	return obj, nil
}

// write applies a child over live, which is nil if there is none.
func (s *Set) write(ctx context.Context, r *record, c *child, live *unstructured.Unstructured) (Result, error) {
	goType, last := reflect.TypeOf(c.object), r.children[c.id]
	if live != nil {
		if err := checkControl(live, r.parent); err != nil {
			return Result{}, err
		}
		if typed := as(goType, live); last.holds(c, typed, s.manager) {
			return Result{Object: typed, Action: Unchanged}, nil
		}
	}
	obj, err := c.content()
	if err != nil {
		return Result{}, err
	}
	if err := addOwner(obj, r.parent); err != nil {
		return Result{}, err
	}

	answer, err := s.applyOver(ctx, c, obj, live)
	if err != nil {
		// The write may have landed all the same, and a cache may not show that.
		r.children[c.id] = &applied{}
		return Result{}, withoutValues(err, differing(obj.Object, live))
	}
	result := Result{Object: as(goType, answer), Action: Created}
	r.children[c.id] = newApplied(c, result.Object, s.manager)
	if live != nil {
		result.Action, result.Paths = Unchanged, changedPaths(live.Object, answer.Object, obj.Object)
		if len(result.Paths) > 0 {
			result.Action = Updated
		}
	}
	return result, nil
}

func addOwner(obj *unstructured.Unstructured, p parent) error {
	if _, controlled := controllerOf(obj); controlled && !p.controls(obj) {
		return errors.New("it declares another controller than its owner")
	}
	own := p.reference()
	isOwn := func(ref metav1.OwnerReference) bool { return ref.UID == own.UID && ref.Name == own.Name }
	obj.SetOwnerReferences(append(slices.DeleteFunc(obj.GetOwnerReferences(), isOwn), own))
	return nil
}

func checkControl(live client.Object, p parent) error {
	switch other, controlled := controllerOf(live); {
	case live.GetDeletionTimestamp() != nil:
		return errors.New("it is being deleted, and can be made again once it is gone")
	case !controlled:
		return errors.New("it exists, and nothing controls it; delete it, or give it the owner's controller reference")
	case !p.controls(live):
		return fmt.Errorf("it is controlled by another owner, %s %s with the UID %s", other.kind, other.name, other.uid)
	}
	return nil
}

// changedPaths returns the fields that differ, but for those that the server keeps.
func changedPaths(before, after, sent map[string]any) (paths []string) {
	var add func(path jsontree.Path, value any)
	add = func(path jsontree.Path, value any) {
		object, _ := value.(map[string]any)
		if len(object) == 0 {
			paths = append(paths, path.String())
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			add(path.With(jsontree.Field(name)), object[name])
		}
	}
	for _, d := range jsontree.Diff(before, after) {
		switch {
		case isSetByServer(d.Path), d.Path[0].Name == "status" && sent["status"] == nil:
		case d.Op == jsontree.Changed || d.Path[len(d.Path)-1].Kind == jsontree.IndexStep:
			add(d.Path, nil)
		case d.Op == jsontree.Removed:
			add(d.Path, d.Old)
		default:
			add(d.Path, d.New)
		}
	}
	return paths
}

func isSetByServer(path jsontree.Path) bool {
	return path[0].Name == "metadata" && len(path) > 1 && slices.Contains(setByServer, path[1].Name)
}

// differing returns the declared paths at which live has another value or none.
func differing(sent map[string]any, live *unstructured.Unstructured) (paths []string) {
	if live == nil {
		return nil
	}
	for _, d := range jsontree.Diff(live.Object, sent) {
		removedItem := d.Path[len(d.Path)-1].Kind == jsontree.IndexStep
		if !isSetByServer(d.Path) && (d.Op != jsontree.Removed || removedItem) {
			paths = append(paths, d.Path.String())
		}
	}
	return paths
}
