// Package alias finds the memory that two Go values share.
package alias

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// A span is a range of memory that a pointer, slice or map leads to.
type span struct{ start, end uintptr }

// Shared returns the outermost paths at which source has memory that other can
// reach too. Neighbours in one allocated block are not shared.
func Shared(kind fieldtree.Version, source, other any, what string) []compare.Loss {
	var spans []span
	w := memoryWalker{kind: kind, visit: func(s span, _ jsontree.Path) bool {
		spans = append(spans, s)
		return true
	}}
	w.walk(reflect.ValueOf(other), false, 0)
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(spans); i++ {
		spans[i].end = max(spans[i].end, spans[i-1].end)
	}
	var losses []compare.Loss
	w.visit = func(s span, path jsontree.Path) bool {
		i, _ := slices.BinarySearchFunc(spans, s.end,
			func(e span, end uintptr) int { return cmp.Compare(e.start, end) })
		if i == 0 || spans[i-1].end <= s.start {
			return true
		}
		losses = append(losses,
			compare.Loss{Fault: compare.Aliased, Path: slices.Clone(path), Got: what + " shares this memory"})
		return false
	}
	w.within = func(s span, path jsontree.Path) bool {
		// other may point at a field of the source rather than at what it points to.
		_, found := slices.BinarySearchFunc(spans, s.start,
			func(e span, start uintptr) int { return cmp.Compare(e.start, start) })
		if found {
			losses = append(losses,
				compare.Loss{Fault: compare.Aliased, Path: slices.Clone(path), Got: what + " points into the original"})
		}
		return !found
	}
	w.walk(reflect.ValueOf(source), false, 0)
	return losses
}

type memoryWalker struct {
	kind fieldtree.Version
	// visit sees the start of each allocation, and within each field that lies
	// inside one. Both say whether to go on below.
	visit, within func(span, jsontree.Path) bool
	path          jsontree.Path
}

// maxDepth ends the walk in a value that points to itself.
const maxDepth = 500

// walk stops extending the path once it is inside a type that hides its fields.
func (w *memoryWalker) walk(v reflect.Value, opaque bool, depth int) {
	if depth > maxDepth {
		return
	}
	below := func(step jsontree.Step, v reflect.Value) {
		if opaque {
			w.walk(v, true, depth+1)
			return
		}
		w.path = append(w.path, step)
		// A plain struct has the address of its first field, which is the better one to name.
		isPlainStruct := v.Kind() == reflect.Struct && !gotype.HasOwnEncoding(v.Type())
		canBePointedAt := step.Kind == jsontree.FieldStep && v.CanAddr() && v.Type().Size() > 0 && !isPlainStruct
		if w.within == nil || !canBePointedAt || w.within(span{start: v.UnsafeAddr()}, w.path) {
			w.walk(v, false, depth+1)
		}
		w.path = w.path[:len(w.path)-1]
	}
	// Looking for a pointer into the source is left to within, which can name
	// the field, so of the source's allocations only the first byte counts.
	reach := func(size uintptr) bool {
		if size == 0 {
			return true
		}
		if w.within != nil {
			size = 1
		}
		return w.visit(span{v.Pointer(), v.Pointer() + size}, w.path)
	}
	switch v.Kind() {
	case reflect.Interface:
		w.walk(v.Elem(), true, depth+1)
	case reflect.Pointer:
		if !v.IsNil() && reach(v.Type().Elem().Size()) {
			w.walk(v.Elem(), opaque, depth+1)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Array || reach(uintptr(v.Cap())*v.Type().Elem().Size()) && !gotype.IsBytes(v.Type()) {
			for i := range v.Len() {
				below(jsontree.Index(i), v.Index(i))
			}
		}
	case reflect.Map:
		if !v.IsNil() && reach(1) {
			for entry := v.MapRange(); entry.Next(); {
				below(jsontree.Key(""), entry.Value())
			}
		}
	case reflect.Struct:
		t := v.Type()
		hasJSONFields := !opaque && (!gotype.HasOwnEncoding(t) || depth == 1 || gotype.ShowsFields(t))
		if hasJSONFields {
			for _, f := range jsonfield.Of(t) {
				if field, ok := f.In(v); ok {
					below(jsontree.Field(f.Name), field)
				}
			}
			if !gotype.HasOwnEncoding(t) {
				return
			}
		}
		// Other people's private fields may share what never changes, as a time its zone.
		own := !w.kind.IsForeign(t)
		for i := range t.NumField() {
			f := t.Field(i)
			if walked := hasJSONFields && f.IsExported() && f.Tag.Get("json") != "-"; !walked &&
				(f.IsExported() || own) {
				w.walk(v.Field(i), true, depth+1)
			}
		}
	}
}
