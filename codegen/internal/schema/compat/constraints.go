package compat

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// constraint is one demand that a schema makes of the value at its own place.
// A value is legal there if it meets all of them.
type constraint struct {
	keyword *keyword
	// props is a schema with that demand alone. It is nil for a CEL rule.
	props *server.Props
	rule  *server.Rule

	schema func() *server.Schema
}

// keyword is one sort of constraint.
type keyword struct {
	// about is the JSON type that it applies to, or "" for all.
	about string
	// take returns a schema's constraints of this sort.
	take func(s *server.Props) []server.Props
	// describe finishes the sentence "it must now ...".
	describe func(s *server.Props) string
	// follows reports whether the old schema's own keywords imply it.
	follows func(old *server.Schema, have, want example.Limits, s *server.Props) bool
}

func when(present bool, s server.Props) []server.Props {
	if !present {
		return nil
	}
	return []server.Props{s}
}

var jsonTypes = []string{"string", "integer", "number", "boolean", "array", "object"}

var (
	typeKeyword = &keyword{
		take: func(s *server.Props) []server.Props {
			return when(s.Type != "" || s.XIntOrString, server.Props{Type: s.Type, XIntOrString: s.XIntOrString})
		},
		describe: func(s *server.Props) string { return "be of type " + cmp.Or(s.Type, "integer or string") },
		follows: func(old *server.Schema, _, _ example.Limits, s *server.Props) bool {
			return !slices.ContainsFunc(jsonTypes, func(t string) bool {
				return old.Admits(t) && !(&server.Schema{Props: s}).Admits(t)
			})
		},
	}
	requiredKeyword = &keyword{
		about: "object",
		take: func(s *server.Props) (all []server.Props) {
			for _, name := range s.Required {
				all = append(all, server.Props{Required: []string{name}})
			}
			return all
		},
		describe: func(*server.Props) string { return "be set" },
		follows: func(old *server.Schema, _, _ example.Limits, s *server.Props) bool {
			return old.Requires(s.Required[0])
		},
	}
	// replicasKeyword is no keyword of a schema, and no ratcheting applies to it.
	replicasKeyword = &keyword{
		describe: func(*server.Props) string { return "be an integer from 0 to 2147483647, for the scale subresource" },
		follows: func(old *server.Schema, have, want example.Limits, _ *server.Props) bool {
			low, high := have.Integers()
			return old.Type == "integer" && low >= want.Low.Value && high <= want.High.Value
		},
	}
	// logicKeyword ties several places together, as a CEL rule does.
	logicKeyword = &keyword{
		take: func(s *server.Props) []server.Props {
			// The server adds this anyOf to every int-or-string.
			intOrString := reflect.DeepEqual(s.AnyOf, []server.Props{{Type: "integer"}, {Type: "string"}})
			return slices.Concat(
				when(len(s.AnyOf) > 0 && !intOrString, server.Props{AnyOf: s.AnyOf}),
				when(len(s.OneOf) > 0, server.Props{OneOf: s.OneOf}),
				when(s.Not != nil, server.Props{Not: s.Not}))
		},
		describe: func(s *server.Props) string { return "meet " + shorten(server.JSON(s)) },
		follows: func(old *server.Schema, _, _ example.Limits, s *server.Props) bool {
			among := func(have []server.Props) bool {
				return len(have) > 0 && !slices.ContainsFunc(have, func(branch server.Props) bool {
					return !slices.ContainsFunc(s.AnyOf, func(other server.Props) bool {
						return reflect.DeepEqual(branch, other)
					})
				})
			}
			return among(old.AnyOf) || among(old.OneOf)
		},
	}
)

