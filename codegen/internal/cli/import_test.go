package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// importable returns a CRD whose spec has these properties in each version.
func importable(kind, properties string, versions ...string) string {
	text := "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  names: {kind: " + kind + "}\n  versions:\n"
	for _, v := range versions {
		text += fmt.Sprintf("  - {name: %s, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}\n", v, properties)
	}
	return text
}

func TestImportOverAnEarlierOne(t *testing.T) {
	testmod.New(t, map[string]string{
		"old.yaml": importable("Pool", "size: {type: number, nullable: true}, a: {type: object}, b: {type: object}", "v1", "v2") + importable("Queue", "", "v1"),
		"new.yaml": importable("Pool", "drain: {type: boolean, default: true}", "v1") + importable("Topic", "", "v1"),
	})
	if out := nilsafe(t, 0, "import", "--out", "a/b", "old.yaml", "old.yaml"); out != filepath.FromSlash("a/b/example.com/v1: Pool, Queue\na/b/example.com/v2: Pool\n") {
		t.Errorf("it prints %q", out)
	}
	nilsafe(t, 1, "import", "--verify", "--out", "a/b", "new.yaml")
	out := nilsafe(t, 0, "import", "--out", "a/b", "new.yaml")
	if !strings.Contains(out, "Queue is in none of these files") || !strings.Contains(out, "no longer have this version") {
		t.Errorf("it does not say what went:\n%s", out)
	}
	second := testmod.Snapshot(t)
	if _, err := os.Stat("a/b/example.com/v2"); err == nil {
		t.Error("the folder of v2 is still there")
	}
	if err := os.RemoveAll("a"); err != nil {
		t.Fatal(err)
	}
	nilsafe(t, 0, "import", "--out", "a/b", "new.yaml")
	if diff := cmp.Diff(testmod.Snapshot(t), second); diff != "" {
		t.Errorf("a second import differs from a first:\n%s", diff)
	}

	testmod.Write(t, "a/b/example.com/v1/mine.go", "package v1\n\nfunc (x *PoolSpec) GetDrain() bool { return false }\n")
	nilsafe(t, 0, "import", "--out", "a/b", "new.yaml")
	nilsafe(t, 0, "gen", "--verify", "--crd-dir", "crds", "./...")
	testmod.Go(t, "build", "./...")
}

func TestImportWithoutAModule(t *testing.T) {
	testmod.New(t, map[string]string{"crd.yaml": importable("Pool", "size: {type: integer}", "v1")})
	nilsafe(t, 0, "import", "--out", "apis", "crd.yaml")
	elsewhere, scratch := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	if out := nilsafe(t, 0, "import", "--out", filepath.Join(elsewhere, "apis"), "crd.yaml"); !strings.Contains(out, "go mod tidy") {
		t.Errorf("it does not say what to do next:\n%s", out)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("it leaves %v behind", left)
	}
	t.Chdir("apis")
	inModule := testmod.Snapshot(t)
	t.Chdir(filepath.Join(elsewhere, "apis"))
	if diff := cmp.Diff(inModule, testmod.Snapshot(t)); diff != "" {
		t.Error(diff)
	}
}

func TestImportWritesNothingAfterAnError(t *testing.T) {
	good := importable("Pool", "", "v1")
	testmod.New(t, map[string]string{
		"good.yaml": good,
		"bad.yaml":  importable("Queue", "a: {type: text}", "v2"),
		"helm.yaml": "{{- if .Values.crds }}\n" + good + "{{- end }}\n",
		"beta.yaml": strings.Replace(good, "k8s.io/v1", "k8s.io/v1beta1", 1),

		"taken/example.com/v1/zz_imported.types.go":   "package v1\n",
		"taken2/example.com/v1/zz_generated.equal.go": "package v1\n",
	})
	before := testmod.Snapshot(t)
	for _, c := range []struct {
		code       int
		args, want string
	}{
		{1, "--out apis good.yaml bad.yaml", `bad.yaml:2: Queue v2: spec.a: "text" is no type`},
		{1, "--out apis helm.yaml", "Helm template"},
		{1, "--out apis beta.yaml", "apiextensions.k8s.io/v1beta1"},
		{1, "--out taken good.yaml", "did not write it"},
		{1, "--out taken2 good.yaml", "did not write it"},
		{2, "--out apis missing.yaml", "missing.yaml"},
		{2, "--out good.yaml good.yaml", "not a directory"},
		{2, "good.yaml", "give --out"},
	} {
		if out := nilsafe(t, c.code, strings.Fields("import "+c.args)...); !strings.Contains(out, c.want) {
			t.Errorf("%s: no %q in\n%s", c.args, c.want, out)
		}
	}
	if _, err := os.Stat("apis"); err == nil || !cmp.Equal(before, testmod.Snapshot(t)) {
		t.Error("something was written")
	}
}
