package convert

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strconv"
	"sync"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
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
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()), pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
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

func hintFor(hints map[string]Field, f jsonfield.Field) Field {
	if k := f.Type.Kind(); k != reflect.Slice && k != reflect.Pointer {
		return Field{}
	}
	return hints[f.Owner.Name()+"."+f.GoName]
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
	return hash(canonical(v))
}

// An item's step in a path starts with one of these.
const (
	byKey     = "k"
	byContent = "h"
)

// keyStep names an item by its keys.
func keyStep(item reflect.Value, keys []string) string {
	var text []byte
	item = indirect(item)
	for _, key := range keys {
		if item.Kind() == reflect.Struct {
			if f, ok := jsonfield.ByName(item.Type(), key); ok {
				if v, ok := f.In(item); ok {
					text = append(text, canonical(v)...)
				}
			}
		}
		text = append(text, '\n')
	}
	return byKey + hash(text)
}

// contentSteps names each item by all that it holds. Identical items are
// numbered, there being nothing else to go by.
func contentSteps(items reflect.Value) []string {
	steps := make([]string, items.Len())
	seen := make(map[string]int, len(steps))
	for i := range steps {
		step := byContent + hash(canonical(items.Index(i)))
		steps[i] = step
		if seen[step]++; seen[step] > 1 {
			steps[i] += "." + strconv.Itoa(seen[step])
		}
	}
	return steps
}

// itemSteps names each item of a list: by its keys if no other item has the
// same, and else by its content.
func itemSteps(items reflect.Value, keys []string) []string {
	if len(keys) == 0 {
		return contentSteps(items)
	}
	steps := make([]string, items.Len())
	count := make(map[string]int, len(steps))
	for i := range steps {
		steps[i] = keyStep(items.Index(i), keys)
		count[steps[i]]++
	}
	if len(count) < len(steps) {
		for i, step := range contentSteps(items) {
			if count[steps[i]] > 1 {
				steps[i] = step
			}
		}
	}
	return steps
}
