package convert

import (
	"encoding"
	"encoding/json"
	"reflect"
	"sync"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/stash"
)

// shape is how the stash sees a Go type, pointers aside.
type shape uint8

const (
	leaf shape = iota // stashed whole
	object
	dictionary
	list
)

var shapes sync.Map // from reflect.Type to shape

func shapeOf(t reflect.Type) shape {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if k := t.Kind(); k != reflect.Struct && k != reflect.Map && k != reflect.Slice {
		return leaf
	}
	if s, ok := shapes.Load(t); ok {
		return s.(shape)
	}
	s, pointer := leaf, reflect.PointerTo(t)
	switch {
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()),
		pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case t.Kind() == reflect.Struct:
		s = object
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		s = dictionary
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		s = list
	}
	shapes.Store(t, s)
	return s
}

// isMetadata picks out the properties of a whole object that are never stashed.
func isMetadata(name string) bool {
	return name == "metadata" || name == "apiVersion" || name == "kind"
}

// indirect follows pointers. For nil it returns the invalid value.
func indirect(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

// encode returns v as JSON.
func encode(v reflect.Value) ([]byte, error) {
	if v.CanAddr() { // for marshalers with a pointer receiver
		v = v.Addr()
	}
	return jsontree.Encode(v.Interface())
}

// canonical returns v as JSON with every object's keys sorted, so that a hash
// of it outlives a reordering of Go fields. What cannot be encoded is empty:
// such an object never came from or goes to a server.
func canonical(v reflect.Value) []byte {
	text, _ := encode(v)
	if len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		tree, _ := jsontree.Decode(text)
		text, _ = jsontree.Encode(tree)
	}
	return text
}

// guardOf describes a value, which is invalid if it is unset.
func guardOf(v reflect.Value) string {
	if !v.IsValid() {
		return guardUnset
	}
	return stash.Hash(canonical(v))
}
