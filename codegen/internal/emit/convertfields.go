package emit

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
)

// slotName names the room for a link's target.
func slotName(path model.Path) string {
	var names []string
	for _, f := range path {
		names = append(names, upper(f.Name()))
	}
	return strings.Join(names, "_")
}

// block returns the block of a pair's target.
func (c *converter) block(pair *convplan.Pair) *block {
	key := blockKey{pair: pair, from: c.from}
	if c.blocks[key] == nil {
		b := &block{name: c.unique("block" + strings.TrimPrefix(c.functions[pair][c.from], "convert"))}
		c.blocks[key] = b
		for _, link := range pair.Links {
			path := link.Paths[c.from.Other()]
			c.offer(b, slotName(path), path.Last().Type(), func() *block {
				if link.Op != convplan.Object {
					return nil
				}
				return c.block(link.Pair)
			})
		}
	}
	return c.blocks[key]
}

// call spells the call of a pair's function. room is its block, or "" for a new one.
func (c *converter) call(pair *convplan.Pair, dst, src expr, room string) string {
	args := []string{src.addr(), dst.addr()}
	if b := c.block(pair).orNil(); b != nil {
		args = append(args, cmp.Or(room, "new("+b.name+")"))
	}
	return c.functions[pair][c.from] + "(" + strings.Join(args, ", ") + ")"
}

func (c *converter) pairFunction(pair *convplan.Pair) {
	to, b := c.from.Other(), c.block(pair)
	params, result := "", ""
	if b.orNil() != nil {
		c.declareBlock(b, pair.Types[to])
		params = ", b *" + b.name
	}
	if c.canFail[pair] {
		result = "error"
	}
	c.p("func %s(in *%s, out *%s%s) %s {", c.functions[pair][c.from], c.typ(pair.Types[c.from]), c.typ(pair.Types[to]), params, result)
	// A move into a struct must follow whatever fills that struct.
	depth := func(l *convplan.Link) int { return strings.Count(convplan.JSONPath(l.Paths[to]), ".") }
	for _, link := range slices.SortedStableFunc(slices.Values(pair.Links), func(x, y *convplan.Link) int { return depth(x) - depth(y) }) {
		c.link(link, b.slot(slotName(link.Paths[to])))
	}
	for _, hook := range pair.After {
		c.p("if err := %s%s(in, out); err != nil {\nreturn err\n}", hook, c.from.Suffix())
	}
	for _, path := range pair.Emptied(to) {
		holders, _ := variable("out").parents(path)
		dst := variable("out").at(path)
		c.p("if %s {", strings.Join(append(compare(holders, "!="), "len("+dst.String()+") == 0"), " && "))
		c.p("%s = nil // JSON would omit it, so the stash must hold it\n}", dst)
	}
	if c.canFail[pair] {
		c.p("return nil")
	}
	c.p("}\n")
}

// transfer is one value on its way.
type transfer struct {
	dst, src expr
	to, from types.Type
	slot     *slot    // room for dst, if it has some
	blocks   string   // or room for dst's own pointers
	place    string   // the format of src's path, for errors
	indexes  []string // its arguments
}

func (c *converter) link(link *convplan.Link, s *slot) {
	from, to := link.Paths[c.from], link.Paths[c.from.Other()]
	f := from.Last()
	t := transfer{
		dst: variable("out").at(to), src: variable("in").at(from), to: to.Last().Type(), from: f.Type(),
		slot: s, place: strings.ReplaceAll(convplan.JSONPath(from), "%", "%%"),
	}
	// Nothing is written, and no parent is created, for a value that is not there.
	holders, _ := variable("in").parents(from)
	present := compare(holders, "!=")
	parents, _ := variable("out").parents(to)
	creates := len(parents) > 0 || model.IsPointer(t.to) || link.Op == convplan.Via
	switch {
	case model.IsPointer(t.from):
		present = append(present, c.isZero(t.src, t.from, false))
		t.src, t.from = t.src.elem(), model.Elem(t.from)
	case creates && (f.OmitsZero() || model.IsNilable(t.from) || c.api.IsObject(t.from)),
		link.Op == convplan.Object && c.canFail[link.Pair] && f.OmitZero:
		present = append(present, c.isZero(t.src, t.from, false))
	case link.Op == convplan.Via:
		// This zero is either declared or all that a partial object has. If the
		// function refuses it, it was not declared.
		present = append(present, fmt.Sprintf("(%s || func() bool { _, err := %s%s(%s); return err == nil }())",
			c.isZero(t.src, t.from, false), link.Via, c.from.Suffix(), t.src))
	}
	c.when(present, func() {
		c.createParents(variable("out"), to)
		if len(present) == 0 && (link.Op == convplan.Via || link.Op == convplan.Object && model.IsPointer(t.to)) {
			c.p("{") // these declare variables
			defer c.p("}")
		}
		c.value(t, link.Step)
	})
}

