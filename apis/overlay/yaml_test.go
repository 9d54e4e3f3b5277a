package overlay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/apis/overlay"
)

var yamlCases = []struct{ name, target, patch, want string }{
	{"anchor, alias and on", "{a: &n 1, b: *n, c: on}\n", "{d: 2}", "{a: &n 1, b: *n, c: on, d: 2}\n"},
	{"spellings of the patch", "a: 1\n", `{id: "3e7", limit: 5000000, mode: 0644, s: 'on', t: !!str 1}`,
		"a: 1\nid: \"3e7\"\nlimit: 5000000\nmode: 0644\ns: 'on'\nt: !!str 1\n"},
	{"zeros", "a: true\nb: 1\nc: x\nd: [x]\ne:\n- x\n", `{a: false, b: 0, c: "", d: [], e: [], f: {}}`,
		"a: false\nb: 0\nc: \"\"\nd: []\ne: []\nf: {}\n"},
	{"same value", "a:   'x'  # c\nb: [1,2]\n", "a: x\nb:\n- 1\n- 2", "a:   'x'  # c\nb: [1,2]\n"},
	{"on is neither true nor a string", "a: on\nb: on\n", "{a: true, b: 'on'}", "a: true\nb: 'on'\n"},
	{"comments and blank lines", "# top\n\na:   1   # é\n\n# about b\nb:\n  x: 1\n    # under x\n\n# end\n", "{a: 2, b: {z: 2}}",
		"# top\n\na:   2   # é\n\n# about b\nb:\n  x: 1\n    # under x\n  z: 2\n\n# end\n"},
	{"wide indentation, flush lists", "a:\n    l:\n    - 1\n", "b:\n m:\n  - k: 1\n    j: [2]", "a:\n    l:\n    - 1\nb:\n    m:\n    - k: 1\n      j: [2]\n"},
	{"inner and outer keys", "a:\n  b:\n    c: 1\n", "{a: {b: {d: 1}, e: 1}, f: 1}", "a:\n  b:\n    c: 1\n    d: 1\n  e: 1\nf: 1\n"},
	{"no final line break", "a: 1", "b: 2", "a: 1\nb: 2"},
	{"block scalar without a final line break", "a: >\n    x\n    y", "b: |-\n  z", "a: >-\n    x\n    y\nb: |-\n  z"},
	{"deletion after a kept block scalar", "a: |+\n  x\nb: 1\n\nc: 1\n", "b: ~", "a: |\n  x\nc: 1\n"},
	{"joined files", "a: 1\n---\n\ufeffb:\n  c: 1\n", "{b: {c: 2}, d: 1}", "a: 1\n---\n\ufeffb:\n  c: 2\nd: 1\n"},
	{"directive", "%YAML 1.2\n---\na: 1\n", "a: 2", "%YAML 1.2\n---\na: 2\n"},
	{"CR alone", "a: 1\rb: 1\r", "c: 1", "a: 1\rb: 1\rc: 1\r"},
	{"escapes of JSON", `{"a": "\ud83d\ude00\/", "b": 1}`, "b: 2", `{"a": "\ud83d\ude00\/", "b": 2}`},
	{"BOM", "\ufeffé: 1\n", "\ufeffé: 2", "\ufeffé: 2\n"},
	{"empty target", "# nothing yet\n", "a:\n  b: 1\n  c: null", "# nothing yet\na:\n  b: 1\n"},
	{"empty patch", "a: 1\n---\nb: 1\n", "# nothing", "a: 1\n---\nb: 1\n"},
	{"empty values", "a: # c\nb: {} # d\nc: ~\nd:\n", "a:\n  x: 1\nb:\n  x: 1\nc: 1\nd: 1", "a: # c\n  x: 1\nb: # d\n  x: 1\nc: 1\nd: 1\n"},
	{"change of kind", "a: # c\n  x: 1\nb: 1 # d\nc:\n- 1\n", "a: 1\nb:\n- 1\nc:\n  x: 1", "a: 1 # c\nb: # d\n- 1\nc:\n  x: 1\n"},
	{"multi-line scalars", "a: one\n  two\nb: \"x\n  \\\" y\" # c\nc: 'it''s'\n", "{a: 1, b: 2, c: 3}", "a: 1\nb: 2 # c\nc: 3\n"},
	{"explicit keys", "? a\n: 1\n? b\n", "{a: 2, b: 3, c: 4}", "? a\n: 2\n? b\n: 3\nc: 4\n"},
	{"keys by text", "80: a\n\"on\": b\n", "{'80': c, on: d}", "80: c\n\"on\": d\n"},
	{"tags", "a: !Ref x\nb: !!map\n  c: 1\n", "{b: {d: !Sub z}}", "a: !Ref x\nb: !!map\n  c: 1\n  d: !Sub z\n"},

	{"delete", "# about a\na: 1 # gone\nb:\n  c: 1\n\nd: 1\n", "{a: null, b: ~, z: null}", "# about a\n\nd: 1\n"},
	{"delete the last keys", "a: # c\n  b: 1\n  # d\n  e: 1\n", "a: {b: null, e: null}", "a: {} # c\n  # d\n"},
	{"delete everything", "# c\na: 1\n", "a:", "# c\n{}\n"},
	{"null in a list", "a: 1\n", "l: [null, {b: null}]", "a: 1\nl: [null, {b: null}]\n"},

	{"list items keep their comments", "l:\n  - a # A\n  # B\n  - b\n  - c # C\n", "l: [z, b, x, c]", "l:\n  - z\n  # B\n  - b\n  - x\n  - c # C\n"},
	{"list is replaced whole", "l:\n- {name: a, x: 1}\n", "l:\n- name: a", "l:\n- name: a\n"},
	{"flow list stays flow", "l: [ a, b ] # c\nm: [a]\n", "l:\n- b\n- c,d\nm:\n- z", "l: [ b, \"c,d\" ] # c\nm: [z]\n"},
	{"flow deletes", "a: {p: 1, q: 2, r: 3}\nb: { p: 1, q: 2 }\n", "{a: {p: ~, r: ~}, b: {q: ~, s: 1}}", "a: {q: 2}\nb: { p: 1, s: 1 }\n"},
	{"flow over lines", "a: {\n  p: 1, # P\n  q: 2 # Q\n}\n", "a: {p: ~, r: 3}", "a: {\n  q: 2, # Q\n  r: 3\n}\n"},
	{"flow without values", "{a, b: , c: }\n", "{a: 1, b: 2, d: 3}", "{a: 1, b: 2 , c: , d: 3 }\n"},
	{"JSON stays JSON", "{\n\t\"a\": 1,\n\t\"b\": {\"c\":1}\n}\n", "b:\n  c: x\ny: [on, 1.0]", "{\n\t\"a\": 1,\n\t\"b\": {\"c\":\"x\"},\n\t\"y\": [true, 1.0]\n}\n"},

	{"markers inside strings", "a: |\n  x\n  ---\n  # text\nb: \"---\"\n", "c: 1", "a: |\n  x\n  ---\n  # text\nb: \"---\"\nc: 1\n"},
	{"after a kept block scalar", "a: |+\n  x\n\n", "b: 1", "a: |+\n  x\n\nb: 1\n"},
	{"block scalars replaced", "a: >- # c\n  x\n  y\n\nb: 1 # d\n", "a: 1\nb: |\n    p\n\n     q\n", "a: 1 # c\n\nb: | # d\n  p\n\n   q\n"},
	{"block scalar above a comment", "a: 1\n   # c\n", "a: |\n  x\n", "a: \"x\\n\"\n   # c\n"},

	{"through an alias", "a: &x\n  p: 1 # c\nb: *x # d\nc: *x\n", "b: {q: 2}", "a: &x\n  p: 1 # c\nb: # d\n  p: 1\n  q: 2\nc: *x\n"},
	{"at an anchor", "a: &n 1\nb: *n\nl: [*n]\n", "a: 2", "a: &n 2\nb: 1\nl: [1]\n"},
	{"at an anchor and its alias", "a: &n 1\nb: *n\n", "{a: 2, b: 2}", "a: &n 2\nb: *n\n"},
	{"anchor deleted", "a: &x\n  p: 1\n  q: 2\nl:\n- *x\n- <<: *x\n  r: 3\n", "a: ~", "l:\n- p: 1\n  q: 2\n- p: 1\n  q: 2\n  r: 3\n"},
	{"inherited key changed", "a: &x {p: 1, q: {r: 1}}\nb:\n  <<: *x\n", "b: {p: 1, q: {s: 2}}", "a: &x {p: 1, q: {r: 1}}\nb:\n  <<: *x\n  q: {r: 1, s: 2}\n"},
	{"inherited key deleted", "a: &x {p: 1, q: 1}\nb:\n  <<: *x\n  p: 2\n  z: 1\n", "b: {p: ~}", "a: &x {p: 1, q: 1}\nb:\n  q: 1\n  z: 1\n"},
	{"source of a merge key changed", "a: &x\n  p: 1\nb:\n  <<: *x\n", "a: {p: 2}", "a: &x\n  p: 2\nb:\n  <<: *x\n  p: 1\n"},
	{"anchors of the patch", "a: &n 1\nz: *n\n", "{b: &n {p: 2}, c: {<<: *n}}", "a: &n 1\nz: *n\nb: {p: 2}\nc: {p: 2}\n"},

	{"longest path", "---\ns: {a:  1}\n...\n--- # two\ns:\n  b: {c: 1}\n---\n", "s: {b: {d: 2}}", "---\ns: {a:  1}\n...\n--- # two\ns:\n  b: {c: 1, d: 2}\n---\n"},
	{"own kind beats the path", "kind: A\ns: {b: 1}\n---\nkind: B\n", "{kind: B, s: {b: 2}}", "kind: A\ns: {b: 1}\n---\nkind: B\ns: {b: 2}\n"},
	{"own namespace", "metadata: {name: a, namespace: p}\n---\nmetadata: {name: a, namespace: q}\n", "{metadata: {name: a, namespace: p}, s: 1}",
		"metadata: {name: a, namespace: p}\ns: 1\n---\nmetadata: {name: a, namespace: q}\n"},
	{"rename the only document", "apiVersion: v1\nkind: A\nmetadata: {name: a}\n", "metadata: {name: b}", "apiVersion: v1\nkind: A\nmetadata: {name: b}\n"},
}

