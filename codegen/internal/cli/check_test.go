package cli_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/codegen/internal/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// findings returns each finding as "file:line rule path".
func findings(t *testing.T, code int, args ...string) (all []string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	got := cli.Main(append([]string{"check", "--format", "json"}, args...), &stdout, &stderr)
	var out struct {
		Findings []struct {
			Rule, Path, File string
			Line             int
		}
	}
	if err := json.Unmarshal(stdout.Bytes(), &out); err != nil || got != code {
		t.Fatalf("exits %d, want %d; %v\n%s%s", got, code, err, &stdout, &stderr)
	}
	for _, f := range out.Findings {
		all = append(all, fmt.Sprintf("%s:%d %s %s", filepath.Base(f.File), f.Line, f.Rule, f.Path))
	}
	return all
}

const lossySpec = `type PoolSpec struct {
	// +kubebuilder:default=true
	Drain bool ´json:"drain,omitempty"´
	Ratio float64 ´json:"ratio,omitempty"´
	// +nilsafe:allow=zero-dropped
	Old []Item ´json:"old,omitempty"´
	New *Item ´json:"new,omitempty"´
	// +kubebuilder:validation:Type=object
	Odd *Odd ´json:"odd,omitempty"´
}
type Item struct { Size int32 ´json:"size,omitempty"´ }
type Odd struct {
	// +kubebuilder:default=true
	On bool ´json:"on,omitempty"´
}
func (Odd) MarshalJSON() ([]byte, error) { return nil, nil }
`

func TestCheckFormats(t *testing.T) {
	testmod.New(t, map[string]string{"v1/types.go": pool("v1", "", lossySpec)})
	const want = `v1/types.go:8:2: error: PoolSpec.Drain: false is omitted, so the default true replaces it; use *bool [default-replaces-zero]
    v1 Pool: spec.drain
    witness: {"apiVersion":"example.com/v1","kind":"Pool","spec":{"drain":false}}

v1/types.go:9:2: warning: PoolSpec.Ratio: 0 is omitted, so it reads as unset; use *float64 [zero-dropped]
    v1 Pool: spec.ratio
    witness: {"apiVersion":"example.com/v1","kind":"Pool","spec":{"ratio":0}}

v1/types.go:16:20: warning: Item.Size: 0 is omitted, so it reads as unset; use *int32 [zero-dropped]
    v1 Pool: spec.new.size
    v1 Pool: spec.old[*].size
    witness: {"apiVersion":"example.com/v1","kind":"Pool","spec":{"new":{"size":0}}}

     1  error    default-replaces-zero  in 1 place
     3  warning  zero-dropped           in 2 places
     1  note     respelled              in 1 place
A custom marshaler hides the answer for PoolSpec.Odd; test those with roundtrip.
1 kind checked: 1 error, 3 warnings, 1 note; 1 accepted by +nilsafe:allow. --all lists every one.
`
	if diff := cmp.Diff(want, nilsafe(t, 1, "check", "./...")); diff != "" {
		t.Error(diff)
	}
	mustHave(t, nilsafe(t, 1, "check", "--format", "sarif", "./..."), `"version": "2.1.0"`,
		`"ruleId": "default-replaces-zero", "ruleIndex": 0, "level": "error"`, `"uri": "v1/types.go" }, "region": { "startLine": 8,`)

	testmod.Write(t, "v1/types.go", pool("v1", "", strings.Replace(lossySpec, "\tDrain", "// +nilsafe:allow=default-replaces-zero\nDrain", 1)))
	nilsafe(t, 0, "check", "./...")
	nilsafe(t, 1, "check", "--fail-on", "warning", "./...")
	testmod.Write(t, "v1/types.go", pool("v1", "", smallSpec))
	mustHave(t, nilsafe(t, 0, "check", "--format", "json", "./..."), `"findings": []`)
}

const poolCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: example.com
  names: {kind: Pool}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer, default: 2}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              older: {type: string}
`

// bare has no marker, a name that is no version, and fields that controller-tools refuses.
const bare = `package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type Pool struct {
	metav1.TypeMeta   ´json:",inline"´
	metav1.ObjectMeta ´json:"metadata,omitempty"´
	Spec *struct {
		// +kubebuilder:validation:Minimum=x
		Size int ´json:"size,omitempty"´
		Free map[string]any ´json:"free,omitzero"´
		Untagged *int
	} ´json:"spec,omitempty"´
}

