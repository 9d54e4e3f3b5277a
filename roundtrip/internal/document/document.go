// Package document builds the JSON documents that a kind is tried with. They
// share parts with each other and with the kind's description, so clone one
// before changing it.
package document

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/internal/crd/example"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

// A Builder makes legal documents. It steers around the faults that it has been
// told of, so that one does not hide another.
type Builder struct {
	needed   map[*fieldtree.Node]bool
	avoided  map[*fieldtree.Node]bool
	faulty   map[*fieldtree.Node][]any
	smallest map[*fieldtree.Node]any // the results of Smallest for variant 0
}

// NewBuilder returns a builder that knows of no fault.
func NewBuilder() *Builder {
	return &Builder{map[*fieldtree.Node]bool{}, map[*fieldtree.Node]bool{}, map[*fieldtree.Node][]any{},
		map[*fieldtree.Node]any{}}
}

// Need makes n part of every document that has its parent.
func (b *Builder) Need(n *fieldtree.Node) {
	b.needed[n] = true
	clear(b.smallest)
}

// IsNeeded reports whether every document that has n's parent has n.
func (b *Builder) IsNeeded(n *fieldtree.Node) bool { return n.IsTypeMeta || b.needed[n] }

// Avoid keeps n out of filled documents.
func (b *Builder) Avoid(n *fieldtree.Node) { b.avoided[n] = true }

// IsUsable reports whether filled documents may have n.
func (b *Builder) IsUsable(n *fieldtree.Node) bool { return n.InBoth() && !b.avoided[n] }

// AvoidValue keeps one value of n out of filled documents.
func (b *Builder) AvoidValue(n *fieldtree.Node, v any) { b.faulty[n] = append(b.faulty[n], v) }

// IsAvoided reports whether AvoidValue was called with these.
func (b *Builder) IsAvoided(n *fieldtree.Node, v any) bool { return jsontree.Contains(b.faulty[n], v) }

// Smallest returns a legal value with as little in it as possible. Different
// variants differ where they can.
func (b *Builder) Smallest(n *fieldtree.Node, variant int) (v any, ok bool) {
	if n.Form == fieldtree.Leaf {
		if len(n.Ordinary) > 0 {
			return n.Ordinary[variant%len(n.Ordinary)], true
		}
		for _, v := range n.Trials {
			if n.DecodeError(v) == nil {
				return v, true
			}
		}
		return nil, false
	}
	if variant == 0 && b.smallest[n] != nil {
		return b.smallest[n], true
	}
	if len(n.Schema.Enum) > 0 {
		return n.Schema.Enum[variant%len(n.Schema.Enum)], true
	}
	if n.Form == fieldtree.List {
		var items []any
		if b.IsNeeded(n) && n.Elem != nil {
			if item, ok := b.Smallest(n.Elem, variant); ok {
				items = append(items, item)
			}
		}
		v, ok = b.completeList(n, items, variant)
	} else {
		v, ok = b.completeObject(n, nil, variant)
	}
	if ok && variant == 0 {
		b.smallest[n] = v
	}
	return v, ok
}

// completeList adds items until there are as many as the schema demands.
func (b *Builder) completeList(n *fieldtree.Node, items []any, variant int) (any, bool) {
	items = append([]any{}, items...)
	least := int(min(ptr.Deref(n.Schema.MinItems, 0), fieldtree.MaxCount))
	keyed := n.Schema.ListType == "set" || n.Schema.ListType == "map"
	for i := variant; len(items) < least && i < variant+2*least+2 && n.Elem != nil; i++ {
		item, ok := b.Smallest(n.Elem, i)
		if keyed && n.Elem.Form == fieldtree.Object && i > 0 {
			item, ok = b.Filler().Fill(n.Elem, i, 1)
		}
		isDuplicate := keyed && jsontree.Contains(items, item) ||
			n.Schema.ListType == "map" && sharesKey(n, items, item)
		if ok && !isDuplicate {
			items = append(items, item)
		}
	}
	return items, n.Schema.Fits(items)
}

