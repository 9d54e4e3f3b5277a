package overlay

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/decodable"
	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
	"github.com/nilsafe/nilsafe/internal/oneof"
)

// Patch is [Merge] for a patch in JSON or YAML, which can say what a Go value cannot:
// a zero counts, and null removes. A field that T lacks is an error.
//
// It is Kubernetes' strategic merge patch, and puts list items in the same order.
// Of its directives it takes "$patch: delete" in a list item and "$patch: replace" in
// an object. Beyond it, an empty list or map clears, and so do one-ofs, as in Merge.
//
// Nothing that dst pointed to is written to. On an error dst is as it was.
func Patch[T any](dst *T, patch []byte) error {
	if dst == nil {
		return errors.New("patch a nil pointer")
	}
	root, err := readPatch(patch)
	if err != nil {
		return manifest.Named("patch", err)
	}
	text, err := manifest.JSON(root)
	if err != nil {
		return manifest.Named("patch", err)
	}
	tree, err := jsontree.Decode(text)
	if err != nil || jsontree.IsZero(tree) {
		return err
	}
	out := *dst
	if err := patchValue(reflect.ValueOf(&out).Elem(), tree, nil, listKey{}); err != nil {
		return fmt.Errorf("patch: %w", err)
	}
	*dst = out
	return nil
}

const directive = "$patch"

// patchValue writes to dst itself, but to nothing that dst points to.
func patchValue(dst reflect.Value, patch any, path jsontree.Path, key listKey) error {
	object, isObject := patch.(map[string]any)
	items, isList := patch.([]any)
	if object[directive] == "replace" {
		object = maps.Clone(object)
		delete(object, directive)
		patch = object
		dst.SetZero()
	}
	switch t := dst.Type(); {
	case patch == nil:
		dst.SetZero()
		return nil
	case t.Kind() == reflect.Pointer:
		out := reflect.New(t.Elem())
		if !dst.IsNil() {
			out.Elem().Set(dst.Elem())
		}
		dst.Set(out)
		return patchValue(out.Elem(), patch, path, key)
	case jsonedit.DecodesItself(t) && importedAs(t) == nil:
	case t.Kind() == reflect.Struct && isObject:
		return patchFields(dst, object, path)
	case t.Kind() == reflect.Map && isObject:
		return patchEntries(dst, object, path)
	case t.Kind() == reflect.Slice && isList:
		return patchItems(dst, items, path, key)
	}
	if isObject {
		old, err := treeOf(dst)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		patch = patchFreeForm(old, object)
	}
	return decodeInto(dst, patch, path)
}

func patchFreeForm(old any, patch map[string]any) map[string]any {
	out, _ := old.(map[string]any)
	if out == nil || patch[directive] == "replace" {
		out = map[string]any{}
	}
	for name, value := range patch {
		switch object, isObject := value.(map[string]any); {
		case name == directive && value == "replace":
		case value == nil:
			delete(out, name)
		case isObject:
			out[name] = patchFreeForm(out[name], object)
		default:
			out[name] = value
		}
	}
	return out
}

func decodeInto(dst reflect.Value, tree any, path jsontree.Path) error {
	text, out := []byte(jsontree.Text(tree)), reflect.New(dst.Type())
	if fault := decodable.Check(text, dst.Type()); fault != nil {
		return &decodable.Error{Path: path.String(), Cause: fault.Cause}
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, out.Interface()); err != nil {
		return &decodable.Error{Path: path.String(), Cause: err}
	}
	dst.Set(out.Elem())
	return nil
}

func patchFields(dst reflect.Value, patch map[string]any, path jsontree.Path) error {
	displaced := oneof.Displaced(dst.Type(), oneof.Tree(patch), oneof.Struct(dst))
	tagged := importedAs(dst.Type())
	for _, name := range append(displaced, slices.Sorted(maps.Keys(patch))...) {
		at := path.With(jsontree.Field(name))
		f, ok := jsonfield.ByName(dst.Type(), name)
		if !ok {
			if known, err := tagged.patchUntagged(dst, name, patch[name], path); err != nil {
				return err
			} else if !known {
				return fmt.Errorf("%s is an unknown field", at)
			}
			continue
		}
		tagged.endNull(dst, f.Index[0])
		field, err := ownField(dst, f)
		if err != nil {
			return err
		}
		value := patch[name]
		if text, ok := value.(string); ok && f.Quoted {
			if value, err = jsontree.Decode([]byte(text)); err != nil {
				return &decodable.Error{Path: at.String(), Cause: err}
			}
		}
		if err := patchValue(field, value, at, keyOf(f.Owner, dst.Type().FieldByIndex(f.Index))); err != nil {
			return err
		}
	}
	return nil
}

