package compat

import (
	"maps"
	"math"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// This file proves that no legal object has a value at some path, so that no change there can harm one.
// Each function errs toward "there may be one".

// mayReach reports whether a legal value may have something at the path or, if absent, lack its last step.
func mayReach(s *server.Schema, path server.Path, absent bool) bool {
	for i, step := range path {
		inner := s.At(step)
		// A default is filled in before the object is validated.
		lacks := absent && i == len(path)-1 && (inner == nil || inner.Default == nil)
		switch {
		case step.Into == server.List && example.LimitsOf(s.Props).Items.Max == 0 && !lacks, hasNoValue(s):
			return false
		case step.Into == server.Object && s.Type == "object" && !mayHave(s, map[string]bool{step.Name: !lacks}):
			return false
		case inner == nil || lacks:
			return true
		}
		s = inner
	}
	return s.Nullable || !hasNoValue(s)
}

// hasNoValue reports whether a schema provably allows nothing but, perhaps, null.
func hasNoValue(s *server.Schema) bool {
	if values, few := example.All(s); few {
		return !slices.ContainsFunc(values, func(v server.Value) bool { return v != nil })
	}
	switch l := example.LimitsOf(s.Props); s.Type {
	case "string":
		return s.Format == "" && isEmpty(l.Text) // the server takes a list for a string that has a format
	case "number":
		return l.Low.Value > l.High.Value
	case "array":
		return l.Items.Min > l.Items.Max || l.Items.Min > 0 && s.Inner() != nil && neverSet(s.Inner())
	case "object":
		return !mayHave(s, map[string]bool{})
	}
	return false
}

func neverSet(s *server.Schema) bool { return !s.Nullable && s.Type != "" && hasNoValue(s) }

// mayHave reports whether an object may be legal with these members set or unset. It has the server judge
// each combination of the members that the schema's logic names, and counts the others.
func mayHave(s *server.Schema, given map[string]bool) bool {
	const mostNamed = 8
	l, mentions := example.LimitsOf(s.Props), example.Mentioned(s.Props)
	logic := &server.Props{XPreserveUnknownFields: new(true)}
	isPlain := func(r server.Read) bool { return r.Presence && len(r.Path) == 1 }
	if !slices.ContainsFunc(mentions.Reads, func(r server.Read) bool { return !isPlain(r) }) &&
		len(mentions.Reads) <= mostNamed {
		logic.AllOf, logic.AnyOf, logic.OneOf, logic.Not = s.AllOf, s.AnyOf, s.OneOf, s.Not
	} else {
		mentions.Reads = nil
	}
	if s.Resource || len(mentions.Reads)+len(l.Required) == 0 && l.Properties == (example.Range{Max: math.MaxInt}) {
		return true
	}
	possible := func(name string) bool {
		member := below(s, server.Step{Name: name})
		return member != nil && !neverSet(member)
	}
	certain := func(name string) bool { return slices.Contains(l.Required, name) || s.Properties[name].Default != nil }
	names := slices.Concat(l.Required, slices.Collect(maps.Keys(given)))
	for _, read := range mentions.Reads {
		names = append(names, read.Path[0].Name)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	var others example.Range
	for name := range s.Properties {
		if !slices.Contains(names, name) {
			if others.Max++; certain(name) {
				others.Min++
			}
		}
	}
	if unnamed(s) != nil {
		others.Max = math.MaxInt32
	}
	judge, object := server.Must(logic), map[string]any{}
	var try func(names []string) bool
	try = func(names []string) bool {
		if len(names) == 0 {
			least, most := max(len(object)+others.Min, l.Properties.Min), min(len(object)+others.Max, l.Properties.Max)
			return least <= most && judge.Allows(object)
		}
		name := names[0]
		set, fixed := given[name]
		if (!fixed || !set) && !certain(name) && try(names[1:]) {
			return true
		}
		object[name] = true
		defer delete(object, name)
		return (!fixed || set) && possible(name) && try(names[1:])
	}
	return try(names)
}
