package emit

import (
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// goesInSlab reports whether a step's result, of type to, is a pointer into a slab.
func goesInSlab(step *convplan.Step, to types.Type) bool {
	_, isScalar := slabKind(to)
	return isScalar && (step.Op == convplan.Copy || step.Op == convplan.Cast)
}

// pairIn returns the pair that a step converts, alone or as the items of a list or map, or nil.
func pairIn(step *convplan.Step) *convplan.Pair {
	for step.Elem != nil {
		step = step.Elem
	}
	return step.Pair
}

// usesSlabs reports whether a pair's function takes slabs.
func (c *converter) usesSlabs(pair *convplan.Pair) bool {
	key := blockKey{pair: pair, from: c.from}
	if uses, known := c.slabUsers[key]; known {
		return uses
	}
	seen := map[*convplan.Pair]bool{}
	var search func(*convplan.Pair) bool
	search = func(p *convplan.Pair) bool {
		if p == nil || seen[p] {
			return false
		}
		seen[p] = true
		return slices.ContainsFunc(p.Links, func(l *convplan.Link) bool {
			return goesInSlab(l.Step, l.Paths[c.from.Other()].Last().Type()) || search(pairIn(l.Step))
		})
	}
	c.slabUsers[key] = search(pair)
	return c.slabUsers[key]
}

// sibling names another function about a pair, with a verb in place of "convert".
func (c *converter) sibling(verb string, pair *convplan.Pair) string {
	key := helperKey{verb: verb + strings.TrimPrefix(c.functions[pair][c.from], "convert")}
	if c.helpers[key] == "" {
		c.helpers[key] = c.unique(key.verb)
	}
	return c.helpers[key]
}

// outermostCall is call where there are no slabs yet. It prints them first.
func (c *converter) outermostCall(pair *convplan.Pair, dst, src expr) string {
	if c.usesSlabs(pair) {
		c.openSlabs(c.sibling("count", pair) + "(" + src.addr() + ", &s)")
	}
	return c.call(pair, dst, src, "", "&s")
}

// countFunction prints what counts the scalars of a pair's result. A count that is too high only wastes room.
func (c *converter) countFunction(pair *convplan.Pair) {
	c.p("func %s(in *%s, s *%s) {", c.sibling("count", pair), c.typ(pair.Types[c.from]), c.slabs.name)
	for _, link := range pair.Links {
		from, to := link.Paths[c.from], link.Paths[c.from.Other()].Last().Type()
		holders, _ := variable("in").parents(from)
		src := variable("in").at(from)
		if goesInSlab(link.Step, to) {
			present, _, _ := c.present(src, from.Last())
			c.when(append(compare(holders, "!="), present...), func() { c.count(to) })
		} else if inner := pairIn(link.Step); inner != nil && c.usesSlabs(inner) {
			c.when(compare(holders, "!="), func() { c.countInside(link.Step, src, from.Last().Type(), 0) })
		}
	}
	c.p("}\n")
}

// countInside counts for the structs in src.
func (c *converter) countInside(step *convplan.Step, src expr, t types.Type, depth int) {
	var present []string
	if model.IsPointer(t) {
		present, src, t = compare([]expr{src}, "!="), src.elem(), model.Elem(t)
	}
	i, val := level("i", depth), level("val", depth)
	c.when(present, func() {
		switch {
		case step.Op == convplan.Object:
			c.p("%s(%s, s)", c.sibling("count", step.Pair), src.addr())
		case step.Op == convplan.First && step.List != c.from:
			c.countInside(step.Elem, src, t, depth)
		case step.Op == convplan.First:
			c.when([]string{"len(" + src.String() + ") > 0"}, func() {
				c.countInside(step.Elem, src.index("0"), model.Elem(t), depth)
			})
		case model.IsMap(t):
			c.p("for _, %s := range %s {", val, src)
			c.countInside(step.Elem, variable(val), model.Elem(t), depth+1)
			c.p("}")
		default:
			c.p("for %s := range %s {", i, src)
			item, itemType := src.index(i), model.Elem(t)
			var holders []expr
			if step.Value != nil {
				if holders, _ = item.parents(step.Value); model.IsPointer(itemType) {
					holders = slices.Insert(holders, 0, item)
				}
				item, itemType = item.at(step.Value), step.Value.Last().Type()
			}
			c.when(compare(holders, "!="), func() { c.countInside(step.Elem, item, itemType, depth+1) })
			c.p("}")
		}
	})
}
