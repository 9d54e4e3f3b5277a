package model

import (
	"go/types"
	"maps"
	"math"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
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
	types.Int8:   {Usual: []server.Value{int64(128), int64(-129)}, Closed: between(math.MinInt8, math.MaxInt8)},
	types.Int16:  {Usual: []server.Value{int64(32768), int64(-32769)}, Closed: between(math.MinInt16, math.MaxInt16)},
	types.Int32:  {Odd: []server.Value{tooLarge, -tooLarge}, Closed: between(math.MinInt32, math.MaxInt32)},
	types.Uint8:  {Usual: []server.Value{int64(-1), int64(256)}, Closed: between(0, math.MaxUint8)},
	types.Uint16: {Usual: []server.Value{int64(-1), int64(65536)}, Closed: between(0, math.MaxUint16)},
	types.Uint32: {
		Usual: []server.Value{int64(-1)}, Odd: []server.Value{tooLarge}, Closed: between(0, math.MaxUint32),
	},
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

// closeGaps returns a schema under which the type decodes what it admits, or nil if s needs no change. With
// all, odd values are kept out too. s stays as it is, since controller-tools shares parts between uses.
func (a *API) closeGaps(t types.Type, s *server.Props, all bool) *server.Props {
	t = Deref(t)
	out := *s
	switch gaps := GapsOf(t); {
	case gaps.Closed != nil:
		if len(s.Enum) > 0 || !all && !gaps.mayWarn(s) {
			return nil
		}
		tighten(&out, gaps.Closed)
		// The server takes a list for a string that has a format. No list has both of these lengths.
		if all && out.Type == "string" && out.Format != "" {
			out.MinItems, out.MaxItems = new(int64(1)), new(int64(0))
		}
		return &out
	case s.Items != nil && s.Items.Schema != nil && Elem(t) != nil:
		if items := a.closeGaps(Elem(t), s.Items.Schema, all); items != nil {
			out.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: items}
			return &out
		}
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil && Elem(t) != nil:
		if values := a.closeGaps(Elem(t), s.AdditionalProperties.Schema, all); values != nil {
			out.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: values}
			return &out
		}
	case a.IsObject(t):
		if closed := a.closeProperties(t, s, all); len(closed) > 0 {
			out.Properties = maps.Clone(s.Properties)
			maps.Copy(out.Properties, closed)
			return &out
		}
	}
	return nil
}

// closeProperties returns the properties of a struct's schema that closeGaps changes.
func (a *API) closeProperties(t types.Type, s *server.Props, all bool) map[string]server.Props {
	closed := map[string]server.Props{}
	for _, p := range a.Properties(t) {
		f := p.Last()
		if property, described := s.Properties[f.JSON]; described && (all || !f.Allows(finding.Undecodable)) {
			if property := a.closeGaps(f.Type(), &property, all); property != nil {
				closed[f.JSON] = *property
			}
		}
	}
	return closed
}

// mayWarn reports whether what the schema leaves of the gaps can be more than a note of check's.
func (g Gaps) mayWarn(props *server.Props) bool {
	if len(g.Usual) == 0 {
		return false
	}
	s, err := server.New(props)
	if err != nil {
		return false // the kind's whole schema fails in the same way
	}
	if allows := s.Unchecked().Allows; slices.ContainsFunc(g.Usual, allows) {
		return true
	} else if slices.ContainsFunc(g.Odd, allows) {
		return false
	}
	if g.Closed.Pattern == "" {
		return true // bounds only ever replace looser ones
	}
	beyond := example.LimitsOf(props).Text
	beyond.Avoid = []string{g.Closed.Pattern}
	_, outcome := beyond.Find()
	return outcome != example.None
}

func tighten(s, closed *server.Props) {
	isNumber, isText := s.Type == "integer" || s.Type == "number" || s.XIntOrString, s.Type == "string" ||
		s.XIntOrString
	// controller-tools gives a uint32 the format int32, under which a server may refuse half of what Go decodes.
	if s.Format == "int32" && closed.Maximum != nil && *closed.Maximum > math.MaxInt32 &&
		(s.Maximum == nil || *s.Maximum > math.MaxInt32) {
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
	switch {
	case !isText || closed.Pattern == "" ||
		slices.ContainsFunc(server.Facets(s), func(f *server.Props) bool { return f.Pattern == closed.Pattern }):
	case s.Pattern == "":
		s.Pattern = closed.Pattern
	default:
		s.AllOf = append(slices.Clip(s.AllOf), server.Props{Pattern: closed.Pattern})
	}
}
