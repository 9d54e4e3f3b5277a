package jsonfield

import "reflect"

// PointedTo returns t without its pointers. It takes nil.
func PointedTo(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// MemberType returns the type, without pointers, of a struct's field with that JSON
// name, or of any entry of a map or item of a list. It takes nil, and returns nil if
// there is no such member.
func MemberType(t reflect.Type, name string) reflect.Type {
	switch t = PointedTo(t); {
	case t == nil:
	case t.Kind() == reflect.Map, t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return PointedTo(t.Elem())
	case t.Kind() == reflect.Struct:
		if f, ok := ByName(t, name); ok {
			return PointedTo(f.Type)
		}
	}
	return nil
}
