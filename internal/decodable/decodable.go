// Package decodable tells whether JSON decodes into a Go type, and where it does not.
package decodable

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// An Error is a value that its Go type cannot decode. Its text leaves out the
// decoder's own, which may quote the value.
type Error struct {
	// Path is empty where the type's own decoder refuses the object as a whole.
	Path  string
	Cause error
}

func (e *Error) Error() string {
	return cmp.Or(e.Path, "the object") + " has a value that its Go type cannot decode"
}

func (e *Error) Unwrap() error { return e.Cause }

// Check returns nil if a client would decode the valid JSON into a t.
//
// Decoding every object twice would cost too much, so a check walks the text beside
// the type and builds nothing. It hands all but the plain cases to the decoder,
// which also has the last word on an object that fails.
func Check(object []byte, t reflect.Type) *Error {
	w := walk{Cursor: jsonscan.At(object)}
	if checkOf(t)(&w) {
		return nil
	}
	err := decode(object, t)
	if err == nil {
		return nil
	}
	slices.Reverse(w.fault)
	return &Error{w.fault.String(), err}
}

func decode(text []byte, t reflect.Type) (err error) {
	defer recoverAs(&err)
	return kjson.UnmarshalCaseSensitivePreserveInts(text, reflect.New(t).Interface())
}

func recoverAs(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("the type's own code panicked: %v", p)
	}
}

type walk struct {
	jsonscan.Cursor
	fault jsontree.Path // innermost step first
}

// A check moves past the next value and reports whether it decodes.
type check func(*walk) bool

var checks sync.Map // reflect.Type to check

func checkOf(t reflect.Type) check {
	c, ok := checks.Load(t)
	if !ok {
		c, _ = checks.LoadOrStore(t, compiler{}.check(t))
	}
	return c.(check)
}

// A compiler holds the checks that are made or being made, since types may recur.
type compiler map[reflect.Type]*check

func (c compiler) check(t reflect.Type) check {
	if made, ok := c[t]; ok {
		if *made != nil {
			return *made
		}
		return func(w *walk) bool { return (*made)(w) }
	}
	c[t] = new(check)
	*c[t] = c.compile(t)
	return *c[t]
}

func (c compiler) compile(t reflect.Type) check {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[metav1.FieldsV1](), t == reflect.TypeFor[runtime.RawExtension](): // they only copy
		return func(w *walk) bool { w.Value(); return true }
	case t == reflect.TypeFor[metav1.Time](): // every object has several, and its decoder is slow
		return orNull(func(w *walk) bool {
			_, err := time.Parse(time.RFC3339, string(jsonscan.Unquote(w.Value())))
			return err == nil
		})
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) && t.Name() != "":
		return c.ownDecoder(t)
	case jsonedit.DecodesItself(t), t == reflect.TypeFor[json.Number]():
	case kind == reflect.Pointer && t.Name() == "" && (t.Elem().Name() != "" || !jsonedit.DecodesItself(t.Elem())):
		return orNull(c.check(t.Elem()))
	case kind == reflect.Struct:
		return orNull(c.fields(t))
	case kind == reflect.Map && t.Key().Kind() == reflect.String && !jsonedit.DecodesItself(t.Key()):
		values := c.check(t.Elem())
		return orNull(members(func([]byte) check { return values }))
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return orNull(items(c.check(t.Elem())))
	case kind == reflect.String:
		return orNull(func(w *walk) bool { return w.Peek() == '"' && len(w.Value()) > 0 })
	case kind == reflect.Bool:
		return orNull(func(w *walk) bool { first := w.Peek(); w.Value(); return first == 't' || first == 'f' })
	case reflect.Int <= kind && kind <= reflect.Int64:
		bits := t.Bits()
		return orNull(func(w *walk) bool { _, err := strconv.ParseInt(string(w.Value()), 10, bits); return err == nil })
	case reflect.Uint <= kind && kind <= reflect.Uint64:
		bits := t.Bits()
		return orNull(func(w *walk) bool { _, err := strconv.ParseUint(string(w.Value()), 10, bits); return err == nil })
	case kind == reflect.Float32, kind == reflect.Float64:
		bits := t.Bits()
		return orNull(func(w *walk) bool { _, err := strconv.ParseFloat(string(w.Value()), bits); return err == nil })
	}
	// As an item, since the decoder treats the value at the top differently.
	return byDecoder(reflect.SliceOf(t), "[", "]")
}

func byDecoder(t reflect.Type, before, after string) check {
	return func(w *walk) bool {
		return decode(slices.Concat([]byte(before), w.Value(), []byte(after)), t) == nil
	}
}

// ownDecoder runs a type's UnmarshalJSON. If that fails, the type's fields may
// still tell where.
func (c compiler) ownDecoder(t reflect.Type) check {
	parts := func(*walk) bool { return false }
	if t.Kind() == reflect.Struct {
		parts = c.fields(t)
	}
	unmarshal := func(text []byte) (err error) {
		defer recoverAs(&err)
		return reflect.New(t).Interface().(json.Unmarshaler).UnmarshalJSON(text)
	}
	return func(w *walk) bool {
		start := w.Cursor
		if unmarshal(w.Value()) == nil {
			return true
		}
		w.Cursor = start
		parts(w)
		return false
	}
}

func (c compiler) fields(t reflect.Type) check {
	byName := map[string]check{}
	for _, f := range jsonfield.Of(t) {
		_, settable := f.Ensure(reflect.New(t).Elem())
		if settable && !f.Quoted && t.FieldByIndex(f.Index).IsExported() {
			byName[f.Name] = c.check(f.Type)
		} else {
			byName[f.Name] = byDecoder(t, "{"+jsontree.Text(f.Name)+":", "}")
		}
	}
	return members(func(name []byte) check { return byName[string(name)] })
}

func orNull(c check) check {
	return func(w *walk) bool {
		if w.Peek() == 'n' {
			w.Value()
			return true
		}
		return c(w)
	}
}

// members checks an object. It skips a member for which checkFor returns nil.
func members(checkFor func(name []byte) check) check {
	return func(w *walk) bool {
		if !w.Enter('{') {
			return false
		}
		for w.More() {
			name := jsonscan.Unquote(w.Value())
			if c := checkFor(name); c == nil {
				w.Value()
			} else if !c(w) {
				w.fault = append(w.fault, jsontree.Field(string(name)))
				return false
			}
		}
		return true
	}
}

func items(c check) check {
	return func(w *walk) bool {
		if !w.Enter('[') {
			return false
		}
		for i := 0; w.More(); i++ {
			if !c(w) {
				w.fault = append(w.fault, jsontree.Index(i))
				return false
			}
		}
		return true
	}
}
