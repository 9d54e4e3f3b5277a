package roundtrip

import (
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	schema "github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/shared"
)

type untyped struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              any `json:"spec,omitempty"`
	Status            any `json:"status,omitempty"`
}

func TestEveryPathOfRealCRDsHasLegalDocuments(t *testing.T) {
	for _, name := range []string{"flagger/crd.yaml", "che/crd-checlusters.yaml", "nebula/crd-nebulaclusters.yaml", "neon/crd-virtualmachines.yaml"} {
		versions, err := schema.ReadCRDs(name, shared.Read(t, name))
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range versions {
			gvk := kschema.GroupVersionKind{Group: v.Group, Version: v.Name, Kind: v.Kind}
			r := &run{config: &config{crds: map[kschema.GroupVersionKind]*schema.Schema{gvk: v.Schema}}}
			k := r.newKind(gvk, reflect.TypeFor[untyped]())
			k.build()
			check := func(n *node, doc any) {
				if err := v.Schema.Validate(v.Schema.Defaulted(doc)); err != nil {
					t.Fatalf("%s: %s: %v in %s", label(gvk), n.path, err, jsontree.Text(doc))
				}
			}
			for _, n := range k.nodes {
				placed := false
				for _, value := range n.trials() {
					if doc, ok := n.place(value); ok {
						placed = true
						check(n, doc)
					}
				}
				if !placed {
					t.Errorf("%s: %s: no document", label(gvk), n.path)
				}
			}
			full, _ := (&filler{}).fill(k.root, 0, maxDepth)
			check(k.root, full)
			t.Logf("%s: %d paths", label(gvk), len(k.nodes))
		}
	}
}
