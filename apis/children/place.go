package children

import (
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A place is one value of a child.
type place struct {
	goType       reflect.Type // without pointers; nil if unknown
	path         jsontree.Path
	fieldPath    fieldpath.Path
	ours, others *fieldpath.Set // what the managers own below it
	whole        bool           // a manager owns it, and nobody a part of it
}

// rootOf also returns the fields of the manager's keeper, which count as nobody's.
func rootOf(entries []metav1.ManagedFieldsEntry, manager string) (root place, kept *fieldpath.Set, _ error) {
	root, kept = place{ours: fieldpath.NewSet(), others: fieldpath.NewSet()}, fieldpath.NewSet()
	for _, entry := range entries {
		switch set, err := fieldsOf(entry); {
		case err != nil:
			return place{}, nil, err
		case isApplyBy(manager)(entry):
			root.ours = set
		case isApplyBy(keeperOf(manager))(entry):
			kept = set
		default:
			root.others = root.others.Union(set)
		}
	}
	return root, kept, nil
}

func (at place) below(step jsontree.Step, element fieldpath.PathElement) place {
	ours, others := at.ours.WithPrefix(element), at.others.WithPrefix(element)
	whole := ours.Empty() && others.Empty() && (at.ours.Members.Has(element) || at.others.Members.Has(element))
	return place{
		jsonfield.MemberType(at.goType, step.Name), at.path.With(step), append(slices.Clip(at.fieldPath), element),
		ours, others, whole,
	}
}

func (at place) field(name string) place { return at.below(jsontree.Field(name), fieldElement(name)) }

func (at place) inMetadata() bool { return len(at.path) > 0 && at.path[0].Name == "metadata" }

// walk calls visit for each declared value, beside the live one or nil. It enters just
// those list items that a manager owns by their key.
func (at place) walk(declared, live any, visit func(at place, declared, live any)) {
	visit(at, declared, live)
	if declared, ok := declared.(map[string]any); ok {
		live, _ := live.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			at.field(name).walk(declared[name], live[name], visit)
		}
	}
	items, _ := live.([]any)
	for i, item := range items {
		element, ok := elementFor(at.ours, item)
		if !ok {
			element, ok = elementFor(at.others, item)
		}
		if own := valueAt(declared, fieldpath.Path{element}); ok && own != nil {
			at.below(jsontree.Index(i), element).walk(own, item, visit)
		}
	}
}

func (at place) itemsNotIn(set *fieldpath.Set, items []any) (paths []jsontree.Path) {
	for i, item := range items {
		if _, owned := elementFor(set, item); !owned {
			paths = append(paths, at.path.With(jsontree.Index(i)))
		}
	}
	return paths
}