// sharesKey reports whether one of the items could be taken for item: by the
// list's keys or, as conversions often assume, by name.
func sharesKey(n *fieldtree.Node, items []any, item any) bool {
	keys := n.Schema.ListMapKeys
	if len(keys) == 0 && slices.ContainsFunc(n.Elem.Fields,
		func(f *fieldtree.Node) bool { return f.Name() == "name" }) {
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
func (b *Builder) completeObject(n *fieldtree.Node, members map[string]any, variant int) (any, bool) {
	var spare []string
	if n.Schema.MinProperties != nil || n.Schema.AllOf != nil || n.Schema.AnyOf != nil || n.Schema.OneOf != nil {
		for _, f := range n.Fields {
			if f.InBoth() {
				spare = append(spare, f.Name())
			}
		}
		spare = append(spare, n.Keys...)
	}
	out, ok := example.Complete(n.Schema, members, spare, func(name string) []any {
		m := n.Member(name)
		if m == nil {
			return nil
		}
		if v, ok := b.Smallest(m, variant); ok {
			return append([]any{v}, m.Ordinary...)
		}
		return nil
	})
	if !ok {
		return nil, false
	}
	for _, f := range n.Fields {
		if _, has := out[f.Name()]; !has && b.IsNeeded(f) {
			if v, ok := b.Smallest(f, variant); ok {
				addIfFits(n, out, f.Name(), v)
			}
		}
	}
	return out, true
}

func addIfFits(n *fieldtree.Node, members map[string]any, name string, v any) {
	old, had := members[name]
	members[name] = v
	if n.Schema.Fits(members) {
		return
	}
	if members[name] = old; !had {
		delete(members, name)
	}
}

// Place returns the smallest document that has v at n, or nil if none is legal.
func (b *Builder) Place(n *fieldtree.Node, v any) any {
	for ; n.Parent != nil; n = n.Parent {
		var ok bool
		if n.Parent.Form == fieldtree.List {
			v, ok = b.completeList(n.Parent, []any{v}, 0)
		} else {
			v, ok = b.completeObject(n.Parent, map[string]any{n.Name(): v}, 0)
		}
		if !ok {
			return nil
		}
	}
	return v
}

// Without returns the smallest document that has n's parent, or nil. It leaves
// n out even if the schema requires it.
func (b *Builder) Without(n *fieldtree.Node) any {
	if v, ok := b.Smallest(n.Parent, 0); ok {
		return Removing(b.Place(n.Parent, v), n.Path)
	}
	return nil
}

// Removing returns a copy of doc without the value at the path.
func Removing(doc any, path jsontree.Path) any { return jsontree.Delete(jsontree.Clone(doc), path) }

// Trials returns the values to try at n, the smallest first.
func (b *Builder) Trials(n *fieldtree.Node) []any {
	values := slices.Clip(n.Trials)
	if n.Form != fieldtree.Leaf {
		if v, ok := b.Smallest(n, 0); ok {
			values = append(values, v)
		}
		var empty any = map[string]any{}
		if n.Form == fieldtree.List {
			empty = []any{}
		}
		mayBeEmpty := n.Parent != nil && n.Schema.Allows(empty) && !slices.ContainsFunc(n.Fields, b.IsNeeded)
		if mayBeEmpty && !jsontree.Contains(values, empty) {
			values = append(values, empty)
		}
	}
	if n.InBoth() {
		if n.Described && n.Schema.Nullable && n.Schema.Allows(nil) && !jsontree.Contains(values, nil) {
			values = append(values, nil)
		}
	} else if v, ok := b.Filler().Fill(n, 0, 1); ok && n.Form != fieldtree.Leaf {
		// Go may write nothing for empty members, so one value goes deeper.
		if deeper, ok := b.Filler().Fill(n, 0, 3); ok && n.NotInCRD && !jsontree.Equal(v, deeper) {
			return []any{v, deeper}
		}
		return []any{v}
	}
	return values
}

// Overlay returns a document with all that both have. Where they disagree, over wins.
func Overlay(under, over any) any {
	switch over := over.(type) {
	case map[string]any:
		if under, ok := under.(map[string]any); ok {
			out := maps.Clone(under)
			for name, v := range over {
				out[name] = Overlay(under[name], v)
			}
			return out
		}
	case []any:
		if under, ok := under.([]any); ok {
			out := slices.Clone(over)
			for i := range min(len(under), len(over)) {
				out[i] = Overlay(under[i], over[i])
			}
			return append(out, under[min(len(under), len(over)):]...)
		}
	}
	return over
}
