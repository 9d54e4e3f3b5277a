package importer_test

import (
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// withMetadata hold an ObjectMeta, of whose fields a CRD has only some.
var withMetadata = []string{
	"EphemeralVolumeSource", "PersistentVolumeClaimTemplate", "PodSpec", "PodTemplateSpec", "Volume",
}

// controller-tools makes the schema of every struct that a pod, claim or service
// holds. Under a property of its own name, each is imported as that type again.
func TestReuseFindsEachType(t *testing.T) {
	const core = "k8s.io/api/core/v1"
	testmod.New(t, nil)
	api, err := model.Load(load.Config{Patterns: []string{core}}, model.Options{NoSchemas: true})
	if err != nil {
		t.Fatal(err)
	}
	var fields strings.Builder
	names := map[string]bool{}
	var visit func(types.Type)
	visit = func(typ types.Type) {
		d := api.Decl(typ)
		if d == nil || d.Pkg().Path() != core || names[d.Name()] || !api.IsObject(typ) {
			return
		}
		names[d.Name()] = true
		fmt.Fprintf(&fields, "%s *corev1.%[1]s `json:\"%[1]s,omitempty\"`\n", d.Name())
		for _, p := range api.Properties(typ) {
			visit(model.Core(p.Last().Type()))
		}
	}
	for _, root := range []string{"PodTemplateSpec", "PersistentVolumeClaimSpec", "ServiceSpec"} {
		visit(api.Lookup(core, root))
	}
	testmod.Write(t, "v1/types.go", `// +groupName=example.com
package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type All struct {
	metav1.TypeMeta `+"`json:\",inline\"`"+`
	metav1.ObjectMeta `+"`json:\"metadata\"`\n"+fields.String()+"}\n")
	for _, line := range []string{"crd:maxDescLen=0 paths=./v1", "import --reuse --out apis config/crd"} {
		var out strings.Builder
		if cli.Main(strings.Fields(line), &out, &out) != 0 {
			t.Fatal(&out)
		}
	}
	imported := testmod.Read(t, "apis/example.com/v1/zz_imported.types.go")
	for name := range names {
		got := regexp.MustCompile(`\t` + name + ` +\*(\S+)`).FindStringSubmatch(imported)
		if (got[1] == "corev1."+name) == slices.Contains(withMetadata, name) {
			t.Errorf("%s is imported as %s", name, got[1])
		}
	}
	if len(names) < 80 {
		t.Errorf("only %d types were tried", len(names))
	}
}
