package stage

import (
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

// pruneStage finds what Go holds and the server throws away.
func pruneStage(k *fieldtree.Kind) *Stage {
	return &Stage{Name: Prune, run: func(s *Subject) (r Result, _ error) {
		stored := jsontree.Clone(s.Tree)
		k.CRD.Prune(stored)
		for _, l := range compare.Documents(k, compare.Exactly, s.Tree, stored) {
			for n := l.Node; n != nil; n = n.Parent {
				if n.NotInCRD {
					l.Node, l.Path = n, l.Path[:len(n.Path)]
				}
			}
			if _, declared := jsontree.Get(s.Doc, l.Path); declared && l.Fault == compare.Dropped &&
				!isUntypedEntry(l.Node) {
				l.Advice = "The Go type has this and the CRD does not, so the server discards it. " +
					"Generate the CRD again, or correct the json tag."
				r.Losses = append(r.Losses, l)
			}
		}
		return r, nil
	}}
}

// isUntypedEntry reports whether n is a free-form entry under "additionalProperties: true".
// The server empties the objects there, and no Go type for any value could prevent it.
func isUntypedEntry(n *fieldtree.Node) bool {
	isEntry := n.Parent != nil && n.Parent.Schema.Values == n.Schema
	return isEntry && n.FreeForm && n.Schema.Type == "" && !n.Schema.PreserveUnknown
}
