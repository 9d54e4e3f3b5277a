package stage

import (
	"cmp"
	"slices"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

// editList reorders, shortens and edits a list of two items. No stashed value may
// go to the other item, and where items have keys none may be lost.
func (e *editor) editList(n *fieldtree.Node) {
	v, _ := e.docs.Filler().FillLength(n, 0, document.FullDepth, 2)
	items, _ := v.([]any)
	if len(items) != 2 {
		return
	}
	a, b := items[0], items[1]
	leaf := e.editableLeaf(n, a)
	// A conversion may sort the items, and then only one order shows a mix-up.
	e.editItems(n, leaf, a, b)
	e.editItems(n, leaf, b, a)
	for _, s := range e.below[n] {
		if twin := e.changed(n, s.node, a); twin != nil && !slices.ContainsFunc(n.Elem.Fields, isKey) {
			if x, y := e.pair(e.docs.Place(n, []any{a})), e.pair(e.docs.Place(n, []any{twin})); x != nil && y != nil &&
				x.looksLike(y) {
				e.editItems(n, leaf, a, twin)
			}
		}
	}
	if hidden := e.hiddenItem(n); hidden != nil {
		e.editItems(n, leaf, b, hidden)
	}
}

func (e *editor) editItems(n, leaf *fieldtree.Node, first, second any) {
	arrange := func(items ...any) *pair {
		if items[0] == nil || !n.Schema.Fits(items) {
			return nil
		}
		return e.pair(e.docs.Place(n, items))
	}
	before := arrange(first, second)
	if before == nil {
		return
	}
	keyed := e.isKeyedThroughout(n, before)
	check := func(after *pair, mustKeep bool) {
		for _, l := range e.try(n, before, after, nil) {
			if !l.Path.HasPrefix(n.Path) || l.Fault.Harmless() {
				continue
			}
			plain, _ := e.withoutStash(after.doc)
			if mustKeep || l.Fault != compare.Dropped && !sameAt(l.Path, l.Got, plain) {
				e.report(l, before, after,
					"a stashed value goes to the wrong item, or is lost. Match items by key, not by position.")
			}
		}
	}
	if leaf != nil {
		check(arrange(e.changed(n, leaf, first), second), keyed)
	}
	if plain, _ := e.withoutStash(before.doc); lengthAt(plain, n.Path) != 2 {
		return
	}
	// Without keys, an item keeps its values when it moves, unless it looks like
	// the other or an item around it changes.
	swapped := arrange(second, first)
	movesWhole := lengthAt(before.between, n.Path) == 2 && swapped != nil && !before.looksLike(swapped) &&
		!n.Parent.Within(isList)
	check(swapped, keyed || movesWhole)
	check(arrange(second), keyed || movesWhole)
}

// editableLeaf returns a leaf of the list's items that is no key, and that the
// other version shows. It may return nil.
func (e *editor) editableLeaf(list *fieldtree.Node, item any) *fieldtree.Node {
	plain, _ := e.withoutStash(e.docs.Place(list, []any{item}))
	for _, n := range slices.Backward(list.Elem.Fields) {
		_, shown := jsontree.Get(plain, n.Path)
		if shown && n.Form == fieldtree.Leaf && !isKey(n) && len(e.atLeaf[n]) == 0 && e.changed(list, n, item) != nil {
			return n
		}
	}
	return nil
}

// changed returns an item of the list with another value at the leaf, or nil.
func (e *editor) changed(list, leaf *fieldtree.Node, item any) any {
	path := leaf.Path[len(list.Elem.Path):]
	old, ok := jsontree.Get(item, path)
	// The later variants are those that neither item has.
	for variant := 2; ok && variant >= 0; variant-- {
		if v, ok := e.docs.Filler().Fill(leaf, variant, 0); ok && !jsontree.Equal(v, old) {
			item, _ = jsontree.Set(jsontree.Clone(item), path, v)
			return item
		}
	}
	return nil
}

// hiddenItem returns an item of the list that the other version leaves out, or nil.
func (e *editor) hiddenItem(list *fieldtree.Node) any {
	for _, leaf := range list.Elem.Fields {
		for _, s := range e.atLeaf[leaf] {
			if plain, err := e.withoutStash(s.doc); err == nil && lengthAt(plain, list.Path) == 0 {
				item, _ := jsontree.Get(s.doc, list.Elem.Path)
				return item
			}
		}
	}
	return nil
}

// itemsKeepTheirKeys reports whether, after an edit at one leaf, every list item
// that holds both it and the other can still be recognised.
func (e *editor) itemsKeepTheirKeys(edited, other *fieldtree.Node, p *pair) bool {
	common := edited
	for !other.Path.HasPrefix(common.Path) {
		common = common.Parent
	}
	return !common.Within(isList) || !isKey(edited) && e.isKeyedThroughout(common, p)
}

// renamesAnItemThere reports whether an edit at n lies in a list that only the other
// version has, where nothing shows that the item is still the same: the list has no
// keys, or the edit is to one of them.
func (e *editor) renamesAnItemThere(n *fieldtree.Node, before, after *pair) bool {
	for _, d := range jsontree.Diff(withMetadata(before.between, nil), withMetadata(after.between, nil)) {
		s := cmp.Or(e.to.CRD, &crd.Schema{})
		for i, step := range d.Path {
			if step.Kind != jsontree.IndexStep {
				s = cmp.Or(s.Member(step.Name), &crd.Schema{})
				continue
			}
			here := len(n.Path) - (len(d.Path) - i) // the step as far from the edit
			isListHere := here >= 0 && n.Path[here].Kind == jsontree.IndexStep
			if !isListHere && i+1 < len(d.Path) &&
				(len(s.ListMapKeys) == 0 || slices.Contains(s.ListMapKeys, d.Path[i+1].Name)) {
				return true
			}
			s = cmp.Or(s.Items, &crd.Schema{})
		}
	}
	return false
}

// isKeyedThroughout reports whether n, if it is a list, and all lists above it
// have keys that the other version shows.
func (e *editor) isKeyedThroughout(n *fieldtree.Node, p *pair) bool {
	plain, _ := e.withoutStash(p.doc)
	return !n.Within(func(a *fieldtree.Node) bool {
		return isList(a) && (len(a.Schema.ListMapKeys) == 0 ||
			slices.ContainsFunc(a.Schema.ListMapKeys, func(key string) bool {
				_, shown := jsontree.Get(plain, a.Elem.Path.With(jsontree.Field(key)))
				return !shown
			}))
	})
}

func isList(n *fieldtree.Node) bool { return n.Form == fieldtree.List }

// isKey reports whether n identifies its item: by the list's keys or, as
// conversions often assume, as its name.
func isKey(n *fieldtree.Node) bool {
	list := n.Parent.Parent
	return list != nil && isList(list) &&
		(slices.Contains(list.Schema.ListMapKeys, n.Name()) || len(list.Schema.ListMapKeys) == 0 && n.Name() == "name")
}

func lengthAt(doc any, path jsontree.Path) int {
	v, _ := jsontree.Get(doc, path)
	items, _ := v.([]any)
	return len(items)
}

func sameAt(path jsontree.Path, a, b any) bool {
	x, inA := jsontree.Get(a, path)
	y, inB := jsontree.Get(b, path)
	return inA == inB && jsontree.Equal(x, y)
}
