package example

import (
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Limits are a schema's bounds, with those of its allOf taken in.
type Limits struct {
	Low, High         Bound
	MultipleOf        []float64
	Text              Text
	Items, Properties Range
	Enum              []server.Value // nil if there is none
	Required          []string
}

// Bound is one end of an interval of numbers. It is infinite where the schema has none.
type Bound struct {
	Value float64
	Open  bool
}

// Range is an interval of sizes, both ends included.
type Range struct{ Min, Max int }

func (r *Range) narrow(least, most *int64) {
	if least != nil {
		r.Min = max(r.Min, int(*least))
	}
	if most != nil {
		r.Max = min(r.Max, int(*most))
	}
}

// LimitsOf returns the limits of a schema.
func LimitsOf(s *server.Props) Limits {
	length := Range{Max: math.MaxInt}
	l := Limits{Low: Bound{Value: math.Inf(-1)}, High: Bound{Value: math.Inf(1)}, Items: length, Properties: length}
	if most, narrow := map[string]float64{"integer int32": math.MaxInt32,
		"number float": math.MaxFloat32}[s.Type+" "+s.Format]; narrow {
		l.Low.Value, l.High.Value = -most-1, most
	}
	for _, f := range server.Facets(s) {
		if f.Minimum != nil && (*f.Minimum > l.Low.Value || *f.Minimum == l.Low.Value && f.ExclusiveMinimum) {
			l.Low = Bound{*f.Minimum, f.ExclusiveMinimum}
		}
		if f.Maximum != nil && (*f.Maximum < l.High.Value || *f.Maximum == l.High.Value && f.ExclusiveMaximum) {
			l.High = Bound{*f.Maximum, f.ExclusiveMaximum}
		}
		if f.MultipleOf != nil && *f.MultipleOf > 0 {
			l.MultipleOf = append(l.MultipleOf, *f.MultipleOf)
		}
		if f.Pattern != "" {
			l.Text.Match = append(l.Text.Match, f.Pattern)
		}
		if l.Enum == nil {
			for _, e := range f.Enum {
				l.Enum = append(l.Enum, server.Decode(e.Raw))
			}
		}
		length.narrow(f.MinLength, f.MaxLength)
		l.Items.narrow(f.MinItems, f.MaxItems)
		l.Properties.narrow(f.MinProperties, f.MaxProperties)
		l.Required = append(l.Required, f.Required...)
	}
	l.Text.Min, l.Text.Max = length.Min, length.Max
	return l
}

// Integers returns the least and greatest whole number within the bounds.
func (l Limits) Integers() (low, high float64) {
	low, high = math.Ceil(l.Low.Value), math.Floor(l.High.Value)
	if l.Low.Open && low == l.Low.Value {
		low++
	}
	if l.High.Open && high == l.High.Value {
		high--
	}
	return low, high
}

// maxListed is the most values that All returns.
const maxListed = 300

// All returns every value that a schema allows, if there are few.
func All(s *server.Schema) (all []server.Value, few bool) {
	l := LimitsOf(s.Props)
	switch low, high := l.Integers(); {
	case l.Enum != nil:
		all = l.Enum
	case s.Type == "boolean":
		all = []server.Value{true, false}
	case s.Type == "integer" && high-low < maxListed && math.Abs(low) < 1<<53:
		// The server rounds a bound toward zero before it compares an integer with it.
		for n := int64(low) - 1; n <= int64(high)+1; n++ {
			all = append(all, n)
		}
	default:
		return nil, false
	}
	return slices.DeleteFunc(append(all, nil), func(v server.Value) bool { return !Legal(s, v) }), true
}

// Legal reports whether the server takes a value and discards nothing of it.
func Legal(s *server.Schema, v server.Value) bool {
	verdict := s.Create(v)
	return verdict.Errors == nil && !verdict.Pruned && (v != nil || s.Nullable)
}

// Mentioned returns what a schema's anyOf, oneOf, not and allOf look at below it, and their constants.
func Mentioned(s *server.Props) (m server.Mentions) {
	var visit func(branch *server.Props, at server.Path)
	visit = func(branch *server.Props, at server.Path) {
		for _, name := range branch.Required {
			m.Reads = append(m.Reads, server.Read{Path: at.With(server.Step{Name: name}), Presence: true})
		}
		own := *branch
		own.Required, own.Properties, own.AllOf, own.AnyOf, own.OneOf, own.Not, own.Description = nil, nil, nil, nil,
			nil, nil, ""
		if !reflect.ValueOf(own).IsZero() {
			m.Reads = append(m.Reads, server.Read{Path: at})
			m.Add(Thresholds(&own))
		}
		for _, name := range slices.Sorted(maps.Keys(branch.Properties)) {
			visit(new(branch.Properties[name]), at.With(server.Step{Name: name}))
		}
		if branch.Items != nil && branch.Items.Schema != nil {
			visit(branch.Items.Schema, at.With(server.Item))
		}
		for _, inner := range branches(branch) {
			visit(&inner, at)
		}
	}
	for _, branch := range branches(s) {
		visit(&branch, nil)
	}
	return m
}

func branches(s *server.Props) []server.Props {
	all := slices.Concat(s.AllOf, s.AnyOf, s.OneOf)
	if s.Not != nil {
		all = append(all, *s.Not)
	}
	return all
}

// Thresholds returns the constants at which a schema's own keywords change their answer.
func Thresholds(s *server.Props) server.Mentions {
	l := LimitsOf(s)
	m := server.Mentions{Constants: l.Enum, Patterns: l.Text.Match}
	for _, n := range append(l.MultipleOf, l.Low.Value, l.High.Value) {
		if !math.IsInf(n, 0) {
			m.Constants = append(m.Constants, number(n))
		}
	}
	if s.Format == "float" {
		m.Constants = append(m.Constants, 1e39) // the nearest that does not round to a float
	}
	for _, size := range []*int64{s.MinLength, s.MaxLength, s.MinItems, s.MaxItems, s.MinProperties, s.MaxProperties} {
		if size != nil {
			m.Constants = append(m.Constants, *size)
		}
	}
	return m
}

// number returns a number as the server would hold it.
func number(n float64) server.Value {
	if n == math.Trunc(n) && math.Abs(n) < math.MaxInt64 {
		return int64(n)
	}
	return n
}
