package model

import (
	"cmp"
	"go/types"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

func (a *API) isImported(t types.Type) bool {
	d := a.Decl(t)
	return d != nil && a.Author(d.TypeName) == load.Import
}

// openImported is openPartials for an imported type below a partial field. Its owner's constraints are
// for whole values and the user cannot edit them, so those that would ask for more than an override has give way.
func openImported(s server.Props, keys []string) server.Props {
	s.XValidations = partialRules(s, keys)
	inner := func(s server.Props, keys []string) *server.Props {
		s.Default = nil
		return new(openImported(s, keys))
	}
	if s.Items != nil && s.Items.Schema != nil {
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: inner(*s.Items.Schema, s.XListMapKeys)}
	}
	if more := s.AdditionalProperties; more != nil && more.Schema != nil {
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: inner(*more.Schema, nil)}
	}
	if s.Type == "object" {
		s.MinProperties, s.AllOf, s.AnyOf, s.OneOf, s.Not = nil, nil, nil, nil, nil
	}
	isOptional := func(name string) bool { return !slices.Contains(keys, name) }
	s.Properties, s.Required = maps.Clone(s.Properties), slices.DeleteFunc(slices.Clone(s.Required), isOptional)
	for name, property := range s.Properties {
		if isOptional(name) {
			s.Properties[name] = *inner(property, nil)
		}
	}
	return s
}

// partialRules returns the rules of a place as they are in an override. One that counts on a required or defaulted
// field applies only where that is set. It goes if that cannot be said, or if it refuses an object for being empty.
func partialRules(props server.Props, keys []string) (kept apiextensionsv1.ValidationRules) {
	if len(props.XValidations) == 0 {
		return nil
	}
	s, err := server.New(&props)
	if err != nil {
		return props.XValidations // the kind's whole schema fails in the same way
	}
	for _, r := range s.Rules() {
		guard, ok := guardOf(s, r, keys)
		if guard == "" && s.Type == "object" && len(keys) == 0 && !r.Transition {
			ok = ok && r.Check(map[string]any{}, nil) == nil
		}
		if ok {
			kept = append(kept, guarded(r.ValidationRule, guard))
		}
	}
	return kept
}

func guarded(rule apiextensionsv1.ValidationRule, guard string) apiextensionsv1.ValidationRule {
	if guard == "" {
		return rule
	}
	text := strings.TrimSpace(rule.Rule)
	if strings.Contains(text, "//") { // it may end in a comment, and a rule of several lines needs a message
		rule.Message, text = cmp.Or(rule.Message, "failed rule: "+strings.Join(strings.Fields(text), " ")), text+"\n"
	}
	rule.Rule = guard + "(" + text + ")"
	return rule
}

// guardOf returns the CEL, as in "!has(self.a) || ", that is true if a field is unset which the rule counts on.
func guardOf(s *server.Schema, r *server.Rule, keys []string) (guard string, ok bool) {
	var asked []string
	for _, read := range r.Reads {
		place := "self"
		for _, step := range read.Path[:countedOn(s, read, keys)] {
			name, spellable := apiservercel.Escape(step.Name)
			if step.Into != server.Object || !spellable || r.Transition {
				return "", false
			}
			if place += "." + name; !slices.Contains(asked, place) {
				asked, guard = append(asked, place), guard+"!has("+place+") || "
			}
		}
	}
	return guard, true
}

// countedOn returns how many steps of a read lead to the last field that only a whole value is sure to have.
func countedOn(s *server.Schema, read server.Read, keys []string) (steps int) {
	for i, step := range read.Path {
		next := s.At(step)
		if next == nil {
			break
		}
		sure := step.Into == server.Object && (s.Requires(step.Name) || next.Default != nil)
		if sure && !slices.Contains(keys, step.Name) && (!read.Presence || i < len(read.Path)-1) {
			steps = i + 1
		}
		s, keys = next, s.XListMapKeys
	}
	return steps
}
