package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// This file prints the functions for convert.Version.Fits. Each reports true only
// if out would convert back to in. Where a pair is direct, looking at in tells.
// Any other pair is converted back, but none of the object around it.

// isDirect reports whether a pair's fields go one to one, in the same shapes and without the user's code.
func (c *converter) isDirect(pair *convplan.Pair) bool {
	isOwn := func(path model.Path) bool {
		holders, _ := variable("in").parents(path)
		return len(holders) == 0 &&
			!slices.ContainsFunc(path[:len(path)-1], func(f *model.Field) bool { return !f.Inline })
	}
	for _, side := range sides {
		if len(pair.After[side]) > 0 ||
			slices.ContainsFunc(pair.Unlinked(side), func(path model.Path) bool { return !isOwn(path) }) {
			return false
		}
	}
	return len(pair.Joins) == 0 && !slices.ContainsFunc(pair.Links, func(l *convplan.Link) bool {
		spoke, hub := l.Paths[convplan.Spoke], l.Paths[convplan.Hub]
		return !isOwn(spoke) || !isOwn(hub) || !keepsShape(l.Step, spoke.Last().Type(), hub.Last().Type())
	})
}

func keepsShape(step *convplan.Step, a, b types.Type) bool {
	if model.IsPointer(a) != model.IsPointer(b) {
		return false
	}
	switch step.Op {
	case convplan.Copy, convplan.Cast:
		return types.Identical(model.Deref(a).Underlying(), model.Deref(b).Underlying())
	case convplan.Object: // conversion skips a plain struct that says it is zero
		return model.IsPointer(a) || !model.HasMethod(a, "IsZero") && !model.HasMethod(b, "IsZero")
	case convplan.Each:
		return keepsShape(step.Elem, model.Elem(model.Deref(a)), model.Elem(model.Deref(b)))
	}
	return false
}

// alwaysFits reports whether no value of a pair can lose anything.
func (c *converter) alwaysFits(pair *convplan.Pair, seen map[*convplan.Pair]bool) bool {
	if pair == nil || seen[pair] {
		return true
	}
	seen[pair] = true
	return c.isDirect(pair) && len(pair.Unlinked(c.from))+len(c.mayBeEmptied(pair)) == 0 &&
		!slices.ContainsFunc(pair.Links, func(l *convplan.Link) bool { return !c.alwaysFits(pairIn(l.Step), seen) })
}

// mayBeEmptied returns the source's lists and maps that do not come back if they are empty.
func (c *converter) mayBeEmptied(pair *convplan.Pair) (paths []model.Path) {
	for _, l := range pair.Links {
		if slices.ContainsFunc(sides[:], func(side convplan.Side) bool {
			return slices.ContainsFunc(pair.Emptied(side), func(path model.Path) bool {
				return slices.Equal(path, l.Paths[side])
			})
		}) {
			paths = append(paths, l.Paths[c.from])
		}
	}
	return paths
}

// fits names a pair's function, and has it printed once.
func (c *converter) fits(pair *convplan.Pair) string {
	key, from := blockKey{pair: pair, from: c.from}, c.from
	if !c.hasFits[key] {
		c.hasFits[key] = true
		c.queue = append(c.queue, func() {
			c.from = from
			c.fitsFunction(pair)
		})
	}
	return c.sibling("fits", pair)
}

func (c *converter) fitsFunction(pair *convplan.Pair) {
	in, out, t := variable("in"), variable("out"), pair.Types[c.from]
	c.p("func %s(in *%s, out *%s) bool {", c.sibling("fits", pair), c.typ(t), c.typ(pair.Types[c.from.Other()]))
	defer c.p("}\n")
	if !c.isDirect(pair) && c.handCompared(t) {
		c.p("return false")
		return
	}
	var losses []string
	for _, path := range pair.Unlinked(c.from) {
		holders, _ := in.parents(path)
		losses = append(losses,
			strings.Join(append(compare(holders, "!="), c.isSet(in.at(path), path.Last().Type())), " && "))
	}
	if c.isDirect(pair) {
		for _, path := range c.mayBeEmptied(pair) {
			losses = append(losses, fmt.Sprintf("%s != nil && len(%[1]s) == 0", in.at(path)))
		}
	}
	if len(losses) > 0 {
		c.p("if %s {\nreturn false\n}", strings.Join(losses, " ||\n"))
	}
	if !c.isDirect(pair) {
		c.fitsByConverting(pair)
		return
	}
	for _, l := range pair.Links {
		if c.alwaysFits(pairIn(l.Step), map[*convplan.Pair]bool{}) {
			continue
		}
		from, to := l.Paths[c.from], l.Paths[c.from.Other()]
		ts := [2]types.Type{from.Last().Type(), to.Last().Type()}
		// A plain struct that is zero may not be converted at all.
		if l.Op == convplan.Object && !model.IsPointer(ts[0]) && c.canFail[l.Pair] &&
			(from.Last().OmitZero || to.Last().OmitZero) {
			c.p("if (%s) != (%s) {\nreturn false\n}", c.isSet(in.at(from), ts[0]), c.isSet(out.at(to), ts[1]))
		}
		c.fitsInside(l.Step, in.at(from), out.at(to), ts, 0)
	}
	c.p("return true")
}

// isSet is the opposite of isZero, but never asks the type.
func (c *converter) isSet(e expr, t types.Type) string {
	if !model.IsNilable(t) && !model.IsBasic(t) && model.HasMethod(t, "IsZero") {
		return fmt.Sprintf("!%s.ValueOf(%s).Elem().IsZero()", c.use("reflect"), e.addr())
	}
	return c.isZero(e, t, false)
}

func (c *converter) fitsByConverting(pair *convplan.Pair) {
	t := pair.Types[c.from]
	c.p("var v %s", c.typ(t))
	c.from = c.from.Other()
	call := c.outermostCall(pair, variable("v"), pointee("out"))
	c.from = c.from.Other()
	if equal := c.equal(pointee("in"), variable("v"), t); c.canFail[pair] {
		c.p("return %s == nil && %s", call, equal)
	} else {
		c.p("%s\nreturn %s", call, equal)
	}
}

// fitsInside asks each struct in src, whose result is in dst. ts are their types.
func (c *converter) fitsInside(step *convplan.Step, src, dst expr, ts [2]types.Type, depth int) {
	var present []string
	if model.IsPointer(ts[0]) {
		present, src, dst = compare([]expr{src}, "!="), src.elem(), dst.elem()
		ts = [2]types.Type{model.Elem(ts[0]), model.Elem(ts[1])}
	}
	if step.Op == convplan.Object {
		c.when(append(present, fmt.Sprintf("!%s(%s, %s)", c.fits(step.Pair), src.addr(), dst.addr())), func() {
			c.p("return false")
		})
		return
	}
	i, key, val, item := level("i", depth), level("key", depth), level("val", depth), level("item", depth)
	elems := [2]types.Type{model.Elem(ts[0]), model.Elem(ts[1])}
	c.when(present, func() {
		if model.IsMap(ts[0]) {
			c.p("for %s, %s := range %s {\n%s := %s", key, val, src, item,
				dst.index(c.cast(key, keyType(ts[0]), keyType(ts[1]))))
			c.fitsInside(step.Elem, variable(val), variable(item), elems, depth+1)
		} else {
			c.p("for %s := range %s {", i, src)
			c.fitsInside(step.Elem, src.index(i), dst.index(i), elems, depth+1)
		}
		c.p("}")
	})
}
