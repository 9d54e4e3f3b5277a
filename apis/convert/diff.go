package convert

import (
	"bytes"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// noCollapse is the depth for diff at which no subtree is stashed whole for its size.
const noCollapse = math.MaxInt

// diff returns the entries that turn back, a whole object after a trip through
// the other version, into source. A value that back lacks, and whose path has at
// least collapseAt steps, gets one entry for all its parts.
func diff(source, back reflect.Value, h hints, collapseAt int) ([]entry, error) {
	d := differ{hints: h, collapseAt: collapseAt, path: make([]step, 0, 8)}
	d.rebuilt = h.root.Rebuilt
	d.fields(source, back, h.root)
	return d.entries, d.err
}

// differ walks two values of one type. The invalid value stands for unset.
type differ struct {
	hints      hints
	collapseAt int

	path []step
	inherited

	entries []entry
	err     error
}

// inherited is what holds for a value because of the values around it, or itself.
type inherited struct {
	atomic  bool // server-side apply cannot address its parts
	rebuilt bool // its lists may come back in another order
}

// step is a name, or else an item whose name is worked out only if it is needed.
type step struct {
	name  string
	list  *namedList
	index int
}

type namedList struct {
	items reflect.Value
	field Field
	steps []string
}

func (l *namedList) step(i int) string {
	if l.steps == nil {
		l.steps = itemSteps(l.items, l.field)
	}
	return l.steps[i]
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
		} else {
			path.WriteString(s.list.step(s.index))
		}
	}
	d.entries = append(d.entries, entry{path.String(), guard, value})
}

func (d *differ) encode(v reflect.Value) string {
	text, err := encode(v)
	if err != nil && d.err == nil {
		d.err = fmt.Errorf("cannot stash a %s: %w", v.Type(), err)
	}
	return string(text)
}

// takesWhole reports whether the current value, if back lacks it, gets one entry for all its parts.
func (d *differ) takesWhole() bool { return d.atomic || len(d.path) >= d.collapseAt }

// enter takes on what the place of a value says, and returns what held before.
func (d *differ) enter(p *pathNode, s shape) inherited {
	outer, f := d.inherited, p.field()
	isPlainList := s == list && !f.Set && len(f.Keys) == 0
	d.atomic, d.rebuilt = d.atomic || f.Atomic || isPlainList, d.rebuilt || f.Rebuilt || f.First
	return outer
}

func (d *differ) value(source, back reflect.Value, p *pathNode) {
	if !source.IsValid() {
		if back.IsValid() {
			d.add(guardOf(back), "")
		}
		return
	}
	a, b := indirect(source), indirect(back)
	s := shapeOf(source.Type())
	if s == leaf || isNull(a) || back.IsValid() && isNull(b) {
		d.whole(source, back)
		return
	}
	outer := d.enter(p, s)
	// A client's edit can bring these to life, and an entry for the whole would then not apply.
	mayAppear := p != nil && (p.Implied || p.Rebuilt)
	switch {
	case s == list:
		d.list(a, b, p)
	case !b.IsValid() && d.takesWhole() && !mayAppear:
		d.whole(source, back)
	default:
		if !b.IsValid() {
			d.add(guardUnset, "{}")
		}
		if s == object {
			d.fields(a, b, p)
		} else {
			d.dictionary(a, b, p.step(anyItem))
		}
	}
	d.inherited = outer
}

// isNull reports whether an item or a map's value, pointers followed, is JSON's null.
func isNull(v reflect.Value) bool {
	return !v.IsValid() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil()
}

func (d *differ) whole(source, back reflect.Value) {
	if !back.IsValid() || !same(source, back) {
		d.add(guardOf(back), d.encode(source))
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

func (d *differ) fields(source, back reflect.Value, p *pathNode) {
	fields, before := jsonfield.Of(source.Type()), len(d.entries)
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
		if inner := p.step(f.Name); a.IsValid() && isPlainStruct(f.Type) {
			outer := d.enter(inner, object)
			d.fields(a, b, inner)
			d.inherited = outer
		} else {
			d.value(a, b, inner)
		}
		d.pop()
	}
	if p != nil && p.Item && back.IsValid() && len(d.entries) > before {
		d.push(step{name: identityStep})
		d.add(identityOf(back, p.Field), d.hints.restOf(p.Of))
		d.pop()
	}
}

func (d *differ) dictionary(source, back reflect.Value, values *pathNode) {
	for entries := source.MapRange(); entries.Next(); {
		key := entries.Key()
		var other reflect.Value
		if back.IsValid() {
			other = back.MapIndex(key)
		}
		d.push(step{name: key.String()})
		d.value(entries.Value(), other, values)
		d.pop()
	}
	if !back.IsValid() {
		return
	}
	for entries := back.MapRange(); entries.Next(); {
		if key := entries.Key(); !source.MapIndex(key).IsValid() {
			d.push(step{name: key.String()})
			d.value(reflect.Value{}, entries.Value(), values)
			d.pop()
		}
	}
}
