package search

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
	"github.com/nilsafe/nilsafe/roundtrip/internal/stage"
)

const (
	mixes     = 50  // seeded documents for each kind
	enumMixes = 100 // documents for each kind that put an enum's value beside its siblings
)

// mix tries documents with many fields, for the faults that take two.
func (x *Search) mix() {
	for variant, except := range []string{"", stage.YAML} {
		if doc, ok := x.docs.Filler().Fill(x.kind.Root, variant, document.FullDepth); ok {
			x.tryMix(doc, except, nil)
		}
	}
	x.mixEnums()
	random := rand.New(rand.NewPCG(1, 1))
	for range min(mixes, 2*len(x.kind.Nodes)) {
		x.tryMix(x.docs.Mix(x.kind, random.IntN, nil), stage.YAML, nil)
	}
}

// mixEnums tries each value of an enum with all its siblings set, since code
// that switches on one tends to forget another.
func (x *Search) mixEnums() {
	left := enumMixes
	for _, n := range x.kind.Nodes {
		isEnumField := n.Form == fieldtree.Leaf && len(n.Schema.Enum) > 1 && n.Parent.Form == fieldtree.Object
		if !isEnumField || n.Foreign || n.InMetadata || !x.docs.IsUsable(n) {
			continue
		}
		filled, _ := x.docs.Filler().Fill(n.Parent, 0, 2)
		siblings, _ := filled.(map[string]any)
		for _, v := range n.Ordinary {
			if len(siblings) < 2 || left == 0 || x.docs.IsAvoided(n, v) {
				continue
			}
			members := maps.Clone(siblings)
			members[n.Name()] = v
			if doc := x.docs.Place(n.Parent, members); doc != nil && n.Parent.Schema.Fits(members) {
				left--
				x.tryMix(doc, stage.YAML, nil)
			}
		}
	}
}

// tryMix takes a large document, if there is one, through every stage but one. It
// reports each new fault with as much of the document as it takes. The pending
// losses are not new: the sweep will report them.
func (x *Search) tryMix(doc any, except string, pending []lostParent) {
	if doc == nil {
		return
	}
	x.Documents++
	s, err := stage.NewSubject(x.kind, doc)
	if err != nil {
		x.blameMix(x.stages[0], doc, err)
		return
	}
	for _, st := range x.stages {
		if st.Name == except {
			continue
		}
		result, err := x.run(st, s)
		if err != nil {
			x.blameMix(st, doc, err)
		}
		for _, l := range result.Losses {
			isPending := slices.ContainsFunc(pending, func(p lostParent) bool {
				return l.Fault == compare.Dropped && p.stage == st && p.loss.Node == l.Node
			})
			if isPending || l.Fault.Harmless() || x.has(st.Name, l.Path, l.Fault) {
				continue
			}
			x.shrink(doc, func(smaller any) bool {
				losses, _ := x.runDocument(st, smaller)
				i := slices.IndexFunc(losses,
					func(m compare.Loss) bool { return m.Fault == l.Fault && m.Path.Pattern() == l.Path.Pattern() })
				if i >= 0 {
					l = losses[i]
				}
				return i >= 0
			})
			x.add(st.Name, l)
		}
	}
}

// blameMix reports an error or a panic at the deepest optional value that it takes.
func (x *Search) blameMix(st *stage.Stage, doc any, err error) {
	// Without a CRD, the Go code alone says which documents are legal.
	isRefusal := errors.As(err, &stage.DecodeError{}) || st.Name == stage.Conversion && !safely.IsPanic(err)
	if isRefusal && x.kind.CRD == nil {
		x.skip("mixes that were refused in the "+st.Name+" stage", nil)
		return
	}
	if x.hasFailure(st.Name) {
		return
	}
	doc = x.shrink(doc, func(smaller any) bool {
		again := x.failsLike(err, st, smaller)
		err = cmp.Or(again, err)
		return again != nil
	})
	culprit := x.kind.Root
	for _, n := range x.kind.Nodes {
		if _, ok := jsontree.Get(doc, n.Path); ok && !n.Required && !x.docs.IsNeeded(n) {
			culprit = n
		}
	}
	x.addFailure(st, culprit.Path, doc, err)
}

// shrink removes from a document all that it can while it stays legal and faulty.
func (x *Search) shrink(doc any, faulty func(any) bool) any {
	var visit func(n *fieldtree.Node, path jsontree.Path)
	visit = func(n *fieldtree.Node, path jsontree.Path) {
		if n == nil {
			return
		}
		if len(path) > 0 && !x.docs.IsNeeded(n) {
			if smaller := document.Removing(doc, path); x.kind.Allows(smaller) && faulty(smaller) {
				doc = smaller
				return
			}
		}
		switch v, _ := jsontree.Get(doc, path); v := v.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(v)) {
				visit(n.Member(name), path.With(jsontree.Field(name)))
			}
		case []any:
			for i := range slices.Backward(v) {
				visit(n.Elem, path.With(jsontree.Index(i)))
			}
		}
	}
	visit(x.kind.Root, nil)
	return doc
}
