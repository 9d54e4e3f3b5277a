package overlay

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
	"github.com/nilsafe/nilsafe/internal/oneof"
)

// Merge sets in dst everything that src declares, zeros included. Structs and
// maps merge by field and key, free-form JSON too. Fields that JSON ignores are not read.
//
// A list merges by its patchMergeKey tag or, in a generated type, its +listMapKey,
// and new items come last. Finalizers merge too. Other lists are replaced. An empty
// list or map clears. Setting one member of a one-of of Kubernetes' own types, such as
// a probe's handler or a volume's source, clears the others.
//
// Afterwards dst holds no memory of src. The maps and structs that dst pointed
// to are replaced, not written to, so other holders of them see no change. On an
// error dst is as it was. A nil src declares nothing.
func Merge[T any](dst, src *T) error {
	if dst == nil {
		return errors.New("merge into a nil pointer")
	}
	if src == nil {
		return nil
	}
	out := *dst
	if err := mergeDeclared(reflect.ValueOf(&out).Elem(), reflect.ValueOf(src).Elem(), 0); err != nil {
		return err
	}
	*dst = out
	return nil
}

func mergeDeclared(dst, src reflect.Value, depth int) error {
	switch {
	case src.IsZero():
		return nil
	case clears(src):
		dst.SetZero()
	}
	return merge(dst, src, depth)
}

// clears reports whether v is an empty map. One in an interface is not: there, {} may
// as well stand for a struct.
func clears(v reflect.Value) bool { return v.Kind() == reflect.Map && v.Len() == 0 }

func unlessCleared(old, src reflect.Value) reflect.Value {
	if clears(src) {
		return reflect.Value{}
	}
	return old
}

// merge writes to dst itself, but to nothing that dst points to.
func merge(dst, src reflect.Value, depth int) error {
	t := src.Type()
	switch tagged := importedAs(t); {
	case depth > manifest.MaxDepth:
		return fmt.Errorf("%s is circular, or nested deeper than %d levels", t, manifest.MaxDepth)
	case src.IsZero() && t.Kind() != reflect.Struct:
		dst.SetZero()
		return nil
	case tagged != nil:
		return tagged.merge(dst, src, depth)
	case jsonedit.EncodesItself(t) && dst.CanSet():
		return mergeEncoded(dst, src, depth)
	}
	return mergeParts(dst, src, depth)
}

func mergeParts(dst, src reflect.Value, depth int) error {
	switch t := src.Type(); t.Kind() {
	case reflect.Struct:
		return mergeFields(dst, src, depth)
	case reflect.Pointer:
		out, err := merged(unlessCleared(dst.Elem(), src.Elem()), src.Elem(), depth)
		if err != nil {
			return err
		}
		dst.Set(out.Addr())
	case reflect.Interface:
		out, err := merged(dst.Elem(), src.Elem(), depth-1)
		if err != nil {
			return err
		}
		dst.Set(out)
	case reflect.Map:
		out := reflect.MakeMapWithSize(t, max(dst.Len(), src.Len()))
		for key, value := range dst.Seq2() {
			out.SetMapIndex(key, value)
		}
		for key, value := range src.Seq2() {
			value, err := merged(unlessCleared(out.MapIndex(key), value), value, depth)
			if err != nil {
				return err
			}
			out.SetMapIndex(key, value)
		}
		dst.Set(out)
	case reflect.Slice, reflect.Array:
		dst.SetZero()
		if t.Kind() == reflect.Slice {
			dst.Set(reflect.MakeSlice(t, src.Len(), src.Len()))
		}
		for i := range src.Len() {
			if err := merge(dst.Index(i), src.Index(i), depth+1); err != nil {
				return err
			}
		}
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return fmt.Errorf("%s has no JSON form", t)
	default:
		dst.Set(src)
	}
	return nil
}

// merged returns a new, addressable value: src over old, which may be invalid or
// of another type.
func merged(old, src reflect.Value, depth int) (reflect.Value, error) {
	out := reflect.New(src.Type()).Elem()
	if old.IsValid() && old.Type() == src.Type() {
		out.Set(old)
	}
	return out, merge(out, src, depth+1)
}

