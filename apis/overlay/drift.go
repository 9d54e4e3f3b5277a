package overlay

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	declare "github.com/nilsafe/nilsafe/internal/declared"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/kinds"
)

// A Change is a value that [Merge] would change. Path is as in spec.ports[0].name.
// Want and Got are JSON, or empty for no value.
type Change struct{ Path, Want, Got string }

// String returns the change as a line for a log or an event. It leaves out the
// values, which may be secret.
func (c Change) String() string {
	switch path := cmp.Or(c.Path, "."); {
	case c.Got == "":
		return path + " is missing"
	case c.Want == "":
		return path + " must go"
	default:
		return path + " differs"
	}
}

// MarshalText returns [Change.String], so that a structured log shows no value either.
func (c Change) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Drift returns what [Merge] of declared would change in observed, in path order, with
// list items at their observed indexes. A nil declared declares nothing, and a nil
// observed has nothing.
//
// So that it settles, it overlooks what a server does: it drops an object's apiVersion
// and kind, respells or rounds a quantity, and adds defaults to the items of a list
// that Merge replaces. Any field that such an item does not declare counts as a default,
// except in maps and in those types of Kubernetes that have none, such as a toleration.
func Drift[T any](declared, observed *T) ([]Change, error) {
	var merged T
	if observed != nil {
		merged = *observed
	}
	got, err := declare.Tree(&merged)
	if err != nil {
		return nil, fmt.Errorf("observed: %w", err)
	}
	if err := Merge(&merged, declared); err != nil {
		return nil, fmt.Errorf("declared: %w", err)
	}
	want, err := declare.Tree(&merged)
	if err != nil {
		return nil, fmt.Errorf("declared: %w", err)
	}
	var changes drifts
	changes.value(spot{goType: jsonfield.PointedTo(reflect.TypeFor[T]())}, want, got)
	return changes, nil
}

// A spot is one value of the two trees.
type spot struct {
	goType   reflect.Type // without pointers; nil if unknown
	path     jsontree.Path
	merges   bool // it is a list with a key
	replaced bool // it lies in an item of a replaced list
}

func (s spot) is(kind reflect.Kind) bool { return s.goType != nil && s.goType.Kind() == kind }

func (s spot) below(step jsontree.Step) spot {
	return spot{goType: jsonfield.MemberType(s.goType, step.Name), path: s.path.With(step), replaced: s.replaced}
}

// withoutDefaults are types of k8s.io/api in which the server fills in nothing.
var withoutDefaults = []string{
	"EnvFromSource", "HTTPHeader", "KeyToPath", "LabelSelectorRequirement", "NodeSelectorRequirement",
	"NodeSelectorTerm", "PodDNSConfigOption", "PolicyRule", "Sysctl", "Toleration",
}

func (s spot) mayHaveDefaults() bool {
	if s.goType == nil {
		return true
	}
	return !s.is(reflect.Map) && (!kinds.IsBuiltIn(s.goType) || !slices.Contains(withoutDefaults, s.goType.Name()))
}

// absent stands for no value, which is not null.
type absent struct{}

func member(object map[string]any, name string) any {
	if value, ok := object[name]; ok {
		return value
	}
	return absent{}
}

type drifts []Change

func (d *drifts) add(path jsontree.Path, want, got any) {
	text := func(value any) string {
		if value == (absent{}) {
			return ""
		}
		return jsontree.Text(value)
	}
	*d = append(*d, Change{path.String(), text(want), text(got)})
}

func (d *drifts) value(s spot, want, got any) {
	switch want := want.(type) {
	case map[string]any:
		if object, ok := got.(map[string]any); ok {
			d.members(s, want, object)
			return
		}
		if before := len(*d); got == (absent{}) || got == nil {
			if d.members(s, want, nil); len(*d) > before {
				return
			}
		}
	case []any:
		items, ok := got.([]any)
		if ok && (len(items) == len(want) || s.merges && !s.replaced && len(want) > 0) {
			d.items(s, want, items)
			return
		}
	default:
		if want == got || s.goType == reflect.TypeFor[resource.Quantity]() && isStoredAs(want, got) {
			return
		}
	}
	if !jsontree.Equal(want, got) {
		d.add(s.path, want, got)
	}
}

func (d *drifts) items(s spot, want, got []any) {
	s.replaced = s.replaced || !s.merges
	for i := range want {
		if at := s.below(jsontree.Index(i)); i < len(got) {
			d.value(at, want[i], got[i])
		} else {
			d.add(at.path, want[i], absent{})
		}
	}
}

func (d *drifts) members(s spot, want, got map[string]any) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		at, wanted, has := s.below(jsontree.Field(name)), member(want, name), member(got, name)
		undeclared, missing := wanted == absent{}, has == absent{}
		if s.is(reflect.Struct) {
			if f, ok := jsonfield.ByName(s.goType, name); ok {
				at.merges = keyOf(f.Owner, s.goType.FieldByIndex(f.Index)).merges()
				isEmpty := jsontree.IsZero(wanted) && f.Type.Kind() != reflect.Pointer
				isCollection := at.is(reflect.Slice) || at.is(reflect.Map)
				undeclared = undeclared || isEmpty && !isCollection
				if missing && (undeclared || isEmpty && f.OmitEmpty || f.Owner == reflect.TypeFor[metav1.TypeMeta]()) {
					continue
				}
			}
		}
		if !undeclared || !s.replaced || !s.mayHaveDefaults() {
			d.value(at, wanted, has)
		}
	}
}

// isStoredAs reports whether got is the quantity want, or that rounded up to a thousandth.
func isStoredAs(want, got any) bool {
	parse := func(value any) (resource.Quantity, bool) {
		text, _ := value.(string)
		q, err := resource.ParseQuantity(text)
		return q, err == nil
	}
	a, okA := parse(want)
	b, okB := parse(got)
	if !okA || !okB {
		return false
	}
	exact := a.Cmp(b) == 0
	a.RoundUp(resource.Milli)
	return exact || a.Cmp(b) == 0
}