type Other struct {
	metav1.TypeMeta
	metav1.ObjectMeta ´json:"metadata"´
}
`

var bareFindings = []string{"types.go:10 default-replaces-zero spec.size", "types.go:8 not-in-go spec.older", "types.go:12 not-in-crd spec.Untagged"}

func TestCheckAgainstCRDs(t *testing.T) {
	testmod.New(t, map[string]string{
		"api/types.go": bare, "crds/pool.yaml": poolCRD, "plain/plain.go": "package plain\n",
		"other.yaml": strings.Replace(poolCRD, "Pool", "Pond", 1), "helm.yaml": "{{- if .Values.crds }}\n" + poolCRD,
	})
	if diff := cmp.Diff(bareFindings, findings(t, 1, "--crd", "crds", "./...")); diff != "" {
		t.Error(diff)
	}
	mustHave(t, nilsafe(t, 1, "check", "--crd", "crds", "./api"), "Other is not checked")
	mustHave(t, nilsafe(t, 1, "check", "--crd", "other.yaml", "./api"), "no Go type for any of the CRDs, which are example.com/v1 Pond")
	mustHave(t, nilsafe(t, 1, "check", "--crd", "helm.yaml", "./api"), "helm.yaml:1: this is a Helm template")
	mustHave(t, nilsafe(t, 1, "check", "./plain"), "./plain has no kind")
	for _, args := range [][]string{{}, {"./absent"}, {"--crd", "absent", "./api"}, {"--format", "xml", "./api"}, {"--fail-on", "note", "./api"}} {
		nilsafe(t, 2, append([]string{"check"}, args...)...)
	}
}

func TestCheckAtAVersion(t *testing.T) {
	proxy := t.TempDir()
	publish := func(module string, files map[string]string) {
		var buf bytes.Buffer
		archive := zip.NewWriter(&buf)
		for name, text := range files {
			w, _ := archive.Create(module + "@v1.0.0/" + name)
			fmt.Fprint(w, strings.ReplaceAll(text, "´", "`"))
		}
		at := filepath.Join(proxy, module, "@v", "v1.0.0")
		testmod.Write(t, at+".info", `{"Version":"v1.0.0"}`)
		testmod.Write(t, at+".mod", files["go.mod"])
		if archive.Close() != nil || os.WriteFile(at+".zip", buf.Bytes(), 0o644) != nil {
			t.Fatal("cannot publish", module)
		}
	}
	publish("example.com/operator", map[string]string{"go.mod": "module example.com/operator\n\ngo 1.24\n\nrequire k8s.io/apimachinery v1.0.0\n", "api/types.go": bare})
	publish("k8s.io/apimachinery", map[string]string{"go.mod": "module k8s.io/apimachinery\n", "pkg/apis/meta/v1/meta.go": "package v1\n\ntype TypeMeta struct{}\ntype ObjectMeta struct{}\n"})
	testmod.New(t, map[string]string{"pool.yaml": poolCRD})
	cache := t.TempDir()
	t.Setenv("GOPROXY", "file://"+filepath.ToSlash(proxy))
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", cache)
	t.Cleanup(func() { testmod.Go(t, "clean", "-modcache") })

	before := testmod.Snapshot(t)
	if diff := cmp.Diff(bareFindings, findings(t, 1, "--crd", "pool.yaml", "example.com/operator/api@v1.0.0")); diff != "" {
		t.Error(diff)
	}
	mustHave(t, nilsafe(t, 2, "check", "example.com/operator/api@v2.0.0"), "cannot get example.com/operator/api@v2.0.0")
	if !maps.Equal(before, testmod.Snapshot(t)) {
		t.Error("the user's module changed")
	}
}

func TestCheckFindsWritesThroughGetters(t *testing.T) {
	testmod.New(t, map[string]string{
		"v1/types.go": pool("v1", "", `
type PoolSpec struct {
	Scale *Scale ´json:"scale,omitempty"´
	Plain Scale ´json:"plain"´
	// +nilsafe:allow=write-through-getter
	Known *Scale ´json:"known,omitempty"´
	Env map[string]string ´json:"env,omitzero"´
}
type Scale struct { Min *int32 ´json:"min,omitempty"´ }
`),
		"use/use.go": `package use

import v1 "example.com/m/v1"

func _(p *v1.Pool, s *v1.PoolSpec) {
	p.GetSpec().GetScale().SetMin(1)
	p.GetSpec().EnsureScale().SetMin(1)
	s.GetScale().Min = nil
	s.GetEnv()["a"] = "b"

	p.EnsureSpec().EnsureScale().SetMin(p.GetSpec().GetScale().GetMin())
	s.GetPlain().SetMin(1)
	s.GetKnown().SetMin(1)
	s.GetScale().ClearMin()
	p.GetObjectKind().SetGroupVersionKind(p.GroupVersionKind())
	p.GetLabels()["a"] = "b"
}
`,
		"use/use_test.go": "package use_test\n\nimport v1 \"example.com/m/v1\"\n\nfunc _(s *v1.PoolSpec) { s.GetScale().SetMin(1) }\n",
	})
	nilsafe(t, 0, "gen", "./v1")
	want := []string{
		"use.go:6 write-through-getter spec.scale.min", "use.go:7 write-through-getter spec.scale", "use.go:8 write-through-getter scale.min",
		"use.go:9 write-through-getter env", "use_test.go:5 write-through-getter scale.min",
	}
	for _, pattern := range []string{"./...", "./use"} {
		if diff := cmp.Diff(want, findings(t, 0, pattern)); diff != "" {
			t.Errorf("%s: %s", pattern, diff)
		}
	}
}
