package model

import (
	"go/types"
	"math"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Gaps are the values that a type's usual schema admits and the type cannot decode.
type Gaps struct {
	Usual []server.Value // someone may well type these
	Odd   []server.Value
	// Closed holds the pattern or bounds that keep them all out. It is nil if there are no gaps.
	Closed *server.Props
}

func between(least, most float64) *server.Props {
	return &server.Props{Minimum: &least, Maximum: &most}
}

const tooLarge = int64(999_999_999_999_999)

var numberGaps = map[types.BasicKind]Gaps{
	types.Int8:    {Usual: []server.Value{int64(128), int64(-129)}, Closed: between(math.MinInt8, math.MaxInt8)},
	types.Int16:   {Usual: []server.Value{int64(32768), int64(-32769)}, Closed: between(math.MinInt16, math.MaxInt16)},
	types.Int32:   {Odd: []server.Value{tooLarge, -tooLarge}, Closed: between(math.MinInt32, math.MaxInt32)},
	types.Uint8:   {Usual: []server.Value{int64(-1), int64(256)}, Closed: between(0, math.MaxUint8)},
	types.Uint16:  {Usual: []server.Value{int64(-1), int64(65536)}, Closed: between(0, math.MaxUint16)},
	types.Uint32:  {Usual: []server.Value{int64(-1)}, Odd: []server.Value{tooLarge}, Closed: between(0, math.MaxUint32)},
	types.Uint64:  {Usual: []server.Value{int64(-1)}, Closed: &server.Props{Minimum: new(0.0)}},
	types.Uint:    {Usual: []server.Value{int64(-1)}, Closed: &server.Props{Minimum: new(0.0)}},
	types.Float32: {Odd: []server.Value{1e39, -1e39}, Closed: between(-3.4e38, 3.4e38)},
}

// GapsOf returns the gaps of a type that is no pointer.
func GapsOf(t types.Type) Gaps {
	basic, isBasic := t.Underlying().(*types.Basic)
	switch known := KnownType(t); {
	case known != nil:
		return known.Gaps
	case HasMethod(t, "UnmarshalJSON") || HasMethod(t, "UnmarshalText"):
	case isBasic:
		return numberGaps[basic.Kind()]
	case IsBytes(t):
		return Gaps{Usual: []server.Value{"a"}, Closed: &server.Props{Format: "byte"}}
	}
	return Gaps{}
}

// closeGaps tightens a schema until the type decodes all that it admits, wherever it describes the type.
func (a *API) closeGaps(t types.Type, s *server.Props) {
	t = Deref(t)
	if closed := GapsOf(t).Closed; closed != nil {
		tighten(s, closed)
	}
	switch {
	case s.Items != nil && s.Items.Schema != nil && Elem(t) != nil:
		a.closeGaps(Elem(t), s.Items.Schema)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil && Elem(t) != nil:
		a.closeGaps(Elem(t), s.AdditionalProperties.Schema)
	case a.IsObject(t):
		for _, p := range a.Properties(t) {
			if property, described := s.Properties[p.Last().JSON]; described {
				// controller-tools shares the parts of one named type's schema between its uses.
				property = *property.DeepCopy()
				a.closeGaps(p.Last().Type(), &property)
				s.Properties[p.Last().JSON] = property
			}
		}
	}
}

func tighten(s, closed *server.Props) {
	isNumber, isText := s.Type == "integer" || s.Type == "number" || s.XIntOrString, s.Type == "string" || s.XIntOrString
	if len(s.Enum) > 0 {
		return
	}
	// controller-tools gives a uint32 the format int32, under which a server may refuse half of what Go decodes.
	if s.Format == "int32" && closed.Maximum != nil && *closed.Maximum > math.MaxInt32 && (s.Maximum == nil || *s.Maximum > math.MaxInt32) {
		s.Format = "int64"
	}
	if isNumber && closed.Minimum != nil && (s.Minimum == nil || *s.Minimum < *closed.Minimum) {
		s.Minimum, s.ExclusiveMinimum = closed.Minimum, false
	}
	if isNumber && closed.Maximum != nil && (s.Maximum == nil || *s.Maximum > *closed.Maximum) {
		s.Maximum, s.ExclusiveMaximum = closed.Maximum, false
	}
	if isText && s.Format == "" {
		s.Format = closed.Format
	}
	// The server takes a list for a string that has a format. No list has both of these lengths.
	if s.Type == "string" && s.Format != "" {
		s.MinItems, s.MaxItems = new(int64(1)), new(int64(0))
	}
	switch {
	case !isText || closed.Pattern == "" || slices.ContainsFunc(server.Facets(s), func(f *server.Props) bool { return f.Pattern == closed.Pattern }):
	case s.Pattern == "":
		s.Pattern = closed.Pattern
	default:
		s.AllOf = append(s.AllOf, server.Props{Pattern: closed.Pattern})
	}
}
