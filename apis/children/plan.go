package children

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/kinds"
	"github.com/nilsafe/nilsafe/internal/oneof"
)

// scratchManager writes the patches around an apply. What it comes to own, such as a
// default that its patch brings back, is released at once.
const scratchManager = "nilsafe-children-patch"

// keeperOf names the entry of managedFields that holds a manager's empty lists. An apply
// does not come to own an empty set or keyed list. Without a note of it, nobody could tell
// that it was changed, or is no longer declared.
func keeperOf(manager string) string { return manager + "-empty" }

// A plan lists what an apply alone would get wrong in a child.
type plan struct {
	manager, apiVersion string
	entries             []metav1.ManagedFieldsEntry
	builtIn             bool // so its lists and maps have no defaults, and unowned fields may be allocated ones

	// claims are fields that must go. Once the manager alone owns them, its apply removes them.
	claims *fieldpath.Set
	// disowned is what the manager must not own, or its apply would remove a declared parent.
	disowned *fieldpath.Set
	// emptied is what a patch must remove. An apply makes a list or object null when it removes
	// the last member, and never removes an empty list.
	emptied []jsontree.Path
	// emptyLists are for the keeper.
	emptyLists *fieldpath.Set
	// defaulted are lists that hold their default and are now declared. An apply adds to that.
	defaulted *fieldpath.Set
}

func newPlan(manager string, c *child, obj, live *unstructured.Unstructured) (*plan, error) {
	holder := &metav1.PartialObjectMetadata{}
	holder.ManagedFields = slices.DeleteFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == scratchManager
	})
	// On first meeting a child, what the manager wrote through Update becomes its to remove.
	if !slices.ContainsFunc(holder.ManagedFields, isApplyBy(manager)) {
		if err := csaupgrade.UpgradeManagedFields(holder, sets.New(manager), manager); err != nil {
			return nil, err
		}
	}
	p := &plan{
		manager: manager, apiVersion: obj.GetAPIVersion(), entries: holder.ManagedFields,
		claims: fieldpath.NewSet(), disowned: fieldpath.NewSet(),
		emptyLists: fieldpath.NewSet(), defaulted: fieldpath.NewSet(),
	}
	root, kept, err := rootOf(p.entries, manager)
	if err != nil {
		return nil, err
	}
	root.goType = kinds.GoType(scheme.Scheme, c.gvk)
	if _, untyped := c.object.(runtime.Unstructured); !untyped {
		root.goType = reflect.TypeOf(c.object).Elem()
	}
	p.builtIn = root.goType != nil && kinds.IsBuiltIn(root.goType)
	root.walk(obj.Object, live.Object, p.visit)
	kept.Iterate(func(path fieldpath.Path) { p.release(root, path, obj.Object, live.Object) })
	return p, nil
}

func (p *plan) visit(at place, declared, live any) {
	switch declared := declared.(type) {
	case map[string]any:
		if live, ok := live.(map[string]any); ok {
			p.displace(at, declared, live)
			p.object(at, declared, live)
		}
	case []any:
		if live, _ := live.([]any); !p.builtIn && !at.whole && !at.inMetadata() {
			p.list(at, declared, live)
		}
	}
}

// displace claims the other members of each one-of that has a declared member.
func (p *plan) displace(at place, declared, live map[string]any) {
	if !is(at.goType, reflect.Struct) {
		return
	}
	names := oneof.Displaced(at.goType, oneof.Tree(declared), oneof.Tree(live))
	// The server keeps a copy of this field under its old name, and restores it from there.
	if name := fieldElement("serviceAccountName"); at.goType == reflect.TypeFor[corev1.PodSpec]() &&
		touches(at.ours, name) && !touches(at.others, name) && jsontree.IsZero(declared[*name.FieldName]) {
		names = append(names, "serviceAccount")
	}
	for _, name := range names {
		if element := fieldElement(name); !touches(at.ours, element) || touches(at.others, element) {
			p.claims.Insert(at.field(name).fieldPath)
		}
	}
}

// isHollow reports whether an object holds nothing but empty lists, if anything.
func isHollow(object map[string]any) bool {
	for _, member := range object {
		items, isList := member.([]any)
		inner, _ := member.(map[string]any)
		if (!isList || len(items) > 0) && (len(inner) == 0 || !isHollow(inner)) {
			return false
		}
	}
	return true
}

// object empties an object that is declared so, but for what other managers own.
func (p *plan) object(at place, declared, live map[string]any) {
	switch empty := len(declared) == 0; {
	case !isHollow(declared), at.inMetadata(), p.builtIn && (!empty || is(at.goType, reflect.Map)):
	case at.whole && !empty:
		p.disowned.Insert(at.fieldPath)
	case !at.whole:
		for _, name := range slices.Sorted(maps.Keys(live)) {
			element := fieldElement(name)
			goes := touches(at.ours, element) || empty && !p.builtIn // a default too
			if goes && declared[name] == nil && !touches(at.others, element) {
				p.emptied = append(p.emptied, at.path.With(jsontree.Field(name)))
			}
			if touches(at.ours, element) && declared[name] == nil {
				p.disowned.Insert(at.field(name).fieldPath)
			}
		}
	}
}

// list does the same for a list, and notes one that nobody has declared before.
func (p *plan) list(at place, declared, live []any) {
	switch {
	case len(declared) == 0:
		p.emptied = append(p.emptied, at.itemsNotIn(at.others, live)...)
		p.emptyLists.Insert(at.fieldPath)
	case at.ours.Empty() && at.others.Empty() && len(live) > 0:
		p.defaulted.Insert(at.fieldPath)
	}
}

// release removes an empty list that is no longer declared, with the objects that were
// there only to hold it.
func (p *plan) release(at place, path fieldpath.Path, declared, live map[string]any) {
	if items, ok := valueAt(live, path).([]any); !ok || len(items) > 0 {
		return
	}
	for i, element := range path {
		ours, theirs := touches(at.ours, element), touches(at.others, element)
		if element.FieldName != nil {
			at = at.field(*element.FieldName)
		} else {
			items, _ := valueAt(live, path[:i]).([]any)
			at = at.below(jsontree.Index(slices.IndexFunc(items, func(item any) bool { return selects(element, item) })), element)
		}
		if !theirs && valueAt(declared, path[:i+1]) == nil {
			if !ours { // or the apply removes it
				p.emptied = append(p.emptied, at.path)
			}
			return
		}
	}
}

// managedFields returns the entries as the plan needs them.
func (p *plan) managedFields() (entries []metav1.ManagedFieldsEntry, _ error) {
	all, keeper := p.entries, keeperOf(p.manager)
	for _, name := range []string{p.manager, keeper} {
		if !slices.ContainsFunc(all, isApplyBy(name)) {
			all = append(slices.Clip(all), metav1.ManagedFieldsEntry{
				Manager: name, Operation: metav1.ManagedFieldsOperationApply, APIVersion: p.apiVersion, FieldsType: "FieldsV1",
			})
		}
	}
	for _, entry := range all {
		old, err := fieldsOf(entry)
		if err != nil {
			return nil, err
		}
		set := old.RecursiveDifference(p.claims)
		if isApplyBy(p.manager)(entry) {
			set = old.Union(p.claims).RecursiveDifference(p.disowned)
		} else if isApplyBy(keeper)(entry) {
			set = p.emptyLists
		}
		if !set.Equals(old) {
			if err := setFields(&entry, set); err != nil {
				return nil, err
			}
		}
		if !set.Empty() {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
