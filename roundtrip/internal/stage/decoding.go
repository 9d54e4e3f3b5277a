package stage

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
)

// CheckDecoding looks for a value that the schema admits at n and the kind cannot decode.
func CheckDecoding(k *fieldtree.Kind, docs *document.Builder, n *fieldtree.Node) []compare.Loss {
	for _, m := range n.Misfits() {
		doc := docs.Place(n, m.Value)
		if doc == nil {
			continue
		}
		_, err := safely.Get(func() (runtime.Object, error) { return k.Decode([]byte(jsontree.Text(doc))) })
		if err == nil {
			continue
		}
		l := compare.Loss{Fault: compare.Undecodable, Severity: compare.Hazard, Path: n.Path, Input: doc,
			Got: err.Error()}
		if m.Odd {
			l.Severity = compare.Note
		}
		remedy := "Bound it in the schema, as nilsafe gen --decodable does."
		switch {
		case m.WrongType && (n.Schema.Type == "" && !n.Schema.IntOrString ||
			n.Schema.PreserveUnknown && n.Schema.Properties == nil):
			remedy = "Give it a schema, or hold it as apiextensionsv1.JSON and decode it in the controller."
		case m.WrongType:
			remedy = "Make the schema and the Go type agree."
		case n.OwnEncoding && !n.IsWellKnown():
			remedy = "Give the field a pattern or an enum that admits only what the type reads."
		}
		l.Advice = fmt.Sprintf("The server stores %s, which %s cannot decode, "+
			"and then every list of the kind fails. %s", jsontree.Text(m.Value), n.TypeName(n.Type), remedy)
		return []compare.Loss{l}
	}
	return nil
}
