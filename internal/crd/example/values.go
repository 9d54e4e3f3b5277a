// Package example makes values that a schema allows.
package example

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// maxAlternatives bounds the ways through anyOf and oneOf that are tried.
const maxAlternatives = 256

// alternatives returns the ways to satisfy s: each is s with the branches taken.
func alternatives(s *crd.Schema) [][]*crd.Schema {
	ways := [][]*crd.Schema{{s}}
	choose := func(branches ...*crd.Schema) {
		if len(branches) == 0 {
			return
		}
		var next [][]*crd.Schema
		for _, branch := range branches {
			for _, tail := range alternatives(branch) {
				for _, way := range ways {
					if len(next) < maxAlternatives {
						next = append(next, slices.Concat(way, tail))
					}
				}
			}
		}
		ways = next
	}
	for _, part := range s.AllOf {
		choose(part)
	}
	choose(s.AnyOf...)
	choose(s.OneOf...)
	return ways
}

// flatten gathers the scalar keywords of several schemas. Where two have the
// same one it keeps the tighter or the later, so values made from the result
// still need validating.
func flatten(way []*crd.Schema) *crd.Schema {
	out := &crd.Schema{}
	for _, s := range way {
		out.Type, out.Format = cmp.Or(s.Type, out.Type), cmp.Or(s.Format, out.Format)
		out.Pattern, out.MultipleOf = cmp.Or(s.Pattern, out.Pattern), cmp.Or(s.MultipleOf, out.MultipleOf)
		out.MinLength, out.MaxLength = tighter(s.MinLength, out.MinLength, 1), tighter(s.MaxLength, out.MaxLength, -1)
		out.Minimum, out.Maximum = tighter(s.Minimum, out.Minimum, 1), tighter(s.Maximum, out.Maximum, -1)
		out.Enum = append(out.Enum, s.Enum...)
	}
	return out
}

func tighter[T cmp.Ordered](a, b *T, sign int) *T {
	if a == nil || b != nil && cmp.Compare(*b, *a) == sign {
		return b
	}
	return a
}

// Ordinary returns up to n different, unremarkable, non-zero scalars that s
// allows. The JSON type to use where the schema has none is typ.
func Ordinary(s *crd.Schema, typ string, n int) []any {
	var out []any
	seen := map[any]bool{}
	for _, way := range alternatives(s) {
		flat := flatten(way)
		for v := range ordinary(flat, cmp.Or(flat.Type, typ), n) {
			if isScalar(v) && !jsontree.IsZero(v) && !seen[v] && s.Allows(v) {
				seen[v] = true
				if out = append(out, v); len(out) == n {
					return out
				}
			}
		}
	}
	return out
}

func isScalar(v any) bool {
	switch v.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

func ordinary(s *crd.Schema, typ string, n int) iter.Seq[any] {
	switch {
	case len(s.Enum) > 0:
		return slices.Values(s.Enum)
	case typ == "boolean":
		return slices.Values([]any{true})
	case typ == "integer" || typ == "number":
		return slices.Values(numbers(s, typ, n))
	}
	return texts(s, n)
}

// numbers counts up from 1 and away from each bound, whole numbers first.
func numbers(s *crd.Schema, typ string, n int) []any {
	step := 1.0
	if s.MultipleOf != nil && *s.MultipleOf > 0 {
		step = *s.MultipleOf
	}
	var out []any
	add := func(at func(i float64) float64) {
		for i := range n + 2 {
			if v := number(at(float64(i))); typ == "number" || isInteger(v) {
				out = append(out, v)
			}
		}
	}
	add(func(i float64) float64 { return (i + 1) * step })
	if s.Minimum != nil {
		add(func(i float64) float64 { return (math.Ceil(*s.Minimum/step) + i) * step })
	}
	if s.Maximum != nil {
		add(func(i float64) float64 { return (math.Floor(*s.Maximum/step) - i) * step })
	}
	if s.Minimum != nil && s.Maximum != nil {
		add(func(i float64) float64 { return *s.Minimum + (*s.Maximum-*s.Minimum)/math.Pow(2, i+1) })
	}
	return out
}

func number(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return int64(f)
	}
	return f
}

