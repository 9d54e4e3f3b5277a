package convert

import (
	"bytes"
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// diff returns the entries that turn back, a whole object after a trip through
// the other version, into source.
func diff(source, back reflect.Value, hints map[string]Field) ([]entry, error) {
	d := differ{hints: hints, path: make([]step, 0, 8)}
	d.fields(source, back)
	return d.entries, d.err
}

// differ walks two values of one type. The invalid value stands for unset.
type differ struct {
	hints   map[string]Field
	path    []step
	entries []entry
	err     error
}

// step is a name, or else an item whose name is worked out only if it is needed.
type step struct {
	name  string
	list  *namedList
	index int
}

type namedList struct {
	items reflect.Value
	keys  []string
	steps []string
}

func (d *differ) push(s step) { d.path = append(d.path, s) }
func (d *differ) pop()        { d.path = d.path[:len(d.path)-1] }

func (d *differ) add(guard, value string) {
	var path strings.Builder
	path.Grow(64)
	for i, s := range d.path {
		if i > 0 {
			path.WriteByte('/')
		}
		if s.list == nil {
			path.WriteString(url.PathEscape(s.name))
			continue
		}
		if s.list.steps == nil {
			s.list.steps = itemSteps(s.list.items, s.list.keys)
		}
		path.WriteString(s.list.steps[s.index])
	}
	d.entries = append(d.entries, entry{path.String(), guard, value})
}

func (d *differ) addWhole(guard string, source reflect.Value) {
	text, err := encode(source)
	if err != nil && d.err == nil {
		d.err = fmt.Errorf("cannot stash a %s: %w", source.Type(), err)
	}
	d.add(guard, string(text))
}

func (d *differ) value(source, back reflect.Value, hint Field) {
	if !source.IsValid() {
		if back.IsValid() {
			d.add(guardOf(back), "")
		}
		return
	}
	a, b := indirect(source), indirect(back)
	s := shapeOf(source.Type())
	switch {
	case s == leaf || isNull(a) || back.IsValid() && isNull(b):
		d.whole(source, back)
	case s == list:
		d.list(a, b, hint)
	default:
		if !b.IsValid() {
			d.add(guardUnset, "{}")
		}
		if s == object {
			d.fields(a, b)
		} else {
			d.dictionary(a, b)
		}
	}
}

// isNull reports whether an item or a map's value, pointers followed, is JSON's null.
func isNull(v reflect.Value) bool {
	return !v.IsValid() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil()
}

func (d *differ) whole(source, back reflect.Value) {
	if !back.IsValid() || !same(source, back) {
		d.addWhole(guardOf(back), source)
	}
}

func same(a, b reflect.Value) bool {
	x, y := indirect(a), indirect(b)
	if !x.IsValid() || !y.IsValid() {
		return x.IsValid() == y.IsValid()
	}
	if k := x.Kind(); k <= reflect.Float64 || k == reflect.String {
		return x.Equal(y)
	}
	return reflect.DeepEqual(a.Interface(), b.Interface()) || bytes.Equal(canonical(a), canonical(b))
}

// member returns a field's value, or the invalid value if it is unset. A plain
// struct is never unset: it has only its fields to differ in.
func member(v reflect.Value, f *jsonfield.Field) reflect.Value {
	if v.IsValid() {
		if m, ok := f.In(v); ok && (isPlainStruct(f.Type) || !m.IsZero() && !omitsEmpty(m, f)) {
			return m
		}
	}
	return reflect.Value{}
}

// omitsEmpty reports whether JSON leaves out an empty list or map. Restoring it
// would only hide that loss from the stash.
func omitsEmpty(v reflect.Value, f *jsonfield.Field) bool {
	return f.OmitEmpty && (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

func isPlainStruct(t reflect.Type) bool { return t.Kind() == reflect.Struct && shapeOf(t) == object }

func (d *differ) fields(source, back reflect.Value) {
	fields := jsonfield.Of(source.Type())
	for i := range fields {
		f := &fields[i]
		if len(d.path) == 0 && isMetadata(f.Name) {
			continue
		}
		a, b := member(source, f), member(back, f)
		if !a.IsValid() && !b.IsValid() {
			continue
		}
		d.push(step{name: f.Name})
		switch {
		case a.IsValid() && isPlainStruct(f.Type):
			d.fields(a, b)
		case shapeOf(f.Type) == list:
			d.value(a, b, hintFor(d.hints, *f))
		default:
			d.value(a, b, Field{})
		}
		d.pop()
	}
}

func (d *differ) dictionary(source, back reflect.Value) {
	for entries := source.MapRange(); entries.Next(); {
		key := entries.Key()
		var other reflect.Value
		if back.IsValid() {
			other = back.MapIndex(key)
		}
		d.push(step{name: key.String()})
		d.value(entries.Value(), other, Field{})
		d.pop()
	}
	if !back.IsValid() {
		return
	}
	for entries := back.MapRange(); entries.Next(); {
		if key := entries.Key(); !source.MapIndex(key).IsValid() {
			d.push(step{name: key.String()})
			d.value(reflect.Value{}, entries.Value(), Field{})
			d.pop()
		}
	}
}

func (d *differ) list(source, back reflect.Value, hint Field) {
	switch {
	case !back.IsValid() && (hint.Set || len(hint.Keys) > 0):
		d.newItems(source, hint)
	case back.IsValid() && source.Len() == back.Len() && shapeOf(source.Type().Elem()) != leaf:
		// Items are named as the other version's clients see them.
		names := &namedList{items: back, keys: hint.Keys}
		for i := range source.Len() {
			d.push(step{list: names, index: i})
			d.value(source.Index(i), back.Index(i), Field{})
			d.pop()
		}
	default:
		d.whole(source, back)
	}
}

// newItems stashes a list that the other version lacks item by item, because
// server-side apply can remove only what has an annotation of its own.
func (d *differ) newItems(source reflect.Value, hint Field) {
	d.add(guardUnset, "[]")
	for i, name := range itemSteps(source, hint.Keys) {
		d.push(step{name: name})
		item, guard := indirect(source.Index(i)), guardNewItem+strconv.Itoa(i)
		if hint.Set || !item.IsValid() || shapeOf(item.Type()) != object {
			d.addWhole(guard, source.Index(i))
		} else {
			d.add(guard, "{}")
			d.fields(item, reflect.Value{})
		}
		d.pop()
	}
}
