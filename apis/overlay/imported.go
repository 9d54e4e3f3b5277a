package overlay

import (
	"reflect"
	"strings"
	"sync"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// imported describes a struct from nilsafe import that encodes itself, since it holds what json tags
// cannot say. Second tags do, so it merges field by field, and the lists below it by their keys.
type imported struct {
	named map[string]int // the fields whose JSON name no json tag can hold
	nulls map[int]int    // from a field to the bool that says it is null
	rest  int            // the map of the members that have no field, or -1
}

var importedTypes sync.Map // reflect.Type to *imported

// importedAs returns nil for any other type.
func importedAs(t reflect.Type) *imported {
	if t.Kind() != reflect.Struct {
		return nil
	}
	if known, ok := importedTypes.Load(t); ok {
		return known.(*imported)
	}
	s := &imported{named: map[string]int{}, nulls: map[int]int{}, rest: -1}
	for i := range t.NumField() {
		f := t.Field(i)
		switch role, name := roleOf(f); {
		case role == "name":
			s.named[name] = i
		case role == "null" && f.Type.Kind() == reflect.Bool && i > 0 && t.Field(i-1).Name == name:
			s.nulls[i-1] = i
		case role == "rest" && f.Type.Kind() == reflect.Map:
			s.rest = i
		}
	}
	if len(s.named)+len(s.nulls) == 0 && s.rest < 0 {
		s = nil
	}
	importedTypes.Store(t, s)
	return s
}

// roleOf reads the second tag of a field that is hidden from encoding/json.
func roleOf(f reflect.StructField) (role, name string) {
	if f.IsExported() && f.Tag.Get("json") == "-" {
		role, name, _ = strings.Cut(f.Tag.Get("nilsafe"), "=")
	}
	return role, name
}

// merge is mergeFields for such a struct. A declared null replaces a value, and a value a null.
func (s *imported) merge(dst, src reflect.Value, depth int) error {
	for i, flag := range s.nulls {
		if !src.Field(i).IsZero() {
			dst.Field(flag).SetBool(false)
		} else if src.Field(flag).Bool() {
			dst.Field(i).SetZero()
			dst.Field(flag).SetBool(true)
		}
	}
	for _, i := range s.named {
		if err := mergeField(dst, src, i, depth); err != nil {
			return err
		}
	}
	if s.rest >= 0 && src.Field(s.rest).Len() > 0 {
		if err := merge(dst.Field(s.rest), src.Field(s.rest), depth+1); err != nil {
			return err
		}
	}
	return mergeFields(dst, src, depth)
}

// patchUntagged patches a member that no json tag names, and reports whether the struct has a place for it.
// s may be nil.
func (s *imported) patchUntagged(dst reflect.Value, name string, patch any, path jsontree.Path) (bool, error) {
	if s == nil {
		return false, nil
	}
	if i, ok := s.named[name]; ok {
		s.endNull(dst, i)
		key := keyOf(dst.Type(), dst.Type().Field(i))
		return true, patchValue(dst.Field(i), patch, path.With(jsontree.Field(name)), key)
	}
	if s.rest < 0 {
		return false, nil
	}
	return true, patchEntries(dst.Field(s.rest), map[string]any{name: patch}, path)
}

// endNull is for a field that is patched: it gets a value, or is removed. s may be nil.
func (s *imported) endNull(dst reflect.Value, field int) {
	if s == nil {
		return
	}
	if flag, ok := s.nulls[field]; ok {
		dst.Field(flag).SetBool(false)
	}
}