func TestYAML(t *testing.T) {
	for _, tc := range yamlCases {
		for _, eol := range []string{"\n", "\r\n"} {
			if !strings.Contains(tc.target, "\n") && eol != "\n" {
				continue
			}
			t.Run(fmt.Sprintf("%s %q", tc.name, eol), func(t *testing.T) {
				target, want := strings.ReplaceAll(tc.target, "\n", eol), strings.ReplaceAll(tc.want, "\n", eol)
				for _, target := range []string{target, want} { // the second time changes nothing
					got, err := overlay.YAML([]byte(target), []byte(tc.patch))
					if err != nil {
						t.Fatal(err)
					}
					if diff := cmp.Diff(want, string(got)); diff != "" {
						t.Fatalf("(-want +got):\n%s", diff)
					}
				}
			})
		}
	}
}

func TestYAMLOptions(t *testing.T) {
	const two = "kind: A\nmetadata: {name: a}\nv: 1\n---\nkind: A\nmetadata: {name: b}\nv: 2\n"
	got, err := overlay.YAML([]byte(two), []byte("v:"), overlay.Select("", "b"), overlay.KeepNull())
	if want := strings.Replace(two, "v: 2", "v: null", 1); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	_, err = overlay.YAML([]byte(two), []byte("v: 3"), overlay.Select("B", "a"))
	if want := "target has no B a, only A a (line 1), A b (line 5)"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestYAMLKeepsUTF16(t *testing.T) {
	got, err := overlay.YAML([]byte("\xff\xfea\x00:\x00 \x001\x00"), []byte("a: 2"))
	if want := "\xff\xfea\x00:\x00 \x002\x00"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestYAMLRefuses(t *testing.T) {
	const two = "kind: A\ns: {}\n---\nkind: B\ns: {}\n"
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, tc := range []struct{ target, patch, want string }{
		{two, "s: {a: 1}", "fits A (line 1), B (line 4) equally"},
		{two, "z: 1", "shares no key with any of A (line 1), B (line 4)"},
		{two, "kind: C", "target has no C, only A (line 1), B (line 4)"},
		{"apiVersion: v1\nkind: A", "kind: C", "target has no C"},
		{"- a", "a: 1", "no document is a map"},
		{"a: 1", "- a", "patch:1: the document is not a map"},
		{"a: 1", "a: 1\n---\nb: 1", "patch:3: a second document"},
		{"a: 1\na: 2", "a: 3", "target:2: duplicate key"},
		{"a: 1\nb: c: d", "a: 3", "target:2: "},
		{`{"a": 1}`, "a: .inf", "patch:1: JSON has no .inf"},
		{"a: &n 1\n---\nb: *n", "a: 2", "target:1: cannot be edited"},
		{bomb, "a: 1", "aliases expand past"},
		{"a: 1", bomb, "aliases expand past"},
	} {
		if _, err := overlay.YAML([]byte(tc.target), []byte(tc.patch)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.30q with %.30q: got %v, want %s", tc.target, tc.patch, err, tc.want)
		}
	}
}

func TestNoBreakSpacesInAPatch(t *testing.T) {
	target := []byte("tls:\n  verify: true\n")
	for _, patch := range []string{
		"tls:\n  verify:~false", "tls:\n~~verify: false", "tls:\n  verify: ~false", "tls:\n  verify: false~",
		"tls:\n  verify: false~# why", "tls:\n  -~a", "tls: {a: b,~verify: false}", "tls:\n  a: b\n  verify:~false\n",
	} {
		got, err := overlay.YAML(target, []byte(strings.ReplaceAll(patch, "~", "\u00a0")))
		if err == nil || !strings.Contains(err.Error(), "no-break space") {
			t.Errorf("%q: got %q, %v", patch, got, err)
		}
	}
	if _, err := overlay.YAML(target, []byte("a: 10\u00a0km\nb: ':\u00a0'")); err != nil {
		t.Error(err)
	}
}
