package emit

import (
	"cmp"
	"go/types"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// This file prints deepCopyWith, which copies a struct into the room that its
// caller has made: a block for small structs, and slabs for scalars. Its out is
// zero, and it writes each field once: a shallow copy first would have the garbage
// collector's write barrier see every pointer of the source as well.

// copiesByField reports whether t is a struct that this package copies field by field.
func (g *generator) copiesByField(t types.Type) bool {
	d, s := g.api.Decl(t), g.api.Struct(t)
	return d != nil && s != nil && d.Generated && d.Source == g.pkg.Package && !handCopied(t) &&
		(s.Decl == nil || s.Decl.Source == d.Source)
}

// roomFields returns the fields of such a struct that may be given room.
func (g *generator) roomFields(t types.Type) []*model.Field {
	return slices.DeleteFunc(slices.Clone(g.api.Struct(t).Fields), func(f *model.Field) bool {
		return !f.Exported() || !g.copyable(f.Type())
	})
}

// part returns the struct that a field of type t holds, points to or lists, if that
// shares the room of the field's own struct. An item of a list kind does not, so
// that one object keeps no other alive.
func (g *generator) part(t types.Type) types.Type {
	if model.IsSlice(t) && !handCopied(t) {
		t = model.Elem(t)
	}
	if t = model.Deref(t); !g.copiesByField(t) || model.Embeds(t, "ObjectMeta") && model.Embeds(t, "TypeMeta") {
		return nil
	}
	return t
}

// copyBlock returns the block of a struct that is copied by field, or nil.
func (g *generator) copyBlock(t types.Type) *block {
	if t == nil || !g.copiesByField(t) {
		return nil
	}
	key := blockKey{t: g.api.Decl(t).Type()}
	if g.blocks[key] == nil {
		b := &block{name: g.unique("copyBlock" + g.title(t))}
		g.blocks[key] = b
		for _, f := range g.roomFields(t) {
			g.offer(b, f.Name(), f.Type(), func() *block { return g.copyBlock(g.part(f.Type())) })
		}
	}
	return g.blocks[key]
}

// copiesToSlabs reports whether t is copied by field, and it or one of its parts points to a scalar.
func (g *generator) copiesToSlabs(t types.Type) bool {
	return t != nil && g.copiesByField(t) && g.anywhere("slabs", t, func(t types.Type) bool {
		return slices.ContainsFunc(g.roomFields(t), func(f *model.Field) bool {
			_, ok := slabKind(f.Type())
			return ok
		})
	}, func(t types.Type) (parts []types.Type) {
		for _, f := range g.roomFields(t) {
			if part := g.part(f.Type()); part != nil {
				parts = append(parts, part)
			}
		}
		return parts
	})
}

func (g *generator) copiesWithRoom(t types.Type) bool {
	return g.copyBlock(t).orNil() != nil || g.copiesToSlabs(t)
}

// copyWithRoom prints a call of deepCopyWith. room is its block, or "" for a new one.
func (g *generator) copyWithRoom(dst, src expr, t types.Type, room, slabs string) {
	args := dst.addr()
	if b := g.copyBlock(t).orNil(); b != nil {
		args += ", " + cmp.Or(room, "new("+b.name+")")
	}
	if g.copiesToSlabs(t) {
		args += ", " + slabs
	}
	g.p("%s.deepCopyWith(%s)", src.text, args)
}

func (g *generator) roomFunctions(d *model.Decl) {
	t, b, params := d.Type(), g.copyBlock(d.Type()), ""
	if b.orNil() != nil {
		g.declareBlock(b, t)
		params = ", b *" + b.name
	}
	if g.copiesToSlabs(t) {
		g.p("func (in *%s) deepCopyCount(s *%s) {", d.Name(), g.slabs.name)
		for _, f := range g.roomFields(t) {
			g.countField(variable("in").field(f.Name()), f.Type())
		}
		g.p("}\n")
		params += ", s *" + g.slabs.name
	}
	g.p("func (in *%s) deepCopyWith(out *%[1]s%s) {", d.Name(), params)
	for _, f := range g.api.Struct(t).Fields {
		switch to, from := variable("out").field(f.Name()), variable("in").field(f.Name()); {
		case f.Name() == "_":
		case !g.needsDeepCopy(f):
			g.p("%s = %s", to, from)
		case f.Exported() && g.copyable(f.Type()):
			g.copyToRoom(to, from, f.Type(), b.slot(f.Name()))
		default:
			g.copyValue(to, from, f.Type(), 0)
		}
	}
	g.p("}\n")
}

func (g *generator) countField(src expr, t types.Type) {
	_, isScalar := slabKind(t)
	switch {
	case isScalar:
		g.countIfSet(src, t)
	case !g.copiesToSlabs(g.part(t)):
	case model.IsSlice(t):
		g.p("for i := range %s {", src)
		g.countField(src.index("i"), model.Elem(t))
		g.p("}")
	case model.IsPointer(t):
		g.p("if %s != nil {\n%s.deepCopyCount(s)\n}", src, g.plainPointer(src, t))
	default:
		g.p("%s.deepCopyCount(s)", src)
	}
}

// plainPointer spells src so that it has the methods of what it points to, which a named pointer type lacks.
func (g *generator) plainPointer(src expr, t types.Type) string {
	if _, named := types.Unalias(t).(*types.Named); named {
		return "(*" + g.typ(model.Elem(t)) + ")(" + src.String() + ")"
	}
	return src.String()
}

// copyToRoom is copyValue inside deepCopyWith. s is the field's slot, or nil.
func (g *generator) copyToRoom(dst, src expr, t types.Type, s *slot) {
	_, isScalar := slabKind(t)
	part, room := g.part(t), ""
	if s != nil && s.inner != nil {
		room = s.innerRoom()
	}
	hasRoom := part != nil && g.copiesWithRoom(part)
	switch b := g.copyBlock(part).orNil(); {
	case isScalar:
		g.p("if %s != nil {\n%s = %s\n}", src, dst, g.kept(src.elem(), model.Elem(t), t))
	case model.IsPointer(t) && (hasRoom || s != nil):
		g.p("if %s != nil {", src)
		value := dst.elem()
		switch {
		case s != nil:
			value = s.room()
		case b != nil:
			g.allocate(part, b)
			value, room = variable("p.value"), "&p.block"
		default:
			g.p("%s = new(%s)", dst, g.typ(part))
		}
		if hasRoom {
			g.copyWithRoom(value, pointee(g.plainPointer(src, t)), part, room, "s")
		} else {
			g.copyValue(value, src.elem(), s.value, 0)
		}
		if value != dst.elem() {
			g.p("%s = %s", dst, value.addr())
		}
		g.p("}")
	case !hasRoom:
		g.copyValue(dst, src, t, 0)
	case !model.IsSlice(t):
		g.copyWithRoom(dst, src, part, room, "s")
	default:
		g.p("if %s != nil {\n%s = make(%s, len(%[1]s))", src, dst, g.typ(t))
		if model.IsPointer(model.Elem(t)) {
			g.p("for i := range %s {", src)
			g.copyToRoom(dst.index("i"), src.index("i"), model.Elem(t), nil)
		} else {
			if b != nil {
				g.p("blocks := make([]%s, len(%s))", b.name, src)
			}
			g.p("for i := range %s {", src)
			g.copyWithRoom(dst.index("i"), src.index("i"), part, "&blocks[i]", "s")
		}
		g.p("}\n}")
	}
}
