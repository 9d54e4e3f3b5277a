package crd

import (
	"cmp"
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

// A Violation is one place where a value breaks its schema.
type Violation struct {
	Path jsontree.Path // of the member itself, if a required one is missing
	Err  error
}

// Violations returns all places where v breaks the schema, in order. As on the
// server, defaults are to be applied first.
//
// kube-openapi judges each value by itself. The walk is ours because theirs
// builds a new validator for every value that it meets.
func (s *Schema) Violations(v any) []Violation {
	var all []Violation
	s.walk(v, make(jsontree.Path, 0, 16), func(path jsontree.Path, err error) bool {
		all = append(all, Violation{slices.Clone(path), err})
		return true
	})
	slices.SortStableFunc(all, func(a, b Violation) int { return strings.Compare(a.Path.String(), b.Path.String()) })
	return all
}

// Validate returns the first of the Violations as an error, or nil.
func (s *Schema) Validate(v any) error {
	all := s.Violations(v)
	if len(all) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", cmp.Or(all[0].Path.String(), "the value"), all[0].Err)
}

func (s *Schema) isValid(v any) bool {
	return s.walk(v, nil, func(jsontree.Path, error) bool { return false })
}

// Allows reports whether v is valid once the defaults below it are applied.
func (s *Schema) Allows(v any) bool { return s.isValid(s.Defaulted(v)) }

// MayStore is Allows for a server such as 1.34 too, which holds no integer to its format.
func (s *Schema) MayStore(v any) bool {
	return s.walk(s.Defaulted(v), nil, func(_ jsontree.Path, err error) bool { return errors.Is(err, errInt32) })
}

// Fits is Allows for a list or object whose members are known to be valid. It
// looks at them only as far as s itself has rules about them.
func (s *Schema) Fits(v any) bool {
	if !s.combines() && s.MinItems == nil && s.MaxItems == nil && s.MinProperties == nil && s.MaxProperties == nil &&
		s.Enum == nil {
		list, _ := v.([]any)
		return s.unique(list)
	}
	v = s.Defaulted(v)
	return s.validateHere(v) == nil && len(s.missing(v)) == 0
}

func (s *Schema) combines() bool {
	return len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil
}

// walk reports violations until report returns false, and then returns false itself.
func (s *Schema) walk(v any, path jsontree.Path, report func(jsontree.Path, error) bool) bool {
	if err := s.validateHere(v); err != nil && !report(path, err) {
		return false
	}
	for _, name := range s.missing(v) {
		if !report(append(path, jsontree.Field(name)), errRequired) {
			return false
		}
	}
	switch v := v.(type) {
	case map[string]any:
		for name, value := range v {
			step, member := jsontree.Field(name), s.Properties[name]
			if member == nil {
				step, member = jsontree.Key(name), s.Values
			}
			if member != nil && !member.walk(value, append(path, step), report) {
				return false
			}
		}
	case []any:
		for i := 0; i < len(v) && s.Items != nil; i++ {
			if !s.Items.walk(v[i], append(path, jsontree.Index(i)), report) {
				return false
			}
		}
	}
	return true
}

// missing returns the required members that an object lacks.
func (s *Schema) missing(v any) (names []string) {
	object, isObject := v.(map[string]any)
	for _, name := range s.Required {
		if _, has := object[name]; isObject && !has {
			names = append(names, name)
		}
	}
	return names
}

var (
	errRequired  = errors.New("is required")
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
	if i, ok := v.(int64); ok && s.Type == "integer" && s.Format == "int32" &&
		(i < math.MinInt32 || i > math.MaxInt32) {
		return errInt32
	}
	return nil
}

func matches(schemas []*Schema, v any) int {
	n := 0
	for _, s := range schemas {
		if s.isValid(v) {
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
		MinProperties: s.MinProperties, MaxProperties: s.MaxProperties,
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
