package server

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Step leads from a value to a part of it.
type Step struct {
	Name string // of a member, or the key that an example gives an entry
	Into Container
}

// Container says what a Step enters.
type Container int

// The containers.
const (
	Object Container = iota // one member, by its name
	List                    // every item
	Map                     // every member that is no property
)

// Item and Entry are the steps into a list and a map.
var Item, Entry = Step{Into: List}, Step{Name: "k1", Into: Map}

// Path leads from a value to a place inside it.
type Path []Step

// With returns the path with more steps.
func (p Path) With(steps ...Step) Path { return append(slices.Clip(p), steps...) }

// HasPrefix reports whether p leads to the other's place, or below it.
func (p Path) HasPrefix(other Path) bool {
	return len(p) >= len(other) && slices.EqualFunc(p[:len(other)], other, func(a, b Step) bool {
		return a.Into != Object || b.Into != Object || a.Name == b.Name
	})
}

// String spells the path as findings do, as in spec.ports[*].name.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.Into != Object:
			text.WriteString("[*]")
		case step.Name == "" || strings.ContainsFunc(step.Name, needsQuotes):
			text.WriteString("[" + strconv.Quote(step.Name) + "]")
		case i > 0:
			text.WriteString("." + step.Name)
		default:
			text.WriteString(step.Name)
		}
	}
	return text.String()
}

func needsQuotes(r rune) bool {
	plain := r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return !plain
}

// At returns the schema at the end of the steps, or nil if it has none there.
func (s *Schema) At(path ...Step) *Schema {
	for _, step := range path {
		switch {
		case s == nil:
		case step.Into == Object:
			s = s.Member(step.Name)
		case step.Into == Map:
			s = s.Values()
		default:
			s = s.Inner()
		}
	}
	return s
}

// ValuesAt returns all that a value has at a path. s may be nil.
func (s *Schema) ValuesAt(v Value, path Path) (all []Value) {
	if len(path) == 0 {
		return []Value{v}
	}
	inner := s.At(path[0])
	switch v := v.(type) {
	case []any:
		for i := 0; i < len(v) && path[0].Into == List; i++ {
			all = append(all, inner.ValuesAt(v[i], path[1:])...)
		}
	case map[string]any:
		if member, set := v[path[0].Name]; set && path[0].Into == Object {
			return inner.ValuesAt(member, path[1:])
		}
		if path[0].Into != Map {
			return nil
		}
		for name, member := range v {
			if s == nil || s.properties()[name] == nil {
				all = append(all, inner.ValuesAt(member, path[1:])...)
			}
		}
	}
	return all
}

// Absent stands for a member that is not there.
var Absent Value = absent{}

type absent struct{}

// Replace returns v with to wherever it has from at the path. Either may be Absent. v stays as it is.
func Replace(v Value, path Path, from, to Value) Value {
	if len(path) == 0 {
		if (v == Absent) == (from == Absent) && Equal(v, from) {
			return to
		}
		return v
	}
	switch v := v.(type) {
	case []any:
		list := slices.Clone(v)
		for i := range list {
			list[i] = Replace(list[i], path[1:], from, to)
		}
		return list
	case map[string]any:
		object := maps.Clone(v)
		if _, set := object[path[0].Name]; !set && path[0].Into == Object {
			object[path[0].Name] = Absent
		}
		for name, member := range object {
			if path[0].Into == Map || name == path[0].Name {
				object[name] = Replace(member, path[1:], from, to)
			}
		}
		maps.DeleteFunc(object, func(_ string, member any) bool { return member == Absent })
		return object
	}
	return v
}
