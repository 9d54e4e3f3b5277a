// Package crd reads the schemas of CustomResourceDefinitions and does to a JSON
// tree what the API server does: prune, default and validate.
//
// CEL rules (x-kubernetes-validations) are not evaluated.
package crd

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/validate"
	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A Schema is one node of a structural schema. The zero Schema allows anything.
// It must not change once it is in use.
type Schema struct {
	Type     string `json:"type"`
	Format   string `json:"format"`
	Nullable bool   `json:"nullable"`
	Default  any    `json:"default"` // nil if there is none
	Enum     []any  `json:"enum"`

	Pattern          string   `json:"pattern"`
	MinLength        *int64   `json:"minLength"`
	MaxLength        *int64   `json:"maxLength"`
	Minimum          *float64 `json:"minimum"`
	Maximum          *float64 `json:"maximum"`
	MultipleOf       *float64 `json:"multipleOf"`
	ExclusiveMinimum bool     `json:"exclusiveMinimum"`
	ExclusiveMaximum bool     `json:"exclusiveMaximum"`

	Items       *Schema  `json:"items"`
	MinItems    *int64   `json:"minItems"`
	MaxItems    *int64   `json:"maxItems"`
	ListType    string   `json:"x-kubernetes-list-type"`
	ListMapKeys []string `json:"x-kubernetes-list-map-keys"`

	Properties    map[string]*Schema `json:"properties"`
	Values        *Schema            `json:"additionalProperties"`
	Required      []string           `json:"required"`
	MinProperties *int64             `json:"minProperties"`
	MaxProperties *int64             `json:"maxProperties"`

	AllOf []*Schema `json:"allOf"`
	AnyOf []*Schema `json:"anyOf"`
	OneOf []*Schema `json:"oneOf"`
	Not   *Schema   `json:"not"`
	Ref   string    `json:"$ref"` // read only to be refused

	IntOrString      bool `json:"x-kubernetes-int-or-string"`
	PreserveUnknown  bool `json:"x-kubernetes-preserve-unknown-fields"`
	EmbeddedResource bool `json:"x-kubernetes-embedded-resource"`

	compile   sync.Once
	validator *validate.SchemaValidator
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

// Parse reads an openAPIV3Schema from its JSON tree.
func Parse(tree map[string]any) (*Schema, error) {
	var errs []error
	s := parse(tree, jsontree.Fields("openAPIV3Schema"), &errs)
	return s, errors.Join(errs...)
}

// parse decodes one schema at a time, so that an error can say which.
func parse(tree map[string]any, at jsontree.Path, errs *[]error) *Schema {
	s, keywords := &Schema{}, maps.Clone(tree)
	child := func(v any, steps ...jsontree.Step) *Schema {
		object, ok := v.(map[string]any)
		if !ok {
			*errs = append(*errs, fmt.Errorf("%s: %.40s is no schema", at.With(steps...), jsontree.Text(v)))
		}
		return parse(object, at.With(steps...), errs)
	}
	if allowed, ok := tree["additionalProperties"].(bool); ok {
		if delete(keywords, "additionalProperties"); allowed {
			s.Values = &Schema{Nullable: true}
		}
	}
	for name, field := range map[string]**Schema{"items": &s.Items, "not": &s.Not, "additionalProperties": &s.Values} {
		if keywords[name] != nil {
			*field = child(keywords[name], jsontree.Field(name))
			delete(keywords, name)
		}
	}
	for name, field := range map[string]*[]*Schema{"allOf": &s.AllOf, "anyOf": &s.AnyOf, "oneOf": &s.OneOf} {
		for i, v := range lookup[[]any](tree, name) {
			*field = append(*field, child(v, jsontree.Field(name), jsontree.Index(i)))
			delete(keywords, name)
		}
	}
	if properties, ok := tree["properties"].(map[string]any); ok {
		s.Properties = map[string]*Schema{}
		for name, v := range properties {
			s.Properties[name] = child(v, jsontree.Fields("properties", name)...)
		}
		delete(keywords, "properties")
	}
	if err := s.decode(keywords); err != nil {
		*errs = append(*errs, fmt.Errorf("%s.%w", at, err))
	}
	// The server prunes defaults too. In metadata it knows more fields than the schema.
	if !slices.Contains(at, jsontree.Field("metadata")) {
		s.prune(s.Default, false, false)
	}
	for _, part := range s.AllOf {
		s.inherit(part)
	}
	return s
}

// decode returns an error that starts with the name of the keyword.
func (s *Schema) decode(keywords map[string]any) error {
	err := kjson.UnmarshalCaseSensitivePreserveInts([]byte(jsontree.Text(keywords)), s)
	if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
		return fmt.Errorf("%s: unexpected value %.40s", wrong.Field, jsontree.Text(keywords[wrong.Field]))
	}
	if _, err := regexp.Compile(s.Pattern); err != nil {
		return fmt.Errorf("pattern: %w", err)
	}
	for _, name := range []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"} {
		if strings.HasPrefix(jsontree.Text(keywords[name]), "-") {
			return fmt.Errorf("%s: must not be negative", name)
		}
	}
	switch {
	case s.Ref != "":
		return errors.New("$ref: the API server does not accept references")
	case !slices.Contains([]string{"", "object", "array", "string", "integer", "number", "boolean"}, s.Type):
		return fmt.Errorf("type: unknown type %q", s.Type)
	}
	return err
}

// inherit makes what a part of allOf says of a member hold wherever that member is met.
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
