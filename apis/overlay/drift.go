package overlay

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A Change is a declared value that is not in effect. Path is as in
// spec.ports[0].name. Want and Got are JSON, and Got is empty if the value is absent.
type Change struct{ Path, Want, Got string }

// String returns the change as a line for a log or an event. It leaves out the
// values, which may be secret.
func (c Change) String() string {
	if c.Got == "" {
		return cmp.Or(c.Path, ".") + " is missing"
	}
	return cmp.Or(c.Path, ".") + " differs"
}

// MarshalText returns [Change.String], so that a structured log shows no value either.
func (c Change) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Drift returns the values of declared that observed does not have, in path
// order. It ignores whatever is not declared, inside list items too, so the
// server's defaults are no drift. Items compare by position, and a list of
// another length is one change. Quantities compare by amount.
//
// A nil declared declares nothing, and a nil observed has nothing.
func Drift[T any](declared, observed *T) ([]Change, error) {
	if declared == nil || reflect.ValueOf(declared).Elem().IsZero() {
		return nil, nil
	}
	want, err := jsontree.From(declared)
	if err != nil {
		return nil, fmt.Errorf("declared: %w", err)
	}
	got, err := jsontree.From(observed)
	if err != nil {
		return nil, fmt.Errorf("observed: %w", err)
	}
	want = onlyDeclared(reflect.ValueOf(declared), want, got)
	return drift(nil, nil, want, got, observed != nil), nil
}

// onlyDeclared corrects want, the JSON of v, to what v declares. The encoder
// writes zeros that nobody set, such as a Service's targetPort, and omits empty
// lists that somebody did.
func onlyDeclared(v reflect.Value, want, got any) any {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() {
		return want
	}
	if v.Type() == reflect.TypeFor[resource.Quantity]() {
		text, _ := got.(string)
		if q, err := resource.ParseQuantity(text); err == nil && q.Cmp(v.Interface().(resource.Quantity).DeepCopy()) == 0 {
			return got
		}
	}
	if jsonedit.EncodesItself(v.Type()) {
		return want
	}
	switch want := want.(type) {
	case []any:
		for i := range want {
			item, _ := jsontree.Get(got, jsontree.Path{jsontree.Index(i)})
			want[i] = onlyDeclared(v.Index(i), want[i], item)
		}
	case map[string]any:
		got, _ := got.(map[string]any)
		if v.Kind() == reflect.Struct {
			onlyDeclaredFields(v, want, got)
			break
		}
		for key, value := range v.Seq2() {
			name := jsonedit.KeyName(key)
			if entry, ok := want[name]; ok {
				want[name] = onlyDeclared(value, entry, got[name])
			}
		}
	}
	return want
}

func onlyDeclaredFields(v reflect.Value, want, got map[string]any) {
	for _, f := range jsonfield.Of(v.Type()) {
		value, ok := f.In(v)
		member, written := want[f.Name]
		switch {
		case !ok || value.IsZero():
			delete(want, f.Name)
		case written:
			want[f.Name] = onlyDeclared(value, member, got[f.Name])
		case value.Kind() == reflect.Slice && got[f.Name] != nil:
			want[f.Name] = []any{} // under omitempty, an absent list is as empty as it gets
		}
	}
}

func drift(changes []Change, path jsontree.Path, want, got any, present bool) []Change {
	switch want := want.(type) {
	case map[string]any:
		object, isObject := got.(map[string]any)
		if isObject || got == nil && len(want) > 0 {
			for _, name := range slices.Sorted(maps.Keys(want)) {
				member, ok := object[name]
				changes = drift(changes, append(path, jsontree.Field(name)), want[name], member, ok)
			}
			return changes
		}
	case []any:
		if items, ok := got.([]any); ok && len(items) == len(want) {
			for i := range want {
				changes = drift(changes, append(path, jsontree.Index(i)), want[i], items[i], true)
			}
			return changes
		}
	default:
		if present && jsontree.Equal(want, got) {
			return changes
		}
	}
	change := Change{Path: path.String(), Want: jsontree.Text(want)}
	if present {
		change.Got = jsontree.Text(got)
	}
	return append(changes, change)
}
