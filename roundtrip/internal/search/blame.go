package search

import (
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
	"github.com/nilsafe/nilsafe/roundtrip/internal/stage"
)

// A lostParent is the loss of a whole object or list around the node being tried.
// Whether that node is to blame is known only once its siblings have been tried.
type lostParent struct {
	stagePath
	loss compare.Loss
}

// blameLosses reports the losses of a trial, and notes which paths it left whole.
func (w *sweep) blameLosses(st *stage.Stage, t trial, s *stage.Subject, losses []compare.Loss) {
	n := t.node
	reached := len(n.Path) // the length of the path that is still there
	for _, l := range losses {
		onPath := n.Path.HasPrefix(l.Path) && l.Severity == compare.ByFault
		if onPath && l.Fault != compare.Aliased && l.Fault != compare.Foreign {
			w.docs.AvoidValue(n, t.value)
		}
		if onPath && l.Fault == compare.Dropped && len(l.Path) > 0 {
			reached = min(reached, len(l.Path)-1)
			if len(l.Path) < len(n.Path) && t.value != (absent{}) {
				w.lostParents = append(w.lostParents, lostParent{stagePath{st, n}, l})
				continue
			}
		}
		w.add(st.Name, l)
	}
	if _, there := jsontree.Get(s.Tree, n.Path); !there && st.Name != stage.JSON {
		return
	}
	for a := n; a != nil && !w.survived[stagePath{st, a}]; a = a.Parent {
		w.survived[stagePath{st, a}] = len(a.Path) <= reached
	}
}

// blameLostParents reports each at the outermost path that never survived.
func (w *sweep) blameLostParents() {
	for _, lost := range w.lostParents {
		culprit, l := lost.node, lost.loss
		for a := lost.node; len(a.Path) >= len(l.Path); a = a.Parent {
			if !w.survived[stagePath{lost.stage, a}] {
				culprit = a
			}
		}
		old, _ := jsontree.Get(l.Input, culprit.Path)
		wasEmptyObject := culprit.Form != fieldtree.Leaf && w.survived[stagePath{lost.stage, culprit}] &&
			jsontree.IsZero(old)
		if !wasEmptyObject || !w.has(lost.stage.Name, l.Path, compare.Dropped) {
			l.Path = culprit.Path
			w.add(lost.stage.Name, l)
		}
	}
}

// blameFailure reports an error or a panic in a trial.
func (w *sweep) blameFailure(st *stage.Stage, t trial, err error) {
	n := t.node
	if n.Within(func(a *fieldtree.Node) bool { return w.failed[stagePath{st, a}] }) {
		return
	}
	w.docs.AvoidValue(n, t.value)
	_, isBool := t.value.(bool)
	switch {
	case !safely.IsPanic(err) && !isBool && mayRefuse(st, n):
		w.skip("made-up values that were refused in the "+st.Name+" stage", n.Path)
	case !t.isSmallest:
		w.addFailure(st, n.Path, t.doc, err)
	case !w.blameUnset(st, t, err):
		w.failed[stagePath{st, n}] = true
		w.docs.Avoid(n)
		w.addFailure(st, w.blameMember(st, n, t.doc).Path, t.doc, err)
	}
}

// mayRefuse reports whether nothing says that the made-up values of n are legal:
// there is no schema, or a type with its own encoding knows better. To refuse
// such a value with an error loses nothing.
func mayRefuse(st *stage.Stage, n *fieldtree.Node) bool {
	if n.Form != fieldtree.Leaf || n.FromSamples {
		return false
	}
	typeKnowsBetter := n.InOpaqueType || n.OwnEncoding && !n.Described
	return st.Name == stage.Conversion && !n.Described || st.Name == stage.JSON && typeKnowsBetter
}

// blameUnset reports whether a failure comes from optional fields being unset.
// It sets them all, then takes them away one by one. From then on those that
// matter are set in every document, so that they hide no other fault.
func (w *sweep) blameUnset(st *stage.Stage, t trial, cause error) (found bool) {
	var full any
	for depth := 1; full == nil || w.failsLike(cause, st, full) != nil; depth++ {
		v, ok := w.docs.Filler().Fill(t.node, 0, depth)
		if !ok || depth > 6 {
			return false
		}
		full = w.docs.Place(t.node, v)
	}
	var visit func(*fieldtree.Node)
	visit = func(parent *fieldtree.Node) {
		for _, c := range parent.Fields {
			if _, ok := jsontree.Get(full, c.Path); !ok || c.IsTypeMeta {
				continue
			}
			err := w.failsLike(cause, st, document.Removing(full, c.Path))
			if err == nil {
				continue
			}
			if _, had := jsontree.Get(t.doc, c.Path); !had {
				if found = true; !c.IsValueStruct() {
					w.addFailure(st, c.Path, w.smallestFailing(st, c, t.doc), err)
				}
				w.docs.Need(c)
			}
			visit(c)
		}
	}
	visit(t.node)
	return found
}

// smallestFailing returns the smallest document without n if that fails too.
func (w *sweep) smallestFailing(st *stage.Stage, n *fieldtree.Node, otherwise any) any {
	if doc := w.docs.Without(n); doc != nil {
		if _, err := w.runDocument(st, doc); err != nil {
			return doc
		}
	}
	return otherwise
}

// blameMember returns the innermost required member of n without which the
// document passes, or n.
func (w *sweep) blameMember(st *stage.Stage, n *fieldtree.Node, doc any) *fieldtree.Node {
	for _, c := range n.Children() {
		if _, ok := jsontree.Get(doc, c.Path); ok && !c.IsTypeMeta {
			if _, err := w.runDocument(st, document.Removing(doc, c.Path)); err == nil {
				return w.blameMember(st, c, doc)
			}
		}
	}
	return n
}
