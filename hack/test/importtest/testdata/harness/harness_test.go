package m

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/roundtrip"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newScheme(t *testing.T) *runtime.Scheme {
	s := runtime.NewScheme()
	must(t, builder.AddToScheme(s))
	return s
}

// Check, unlike Test, also returns what is merely respelled or foreign.
func TestNoFinding(t *testing.T) {
	findings, err := roundtrip.Check(newScheme(t), roundtrip.CRDs(os.DirFS("crds"), "*.yaml"))
	must(t, err)
	for _, f := range findings {
		if f.Stage != "conversion" || f.Fault != roundtrip.Failed { // that is left to the CRDs' owner
			t.Errorf("%v", f)
		}
	}
}

func TestSamplesAreUnchanged(t *testing.T) {
	paths, _ := filepath.Glob("samples/*.yaml")
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	s := newScheme(t)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		text, err = yaml.YAMLToJSON(text)
		must(t, err)
		var want unstructured.Unstructured
		must(t, want.UnmarshalJSON(text))
		asStored(&want)
		text, err = want.MarshalJSON()
		must(t, err)
		binary, err := cbor.Marshal(want.Object)
		must(t, err)
		for way, decode := range map[string]func(runtime.Object) error{
			"JSON": func(o runtime.Object) error { return json.Unmarshal(text, o) },
			"CBOR": func(o runtime.Object) error { return cbor.Unmarshal(binary, o) },
			"unstructured": func(o runtime.Object) error {
				return runtime.DefaultUnstructuredConverter.FromUnstructured(want.Object, o)
			},
		} {
			object, err := s.New(want.GroupVersionKind())
			must(t, err)
			must(t, decode(object))
			copied := object.DeepCopyObject()
			got, err := runtime.DefaultUnstructuredConverter.ToUnstructured(copied)
			must(t, err)
			if !reflect.DeepEqual(want.Object, got) {
				t.Errorf("%s, through %s:\n%s", path, way, cmp.Diff(want.Object, got))
			}
			// Both panic on an unexported field.
			if !equality.Semantic.DeepEqual(object, copied) || !cmp.Equal(object, copied) {
				t.Errorf("%s differs from its copy", path)
			}
		}
	}
}
