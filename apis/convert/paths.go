package convert

import (
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/internal/stash"
)

// Field is what the stash must know about a value and cannot see in its Go type.
type Field struct {
	// Keys are the JSON names of the fields that identify an item of this list.
	// A key inside a struct of the item has its names joined by dots.
	Keys []string
	// Set says that the items of this list are their own keys.
	Set bool
	// Implied says that the absence of this struct does not mean that a client
	// deleted it: it exists only to hold moved fields, or its counterpart is no pointer.
	Implied bool

	// Atomic says that server-side apply cannot address the parts of this value.
	// A list without Keys or Set is atomic anyway.
	Atomic bool
	// Rebuilt says that conversion may reorder or leave out the items of this
	// list, or of any list in this value.
	Rebuilt bool
	// First says that the other version holds the first item of this list.
	First bool
	// Item says that this struct is the first item of a list in the other version.
	// Keys are then those of that list, by the names that they have here.
	Item bool
	// Of is the path of that list, if it has no keys and lies in no other list or map.
	Of string
	// Like is the path of a value that has the same parts, which are listed there.
	Like string
}

// Paths holds the Fields of one version of a kind.
type Paths struct{ root pathNode }

// A pathNode is a path that has a Field, or has one below it. Nil is a path with neither.
type pathNode struct {
	Field
	below map[string]*pathNode
}

// anyItem is the step to every item of a list and every value of a map.
const anyItem = "*"

// NewPaths takes Fields by their paths, such as "spec/pools/*/rules". Names are
// escaped as in a URL's path, and the empty path is the whole object.
func NewPaths(fields map[string]Field) *Paths {
	paths := &Paths{root: pathNode{below: map[string]*pathNode{}}}
	at := func(path string) *pathNode {
		p := &paths.root
		for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
			name, _ := url.PathUnescape(step)
			if p.below[name] == nil {
				p.below[name] = &pathNode{below: map[string]*pathNode{}}
			}
			p = p.below[name]
		}
		return p
	}
	for path, f := range fields {
		at(path).Field = f
	}
	for path, f := range fields {
		if f.Like != "" {
			at(path).below = at(f.Like).below
			for inner := range fields { // each of these now stands for several values
				if strings.HasPrefix(inner, f.Like+"/") {
					at(inner).Of = ""
				}
			}
		}
	}
	return paths
}

func (p *pathNode) field() Field {
	if p == nil {
		return Field{}
	}
	return p.Field
}

func (p *pathNode) step(name string) *pathNode {
	if p == nil {
		return nil
	}
	return p.below[name]
}

// hints is what one version's values cannot tell about themselves.
type hints struct {
	root  *pathNode
	other reflect.Value // the whole object in the other version
}

// restOf describes all but the first item of the list at a path of the other
// version. While that stays the same, a change of the first is an edit to it.
func (h hints) restOf(path string) string {
	v := h.other
	for step := range strings.SplitSeq(path, "/") {
		name, _ := url.PathUnescape(step)
		v = indirect(keyField(v, name))
	}
	if v.Kind() != reflect.Slice || v.Len() == 0 {
		return ""
	}
	return strconv.Quote(stash.Hash(canonical(v.Slice(1, v.Len()))))
}
