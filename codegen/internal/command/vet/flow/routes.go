package flow

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// FieldOf returns the field that a value is, points to or was read from, or nil.
func (p *Program) FieldOf(v ssa.Value) *apitype.Field { return p.pathOf(v).field }

// Same reports whether two values are, point to or were read from the same place.
func (p *Program) Same(a, b ssa.Value) bool { return p.pathOf(a) == p.pathOf(b) }

// Routes returns the ends of the routes by which a value may have come from an object, as far up as they are
// known. An empty one says that it may be from anywhere.
func (p *Program) Routes(v ssa.Value) []apitype.Route {
	budget := 200 // values looked at
	return p.routes(v, nil, &budget)
}

func (p *Program) routes(v ssa.Value, asking []ssa.Value, budget *int) (all []apitype.Route) {
	at := p.pathOf(v)
	var below apitype.Route
	for ; at.parent != nil; at = at.parent {
		if at.field == nil {
			continue
		}
		if at.field.Kind == nil {
			return []apitype.Route{below}
		}
		below = slices.Insert(below, 0, at.field)
	}
	sources := p.sourcesOf(at.root)
	if *budget -= len(sources); len(sources) == 0 || *budget < 0 || slices.Contains(asking, at.root) {
		return []apitype.Route{below}
	}
	for _, source := range sources {
		if _, isNil := source.(*ssa.Const); !isNil {
			for _, above := range p.routes(source, append(asking, at.root), budget) {
				all = append(all, slices.Concat(above, below))
			}
		}
	}
	return all
}

// sourcesOf returns all the values that a root may be, or none if they are not all known.
func (p *Program) sourcesOf(root ssa.Value) (sources []ssa.Value) {
	switch root := root.(type) {
	case *ssa.Phi:
		return root.Edges
	case *ssa.Parameter:
		fn := root.Parent()
		for _, site := range p.callers[fn] {
			call, ok := site.(ssa.CallInstruction)
			if !ok || staticCallee(call.Common()) != fn || len(call.Common().Args) != len(fn.Params) {
				return nil
			}
			sources = append(sources, call.Common().Args[slices.Index(fn.Params, root)])
		}
	}
	return sources
}
