package check_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestCheckAtAVersion(t *testing.T) {
	testmod.Extract(t, "testdata/crds.txtar")
	proxy := t.TempDir()
	publish := func(module string, files map[string]string) {
		var buf bytes.Buffer
		archive := zip.NewWriter(&buf)
		for name, text := range files {
			w, _ := archive.Create(module + "@v1.0.0/" + name)
			fmt.Fprint(w, text)
		}
		at := filepath.Join(proxy, module, "@v", "v1.0.0")
		testmod.Write(t, at+".info", `{"Version":"v1.0.0"}`)
		testmod.Write(t, at+".mod", files["go.mod"])
		if archive.Close() != nil || os.WriteFile(at+".zip", buf.Bytes(), 0o644) != nil {
			t.Fatal("cannot publish", module)
		}
	}
	publish("example.com/operator", map[string]string{
		"go.mod":       "module example.com/operator\n\ngo 1.24\n\nrequire k8s.io/apimachinery v1.0.0\n",
		"api/types.go": testmod.Read(t, "api/types.go"),
	})
	publish("k8s.io/apimachinery", map[string]string{
		"go.mod":                   "module k8s.io/apimachinery\n",
		"pkg/apis/meta/v1/meta.go": "package v1\n\ntype TypeMeta struct{}\ntype ObjectMeta struct{}\n",
	})
	cache := t.TempDir()
	t.Setenv("GOPROXY", "file://"+filepath.ToSlash(proxy))
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", cache)
	t.Cleanup(func() { testmod.Go(t, "clean", "-modcache") })

	before := testmod.Snapshot(t)
	for pattern, want := range map[string]string{
		"example.com/operator/api@v1.0.0": "1 kind checked: 3 errors",
		"example.com/operator/api@v2.0.0": "cannot get example.com/operator/api@v2.0.0",
	} {
		var out strings.Builder
		if cli.Main([]string{"check", "--crd", "crds", pattern}, &out, &out); !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	if !maps.Equal(before, testmod.Snapshot(t)) {
		t.Error("the user's module changed")
	}
}
