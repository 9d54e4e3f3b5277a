package roundtrip

import (
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// An edit in the other version is made without knowing how the versions map to
// each other: convert two documents that differ at one path, and give the second
// result the metadata, and so the stash, of the first.

// A secret is a value that reaches the other version only through the stash.
type secret struct {
	node  *node
	value any
	doc   any
}

type editor struct {
	*route
	lossy map[*node][]secret // by leaf
	below map[*node][]secret // by ancestor: the first two, of different leaves
}

func (k *kind) edit(r *route) {
	if len(r.stashing) == 0 {
		return
	}
	e := editor{r, map[*node][]secret{}, map[*node][]secret{}}
	hidden := map[*node]bool{}
	for _, n := range k.nodes {
		hidden[n] = e.findSecrets(n)
	}
	e.editLabel()
	for _, n := range k.nodes[1:] {
		if n.fixed || n.metadata || !n.usable() || hidden[n] {
			continue
		}
		if n.form == leaf {
			e.editLeaf(n)
		} else if len(e.below[n]) > 0 {
			e.editParent(n)
		}
	}
}

// findSecrets reports whether the other version shows nothing of the leaf n.
func (e editor) findSecrets(n *node) (hidden bool) {
	for i, v := range e.stashing[n] {
		doc, ok := n.place(v)
		if !ok || contains(n.faulty, v) {
			continue
		}
		plain, err := e.plain(doc)
		seen, shown := jsontree.Get(plain, n.path)
		if err != nil || shown && jsontree.Equal(seen, v) {
			continue
		}
		s := secret{n, v, doc}
		if e.lossy[n] = append(e.lossy[n], s); len(e.lossy[n]) == 1 {
			for a := n.parent; a != nil && len(e.below[a]) < 2; a = a.parent {
				e.below[a] = append(e.below[a], s)
			}
		}
		if i == 0 && !shown && jsontree.Equal(v, n.values[0]) {
			return true
		}
	}
	return false
}

// plain returns what is left of a document after a round trip without the stash.
func (e editor) plain(doc any) (out any, err error) {
	err = guard(func() error {
		between, err := e.there(doc)
		if err == nil {
			out, err = e.home(withMetadata(between, nil))
		}
		return err
	})
	return out, err
}

func withMetadata(doc map[string]any, metadata any) map[string]any {
	doc = maps.Clone(doc)
	if doc["metadata"] = metadata; metadata == nil {
		delete(doc, "metadata")
	}
	return doc
}

// nearest returns the secret closest to n, other than its own.
func (e editor) nearest(n *node) *secret {
	for a := n.parent; a != nil; a = a.parent {
		if i := slices.IndexFunc(e.below[a], func(s secret) bool { return s.node != n }); i >= 0 {
			return &e.below[a][i]
		}
	}
	return nil
}

// editLeaf changes, zeroes, removes and sets a value while there is a stash.
func (e editor) editLeaf(n *node) {
	first, ok := (&filler{}).leaf(n, 0)
	if !ok {
		return
	}
	doc, ok := n.place(first)
	near := e.nearest(n)
	if near != nil && e.from.crd != nil && !e.from.crd.Allows(overlay(near.doc, doc)) {
		near = nil
	}
	beside := func(doc any, ok bool) *version {
		if !ok {
			return nil
		}
		if near != nil {
			doc = overlay(near.doc, doc)
		}
		return e.version(doc)
	}
	set := beside(doc, ok)
	var others []*version
	saved := true // the stash depends on the value
	if second, _ := (&filler{}).leaf(n, 1); !jsontree.Equal(first, second) {
		other := beside(n.place(second))
		others, saved = append(others, other), set == nil || other == nil || !set.sameStash(other)
	}
	if last := n.values[len(n.values)-1]; saved && jsontree.IsZero(last) && last != false && !contains(n.faulty, last) {
		others = append(others, beside(n.place(last)))
	}
	for _, other := range others {
		e.try(n, set, other, near)
	}
	if !n.required && !n.needed {
		unset := beside(n.without())
		others = append(others, unset)
		e.try(n, set, unset, nil)
		e.try(n, unset, set, nil)
	}
	for _, s := range e.lossy[n] {
		lossy := beside(s.doc, true)
		for _, other := range append(others, set) {
			e.try(n, lossy, other, nil)
		}
	}
}

// editLabel changes a label, the one edit that is made beside the stash itself.
func (e editor) editLabel() {
	secrets := e.below[e.from.root]
	if len(secrets) == 0 {
		return
	}
	at := jsontree.Fields("metadata", "labels").With(jsontree.Key("k1"))
	label := func(doc any, value string) map[string]any {
		return overlay(doc, map[string]any{"metadata": map[string]any{"labels": map[string]any{"k1": value}}}).(map[string]any)
	}
	before := e.version(label(secrets[0].doc, "a"))
	if before == nil {
		return
	}
	after := &version{between: label(before.between, "b")}
	var got any
	if guard(func() (err error) { got, err = e.home(after.between); return err }) != nil {
		return
	}
	if v, _ := jsontree.Get(got, at); v == "a" {
		e.report(loss{fault: Changed, path: at, got: got}, before, after, "with the label k1 set to b, the saved metadata is restored over the edit.")
	}
}

// editParent removes an object or list that has a secret in it, and reorders a list.
func (e editor) editParent(n *node) {
	s := e.below[n][0]
	if unset, ok := n.without(); ok && !n.required && !n.needed && !n.blank && !n.isValueStruct() {
		e.try(n, e.version(s.doc), e.version(unset), nil)
	}
	if n.form != list {
		return
	}
	v, _ := (&filler{}).list(n, 0, maxDepth, 2)
	items, _ := v.([]any)
	if len(items) != 2 {
		return
	}
	arrange := func(items ...any) *version {
		doc, ok := n.place(items)
		if !ok || !n.schema.Fits(items) {
			return nil
		}
		return e.version(doc)
	}
	before, swapped := arrange(items...), arrange(items[1], items[0])
	if before == nil || swapped == nil || before.looksLike(swapped) {
		return
	}
	plain, _ := e.plain(before.doc)
	if shown, _ := jsontree.Get(plain, n.path); !hasLength(shown, 2) {
		return
	}
	// An item keeps its secrets when it moves, unless that edits an item around it.
	there, _ := jsontree.Get(before.between, n.path)
	keeps := hasLength(there, 2) && !inList(n.path)
	for _, after := range []*version{swapped, arrange(items[1])} {
		for _, l := range e.try(n, before, after, nil) {
			if l.path.HasPrefix(n.path) && (l.fault != Dropped || keeps) && !l.fault.harmless() {
				e.report(l, before, after, "a stashed value goes to the wrong item, or is lost. Match items by key, not by position.")
			}
		}
	}
}

func hasLength(v any, n int) bool {
	items, _ := v.([]any)
	return len(items) == n
}

func inList(path jsontree.Path) bool {
	return slices.ContainsFunc(path, func(s jsontree.Step) bool { return s.Kind == jsontree.IndexStep })
}

// A version is a document and its conversion.
type version struct {
	doc     any
	between map[string]any
}

// version returns nil if the conversion fails, which the sweep reports.
func (e editor) version(doc any) *version {
	v := &version{doc: doc}
	if guard(func() (err error) { v.between, err = e.there(doc); return err }) != nil {
		return nil
	}
	e.from.documents++
	return v
}

func (v *version) looksLike(other *version) bool {
	return jsontree.Equal(withMetadata(v.between, nil), withMetadata(other.between, nil))
}

func (v *version) sameStash(other *version) bool {
	return jsontree.Equal(metadataOf(v.between), metadataOf(other.between))
}

// try makes the edit at n that leads from before to after. The edit must win,
// and an unrelated secret must stay. If the edit wins, try returns how the result
// still differs from after, as it may where the stash no longer applies.
func (e editor) try(n *node, before, after *version, unrelated *secret) []loss {
	if before == nil || after == nil || before.looksLike(after) || before.sameStash(after) {
		return nil
	}
	var want, got map[string]any
	if guard(func() (err error) { want, err = e.home(after.between); return err }) != nil {
		return nil
	}
	if err := guard(func() (err error) {
		got, err = e.home(withMetadata(after.between, metadataOf(before.between)))
		return err
	}); err != nil {
		if !e.from.hasFailed(stageEdit) {
			e.report(loss{fault: Failed, path: n.path, got: err.Error()}, before, after, "conversion fails. A stash may describe items and fields that are gone.")
		}
		return nil
	}
	want, got = withMetadata(want, nil), withMetadata(got, nil)
	losses := e.from.compare(converted, want, got)
	if len(losses) == 0 {
		return nil
	}
	if a, b := e.version(want), e.version(got); a != nil && b != nil && !a.looksLike(b) {
		// What comes out the same without any stash was not restored from one.
		plain, err := e.plain(after.doc)
		restored := func(path jsontree.Path) bool {
			with, has := jsontree.Get(got, path)
			without, had := jsontree.Get(plain, path)
			return err != nil || has != had || !jsontree.Equal(with, without)
		}
		for _, l := range losses {
			if (l.path.HasPrefix(n.path) || n.path.HasPrefix(l.path)) && !l.fault.harmless() && restored(l.path) {
				l.path = n.path
				e.report(l, before, after, "a stale saved value is restored over the edit. Restore only what that version cannot hold, and only while the rest is as it was.")
				break
			}
		}
		return nil
	}
	if unrelated != nil && !shareListItem(n, unrelated.node) {
		plain, _ := e.plain(before.doc)
		_, shown := jsontree.Get(plain, unrelated.node.path)
		for _, l := range losses {
			if !shown && l.fault == Dropped && unrelated.node.path.HasPrefix(l.path) {
				e.report(l, before, after, "this stashed value is lost, though the edit did not touch it. Guard each stashed value by itself.")
			}
		}
	}
	return losses
}

func shareListItem(a, b *node) bool {
	for ; !b.path.HasPrefix(a.path); a = a.parent {
	}
	return inList(a.path)
}

func (e editor) report(l loss, before, after *version, advice string) {
	l.advice = "After a client of " + e.name + " edits the object to " + jsontree.Text(withMetadata(after.between, nil)) + ", " + advice
	e.from.report(stageEdit, l, before.doc)
}
