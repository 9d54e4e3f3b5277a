package importtest

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

func crd(kind, property string, versions ...string) string {
	text := "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n" +
		"  names: {kind: " + kind + "}\n  versions:\n"
	for _, v := range versions {
		text += "  - {name: " + v + ", schema: {openAPIV3Schema: {type: object, properties: {" + property + "}}}}\n"
	}
	return text
}

// publish adds a version of the module example.com/op to the proxy in m's folder.
func publish(m scratch.Module, version, goVersion string, files map[string]string) {
	files["go.mod"] = "module example.com/op\n\ngo " + goVersion + "\n"
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range files {
		f, err := w.Create("example.com/op@" + version + "/" + name)
		if err == nil {
			_, err = f.Write([]byte(text))
		}
		if err != nil {
			m.TB.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		m.TB.Fatal(err)
	}
	const dir = "_proxy/example.com/op/@v/"
	m.Write(dir+version+".zip", archive.String())
	m.Write(dir+version+".mod", files["go.mod"])
	m.Write(dir+version+".info", `{"Version": "`+version+`"}`)
	m.Write(dir+"list", version+"\n")
}

// A user is a module whose go command knows only a proxy on disk and what this machine has fetched.
type user struct {
	scratch.Module
	env []string
}

func newUser(t *testing.T) user {
	m := scratch.New(t)
	cache := strings.TrimSpace(m.Run("go", "env", "GOMODCACHE"))
	m.Run("install", "-D", m.Nilsafe, "bin/nilsafe")
	return user{m, append(os.Environ(),
		"GOPROXY=file://"+m.Dir+"/_proxy,file://"+cache+"/cache/download", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=",
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw",
		"PATH="+filepath.Join(m.Dir, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"),
	)}
}

func (u user) want(code int, script string, texts ...string) {
	u.TB.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = u.Dir, u.env
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		u.TB.Fatalf("%s: %v\n%s", script, cmd.ProcessState, out)
	}
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			u.TB.Errorf("%s does not say %q:\n%s", script, text, out)
		}
	}
}

func TestAModuleAsTheSource(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	publish(u.Module, "v0.9.0", "1.24", map[string]string{"README.md": "no CustomResourceDefinition"})
	publish(u.Module, "v1.0.0", "1.24", map[string]string{
		"crd/standard/pool.yaml":     crd("Pool", "a: {type: number}", "v1", "v1beta1"),
		"crd/standard/tank.yaml":     crd("Tank", "", "v1"),
		"crd/experimental/pool.yaml": crd("Pool", "b: {type: string}", "v1"),
		"chart/pool.yaml":            "{{- if .Values.crds }}\n" + crd("Pool", "", "v1") + "{{- end }}\n",
		"docs/a.yaml":                "[ no CRD",
	})
	publish(u.Module, "v1.1.0", "1.999", map[string]string{
		"crd/standard/pool.yaml": crd("Pool", "newer: {type: string}", "v1", "v2"),
		"chart/pool.yaml":        "{{- if .Values.crds }}\n" + crd("Pool", "", "v1") + "{{- end }}\n",
		"testdata/pool.yaml":     crd("Pool", "", "v1"),
	})
	const run, op = "nilsafe import --out apis ", "example.com/op@v1.0.0"
	modules := u.Read("go.mod") + u.Read("go.sum")
	u.want(2, run+"example.com/op@v2.0.0", "cannot fetch example.com/op@v2.0.0", "MODULE@VERSION[/FOLDER]")
	u.want(2, run+"example.com/op@", "has no version")
	u.want(2, run+"example.com/op", "write MODULE@VERSION")
	u.want(1, run+"example.com/op@v0.9.0", "there is no CustomResourceDefinition")
	u.want(1, run+op, "Pool of example.com/v1 is defined differently",
		"only one of "+op+"/crd/standard (2 CRDs), "+op+"/crd/experimental\n")
	u.want(1, run+op+"/docs", "no CustomResourceDefinition in it; its CRDs are in "+op+"/crd/standard")
	u.want(1, run+op+"/../..", "no such folder")
	u.want(1, run+op+"/chart", "Helm template")
	u.want(1, "test -e apis")

	u.want(0, run+op+"/crd/standard/ && cat apis/example.com/v1/zz_imported_by.go",
		"\n//go:generate nilsafe import --out ../.. "+op+"/crd/standard\n")
	// The new release drops a version, a kind and the wire file, and has a version more.
	u.want(0, "sed -i.old s/v1.0.0/v1.1.0/ apis/*/*/zz_imported_by.go && rm apis/*/*/*.old && go generate ./apis/...")
	u.want(0, "cd apis/example.com && echo * && grep Newer v1/zz_imported.types.go", "v1 v2\n")
	u.want(0, run+"--verify example.com/op@v1.1.0/crd/standard")
	u.want(0, run+"--kind Pool --version v2 example.com/op@latest && cat apis/example.com/v?/zz_imported_by.go",
		"left out example.com/op@v1.1.0/chart/pool.yaml", "--version v2 --kind Pool example.com/op@v1.1.0\n",
		"../.. example.com/op@v1.1.0/crd/standard\n")
	if u.Read("go.mod")+u.Read("go.sum") != modules {
		t.Error("go.mod or go.sum has changed")
	}

	// Each record is for its own package, and a path or a name stays one argument.
	u.Write(`my $HOME/"a" b.yaml`, crd("Pool", `"x $y": {type: object}`, "v1"))
	u.want(0, run+`--name 'Pool.x $y=Odd' 'my $HOME/"a" b.yaml'`)
	u.want(0, "cp -r apis _before && rm apis/*/*/zz_imported.types.go && go generate ./apis/... && diff -r _before apis")
	u.want(0, `cat my*/* | nilsafe import --out piped /dev/stdin && cat piped/*/v1/zz_imported_by.go`, "cannot repeat")
}
