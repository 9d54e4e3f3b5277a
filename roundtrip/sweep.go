package roundtrip

import (
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// sweep tries each value of n in the smallest document that can hold it, then
// does the same below n. The subject above is that of the parent's smallest value.
func (k *kind) sweep(n *node, above *subject) {
	var first, previous *subject
	trials, placed := n.trials(), false
	for i, v := range trials {
		s, ok := k.probe(n, v, i == 0)
		if placed = placed || ok; s == nil {
			continue
		}
		k.checkDeepEqual(s, above, previous)
		if previous = s; first == nil {
			first = s
		}
	}
	if !placed {
		k.skip("paths for which no legal value was found", n.path)
	}
	if n.required && n.parent != nil && first != nil {
		if doc, ok := n.without(); ok {
			k.judge(n, absent{}, doc, false)
		}
	}
	if n.silent != "" && !n.notInGo && first != nil {
		k.report(stageJSON, loss{fault: Dropped, path: n.path, got: first.tree, advice: n.silent}, first.doc)
	}
	if n.notInGo || n.notInCRD {
		return
	}
	k.checkAccessors(n)
	for _, c := range n.children() {
		if !c.fixed {
			k.sweep(c, first)
		}
	}
	if n.elem != nil && n.usable() && !n.metadata {
		k.probePair(n)
	}
}

// probePair tries a list or map with two entries: one cannot show a loop that
// stops early, or that reuses a variable.
func (k *kind) probePair(n *node) {
	fill := (&filler{}).object
	if n.form == list {
		fill = (&filler{}).list
	}
	v, ok := fill(n, 0, 3, 2)
	if !ok {
		return
	}
	doc, ok := n.place(v)
	if !ok {
		return
	}
	k.judgeMix(doc, stageYAML)

	items, _ := v.([]any)
	if _, has := k.deepEqual(); !has || len(items) != 2 || k.troubled[stageDeepEqual] {
		return
	}
	subjectOf := func(items ...any) *subject {
		doc, ok := n.place(items)
		if s, err := k.decode(doc); ok && err == nil {
			s.focus = n
			return s
		}
		return nil
	}
	if s := subjectOf(items...); s != nil {
		k.checkDeepEqual(s, subjectOf(items[0]), subjectOf(items[0], items[0]))
	}
}

// absent stands for a required value that is left out, as in a partial object.
type absent struct{}

// probe returns nil if v does not decode, and false if no legal document has it.
func (k *kind) probe(n *node, v any, smallest bool) (*subject, bool) {
	doc, ok := n.place(v)
	if !ok {
		return nil, false
	}
	return k.judge(n, v, doc, smallest && n.form != leaf), true
}

// judge takes a document with v at n through every stage.
func (k *kind) judge(n *node, v, doc any, smallest bool) *subject {
	k.documents++
	s, err := k.decode(doc)
	if err != nil {
		k.fail(k.stages[0], n, v, doc, err, smallest)
		return nil
	}
	s.focus, s.value = n, v
	for _, st := range k.stages {
		if (n.notInGo && st.name != stageJSON) || (n.notInCRD && st.name != stagePrune && st.name != stageDeepCopy) {
			continue
		}
		losses, err := st.try(s)
		if err != nil {
			k.fail(st, n, v, doc, err, smallest)
			continue
		}
		k.attribute(st, s, losses)
	}
	return s
}

// A vanishing is the loss of a whole object or list around the value being tried.
// Whether that value is to blame is known only once its siblings have been tried.
type vanishing struct {
	stage *stage
	focus *node
	loss  loss
	doc   any
}

func (k *kind) attribute(st *stage, s *subject, losses []loss) {
	n := s.focus
	reached := len(n.path) // the length of the path that is still there
	for _, l := range losses {
		onPath := n.path.HasPrefix(l.path)
		if onPath && l.fault != Aliased && !l.fault.harmless() && !contains(n.faulty, s.value) || onPath && l.fault == Respelled {
			n.faulty = append(n.faulty, s.value)
		}
		if onPath && l.fault == Dropped && len(l.path) > 0 {
			reached = min(reached, len(l.path)-1)
			if _, partial := s.value.(absent); len(l.path) < len(n.path) && !partial {
				k.vanished = append(k.vanished, vanishing{st, n, l, s.doc})
				continue
			}
		}
		k.report(st.name, l, s.doc)
	}
	if _, there := jsontree.Get(s.tree, n.path); !there && st.name != stageJSON {
		return
	}
	for a := n; a != nil && !a.survived[st]; a = a.parent {
		if len(a.path) <= reached {
			if a.survived == nil {
				a.survived = map[*stage]bool{}
			}
			a.survived[st] = true
		}
	}
}

// placeVanishings reports each at the outermost path that never survived.
func (k *kind) placeVanishings() {
	for _, v := range k.vanished {
		culprit := v.focus
		for a := v.focus; len(a.path) >= len(v.loss.path); a = a.parent {
			if !a.survived[v.stage] {
				culprit = a
			}
		}
		// An empty object that is dropped has been reported for itself.
		if old, _ := jsontree.Get(v.doc, culprit.path); culprit.form != leaf && culprit.survived[v.stage] && jsontree.IsZero(old) &&
			k.reported[findingKey{v.stage.name, v.loss.path.Pattern(), Dropped}] {
			continue
		}
		v.loss.path = culprit.path
		k.report(v.stage.name, v.loss, v.doc)
	}
	k.vanished = nil
}

// fail reports an error or a panic in a document with v at n.
func (k *kind) fail(st *stage, n *node, v, doc any, err error, smallest bool) {
	for a := n; a != nil; a = a.parent {
		if a.failed[st] {
			return
		}
	}
	if _, partial := v.(absent); !partial {
		n.faulty = append(n.faulty, v)
	}
	if _, isBool := v.(bool); !isPanic(err) && !isBool && k.mayRefuse(st, n) {
		k.skip("made-up values that were refused in the "+st.name+" stage", n.path)
		return
	}
	if smallest && k.blameUnset(st, n, doc, err) {
		return
	}
	culprit := n
	if smallest {
		culprit = k.blameMember(st, n, doc)
		if n.failed == nil {
			n.failed = map[*stage]bool{}
		}
		n.failed[st] = true
	}
	k.report(st.name, st.failure(culprit.path, err), doc)
}

// mayRefuse reports whether nothing says that the made-up values of n are legal:
// there is no schema, or a type with its own encoding knows better. To refuse
// such a value with an error loses nothing.
func (k *kind) mayRefuse(st *stage, n *node) bool {
	if n.form != leaf || k.samples[n.typ] != nil {
		return false
	}
	return st.name == stageConversion && !n.described || st.name == stageJSON && (n.inside || n.custom && !n.described)
}

// blameUnset looks for the optional fields below n that a failure is for want of:
// it sets them all, then takes them away one by one. From then on they are set in
// every document, so that they hide no other fault.
func (k *kind) blameUnset(st *stage, n *node, smallest any, cause error) bool {
	failure := func(doc any) error {
		_, err := k.runStage(st, doc)
		if err != nil && isPanic(err) == isPanic(cause) {
			return err
		}
		return nil
	}
	var full any
	for depth := 1; full == nil; depth++ {
		v, ok := (&filler{}).fill(n, 0, depth)
		if !ok || depth > 6 {
			return false
		}
		if doc, ok := n.place(v); ok && failure(doc) == nil {
			full = doc
		}
	}
	found := false
	var search func(*node)
	search = func(parent *node) {
		for _, c := range parent.fields {
			if _, ok := jsontree.Get(full, c.path); !ok || c.fixed {
				continue
			}
			err := failure(jsontree.Delete(jsontree.Clone(full), c.path))
			if err == nil {
				continue
			}
			if _, had := jsontree.Get(smallest, c.path); !had {
				found = true
				if !c.isValueStruct() {
					k.report(st.name, st.failure(c.path, err), k.smallestFailing(st, c, smallest))
				}
				c.need()
			}
			search(c)
		}
	}
	search(n)
	return found
}

// smallestFailing returns the smallest document without n if that fails too.
func (k *kind) smallestFailing(st *stage, n *node, otherwise any) any {
	if doc, ok := n.without(); ok {
		if _, err := k.runStage(st, doc); err != nil {
			return doc
		}
	}
	return otherwise
}

// blameMember returns the innermost required member of n without which the
// document passes, or n.
func (k *kind) blameMember(st *stage, n *node, doc any) *node {
	children := n.children()
	i := slices.IndexFunc(children, func(c *node) bool {
		if _, ok := jsontree.Get(doc, c.path); !ok || c.fixed {
			return false
		}
		_, err := k.runStage(st, jsontree.Delete(jsontree.Clone(doc), c.path))
		return err == nil
	})
	if i < 0 {
		return n
	}
	return k.blameMember(st, children[i], doc)
}