func mergeFields(dst, src reflect.Value, depth int) error {
	displace(dst, oneof.Struct(src))
	for i := range src.NumField() {
		f := src.Type().Field(i)
		switch {
		case f.Tag.Get("json") == "-":
		case f.IsExported(), f.Anonymous && f.Type.Kind() == reflect.Struct:
			if err := mergeField(dst, src, i, depth); err != nil {
				return err
			}
		case f.Anonymous && f.Type.Kind() == reflect.Pointer && !src.Field(i).IsNil():
			return fmt.Errorf("%s embeds the unexported pointer %s, which cannot be set", src.Type(), f.Type)
		}
	}
	return nil
}

func mergeField(dst, src reflect.Value, i, depth int) error {
	if field := src.Field(i); field.Kind() == reflect.Slice && field.Len() > 0 {
		if key := keyOf(src.Type(), src.Type().Field(i)); key.merges() {
			return mergeItems(dst.Field(i), field, key, depth+1)
		}
	}
	return mergeDeclared(dst.Field(i), src.Field(i), depth+1)
}

// displace clears the fields of a struct that cannot stay beside the declared ones.
// It leaves those of inlined structs to their own turn.
func displace(dst reflect.Value, declared oneof.Object) {
	for _, name := range oneof.Displaced(dst.Type(), declared, oneof.Struct(dst)) {
		if f, _ := jsonfield.ByName(dst.Type(), name); len(f.Index) == 1 {
			dst.Field(f.Index[0]).SetZero()
		}
	}
}

// mergeItems merges each item of src into those of dst with its key, or appends it.
func mergeItems(dst, src reflect.Value, key listKey, depth int) error {
	old, err := itemTrees(dst)
	if err != nil {
		return err
	}
	items, err := itemTrees(src)
	if err != nil {
		return err
	}
	out := reflect.AppendSlice(reflect.MakeSlice(src.Type(), 0, len(old)+len(items)), dst)
	for i, targets := range key.pair(old, items) {
		if len(targets) == 0 {
			targets, out = []int{out.Len()}, reflect.Append(out, reflect.Zero(src.Type().Elem()))
		}
		for _, target := range targets {
			if err := merge(out.Index(target), src.Index(i), depth+1); err != nil {
				return err
			}
		}
	}
	dst.Set(out)
	return nil
}

// mergeEncoded handles a type with its own encoding, such as Quantity or
// RawExtension. Two JSON objects merge by key; anything else is replaced.
func mergeEncoded(dst, src reflect.Value, depth int) error {
	over, err := treeOf(src)
	if err != nil {
		return err
	}
	out := reflect.New(src.Type())
	_, decodes := out.Interface().(json.Unmarshaler)
	_, isObject := over.(map[string]any)
	if isObject && !decodes { // an ordinary struct or map that only writes itself
		return mergeParts(dst, src, depth)
	}
	if isObject && !dst.IsZero() {
		under, err := treeOf(dst)
		if err != nil {
			return err
		}
		if err := Merge(&under, &over); err != nil {
			return err
		}
		over = under
	} else if into := addressOf(src).MethodByName("DeepCopyInto"); into.IsValid() &&
		into.Type().NumIn() == 1 && into.Type().In(0) == out.Type() {
		into.Call([]reflect.Value{out})
		dst.Set(out.Elem())
		return nil
	} else if jsonedit.IsScalar(src.Kind()) {
		dst.Set(src)
		return nil
	}
	data, err := jsontree.Encode(over)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, out.Interface())
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", src.Type(), err)
	}
	dst.Set(out.Elem())
	return nil
}

// addressOf returns a pointer to a shallow copy of v, which has all its methods.
func addressOf(v reflect.Value) reflect.Value {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p
}

func treeOf(v reflect.Value) (any, error) { return jsontree.From(addressOf(v).Interface()) }