// keywords holds all that a structural schema can demand of a value, CEL aside.
var keywords = []*keyword{
	typeKeyword, requiredKeyword, logicKeyword,
	{
		take:     func(s *server.Props) []server.Props { return when(len(s.Enum) > 0, server.Props{Enum: s.Enum}) },
		describe: func(s *server.Props) string { return "be one of " + shorten(server.JSON(s.Enum)) },
		follows: func(old *server.Schema, have, want example.Limits, _ *server.Props) bool {
			have.Text.Avoid = []string{example.Exactly(want.Enum)}
			return old.Type == "string" && isEmpty(have.Text)
		},
	},
	{
		about: "string",
		take: func(s *server.Props) []server.Props {
			_, checked := example.Format(s)
			return when(checked && s.Format != "password", server.Props{Format: s.Format})
		},
		describe: func(s *server.Props) string { return "have the format " + s.Format },
		follows:  neverFollows,
	},
	{
		about: "string",
		take: func(s *server.Props) []server.Props {
			return when(s.Pattern != "", server.Props{Pattern: s.Pattern})
		},
		describe: func(s *server.Props) string { return "match " + shorten(s.Pattern) },
		follows: func(_ *server.Schema, have, want example.Limits, _ *server.Props) bool {
			have.Text.Avoid = want.Text.Match
			return isEmpty(have.Text)
		},
	},
	{
		about: "string",
		take: func(s *server.Props) []server.Props {
			return slices.Concat(when(s.MinLength != nil, server.Props{MinLength: s.MinLength}),
				when(s.MaxLength != nil, server.Props{MaxLength: s.MaxLength}))
		},
		describe: func(s *server.Props) string { return describeSize(s.MinLength, s.MaxLength, "character") },
		follows: func(_ *server.Schema, have, want example.Limits, s *server.Props) bool {
			if s.MinLength != nil {
				have.Text.Max = min(have.Text.Max, want.Text.Min-1)
			} else {
				have.Text.Min = max(have.Text.Min, min(want.Text.Max, example.MaxLength)+1)
			}
			return isEmpty(have.Text) || have.Text.Max <= want.Text.Max && s.MaxLength != nil
		},
	},
	{
		about: "integer",
		take: func(s *server.Props) []server.Props {
			return slices.Concat(
				when(s.Minimum != nil, server.Props{Minimum: s.Minimum, ExclusiveMinimum: s.ExclusiveMinimum}),
				when(s.Maximum != nil, server.Props{Maximum: s.Maximum, ExclusiveMaximum: s.ExclusiveMaximum}),
				when(s.Type == "integer" && s.Format == "int32" ||
					s.Type == "number" && s.Format == "float", server.Props{Type: s.Type, Format: s.Format}))
		},
		describe: describeBound,
		follows: func(old *server.Schema, have, want example.Limits, _ *server.Props) bool {
			if !old.Admits("number") {
				low, high := have.Integers()
				have.Low, have.High = example.Bound{Value: low}, example.Bound{Value: high}
			}
			within := func(inner, outer example.Bound, sign float64) bool {
				return sign*inner.Value < sign*outer.Value || inner.Value == outer.Value && (inner.Open || !outer.Open)
			}
			return within(have.Low, want.Low, -1) && within(have.High, want.High, 1)
		},
	},
	{
		about: "integer",
		take: func(s *server.Props) []server.Props {
			return when(s.MultipleOf != nil, server.Props{MultipleOf: s.MultipleOf})
		},
		describe: func(s *server.Props) string { return fmt.Sprint("be a multiple of ", *s.MultipleOf) },
		follows: func(old *server.Schema, have, _ example.Limits, s *server.Props) bool {
			if !old.Admits("number") {
				have.MultipleOf = append(have.MultipleOf, 1)
			}
			// The server compares fractions with a tolerance, so only whole factors prove anything.
			return slices.ContainsFunc(have.MultipleOf, func(factor float64) bool {
				return math.Mod(*s.MultipleOf, 1) == 0 && math.Mod(factor, *s.MultipleOf) == 0
			})
		},
	},
	{
		about: "integer",
		take: func(s *server.Props) []server.Props {
			misfit := slices.ContainsFunc([]*float64{s.Minimum, s.Maximum, s.MultipleOf}, func(n *float64) bool {
				return n != nil && (*n != math.Trunc(*n) || s.Format == "int32" && *n != float64(int32(*n)))
			})
			return when(s.Type == "integer" && misfit, server.Props{
				Type: s.Type, Format: s.Format, Minimum: s.Minimum, Maximum: s.Maximum, MultipleOf: s.MultipleOf,
			})
		},
		describe: func(*server.Props) string {
			return "meet a bound that is not of its own type and format, which no value does"
		},
		follows: neverFollows,
	},
	{
		about: "array",
		take: func(s *server.Props) []server.Props {
			return slices.Concat(when(s.MinItems != nil, server.Props{MinItems: s.MinItems}),
				when(s.MaxItems != nil, server.Props{MaxItems: s.MaxItems}))
		},
		describe: func(s *server.Props) string { return describeSize(s.MinItems, s.MaxItems, "item") },
		follows: func(old *server.Schema, have, want example.Limits, _ *server.Props) bool {
			if old.Inner() != nil && listType(old.Props) == "set" {
				if values, few := example.All(old.Inner()); few {
					have.Items.Max = min(have.Items.Max, len(values))
				}
			}
			return have.Items.Min >= want.Items.Min && have.Items.Max <= want.Items.Max
		},
	},
	{
		about: "array",
		take: func(s *server.Props) []server.Props {
			return when(listType(s) != "atomic", server.Props{
				XListType: s.XListType, XListMapKeys: slices.Sorted(slices.Values(s.XListMapKeys)),
			})
		},
		describe: func(s *server.Props) string {
			if len(s.XListMapKeys) == 0 {
				return "have no two equal items"
			}
			return "have no two items with the same " + strings.Join(s.XListMapKeys, " and ")
		},
		follows: func(old *server.Schema, have, _ example.Limits, s *server.Props) bool {
			keptKeys := !slices.ContainsFunc(old.XListMapKeys, func(key string) bool {
				return !slices.Contains(s.XListMapKeys, key)
			})
			return have.Items.Max <= 1 || listType(old.Props) == "map" && (listType(s) == "set" || keptKeys)
		},
	},
	{
		about: "object",
		take: func(s *server.Props) []server.Props {
			return slices.Concat(when(s.MinProperties != nil, server.Props{MinProperties: s.MinProperties}),
				when(s.MaxProperties != nil, server.Props{MaxProperties: s.MaxProperties}))
		},
		describe: func(s *server.Props) string { return describeSize(s.MinProperties, s.MaxProperties, "member") },
		follows: func(old *server.Schema, have, want example.Limits, _ *server.Props) bool {
			if unnamed(old) == nil && !old.Resource {
				have.Properties.Max = min(have.Properties.Max, len(old.Properties))
			}
			alwaysSet := slices.DeleteFunc(old.Names(), func(name string) bool {
				return !old.Requires(name) && old.Member(name).Default == nil
			})
			return max(have.Properties.Min, len(alwaysSet)) >= want.Properties.Min &&
				have.Properties.Max <= want.Properties.Max
		},
	},
	{
		about: "object",
		take: func(s *server.Props) []server.Props {
			return when(s.XEmbeddedResource, server.Props{XEmbeddedResource: true})
		},
		describe: func(*server.Props) string { return "have apiVersion, kind and valid metadata" },
		follows:  neverFollows,
	},
}

