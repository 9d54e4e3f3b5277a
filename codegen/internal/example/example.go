// Package example makes small values that a schema allows.
package example

import (
	"maps"
	"math"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/server"
)

// longest bounds the strings, lists and maps of an example.
const longest = 64

// Value returns a small value that the schema allows, other than a zero where
// it can. Where the constraints are too intricate, it is merely of the right type.
func Value(s *server.Schema) any {
	var candidates []any
	for _, e := range s.Enum {
		candidates = append(candidates, server.Decode(e.Raw))
	}
	switch {
	case len(candidates) > 0:
	case s.Type == "boolean":
		candidates = []any{true}
	case s.Type == "integer" || s.Type == "number" || s.XIntOrString:
		candidates = numbers(s)
	case s.Type == "string":
		candidates = texts(s)
	case s.Type == "array":
		return CompleteList(s, []any{})
	default:
		return CompleteObject(s, map[string]any{}, func(_ string, member *server.Schema) any { return Value(member) })
	}
	i := slices.IndexFunc(candidates, func(v any) bool { return v != "" && s.Allows(v) })
	return candidates[max(i, 0)]
}

func numbers(s *server.Schema) []any {
	values := []float64{1}
	for _, bound := range []*float64{s.MultipleOf, s.Minimum, s.Maximum} {
		if bound != nil {
			values = append(values, math.Ceil(*bound), math.Floor(*bound)+1, math.Ceil(*bound)-1)
		}
	}
	if s.MultipleOf != nil {
		values = values[1:]
	}
	var out []any
	for _, v := range values {
		out = append(out, server.Decode(strconv.AppendFloat(nil, v, 'f', -1, 64)))
	}
	return out
}

func texts(s *server.Schema) []any {
	out := []any{strings.Repeat("a", max(1, atLeast(s.MinLength)))}
	if s.Format != "" {
		out = append(out, "2001-02-03T04:05:06Z", "2001-02-03", "1s", "YQ==", "192.0.2.1", "192.0.2.0/24", "2001:db8::1",
			"https://example.com", "a@example.com", "123e4567-e89b-42d3-a456-426614174000")
	}
	if re, err := syntax.Parse(s.Pattern, syntax.Perl); err == nil && s.Pattern != "" {
		for _, repeats := range []int{0, 1, atLeast(s.MinLength)} {
			out = append(out, matching(re, repeats))
		}
	}
	return out
}

// matching spells a text that matches, taking each repetition so many times.
func matching(re *syntax.Regexp, repeats int) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		for _, r := range "a1A" + string(re.Rune) {
			for pair := range slices.Chunk(re.Rune, 2) {
				if pair[0] <= r && r <= pair[1] {
					return string(r)
				}
			}
		}
	case syntax.OpCapture, syntax.OpAlternate:
		return matching(re.Sub[0], repeats)
	case syntax.OpConcat:
		var text strings.Builder
		for _, sub := range re.Sub {
			text.WriteString(matching(sub, repeats))
		}
		return text.String()
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		n := repeats
		switch {
		case re.Op == syntax.OpPlus:
			n = max(n, 1)
		case re.Op == syntax.OpQuest:
			n = min(n, 1)
		case re.Op == syntax.OpRepeat && re.Max >= 0:
			n = min(n, re.Max)
		}
		return strings.Repeat(matching(re.Sub[0], min(repeats, 1)), max(n, re.Min))
	}
	return ""
}

func atLeast(n *int64) int {
	if n == nil {
		return 0
	}
	return int(max(0, min(*n, longest)))
}

// CompleteList adds items until the list is as long as the schema demands.
func CompleteList(s *server.Schema, items []any) []any {
	if inner := s.Inner(); inner != nil && len(items) < atLeast(s.MinItems) {
		return append(items, slices.Repeat([]any{Value(inner)}, atLeast(s.MinItems)-len(items))...)
	}
	return items
}

// CompleteObject returns the object with the members that the schema demands,
// each as example gives it. One for which it gives nil stays out.
func CompleteObject(s *server.Schema, object map[string]any, example func(name string, member *server.Schema) any) map[string]any {
	add := func(out map[string]any, name string) {
		if _, set := out[name]; set {
			return
		}
		member := s.Member(name)
		if member == nil {
			member = server.Must(&server.Props{Type: "string"})
		}
		if v := example(name, member); v != nil {
			out[name] = v
		}
	}
	base := maps.Clone(object)
	for _, name := range s.Required {
		if s.Properties[name].Default == nil {
			add(base, name)
		}
	}
	for _, branch := range slices.Concat(s.OneOf, s.AnyOf) {
		if s.Allows(base) {
			break
		}
		out := maps.Clone(base)
		for _, name := range branch.Required {
			add(out, name)
		}
		if s.Allows(out) {
			base = out
		}
	}
	if least := atLeast(s.MinProperties); len(base) < least {
		spare := s.Names()
		for i := range least {
			spare = append(spare, "k"+strconv.Itoa(i+1))
		}
		for i := 0; i < len(spare) && len(base) < least; i++ {
			add(base, spare[i])
		}
	}
	return base
}