func isInteger(v any) bool {
	_, ok := v.(int64)
	return ok
}

// Edges returns the non-zero scalars that s allows and that code is most likely
// to mishandle: every value of an enum, the bounds, integers that a narrower
// type or a float64 cannot hold, fractions, and text that needs quoting.
func Edges(s *crd.Schema, typ string) []any {
	var out []any
	add := func(candidates ...any) bool {
		for _, v := range candidates {
			if !jsontree.IsZero(v) && s.Allows(v) {
				if !jsontree.Contains(out, v) {
					out = append(out, v)
				}
				return true
			}
		}
		return false
	}
	for _, way := range alternatives(s) {
		flat := flatten(way)
		switch typ := cmp.Or(flat.Type, typ); {
		case len(flat.Enum) > 0:
			for _, v := range flat.Enum {
				add(v)
			}
		case typ == "string":
			if !add(" Two Words: é<&>,;|= ", " Two Words: é<&> ") {
				add("90s", "Aa")
				add("1500ms")
				for v := range matches(flat, 1, 2, 3) {
					add(v)
				}
			}
		case typ == "integer" || typ == "number":
			if typ == "number" {
				add(1.5, 0.5, -0.5)
				add(1.2345678901234, 0.12345678901234)
			} else {
				add(int64(1<<53 + 1))
				add(int64(1<<32 + 5))
				add(int64(math.MaxInt32))
			}
			add(int64(-1))
			if flat.Minimum != nil {
				add(number(*flat.Minimum), number(*flat.Minimum+1))
			}
			if flat.Maximum != nil {
				add(number(*flat.Maximum), number(*flat.Maximum-1))
			}
		}
	}
	return out
}

// Complete returns a copy of object with what it takes to satisfy the required,
// minProperties, allOf, anyOf and oneOf of s, and whether that worked. Members
// that object has stay as they are. To reach minProperties it draws on spare,
// in order; offer gives the values that a member may take, best first.
func Complete(s *crd.Schema, object map[string]any, spare []string, offer func(name string) []any) (map[string]any, bool) {
	for _, way := range alternatives(s) {
		out := make(map[string]any, len(object)+len(s.Required))
		maps.Copy(out, object)
		add := func(name string) {
			if _, ok := out[name]; !ok {
				if v, ok := pick(s, way, name, offer(name)); ok {
					out[name] = v
				}
			}
		}
		var least int64
		for i, part := range way {
			for _, name := range part.Required {
				if member := s.Member(name); i > 0 || member == nil || member.Default == nil {
					add(name)
				}
			}
			if part.MinProperties != nil {
				least = max(least, *part.MinProperties)
			}
		}
		for i := 0; i < len(spare) && int64(len(out)) < least; i++ {
			add(spare[i])
		}
		if s.Fits(out) {
			return out, true
		}
	}
	return nil, false
}

// pick returns a value for a member that the branches taken allow too.
func pick(s *crd.Schema, way []*crd.Schema, name string, offered []any) (any, bool) {
	narrowed := &crd.Schema{}
	for _, part := range way[1:] {
		if extra := part.Properties[name]; extra != nil {
			narrowed.AllOf = append(narrowed.AllOf, extra)
		}
	}
	for _, v := range offered {
		if len(narrowed.AllOf) == 0 || narrowed.Allows(v) {
			return v, true
		}
	}
	if member := s.Member(name); member != nil && len(narrowed.AllOf) > 0 {
		narrowed.AllOf = append(narrowed.AllOf, member)
		if made := Ordinary(narrowed, "", 1); len(made) > 0 {
			return made[0], true
		}
	}
	return nil, false
}
