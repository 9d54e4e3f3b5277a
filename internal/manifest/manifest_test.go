package manifest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/manifest"
	"github.com/nilsafe/nilsafe/internal/shared"
)

var readCases = []struct{ name, in, want string }{
	{"empty documents", "# c\n---\n---\na: 1\n...\n---\n# c\n---\nb: 2", `4{"a":1} 9{"b":2}`},
	{"end marker alone", "a: 1\n... # c\r\nb: 2\n...", `1{"a":1} 3{"b":2}`},
	{"BOM and CRLF", "\ufeffa: |\r\n  x\r\n  ---\r\n", `1{"a":"x\n---\n"}`},
	{"joined files", "\ufeffa: 1\n---\n\ufeffb: 1\n\ufeff---\nc: 1", `1{"a":1} 3{"b":1} 5{"c":1}`},
	{"UTF-16", "\xff\xfea\x00:\x00 \x001\x00", `1{"a":1}`},
	{"merge keys", "a: &a {p: 1, q: 1}\nb: {<<: [*a, {p: 3, r: 3}], q: 2}", `1{"a":{"p":1,"q":1},"b":{"p":1,"q":2,"r":3}}`},
	{"typed list", "apiVersion: a/v1\nkind: BList\nitems:\n- c: 1\n- {kind: D}", `4{"c":1,"apiVersion":"a/v1","kind":"B"} 5{"kind":"D"}`},
	{"list", "kind: List\nitems:\n- a: 1\n- b: 2\n---\nkind: List", `3{"a":1} 4{"b":2}`},
	{"kind that only sounds like a list", "kind: AllowList", `1{"kind":"AllowList"}`},
	{"integers", "a: [9007199254740993, 123456789012345678901234567890, 0644, 0x10, 1.0]", `1{"a":[9007199254740993,123456789012345678901234567890,420,16,1]}`},
	{"YAML 1.1", "a: [on, 'on', 2024-01-01, ~, !!str no]\n80: x", `1{"a":[true,"on","2024-01-01",null,"no"],"80":"x"}`},
	{"JSON stream", "{\n\t\"a\": \"\\ud83d\\ude00<\"\n}\n{\"b\": [null, 1.5, \"on\"]}", `1{"a":"😀<"} 4{"b":[null,1.5,"on"]}`},
	{"JSON on one line", `{"a":1}{"b":"\/"}`, `1{"a":1} 2{"b":"/"}`},
	{"JSON with what YAML takes for line breaks", "\t{\"a\u2028\"\n:\"\u0085 \x7f\"}", "1{\"a\\u2028\":\"\u0085 \x7f\"}"},
	{"JSON, then YAML", "{\"a\": 1}\n---\nb: 2", `1{"a":1} 3{"b":2}`},
	{"flow YAML", "{a: 1}\n---\n{b: 2}", `1{"a":1} 3{"b":2}`},
}

func TestRead(t *testing.T) {
	for _, tc := range readCases {
		docs, err := manifest.Read("f", []byte(tc.in))
		var got []string
		for _, d := range docs {
			got = append(got, fmt.Sprintf("%d%s", d.Line, d.JSON))
		}
		if err != nil || strings.Join(got, " ") != tc.want {
			t.Errorf("%s: got %s, %v; want %s", tc.name, got, err, tc.want)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, tc := range []struct{ in, want string }{
		{"a: 1\n---\nb: 1\nb: 2", `f:4: duplicate key "b", first on line 3`},
		{"{\"b\": 1,\n\"b\": 2}", `f:2: duplicate key "b"`},
		{"on: 1\nyes: 2", "f:2: duplicate key"},
		{"a: 1\nb: c: d", "f:2: mapping values"},
		{"a: 1\n---\n- a", "f:3: the document is not a map"},
		{"a: {{ .Values.a }}", "f:1: a key is a map"},
		{"a: 1\nb: *c", "f:2: unknown anchor"},
		{"a: 1\nb: \x1b", "f:2: control characters"},
		{"```yaml", "f:1: found character that cannot start any token; indent"},
		{"a: &a [*a]", "f:1: the alias *a is inside"},
		{"a: {<<: 1}", "f:1: the merge key"},
		{"a: .inf", "f:1: JSON has no .inf"},
		{"a: 1\nb: caf\xe9", "f:2: the text is not UTF-8"},
		{bomb, "aliases expand past"},
		{`{"a":` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + "}", "f:1: nested deeper"},
		{strings.Repeat(" ", manifest.MaxSize+1), "larger than the limit"},
	} {
		if _, err := manifest.Read("f", []byte(tc.in)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.40q: got %v, want %s", tc.in, err, tc.want)
		}
	}
}

func TestLineOf(t *testing.T) {
	docs, err := manifest.Read("f", []byte("# c\nspec:\n  list:\n  - a: 1\n  - a: 2\n    b: 3\n"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{"spec list 1 b": 6, "spec list 0": 4, "spec list 7 a": 3, "status": 2} {
		if got := docs[0].LineOf(strings.Fields(path)...); got != want {
			t.Errorf("%s: line %d, want %d", path, got, want)
		}
	}
}

func TestReadAgreesWithKubernetes(t *testing.T) {
	for _, path := range shared.Glob(t, "flagger/v1beta1/*.yaml") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		docs, err := manifest.Read(path, data)
		if err != nil {
			t.Fatal(err)
		}
		var got, want any
		if err := json.Unmarshal(docs[0].JSON, &got); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal(data, &want); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
	}
}

// The YAML specification lets a map's own keys win. To kubectl, the later key does.
func TestMergeKeysAgreeWithKubernetes(t *testing.T) {
	const anchors = "base: &base {default: true, a: 1}\nmore: &more {a: 2, <<: *base, b: 2}\nit: "
	for _, text := range []string{
		"{default: false, <<: *base}", "{<<: *base, default: false}", "{b: 0, <<: [*more, {b: 3, c: 3}], a: 0}",
		"{<<: *base, <<: {a: 3}}", "[{a: 0, <<: {a: 3, <<: *more}}]",
	} {
		docs, err := manifest.Read("f", []byte(anchors+text))
		if err != nil {
			t.Fatal(err)
		}
		var got, want any
		if err := errors.Join(json.Unmarshal(docs[0].JSON, &got), yaml.Unmarshal([]byte(anchors+text), &want)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-kubectl +ours):\n%s", text, diff)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, tc := range readCases {
		f.Add([]byte(tc.in))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, _ := manifest.Read("f", data)
		for _, d := range docs {
			if !json.Valid(d.JSON) {
				t.Fatalf("not JSON: %s", d.JSON)
			}
		}
	})
}

func TestTooManyValuesAreRefusedBeforeTheyAreParsed(t *testing.T) {
	// The last line is no YAML, so a parser would have another complaint.
	_, err := manifest.Parse([]byte(strings.Repeat("- {a: 1}\n", manifest.MaxValues/4+1) + "@"))
	if err == nil || !strings.Contains(err.Error(), "limit of 1500000 values") {
		t.Errorf("got %v", err)
	}
}
