// Package server gives the API server's verdict on a CRD or an object. It runs
// the server's own code, in the server's order; nothing else in this module
// validates, prunes or defaults.
package server

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Version is the Kubernetes release whose code judges.
const Version = "1.37"

// Props is a schema as a CRD spells it.
type Props = apiextensionsv1.JSONSchemaProps

// Schema is one place in a kind's schema, ready to judge values. It is safe for
// concurrent use, and prepares what it needs on first use.
type Schema struct {
	*Props
	// KeepsUnknown says that the server keeps members that the schema does not name.
	KeepsUnknown bool
	// Resource says that the server knows apiVersion, kind and metadata here by itself.
	Resource bool

	structural *structuralschema.Structural
	openAPI    *spec.Schema

	properties func() map[string]*Schema
	inner      func() *Schema
	defaults   func() *structuralschema.Structural
	ownRules   func() *cel.Validator
	hasRules   func() bool
	unchecked  func() *Schema
	rules      func() []*Rule
}

// Anything keeps and allows every value.
var Anything = Must(&Props{XPreserveUnknownFields: new(true), Nullable: true})

// Scalars is additionalProperties: true, below which the server empties every object.
var Scalars *Schema

func init() { Scalars = Must(&Props{Nullable: true}) } // Must refers to it

// New prepares the schema of a value. It fails on keywords that no CRD may have, such as $ref.
func New(props *Props) (*Schema, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(props, &internal,
		nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&internal)
	if err != nil {
		return nil, err
	}
	_, openAPI, err := validation.NewSchemaValidator(&internal)
	if err != nil {
		return nil, err
	}
	return newSchema(props, *structural, openAPI, false), nil
}

// Must is New for a schema that this module made, or a part of one that New took.
func Must(props *Props) *Schema {
	s, err := New(props)
	if err != nil {
		panic(err)
	}
	return s
}

// NewKind prepares the schema of a whole object. It spells out what the server
// demands of every object's name, so that the name is a place like any other.
func NewKind(props *Props) (*Schema, error) {
	root := *props
	root.Properties = withDefaults(root.Properties, map[string]Props{
		"apiVersion": {Type: "string"}, "kind": {Type: "string"}, "metadata": {Type: "object"},
	})
	meta := root.Properties["metadata"]
	meta.Properties = withDefaults(meta.Properties, map[string]Props{
		"name": {Type: "string"}, "generateName": {Type: "string"},
	})
	name := meta.Properties["name"]
	name.AllOf = append(slices.Clip(name.AllOf), Props{
		MaxLength: new(int64(253)), Pattern: `^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`,
	})
	meta.Properties["name"], root.Properties["metadata"] = name, meta
	s, err := New(&root)
	if err == nil {
		s.Resource = true
	}
	return s, err
}

// NewVersion is NewKind with the bounds that the server puts on the replicas of a scale subresource.
func NewVersion(v apiextensionsv1.CustomResourceDefinitionVersion) (*Schema, error) {
	root := *v.Schema.OpenAPIV3Schema
	if v.Subresources != nil && v.Subresources.Scale != nil {
		for _, path := range []string{v.Subresources.Scale.SpecReplicasPath, v.Subresources.Scale.StatusReplicasPath} {
			root = withReplicaBounds(root, strings.Split(strings.TrimPrefix(path, "."), "."))
		}
	}
	return NewKind(&root)
}

// Replicas is what a scale subresource demands of its fields, on every write. No string has both of these lengths.
var Replicas = Props{
	Minimum: new(0.0), Maximum: new(float64(math.MaxInt32)), MinLength: new(int64(1)), MaxLength: new(int64(0)),
}

func withReplicaBounds(s Props, path []string) Props {
	if len(path) == 0 {
		s.AllOf = append(slices.Clip(s.AllOf), Replicas)
	} else if property, ok := s.Properties[path[0]]; ok {
		s.Properties = maps.Clone(s.Properties)
		s.Properties[path[0]] = withReplicaBounds(property, path[1:])
	}
	return s
}

func withDefaults(properties, defaults map[string]Props) map[string]Props {
	maps.Copy(defaults, properties)
	return defaults
}

