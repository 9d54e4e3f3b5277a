package crd

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// Validate returns an error that names one place where v breaks the schema. As
// on the server, defaults are to be applied first.
//
// kube-openapi judges each value by itself. The walk is ours because theirs
// builds a new validator for every value that it meets.
func (s *Schema) Validate(v any) error {
	path, err := s.validate(v)
	if err != nil && len(path) > 0 {
		slices.Reverse(path)
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}

// Allows reports whether v is valid once the defaults below it are applied.
func (s *Schema) Allows(v any) bool {
	_, err := s.validate(s.Defaulted(v))
	return err == nil
}

// Fits is Allows for a list or object whose members are known to be valid. It
// looks at them only as far as s itself has rules about them.
func (s *Schema) Fits(v any) bool {
	if !s.combines() && s.MinItems == nil && s.MaxItems == nil && s.MinProperties == nil && s.MaxProperties == nil && s.Enum == nil {
		list, _ := v.([]any)
		return s.unique(list)
	}
	return s.validateHere(s.Defaulted(v)) == nil
}

func (s *Schema) combines() bool {
	return len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil
}

// validate returns the path of the fault from the inside out.
func (s *Schema) validate(v any) (jsontree.Path, error) {
	if err := s.validateHere(v); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case map[string]any:
		for name, value := range v {
			if member := s.Member(name); member != nil {
				if path, err := member.validate(value); err != nil {
					return append(path, jsontree.Field(name)), err
				}
			}
		}
	case []any:
		for i := 0; i < len(v) && s.Items != nil; i++ {
			if path, err := s.Items.validate(v[i]); err != nil {
				return append(path, jsontree.Index(i)), err
			}
		}
	}
	return nil, nil
}

var (
	errInt32     = errors.New("does not fit in 32 bits")
	errDuplicate = errors.New("has a duplicate item")
	errEmbedded  = errors.New("needs apiVersion and kind")
	errCombined  = errors.New("breaks allOf, anyOf, oneOf or not")
)

func (s *Schema) validateHere(v any) error {
	s.compile.Do(s.compileValidator)
	if result := s.validator.Validate(v); !result.IsValid() {
		// The message is worded for a place in an HTTP request, whose name is empty here.
		return errors.New(strings.TrimLeft(strings.Replace(result.Errors[0].Error(), " in body", "", 1), ". "))
	}
	switch v := v.(type) {
	case nil:
		return nil
	case int64:
		if s.Type == "integer" && s.Format == "int32" && (v < math.MinInt32 || v > math.MaxInt32) {
			return errInt32
		}
	case []any:
		if !s.unique(v) {
			return errDuplicate
		}
	case map[string]any:
		if s.EmbeddedResource && (lookup[string](v, "apiVersion") == "" || lookup[string](v, "kind") == "") {
			return errEmbedded
		}
	}
	if matches(s.AllOf, v) < len(s.AllOf) ||
		len(s.AnyOf) > 0 && matches(s.AnyOf, v) == 0 ||
		len(s.OneOf) > 0 && matches(s.OneOf, v) != 1 ||
		s.Not != nil && matches([]*Schema{s.Not}, v) == 1 {
		return errCombined
	}
	return nil
}

func matches(schemas []*Schema, v any) int {
	n := 0
	for _, s := range schemas {
		if _, err := s.validate(v); err == nil {
			n++
		}
	}
	return n
}

// unique reports whether the items differ as the list's type demands.
func (s *Schema) unique(list []any) bool {
	if len(list) < 2 || s.ListType != "set" && s.ListType != "map" {
		return true
	}
	seen := make(map[string]bool, len(list))
	for _, item := range list {
		if object, ok := item.(map[string]any); ok && s.ListType == "map" && s.Items != nil {
			var key []any
			for _, name := range s.ListMapKeys {
				v, ok := object[name]
				if member := s.Items.Member(name); !ok && member != nil {
					v = member.Default
				}
				key = append(key, v)
			}
			item = key
		}
		seen[jsontree.Text(item)] = true
	}
	return len(seen) == len(list)
}

func (s *Schema) compileValidator() {
	props := spec.SchemaProps{
		Nullable: s.Nullable, Enum: s.Enum, Pattern: s.Pattern, MinLength: s.MinLength, MaxLength: s.MaxLength,
		Minimum: s.Minimum, Maximum: s.Maximum, MultipleOf: s.MultipleOf,
		ExclusiveMinimum: s.ExclusiveMinimum, ExclusiveMaximum: s.ExclusiveMaximum,
		MinItems: s.MinItems, MaxItems: s.MaxItems,
		Required: s.Required, MinProperties: s.MinProperties, MaxProperties: s.MaxProperties,
	}
	if s.IntOrString {
		props.Type = []string{"integer", "string"}
	} else if s.Type != "" {
		props.Type = []string{s.Type}
	}
	// The server ignores formats that it does not know.
	if (s.Type == "string" || s.Type == "" && !s.IntOrString) && strfmt.Default.ContainsName(s.Format) {
		props.Format = s.Format
	}
	s.validator = validate.NewSchemaValidator(&spec.Schema{SchemaProps: props}, nil, "", strfmt.Default)
}
