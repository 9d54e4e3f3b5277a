package convert

import (
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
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
type Paths struct{ root place }

// A place is a path that has a Field, or has one below it. Nil is a place with neither.
type place struct {
	Field
	below map[string]*place
}

// anyItem is the step to every item of a list and every value of a map.
const anyItem = "*"

// NewPaths takes Fields by their paths, such as "spec/pools/*/rules". Names are
// escaped as in a URL's path, and the empty path is the whole object.
func NewPaths(fields map[string]Field) *Paths {
	paths := &Paths{root: place{below: map[string]*place{}}}
	at := func(path string) *place {
		p := &paths.root
		for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
			name, _ := url.PathUnescape(step)
			if p.below[name] == nil {
				p.below[name] = &place{below: map[string]*place{}}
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

func (p *place) field() Field {
	if p == nil {
		return Field{}
	}
	return p.Field
}

func (p *place) step(name string) *place {
	if p == nil {
		return nil
	}
	return p.below[name]
}

// hints finds the place of a value. Code from the first release has no Paths, and
// names its Fields by Go type.
type hints struct {
	paths  *Paths
	byType map[string]Field
	other  reflect.Value // the whole object in the other version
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
	return strconv.Quote(hash(canonical(v.Slice(1, v.Len()))))
}

func (h hints) root() *place {
	if h.paths == nil {
		return nil
	}
	return &h.paths.root
}

// member returns the place of a field of the struct at p.
func (h hints) member(p *place, f *jsonfield.Field) *place {
	if h.paths != nil {
		return p.step(f.Name)
	}
	if k := f.Type.Kind(); k == reflect.Slice || k == reflect.Pointer {
		if field, ok := h.byType[f.Owner.Name()+"."+f.GoName]; ok {
			return &place{Field: field}
		}
	}
	return nil
}
