package fieldtree

import (
	"encoding/json"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nilsafe/nilsafe/internal/crd/example"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// gaps are values that a type's usual schema admits and the type cannot decode.
type gaps struct {
	usual []any // someone may well type these
	odd   []any
}

const tooLarge = int64(999_999_999_999_999)

var (
	timeGaps  = gaps{[]any{"2020-01-01"}, []any{"2020-01-01t00:00:00z"}}
	int32Gaps = gaps{odd: []any{tooLarge, -tooLarge}}

	gapsByType = map[reflect.Type]gaps{
		reflect.TypeFor[metav1.Duration]():    {usual: []any{"1d", "9999999h"}},
		reflect.TypeFor[metav1.Time]():        timeGaps,
		reflect.TypeFor[time.Time]():          timeGaps,
		reflect.TypeFor[metav1.MicroTime]():   {[]any{"2020-01-01T00:00:00Z", "2020-01-01"}, timeGaps.odd},
		reflect.TypeFor[resource.Quantity]():  {[]any{"1GB"}, []any{"1e1.5"}},
		reflect.TypeFor[intstr.IntOrString](): int32Gaps,
		reflect.TypeFor[json.Number]():        {usual: []any{"a"}},
	}
	gapsByKind = map[reflect.Kind]gaps{
		reflect.Int8:    {usual: []any{int64(128), int64(-129)}},
		reflect.Int16:   {usual: []any{int64(32768), int64(-32769)}},
		reflect.Int32:   int32Gaps,
		reflect.Uint8:   {usual: []any{int64(-1), int64(256)}},
		reflect.Uint16:  {usual: []any{int64(-1), int64(65536)}},
		reflect.Uint32:  {[]any{int64(-1)}, []any{tooLarge}},
		reflect.Uint64:  {usual: []any{int64(-1)}},
		reflect.Uint:    {usual: []any{int64(-1)}},
		reflect.Float32: {odd: []any{1e39, -1e39}},
	}
)

// A Misfit is a value that the schema admits at a node, and that its Go type may not decode.
type Misfit struct {
	Value     any
	Odd       bool // nobody would type it
	WrongType bool // it, or a part of it, is of a JSON type that the Go type does not take
}

// Misfits returns what the Go type refuses when it is asked by itself, the likeliest first.
func (n *Node) Misfits() (all []Misfit) {
	if !n.Described || n.Type == nil || n.Parent == nil || n.InMetadata {
		return nil
	}
	add := func(like Misfit, values ...any) {
		for _, like.Value = range values {
			if n.Schema.MayStore(like.Value) && n.DecodeError(like.Value) != nil {
				all = append(all, like)
			}
		}
	}
	known, isKnown := gapsByType[n.Type]
	switch {
	case isKnown:
	case n.OwnEncoding && n.Form == Leaf && !n.FreeForm:
		known.usual = append(n.fromSchema(), "1d")
	case gotype.IsBytes(n.Type) && n.Schema.Type == "array":
		known.usual = []any{[]any{int64(-1)}}
	case gotype.IsBytes(n.Type):
		known.usual = []any{"a"}
	default:
		known = gapsByKind[n.Type.Kind()]
	}
	add(Misfit{}, known.usual...)
	add(Misfit{WrongType: true}, n.ofOtherTypes()...)
	add(Misfit{Odd: true}, known.odd...)
	if len(all) == 0 && (known.usual != nil || known.odd != nil) {
		add(Misfit{Odd: known.usual == nil}, n.nearLimits()...)
	}
	return all
}

// ofOtherTypes returns the values to try where the schema does not hold the value, or a part of it, to its Go type.
func (n *Node) ofOtherTypes() (all []any) {
	s, t := n.Schema, n.Type
	if s.PreserveUnknown && !n.OwnEncoding {
		all = n.wrongParts(3)
	}
	if t.Kind() == reflect.Map && gotype.JSONType(t.Key()) == "integer" && n.Elem != nil && len(n.Elem.Ordinary) > 0 {
		all = append(all, map[string]any{"a": n.Elem.Ordinary[0]})
	}
	readsText := n.OwnEncoding && (s.Type == "string" || s.IntOrString)
	if s.Type != gotype.JSONType(t) && !readsText || n.Field != nil && n.Field.Quoted {
		all = append(all, "a", int64(1), 1.5)
	}
	return all
}

// wrongParts returns objects or lists with one part of the wrong type, where the schema does not describe that part.
func (n *Node) wrongParts(depth int) (all []any) {
	const enough = 8
	if depth == 0 || n.OwnEncoding || n.Type == objectMeta {
		return nil
	}
	for _, c := range n.Children() {
		if c.Described || c.Type == nil || c.IsTypeMeta || len(all) >= enough {
			continue
		}
		for _, v := range append(c.wrongParts(depth-1), int64(0), "a") {
			if n.Form == List {
				all = append(all, []any{v})
			} else {
				all = append(all, n.withRequired(map[string]any{c.Name(): v}))
			}
		}
	}
	return all
}

// withRequired adds the required scalars to an object.
func (n *Node) withRequired(object map[string]any) map[string]any {
	for _, f := range n.Fields {
		if f.Required && len(f.Ordinary) > 0 && object[f.Name()] == nil {
			object[f.Name()] = f.Ordinary[0]
		}
	}
	return object
}

var digits = regexp.MustCompile(`[0-9]+`)

// nearLimits returns what the schema's own pattern and bounds suggest, and the same with too many digits.
func (n *Node) nearLimits() (all []any) {
	for _, typ := range n.scalarTypes() {
		if typ != "string" {
			for _, bound := range []*float64{n.Schema.Minimum, n.Schema.Maximum} {
				if bound != nil && math.Abs(*bound) < 1<<62 {
					all = append(all, int64(*bound), int64(*bound)-1, int64(*bound)+1)
				}
			}
		} else if n.Schema.Pattern != "" || n.Schema.MaxLength != nil || n.Schema.AllOf != nil {
			all = slices.Concat(all, example.Ordinary(n.Schema, typ, 3), example.Edges(n.Schema, typ))
		}
	}
	for _, v := range all {
		if text, ok := v.(string); ok && digits.MatchString(text) {
			all = append(all, digits.ReplaceAllLiteralString(text, strings.Repeat("9", 21)))
		}
	}
	return all
}
