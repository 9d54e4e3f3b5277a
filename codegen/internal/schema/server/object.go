package server

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
)

// Value is JSON as the server holds it: nil, bool, string, int64, float64, []any or map[string]any.
type Value = any

// Decode reads JSON that is known to be valid. No text is null.
func Decode(text []byte) (v Value) {
	_ = kjson.Unmarshal(text, &v)
	return v
}

// JSON encodes a value on one line.
func JSON(v Value) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // every Value can be encoded
	return strings.TrimSpace(buf.String())
}

// Verdict is what the server makes of a value.
type Verdict struct {
	Stored Value // pruned and defaulted
	Pruned bool  // a member or a null was discarded
	Errors field.ErrorList
}

// Create judges a value in a new object. It does not change v.
func (s *Schema) Create(v Value) Verdict {
	verdict := s.Read(v)
	if verdict.Errors == nil {
		verdict.Errors = s.validate(verdict.Stored, nil)
	}
	return verdict
}

// Update judges a value that replaces a stored one. Transition rules apply, and
// ratcheting excuses what has not changed.
func (s *Schema) Update(stored, v Value) Verdict {
	verdict := s.Read(v)
	if verdict.Errors == nil {
		verdict.Errors = s.validate(verdict.Stored, s.Read(stored).Stored)
	}
	return verdict
}

// Allows reports whether the server takes the value, once it has filled in the defaults below it.
func (s *Schema) Allows(v Value) bool { return (v != nil || s.Nullable) && s.Create(v).Errors == nil }

// Read prunes and defaults a value, as the server does with each request and each stored object.
func (s *Schema) Read(v Value) Verdict {
	out := Verdict{Stored: runtime.DeepCopyJSONValue(v)}
	pruning.Prune(out.Stored, s.structural, s.Resource)
	defaulting.PruneNonNullableNullsWithoutDefaults(out.Stored, s.structural)
	if err := objectmeta.Coerce(nil, out.Stored, s.structural, s.XEmbeddedResource, false); err != nil {
		out.Errors = field.ErrorList{err}
	}
	out.Pruned = count(out.Stored) < count(v)
	defaulting.Default(out.Stored, s.defaults())
	return out
}

// Stored is the result of Read alone.
func (s *Schema) Stored(v Value) Value { return s.Read(v).Stored }

// count returns how many values v is made of.
func count(v Value) int {
	n := 1
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			n += count(item)
		}
	case map[string]any:
		for _, member := range v {
			n += count(member)
		}
	}
	return n
}

// DefaultValue returns what the server puts in the place of a missing value, or nil.
func (s *Schema) DefaultValue() Value { return s.Read(s.structural.Default.Object).Stored }

// IsDefault reports whether the schema has a default, and the server makes the
// same of the value as of none.
func (s *Schema) IsDefault(v Value) bool {
	return s.Default != nil && (v == nil && !s.Nullable || Equal(s.Read(v).Stored, s.DefaultValue()))
}

// Equal reports whether two values are stored as the same JSON, as 0 and 0.0 are.
func Equal(a, b Value) bool { return JSON(a) == JSON(b) }

// validate takes values that have been read. old is nil for a new object.
func (s *Schema) validate(v, old Value) (errs field.ErrorList) {
	ctx := context.Background()
	var options []cel.Option
	openAPI := s.openAPI
	if len(s.Properties) > 0 || s.Inner() != nil {
		openAPI = new(narrowed(*openAPI, []Value{v, old}))
	}
	validator := validation.NewSchemaValidatorFromOpenAPI(openAPI)
	if old == nil {
		errs = validation.ValidateCustomResource(nil, v, validator)
	} else {
		changes := common.NewCorrelatedObject(v, old, &model.Structural{Structural: s.structural})
		options = append(options, cel.WithRatcheting(changes))
		errs = validation.ValidateCustomResourceUpdate(nil, v, old, validator, validation.WithRatcheting(changes))
	}
	errs = append(errs, objectmeta.Validate(ctx, nil, v, s.structural, s.XEmbeddedResource)...)
	if s.duplicates(old) == nil {
		errs = append(errs, s.duplicates(v)...)
	}
	if rules := s.rulesFor([]Value{v}); errs == nil && rules != nil {
		errs, _ = rules.Validate(ctx, nil, s.structural, v, old, celconfig.RuntimeCELCostBudget, options...)
	}
	return errs
}

// duplicates checks sets and keyed lists. The server's code starts at an
// object, so any other value goes in as the entry of a map.
func (s *Schema) duplicates(v Value) field.ErrorList {
	if object, ok := v.(map[string]any); ok {
		return listtype.ValidateListSetsAndMaps(nil, s.structural, object)
	}
	return listtype.ValidateListSetsAndMaps(nil, mapOf(s.structural), map[string]any{"": v})
}
