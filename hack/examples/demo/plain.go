package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// plainType returns the type that most operators would have written for one of
// ours: scalars by value, and omitempty on everything. Deriving it keeps the
// two alike in all else.
func plainType(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Pointer:
		if t.Elem().Kind() != reflect.Struct {
			return t.Elem()
		}
		return reflect.PointerTo(plainType(t.Elem()))
	case reflect.Slice:
		return reflect.SliceOf(plainType(t.Elem()))
	case reflect.Map:
		return reflect.MapOf(t.Key(), plainType(t.Elem()))
	case reflect.Struct:
		if strings.HasPrefix(t.PkgPath(), "k8s.io/") {
			return t
		}
		var fields []reflect.StructField
		for _, f := range jsonfield.Of(t) {
			tag := reflect.StructTag(fmt.Sprintf(`json:"%s,omitempty"`, f.Name))
			fields = append(fields, reflect.StructField{Name: f.GoName, Type: plainType(f.Type), Tag: tag})
		}
		return reflect.StructOf(fields)
	}
	return t
}
