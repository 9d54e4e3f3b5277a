package stage_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/stage"
)

type lamp struct {
	metav1.TypeMeta `json:",inline"`
	Lit             bool   `json:"lit,omitempty"`
	Watts           *int64 `json:"watts,omitempty"`
	Fuse            string `json:"fuse,omitempty"`
}

func (l *lamp) DeepCopyObject() runtime.Object {
	if l.Fuse == "blown" {
		panic("no copy")
	}
	shallow := *l
	return &shallow
}

// run returns what each stage says of a document.
func run(t *testing.T, members string) (found []string) {
	gvk := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Lamp"}
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(gvk, &lamp{})
	kind := fieldtree.Describe(fieldtree.Version{GVK: gvk, Type: reflect.TypeFor[lamp]()}, nil)
	doc, _ := jsontree.Decode([]byte(`{"apiVersion": "example.com/v1", "kind": "Lamp", ` + members + `}`))
	subject, err := stage.NewSubject(kind, doc)
	if err != nil {
		t.Fatal(err)
	}
	stages, _ := stage.Plan(kind, scheme, nil)
	for _, s := range stages {
		result, err := s.Run(subject)
		if err != nil {
			found = append(found, s.Name+" fails")
		}
		for _, loss := range result.Losses {
			found = append(found, fmt.Sprint(s.Name, " ", loss.Path, " ", loss.Fault))
		}
	}
	return found
}

func TestEachLossBelongsToOneStage(t *testing.T) {
	for members, want := range map[string][]string{
		`"lit": true`:     nil,
		`"lit": false`:    {"json lit Dropped"},
		`"watts": 1`:      {"deepcopy watts Aliased"},
		`"fuse": "blown"`: {"deepcopy fails"},
	} {
		if got := run(t, members); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}
