package search_test

import (
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/search"
)

type bulb struct {
	Lit  bool   `json:"lit,omitempty"`
	Name string `json:"name"`
}

type lamp struct {
	metav1.TypeMeta `json:",inline"`
	Bulbs           []bulb `json:"bulbs,omitzero"`
}

func (l *lamp) DeepCopyObject() runtime.Object { return &lamp{l.TypeMeta, slices.Clone(l.Bulbs)} }

func searchLamp() *search.Search {
	gvk := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Lamp"}
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(gvk, &lamp{})
	return search.Kind(fieldtree.Describe(fieldtree.Version{GVK: gvk, Type: reflect.TypeFor[lamp]()}, nil), nil, scheme)
}

func TestALossIsBlamedOnItsLeafOnce(t *testing.T) {
	var got []string
	for _, f := range searchLamp().Findings {
		got = append(got, f.Path.Pattern()+" "+string(f.Fault))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"bulbs[*].lit Dropped", "bulbs[*].name Added"}) {
		t.Errorf("got %q", got)
	}
}

func TestASearchIsRepeatable(t *testing.T) {
	if a, b := searchLamp(), searchLamp(); a.Documents == 0 || a.Documents != b.Documents {
		t.Errorf("%d documents, and then %d", a.Documents, b.Documents)
	}
}

func TestFuzzLeavesOutWhatIsReported(t *testing.T) {
	s := searchLamp()
	for b := range byte(50) {
		if found := s.Fuzz([]byte{b, 1, b, 2, b, 3, b}); len(found) > 0 {
			t.Fatalf("found %v", found)
		}
	}
}
