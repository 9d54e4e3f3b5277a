// Package gotype finds out by reflection and by experiment how a Go type is encoded.
package gotype

import (
	"encoding"
	"encoding/json"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
)

func cached[K comparable, V any](f func(K) V) func(K) V {
	var results sync.Map
	return func(key K) V {
		v, ok := results.Load(key)
		if !ok {
			v, _ = results.LoadOrStore(key, f(key))
		}
		return v.(V)
	}
}

// Indirect returns t without its pointers.
func Indirect(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// HasOwnEncoding reports whether a type has a JSON or text marshaler or unmarshaler.
var HasOwnEncoding = cached(func(t reflect.Type) bool {
	return slices.ContainsFunc([]reflect.Type{
		reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
		reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
	}, reflect.PointerTo(t).Implements)
})

// JSONType returns the JSON type of t, were it to have no encoding of its own.
func JSONType(t reflect.Type) string {
	switch k := t.Kind(); {
	case k == reflect.Bool:
		return "boolean"
	case reflect.Int <= k && k <= reflect.Uintptr:
		return "integer"
	case k == reflect.Float32 || k == reflect.Float64:
		return "number"
	case k == reflect.String || IsBytes(t):
		return "string"
	case k == reflect.Slice || k == reflect.Array:
		return "array"
	case k == reflect.Struct || k == reflect.Map:
		return "object"
	}
	return ""
}

// Name spells t for a reader in the given package, with Kubernetes' usual import names.
func Name(t reflect.Type, from string) string {
	group, isCore := strings.CutPrefix(t.PkgPath(), "k8s.io/api/")
	switch {
	case t.Name() == "" && t.Kind() == reflect.Map:
		return "map[" + Name(t.Key(), from) + "]" + Name(t.Elem(), from)
	case t.Name() == "" && t.Kind() == reflect.Slice:
		return "[]" + Name(t.Elem(), from)
	case t.Name() == "" && t.Kind() == reflect.Pointer:
		return "*" + Name(t.Elem(), from)
	case t.Name() != "" && t.PkgPath() == from:
		return t.Name()
	case t.PkgPath() == "k8s.io/apimachinery/pkg/apis/meta/v1":
		return "metav1." + t.Name()
	case isCore:
		return strings.ReplaceAll(group, "/", "") + "." + t.Name()
	}
	return t.String()
}

// IsBytes reports whether t is written in base64.
func IsBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !HasOwnEncoding(t.Elem())
}

// IsNilable reports whether t is a pointer, slice or map.
func IsNilable(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

// HoldsItself reports whether t is like type T []T, with no struct in the cycle.
func HoldsItself(t reflect.Type) bool {
	for seen := []reflect.Type{}; t != nil && IsNilable(t); seen, t = append(seen, t), t.Elem() {
		if slices.Contains(seen, t) {
			return true
		}
	}
	return false
}

// ShowsFields reports whether a type with its own encoding is a struct that
// still means to be an object with its tagged fields.
var ShowsFields = cached(func(t reflect.Type) bool {
	if t.Kind() != reflect.Struct ||
		!slices.ContainsFunc(jsonfield.Of(t), func(f jsonfield.Field) bool { return f.Tagged }) {
		return false
	}
	wire, err := Sample(t, 1)
	if object, ok := wire.(map[string]any); ok || err != nil {
		return len(object) == 0 || slices.ContainsFunc(jsonfield.Of(t), func(f jsonfield.Field) bool {
			_, written := object[f.Name]
			return written
		})
	}
	// An embedded type's marshaler has taken over the struct and silenced the rest.
	return t.NumField() > 1 && slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.Anonymous && len(f.Index) == 1 && HasOwnEncoding(Indirect(f.Type))
	})
})

// Sample returns the JSON of a value of type t that is filled with the number i
// or its like. For 0 that is the zero value.
func Sample(t reflect.Type, i int) (any, error) {
	v := reflect.New(t)
	if i > 0 {
		fill(v.Elem(), i, 4)
	}
	return safely.Get(func() (any, error) { return jsontree.From(v.Interface()) })
}

func fill(v reflect.Value, i, depth int) {
	switch {
	case !v.CanSet() || depth == 0:
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(i).Convert(v.Type()))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(string(rune('a' + i - 1)))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), i, depth-1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), i, depth-1)
	case v.Kind() == reflect.Map:
		key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, i, depth-1)
		fill(elem, i, depth-1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, elem)
	case v.Kind() == reflect.Struct:
		for f := range v.NumField() {
			fill(v.Field(f), i, depth-1)
		}
	}
}

// Decode returns a pointer to a new t that holds the tree, decoded as a
// Kubernetes client does it: names are case-sensitive and integers exact.
func Decode(t reflect.Type, tree any) (any, error) {
	return safely.Get(func() (any, error) {
		v := reflect.New(t).Interface()
		return v, kjson.Unmarshal([]byte(jsontree.Text(tree)), v)
	})
}

// Recode returns what a t makes of the tree.
func Recode(t reflect.Type, tree any) (any, error) {
	v, err := Decode(t, tree)
	if err != nil {
		return nil, err
	}
	return safely.Get(func() (any, error) { return jsontree.From(v) })
}

var buildInfo = sync.OnceValues(debug.ReadBuildInfo)

// ModuleOf returns the module of a package. Test binaries need not list their
// modules; then it goes by the usual shape of import paths.
var ModuleOf = cached(func(pkg string) (module string) {
	path := strings.TrimSuffix(pkg, "_test")
	if info, ok := buildInfo(); ok {
		for _, m := range append(slices.Clip(info.Deps), &info.Main) {
			if len(m.Path) > len(module) && strings.HasPrefix(path+"/", m.Path+"/") {
				module = m.Path
			}
		}
	}
	if module != "" {
		return module
	}
	parts, n := strings.Split(path, "/"), 2
	if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "golang.org"}, parts[0]) {
		n = 3
	} else if !strings.Contains(parts[0], ".") {
		n = 1
	}
	return strings.Join(parts[:min(n, len(parts))], "/")
})

// SameJSON reports whether two types have the same JSON types under the same names.
func SameJSON(a, b reflect.Type) bool {
	seen := map[[2]reflect.Type]bool{}
	var same func(a, b reflect.Type) bool
	same = func(a, b reflect.Type) bool {
		if a, b = Indirect(a), Indirect(b); a == b || seen[[2]reflect.Type{a, b}] {
			return true
		}
		seen[[2]reflect.Type{a, b}] = true
		if a.Kind() == reflect.Struct && b.Kind() == reflect.Struct {
			return len(jsonfield.Of(a)) == len(jsonfield.Of(b)) &&
				!slices.ContainsFunc(jsonfield.Of(a), func(f jsonfield.Field) bool {
					other, ok := jsonfield.ByName(b, f.Name)
					return !ok || !same(f.Type, other.Type)
				})
		}
		if IsNilable(a) || IsNilable(b) {
			return a.Kind() == b.Kind() && same(a.Elem(), b.Elem())
		}
		return JSONType(a) == JSONType(b)
	}
	return same(a, b)
}