func neverFollows(*server.Schema, example.Limits, example.Limits, *server.Props) bool { return false }

func isEmpty(set example.Text) bool {
	_, outcome := set.Find()
	return outcome == example.None
}

func listType(s *server.Props) string { return *cmp.Or(s.XListType, new("atomic")) }

func describeSize(least, most *int64, unit string) string {
	if least != nil {
		return "have at least " + finding.Count(int(*least), unit)
	}
	return "have at most " + finding.Count(int(*most), unit)
}

func describeBound(s *server.Props) string {
	switch {
	case s.Minimum != nil:
		return "be " + map[bool]string{false: "at least ", true: "more than "}[s.ExclusiveMinimum] +
			server.JSON(*s.Minimum)
	case s.Maximum != nil:
		return "be " + map[bool]string{false: "at most ", true: "less than "}[s.ExclusiveMaximum] +
			server.JSON(*s.Maximum)
	}
	return "fit the format " + s.Format
}

func shorten(text string) string {
	return finding.Shorten(strings.Join(strings.Fields(text), " "), 160)
}

// constraintsOf takes a schema apart.
func constraintsOf(s *server.Schema) (all []*constraint) {
	add := func(k *keyword, props server.Props) {
		all = append(all, &constraint{keyword: k, props: &props, schema: sync.OnceValue(func() *server.Schema {
			alone := props
			alone.XPreserveUnknownFields, alone.Nullable = new(true), true
			return server.Must(&alone)
		})})
	}
	for i, facet := range server.Facets(s.Props) {
		if reflect.DeepEqual(*facet, server.Replicas) {
			add(replicasKeyword, *facet)
			continue
		}
		for _, k := range keywords {
			for _, props := range k.take(facet) {
				add(k, props)
			}
		}
		if i > 0 && (len(facet.Properties) > 0 || facet.Items != nil) {
			add(logicKeyword, server.Props{AllOf: []server.Props{{Properties: facet.Properties, Items: facet.Items}}})
		}
	}
	for _, rule := range s.Rules() {
		all = append(all, &constraint{rule: rule})
	}
	return all
}

func (c *constraint) same(other *constraint) bool {
	if c.rule != nil && other.rule != nil {
		return c.rule.Same(other.rule)
	}
	return reflect.DeepEqual(c.props, other.props)
}

// refuses takes a value that has been pruned and defaulted.
func (c *constraint) refuses(v server.Value) bool {
	if c.rule != nil {
		return c.rule.Check(v, nil) != nil
	}
	return c.schema().Create(v).Errors != nil
}

func (c *constraint) describe() string {
	if c.rule != nil {
		return "meet the rule " + shorten(c.rule.Rule)
	}
	return c.keyword.describe(c.props)
}

// tiesPlaces reports whether it takes a search over several places to break the constraint.
func (c *constraint) tiesPlaces() bool { return c.rule != nil || c.keyword == logicKeyword }

func (c *constraint) mentions() server.Mentions {
	switch {
	case c.rule != nil:
		return c.rule.Mentions
	case c.keyword == logicKeyword, c.keyword == requiredKeyword:
		return example.Mentioned(&server.Props{AllOf: []server.Props{*c.props}})
	}
	m := example.Thresholds(c.props)
	if m.Reads = []server.Read{{}}; len(c.props.Enum) > 0 {
		m.Patterns = append(m.Patterns, example.Exactly(m.Constants))
	}
	return m
}