// ownField returns a field of v, having copied the embedded pointers on the way.
func ownField(v reflect.Value, f jsonfield.Field) (reflect.Value, error) {
	for _, i := range f.Index {
		if v.Kind() == reflect.Pointer {
			if !v.CanSet() {
				return v, fmt.Errorf("the embedded pointer %s is unexported, so it cannot be set", v.Type())
			}
			own := reflect.New(v.Type().Elem())
			if !v.IsNil() {
				own.Elem().Set(v.Elem())
			}
			v.Set(own)
			v = own.Elem()
		}
		v = v.Field(i)
	}
	return v, nil
}

func patchEntries(dst reflect.Value, patch map[string]any, path jsontree.Path) error {
	t := dst.Type()
	out := reflect.MakeMap(t)
	if len(patch) > 0 {
		for key, value := range dst.Seq2() {
			out.SetMapIndex(key, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(patch)) {
		// The decoder knows how to make a key of the name.
		at, keys := path.With(jsontree.Key(name)), reflect.New(reflect.MapOf(t.Key(), reflect.TypeFor[bool]())).Elem()
		if name == directive {
			return fmt.Errorf("%s must be replace; to remove a map, write null", at)
		}
		if err := decodeInto(keys, map[string]any{name: true}, at); err != nil {
			return err
		}
		key, value := keys.MapKeys()[0], reflect.New(t.Elem()).Elem()
		if old := out.MapIndex(key); old.IsValid() {
			value.Set(old)
		}
		if patch[name] == nil {
			value = reflect.Value{}
		} else if err := patchValue(value, patch[name], at, listKey{}); err != nil {
			return err
		}
		out.SetMapIndex(key, value)
	}
	dst.Set(out)
	return nil
}

// A placed item has its index in the old list, or -1.
type placed struct {
	value reflect.Value
	was   int
}

func patchItems(dst reflect.Value, patch []any, path jsontree.Path, key listKey) error {
	if !key.merges() || len(patch) == 0 {
		dst.SetZero()
	}
	old, err := itemTrees(dst)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var patched, untouched []placed
	touched := make([]bool, len(old))
	for i, targets := range key.pair(old, patch) {
		at := path.With(jsontree.Index(i))
		object, _ := patch[i].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(key.fields)) {
			if object[name] == nil && key.fields[name] == "" {
				return fmt.Errorf("%s lacks its key, %s", at, name)
			}
		}
		for _, target := range targets {
			touched[target] = true
		}
		if object[directive] == "delete" && key.merges() {
			continue
		}
		if len(targets) == 0 {
			targets = []int{-1}
		}
		for _, target := range targets {
			item := reflect.New(dst.Type().Elem()).Elem()
			if target >= 0 {
				item.Set(dst.Index(target))
			}
			if err := patchValue(item, patch[i], at, listKey{}); err != nil {
				return err
			}
			patched = append(patched, placed{item, target})
		}
	}
	for i := range old {
		if !touched[i] {
			untouched = append(untouched, placed{dst.Index(i), i})
		}
	}
	dst.Set(interleave(dst.Type(), untouched, patched))
	return nil
}

// interleave keeps the order of both. An untouched item goes before a patched one only if it was there.
func interleave(t reflect.Type, untouched, patched []placed) reflect.Value {
	out := reflect.MakeSlice(t, 0, len(untouched)+len(patched))
	for len(untouched)+len(patched) > 0 {
		next := &patched
		if len(patched) == 0 || len(untouched) > 0 && untouched[0].was < patched[0].was {
			next = &untouched
		}
		out, *next = reflect.Append(out, (*next)[0].value), (*next)[1:]
	}
	return out
}
