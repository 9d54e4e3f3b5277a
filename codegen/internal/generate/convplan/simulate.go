package convplan

import (
	"go/types"
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// A simulation does to JSON what the generated code does to Go values, in one
// direction. It runs no hook, and never changes a value that it is given.
type simulation struct {
	api  *model.API
	from Side
}

// usersResult stands in a simulation's result for what a function of the user's returns.
type usersResult struct{}

// convert takes and may return server.Absent.
func (m simulation) convert(s *Step, v server.Value) server.Value {
	items, isList := v.([]any)
	members, _ := v.(map[string]any)
	switch {
	case v == server.Absent || v == nil:
		return server.Absent
	case s.Op == Via:
		return usersResult{}
	case s.Op == Values:
		if v, ok := s.Convert(m.from, v); ok {
			return v
		}
		return server.Absent
	case s.Op == Object:
		return m.object(s.Pair, members)
	case s.Op == First && s.List == m.from:
		return m.convert(s.Elem, append(slices.Clip(items), server.Absent)[0])
	case s.Op == First:
		if item := m.convert(s.Elem, v); item != server.Absent {
			return []any{item}
		}
		return server.Absent
	case s.Op == Keyed && s.List == m.from:
		return m.listToMap(s, items)
	case s.Op == Keyed:
		return m.mapToList(s, members)
	case s.Op == Each && isList:
		list := []any{}
		for _, item := range items {
			if item = m.convert(s.Elem, item); item != server.Absent {
				list = append(list, item)
			}
		}
		return list
	case s.Op == Each:
		object := map[string]any{}
		for key, member := range members {
			put(object, []string{key}, m.convert(s.Elem, member))
		}
		return object
	}
	return v
}

func (m simulation) object(p *Pair, in map[string]any) map[string]any {
	out, to := map[string]any{}, m.from.Other()
	// A move into a struct follows whatever fills that struct.
	byDepth := func(a, b *Link) int { return len(jsonNames(a.Paths[to])) - len(jsonNames(b.Paths[to])) }
	for _, l := range slices.SortedStableFunc(slices.Values(p.Links), byDepth) {
		v, t := get(in, jsonNames(l.Paths[m.from])), l.Paths[m.from].Last().Type()
		if m.api.IsObject(t) && model.IsPointer(l.Paths[to].Last().Type()) &&
			server.Equal(v, m.written(t, map[string]any{})) {
			continue // a zero struct makes no pointer
		}
		put(out, jsonNames(l.Paths[to]), m.convert(l.Step, v))
	}
	for _, j := range p.Joins {
		if slices.ContainsFunc(j.Paths[m.from], func(path model.Path) bool {
			return get(in, jsonNames(path)) != server.Absent
		}) {
			for _, path := range j.Paths[to] {
				put(out, jsonNames(path), usersResult{})
			}
		}
	}
	return out
}

func (m simulation) listToMap(s *Step, items []any) map[string]any {
	object := map[string]any{}
	for _, item := range items {
		if key, ok := get(item, jsonNames(s.Key)).(string); ok && object[key] == nil {
			put(object, []string{key}, m.convert(s.Elem, get(item, jsonNames(s.Value))))
		}
	}
	return object
}

func (m simulation) mapToList(s *Step, members map[string]any) []any {
	list := []any{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		item, v := map[string]any{}, m.convert(s.Elem, members[key])
		if s.Value != nil {
			put(item, jsonNames(s.Value), v)
		} else if object, ok := v.(map[string]any); ok {
			item = maps.Clone(object)
		}
		put(item, jsonNames(s.Key), key)
		list = append(list, item)
	}
	return list
}

// written returns what encoding/json writes for a t that has read v.
func (m simulation) written(t types.Type, v server.Value) server.Value {
	t = model.Deref(t)
	switch v := v.(type) {
	case []any:
		list := slices.Clone(v)
		for i := 0; i < len(list) && isList(t); i++ {
			list[i] = m.written(model.Elem(t), list[i])
		}
		return list
	case map[string]any:
		object := maps.Clone(v)
		switch {
		case model.Marshals(t) || model.IsMeta(t):
		case model.IsMap(t):
			for key, member := range v {
				object[key] = m.written(model.Elem(t), member)
			}
		case m.api.IsObject(t):
			for _, path := range m.api.Properties(t) {
				if behindPointer := slices.ContainsFunc(path[:len(path)-1], isPointerField); !behindPointer ||
					v[path.Last().JSON] != nil {
					delete(object, path.Last().JSON)
					put(object, jsonNames(path), m.writtenField(path.Last(), get(v, jsonNames(path))))
				}
			}
		}
		return object
	}
	return v
}

func isPointerField(f *model.Field) bool { return model.IsPointer(f.Type()) }

func (m simulation) writtenField(f *model.Field, v server.Value) server.Value {
	t, zero := f.Type(), server.Absent
	switch known := model.KnownType(t); {
	case v == usersResult{}:
		return v
	case known != nil && known.Zero != nil:
		zero = known.Zero
	case model.IsNilable(t) || model.Marshals(t):
	case m.api.IsObject(t):
		zero = m.written(t, map[string]any{})
	case model.IsBasic(t):
		zero = zeroOf(t)
	}
	if v = m.written(t, v); v == server.Absent || v == nil {
		v = zero
	}
	if text := server.JSON(v); zero != server.Absent && f.OmitsZero() && text == server.JSON(zero) ||
		dropsEmpty(model.Path{f}) && (text == "[]" || text == "{}") {
		return server.Absent
	}
	return v
}

// zeroOf returns the zero of a basic type, or the empty list or object.
func zeroOf(t types.Type) server.Value {
	switch {
	case isList(t):
		return []any{}
	case !model.IsBasic(t):
		return map[string]any{}
	case kind(t) == types.Bool:
		return false
	case kind(t) == types.String:
		return ""
	}
	return int64(0)
}

// get returns the member at the end of the names, or server.Absent.
func get(v server.Value, names []string) server.Value {
	for _, name := range names {
		object, _ := v.(map[string]any)
		var set bool
		if v, set = object[name]; !set {
			return server.Absent
		}
	}
	return v
}

// put sets a member unless v is server.Absent. The objects on the way are made, or copied.
func put(object map[string]any, names []string, v server.Value) {
	if v == server.Absent {
		return
	}
	for _, name := range names[:len(names)-1] {
		inner := map[string]any{}
		if old, ok := object[name].(map[string]any); ok {
			maps.Copy(inner, old)
		}
		object[name], object = inner, inner
	}
	object[names[len(names)-1]] = v
}

// sources returns the places of a value that decide what is read at a place of
// the converted one, and whether that finds there just what the value has.
func (m simulation) sources(s *Step, read server.Read) (paths []server.Path, unchanged bool) {
	below := func(prefix server.Path, s *Step, steps int) bool {
		inner, unchanged := m.sources(s, server.Read{Path: read.Path[steps:], Presence: read.Presence})
		for _, path := range inner {
			paths = append(paths, prefix.With(path...))
		}
		return unchanged
	}
	switch {
	case s.Op == Copy || s.Op == Cast:
		return []server.Path{read.Path}, true
	case len(read.Path) == 0:
		return []server.Path{nil}, read.Presence && s.Op != Via && !s.MayUnset(m.from)
	case s.Op == Each:
		unchanged = below(read.Path[:1], s.Elem, 1)
		return paths, unchanged
	case s.Op != Object:
		return []server.Path{nil}, false
	}
	to := m.from.Other()
	if field := m.api.Property(s.Pair.Types[to], read.Path[0].Name); field != nil && isMetadata(field) {
		return []server.Path{read.Path}, true
	}
	unchanged = true
	for _, l := range s.Pair.Links {
		source, target := stepsOf(l.Paths[m.from]), stepsOf(l.Paths[to])
		if read.Path.HasPrefix(target) {
			unchanged = below(source, l.Step, len(target)) && unchanged && slices.Equal(source, target)
		} else if target.HasPrefix(read.Path) {
			paths, unchanged = append(paths, source), false
		}
	}
	for _, j := range s.Pair.Joins {
		if slices.ContainsFunc(j.Paths[to], func(path model.Path) bool { return overlap(stepsOf(path), read.Path) }) {
			for _, path := range j.Paths[m.from] {
				paths, unchanged = append(paths, stepsOf(path)), false
			}
		}
	}
	// What has no source is never set, so its namesake must not be either.
	return paths, unchanged && (paths != nil || m.api.Property(s.Pair.Types[m.from], read.Path[0].Name) == nil)
}

func stepsOf(path model.Path) (steps server.Path) {
	for _, name := range jsonNames(path) {
		steps = append(steps, server.Step{Name: name})
	}
	return steps
}

func overlap(a, b server.Path) bool { return a.HasPrefix(b) || b.HasPrefix(a) }
