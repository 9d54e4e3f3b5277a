package convert

import (
	"net/url"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// restore applies sorted entries to a whole object, fresh from plain
// conversion, and returns those that took effect. The rest are dropped: their
// place is gone, a client has changed it, or they do not fit the type.
func restore(root reflect.Value, h hints, entries []entry) []entry {
	if len(entries) == 0 {
		return nil
	}
	r := restorer{hints: h, applied: make([]entry, 0, len(entries))}
	r.fields(root, group{entries, 0}, h.root)
	slices.SortFunc(r.applied, func(a, b entry) int { return comparePaths(a.path, b.path) })
	return r.applied
}

type restorer struct {
	hints   hints
	applied []entry
}

// group is the sorted entries at and below one place.
type group struct {
	entries []entry
	offset  int // where, in their paths, the step below that place starts
}

// own takes the entry of the place itself, if it has one.
func (g group) own() (e entry, ok bool, below group) {
	if len(g.entries[0].path) < g.offset {
		return g.entries[0], true, group{g.entries[1:], g.offset}
	}
	return entry{}, false, g
}

// children yields each next step with its entries.
func (g group) children(yield func(string, group) bool) {
	stepOf := func(e entry) string {
		name, _, _ := strings.Cut(e.path[g.offset:], "/")
		return name
	}
	for rest := g.entries; len(rest) > 0; {
		escaped, n := stepOf(rest[0]), 1
		for n < len(rest) && stepOf(rest[n]) == escaped {
			n++
		}
		if name, err := url.PathUnescape(escaped); err == nil &&
			!yield(name, group{rest[:n], g.offset + len(escaped) + 1}) {
			return
		}
		rest = rest[n:]
	}
}

// isAnotherItem reports whether a client of the other version has put another item first.
func (r *restorer) isAnotherItem(item reflect.Value, g group, f Field) bool {
	for name, child := range g.children {
		if name == identityStep {
			e := child.entries[0]
			return e.guard != identityOf(item, f) && (e.value == "" || e.value != r.hints.restOf(f.Of))
		}
	}
	return false
}

// value restores what belongs at and below the settable v, and reports whether
// v is set afterwards. present says whether it is now.
func (r *restorer) value(v reflect.Value, present bool, g group, p *pathNode) bool {
	e, hasOwn, below := g.own()
	if hasOwn {
		current := v
		if !present {
			current = reflect.Value{}
		}
		if e.guard == guardOf(current) && decodeInto(v, e.value) {
			r.applied = append(r.applied, e)
			present = e.value != ""
		}
	}
	if len(below.entries) == 0 {
		return present
	}
	if present {
		r.parts(indirect(v), below, p)
		return true
	}
	// Nobody deleted a struct that only holds moved fields, or the items that a
	// conversion hides: the client saw neither.
	fresh, before := reflect.New(v.Type()).Elem(), len(r.applied)
	switch f := p.field(); {
	case f.Implied && v.Kind() == reflect.Pointer:
		fresh.Set(reflect.New(v.Type().Elem()))
		r.parts(fresh.Elem(), below, p)
		present = len(r.applied) > before
	case f.Rebuilt && !f.First && v.Kind() == reflect.Slice:
		r.items(fresh, below, p)
		present = fresh.Len() > 0
	}
	if present {
		v.Set(fresh)
	} else {
		r.applied = r.applied[:before]
	}
	return present
}

func (r *restorer) parts(v reflect.Value, g group, p *pathNode) {
	if isNull(v) {
		return
	}
	switch shapeOf(v.Type()) {
	case object:
		r.fields(v, g, p)
	case dictionary:
		r.dictionary(v, g, p.step(anyItem))
	case list:
		r.items(v, g, p)
	}
}

// decodeInto replaces v with the JSON text, or with its zero value if there is
// no text. If the text does not fit, v stays as it is.
func decodeInto(v reflect.Value, text string) bool {
	fresh := reflect.New(v.Type())
	if text != "" && kjson.UnmarshalCaseSensitivePreserveInts([]byte(text), fresh.Interface()) != nil {
		return false
	}
	v.Set(fresh.Elem())
	return true
}

func (r *restorer) fields(v reflect.Value, g group, p *pathNode) {
	if v.Kind() != reflect.Struct || p != nil && p.Item && r.isAnotherItem(v, g, p.Field) {
		return
	}
	for name, child := range g.children {
		f, ok := jsonfield.ByName(v.Type(), name)
		if !ok || g.offset == 0 && isMetadata(name) {
			continue
		}
		present := member(v, &f).IsValid()
		if target, ok := f.In(v); ok {
			r.value(target, present, child, p.step(f.Name))
			continue
		}
		// The field is behind a nil inline pointer, which only a value may bring to life.
		fresh := reflect.New(f.Type).Elem()
		if r.value(fresh, isPlainStruct(f.Type), child, p.step(f.Name)); !fresh.IsZero() {
			if target, ok := f.Ensure(v); ok {
				target.Set(fresh)
			}
		}
	}
}

func (r *restorer) dictionary(m reflect.Value, g group, values *pathNode) {
	for name, child := range g.children {
		key := reflect.ValueOf(name).Convert(m.Type().Key())
		v, old := reflect.New(m.Type().Elem()).Elem(), m.MapIndex(key)
		if old.IsValid() {
			v.Set(old)
		}
		if !r.value(v, old.IsValid(), child, values) {
			v = reflect.Value{} // deletes
		}
		m.SetMapIndex(key, v)
	}
}
