// Package randschema makes random structural schemas and values, for tests. It
// shares no code with package example, so that it can judge what that finds.
package randschema

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Source is a seeded source of schemas and values.
type Source struct{ *rand.Rand }

// New returns the source for a seed.
func New(seed uint64) Source { return Source{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](r Source, among ...T) T { return among[r.IntN(len(among))] }

var (
	names = []string{"a", "b", "c", "d"}
	texts = []server.Value{
		"", "a", "b", "ab", "abc", "A", "1", "12", "1s", "5ms", "a-b", "aaaaaa", "2001-02-03", "192.0.2.1", "é\n",
	}
	numbers = []server.Value{
		int64(-1), int64(0), int64(1), int64(2), int64(3), int64(4), int64(6), int64(10), int64(1 << 40), 0.5, 1.5,
		2.25, -0.5,
	}
)

// Schema returns a schema of at most that many levels. The server may refuse it.
func (r Source) Schema(depth int) server.Props {
	kinds := []string{"string", "string", "integer", "number", "boolean", "int-or-string", "any"}
	if depth > 0 {
		kinds = append(kinds, "object", "object", "object", "object", "map", "array", "array")
	}
	return r.Of(pick(r, kinds...), depth)
}

// Of is Schema for one type.
func (r Source) Of(kind string, depth int) server.Props {
	s := server.Props{Type: kind}
	switch kind {
	case "int-or-string":
		s = server.Props{XIntOrString: true}
	case "any":
		s = server.Props{XPreserveUnknownFields: new(true)}
	case "map":
		s = server.Props{
			Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{
				Allows: true, Schema: new(r.Schema(depth - 1)),
			},
		}
	case "array":
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(r.Schema(depth - 1))}
	case "object":
		s.Properties = map[string]server.Props{}
		for range 1 + r.IntN(3) {
			s.Properties[pick(r, names...)] = r.Schema(depth - 1)
		}
	}
	for range r.IntN(3) {
		r.edit(&s)
	}
	return s
}

// Mutate changes one place of a schema, in place.
func (r Source) Mutate(s *server.Props) {
	switch {
	case len(s.Properties) > 0 && r.IntN(3) > 0:
		name := pick(r, slices.Sorted(maps.Keys(s.Properties))...)
		property := s.Properties[name]
		r.Mutate(&property)
		s.Properties[name] = property
	case s.Items != nil && r.IntN(2) > 0:
		r.Mutate(s.Items.Schema)
	case s.AdditionalProperties != nil && r.IntN(2) > 0:
		r.Mutate(s.AdditionalProperties.Schema)
	case r.IntN(12) == 0:
		*s = r.Schema(1)
	default:
		r.edit(s)
	}
}

func maybe[T any](r Source, among ...T) *T {
	if r.IntN(4) == 0 {
		return nil
	}
	return new(pick(r, among...))
}

func raw(v server.Value) apiextensionsv1.JSON {
	return apiextensionsv1.JSON{Raw: []byte(server.JSON(v))}
}

