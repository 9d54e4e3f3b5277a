package model

import (
	"go/types"
	"slices"
)

// Import paths of the types that get special treatment.
const (
	MetaV1   = "k8s.io/apimachinery/pkg/apis/meta/v1"
	Runtime  = "k8s.io/apimachinery/pkg/runtime"
	Resource = "k8s.io/apimachinery/pkg/api/resource"
	IntStr   = "k8s.io/apimachinery/pkg/util/intstr"
)

// Is reports whether t is the named type of that package.
func Is(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

// IsMeta reports whether t is TypeMeta, ObjectMeta or ListMeta.
func IsMeta(t types.Type) bool {
	return Is(t, MetaV1, "TypeMeta") || Is(t, MetaV1, "ObjectMeta") || Is(t, MetaV1, "ListMeta")
}

// Embeds reports whether t is a struct that embeds the metav1 type of that name.
func Embeds(t types.Type, name string) bool {
	if s, ok := t.Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			if f.Embedded() && Is(f.Type(), MetaV1, name) {
				return true
			}
		}
	}
	return false
}

// Elem returns what a pointer, list or map holds, and nil for other types.
func Elem(t types.Type) types.Type {
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return u.Elem()
	case *types.Slice:
		return u.Elem()
	case *types.Array:
		return u.Elem()
	case *types.Map:
		return u.Elem()
	}
	return nil
}

// Core returns what is left of t without its pointers, lists and maps.
func Core(t types.Type) types.Type {
	const deepest = 100 // ends a type such as "type T []T"
	for i := 0; i < deepest && Elem(t) != nil; i++ {
		t = Elem(t)
	}
	return t
}

// Deref returns what t points to, or t if it is no pointer.
func Deref(t types.Type) types.Type {
	if IsPointer(t) {
		return Elem(t)
	}
	return t
}

func underlyingIs[U types.Type](t types.Type) bool {
	_, ok := t.Underlying().(U)
	return ok
}

// IsPointer reports whether t is a pointer.
func IsPointer(t types.Type) bool { return underlyingIs[*types.Pointer](t) }

// IsSlice reports whether t is a slice.
func IsSlice(t types.Type) bool { return underlyingIs[*types.Slice](t) }

// IsMap reports whether t is a map.
func IsMap(t types.Type) bool { return underlyingIs[*types.Map](t) }

// IsBasic reports whether t is a boolean, number or string.
func IsBasic(t types.Type) bool { return underlyingIs[*types.Basic](t) }

// IsNilable reports whether t is a pointer, slice or map, for which nil means unset.
func IsNilable(t types.Type) bool { return IsPointer(t) || IsSlice(t) || IsMap(t) }

// IsBytes reports whether t is a byte slice, which JSON holds as base64.
func IsBytes(t types.Type) bool {
	return IsSlice(t) && types.Identical(Elem(t).Underlying(), types.Typ[types.Byte])
}

// OwnMethod returns a method that is declared on t itself, or nil.
func OwnMethod(t types.Type, name string) *types.Func {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		for m := range named.Methods() {
			if m.Name() == name {
				return m
			}
		}
	}
	return nil
}

// HasSignature reports whether a function takes and returns exactly these types.
func HasSignature(sig *types.Signature, params, results []types.Type) bool {
	same := func(tuple *types.Tuple, want []types.Type) bool {
		return slices.EqualFunc(slices.Collect(tuple.Variables()), want, func(v *types.Var, t types.Type) bool {
			return types.Identical(v.Type(), t)
		})
	}
	return same(sig.Params(), params) && same(sig.Results(), results)
}

// IsFallible reports whether obj is a function that takes and returns exactly
// these types, and then an error.
func IsFallible(obj types.Object, params, results []types.Type) bool {
	sig, ok := obj.Type().(*types.Signature)
	return ok && HasSignature(sig, params, append(slices.Clip(results), types.Universe.Lookup("error").Type()))
}

// HasMethod reports whether *t has the method, its own or promoted.
func HasMethod(t types.Type, name string) bool {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, ok := obj.(*types.Func)
	return ok
}

// Marshals reports whether t has its own JSON encoding.
func Marshals(t types.Type) bool {
	return HasMethod(t, "MarshalJSON") || HasMethod(t, "MarshalText")
}

// IsObject reports whether t is a struct whose fields are its JSON properties,
// as opposed to one such as Time or Quantity that encodes as a single value.
func (a *API) IsObject(t types.Type) bool {
	s := a.Struct(t)
	if s == nil {
		return false
	}
	if !Marshals(t) {
		return true
	}
	if d := a.Decl(t); d != nil && d.Markers.Has("kubebuilder:validation:Type") {
		return false
	}
	for _, f := range s.Fields {
		if f.Tagged && f.JSON != "" {
			return true
		}
	}
	return false
}
