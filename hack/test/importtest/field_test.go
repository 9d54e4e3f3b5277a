package importtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

// schemaIn returns the schema of one version of the first CRD in a file.
func schemaIn(m scratch.Module, file, version string) apiextensionsv1.JSONSchemaProps {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal([]byte(m.Read(file)), &crd); err != nil {
		m.TB.Fatal(err)
	}
	for _, v := range crd.Spec.Versions {
		if v.Name == version {
			return *v.Schema.OpenAPIV3Schema
		}
	}
	m.TB.Fatalf("%s has no %s", file, version)
	return apiextensionsv1.JSONSchemaProps{}
}

// wantSchemaAsField holds that the type of an imported kind's spec brings just its schema to another API.
func wantSchemaAsField(m scratch.Module, file, group, version, kind string) {
	m.TB.Helper()
	m.Write("own/types.go", fmt.Sprintf(strings.ReplaceAll(`// +groupName=own.example.com
// +versionName=v1
package own

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	theirs "example.com/m/apis/%s/%s"
)

type Own struct {
	metav1.TypeMeta   'json:",inline"'
	metav1.ObjectMeta 'json:"metadata,omitzero"'

	Whole *theirs.%sSpec 'json:"whole,omitempty"'
}
`, "'", "`"), group, version, kind))
	if out := m.Run(m.Nilsafe, "gen", "--crd-dir", "own", "./own"); out != "" {
		m.TB.Errorf("gen says:\n%s", out)
	}
	m.Run("go", "vet", "./own")
	want := schemaIn(m, file, version).Properties["spec"]
	got := schemaIn(m, "own/own.example.com_owns.yaml", "v1").Properties["whole"]
	want.Description, want.Default = "", nil // they belong to the field
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		m.TB.Errorf("%s as a field (-want +got):\n%s", kind, diff)
	}
	if err := os.RemoveAll(filepath.Join(m.Dir, "own")); err != nil {
		m.TB.Fatal(err)
	}
}
