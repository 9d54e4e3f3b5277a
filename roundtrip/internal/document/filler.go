package document

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// FullDepth is deeper than any kind.
const FullDepth = 500

// mixBudget is how many optional values a mix has.
const mixBudget = 40

// A Filler makes large values.
type Filler struct {
	*Builder
	choose func(n int) int                   // if set, picks fields, lengths and values
	invent func(*fieldtree.Node) (any, bool) // if set, may offer a value for a leaf
	budget int                               // with choose: how many more optional values to set
}

// Filler returns one that sets every field, and gives each list and map one entry.
func (b *Builder) Filler() *Filler { return &Filler{Builder: b} }

// Mix returns a document that is filled in around a chosen path, or nil. Choose
// returns a number below n. Invent, which may be nil, may offer values for leaves.
func (b *Builder) Mix(k *fieldtree.Kind, choose func(n int) int, invent func(*fieldtree.Node) (any, bool)) any {
	n := k.Nodes[choose(len(k.Nodes))]
	for a := n; a.Parent != nil; a = a.Parent {
		if a == n || !b.IsUsable(a) || a.InMetadata {
			n = a.Parent
		}
	}
	for n.Parent != nil && choose(2) == 0 {
		n = n.Parent
	}
	if v, ok := (&Filler{b, choose, invent, mixBudget}).Fill(n, 0, FullDepth); ok {
		return b.Place(n, v)
	}
	return nil
}

// Fill returns a value for n. Below the depth it has only what is required.
func (f *Filler) Fill(n *fieldtree.Node, variant, depth int) (any, bool) {
	switch {
	case n.Form == fieldtree.Leaf:
		return f.leaf(n, variant)
	case depth == 0 || len(n.Schema.Enum) > 0:
		return f.Smallest(n, variant)
	}
	return f.FillLength(n, variant, depth, f.length())
}

// FillLength is Fill for a list or map that is to have that many entries.
func (f *Filler) FillLength(n *fieldtree.Node, variant, depth, length int) (any, bool) {
	if n.Elem == nil || !f.IsUsable(n.Elem) {
		length = 0
	}
	if n.Form == fieldtree.List {
		return f.list(n, variant, depth, length)
	}
	return f.object(n, variant, depth, length)
}

func (f *Filler) length() int {
	if f.choose == nil {
		return 1
	}
	if f.budget <= 0 {
		return 0
	}
	return f.choose(4)
}

func (f *Filler) leaf(n *fieldtree.Node, variant int) (any, bool) {
	pool := n.Ordinary
	if len(pool) > 0 && f.IsAvoided(n, pool[0]) {
		return nil, false
	}
	if f.invent != nil {
		if v, ok := f.invent(n); ok {
			return v, true
		}
	}
	if f.choose != nil {
		pool = slices.Concat(pool, n.Trials)
		variant = f.choose(max(1, len(pool)))
	} else if len(pool) < 2 {
		pool = n.Trials
	}
	for i := range pool {
		if v := pool[(variant+i)%len(pool)]; !f.IsAvoided(n, v) {
			return v, true
		}
	}
	return nil, false
}

func (f *Filler) list(n *fieldtree.Node, variant, depth, length int) (any, bool) {
	var items []any
	for i := range min(length, int(min(ptr.Deref(n.Schema.MaxItems, fieldtree.MaxCount), fieldtree.MaxCount))) {
		f.budget--
		item, ok := f.Fill(n.Elem, variant+i, depth-1)
		if ok && !sharesKey(n, items, item) && (n.Schema.ListType != "set" || !jsontree.Contains(items, item)) {
			items = append(items, item)
		}
	}
	if v, ok := f.completeList(n, items, variant); ok {
		return v, true
	}
	return f.Smallest(n, variant)
}

func (f *Filler) object(n *fieldtree.Node, variant, depth, entries int) (any, bool) {
	v, ok := f.Smallest(n, variant)
	if !ok {
		return nil, false
	}
	out := maps.Clone(v.(map[string]any))
	start := 0
	if f.choose != nil && len(n.Fields) > 0 {
		start = f.choose(len(n.Fields))
	}
	for i := range n.Fields {
		c := n.Fields[(start+i)%len(n.Fields)]
		if c.IsTypeMeta || !f.IsUsable(c) || f.choose != nil && (f.budget <= 0 || f.choose(2) == 0) {
			continue
		}
		f.budget--
		if v, ok := f.Fill(c, variant, depth-1); ok {
			addIfFits(n, out, c.Name(), v)
		}
	}
	for i := range min(entries, len(n.Keys)) {
		f.budget--
		if v, ok := f.Fill(n.Elem, variant+i, depth-1); ok {
			addIfFits(n, out, n.Keys[i], v)
		}
	}
	return out, true
}

// Enlarge repeats the first entry of a list or map, under new keys, until its
// JSON has that many bytes. It returns nil if the schema does not allow that.
func Enlarge(n *fieldtree.Node, v any, size int) any {
	entry, ok := jsontree.Get(v, n.Elem.Path[len(n.Path):])
	if !ok {
		return nil
	}
	numbered := func(v any, i int) any {
		if text, ok := v.(string); ok {
			return text + strconv.Itoa(i)
		}
		return int64(i + 1)
	}
	items, entries := []any{}, map[string]any{}
	for i := 0; size > 0; i++ {
		item := jsontree.Clone(entry)
		if n.Schema.ListType == "set" {
			item = numbered(item, i)
		} else if members, ok := item.(map[string]any); ok && len(n.Schema.ListMapKeys) > 0 {
			members[n.Schema.ListMapKeys[0]] = numbered(members[n.Schema.ListMapKeys[0]], i)
		}
		if size -= len(jsontree.Text(item)) + 1; n.Form == fieldtree.List {
			items = append(items, item)
		} else {
			key := n.Keys[0] + strconv.Itoa(i)
			entries[key], size = item, size-len(key)-len(`"":`)
		}
	}
	if v = entries; n.Form == fieldtree.List {
		v = items
	}
	if _, err := gotype.Decode(cmp.Or(n.Type, reflect.TypeFor[any]()), v); err != nil || !n.Schema.Allows(v) {
		return nil
	}
	return v
}
