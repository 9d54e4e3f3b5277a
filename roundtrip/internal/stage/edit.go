package stage

import (
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

// An edit in the other version is made without knowing how the versions map to
// each other: convert two documents that differ at one path, and give the second
// result the metadata, and so the stash, of the first.

// A stashedValue reaches the other version only through the stash.
type stashedValue struct {
	node *fieldtree.Node
	doc  any // the smallest that has it
}

type editor struct {
	*Route
	docs   *document.Builder
	atLeaf map[*fieldtree.Node][]stashedValue
	below  map[*fieldtree.Node][]stashedValue // the first two, of different leaves

	losses    []compare.Loss
	documents int
}

// CheckEdits edits objects while they are in the route's other version. It takes,
// for each leaf, the values that made the conversion write metadata, and also
// returns how many documents it made.
func CheckEdits(r *Route, docs *document.Builder, stashing map[*fieldtree.Node][]any) ([]compare.Loss, int) {
	if len(stashing) == 0 {
		return nil, 0
	}
	e := &editor{Route: r, docs: docs, atLeaf: map[*fieldtree.Node][]stashedValue{},
		below: map[*fieldtree.Node][]stashedValue{}}
	var editable []*fieldtree.Node
	for _, n := range r.from.Nodes[1:] {
		if hidden := e.findStashed(n, stashing[n]); !hidden && !n.IsTypeMeta && !n.InMetadata && docs.IsUsable(n) {
			editable = append(editable, n)
		}
	}
	e.editLabel()
	for _, n := range editable {
		if n.Form == fieldtree.Leaf {
			e.editLeaf(n)
		} else if len(e.below[n]) > 0 {
			e.editParent(n)
		}
	}
	return e.losses, e.documents
}

// findStashed notes which of the values of the leaf n need the stash, and reports
// whether the other version shows nothing of that leaf.
func (e *editor) findStashed(n *fieldtree.Node, values []any) (hidden bool) {
	for i, v := range values {
		doc := e.docs.Place(n, v)
		if doc == nil || e.docs.IsAvoided(n, v) {
			continue
		}
		plain, err := e.withoutStash(doc)
		seen, shown := jsontree.Get(plain, n.Path)
		if err != nil || shown && jsontree.Equal(seen, v) {
			continue
		}
		s := stashedValue{n, doc}
		if e.atLeaf[n] = append(e.atLeaf[n], s); len(e.atLeaf[n]) == 1 {
			for a := n.Parent; a != nil && len(e.below[a]) < 2; a = a.Parent {
				e.below[a] = append(e.below[a], s)
			}
		}
		if i == 0 && !shown && jsontree.Equal(v, n.Trials[0]) {
			return true
		}
	}
	return false
}

// nearest returns the stashed value closest to n, other than its own.
func (e *editor) nearest(n *fieldtree.Node) *stashedValue {
	for a := n.Parent; a != nil; a = a.Parent {
		if i := slices.IndexFunc(e.below[a], func(s stashedValue) bool { return s.node != n }); i >= 0 {
			return &e.below[a][i]
		}
	}
	return nil
}

// editLeaf changes, zeroes, removes and sets a value while there is a stash.
func (e *editor) editLeaf(n *fieldtree.Node) {
	first, ok := e.docs.Filler().Fill(n, 0, 0)
	if !ok {
		return
	}
	doc, near := e.docs.Place(n, first), e.nearest(n)
	if near != nil && !e.from.Allows(document.Overlay(near.doc, doc)) {
		near = nil
	}
	beside := func(doc any) *pair {
		if doc != nil && near != nil {
			doc = document.Overlay(near.doc, doc)
		}
		return e.pair(doc)
	}
	set := beside(doc)
	var others []*pair
	stashHoldsValue := true
	if second, _ := e.docs.Filler().Fill(n, 1, 0); !jsontree.Equal(first, second) {
		other := beside(e.docs.Place(n, second))
		others, stashHoldsValue = append(others, other), set == nil || other == nil || !set.sameStash(other)
	}
	last := n.Trials[len(n.Trials)-1]
	if hasZero := jsontree.IsZero(last) && last != false && !e.docs.IsAvoided(n, last); hasZero && stashHoldsValue {
		others = append(others, beside(e.docs.Place(n, last)))
	}
	for _, other := range others {
		e.try(n, set, other, near)
	}
	if e.isOptional(n) {
		unset := beside(e.docs.Without(n))
		others = append(others, unset)
		e.try(n, set, unset, nil)
		e.try(n, unset, set, nil)
	}
	for _, s := range e.atLeaf[n] {
		lossy := beside(s.doc)
		for _, other := range append(others, set) {
			e.try(n, lossy, other, nil)
		}
	}
}

func (e *editor) isOptional(n *fieldtree.Node) bool { return !n.Required && !e.docs.IsNeeded(n) }

// editLabel changes a label, the one edit that is made beside the stash itself.
func (e *editor) editLabel() {
	stashed := e.below[e.from.Root]
	if len(stashed) == 0 {
		return
	}
	at := jsontree.Fields("metadata", "labels").With(jsontree.Key("k1"))
	labelled := func(doc any, value string) any {
		doc, _ = jsontree.Set(jsontree.Clone(doc), at, value)
		return doc
	}
	before := e.pair(labelled(stashed[0].doc, "a"))
	if before == nil {
		return
	}
	after := &pair{between: labelled(before.between, "b")}
	got, _ := e.fromOther(after.between)
	if v, _ := jsontree.Get(got, at); v == "a" {
		e.report(compare.Loss{Fault: compare.Changed, Path: at, Got: got}, before, after,
			"with the label k1 set to b, the saved metadata is restored over the edit.")
	}
}

// editParent removes an object or list that has a stashed value in it, and edits a list.
func (e *editor) editParent(n *fieldtree.Node) {
	if e.isOptional(n) && !n.EmptyIsUnset && !n.IsValueStruct() {
		e.try(n, e.pair(e.below[n][0].doc), e.pair(e.docs.Without(n)), nil)
	}
	if n.Form == fieldtree.List {
		e.editList(n)
	}
}

// A pair is a document and what it is in the other version.
type pair struct{ doc, between any }

// pair returns nil if there is no document, or if its conversion fails, which
// the conversion stage reports.
func (e *editor) pair(doc any) *pair {
	if doc == nil {
		return nil
	}
	between, err := e.toOther(doc)
	if err != nil {
		return nil
	}
	e.documents++
	return &pair{doc, between}
}

func (p *pair) looksLike(other *pair) bool {
	return jsontree.Equal(withMetadata(p.between, nil), withMetadata(other.between, nil))
}

func (p *pair) sameStash(other *pair) bool {
	return jsontree.Equal(metadataOf(p.between), metadataOf(other.between))
}

// try makes the edit at n that leads from before to after. The edit must win,
// and an unrelated stashed value must stay. If the edit wins, try returns how the
// result still differs from after, as it may where the stash no longer applies.
func (e *editor) try(n *fieldtree.Node, before, after *pair, unrelated *stashedValue) []compare.Loss {
	if before == nil || after == nil || before.looksLike(after) || before.sameStash(after) {
		return nil
	}
	want, err := e.fromOther(after.between)
	if err != nil {
		return nil
	}
	got, err := e.fromOther(withMetadata(after.between, metadataOf(before.between)))
	if err != nil {
		if !slices.ContainsFunc(e.losses, func(l compare.Loss) bool { return l.Fault == compare.Failed }) {
			e.report(compare.Loss{Fault: compare.Failed, Path: n.Path, Got: err.Error()}, before, after,
				"conversion fails. A stash may describe items and fields that are gone.")
		}
		return nil
	}
	want, got = withMetadata(want, nil), withMetadata(got, nil)
	losses := compare.Documents(e.from, compare.Converted, want, got)
	if len(losses) == 0 {
		return nil
	}
	if a, b := e.pair(want), e.pair(got); a != nil && b != nil && !a.looksLike(b) {
		e.reportOverwrite(n, before, after, losses)
		return nil
	}
	if unrelated != nil && e.itemsKeepTheirKeys(n, unrelated.node, before) && !e.renamesAnItemThere(n, before, after) {
		plain, _ := e.withoutStash(before.doc)
		_, shown := jsontree.Get(plain, unrelated.node.Path)
		for _, l := range losses {
			if !shown && l.Fault == compare.Dropped && unrelated.node.Path.HasPrefix(l.Path) {
				e.report(l, before, after,
					"this stashed value is lost, though the edit did not touch it. Guard each stashed value by itself.")
			}
		}
	}
	return losses
}

// reportOverwrite reports an edit at n that did not win, if the stash is the cause.
func (e *editor) reportOverwrite(n *fieldtree.Node, before, after *pair, losses []compare.Loss) {
	plain, err := e.withoutStash(after.doc)
	for _, l := range losses {
		fromStash := err != nil || !sameAt(l.Path, l.Got, plain)
		if onPath := l.Path.HasPrefix(n.Path) || n.Path.HasPrefix(l.Path); onPath && fromStash && !l.Fault.Harmless() {
			l.Path = n.Path
			e.report(l, before, after, "a stale saved value is restored over the edit. "+
				"Restore only what that version cannot hold, and only while the rest is as it was.")
			return
		}
	}
}

func (e *editor) report(l compare.Loss, before, after *pair, advice string) {
	l.Input = before.doc
	l.Advice = "After a client of " + e.name + " edits the object to " +
		jsontree.Text(withMetadata(after.between, nil)) + ", " + advice
	e.losses = append(e.losses, l)
}
