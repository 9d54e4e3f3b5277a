package rules

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Member returns the schema of an object's member, or nil if the schema has none.
func Member(s *Schema, name string) *Schema {
	if property, ok := s.Properties[name]; ok {
		return &property
	}
	return Values(s)
}

// Values returns the schema of an object's members other than its properties, or nil.
func Values(s *Schema) *Schema {
	more := s.AdditionalProperties
	switch {
	case more == nil:
		return nil
	case more.Schema == nil && more.Allows:
		return &Schema{Nullable: true}
	}
	return more.Schema
}

// Requires reports whether no object is valid without the member.
func Requires(s *Schema, name string) bool {
	requires := func(branch Schema) bool { return Requires(&branch, name) }
	all := func(branches []Schema) bool {
		return len(branches) > 0 && !slices.ContainsFunc(branches, func(branch Schema) bool { return !requires(branch) })
	}
	return slices.Contains(s.Required, name) || slices.ContainsFunc(s.AllOf, requires) || all(s.OneOf) || all(s.AnyOf)
}

// KeepsUnknown reports whether the server keeps members that the schema does not name.
func KeepsUnknown(s *Schema) bool {
	return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields
}

// Allows reports whether the server takes the value, once it has filled in the
// defaults below it. CEL rules are not run.
func Allows(s *Schema, value any) bool {
	if value == nil {
		return s.Nullable && (len(s.Enum) == 0 || slices.ContainsFunc(s.Enum, func(e apiextensionsv1.JSON) bool { return decode(e.Raw) == nil }))
	}
	return hasType(s, value) && Violation(s, defaulted(s, value)) == ""
}

func hasType(s *Schema, value any) bool {
	if s.Type == "" && !s.XIntOrString {
		return true
	}
	switch value.(type) {
	case bool:
		return s.Type == "boolean"
	case string:
		return s.Type == "string" || s.XIntOrString
	case json.Number:
		return s.Type == "integer" || s.Type == "number" || s.XIntOrString
	case []any:
		return s.Type == "array"
	}
	return s.Type == "object"
}

// IsDefault reports whether the schema has a default, and the server makes the
// same of the value as of none.
func IsDefault(s *Schema, value any) bool {
	return s.Default != nil && (value == nil && !s.Nullable || reflect.DeepEqual(defaulted(s, value), defaulted(s, decode(s.Default.Raw))))
}

// defaulted returns the value with the defaults below it filled in, and without
// the nulls that the server removes.
func defaulted(s *Schema, value any) any {
	switch v := value.(type) {
	case []any:
		if s.Items == nil || s.Items.Schema == nil {
			return v
		}
		list := slices.Clone(v)
		for i := range list {
			list[i] = defaulted(s.Items.Schema, list[i])
		}
		return list
	case map[string]any:
		object := maps.Clone(v)
		for name := range s.Properties {
			if _, set := object[name]; !set && s.Properties[name].Default != nil {
				object[name] = decode(s.Properties[name].Default.Raw)
			}
		}
		for name, inner := range object {
			switch member := Member(s, name); {
			case member == nil:
			case inner != nil || member.Nullable:
				object[name] = defaulted(member, inner)
			case member.Default != nil:
				object[name] = defaulted(member, decode(member.Default.Raw))
			default:
				delete(object, name)
			}
		}
		return object
	}
	return value
}
