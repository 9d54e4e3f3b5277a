package stashguard

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// keepOwners gives back to the managers of other versions the fields that the write
// seemed to remove before its stash was mended. A value that nobody owns would
// outlive the apply that should take it away.
func keepOwners(w Write, before, after *settled) error {
	managers, mended := w.New.GetManagedFields(), false
	for _, old := range w.Old.GetManagedFields() {
		version, _ := schema.ParseGroupVersion(old.APIVersion)
		if before.views[version.Version] == nil || after.views[version.Version] == nil {
			continue
		}
		// A manager has one entry for its applies, and one for its updates in each version.
		i := slices.IndexFunc(managers, func(m metav1.ManagedFieldsEntry) bool {
			return m.Manager == old.Manager && m.Operation == old.Operation && m.Subresource == old.Subresource &&
				(m.APIVersion == old.APIVersion || m.Operation == metav1.ManagedFieldsOperationApply)
		})
		entry := old
		if entry.FieldsV1 = nil; i >= 0 {
			entry = managers[i]
		}
		if entry.APIVersion != old.APIVersion {
			continue
		}
		had, err := fieldSet(old)
		if err != nil {
			return err
		}
		has, err := fieldSet(entry)
		if err != nil {
			return err
		}
		was, is, size := contentOf(before.view(version.Version)), contentOf(after.view(version.Version)), has.Size()
		for path := range had.Difference(has).All() {
			a, existed := valueAt(was, path)
			b, exists := valueAt(is, path)
			if _, isParent := b.(map[string]any); existed && exists && (isParent || jsontree.Equal(a, b)) {
				has.Insert(path)
			}
		}
		if has.Size() == size {
			continue
		}
		text, err := has.ToJSON()
		if err != nil {
			return err
		}
		entry.FieldsV1 = &metav1.FieldsV1{}
		if err := entry.FieldsV1.UnmarshalJSON(text); err != nil {
			return err
		}
		if mended = true; i >= 0 {
			managers[i] = entry
		} else {
			managers = append(managers, entry)
		}
	}
	if mended {
		w.New.SetManagedFields(managers)
	}
	return nil
}

func fieldSet(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	set := &fieldpath.Set{}
	if entry.FieldsV1 == nil {
		return set, nil
	}
	text, err := entry.FieldsV1.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return set, set.FromJSON(bytes.NewReader(text))
}

func valueAt(tree any, path fieldpath.Path) (any, bool) {
	for _, step := range path {
		if step.FieldName != nil {
			fields, _ := tree.(map[string]any)
			value, ok := fields[*step.FieldName]
			if tree = value; !ok {
				return nil, false
			}
			continue
		}
		items, _ := tree.([]any)
		i := slices.IndexFunc(items, func(item any) bool { return selects(step, item) })
		if i < 0 {
			return nil, false
		}
		tree = items[i]
	}
	return tree, true
}

// selects reports whether a step names an item of a set or of a keyed list.
func selects(step fieldpath.PathElement, item any) bool {
	if step.Key == nil {
		return step.Value != nil && jsontree.Equal((*step.Value).Unstructured(), item)
	}
	fields, _ := item.(map[string]any)
	for _, key := range *step.Key {
		if !jsontree.Equal(key.Value.Unstructured(), fields[key.Name]) {
			return false
		}
	}
	return true
}
