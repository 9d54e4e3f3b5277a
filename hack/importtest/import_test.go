package importtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/internal/shared"
)

// module is a throwaway module with this one's dependencies, so that nothing is
// downloaded or compiled twice.
type module struct {
	t   *testing.T
	dir string
}

func newModule(t *testing.T, testdata string) module {
	t.Helper()
	m := module{t, t.TempDir()}
	for _, dir := range []string{"harness", testdata} {
		if err := os.CopyFS(m.dir, os.DirFS(filepath.Join("testdata", dir))); err != nil {
			t.Fatal(err)
		}
	}
	m.copy("../go.mod", "go.mod")
	m.copy("../go.sum", "go.sum")
	m.run("go", "mod", "edit", "-module=example.com/m", "-replace=github.com/nilsafe/nilsafe="+shared.Root())
	m.run("go", "build", "-C", filepath.Join(shared.Root(), "codegen"), "-o", m.nilsafe(), "./cmd/nilsafe")
	return m
}

func (m module) nilsafe() string { return filepath.Join(m.dir, "nilsafe.exe") }

func (m module) copy(from, to string) {
	m.t.Helper()
	to = filepath.Join(m.dir, to)
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	if err == nil {
		err = os.WriteFile(to, data, 0o644)
	}
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m module) run(name string, args ...string) string {
	m.t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = m.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s %s: %v\n%s", filepath.Base(name), strings.Join(args, " "), err, out)
	}
	return string(out)
}

// importAndTest imports the folder crds, and tries everything on the result.
func (m module) importAndTest() {
	m.t.Helper()
	m.run(m.nilsafe(), "import", "--out", "apis", "crds")
	m.t.Log(m.run("go", "test", "-v", "-vet=off", "-timeout=20m", "."))
	m.run(m.nilsafe(), "gen", "--verify", "./apis/...")
	if out := m.run(m.nilsafe(), "check", "--crd", "crds", "--format", "json", "./apis/..."); strings.Contains(out, `"rule"`) {
		m.t.Errorf("check has findings:\n%s", out)
	}
	for path := range strings.FieldsSeq(m.run("go", "list", "-f", `{{join .Imports " "}}`, "./apis/...")) {
		if strings.Contains(path, ".") && !strings.HasPrefix(path, "k8s.io/apimachinery/") {
			m.t.Errorf("an imported package depends on %s", path)
		}
	}
}

func TestMadeUpCRDs(t *testing.T) {
	t.Parallel()
	m := newModule(t, "made")
	m.importAndTest()
	m.run("go", "vet", "./apis/...")
}

func TestRealCRDs(t *testing.T) {
	t.Parallel()
	shared.Path(t, ".")
	m := newModule(t, "real")
	for _, name := range []string{"flagger/crd.yaml", "nebula/crd-nebulaclusters.yaml", "che/crd-checlusters.yaml", "neon/crd-virtualmachines.yaml"} {
		m.copy(shared.Path(t, name), filepath.Join("crds", filepath.Base(name)))
	}
	for _, pattern := range []string{"flagger/v1beta1/*.yaml", "nebula/nebulacluster*.yaml", "che/checluster-*.yaml", "neon/virtualmachine.yaml"} {
		for _, path := range shared.Glob(t, pattern) {
			m.copy(path, filepath.Join("samples", filepath.Base(path)))
		}
	}
	m.importAndTest()
}
