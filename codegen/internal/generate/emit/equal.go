package emit

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

func (g *generator) equalFile() {
	for _, d := range g.pkg.Types {
		if !g.writes(d, "DeepEqual") {
			continue
		}
		g.p("// DeepEqual reports whether x and other hold the same values. Unset differs from empty.")
		g.p("func (x *%s) DeepEqual(other *%[1]s) bool {", d.Name())
		g.p("return x == other || x != nil && other != nil &&\n%s\n}\n", g.equalParts(pointee("x"), pointee("other"), d.Type()))
	}
}

func (g *generator) hasEqual(t types.Type) bool {
	return g.has(t, "DeepEqual", pointerTo(t), []types.Type{types.Typ[types.Bool]})
}

func byEqual(t types.Type) bool { return model.KnownType(t) != nil && model.KnownType(t).ByEqual }

// spellable reports whether a t can hold one value in several ways, as a time
// or a quantity can. Comparing its memory would then see differences that JSON does not.
func (g *generator) spellable(t types.Type) bool {
	return g.anywhere("spellable", t, byEqual,
		func(t types.Type) []types.Type { return g.parts(t, everyField) })
}

// plain reports whether == compares a t by value.
func (g *generator) plain(t types.Type) bool {
	return g.flat(t) && !g.spellable(t) && !g.hasEqual(t)
}

// equal returns the condition under which a and b, of type t, are the same.
func (g *generator) equal(a, b expr, t types.Type) string {
	switch {
	case g.plain(t):
		return fmt.Sprintf("%s == %s", a, b)
	case byEqual(t):
		return fmt.Sprintf("%s.Equal(%s)", a.text, b)
	case g.hasEqual(t):
		return fmt.Sprintf("%s.DeepEqual(%s)", a.text, b.addr())
	case g.api.Decl(t) == nil || model.IsNilable(t) && g.plain(model.Elem(t)):
		return g.equalParts(a, b, t)
	case !g.spellable(t) || !g.nameable(t):
		// Reflection, unlike a list of fields, stays right when the type's
		// owner adds one.
		return g.reflectEqual(a, b)
	}
	return fmt.Sprintf("%s(%s, %s)", g.helper("equal", t, func(name string) {
		g.p("func %s(a, b *%s) bool {", name, g.typ(t))
		g.p("return %s\n}\n", g.equalParts(pointee("a"), pointee("b"), t))
	}), a.addr(), b.addr())
}

func (g *generator) reflectEqual(a, b expr) string {
	return fmt.Sprintf("%s.DeepEqual(%s, %s)", g.use("reflect"), a.addr(), b.addr())
}

func (g *generator) equalParts(a, b expr, t types.Type) string {
	elem := model.Elem(t)
	var kind string
	switch t.Underlying().(type) {
	case *types.Struct:
		return g.equalFields(a, b, t)
	case *types.Pointer:
		if g.ours(elem, "DeepEqual") && g.api.Decl(t) == nil {
			return fmt.Sprintf("%s.DeepEqual(%s)", a.operand(), b)
		}
		kind = "Pointers"
	case *types.Slice:
		kind = "Lists"
	case *types.Map:
		kind = "Maps"
	}
	switch {
	case kind == "" || !g.nameable(elem):
		return g.reflectEqual(a, b)
	case g.plain(elem):
		return fmt.Sprintf("%s(%s, %s)", g.generic("equal"+kind), a, b)
	case kind == "Maps":
		return fmt.Sprintf("%s(%s, %s, func(a, b %s) bool { return %s })",
			g.generic("equalMapsFunc"), a, b, g.typ(elem), g.equal(variable("a"), variable("b"), elem))
	}
	return fmt.Sprintf("%s(%s, %s, %s)", g.generic("equal"+kind+"Func"), a, b, g.equalFunc(elem))
}

// equalFunc spells a func(a, b *T) bool.
func (g *generator) equalFunc(t types.Type) string {
	body := g.equal(pointee("a"), pointee("b"), t)
	if body == "a.DeepEqual(b)" {
		return fmt.Sprintf("(*%s).DeepEqual", g.typ(t))
	}
	if name, ok := strings.CutSuffix(body, "(a, b)"); ok && token.IsIdentifier(name) {
		return name
	}
	return fmt.Sprintf("func(a, b *%s) bool { return %s }", g.typ(t), body)
}

func (g *generator) equalFields(a, b expr, t types.Type) string {
	s := g.api.Struct(t)
	if s.Decl != nil && byEqual(s.Decl.Type()) {
		return fmt.Sprintf("%s(%s).Equal(%[1]s(%[3]s))", g.typ(s.Decl.Type()), a, b)
	}
	if slices.ContainsFunc(s.Fields, func(f *model.Field) bool { return !g.accessible(f) && f.Name() != "_" }) {
		return g.reflectEqual(a, b)
	}
	var terms []string
	for _, f := range s.Fields {
		// Hidden fields count only where an encoding of the type's own may write them.
		if g.accessible(f) && (!f.Hidden || model.Marshals(t)) {
			terms = append(terms, g.equal(a.field(f.Name()), b.field(f.Name()), f.Type()))
		}
	}
	if len(terms) == 0 {
		return "true"
	}
	return strings.Join(terms, " &&\n")
}
