package importtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/internal/shared"
)

func newModule(t *testing.T, testdata string) scratch.Module {
	t.Helper()
	m := scratch.New(t)
	for _, dir := range []string{"harness", testdata} {
		if err := os.CopyFS(m.Dir, os.DirFS(filepath.Join("testdata", dir))); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

// importAndTest imports the folder crds, and tries everything on the result.
func importAndTest(m scratch.Module) {
	m.TB.Helper()
	m.Run(m.Nilsafe, "import", "--out", "apis", "crds")
	m.TB.Log(m.Run("go", "test", "-v", "-vet=off", "-timeout=20m", "."))
	m.Run(m.Nilsafe, "gen", "--verify", "./apis/...")
	// That a CRD names no webhook says nothing of the imported types.
	check := exec.Command(m.Nilsafe, "check", "--crd", "crds", "--format", "json", "./apis/...")
	check.Dir = m.Dir
	text, _ := check.CombinedOutput() // no-conversion makes it exit 1
	out := string(text)
	if !strings.Contains(out, `"findings"`) || strings.Contains(out, ": error: ") ||
		strings.Count(out, `"rule"`) > strings.Count(out, `"rule": "no-conversion"`) {
		m.TB.Errorf("check has findings:\n%s", out)
	}
	for path := range strings.FieldsSeq(m.Run("go", "list", "-f", `{{join .Imports " "}}`, "./apis/...")) {
		if strings.Contains(path, ".") && !strings.HasPrefix(path, "k8s.io/apimachinery/") {
			m.TB.Errorf("an imported package depends on %s", path)
		}
	}
}

func TestMadeUpCRDs(t *testing.T) {
	t.Parallel()
	m := newModule(t, "made")
	importAndTest(m)
	m.Run("go", "vet", "./apis/...")
	wantSchemaAsField(m, "crds/rules.yaml", "example.com", "v1", "Rule")
}

func TestRealCRDs(t *testing.T) {
	t.Parallel()
	shared.Path(t, ".")
	m := newModule(t, "real")
	for _, name := range []string{"flagger/crd.yaml", "nebula/crd-nebulaclusters.yaml", "che/crd-checlusters.yaml", "neon/crd-virtualmachines.yaml"} {
		m.Copy(shared.Path(t, name), filepath.Join("crds", filepath.Base(name)))
	}
	for _, pattern := range []string{"flagger/v1beta1/*.yaml", "nebula/nebulacluster*.yaml", "che/checluster-*.yaml", "neon/virtualmachine.yaml"} {
		for _, path := range shared.Glob(t, pattern) {
			m.Copy(path, filepath.Join("samples", filepath.Base(path)))
		}
	}
	importAndTest(m)
	wantSchemaAsField(m, "crds/crd-virtualmachines.yaml", "vm.neon.tech", "v1", "VirtualMachine")
}
