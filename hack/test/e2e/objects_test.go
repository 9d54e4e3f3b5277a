package e2e

import (
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// crdsIn joins the files that match into one.
func crdsIn(t *testing.T, fsys fs.FS, glob string) []byte {
	t.Helper()
	names, err := fs.Glob(fsys, glob)
	must(t, err)
	var all []byte
	for _, name := range names {
		data, err := fs.ReadFile(fsys, name)
		must(t, err)
		all = append(all, data...)
	}
	return all
}

func storedAs(version string) func(*apiextensionsv1.CustomResourceDefinition) {
	return func(crd *apiextensionsv1.CustomResourceDefinition) {
		for i, v := range crd.Spec.Versions {
			crd.Spec.Versions[i].Storage = v.Name == version || len(crd.Spec.Versions) == 1
		}
	}
}

func parseYAML(t *testing.T, text string) any {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	tree, err := jsontree.Decode(data)
	must(t, err)
	return tree
}

// reread returns the object as the server has it, in the given version.
func reread(t *testing.T, apiVersion, kind string, key client.ObjectKey) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	must(t, server.Client.Get(t.Context(), key, obj))
	return obj
}

// wantTree compares any value's JSON with YAML text.
func wantTree[T any](t *testing.T, value T, text string) {
	t.Helper()
	got, err := jsontree.From(value)
	must(t, err)
	if want := parseYAML(t, text); !jsontree.Equal(want, got) {
		t.Errorf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}

func apply(t *testing.T, obj *unstructured.Unstructured, manager string) error {
	return server.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner(manager), client.ForceOwnership)
}
