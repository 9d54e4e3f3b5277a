package server

import (
	"context"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Compiling a CEL rule takes milliseconds, and a CRD may have hundreds. So each
// place compiles its own on first use, and the server's validator is put
// together from the places that a value reaches.

// rulesFor returns a validator for all of these values, or nil if no rule applies.
func (s *Schema) rulesFor(values []Value) *cel.Validator {
	if s == nil || len(values) == 0 || !s.hasRules() {
		return nil
	}
	members, inner := partsOf(values, func(name string) bool { return s.properties()[name] != nil })
	out := *s.ownRules()
	out.Items = s.Inner().rulesFor(inner)
	out.AdditionalProperties, out.Properties = out.Items, map[string]cel.Validator{}
	for name, values := range members {
		if rules := s.Member(name).rulesFor(values); rules != nil {
			out.Properties[name] = *rules
		}
	}
	return &out
}

// MeetsOwnRules reports whether a value that has been read passes all CEL rules of this very place.
// It compiles them together, which takes about as long as compiling one.
func (s *Schema) MeetsOwnRules(v Value) bool {
	errs, _ := s.ownRules().Validate(context.Background(), nil, nil, v, nil, celconfig.RuntimeCELCostBudget)
	return errs == nil
}

func (s *Schema) compileOwnRules() *cel.Validator {
	if len(s.XValidations) == 0 {
		return &cel.Validator{Schema: s.structural}
	}
	return s.compile(0, len(s.XValidations))
}

// compile returns a validator for a range of this place's rules, and for none below it.
func (s *Schema) compile(from, to int) *cel.Validator {
	own := s.structural.DeepCopy()
	own.XValidations = own.XValidations[from:to]
	visitor := structuralschema.Visitor{Structural: func(below *structuralschema.Structural) bool {
		if below != own {
			below.XValidations = nil
		}
		return true
	}}
	visitor.Visit(own)
	return cel.NewValidator(own, s.Resource, celconfig.PerCallLimit)
}

func hasRules(s *structuralschema.Structural) (found bool) {
	visitor := structuralschema.Visitor{Structural: func(below *structuralschema.Structural) bool {
		found = found || len(below.XValidations) > 0
		return false
	}}
	visitor.Visit(s)
	return found
}

func mapOf(values *structuralschema.Structural) *structuralschema.Structural {
	return &structuralschema.Structural{AdditionalProperties: &structuralschema.StructuralOrBool{Structural: values}}
}
