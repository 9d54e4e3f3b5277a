package crd

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

func tree(t *testing.T, text string) any {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	v, err := jsontree.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func mustParse(t *testing.T, text string) *Schema {
	t.Helper()
	s, err := Parse(tree(t, text).(map[string]any))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestStore(t *testing.T) {
	const children = "properties: {c: {default: 1}, d: {default: 2}}"
	for _, tc := range []struct{ schema, in, want string }{
		{children, "", ""},
		{children, "f: {}", "f: {c: 1, d: 2}"},
		{children, "f: {c: 0, e: 1}", "f: {c: 0, d: 2}"},
		{children + ", default: {c: 9}", "", "f: {c: 9, d: 2}"},
		{children + ", default: {c: 9}", "f: {}", "f: {c: 1, d: 2}"},
		{"default: 1", "f: null", "f: 1"},
		{"type: string", "f: null", ""},
		{"default: 1, nullable: true", "f: null", "f: null"},
		{"items: {default: 1}", "f: [null, 0]", "f: [1, 0]"},
		{"items: {type: string}", "f: [null]", "f: [null]"},
		{"additionalProperties: {" + children + "}", "f: {a: {}, b: null}", "f: {a: {c: 1, d: 2}}"},
		{"x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object}}", "f: {a: {x: 1}, b: {x: null}}", "f: {a: {}, b: {x: null}}"},
		{"properties: {metadata: {type: object}}", "f: {kind: A, metadata: {name: a}}", "f: {metadata: {}}"},
		{"x-kubernetes-embedded-resource: true", "f: {kind: A, x: 1, metadata: {name: a, x: 1, labels: {}}}", "f: {kind: A, metadata: {name: a}}"},
		{"type: string", "kind: A, metadata: {name: a}, x: 1", "kind: A, metadata: {name: a}"},
	} {
		got := tree(t, "{"+tc.in+"}")
		mustParse(t, "{properties: {f: {"+tc.schema+"}}}").Store(got)
		if !jsontree.Equal(got, tree(t, "{"+tc.want+"}")) {
			t.Errorf("{%s} under {%s}: got %s, want {%s}", tc.in, tc.schema, jsontree.Text(got), tc.want)
		}
	}
}

func TestValidate(t *testing.T) {
	for _, tc := range []struct{ schema, good, bad string }{
		{"type: integer", "1", "1.5"},
		{"type: integer, format: int32", "2147483647", "2147483648"},
		{"type: string", `""`, "null"},
		{"type: string, format: byte", "YQ==", `""`},
		{"type: string, format: unheard-of", "a", "[]"},
		{"x-kubernetes-int-or-string: true", "a", "0.5"},
		{"enum: [1]", "1.0", "2"},
		{"required: [a]", "{a: 0}", "{}"},
		{"oneOf: [{required: [a]}, {required: [b]}]", "{a: 0}", "{a: 0, b: 0}"},
		{"not: {maxLength: 0}", "a", `""`},
		{"x-kubernetes-list-type: set", "[1, 2]", "[1, 1]"},
		{"x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {}", "[{k: 1}, {k: 2}]", "[{k: 1}, {k: 1, v: 1}]"},
		{"x-kubernetes-embedded-resource: true", "{apiVersion: v1, kind: A}", "{kind: A}"},
	} {
		s := mustParse(t, "{properties: {f: {items: {"+tc.schema+"}}}}")
		if err := s.Validate(tree(t, "f: ["+tc.good+"]")); err != nil {
			t.Errorf("%s under {%s}: %v", tc.good, tc.schema, err)
		}
		if err := s.Validate(tree(t, "f: ["+tc.bad+"]")); err == nil || !strings.HasPrefix(err.Error(), "f[0]") {
			t.Errorf("%s under {%s}: got %v, want an error at f[0]", tc.bad, tc.schema, err)
		}
	}
}

const crd = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": {"group": "example.com",
 "names": {"kind": "Thing"}, "versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"type": "string", "pattern": "^a+b$", "minLength": 3}}}]}}`

func TestReadCRDs(t *testing.T) {
	_, spec, _ := strings.Cut(crd, `"CustomResourceDefinition",`)
	for _, text := range []string{
		crd, "kind: Namespace\n---\n" + crd, `{"kind": "List", "items": [` + crd + "]}",
		`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinitionList", "items": [{` + spec + "]}",
		`{"kind": "CustomResourceDefinitionList", "items": [{` + spec + "]}",
	} {
		if got, err := ReadCRDs("a.yaml", []byte(text)); err != nil || len(got) != 1 || got[0].Kind != "Thing" || got[0].Schema.Type != "string" {
			t.Errorf("got %v, %v from %s", got, err, text)
		}
	}
	for _, tc := range []struct{ old, new, want string }{
		{"k8s.io/v1", "k8s.io/v1beta1", `a.yaml:1: the CRD has apiVersion "apiextensions.k8s.io/v1beta1"`},
		{`"schema"`, `"scheme"`, "spec.versions[0] needs"},
		{`"group"`, `"groups"`, "needs spec.group"},
		{`"string"`, `"text"`, `Thing v1: openAPIV3Schema.type: unknown type "text"`},
		{`: 3`, `: -3`, `openAPIV3Schema.minLength: must not be negative`},
		{`"minLength": 3`, `"properties": {"a": {"items": [{}]}}`, `openAPIV3Schema.properties.a.items: [{}] is no schema`},
		{`"minLength": 3`, `"anyOf": [{"properties": 3}]`, `openAPIV3Schema.anyOf[0].properties: unexpected value 3`},
		{`"minLength": 3`, `"$ref": "a"`, `does not accept references`},
		{`: 3`, `: "3"`, `openAPIV3Schema.minLength: unexpected value "3"`},
	} {
		if _, err := ReadCRDs("a.yaml", []byte(strings.Replace(crd, tc.old, tc.new, 1))); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got the error %v, want one with %q", err, tc.want)
		}
	}
}
