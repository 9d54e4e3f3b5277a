package server

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// The server's validation and defaulting visit every property of an object's schema, set or not.
// This file gives them only those that can matter, so that a small value is quick under a wide schema.

// narrowed returns the schema without the properties that none of the values has.
func narrowed(s spec.Schema, values []Value) spec.Schema {
	members, inner := partsOf(values, func(name string) bool { _, named := s.Properties[name]; return named })
	all := s.Properties
	s.Properties = make(map[string]spec.Schema, len(members))
	for name, values := range members {
		s.Properties[name] = narrowed(all[name], values)
	}
	if s.Items != nil && s.Items.Schema != nil {
		s.Items = &spec.SchemaOrArray{Schema: new(narrowed(*s.Items.Schema, inner))}
	}
	if more := s.AdditionalProperties; more != nil && more.Schema != nil {
		s.AdditionalProperties = &spec.SchemaOrBool{Allows: more.Allows, Schema: new(narrowed(*more.Schema, inner))}
	}
	return s
}

// partsOf sorts what the values hold into properties, by name, and the items and entries.
func partsOf(values []Value, isProperty func(name string) bool) (members map[string][]Value, inner []Value) {
	members = map[string][]Value{}
	for _, v := range values {
		switch v := v.(type) {
		case []any:
			inner = append(inner, v...)
		case map[string]any:
			for name, member := range v {
				if isProperty(name) {
					members[name] = append(members[name], member)
				} else {
					inner = append(inner, member)
				}
			}
		}
	}
	return members, inner
}

// defaultsOf returns the part of a schema that leads to a default, or nil.
func defaultsOf(s *structuralschema.Structural) *structuralschema.Structural {
	if s == nil {
		return nil
	}
	if more := s.AdditionalProperties; more != nil && defaultsOf(more.Structural) != nil {
		return s
	}
	items, properties := defaultsOf(s.Items), map[string]structuralschema.Structural{}
	for name, property := range s.Properties {
		if kept := defaultsOf(&property); kept != nil {
			properties[name] = *kept
		}
	}
	if s.Default.Object == nil && items == nil && len(properties) == 0 {
		return nil
	}
	return &structuralschema.Structural{Generic: s.Generic, Items: items, Properties: properties}
}