// value prints the conversion of t.src, which is no pointer, into t.dst, which may be one.
func (c *converter) value(t transfer, step *convplan.Step) {
	if t.slot != nil && t.slot.inner != nil {
		t.blocks = t.slot.innerRoom()
	}
	if !model.IsPointer(t.to) {
		c.direct(t, step)
		return
	}
	pointer := t.dst
	t.to = model.Elem(t.to)
	switch {
	case t.slot != nil && t.slot.value != nil:
		t.dst = t.slot.room()
	case step.Op == convplan.Object && c.block(step.Pair).orNil() != nil:
		c.allocate(t.to, c.block(step.Pair))
		t.dst, t.blocks = variable("p.value"), "&p.block"
	default:
		c.p("%s = new(%s)", pointer, c.typ(t.to))
		t.dst = pointer.elem()
		c.direct(t, step)
		return
	}
	c.direct(t, step)
	c.p("%s = %s", pointer, t.dst.addr())
}

// direct is value with no pointer on either side.
func (c *converter) direct(t transfer, step *convplan.Step) {
	depth := len(t.indexes)
	switch step.Op {
	case convplan.Copy:
		c.copyValue(t.dst, t.src, t.to, depth)
	case convplan.Cast:
		if c.flat(t.to) {
			c.p("%s = %s(%s)", t.dst, c.typ(t.to), t.src)
		} else {
			c.copyValue(t.dst, pointee(fmt.Sprintf("(*%s)(%s)", c.typ(t.to), t.src.addr())), t.to, depth)
		}
	case convplan.Object:
		if call := c.call(step.Pair, t.dst, t.src, t.blocks); c.canFail[step.Pair] {
			c.p("if err := %s; err != nil {\n%s\n}", call, c.failure(t))
		} else {
			c.p("%s", call)
		}
	case convplan.Via:
		if !c.flat(t.from) { // the function may keep or change what it is given
			c.p("var v %s", c.typ(t.from))
			c.copyValue(variable("v"), t.src, t.from, depth)
			t.src = variable("v")
		}
		c.p("var err error\nif %s, err = %s%s(%s); err != nil {\n%s\n}", t.dst, step.Via, c.from.Suffix(), t.src, c.failure(t))
	case convplan.Each:
		c.each(t, step.Elem)
	}
}

func (c *converter) failure(t transfer) string {
	place := strconv.Quote(strings.ReplaceAll(t.place, "%%", "%"))
	if len(t.indexes) > 0 {
		place = fmt.Sprintf("%s.Sprintf(%q, %s)", c.use("fmt"), t.place, strings.Join(t.indexes, ", "))
	}
	return fmt.Sprintf("return %s.At(%s, err)", c.use(convertPackage), place)
}

func (c *converter) each(t transfer, step *convplan.Step) {
	depth := len(t.indexes)
	i, key, val, item := level("i", depth), level("key", depth), level("val", depth), level("item", depth)
	inner := transfer{to: model.Elem(t.to), from: model.Elem(t.from), place: t.place + "[%v]"}
	c.p("if %s != nil {\n%s = make(%s, len(%[1]s))", t.src, t.dst, c.typ(t.to))
	store := ""
	if model.IsSlice(t.from) {
		inner.dst, inner.src, inner.indexes = t.dst.index(i), t.src.index(i), append(slices.Clip(t.indexes), i)
		if step.Op == convplan.Object && !model.IsPointer(inner.to) && c.block(step.Pair).orNil() != nil {
			c.p("blocks := make([]%s, len(%s))", c.block(step.Pair).name, t.src)
			inner.blocks = "&blocks[" + i + "]"
		}
		c.p("for %s := range %s {", i, t.src)
	} else {
		inner.dst, inner.src, inner.indexes = variable(item), variable(val), append(slices.Clip(t.indexes), key)
		c.p("for %s, %s := range %s {\nvar %s %s", key, val, t.src, item, c.typ(inner.to))
		if keyType := t.to.Underlying().(*types.Map).Key(); !types.Identical(keyType, t.from.Underlying().(*types.Map).Key()) {
			key = c.typ(keyType) + "(" + key + ")"
		}
		store = fmt.Sprintf("%s = %s\n", t.dst.index(key), item)
	}
	var present []string
	if model.IsPointer(inner.from) {
		present = []string{c.isZero(inner.src, inner.from, false)}
		inner.src, inner.from = inner.src.elem(), model.Elem(inner.from)
	}
	c.when(present, func() { c.value(inner, step) })
	c.p("%s}\n}", store)
}
