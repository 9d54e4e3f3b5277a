package emit

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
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
			if link.MayUnset(c.from) || link.Op == convplan.First {
				continue
			}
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
func (c *converter) call(pair *convplan.Pair, dst, src expr, room, slabs string) string {
	args := []string{src.addr(), dst.addr()}
	if b := c.block(pair).orNil(); b != nil {
		args = append(args, cmp.Or(room, "new("+b.name+")"))
	}
	if c.usesSlabs(pair) {
		args = append(args, slabs)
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
	if c.usesSlabs(pair) {
		c.countFunction(pair)
		params += ", s *" + c.slabs.name
	}
	if c.canFail[pair] {
		result = "error"
	}
	c.p("func %s(in *%s, out *%s%s) %s {", c.functions[pair][c.from], c.typ(pair.Types[c.from]), c.typ(pair.Types[to]),
		params, result)
	// A move into a struct must follow whatever fills that struct.
	depth := func(l *convplan.Link) int { return strings.Count(convplan.JSONPath(l.Paths[to]), ".") }
	for _, link := range slices.SortedStableFunc(slices.Values(pair.Links), func(x, y *convplan.Link) int {
		return depth(x) - depth(y)
	}) {
		c.link(link, b.slot(slotName(link.Paths[to])))
	}
	for _, join := range pair.Joins {
		c.join(join)
	}
	for _, hook := range pair.After[c.from] {
		c.p("if err := %s(in, out); err != nil {\nreturn err\n}", hook)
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
	// before and after, either of which may be nil, print what surrounds the
	// writing of dst. Neither runs for a value that has no counterpart.
	before, after func()
}

// write prints body between t's before and after.
func (t transfer) write(body func()) {
	for _, part := range []func(){t.before, body, t.after} {
		if part != nil {
			part()
		}
	}
}

// assign prints the writing of a variable, which nothing else uses, to t.dst.
func (c *converter) assign(t transfer, v string) {
	if model.IsPointer(t.to) {
		v = "&" + v
	}
	t.write(func() { c.p("%s = %s", t.dst, v) })
}

// present returns the condition, if there is one, under which a field declares a
// value, and the field's value and type without their pointer.
func (c *converter) present(src expr, f *model.Field) (conditions []string, _ expr, _ types.Type) {
	t := f.Type()
	if model.IsNilable(t) || f.OmitsZero() {
		conditions = []string{c.isZero(src, t, false)}
	}
	if model.IsPointer(t) {
		return conditions, src.elem(), model.Elem(t)
	}
	return conditions, src, t
}

func (c *converter) link(link *convplan.Link, s *slot) {
	from, to := link.Paths[c.from], link.Paths[c.from.Other()]
	f := from.Last()
	t := transfer{
		dst: variable("out").at(to), src: variable("in").at(from), to: to.Last().Type(), from: f.Type(),
		slot: s, place: strings.ReplaceAll(convplan.JSONPath(from), "%", "%%"),
		before: func() { c.createParents(variable("out"), to) },
	}
	// Nothing is written, and no parent is created, for a value that is not there.
	holders, _ := variable("in").parents(from)
	present := compare(holders, "!=")
	parents, _ := variable("out").parents(to)
	creates := len(parents) > 0 || model.IsPointer(t.to) || link.Op == convplan.Via || link.Op == convplan.Values ||
		link.Op == convplan.First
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
		declaresVariables := link.Op == convplan.Via || link.Op == convplan.First ||
			link.Op == convplan.Object && model.IsPointer(t.to)
		if len(present) == 0 && declaresVariables {
			c.p("{")
			defer c.p("}")
		}
		if goesInSlab(link.Step, t.to) {
			t.write(func() { c.p("%s = %s", t.dst, c.kept(t.src, t.from, t.to)) })
		} else {
			c.value(t, link.Step)
		}
	})
}

// value prints the conversion of t.src, which is no pointer, into t.dst, which may be one.
func (c *converter) value(t transfer, step *convplan.Step) {
	switch step.Op {
	case convplan.Values:
		c.p("if v, ok := %s(%s); ok {", c.casesFunction(t, step), t.src)
		c.assign(t, "v")
		c.p("}")
	case convplan.First:
		c.first(t, step)
	default:
		t.write(func() { c.allocated(t, step) })
	}
}

// allocated is value for a step that always has a result.
func (c *converter) allocated(t transfer, step *convplan.Step) {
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
		if call := c.call(step.Pair, t.dst, t.src, t.blocks, "s"); c.canFail[step.Pair] {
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
		c.p("var err error\nif %s, err = %s%s(%s); err != nil {\n%s\n}", t.dst, step.Via, c.from.Suffix(), t.src,
			c.failure(t))
	case convplan.Each:
		c.each(t, step.Elem)
	case convplan.Keyed:
		if step.List == c.from {
			c.listToMap(t, step)
		} else {
			c.mapToList(t, step)
		}
	}
}

func (c *converter) failure(t transfer) string {
	place := strconv.Quote(strings.ReplaceAll(t.place, "%%", "%"))
	if len(t.indexes) > 0 {
		place = fmt.Sprintf("%s.Sprintf(%q, %s)", c.use("fmt"), t.place, strings.Join(t.indexes, ", "))
	}
	return fmt.Sprintf("return %s.At(%s, err)", c.use(convertPackage), place)
}
