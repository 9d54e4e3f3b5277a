package fieldtree_test

import (
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

type pool struct {
	metav1.TypeMeta `json:",inline"`
	Spec            struct {
		Size   *uint8                `json:"size,omitempty"`
		Ports  []int32               `json:"ports,omitzero"`
		Every  *metav1.Duration      `json:"every,omitempty"`
		OnlyGo *string               `json:"onlyGo,omitempty"`
		Free   *runtime.RawExtension `json:"free,omitempty"`
	} `json:"spec"`
}

const poolCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: example.com
  names: {kind: Pool}
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [size]
            properties:
              size: {type: integer, default: 3}
              ports: {type: array, items: {type: integer}}
              every: {type: string}
              onlyCRD: {type: string}
              free: &free {type: object, required: [name], x-kubernetes-preserve-unknown-fields: true}
              freeInCRD: *free
`

func specOfPool(t *testing.T) *fieldtree.Node {
	versions, err := crd.ReadCRDs("pool", []byte(poolCRD))
	if err != nil {
		t.Fatal(err)
	}
	return fieldtree.Describe(fieldtree.Version{Type: reflect.TypeFor[pool](), CRD: versions[0].Schema}, nil).Root.Member("spec")
}

func TestAPathIsThereIfEitherSideHasIt(t *testing.T) {
	spec := specOfPool(t)
	if !spec.Member("size").InBoth() || !spec.Member("onlyGo").NotInCRD || !spec.Member("onlyCRD").NotInGo {
		t.Error("a path is on the wrong side")
	}
	if got := spec.Member("ports").Elem.Path.Pattern(); got != "spec.ports[*]" {
		t.Errorf("an item has the path %s", got)
	}
}

func TestALeafKnowsItsSchemaAndIsTriedAtZero(t *testing.T) {
	size := specOfPool(t).Member("size")
	if !size.Required || !size.IsDefault(int64(3)) || size.IsDefault(int64(0)) {
		t.Errorf("size has %+v", size.SchemaSide)
	}
	if !jsontree.Contains(size.Trials, int64(0)) {
		t.Errorf("size is tried with %v", size.Trials)
	}
}

func TestAFreeFormValueHasWhatIsRequired(t *testing.T) {
	for _, name := range []string{"free", "freeInCRD"} {
		if n := specOfPool(t).Member(name); !n.FreeForm || len(n.Ordinary) < 2 {
			t.Errorf("%s is tried with %v", name, n.Trials)
		}
	}
}

func TestAMisfitIsLegalAndDoesNotDecode(t *testing.T) {
	for _, name := range []string{"size", "every"} {
		n := specOfPool(t).Member(name)
		if len(n.Misfits()) == 0 {
			t.Errorf("%s has no misfit", name)
		}
		for _, m := range n.Misfits() {
			if n.DecodeError(m.Value) == nil || n.Schema.Validate(m.Value) != nil {
				t.Errorf("%s: %v is no misfit", name, m.Value)
			}
		}
	}
}
