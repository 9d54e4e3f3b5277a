// Package example makes small values that a schema allows: with the required
// members, the patterns and the CEL rules on their way. The server's code is
// asked about each, so what this package gets wrong is at worst not found.
package example

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Maker remembers the values that it has made. It is
// not safe for concurrent use. No method changes a value that it is given, and
// no caller may change one that it gets.
type Maker struct {
	// Preferred holds the value to try first at some places, such as one that a Go type decodes.
	Preferred map[*server.Schema]server.Value

	root             *server.Schema
	apiVersion, kind string
	values           map[*server.Schema]server.Value
	depth            int // of searches inside one another
	tries            int // left for them together
}

// NewMaker returns a Maker for the objects of one version of a kind, and their parts.
func NewMaker(root *server.Schema, apiVersion, kind string) *Maker {
	m := &Maker{
		root: root, apiVersion: apiVersion, kind: kind, Preferred: map[*server.Schema]server.Value{},
		values: map[*server.Schema]server.Value{},
	}
	m.Preferred[root.At(metadata, server.Step{Name: "name"})] = Name
	return m
}

// Name is what an object is called, where the schema lets it.
const Name = "example"

var metadata = server.Step{Name: "metadata"}

// Value returns a small legal value, other than a zero where it can. If it finds
// none, the value is merely of the right type.
func (m *Maker) Value(s *server.Schema) server.Value {
	if v, known := m.values[s]; known {
		return v
	}
	// What is remembered must not depend on how many tries the caller had left.
	depth, tries := m.depth, m.tries
	defer func() { m.depth, m.tries = depth, tries }()
	m.depth = 0
	legal := func(v server.Value) bool { return Legal(s, v) }
	candidates := m.plain(s, LimitsOf(s.Props))
	if !slices.ContainsFunc(candidates, legal) {
		candidates = append(m.Candidates(s, server.Mentions{}), "a")
	}
	m.values[s] = candidates[max(0, slices.IndexFunc(candidates, legal))]
	return m.values[s]
}

// Object returns a whole object that has v at the path, and whether the server would take it.
func (m *Maker) Object(path server.Path, v server.Value) (object map[string]any, legal bool) {
	v, _ = m.With(m.root, nil, path, v)
	object, _ = v.(map[string]any)
	return object, object != nil && m.root.Allows(object)
}

// With returns base, which may be nil, with v at the path. It adds or changes
// what else the objects and lists on the way need to be legal, and reports
// whether they are. v itself is taken on trust.
func (m *Maker) With(s *server.Schema, base server.Value, path server.Path, v server.Value) (server.Value, bool) {
	if len(path) == 0 {
		return v, true
	}
	out, ok := m.put(s, base, path, v)
	if !ok || s == nil {
		return out, ok
	}
	return m.repair(s, out, path)
}

// put is With without regard to the rules of s itself.
func (m *Maker) put(s *server.Schema, base server.Value, path server.Path, v server.Value) (_ server.Value, ok bool) {
	if len(path) == 0 {
		return v, true
	}
	step := path[0]
	if step.Into == server.List {
		list, _ := base.([]any)
		var first server.Value
		if len(list) > 0 {
			first, list = list[0], list[1:]
		}
		if first, ok = m.With(s.At(step), first, path[1:], v); first != server.Absent {
			list = append([]any{first}, list...)
		}
		return m.fillList(s, append([]any{}, list...), 0), ok
	}
	object := map[string]any{}
	if old, isObject := base.(map[string]any); isObject {
		object = maps.Clone(old)
	}
	if object[step.Name], ok = m.With(s.At(step), object[step.Name], path[1:], v); object[step.Name] == server.Absent {
		delete(object, step.Name)
	}
	return m.fillObject(s, object, step.Name, 0), ok
}

// fillList adds items until the list has so many, and as many as the schema demands.
func (m *Maker) fillList(s *server.Schema, list []any, size int) []any {
	if s == nil {
		return list
	}
	size = min(max(size, LimitsOf(s.Props).Items.Min), maxSize)
	if len(list) >= size {
		return list
	}
	item := cmp.Or(s.Inner(), server.Anything)
	var spare []server.Value
	identity := server.JSON
	if len(s.XListMapKeys) == 0 {
		spare = m.Distinct(item, size)
	} else {
		identity = func(v server.Value) (key string) {
			object, _ := item.Stored(v).(map[string]any)
			for _, name := range s.XListMapKeys {
				key += server.JSON(object[name])
			}
			return key
		}
		for _, name := range s.XListMapKeys {
			for _, key := range m.Distinct(cmp.Or(item.Member(name), server.Anything), size) {
				v, _ := m.With(item, nil, server.Path{{Name: name}}, key)
				spare = append(spare, v)
			}
		}
	}
	taken := map[string]bool{}
	for _, v := range list {
		taken[identity(v)] = true
	}
	for _, v := range spare {
		if len(list) < size && !taken[identity(v)] {
			list, taken[identity(v)] = append(list, v), true
		}
	}
	return append(list, slices.Repeat([]any{m.Value(item)}, size-len(list))...)
}

// fillObject adds the required members, and others until there are so many and
// as many as the schema demands. It does not add the one named except.
func (m *Maker) fillObject(s *server.Schema, object map[string]any, except string, size int) map[string]any {
	if s == nil {
		return object
	}
	add := func(name string) {
		if _, set := object[name]; !set && name != except {
			object[name] = m.Value(cmp.Or(s.Member(name), server.Anything))
		}
	}
	switch s {
	case m.root:
		object["apiVersion"], object["kind"] = cmp.Or(object["apiVersion"], any(m.apiVersion)),
			cmp.Or(object["kind"], any(m.kind))
		add(metadata.Name)
	case m.root.At(metadata):
		add("name")
	}
	if s.XEmbeddedResource {
		for name, usual := range map[string]string{"apiVersion": "v1", "kind": "ConfigMap"} {
			if _, set := object[name]; !set && name != except &&
				(s.Member(name) == nil || s.Member(name).Allows(usual)) {
				object[name] = usual
			}
			add(name)
		}
	}
	l := LimitsOf(s.Props)
	for _, name := range l.Required {
		if s.Properties[name].Default == nil {
			add(name)
		}
	}
	if size = min(max(size, l.Properties.Min), maxSize); len(object) < size {
		spare := s.Names()
		for i := 0; i <= size && (s.Values() != nil || s.KeepsUnknown); i++ {
			spare = append(spare, "k"+strconv.Itoa(i+1))
		}
		for i := 0; i < len(spare) && len(object) < size; i++ {
			add(spare[i])
		}
	}
	return object
}
