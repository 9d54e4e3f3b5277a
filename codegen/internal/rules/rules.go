// Package rules says which values an OpenAPI schema allows.
package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
)

// Schema is a CRD's schema, or a part of one.
type Schema = apiextensionsv1.JSONSchemaProps

// Inner returns the schema of a list's items or a map's values, or nil.
func Inner(s *Schema) *Schema {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema
	}
	return nil
}

// Violation says how a JSON value, with its numbers as json.Number, breaks the
// schema's constraints, or returns "" if it does not. Types are taken to match,
// and CEL rules are not run.
func Violation(s *Schema, value any) string {
	if s == nil || value == nil {
		return ""
	}
	if len(s.Enum) > 0 && !slices.ContainsFunc(s.Enum, func(e apiextensionsv1.JSON) bool { return sameJSON(e.Raw, value) }) {
		return "is not in the enum"
	}
	for i := range s.AllOf {
		if why := Violation(&s.AllOf[i], value); why != "" {
			return why
		}
	}
	if len(s.AnyOf) > 0 && matches(s.AnyOf, value) == 0 || len(s.OneOf) > 0 && matches(s.OneOf, value) != 1 ||
		s.Not != nil && matches([]Schema{*s.Not}, value) == 1 {
		return "breaks anyOf, oneOf or not"
	}
	switch v := value.(type) {
	case string:
		return text(s, v)
	case json.Number:
		return number(s, v)
	case []any:
		for _, item := range v {
			if why := Violation(Inner(s), item); why != "" {
				return "has an item that " + why
			}
		}
		return size(len(v), s.MinItems, s.MaxItems)
	case map[string]any:
		return object(s, v)
	}
	return ""
}

func matches(schemas []Schema, value any) (n int) {
	for i := range schemas {
		if hasType(&schemas[i], value) && Violation(&schemas[i], value) == "" {
			n++
		}
	}
	return n
}

func sameJSON(raw []byte, value any) bool { return reflect.DeepEqual(decode(raw), value) }

// decode reads JSON that is known to be valid. No text is null.
func decode(raw []byte) (value any) {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	_ = dec.Decode(&value)
	return value
}

var patterns sync.Map // of text to *regexp.Regexp, which is nil for a bad one

func compiled(pattern string) *regexp.Regexp {
	re, ok := patterns.Load(pattern)
	if !ok {
		re, _ = regexp.Compile(pattern)
		patterns.Store(pattern, re)
	}
	return re.(*regexp.Regexp)
}

func size(n int, least, most *int64) string {
	switch {
	case least != nil && int64(n) < *least:
		return fmt.Sprintf("is shorter than %d", *least)
	case most != nil && int64(n) > *most:
		return fmt.Sprintf("is longer than %d", *most)
	}
	return ""
}

func text(s *Schema, v string) string {
	if s.Pattern != "" {
		if re := compiled(s.Pattern); re != nil && !re.MatchString(v) {
			return "does not match the pattern"
		}
	}
	if s.Format != "" && strfmt.Default.ContainsName(s.Format) && !strfmt.Default.Validates(s.Format, v) {
		return "is not in the format " + s.Format
	}
	return size(utf8.RuneCountInString(v), s.MinLength, s.MaxLength)
}

func number(s *Schema, v json.Number) string {
	n, _ := v.Float64()
	switch {
	case s.Minimum != nil && (n < *s.Minimum || n == *s.Minimum && s.ExclusiveMinimum):
		return "is below the minimum"
	case s.Maximum != nil && (n > *s.Maximum || n == *s.Maximum && s.ExclusiveMaximum):
		return "is above the maximum"
	}
	return ""
}

func object(s *Schema, v map[string]any) string {
	for _, name := range s.Required {
		if v[name] == nil {
			return "lacks the required " + name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		inner := Inner(s)
		if property, ok := s.Properties[name]; ok {
			inner = &property
		}
		if why := Violation(inner, v[name]); why != "" {
			return "has a " + name + " that " + why
		}
	}
	return size(len(v), s.MinProperties, s.MaxProperties)
}
