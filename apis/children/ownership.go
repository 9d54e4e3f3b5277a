package children

import (
	"bytes"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// isApplyBy reports whether an entry of managedFields is that of a set's applies.
func isApplyBy(manager string) func(metav1.ManagedFieldsEntry) bool {
	return func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
	}
}

func fieldsOf(e metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	set := fieldpath.NewSet()
	if e.FieldsV1 == nil {
		return set, nil
	}
	text, err := e.FieldsV1.MarshalJSON()
	if err == nil {
		err = set.FromJSON(bytes.NewReader(text))
	}
	if err != nil {
		return nil, fmt.Errorf("the managedFields of %s cannot be read", e.Manager)
	}
	return set, nil
}

func setFields(e *metav1.ManagedFieldsEntry, set *fieldpath.Set) error {
	text, err := set.ToJSON()
	if err != nil {
		return err
	}
	e.FieldsV1 = &metav1.FieldsV1{}
	return e.FieldsV1.UnmarshalJSON(text)
}

// touches reports whether a set has a member, or anything below it.
func touches(set *fieldpath.Set, member fieldpath.PathElement) bool {
	_, below := set.Children.Get(member)
	return below || set.Members.Has(member)
}

func fieldElement(name string) fieldpath.PathElement { return fieldpath.PathElement{FieldName: &name} }

// selects reports whether an element of a path stands for a list item. A key that the
// item lacks, as it may where the server has a default, matches any value.
func selects(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return sameJSON(item, *element.Value)
	}
	object, isObject := item.(map[string]any)
	if element.Key == nil || !isObject {
		return false
	}
	matched := false
	for _, key := range *element.Key {
		if own, ok := object[key.Name]; ok {
			if matched = sameJSON(own, key.Value); !matched {
				return false
			}
		}
	}
	return matched
}

// elementFor returns the element by which a set knows a list item.
func elementFor(set *fieldpath.Set, item any) (found fieldpath.PathElement, ok bool) {
	try := func(element fieldpath.PathElement) {
		if !ok && selects(element, item) {
			found, ok = element, true
		}
	}
	set.Members.Iterate(try)
	set.Children.Iterate(try)
	return found, ok
}

// valueAt returns nil if there is none.
func valueAt(tree any, path fieldpath.Path) any {
	for _, element := range path {
		object, _ := tree.(map[string]any)
		list, _ := tree.([]any)
		if tree = nil; element.FieldName != nil {
			tree = object[*element.FieldName]
		}
		for _, item := range list {
			if selects(element, item) {
				tree = item
				break
			}
		}
	}
	return tree
}

func sameJSON(tree any, v value.Value) bool { return jsontree.Equal(tree, v.Unstructured()) }
