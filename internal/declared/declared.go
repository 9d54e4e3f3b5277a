// Package declared writes the JSON of what a Go value declares.
package declared

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
)

// Append appends the JSON of v. It differs from encoding/json in a struct's fields:
//
//   - An optional one is left out if it is zero, be it a struct such as resources or targetPort.
//   - One that would be null is left out.
//   - An empty list or map that is not nil is written, except in object metadata.
func Append(out []byte, v any) ([]byte, error) {
	e := encoder{out: out}
	e.value(reflect.ValueOf(v), 0)
	return e.out, e.err
}

// Tree returns what [Append] writes, decoded.
func Tree(v any) (any, error) {
	text, err := Append(nil, v)
	if err != nil {
		return nil, err
	}
	return jsontree.Decode(text)
}

type encoder struct {
	out []byte
	err error
}

var opaqueTypes sync.Map // reflect.Type to bool

// isOpaque reports whether a type's JSON is not that of its parts. Asking the type is slow.
func isOpaque(t reflect.Type) bool {
	opaque, ok := opaqueTypes.Load(t)
	if !ok {
		opaque = jsonedit.EncodesItself(t) || t == reflect.TypeFor[json.Number]() ||
			t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
		opaqueTypes.Store(t, opaque)
	}
	return opaque.(bool)
}

func (e *encoder) value(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case e.err != nil:
	case !v.IsValid():
		e.out = append(e.out, "null"...)
	case depth > manifest.MaxDepth:
		e.err = fmt.Errorf("%s is circular, or nested deeper than %d levels", v.Type(), manifest.MaxDepth)
	case kind == reflect.Pointer:
		e.value(v.Elem(), depth+1)
	case kind == reflect.Interface:
		e.value(v.Elem(), depth)
	case isOpaque(v.Type()):
		e.marshal(v)
	case kind == reflect.String:
		e.text(v.String())
	case kind == reflect.Bool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case v.CanInt():
		e.out = strconv.AppendInt(e.out, v.Int(), 10)
	case kind == reflect.Struct:
		e.fields(v, depth+1)
	case kind == reflect.Map && !v.IsNil():
		e.entries(v, depth+1)
	case kind == reflect.Slice && !v.IsNil():
		e.out = append(e.out, '[')
		for i := range v.Len() {
			e.comma()
			e.value(v.Index(i), depth+1)
		}
		e.out = append(e.out, ']')
	default:
		e.marshal(v)
	}
}

// marshal goes through a pointer, which has all the methods of v. It points to a copy,
// since a Quantity writes to itself as it is encoded.
func (e *encoder) marshal(v reflect.Value) {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	var text []byte
	text, e.err = json.Marshal(p.Interface())
	e.out = append(e.out, text...)
}

func (e *encoder) text(s string) {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			e.out = append(e.out, jsontree.Text(s)...)
			return
		}
	}
	e.out = append(append(append(e.out, '"'), s...), '"')
}

func (e *encoder) comma() {
	if last := e.out[len(e.out)-1]; last != '{' && last != '[' {
		e.out = append(e.out, ',')
	}
}

func (e *encoder) name(name string) {
	e.comma()
	e.text(name)
	e.out = append(e.out, ':')
}

func (e *encoder) fields(v reflect.Value, depth int) {
	e.out = append(e.out, '{')
	fields := jsonfield.Of(v.Type())
	for i := range fields {
		f := &fields[i]
		value, err := v.FieldByIndexErr(f.Index)
		if err != nil || (f.OmitEmpty || f.OmitZero) && value.IsZero() {
			continue
		}
		if kind := value.Kind(); (kind == reflect.Map || kind == reflect.Slice) && value.Len() == 0 &&
			f.Owner == reflect.TypeFor[metav1.ObjectMeta]() {
			continue
		}
		before := len(e.out)
		e.name(f.Name)
		start := len(e.out)
		if e.value(value, depth); string(e.out[start:]) == "null" {
			e.out = e.out[:before]
		} else if f.Quoted && !isOpaque(reflect.Indirect(value).Type()) {
			e.out = append(e.out[:start], jsontree.Text(string(e.out[start:]))...)
		}
	}
	e.out = append(e.out, '}')
}

func (e *encoder) entries(v reflect.Value, depth int) {
	type entry struct {
		name  string
		value reflect.Value
	}
	if v.Type().Key().Kind() != reflect.String {
		if _, e.err = json.Marshal(reflect.MakeMap(v.Type()).Interface()); e.err != nil {
			return // JSON has no such keys
		}
	}
	entries := make([]entry, 0, v.Len())
	for it := v.MapRange(); it.Next(); {
		entries = append(entries, entry{jsonedit.KeyName(it.Key()), it.Value()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	e.out = append(e.out, '{')
	for _, entry := range entries {
		e.name(entry.name)
		e.value(entry.value, depth)
	}
	e.out = append(e.out, '}')
}
