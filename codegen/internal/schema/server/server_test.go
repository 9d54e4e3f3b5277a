package server

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiserver/pkg/cel/environment"
	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, text string) *Schema {
	t.Helper()
	var props Props
	if err := yaml.UnmarshalStrict([]byte(text), &props); err != nil {
		t.Fatal(err)
	}
	return Must(&props)
}

func TestCreate(t *testing.T) {
	const nested = `{type: object, properties: {l: {type: array, items: {type: object, ` +
		`additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self > 1}]}}}}}`
	for _, c := range []struct{ schema, value, stored, refusal string }{
		{
			`{type: object, properties: {a: {type: integer, default: 1}, b: {type: string}}}`, `{"b":null,"c":1}`,
			`{"a":1}`, "",
		},
		{`{type: object, required: [a], properties: {a: {type: integer, default: 1}}}`, `{}`, `{"a":1}`, ""},
		{
			`{type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}`, `[{"a":1}]`,
			`[{"a":1}]`, "",
		},
		{`{type: integer, multipleOf: 2}`, `3`, `3`, "multiple of 2"},
		{
			`{type: array, x-kubernetes-list-type: set, items: {type: string}}`, `["a","a"]`, `["a","a"]`,
			"duplicate value",
		},
		{
			`{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}`, `{}`,
			`{}`, "required",
		},
		{nested, `{"l":[{"a":2},{"b":1}]}`, `{"l":[{"a":2},{"b":1}]}`, "failed rule: self > 1"},
		{nested, `{"l":[{"a":2}]}`, `{"l":[{"a":2}]}`, ""},
	} {
		got := parse(t, c.schema).Create(Decode([]byte(c.value)))
		refusal := ""
		if got.Errors != nil {
			refusal = Reason(got.Errors[0])
		}
		if JSON(got.Stored) != c.stored || !strings.Contains(refusal, c.refusal) ||
			(refusal == "") != (c.refusal == "") {
			t.Errorf("%s under %s is stored as %s, with %q", c.value, c.schema, JSON(got.Stored), refusal)
		}
	}
}

func TestUpdateRatchets(t *testing.T) {
	s := parse(t,
		`{type: object, properties: {max: {type: integer, maximum: 1}, fixed: {type: integer, `+
			`x-kubernetes-validations: [{rule: self == oldSelf}]}}}`)
	stored := Decode([]byte(`{"max":2,"fixed":1}`))
	for update, want := range map[string]bool{`{"max":2,"fixed":1}`: true, `{"max":3,"fixed":1}`: false,
		`{"max":2,"fixed":2}`: false} {
		if errs := s.Update(stored, Decode([]byte(update))).Errors; (errs == nil) != want {
			t.Errorf("%s: %v", update, errs)
		}
	}
}

func TestNumbersCompareByValue(t *testing.T) {
	s := Must(&Props{Type: "number", Default: &apiextensionsv1.JSON{Raw: []byte("0.0")}})
	if !s.IsDefault(int64(0)) || s.IsDefault(int64(1)) {
		t.Error("the default 0.0 is not taken for 0")
	}
}

// The manual names both versions.
func TestVersion(t *testing.T) {
	if got := environment.DefaultCompatibilityVersion().AddMinor(1).String(); got != Version {
		t.Errorf("the libraries are those of %s, and Version says %s", got, Version)
	}
}

func TestTouches(t *testing.T) {
	deep := Path{{Name: "l"}, Item, {Name: "b"}, {Name: "c"}}
	for rule, want := range map[string]bool{
		"self.l == oldSelf.l":                           true,
		"self.l.all(x, x in oldSelf.l)":                 true,
		"self.l.filter(x, x.a > 0) == oldSelf.l":        true,
		"self.l.filter(x, x.a > 0)[0].b.c > 0":          true,
		"self.l.filter(x, x.a > 0).all(y, y.b.c > 0)":   true,
		"self.l.map(x, x.b).all(y, y.c > 0)":            true,
		"self.l.map(x, x.a > 0, x.b).all(y, y.c > 0)":   true,
		"self.l[0].b == self.l[1].b":                    true,
		"self.l.all(x, x.a > 0)":                        false,
		"self.l.filter(x, x.a > 0).all(y, has(y.b))":    false,
		"size(self.l.filter(x, x.a > 0)) < self.l[0].a": false,
	} {
		s := parse(t, `{type: object, x-kubernetes-validations: [{rule: "`+rule+
			`"}], properties: {l: {type: array, items: {type: object}}}}`)
		if got := s.Rules()[0].Touches(deep); got != want {
			t.Errorf("%s touches %s: %t", rule, deep, got)
		}
	}
}
