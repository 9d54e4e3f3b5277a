// Package crd reads the schemas of CustomResourceDefinitions and does to a
// JSON tree what the API server does: prune, default and validate. It also
// makes values that a schema allows.
//
// CEL rules (x-kubernetes-validations) are not evaluated.
package crd

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A Schema is one node of a structural schema. The zero Schema allows anything.
// It must not change once it is in use.
type Schema struct {
	Type, Format string
	Nullable     bool
	Default      any // nil if there is none
	Enum         []any

	Pattern                            string
	MinLength, MaxLength               *int64
	Minimum, Maximum, MultipleOf       *float64
	ExclusiveMinimum, ExclusiveMaximum bool

	Items              *Schema
	MinItems, MaxItems *int64
	ListType           string
	ListMapKeys        []string

	Properties                   map[string]*Schema
	Values                       *Schema // additionalProperties
	Required                     []string
	MinProperties, MaxProperties *int64

	AllOf, AnyOf, OneOf []*Schema
	Not                 *Schema

	IntOrString, PreserveUnknown, EmbeddedResource bool

	compile   sync.Once
	validator *validate.SchemaValidator
}

// Parse reads an openAPIV3Schema from its JSON tree.
func Parse(tree any) (*Schema, error) {
	var p parser
	s := p.schema(tree, nil)
	if p.err != nil {
		return nil, p.err
	}
	return s, nil
}

// Member returns the schema of an object's member, or nil if it has none.
func (s *Schema) Member(name string) *Schema {
	if p, ok := s.Properties[name]; ok {
		return p
	}
	return s.Values
}

// Requires reports whether every object must have the member, after defaulting.
func (s *Schema) Requires(name string) bool {
	return slices.Contains(s.Required, name) ||
		s.EmbeddedResource && (name == "apiVersion" || name == "kind") ||
		slices.ContainsFunc(s.AllOf, func(part *Schema) bool { return part.Requires(name) })
}

type parser struct{ err error }

func (p *parser) fail(at jsontree.Path, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s: %s", append(jsontree.Fields("openAPIV3Schema"), at...), fmt.Sprintf(format, args...))
	}
}

func as[T any](p *parser, v any, at jsontree.Path) T {
	t, ok := v.(T)
	if !ok {
		p.fail(at, "unexpected value %.40s", jsontree.Text(v))
	}
	return t
}

func (p *parser) schema(tree any, path jsontree.Path) *Schema {
	s := &Schema{}
	for keyword, v := range as[map[string]any](p, tree, path) {
		if v != nil {
			p.keyword(s, keyword, v, path.With(jsontree.Field(keyword)))
		}
	}
	// What allOf says of a member holds for that member wherever it is met.
	for _, part := range s.AllOf {
		s.inherit(part)
	}
	return s
}

func (s *Schema) inherit(part *Schema) {
	add := func(member, extra *Schema) {
		if member != nil && extra != nil {
			member.AllOf = append(member.AllOf, extra)
			member.inherit(extra)
		}
	}
	add(s.Items, part.Items)
	for name, extra := range part.Properties {
		add(s.Properties[name], extra)
	}
}

func (p *parser) keyword(s *Schema, keyword string, v any, at jsontree.Path) {
	switch keyword {
	case "type":
		s.Type = as[string](p, v, at)
		if !slices.Contains([]string{"", "object", "array", "string", "integer", "number", "boolean"}, s.Type) {
			p.fail(at, "unknown type %q", s.Type)
		}
	case "format":
		s.Format = as[string](p, v, at)
	case "nullable":
		s.Nullable = as[bool](p, v, at)
	case "default":
		s.Default = v
	case "enum":
		s.Enum = as[[]any](p, v, at)
	case "pattern":
		s.Pattern = as[string](p, v, at)
		if _, err := regexp.Compile(s.Pattern); err != nil {
			p.fail(at, "%v", err)
		}
	case "minLength":
		s.MinLength = p.count(v, at)
	case "maxLength":
		s.MaxLength = p.count(v, at)
	case "minimum":
		s.Minimum = p.number(v, at)
	case "maximum":
		s.Maximum = p.number(v, at)
	case "multipleOf":
		s.MultipleOf = p.number(v, at)
	case "exclusiveMinimum":
		s.ExclusiveMinimum = as[bool](p, v, at)
	case "exclusiveMaximum":
		s.ExclusiveMaximum = as[bool](p, v, at)
	case "items":
		s.Items = p.schema(v, at)
	case "minItems":
		s.MinItems = p.count(v, at)
	case "maxItems":
		s.MaxItems = p.count(v, at)
	case "x-kubernetes-list-type":
		s.ListType = as[string](p, v, at)
	case "x-kubernetes-list-map-keys":
		s.ListMapKeys = p.names(v, at)
	case "properties":
		s.Properties = map[string]*Schema{}
		for name, property := range as[map[string]any](p, v, at) {
			s.Properties[name] = p.schema(property, at.With(jsontree.Field(name)))
		}
	case "additionalProperties":
		if allowed, ok := v.(bool); !ok {
			s.Values = p.schema(v, at)
		} else if allowed {
			s.Values = &Schema{Nullable: true}
		}
	case "required":
		s.Required = p.names(v, at)
	case "minProperties":
		s.MinProperties = p.count(v, at)
	case "maxProperties":
		s.MaxProperties = p.count(v, at)
	case "allOf":
		s.AllOf = p.schemas(v, at)
	case "anyOf":
		s.AnyOf = p.schemas(v, at)
	case "oneOf":
		s.OneOf = p.schemas(v, at)
	case "not":
		s.Not = p.schema(v, at)
	case "x-kubernetes-int-or-string":
		s.IntOrString = as[bool](p, v, at)
	case "x-kubernetes-preserve-unknown-fields":
		s.PreserveUnknown = as[bool](p, v, at)
	case "x-kubernetes-embedded-resource":
		s.EmbeddedResource = as[bool](p, v, at)
	case "$ref":
		p.fail(at, "the API server does not accept references")
	}
}

func (p *parser) schemas(v any, at jsontree.Path) []*Schema {
	var out []*Schema
	for i, item := range as[[]any](p, v, at) {
		out = append(out, p.schema(item, at.With(jsontree.Index(i))))
	}
	return out
}

func (p *parser) names(v any, at jsontree.Path) []string {
	var out []string
	for _, item := range as[[]any](p, v, at) {
		out = append(out, as[string](p, item, at))
	}
	return out
}

func (p *parser) count(v any, at jsontree.Path) *int64 {
	if f, ok := v.(float64); ok {
		v = int64(f)
	}
	n := as[int64](p, v, at)
	if n < 0 {
		p.fail(at, "must not be negative")
	}
	return &n
}

func (p *parser) number(v any, at jsontree.Path) *float64 {
	switch n := v.(type) {
	case int64:
		v = float64(n)
	case interface{ Float64() (float64, error) }:
		v, _ = n.Float64()
	}
	f := as[float64](p, v, at)
	return &f
}
