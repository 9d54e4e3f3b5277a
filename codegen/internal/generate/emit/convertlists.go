package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// entryOf returns the transfer of an item of t, and the names of its loop's variables.
func entryOf(t transfer) (inner transfer, i, key, val, item string) {
	depth := len(t.indexes)
	i, key, val, item = level("i", depth), level("key", depth), level("val", depth), level("item", depth)
	inner = transfer{dst: variable(item), to: model.Elem(t.to), from: model.Elem(t.from), place: t.place + "[%v]"}
	if model.IsSlice(t.from) {
		inner.src, inner.indexes = t.src.index(i), append(slices.Clip(t.indexes), i)
	} else {
		inner.src, inner.indexes = variable(val), append(slices.Clip(t.indexes), key)
	}
	return inner, i, key, val, item
}

// deref returns t without the pointer of its source, and the condition that this is not nil.
func (c *converter) deref(t transfer) (transfer, []string) {
	if !model.IsPointer(t.from) {
		return t, nil
	}
	present := []string{c.isZero(t.src, t.from, false)}
	t.src, t.from = t.src.elem(), model.Elem(t.from)
	return t, present
}

// cast spells e, of type from, as a to.
func (g *generator) cast(e string, from, to types.Type) string {
	if types.Identical(from, to) {
		return e
	}
	return g.typ(to) + "(" + e + ")"
}

func keyType(t types.Type) types.Type { return t.Underlying().(*types.Map).Key() }

// each converts a list or map item by item. An item that has no counterpart is left out.
func (c *converter) each(t transfer, step *convplan.Step) {
	inner, i, key, val, item := entryOf(t)
	c.p("if %s != nil {", t.src)
	var store func()
	switch {
	case model.IsMap(t.from):
		c.p("%s = make(%s, len(%s))", t.dst, c.typ(t.to), t.src)
		c.p("for %s, %s := range %s {\nvar %s %s", key, val, t.src, item, c.typ(inner.to))
		store = func() { c.p("%s = %s", t.dst.index(c.cast(key, keyType(t.from), keyType(t.to))), item) }
	case step.MayUnset(c.from):
		c.p("%s = make(%s, 0, len(%s))", t.dst, c.typ(t.to), t.src)
		c.p("for %s := range %s {\nvar %s %s", i, t.src, item, c.typ(inner.to))
		store = func() { c.p("%s = append(%[1]s, %s)", t.dst, item) }
	default:
		c.p("%s = make(%s, len(%s))", t.dst, c.typ(t.to), t.src)
		inner.dst = t.dst.index(i)
		if step.Op == convplan.Object && !model.IsPointer(inner.to) && c.block(step.Pair).orNil() != nil {
			c.p("blocks := make([]%s, len(%s))", c.block(step.Pair).name, t.src)
			inner.blocks = "&blocks[" + i + "]"
		}
		c.p("for %s := range %s {", i, t.src)
	}
	if step.MayUnset(c.from) {
		inner.after, store = store, nil
	}
	inner, present := c.deref(inner)
	c.when(present, func() { c.value(inner, step) })
	if store != nil {
		store()
	}
	c.p("}\n}")
}

// first converts between a single value and the first item of a list.
func (c *converter) first(t transfer, step *convplan.Step) {
	if step.List == c.from {
		nonEmpty := fmt.Sprintf("len(%s) > 0", t.src)
		t.src, t.from, t.place = t.src.index("0"), model.Elem(t.from), t.place+"[0]"
		t, present := c.deref(t)
		c.when(append([]string{nonEmpty}, present...), func() { c.value(t, step.Elem) })
		return
	}
	list, name := model.Deref(t.to), level("first", len(t.indexes))
	c.p("%s := make(%s, 1)", name, c.typ(list))
	item := transfer{
		dst: variable(name).index("0"), to: model.Elem(list), src: t.src, from: t.from, place: t.place,
		indexes: t.indexes,
	}
	item.after = func() { c.assign(t, name) }
	c.value(item, step.Elem)
}

// mapToList makes a list that is sorted by key.
func (c *converter) mapToList(t transfer, step *convplan.Step) {
	inner, _, key, val, item := entryOf(t)
	c.p("if %s != nil {\n%s = make(%s, 0, len(%[1]s))", t.src, t.dst, c.typ(t.to))
	c.p("for _, %s := range %s.Sorted(%s.Keys(%s)) {", key, c.use("slices"), c.use("maps"), t.src)
	stored := item
	if model.IsPointer(inner.to) {
		inner.to, stored = model.Elem(inner.to), "&"+item
	}
	c.p("%s := %s\nvar %s %s", val, t.src.index(key), item, c.typ(inner.to))
	if step.Value != nil {
		inner.dst, inner.to = variable(item).at(step.Value), step.Value.Last().Type()
		inner.before = func() { c.createParents(variable(item), step.Value) }
	}
	inner, present := c.deref(inner)
	c.when(present, func() { c.value(inner, step.Elem) })
	field := step.Key.Last().Type()
	name := c.cast(key, keyType(t.from), model.Deref(field))
	if model.IsPointer(field) {
		name = c.generic("pointerTo") + "(" + name + ")"
	}
	c.createParents(variable(item), step.Key)
	c.p("%s = %s\n%s = append(%[3]s, %s)\n}\n}", variable(item).at(step.Key), name, t.dst, stored)
}

// listToMap leaves out an item that lacks its key or value, or repeats a key.
func (c *converter) listToMap(t transfer, step *convplan.Step) {
	inner, i, key, _, item := entryOf(t)
	c.p("if %s != nil {\n%s = make(%s, len(%[1]s))", t.src, t.dst, c.typ(t.to))
	c.p("for %s := range %s {", i, t.src)
	inner, present := c.deref(inner)
	source := inner.src
	read := func(path model.Path) (expr, types.Type) {
		holders, _ := source.parents(path)
		present = append(present, compare(holders, "!=")...)
		conditions, e, t := c.present(source.at(path), path.Last())
		if model.IsNilable(path.Last().Type()) {
			present = append(present, conditions...)
		}
		return e, t
	}
	name, nameType := read(step.Key)
	if step.Value != nil {
		inner.src, inner.from = read(step.Value)
		inner.place += "." + strings.ReplaceAll(step.Value.Last().JSON, "%", "%%")
	}
	inner.after = func() { c.p("%s = %s", t.dst.index(key), item) }
	c.when(present, func() {
		c.p("%s := %s", key, c.cast(name.String(), nameType, keyType(t.to)))
		c.p("if _, ok := %s; ok {\ncontinue\n}\nvar %s %s", t.dst.index(key), item, c.typ(inner.to))
		c.value(inner, step.Elem)
	})
	c.p("}\n}")
}
