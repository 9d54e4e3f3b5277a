// Package jsonfield lists the fields of a struct as encoding/json sees them.
package jsonfield

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A Field is one member of a struct's JSON object.
type Field struct {
	Name      string
	Index     []int        // for reflect.Value.FieldByIndex; it may cross embedded pointers
	Type      reflect.Type // as declared
	Owner     reflect.Type // the struct that declares it, which may be an embedded one
	GoName    string
	Tagged    bool // the name comes from a json tag
	OmitEmpty bool
	OmitZero  bool
	Quoted    bool // the "string" option
}

// In returns the field of the struct v, or false if it lies behind a nil
// embedded pointer.
func (f Field) In(v reflect.Value) (reflect.Value, bool) {
	field, err := v.FieldByIndexErr(f.Index)
	return field, err == nil
}

// Ensure returns the field of the addressable struct v, allocating embedded
// pointers on the way. It returns false if one of those is nil and unexported.
func (f Field) Ensure(v reflect.Value) (reflect.Value, bool) {
	for _, i := range f.Index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				if !v.CanSet() {
					return reflect.Value{}, false
				}
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v, true
}

// Of returns the fields that encoding/json reads and writes for the struct
// type t, in declaration order. The result is shared: do not change it.
func Of(t reflect.Type) []Field { return lookup(t).visible }

// Hidden returns the fields that encoding/json ignores because another field
// of t has the same JSON name. The result is shared: do not change it.
func Hidden(t reflect.Type) []Field { return lookup(t).hidden }

// ByName returns the field of t with exactly that JSON name.
func ByName(t reflect.Type, name string) (Field, bool) {
	f, ok := lookup(t).byName[name]
	return f, ok
}

type fields struct {
	visible, hidden []Field
	byName          map[string]Field
}

var cache sync.Map // reflect.Type to *fields

func lookup(t reflect.Type) *fields {
	if cached, ok := cache.Load(t); ok {
		return cached.(*fields)
	}
	all := collect(t, nil, nil)
	rivals := map[string][]Field{}
	for _, f := range all {
		rivals[f.Name] = append(rivals[f.Name], f)
	}
	fs := &fields{byName: map[string]Field{}}
	for _, f := range all {
		if slices.ContainsFunc(rivals[f.Name], f.yieldsTo) {
			fs.hidden = append(fs.hidden, f)
			continue
		}
		fs.visible = append(fs.visible, f)
		fs.byName[f.Name] = f
	}
	cache.Store(t, fs)
	return fs
}

// yieldsTo reports whether a field of the same name hides f: the shallower
// wins, then the tagged one, and in a tie both lose.
func (f Field) yieldsTo(other Field) bool {
	if len(other.Index) != len(f.Index) {
		return len(other.Index) < len(f.Index)
	}
	return !slices.Equal(other.Index, f.Index) && (other.Tagged || !f.Tagged)
}

func collect(t reflect.Type, index []int, outer []reflect.Type) []Field {
	if slices.Contains(outer, t) {
		return nil
	}
	var out []Field
	for i := range t.NumField() {
		sf := t.Field(i)
		base := sf.Type
		if base.Kind() == reflect.Pointer && base.Name() == "" {
			base = base.Elem()
		}
		embedded := sf.Anonymous && base.Kind() == reflect.Struct
		tag := sf.Tag.Get("json")
		if tag == "-" || !sf.IsExported() && !embedded {
			continue
		}
		parts := strings.Split(tag, ",")
		name, options := parts[0], parts[1:]
		if strings.ContainsFunc(name, illegalInName) {
			name = ""
		}
		at := append(slices.Clip(index), i)
		if embedded && name == "" {
			out = append(out, collect(base, at, append(outer, t))...)
			continue
		}
		f := Field{
			Name: name, Index: at, Type: sf.Type, Owner: t, GoName: sf.Name, Tagged: name != "",
			OmitEmpty: slices.Contains(options, "omitempty"),
			OmitZero:  slices.Contains(options, "omitzero"),
			Quoted:    slices.Contains(options, "string") && quotable(base.Kind()),
		}
		if !f.Tagged {
			f.Name = sf.Name
		}
		out = append(out, f)
	}
	return out
}

func illegalInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
}

func quotable(k reflect.Kind) bool {
	return k == reflect.String || reflect.Bool <= k && k <= reflect.Float64
}
