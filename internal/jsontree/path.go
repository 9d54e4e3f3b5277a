package jsontree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Step leads from an object or a list to one of its members.
type Step struct {
	Kind  StepKind
	Name  string // of a field or map key
	Index int    // of a list item
}

// StepKind says what a Step selects.
type StepKind uint8

// Fields and keys address a tree alike. They differ in a pattern, where a key
// stands for every key.
const (
	FieldStep StepKind = iota
	KeyStep
	IndexStep
)

// Field returns the step to a property of an object.
func Field(name string) Step { return Step{Kind: FieldStep, Name: name} }

// Key returns the step to an entry of a map.
func Key(name string) Step { return Step{Kind: KeyStep, Name: name} }

// Index returns the step to an item of a list.
func Index(i int) Step { return Step{Kind: IndexStep, Index: i} }

// A Path leads from the root of a tree to a value. The empty path is the root.
type Path []Step

// Fields returns the path through the named fields.
func Fields(names ...string) Path {
	p := make(Path, len(names))
	for i, name := range names {
		p[i] = Field(name)
	}
	return p
}

// With returns p followed by the steps. It never writes to p's array.
func (p Path) With(steps ...Step) Path { return append(slices.Clip(p), steps...) }

// HasPrefix reports whether p is prefix or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, func(a, b Step) bool {
		return a.Name == b.Name && a.Index == b.Index && (a.Kind == IndexStep) == (b.Kind == IndexStep)
	})
}

// String returns the path as spec.pools[2].name. A name with anything but
// letters, digits, '_' and '-' is quoted: metadata.labels["example.com/a"].
func (p Path) String() string { return p.format(false) }

// Pattern is like String, with [*] for every list index and map key.
func (p Path) Pattern() string { return p.format(true) }

func (p Path) format(pattern bool) string {
	var b strings.Builder
	for _, s := range p {
		switch {
		case pattern && s.Kind != FieldStep:
			b.WriteString("[*]")
		case s.Kind == IndexStep:
			b.WriteString("[" + strconv.Itoa(s.Index) + "]")
		case s.Name == "" || strings.ContainsFunc(s.Name, needsQuotes):
			b.WriteString("[" + strconv.Quote(s.Name) + "]")
		default:
			if b.Len() > 0 {
				b.WriteByte('.')
			}
			b.WriteString(s.Name)
		}
	}
	return b.String()
}

func needsQuotes(r rune) bool {
	plain := r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return !plain
}

// Get returns the value at the path, and whether there is one.
func Get(tree any, p Path) (any, bool) {
	for _, s := range p {
		if s.Kind == IndexStep {
			list, _ := tree.([]any)
			if s.Index < 0 || s.Index >= len(list) {
				return nil, false
			}
			tree = list[s.Index]
			continue
		}
		object, _ := tree.(map[string]any)
		var ok bool
		if tree, ok = object[s.Name]; !ok {
			return nil, false
		}
	}
	return tree, true
}

// Set stores v at the path, in place, and returns the tree, as append does.
// Absent and null parents are created, and an index just past the end of a list
// extends it. On an error the tree is returned unchanged.
func Set(tree any, p Path, v any) (any, error) {
	out, ok := set(tree, p, v)
	if !ok {
		return tree, fmt.Errorf("%s: a parent is of another type, or a list is too short", p)
	}
	return out, nil
}

func set(tree any, p Path, v any) (any, bool) {
	if len(p) == 0 {
		return v, true
	}
	s := p[0]
	old, _ := Get(tree, p[:1])
	v, ok := set(old, p[1:], v)
	if !ok {
		return nil, false
	}
	if s.Kind == IndexStep {
		list, isList := tree.([]any)
		switch {
		case !isList && tree != nil, s.Index < 0, s.Index > len(list):
			return nil, false
		case s.Index == len(list):
			return append(list, v), true
		}
		list[s.Index] = v
		return list, true
	}
	object, isObject := tree.(map[string]any)
	if !isObject && tree != nil {
		return nil, false
	}
	if object == nil {
		object = map[string]any{}
	}
	object[s.Name] = v
	return object, true
}

// Delete removes the value at the path, if any, in place, and returns the tree.
// Later items of a list move up.
func Delete(tree any, p Path) any {
	if _, ok := Get(tree, p); !ok {
		return tree
	}
	if len(p) == 0 {
		return nil
	}
	up, last := p[:len(p)-1], p[len(p)-1]
	parent, _ := Get(tree, up)
	switch parent := parent.(type) {
	case map[string]any:
		delete(parent, last.Name)
	case []any:
		tree, _ = set(tree, up, slices.Delete(parent, last.Index, last.Index+1))
	}
	return tree
}
