package search

import (
	"cmp"
	"reflect"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/stage"
)

// A sweep tries each value of each path in the smallest document that can hold it.
type sweep struct {
	*Search
	accessors    stage.Accessors
	stashing     map[*stage.Route]map[*fieldtree.Node][]any
	encoded      map[encodedValue]bool
	failed       map[stagePath]bool
	survived     map[stagePath]bool
	lostParents  []lostParent
	equalIsWrong map[*fieldtree.Node]bool // DeepEqual has a finding that covers all below
}

// A stagePath is a path in a stage.
type stagePath struct {
	stage *stage.Stage
	node  *fieldtree.Node
}

// A trial is a document that has a value at a node.
type trial struct {
	node       *fieldtree.Node
	value, doc any
	isSmallest bool // the value is the smallest object or list there is
}

// absent is the value of a required field that is left out, as in a partial object.
type absent struct{}

// sweep returns, for each conversion, the values of leaves that made it write metadata.
func (x *Search) sweep() map[*stage.Route]map[*fieldtree.Node][]any {
	w := &sweep{
		Search: x, accessors: stage.NewAccessors(x.kind, x.docs),
		stashing: map[*stage.Route]map[*fieldtree.Node][]any{},
		encoded:  map[encodedValue]bool{}, failed: map[stagePath]bool{}, survived: map[stagePath]bool{},
		equalIsWrong: map[*fieldtree.Node]bool{},
	}
	w.visit(x.kind.Root, nil)
	w.blameLostParents()
	return w.stashing
}

// visit tries n and all below it. The subject above has the parent's smallest value.
func (w *sweep) visit(n *fieldtree.Node, above *stage.Subject) {
	var first, previous *stage.Subject
	placed := false
	for i, v := range w.docs.Trials(n) {
		doc := w.docs.Place(n, v)
		placed = placed || doc != nil
		if s := w.try(trial{n, v, doc, i == 0 && n.Form != fieldtree.Leaf}); s != nil {
			w.checkDeepEqual(n, v, s, above, previous)
			first, previous = cmp.Or(first, s), s
		}
	}
	if !placed {
		w.skip("paths for which no legal value was found", n.Path)
	}
	if first != nil && n.Required {
		w.try(trial{n, absent{}, w.docs.Without(n), false})
	}
	if first != nil && n.NeverEncoded != "" && !n.NotInGo {
		w.add(stage.JSON, compare.Loss{Fault: compare.Dropped, Path: n.Path, Input: first.Doc, Got: first.Tree,
			Advice: n.NeverEncoded})
	}
	if !n.InBoth() {
		return
	}
	if first != nil && !w.has(stage.JSON, n.Path, compare.Failed) {
		w.add(stage.JSON, stage.CheckDecoding(w.kind, w.docs, n)...)
	}
	w.add(stage.Accessor, w.accessors.Check(n)...)
	for _, c := range n.Children() {
		if !c.IsTypeMeta {
			w.visit(c, first)
		}
	}
	if n.Elem != nil && w.docs.IsUsable(n) && !n.InMetadata {
		w.tryTwoEntries(n)
	}
}

// tryTwoEntries finds what one entry of a list or map cannot show: a loop that
// stops early, or that reuses a variable.
func (w *sweep) tryTwoEntries(n *fieldtree.Node) {
	v, ok := w.docs.Filler().FillLength(n, 0, 3, 2)
	if !ok {
		return
	}
	w.tryMix(w.docs.Place(n, v), stage.YAML, w.lostParents)
	if items, _ := v.([]any); len(items) == 2 && !w.hasAny(stage.Equality) {
		with := func(items ...any) *stage.Subject {
			doc := w.docs.Place(n, items)
			if s, err := stage.NewSubject(w.kind, doc); doc != nil && err == nil {
				return s
			}
			return nil
		}
		if s := with(items...); s != nil {
			w.checkDeepEqual(n, v, s, with(items[0]), with(items[0], items[0]))
		}
	}
}

func (w *sweep) checkDeepEqual(n *fieldtree.Node, v any, s *stage.Subject, others ...*stage.Subject) {
	if !n.Within(func(a *fieldtree.Node) bool { return w.equalIsWrong[a] }) {
		var losses []compare.Loss
		losses, w.equalIsWrong[n] = stage.CheckDeepEqual(w.kind, n, v, s, others...)
		w.add(stage.Equality, losses...)
	}
}

// try takes a trial through every stage. It returns nil if there is no document,
// or it does not decode.
func (w *sweep) try(t trial) *stage.Subject {
	if t.doc == nil {
		return nil
	}
	w.Documents++
	s, err := stage.NewSubject(w.kind, t.doc)
	if err != nil {
		w.blameFailure(w.stages[0], t, err)
		return nil
	}
	for _, st := range w.stages {
		n := t.node
		if n.NotInGo && st.Name != stage.JSON || n.NotInCRD && st.Name != stage.Prune && st.Name != stage.DeepCopy {
			continue
		}
		var result stage.Result
		if !w.isRepeat(st, t) {
			if result, err = w.run(st, s); err != nil {
				w.blameFailure(st, t, err)
				continue
			}
		}
		w.blameLosses(st, t, s, result.Losses)
		if r := result.StashedBy; r != nil && n.Form == fieldtree.Leaf && !n.InMetadata && t.value != (absent{}) {
			if w.stashing[r] == nil {
				w.stashing[r] = map[*fieldtree.Node][]any{}
			}
			w.stashing[r][n] = append(w.stashing[r][n], t.value)
		}
	}
	return s
}

// An encodedValue is a value of a Go type or field, wherever in the kind that is.
type encodedValue struct {
	stage        *stage.Stage
	owner        reflect.Type
	field, value string
}

// isRepeat reports whether a stage has seen the like of a trial before. To an
// encoding, the second and later non-zero values of a field are the same in any
// field of that type; YAML, which is made from JSON, knows no fields at all; and
// a deep copy does not look at values. A stage that has found a fault takes no
// short cuts, so as to name every path.
func (w *sweep) isRepeat(st *stage.Stage, t trial) bool {
	n := t.node
	if !st.Reencodes {
		return st.Name == stage.DeepCopy && n.IsVariation(t.value) && !w.hasAny(st.Name)
	}
	key := encodedValue{stage: st, owner: n.Type, value: jsontree.Text(t.value)}
	switch {
	case st.Name == stage.YAML && n.Form != fieldtree.Leaf:
		key.owner, key.value = nil, ""
	case st.Name == stage.YAML, n.IsVariation(t.value):
	case n.Field != nil && !n.InOpaqueType:
		key.owner, key.field = n.Parent.Type, n.Field.Name
	default:
		return false
	}
	seen := w.encoded[key]
	w.encoded[key] = true
	return seen && !w.hasAny(st.Name)
}
