package emit

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// generated reports whether t gets methods in this run, in whatever package.
func (g *generator) generated(t types.Type) bool {
	d := g.api.Decl(t)
	return d != nil && d.Generated
}

// writes reports whether a type of this package is to get the method. It says
// so where a hand-written one wins.
func (g *generator) writes(d *model.Decl, name string) bool {
	if m := model.OwnMethod(d.Type(), name); m != nil {
		g.handWritten = append(g.handWritten, handWritten{m.Pos(), d.Name() + "." + name})
		return false
	}
	if s := g.api.Struct(d.Type()); s != nil {
		for _, f := range s.Fields {
			if f.Name() == name {
				g.api.Diags.Errorf(f.Pos(), "%s needs a method %s, which is the name of this field; "+
					"rename the field and keep its JSON name", d.Name(), name)
				return false
			}
		}
	}
	return true
}

// handWritten is a method that takes a generated one's place.
type handWritten struct {
	pos  token.Pos
	name string
}

// noteHandWritten gives each such method a line, unless there are many: some APIs have dozens of getters.
func (g *generator) noteHandWritten() {
	const most = 3
	var names []string
	for _, m := range g.handWritten {
		if names = append(names, m.name); len(g.handWritten) <= most {
			g.api.Diags.Notef(m.pos, "%s is hand-written, so it is not generated", m.name)
		}
	}
	if len(names) > most {
		g.api.Diags.Notef(g.handWritten[0].pos, "%s are hand-written, so they are not generated",
			finding.Some(names, most))
	}
}

// has reports whether t has, or is about to get, a method with these
// parameters and results. One that is promoted from an embedded struct does not count.
func (g *generator) has(t types.Type, name string, params, results []types.Type) bool {
	m := model.OwnMethod(t, name)
	if m == nil {
		return g.generated(t)
	}
	return model.HasSignature(m.Signature(), params, results)
}

// ours reports whether t's method is a generated one, from this run or an earlier.
func (g *generator) ours(t types.Type, name string) bool {
	if m := model.OwnMethod(t, name); m != nil {
		return g.api.Author(m) == load.Gen
	}
	return g.generated(t)
}

func pointerTo(t types.Type) []types.Type { return []types.Type{types.NewPointer(t)} }

type traitKey struct {
	name string
	t    types.Type
}

// anywhere reports whether t, or a type inside it, passes the test. inside
// lists the types to look into. Answers are kept under the trait's name.
func (g *generator) anywhere(trait string, t types.Type, test func(types.Type) bool,
	inside func(types.Type) []types.Type) bool {
	seen := map[types.Type]bool{}
	var search func(types.Type) bool
	search = func(t types.Type) bool {
		t = types.Unalias(t)
		if known, ok := g.traits[traitKey{trait, t}]; ok || seen[t] {
			return known
		}
		seen[t] = true
		if test(t) || slices.ContainsFunc(inside(t), search) {
			g.traits[traitKey{trait, t}] = true
			return true
		}
		return false
	}
	if search(t) {
		return true
	}
	// Only now is a "no" final: a type in a cycle was waiting for its ancestors.
	for t := range seen {
		g.traits[traitKey{trait, t}] = false
	}
	return false
}

// parts returns the element or the field types of t, for the fields that pass.
func (g *generator) parts(t types.Type, pass func(*model.Field) bool) []types.Type {
	if elem := model.Elem(t); elem != nil {
		return []types.Type{elem}
	}
	var inner []types.Type
	if s := g.api.Struct(t); s != nil {
		for _, f := range s.Fields {
			if pass(f) {
				inner = append(inner, f.Type())
			}
		}
	}
	return inner
}

func everyField(*model.Field) bool { return true }

func isTime(t types.Type) bool { return model.Is(t, "time", "Time") }

// flat reports whether assignment copies all of a t.
func (g *generator) flat(t types.Type) bool {
	return !g.anywhere("refers", t, func(t types.Type) bool {
		switch t.Underlying().(type) {
		case *types.Basic, *types.Struct, *types.Array:
			return false
		}
		return true
	}, func(t types.Type) []types.Type {
		if isTime(t) { // its location never changes
			return nil
		}
		return g.parts(t, everyField)
	})
}

// isZero returns the condition under which e, of type t, is or is not Go's zero value.
func (g *generator) isZero(e expr, t types.Type, zero bool) string {
	op, not := "==", ""
	if !zero {
		op, not = "!=", "!"
	}
	switch {
	case model.IsNilable(t):
		return fmt.Sprintf("%s %s nil", e, op)
	case model.IsBasic(t) && g.zero(t) == "false" && zero:
		return "!" + e.String()
	case model.IsBasic(t) && g.zero(t) == "false":
		return e.String()
	case model.IsBasic(t):
		return fmt.Sprintf("%s %s %s", e, op, g.zero(t))
	case model.HasMethod(t, "IsZero"): // as omitzero asks
		return not + e.text + ".IsZero()"
	case types.Comparable(t):
		return fmt.Sprintf("%s %s (%s)", e, op, g.zero(t))
	}
	return fmt.Sprintf("%s%s.ValueOf(%s).Elem().IsZero()", not, g.use("reflect"), e.addr())
}

// zero spells t's zero value.
func (g *generator) zero(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case u.Info()&types.IsBoolean != 0:
			return "false"
		case u.Info()&types.IsString != 0:
			return `""`
		}
		return "0"
	case *types.Struct, *types.Array:
		return g.typ(t) + "{}"
	}
	return "nil"
}
