package roundtrip

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// Documents share their parts with each other and with the nodes, so none is
// ever changed: clone it first.

// smallest returns a legal value with as little in it as possible. Different
// variants differ where they can.
func (n *node) smallest(variant int) (v any, ok bool) {
	if n.form == leaf {
		if len(n.plain) > 0 {
			return n.plain[variant%len(n.plain)], true
		}
		for _, v := range n.values {
			if n.refuses(v) == nil {
				return v, true
			}
		}
		return nil, false
	}
	if variant == 0 && n.least != nil {
		return n.least, true
	}
	if len(n.schema.Enum) > 0 {
		return n.schema.Enum[variant%len(n.schema.Enum)], true
	}
	if n.form == list {
		var items []any
		if n.needed && n.elem != nil {
			if item, ok := n.elem.smallest(variant); ok {
				items = append(items, item)
			}
		}
		v, ok = n.completeList(items, variant)
	} else {
		v, ok = n.completeObject(nil, variant)
	}
	if ok && variant == 0 {
		n.least = v
	}
	return v, ok
}

// completeList adds items until there are as many as the schema demands.
func (n *node) completeList(items []any, variant int) (any, bool) {
	items = append([]any{}, items...)
	least := int(min(ptr.Deref(n.schema.MinItems, 0), maxCount))
	keyed := n.schema.ListType == "set" || n.schema.ListType == "map"
	for i := variant; len(items) < least && i < variant+2*least+2 && n.elem != nil; i++ {
		item, ok := n.elem.smallest(i)
		if keyed && n.elem.form == object && i > 0 {
			item, ok = (&filler{}).fill(n.elem, i, 1)
		}
		if ok && (!keyed || !contains(items, item) && (n.schema.ListType == "set" || !n.sharesKey(items, item))) {
			items = append(items, item)
		}
	}
	return items, n.schema.Fits(items)
}

// sharesKey reports whether one of the items could be taken for item: by the
// list's keys or, as conversions often assume, by name.
func (n *node) sharesKey(items []any, item any) bool {
	keys := n.schema.ListMapKeys
	if len(keys) == 0 && n.elem.members["name"] != nil {
		keys = []string{"name"}
	}
	return len(keys) > 0 && slices.ContainsFunc(items, func(other any) bool {
		return !slices.ContainsFunc(keys, func(key string) bool {
			a, _ := jsontree.Get(item, jsontree.Fields(key))
			b, _ := jsontree.Get(other, jsontree.Fields(key))
			return !jsontree.Equal(a, b)
		})
	})
}

// completeObject adds the members that the schema demands, or that are needed.
func (n *node) completeObject(members map[string]any, variant int) (any, bool) {
	var spare []string
	if n.schema.MinProperties != nil || n.schema.AllOf != nil || n.schema.AnyOf != nil || n.schema.OneOf != nil {
		for _, f := range n.fields {
			if !f.notInGo && !f.notInCRD {
				spare = append(spare, f.step().Name)
			}
		}
		spare = append(spare, n.keys...)
	}
	out, ok := n.schema.Complete(members, spare, func(name string) []any {
		m := n.member(name)
		if m == nil {
			return nil
		}
		if v, ok := m.smallest(variant); ok {
			return append([]any{v}, m.plain...)
		}
		return nil
	})
	if !ok {
		return nil, false
	}
	for _, f := range n.fields {
		if !f.needed {
			continue
		}
		if _, has := out[f.step().Name]; !has {
			if v, ok := f.smallest(variant); ok {
				n.addIfFits(out, f.step().Name, v)
			}
		}
	}
	return out, true
}

func (n *node) addIfFits(members map[string]any, name string, v any) {
	old, had := members[name]
	members[name] = v
	if n.schema.Fits(members) {
		return
	}
	if members[name] = old; !had {
		delete(members, name)
	}
}

// need makes n part of every document that has its parent.
func (n *node) need() {
	n.needed = true
	for a := n; a != nil; a = a.parent {
		a.least = nil
	}
}

// place returns the smallest document that has v at n.
func (n *node) place(v any) (doc any, ok bool) {
	for ok = true; ok && n.parent != nil; n = n.parent {
		if n.parent.form == list {
			v, ok = n.parent.completeList([]any{v}, 0)
		} else {
			v, ok = n.parent.completeObject(map[string]any{n.step().Name: v}, 0)
		}
	}
	return v, ok
}

// without returns the smallest document that has n's parent, with n left out
// even if the schema requires it.
func (n *node) without() (any, bool) {
	v, ok := n.parent.smallest(0)
	if !ok {
		return nil, false
	}
	doc, ok := n.parent.place(v)
	return jsontree.Delete(jsontree.Clone(doc), n.path), ok
}