// edit sets, changes or clears one keyword.
func (r Source) edit(s *server.Props) {
	size := func() *int64 { return maybe[int64](r, 0, 1, 2, 3, 5) }
	rule := func(among ...string) func() {
		return func() {
			if s.XValidations = nil; r.IntN(5) > 0 {
				s.XValidations = apiextensionsv1.ValidationRules{{Rule: pick(r, among...)}}
			}
		}
	}
	edits := []func(){
		func() { s.Nullable = !s.Nullable },
		func() {
			s.Default = nil
			if v := r.Value(s); v != nil && r.IntN(4) > 0 {
				s.Default = new(raw(v))
			}
		},
	}
	enum := func() {
		s.Enum = nil
		for range r.IntN(4) {
			s.Enum = append(s.Enum, raw(r.Value(&server.Props{Type: s.Type, XIntOrString: s.XIntOrString})))
		}
	}
	if s.Type == "string" || s.XIntOrString {
		edits = append(edits, enum, func() { s.MinLength = size() }, func() { s.MaxLength = size() },
			func() {
				s.Pattern = pick(r, "", "^a", "b$", "^[a-z]*$", `^[0-9]+(s|ms)$`, `^\w+$`, "^(a|b|ab)$", `(?i)^a+$`,
					`\bb`)
			})
	}
	if s.Type == "integer" || s.Type == "number" || s.XIntOrString {
		edits = append(edits, enum,
			func() {
				s.Minimum = maybe[float64](r, -1, 0, 1, 2, 0.5)
				s.ExclusiveMinimum = s.Minimum != nil && r.IntN(3) == 0
			},
			func() {
				s.Maximum = maybe[float64](r, 1, 3, 4, 10, 1.5)
				s.ExclusiveMaximum = s.Maximum != nil && r.IntN(3) == 0
			},
			func() { s.MultipleOf = maybe[float64](r, 2, 3, 6, 0.5) })
	}
	switch a, b := pick(r, names...), pick(r, names...); s.Type {
	case "string":
		edits = append(edits, func() { s.Format = pick(r, "", "date", "ipv4", "unknown") },
			rule("self != 'ab'", "size(self) < 3", "self.startsWith('a')", "self == oldSelf"))
	case "integer":
		edits = append(edits, func() { s.Format = pick(r, "", "int32", "int64") }, func() {
			s.Type = "number"
		}, rule("self > 1", "self % 2 == 0", "self > 1 && self != 3", "self > 1 || self == 0"))
	case "number":
		edits = append(edits, func() { s.Type = "integer" })
	case "array":
		edits = append(edits, func() { s.MinItems = size() }, func() {
			s.MaxItems = size()
		}, rule("size(self) != 2", "size(self) < 2"), func() {
			if s.XListType, s.XListMapKeys = maybe(r, "atomic", "set", "map"), nil; s.XListType != nil &&
				*s.XListType == "map" {
				s.XListMapKeys = s.Items.Schema.Required
			}
		})
	case "object":
		requiring := func() []server.Props {
			return []server.Props{{Required: []string{a}}, {Required: []string{b}}}[:r.IntN(3)]
		}
		edits = append(edits, func() { s.MinProperties = size() }, func() { s.MaxProperties = size() },
			func() { s.XPreserveUnknownFields = maybe(r, true) },
			func() { s.Required = []string{a, b}[:r.IntN(3)] },
			func() { s.OneOf = requiring() }, func() { s.AnyOf = requiring() },
			func() { s.Not = maybe(r, server.Props{Required: []string{a, b}}) },
			rule(fmt.Sprintf("has(self.%s) != has(self.%s)", a, b), fmt.Sprintf("!has(self.%s) || has(self.%s)", a, b),
				fmt.Sprintf("!has(self.%s) || self.%s > 2", a, b), fmt.Sprintf("self.%s == self.%s", a, b),
				fmt.Sprintf("!has(self.%s) || self.%[1]s", a)))
		if s.Properties != nil {
			edits = append(edits, func() { delete(s.Properties, a) }, func() { s.Properties[a] = r.Schema(0) })
		}
	}
	pick(r, edits...)()
}

// Value returns a value of about the schema's shape. It is often illegal.
func (r Source) Value(s *server.Props) server.Value {
	kind := s.Type
	switch {
	case s.Nullable && r.IntN(5) == 0 || r.IntN(40) == 0:
		return nil
	case len(s.Enum) > 0:
		return server.Decode(pick(r, s.Enum...).Raw)
	case s.XIntOrString:
		kind = pick(r, "string", "integer")
	case kind == "":
		kind = pick(r, "string", "number", "boolean", "object", "array")
	}
	inner := &server.Props{Type: pick(r, "string", "integer")}
	switch kind {
	case "string":
		return pick(r, texts...)
	case "integer":
		return pick(r, numbers[:9]...)
	case "number":
		return pick(r, numbers...)
	case "boolean":
		return r.IntN(2) == 0
	case "array":
		if s.Items != nil {
			inner = s.Items.Schema
		}
		list := []any{}
		for range r.IntN(4) {
			list = append(list, r.Value(inner))
		}
		return list
	}
	if s.AdditionalProperties != nil {
		inner = s.AdditionalProperties.Schema
	}
	object := map[string]any{}
	for _, name := range append(slices.Clip(names), "z") {
		property, named := s.Properties[name]
		switch open := s.AdditionalProperties != nil || s.XPreserveUnknownFields != nil; {
		case named && (r.IntN(3) > 0 || slices.Contains(s.Required, name)):
			object[name] = r.Value(&property)
		case !named && open && r.IntN(3) == 0:
			object[name] = r.Value(inner)
		}
	}
	return object
}

// CRD returns a CRD of the kind Thing with this spec, and whether the server would take it.
func CRD(spec server.Props) (*server.CRD, bool) {
	crd := &server.CRD{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: "example.com", Scope: apiextensionsv1.NamespaceScoped,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Thing", Plural: "things"},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true,
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &server.Props{Type: "object", Properties: map[string]server.Props{"spec": spec}},
			}}},
	}}
	crd.Name = "things.example.com"
	return crd, server.Refusals(crd) == nil
}
