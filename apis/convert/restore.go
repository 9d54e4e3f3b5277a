package convert

import (
	"cmp"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// restore applies sorted entries to a whole object, fresh from plain
// conversion, and returns those that took effect. The rest are dropped: their
// place is gone, a client has changed it, or they do not fit the type.
func restore(root reflect.Value, hints map[string]Field, entries []entry) []entry {
	if len(entries) == 0 {
		return nil
	}
	r := restorer{hints: hints, applied: make([]entry, 0, len(entries))}
	r.fields(root, group{entries, 0})
	slices.SortFunc(r.applied, func(a, b entry) int { return comparePaths(a.path, b.path) })
	return r.applied
}

type restorer struct {
	hints   map[string]Field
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
		if name, err := url.PathUnescape(escaped); err == nil && !yield(name, group{rest[:n], g.offset + len(escaped) + 1}) {
			return
		}
		rest = rest[n:]
	}
}

// value restores what belongs at and below the settable v, and reports whether
// v is set afterwards. present says whether it is now.
func (r *restorer) value(v reflect.Value, present bool, g group, hint Field) bool {
	e, hasOwn, below := g.own()
	created := false
	if hasOwn {
		current := v
		if !present {
			current = reflect.Value{}
		}
		if e.guard == guardOf(current) && decodeInto(v, e.value) {
			r.applied = append(r.applied, e)
			created, present = !present, e.value != ""
		}
	}
	if len(below.entries) == 0 {
		return present
	}
	if !present && hint.Implied && v.Kind() == reflect.Pointer {
		before, fresh := len(r.applied), reflect.New(v.Type().Elem())
		if r.fields(fresh.Elem(), below); len(r.applied) > before {
			v.Set(fresh)
			return true
		}
	}
	if target := indirect(v); present && !isNull(target) {
		switch shapeOf(v.Type()) {
		case object:
			r.fields(target, below)
		case dictionary:
			r.dictionary(target, below)
		case list:
			if created {
				r.newItems(target, below)
			} else {
				r.items(target, below, hint)
			}
		}
	}
	return present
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

func (r *restorer) fields(v reflect.Value, g group) {
	if v.Kind() != reflect.Struct {
		return
	}
	for name, child := range g.children {
		f, ok := jsonfield.ByName(v.Type(), name)
		if !ok || g.offset == 0 && isMetadata(name) {
			continue
		}
		present := member(v, &f).IsValid()
		if target, ok := f.In(v); ok {
			r.value(target, present, child, hintFor(r.hints, f))
			continue
		}
		// The field is behind a nil inline pointer, which only a value may bring to life.
		fresh := reflect.New(f.Type).Elem()
		if r.value(fresh, isPlainStruct(f.Type), child, hintFor(r.hints, f)); !fresh.IsZero() {
			if target, ok := f.Ensure(v); ok {
				target.Set(fresh)
			}
		}
	}
}

func (r *restorer) dictionary(m reflect.Value, g group) {
	for name, child := range g.children {
		key := reflect.ValueOf(name).Convert(m.Type().Key())
		v, old := reflect.New(m.Type().Elem()).Elem(), m.MapIndex(key)
		if old.IsValid() {
			v.Set(old)
		}
		if !r.value(v, old.IsValid(), child, Field{}) {
			v = reflect.Value{} // deletes
		}
		m.SetMapIndex(key, v)
	}
}

func (r *restorer) items(items reflect.Value, g group, hint Field) {
	// Every name is worked out before any item changes.
	index := make(map[string]int, items.Len())
	for name := range g.children {
		index[name] = -1
	}
	find := func(names []string) {
		for i, name := range names {
			if index[name] < 0 { // the first of several with one key
				index[name] = i
			}
		}
	}
	uses := func(prefix string) bool {
		return slices.ContainsFunc(g.entries, func(e entry) bool { return strings.HasPrefix(e.path[g.offset:], prefix) })
	}
	if uses(byContent) {
		find(contentSteps(items))
	}
	if uses(byKey) {
		names := make([]string, items.Len())
		for i := range names {
			names[i] = keyStep(items.Index(i), hint.Keys)
		}
		find(names)
	}
	for name, child := range g.children {
		if i := index[name]; i >= 0 {
			r.value(items.Index(i), true, child, Field{})
		}
	}
}

// newItems fills a list that only the stash holds.
func (r *restorer) newItems(items reflect.Value, g group) {
	type placed struct {
		position int
		item     reflect.Value
	}
	var found []placed
	for _, child := range g.children {
		e, _, below := child.own()
		text, isNew := strings.CutPrefix(e.guard, guardNewItem)
		position, err := strconv.Atoi(text)
		item := reflect.New(items.Type().Elem()).Elem()
		if !isNew || err != nil || e.value == "" || !decodeInto(item, e.value) {
			continue
		}
		r.applied = append(r.applied, e)
		r.fields(indirect(item), below)
		found = append(found, placed{position, item})
	}
	slices.SortStableFunc(found, func(a, b placed) int { return cmp.Compare(a.position, b.position) })
	for _, p := range found {
		items.Set(reflect.Append(items, p.item))
	}
}
