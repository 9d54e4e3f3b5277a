package crdfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

const pool = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  names: {kind: Pool, plural: pools}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          a: &big {type: integer, default: 9007199254740993}
          b:
            <<: *big
            type: number
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := Parse("f", []byte(pool))
	if err != nil {
		t.Fatal(err)
	}
	if b := want[0].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["b"]; string(
		b.Default.Raw) != "9007199254740993" || b.Type != "number" {
		t.Fatalf("b is a %s with the default %s", b.Type, b.Default.Raw)
	}
	asJSON, _ := yaml.YAMLToJSON([]byte(pool))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pool)
	for name, text := range map[string]string{
		"bom":         "\ufeff" + pool,
		"utf-16":      utf16,
		"crlf":        strings.ReplaceAll("---\n"+pool+"---\n", "\n", "\r\n"),
		"cr":          strings.ReplaceAll(pool, "\n", "\r"),
		"directive":   "# c\n%YAML 1.2\n---\n" + pool + "...\n",
		"other kinds": "---\n# empty\n--- # a comment\nkind: Secret\nspec: 1\n---\n- a\n---\n" + pool + "---\n",
		"json":        string(asJSON),
		"json stream": `{"kind":"Secret"}` + string(asJSON),
		"list":        `{"kind":"List","items":[{"kind":"Secret"},` + string(asJSON) + `]}`,
		"json parts":  `{"kind":"Secret"}` + "\n---\n" + string(asJSON) + " # note\n---\n# note\n{}\n",
		"joined":      "kind: Secret\r\n\ufeff---\r\n" + pool,
		"yaml list":   "kind: CustomResourceDefinitionList\nitems:\n- " + strings.ReplaceAll(pool, "\n", "\n  "),
	} {
		got, err := Parse("f", []byte(text))
		if err != nil || len(got) != 1 {
			t.Errorf("%s: %d CRDs, %v", name, len(got), err)
		} else if diff := cmp.Diff(want[0].Spec, got[0].Spec); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFaults(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	deep := strings.Repeat(`{"a":`, MaxDepth+1) + "1" + strings.Repeat("}", MaxDepth+1)
	for _, c := range []struct{ text, want string }{
		{"{{- if .Values.crds }}\n" + pool + "{{- end }}\n", "f:1: this is a Helm template"},
		{strings.Replace(pool, "group: example.com", "group: {{ .Values.group }}", 1), "f:5: this is a Helm template"},
		{
			strings.Replace(pool, "group: example.com", `group: "{{ .Values.group }}"`, 1),
			"f:1: this is a Helm template",
		},
		{
			"a: b\n---\n" + strings.Replace(pool, "io/v1", "io/v1beta1", 1),
			`f:3: the CRD has apiVersion "apiextensions.k8s.io/v1beta1"`,
		},
		{"a: b\n---\na:\n\tb: c\n", "f:4: found character that cannot start any token; indent with spaces"},
		{"a: b\nc:\u00a0d\ne: f\n", "f:2: this line has a no-break space"},
		{"// a note\n{\n\"a\": 1}\n", "f:1: neither JSON nor YAML has // comments"},
		{pool + pool, `f:17: duplicate key "apiVersion"`},
		{strings.Replace(pool, "name: v1", "name: ../v1", 1), `f:1: Pool: spec.versions[0].name: "../v1" is no name`},
		{strings.Replace(pool, "schema:", "scheme:", 1), "f:1: Pool: spec.versions[0] needs schema"},
		{strings.Replace(pool, "type: object", "type: [a]", 1), "f:1: the CRD is malformed"},
		{"a: b\nc: \xe9\n", "f:2: the text is not UTF-8"},
		{"a: &a [*a]", "f:1: the alias *a stands inside"},
		{bomb, "f:19: aliases repeat more than"},
		{deep, "f:1: maps and lists are nested deeper"},
		{"a: " + deep, "f:1: maps and lists are nested deeper"},
		{"{a: 1}\n{b: 2}\n", "f:1: did not find expected <document start>"},
		{"{\"a\": 1}\n{\"b\":\n[1,", "f:3: the JSON is cut off"},
		{"a: b\n---\na:\n" + strings.Repeat("- {}\n", MaxValues), "f:2: the object has more than"},
		{`{"a":[` + strings.Repeat("{},", MaxValues) + "1]}", "f:1: the object has more than"},
		{strings.Repeat(" ", MaxSize+1), "f: the file is larger"},
	} {
		if _, err := Parse("f", []byte(c.text)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"crd/bases/pool.yaml":    pool,
		"crd/README.md":          "{{",
		"crd/kustomization.yaml": "resources: [bases/pool.yaml]",
		"crd/patches/hook.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: " +
			"{conversion: {strategy: Webhook}}",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755),
			os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := Read("crd"); err != nil || len(got) != 1 ||
		got[0].File != filepath.FromSlash("crd/bases/pool.yaml") {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Read("crd", "crd/patches"); err == nil ||
		err.Error() != "crd/patches: there is no CustomResourceDefinition in it" {
		t.Errorf("got %v", err)
	}
	if _, err := Read("absent"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(pool))
	f.Add([]byte(`{"kind":"List","items":[{"kind":"CustomResourceDefinition"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse("f", data); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error lacks its file: %v", err)
		}
	})
}

func FuzzEachObject(f *testing.F) {
	f.Add(`{"items":[{"kind":"A","metadata":{}},1],"kind":"List"}{"kind":"B","items":null}`)
	f.Add("{kind: A, metadata: {name: a}}\n---\nkind: List\nitems: [{kind: B, metadata: {}}]")
	f.Fuzz(func(t *testing.T, text string) {
		err := EachObject([]string{"-"}, strings.NewReader(text), func(object []byte) {
			if !json.Valid(object) {
				t.Errorf("%s is no JSON", object)
			}
		})
		if err != nil && !strings.HasPrefix(err.Error(), "stdin:") {
			t.Errorf("the error lacks its file: %v", err)
		}
	})
}

// names returns the names of the objects in a text.
func names(t *testing.T, text string) (all []string) {
	t.Helper()
	err := EachObject([]string{"-"}, strings.NewReader(text), func(text []byte) {
		var object struct{ Metadata struct{ Name string } }
		if err := json.Unmarshal(text, &object); err != nil {
			t.Fatal(err)
		}
		all = append(all, object.Metadata.Name)
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestALongListGivesEachItemOnce(t *testing.T) {
	padding := strings.Repeat("x", batchSize)
	object := func(name, spec string) string {
		return "- kind: A\n  metadata: {name: " + name + "}\n  spec: " + spec + "\n"
	}
	for name, items := range map[string]string{
		"plain":              object("a", padding) + "# note\n\n" + object("b", "|\n    - text\n") + object("c", "1"),
		"an alias":           object("a", "&x "+padding) + object("b", "1") + object("c", "*x"),
		"a dash in a string": object("a", padding) + object("b", "\""+padding+"\n- two\"") + object("c", "1"),
		"indented": "  " +
			strings.ReplaceAll(object("a", padding)+object("b", "1")+object("c", "1"), "\n", "\n  ") + "\n",
	} {
		if got := names(t, "apiVersion: v1\nitems:\n"+items+"kind: List\n"); !slices.Equal(got,
			[]string{"a", "b", "c"}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestJSONBeyondTheSizeLimitStreams(t *testing.T) {
	object := `{"kind":"A","metadata":{"name":"a"},"spec":"` + strings.Repeat("x", MaxSize/3) + `"}`
	text := `{"items":[` + strings.Repeat(object+",\r\n", 3) + object + `],"kind":"List"}` +
		"\n---\nmetadata: {name: b}"
	if got := names(t, text); !slices.Equal(got, []string{"a", "a", "a", "a", "b"}) {
		t.Errorf("got %v", got)
	}
}

func FuzzYAMLIsReadAsKubectlReadsIt(f *testing.F) {
	for _, scalar := range strings.Fields(`a on No y ~ null Null 0 -0 010 0o10 0x1f 1_000 +1 1.0 1e3 .5 1:30 True 0b1
		2020-01-01 2020-01-01T00:00:00Z 18446744073709551615 99999999999999999999 "on" '1' !!str <a> "\u2028" <<`) {
		f.Add("a: " + scalar + "\nb:\n- [" + scalar + "]\n-\n")
		f.Add(scalar + ": a\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, fault := (&reader{}).parse([]byte(text), 1)
		want, err := yaml.YAMLToJSON([]byte(text))
		if fault == nil && err == nil && !server.Equal(server.Decode(doc.json), server.Decode(want)) {
			t.Errorf("got %s, want %s", doc.json, want)
		}
	})
}

func TestLinksAreFollowedOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("crds", 0o755), os.WriteFile("pool.txt", []byte(pool), 0o644),
		os.Symlink("../pool.txt", "crds/pool.yaml"), os.Symlink("crds", "linked"),
		os.Mkdir("chart", 0o755), os.Symlink("../crds", "chart/crds"), os.Symlink("..", "chart/loop"),
		os.Symlink("gone", "chart/broken"))
	if err != nil {
		t.Skip(err)
	}
	_, err = git("", "init", "-q")
	_, added := git("", "add", ".")
	tree, written := git("", "write-tree")
	if err := errors.Join(err, added, written); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"", "crds", "./crds/", "linked", "crds/pool.yaml", "chart"} {
		for _, arg := range []string{"git:" + strings.TrimSpace(string(tree)) + ":" + path, "./" + path} {
			if got, err := Read(arg); err != nil || len(got) != 1 {
				t.Errorf("%s: %d CRDs, %v", arg, len(got), err)
			}
		}
	}
}
