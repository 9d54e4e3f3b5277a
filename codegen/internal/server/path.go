package server

import (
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
