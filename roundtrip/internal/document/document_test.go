package document

import (
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/shared"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

type untyped struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              any `json:"spec,omitempty"`
	Status            any `json:"status,omitempty"`
}

func TestEveryPathOfRealCRDsHasLegalDocuments(t *testing.T) {
	for _, name := range []string{"flagger/crd.yaml", "che/crd-checlusters.yaml", "nebula/crd-nebulaclusters.yaml", "neon/crd-virtualmachines.yaml"} {
		versions, err := crd.ReadCRDs(name, shared.Read(t, name))
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range versions {
			gvk := schema.GroupVersionKind{Group: v.Group, Version: v.Name, Kind: v.Kind}
			k, b := fieldtree.Describe(fieldtree.Version{GVK: gvk, Type: reflect.TypeFor[untyped](), CRD: v.Schema}, nil), NewBuilder()
			check := func(n *fieldtree.Node, doc any) {
				if err := v.Schema.Validate(v.Schema.Defaulted(doc)); err != nil {
					t.Fatalf("%s: %s: %v in %s", gvk, n.Path, err, jsontree.Text(doc))
				}
			}
			for _, n := range k.Nodes {
				placed := false
				for _, value := range b.Trials(n) {
					if doc := b.Place(n, value); doc != nil {
						placed = true
						check(n, doc)
					}
				}
				if !placed {
					t.Errorf("%s: %s: no document", gvk, n.Path)
				}
			}
			full, _ := b.Filler().Fill(k.Root, 0, FullDepth)
			check(k.Root, full)
			t.Logf("%s: %d paths", gvk, len(k.Nodes))
		}
	}
}
