package emit

import (
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

func (g *generator) defaultsFile() {
	var idle []string
	for _, d := range g.pkg.Types {
		if !g.writes(d, "ApplyDefaults") {
			continue
		}
		if !g.hasDefaults(d.Type()) {
			idle = append(idle, "func (*"+d.Name()+") ApplyDefaults() {}")
			continue
		}
		g.p("// ApplyDefaults fills in unset fields as the API server does: only under parents that are present.")
		g.p("func (x *%s) ApplyDefaults() {\nif x == nil {\nreturn\n}", d.Name())
		g.defaultParts(pointee("x"), d.Type(), 0)
		g.p("}\n")
	}
	if len(idle) > 0 {
		g.p("// The schemas of these types have no defaults.\n\n%s\n", strings.Join(idle, "\n"))
	}
}

func (g *generator) described(f *model.Field) bool {
	return (!f.Hidden || f.Rest) && !f.Opaque && g.accessible(f)
}

// hasDefaults reports whether defaulting a t can change it.
func (g *generator) hasDefaults(t types.Type) bool {
	return g.anywhere("defaults", t, func(t types.Type) bool {
		if g.has(t, "ApplyDefaults", nil, nil) && !g.ours(t, "ApplyDefaults") {
			return true
		}
		return g.api.IsObject(t) && slices.ContainsFunc(g.api.Struct(t).Fields, g.defaulted)
	}, func(t types.Type) []types.Type {
		if !model.IsPointer(t) && model.Marshals(t) && !g.api.IsObject(t) {
			return nil
		}
		return g.parts(t, g.described)
	})
}

func (g *generator) defaulted(f *model.Field) bool {
	return f.JSON != "" && g.accessible(f) && f.Defaulted()
}

// defaultValue prints what defaults e, a t that has defaults.
func (g *generator) defaultValue(e expr, t types.Type, depth int) {
	switch {
	case g.has(t, "ApplyDefaults", nil, nil):
		g.p("%s.ApplyDefaults()", e.text)
	case g.api.Decl(t) != nil && g.nameable(t):
		g.p("%s(%s)", g.helper("applyDefaults", t, func(name string) {
			g.p("func %s(x *%s) {", name, g.typ(t))
			g.defaultParts(pointee("x"), t, 0)
			g.p("}\n")
		}), e.addr())
	default:
		g.defaultParts(e, t, depth)
	}
}

func (g *generator) defaultParts(e expr, t types.Type, depth int) {
	if elem := model.Elem(t); elem != nil {
		g.eachPart(e, t, depth, func(part expr, depth int) { g.defaultValue(part, elem, depth) })
	} else if s := g.api.Struct(t); s != nil {
		for _, f := range s.Fields {
			g.defaultField(e, f, depth)
		}
	}
}

// eachPart prints a block that may change what the pointer, list or map e holds.
func (g *generator) eachPart(e expr, t types.Type, depth int, body func(part expr, depth int)) {
	switch t.Underlying().(type) {
	case *types.Pointer:
		g.p("if %s != nil {", e)
		body(e.elem(), depth)
		g.p("}")
	case *types.Slice, *types.Array:
		g.p("for %s := range %s {", level("i", depth), e)
		body(e.index(level("i", depth)), depth+1)
		g.p("}")
	case *types.Map:
		key, val := level("key", depth), level("val", depth)
		g.p("for %s, %s := range %s {", key, val, e)
		body(variable(val), depth+1)
		g.p("%s = %s\n}", e.index(key), val)
	}
}

func (g *generator) defaultField(owner expr, f *model.Field, depth int) {
	e, t := owner.field(f.Name()), f.Type()
	if g.defaulted(f) {
		unset := g.isZero(e, t, true)
		if f.NullFlag != nil {
			unset += " && !" + owner.field(f.NullFlag.Name()).text
		}
		g.p("if %s {\n%s = %s\n}", unset, e, g.unset(f, t))
	}
	if !g.described(f) || !g.hasDefaults(t) {
		return
	}
	switch {
	case f.Partial():
		g.defaultKeys(e, t, g.defaultedKeys(f), depth)
	case f.Inline && model.IsPointer(t):
		// Its fields stand in an object that is present.
		g.p("if %s == nil {\n%[1]s = new(%s)\n}", e, g.typ(model.Elem(t)))
		g.defaultValue(e.elem(), model.Elem(t), depth)
	case f.OmitZero && !f.Inline && !model.IsNilable(t):
		g.when([]string{g.isZero(e, t, false)}, func() { g.defaultValue(e, t, depth) })
	default:
		g.defaultValue(e, t, depth)
	}
}
