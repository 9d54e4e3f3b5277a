package emit

import (
	"go/types"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// A block is an unexported struct with room for the small structs that another
// struct's pointers point to, so that they take one allocation with it. Each field
// still has memory of its own, so nothing is shared. Scalars go in slabs.
type block struct {
	name  string
	slots []*slot
	size  int64
	// deep says that the struct points to others, and so could contain itself.
	deep bool
}

// slot is the room for one field.
type slot struct {
	name  string
	value types.Type // what the field points to; nil if it is no pointer
	inner *block     // for that struct's own pointers; nil if it needs none
}

type blockKey struct {
	t    types.Type
	pair *convplan.Pair
	from convplan.Side
}

// smallStruct is the most bytes that a struct and its block may have to be
// given room in their parent's block, which is paid for even when they are unset.
const smallStruct = 16

var sizes = types.SizesFor("gc", "amd64")

// orNil returns the block, or nil if it has no room.
func (b *block) orNil() *block {
	if b == nil || len(b.slots) == 0 {
		return nil
	}
	return b
}

func (b *block) slot(name string) *slot {
	for _, s := range b.slots {
		if s.name == name {
			return s
		}
	}
	return nil
}

// offer gives a field of type t room, if it can use some. inner returns the
// block of the struct that it holds or points to, or nil if that is filled in
// some other way.
func (g *generator) offer(b *block, name string, t types.Type, inner func() *block) {
	target := model.Deref(t)
	s := &slot{name: name}
	switch {
	case model.IsNilable(target), model.IsBasic(target):
		return
	case !model.IsPointer(t):
		child := inner()
		b.deep = b.deep || child != nil && child.deep
		if s.inner = child.orNil(); s.inner == nil {
			return
		}
	case !g.api.IsObject(target):
		s.value = target
	default:
		b.deep = true
		child := inner()
		if child == nil || child.deep || sizes.Sizeof(target)+child.size > smallStruct {
			return
		}
		s.value, s.inner = target, child.orNil()
	}
	if s.value != nil {
		b.size += sizes.Sizeof(s.value)
	}
	if s.inner != nil {
		b.size += s.inner.size
	}
	b.slots = append(b.slots, s)
}

// room and innerRoom spell a slot's two parts, in a function whose block is b.
func (s *slot) room() expr        { return variable("b." + s.name) }
func (s *slot) innerRoom() string { return "&b.in" + s.name }

func (g *generator) declareBlock(b *block, owner types.Type) {
	g.p("// %s holds the small structs that a %s points to, in one allocation.", b.name, g.typ(owner))
	g.p("type %s struct {", b.name)
	for _, s := range b.slots {
		if s.value != nil {
			g.p("%s %s", s.name, g.typ(s.value))
		}
		if s.inner != nil {
			g.p("in%s %s", s.name, s.inner.name)
		}
	}
	g.p("}\n")
}

// allocate prints p, a new t beside its block.
func (g *generator) allocate(t types.Type, b *block) {
	g.p("p := new(struct {\nvalue %s\nblock %s\n})", g.typ(t), b.name)
}