// trials returns the values to try at n, the smallest first.
func (n *node) trials() []any {
	values := slices.Clip(n.values)
	if n.form != leaf {
		if v, ok := n.smallest(0); ok {
			values = append(values, v)
		}
		var empty any = map[string]any{}
		if n.form == list {
			empty = []any{}
		}
		if n.parent != nil && !contains(values, empty) && n.schema.Allows(empty) && !slices.ContainsFunc(n.fields, func(f *node) bool { return f.needed }) {
			values = append(values, empty)
		}
	}
	if n.notInGo || n.notInCRD {
		if v, ok := (&filler{}).fill(n, 0, 1); ok && n.form != leaf {
			// Go may write nothing for empty members, so one value goes deeper.
			if deeper, ok := (&filler{}).fill(n, 0, 3); ok && n.notInCRD && !jsontree.Equal(v, deeper) {
				return []any{v, deeper}
			}
			return []any{v}
		}
		return values
	}
	if n.described && n.schema.Nullable && n.schema.Allows(nil) && !contains(values, nil) {
		values = append(values, nil)
	}
	return values
}

// A filler makes large values from the parts that the sweep found no fault with.
// The zero filler sets every field, and gives each list and map one entry.
type filler struct {
	choose func(n int) int         // if set, picks fields, lengths and values
	invent func(*node) (any, bool) // if set, may offer a value for a leaf
	budget int                     // with choose: how many more optional values to set
}

func (n *node) usable() bool {
	return !n.notInGo && !n.notInCRD && len(n.failed) == 0
}

func (f *filler) fill(n *node, variant, depth int) (any, bool) {
	switch {
	case n.form == leaf:
		return f.leaf(n, variant)
	case depth == 0 || len(n.schema.Enum) > 0:
		return n.smallest(variant)
	case n.form == list:
		return f.list(n, variant, depth, f.length())
	}
	return f.object(n, variant, depth, f.length())
}

func (f *filler) length() int {
	if f.choose == nil {
		return 1
	}
	if f.budget <= 0 {
		return 0
	}
	return f.choose(4)
}

func (f *filler) leaf(n *node, variant int) (any, bool) {
	pool := n.plain
	if len(pool) > 0 && contains(n.faulty, pool[0]) {
		return nil, false
	}
	if f.invent != nil {
		if v, ok := f.invent(n); ok {
			return v, true
		}
	}
	if f.choose != nil {
		pool = slices.Concat(pool, n.values)
		variant = f.choose(max(1, len(pool)))
	} else if len(pool) < 2 {
		pool = n.values
	}
	for i := range pool {
		if v := pool[(variant+i)%len(pool)]; !contains(n.faulty, v) {
			return v, true
		}
	}
	return nil, false
}

func (f *filler) list(n *node, variant, depth, length int) (any, bool) {
	var items []any
	for i := 0; i < length && int64(i) < ptr.Deref(n.schema.MaxItems, maxCount) && n.elem != nil && n.elem.usable(); i++ {
		f.budget--
		item, ok := f.fill(n.elem, variant+i, depth-1)
		if ok && !n.sharesKey(items, item) && (n.schema.ListType != "set" || !contains(items, item)) {
			items = append(items, item)
		}
	}
	if v, ok := n.completeList(items, variant); ok {
		return v, true
	}
	return n.smallest(variant)
}

func (f *filler) object(n *node, variant, depth, entries int) (any, bool) {
	v, ok := n.smallest(variant)
	if !ok {
		return nil, false
	}
	out := maps.Clone(v.(map[string]any))
	start := 0
	if f.choose != nil && len(n.fields) > 0 {
		start = f.choose(len(n.fields))
	}
	for i := range n.fields {
		c := n.fields[(start+i)%len(n.fields)]
		if c.fixed || !c.usable() || f.choose != nil && (f.budget <= 0 || f.choose(2) == 0) {
			continue
		}
		f.budget--
		if v, ok := f.fill(c, variant, depth-1); ok {
			n.addIfFits(out, c.step().Name, v)
		}
	}
	for i := 0; i < min(entries, len(n.keys)) && n.elem != nil && n.elem.usable(); i++ {
		f.budget--
		if v, ok := f.fill(n.elem, variant+i, depth-1); ok {
			n.addIfFits(out, n.keys[i], v)
		}
	}
	return out, true
}

// overlay returns a document with all that both have. Where they disagree, over wins.
func overlay(under, over any) any {
	switch over := over.(type) {
	case map[string]any:
		if under, ok := under.(map[string]any); ok {
			out := maps.Clone(under)
			for name, v := range over {
				out[name] = overlay(under[name], v)
			}
			return out
		}
	case []any:
		if under, ok := under.([]any); ok {
			out := slices.Clone(over)
			for i := range min(len(under), len(over)) {
				out[i] = overlay(under[i], over[i])
			}
			return append(out, under[min(len(under), len(over)):]...)
		}
	}
	return over
}