func newSchema(props *Props, structural structuralschema.Structural, openAPI *spec.Schema, keepsUnknown bool) *Schema {
	structural.XPreserveUnknownFields = structural.XPreserveUnknownFields || keepsUnknown
	s := &Schema{
		Props: props, KeepsUnknown: structural.XPreserveUnknownFields, Resource: props.XEmbeddedResource,
		structural: &structural, openAPI: openAPI,
	}
	s.properties = sync.OnceValue(s.newProperties)
	s.inner = sync.OnceValue(s.newInner)
	s.defaults = sync.OnceValue(func() *structuralschema.Structural { return defaultsOf(s.structural) })
	s.ownRules = sync.OnceValue(s.compileOwnRules)
	s.rules = sync.OnceValue(s.parseRules)
	s.unchecked = sync.OnceValue(s.withoutNumberFormat)
	s.hasRules = sync.OnceValue(func() bool { return hasRules(s.structural) })
	return s
}

func (s *Schema) newProperties() map[string]*Schema {
	all := make(map[string]*Schema, len(s.Properties))
	for name, props := range s.Properties {
		all[name] = newSchema(&props, s.structural.Properties[name], new(s.openAPI.Properties[name]), s.Resource &&
			name == "metadata")
	}
	return all
}

func (s *Schema) newInner() *Schema {
	switch more := s.AdditionalProperties; {
	case s.Items != nil && s.Items.Schema != nil:
		return newSchema(s.Items.Schema, *s.structural.Items, s.openAPI.Items.Schema, s.KeepsUnknown)
	case more != nil && more.Schema != nil:
		return newSchema(more.Schema, *s.structural.AdditionalProperties.Structural,
			s.openAPI.AdditionalProperties.Schema, false)
	}
	return nil
}

// Unchecked returns the schema as a 1.34 server applies it, which does not hold a number to its format.
func (s *Schema) Unchecked() *Schema { return s.unchecked() }

func (s *Schema) withoutNumberFormat() *Schema {
	if s.Format == "" || s.Type != "integer" && s.Type != "number" {
		return s
	}
	props, openAPI := *s.Props, *s.openAPI
	props.Format, openAPI.Format = "", ""
	return newSchema(&props, *s.structural, &openAPI, false)
}

// Inner returns the schema of a list's items or a map's values, or nil.
func (s *Schema) Inner() *Schema { return s.inner() }

// Values returns the schema of an object's members other than its properties, or nil.
func (s *Schema) Values() *Schema {
	switch more := s.AdditionalProperties; {
	case more == nil:
		return nil
	case more.Schema == nil && more.Allows:
		return Scalars
	}
	return s.inner()
}

// Member returns the schema of an object's member, or nil if the schema has none.
func (s *Schema) Member(name string) *Schema {
	if property := s.properties()[name]; property != nil {
		return property
	}
	return s.Values()
}

// Names returns the names of an object's properties, sorted.
func (s *Schema) Names() []string { return slices.Sorted(maps.Keys(s.Properties)) }

// Requires reports whether no object is valid without the member.
func (s *Schema) Requires(name string) bool { return requires(*s.Props, name) }

func requires(s Props, name string) bool {
	has := func(branch Props) bool { return requires(branch, name) }
	all := func(branches []Props) bool {
		return len(branches) > 0 && !slices.ContainsFunc(branches, func(branch Props) bool { return !has(branch) })
	}
	return slices.Contains(s.Required, name) || slices.ContainsFunc(s.AllOf, has) || all(s.OneOf) || all(s.AnyOf)
}

// Admits reports whether the schema's type lets a value have this JSON type.
// An integer is a number too, but not the other way round.
func (s *Schema) Admits(jsonType string) bool {
	if s.XIntOrString {
		return jsonType == "integer" || jsonType == "string"
	}
	return s.Type == "" || s.Type == jsonType || s.Type == "number" && jsonType == "integer"
}

// Facets returns a schema and all of its allOf, each of which a value must meet.
func Facets(s *Props) []*Props {
	all := []*Props{s}
	for i := range s.AllOf {
		all = append(all, Facets(&s.AllOf[i])...)
	}
	return all
}
