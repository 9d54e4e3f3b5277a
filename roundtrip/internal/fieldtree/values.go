package fieldtree

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/crd/example"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
)

// MaxCount bounds the minItems and minProperties that documents are built to meet.
const MaxCount = 1024

// wellKnown has values for the common types that accept few strings. The later
// ones are in spellings that the type changes.
var wellKnown = map[reflect.Type][]any{
	reflect.TypeFor[metav1.Duration](): {"1s", "2s", "1m30s", "1.5s", "0s", "1h"},
	reflect.TypeFor[metav1.Time](): {"2001-02-03T04:05:06Z", "2002-02-03T04:05:06Z",
		"2003-02-03T04:05:06+02:00"},
	reflect.TypeFor[metav1.MicroTime]():   {"2001-02-03T04:05:06.000007Z", "2002-02-03T04:05:06.000007Z"},
	reflect.TypeFor[time.Time]():          {"2001-02-03T04:05:06Z", "2002-02-03T04:05:06Z"},
	reflect.TypeFor[resource.Quantity]():  {"1", "2Gi", "500m", "0", "1000m"},
	reflect.TypeFor[intstr.IntOrString](): {int64(1), int64(2), "50%", "7", int64(0), ""},
	reflect.TypeFor[json.Number]():        {int64(1), int64(2), 1.5, int64(0)},
}

// anyValues are tried on free-form fields.
var anyValues = []any{
	map[string]any{"a": "b"},
	map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"a": "c"}},
	map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{
		"false": false, "zero": int64(0), "text": "", "list": []any{}, "map": map[string]any{}, "null": nil,
		"big": int64(1<<53 + 1), "half": 0.5,
	}},
	"a", "b", int64(1), int64(1<<53 + 1), true, []any{"a"},
}

// freeValues returns anyValues, each object with the members that the schema requires.
func (n *Node) freeValues() []any {
	values := slices.Clone(anyValues)
	for i, v := range values {
		if object, isObject := v.(map[string]any); isObject {
			if whole, ok := example.Complete(n.Schema, object, nil, func(string) []any { return []any{"a"} }); ok {
				values[i] = whole
			}
		}
	}
	return values
}

var zeros = []any{false, int64(0), "", []any{}, map[string]any{}}

// growLeaf chooses the values of a node that is tried as a whole.
func (b builder) growLeaf(n *Node) {
	t := n.Type
	schemaIsScalar := n.Schema.IntOrString || !slices.Contains([]string{"", "object", "array"}, n.Schema.Type)
	switch {
	case b.samples[t] != nil:
		n.FromSamples = true
		if n.take(b.samples[t], true); len(n.Trials) == 0 {
			b.Skipped = append(b.Skipped, Skip{"Samples that the schema forbids", n.Path})
			n.takeFromOwnEncoding()
		}
	case wellKnown[t] != nil:
		n.take(wellKnown[t], false)
		if n.take(n.Schema.Enum, true); len(n.Ordinary) == 0 {
			n.take(n.fromSchema(), false)
		}
	case t == nil && schemaIsScalar:
		n.takeScalars()
	case t == nil:
		n.FreeForm = true
		n.take(slices.Concat(n.Schema.Enum, n.freeValues(), zeros), false)
	case n.OwnEncoding && !encodesAsItsKind(t):
		n.takeFromOwnEncoding()
	case n.Field != nil && n.Field.Quoted && n.Schema.Type != gotype.JSONType(t):
		for i := range 3 {
			if wire, err := gotype.Sample(t, (i+1)%3); err == nil && n.Schema.Allows(jsontree.Text(wire)) {
				n.keep(jsontree.Text(wire), true)
			}
		}
	case gotype.IsBytes(t) && (n.Schema.Type == "string" || n.Schema.Type == ""):
		n.take([]any{"YQ==", "Yg==", "AP/+"}, false)
		if len(n.Ordinary) == 0 {
			n.take(n.fromSchema(), false)
		}
	default:
		n.takeScalars()
	}
	if n.OwnEncoding {
		n.GoZero, _ = gotype.Sample(t, 0)
	}
	if len(n.Trials) > 0 {
		return
	}
	// The type accepts nothing that the schema allows: let the first such value fail.
	if n.Described && (!n.OwnEncoding || wellKnown[t] != nil) {
		n.take(slices.Concat(n.fromSchema(), zeros), true)
		n.Trials = n.Trials[:min(1, len(n.Trials))]
	} else if n.OwnEncoding {
		b.Problems = append(b.Problems, fmt.Errorf("%s: %s has its own encoding and accepts no value that was "+
			"tried; give some with Samples[%s](...)",
			n.Path.Pattern(), t, t))
	}
}

// take adds the candidates that the schema allows. One that the Go type refuses
// is added, as a value that will fail, only if insist is true.
func (n *Node) take(candidates []any, insist bool) {
	for _, v := range candidates {
		if v == nil && !n.Schema.Nullable || jsontree.Contains(n.Trials, v) || !n.Schema.Allows(v) {
			continue
		}
		if err := n.DecodeError(v); err == nil || insist || safely.IsPanic(err) {
			n.keep(v, err == nil)
		}
	}
}

func (n *Node) keep(v any, decodes bool) {
	n.Trials = append(n.Trials, v)
	if decodes && !jsontree.IsZero(v) && !jsontree.Contains(n.Ordinary, v) {
		n.Ordinary = append(n.Ordinary, v)
	}
}

// DecodeError returns why the Go type refuses v, or nil.
func (n *Node) DecodeError(v any) error {
	if n.Type == nil {
		return nil
	}
	if _, text := v.(string); text && n.Type.Kind() == reflect.String && !n.OwnEncoding {
		return nil
	}
	_, err := gotype.Decode(n.Type, v)
	return err
}

// scalarTypes returns the JSON types of the scalars to make for n.
func (n *Node) scalarTypes() []string {
	switch {
	case n.Schema.IntOrString:
		return []string{"integer", "string"}
	case n.Schema.Type != "":
		return []string{n.Schema.Type}
	case n.Type != nil && (!n.OwnEncoding || encodesAsItsKind(n.Type)):
		return []string{gotype.JSONType(n.Type)}
	}
	return []string{"string", "integer"}
}

// wanted returns how many different values the lists above n may need.
func (n *Node) wanted() int {
	want := int64(3)
	for a := n.Parent; a != nil; a = a.Parent {
		want = max(want, ptr.Deref(a.Schema.MinItems, 0)+1)
	}
	return int(min(want, MaxCount))
}

func (n *Node) fromSchema() []any {
	var out []any
	for _, typ := range n.scalarTypes() {
		out = slices.Concat(out, example.Ordinary(n.Schema, typ, n.wanted()), example.Edges(n.Schema, typ))
	}
	return out
}

// takeScalars tries one ordinary value, the edges and the zero.
func (n *Node) takeScalars() {
	s := n.Schema
	for _, typ := range n.scalarTypes() {
		if typ == "object" || typ == "array" || typ == "" {
			return
		}
		ordinary := example.Ordinary(s, typ, n.wanted())
		// A value that equals the default could be lost unseen.
		if len(ordinary) > 1 && jsontree.Equal(ordinary[0], s.Default) {
			ordinary = append(ordinary[1:], ordinary[0])
		}
		tried := len(n.Trials)
		n.take(ordinary, false)
		n.Trials = n.Trials[:min(tried+1, len(n.Trials))]
		if len(n.Trials) == tried && n.Described && !n.OwnEncoding {
			n.take(ordinary[:min(1, len(ordinary))], true)
			continue
		}
		mayRound := n.Type != nil && n.Type.Kind() == reflect.Float32 && s.Format != "double"
		for _, v := range append(example.Edges(s, typ), n.typeLimit()...) {
			if !mayRound || fitsFloat32(v) || jsontree.Contains(s.Enum, v) {
				n.take([]any{v}, n.promises(v))
			}
		}
		zero := map[string]any{"boolean": false, "integer": int64(0), "number": int64(0), "string": ""}[typ]
		n.take([]any{zero}, n.promises(zero))
	}
}

// promises reports whether the schema says in so many words that the Go type
// must take v. A bare "type: integer" is not held against an int32.
func (n *Node) promises(v any) bool {
	s := n.Schema
	if jsontree.Contains(s.Enum, v) || n.OwnEncoding || !n.Described || n.Type == nil {
		return jsontree.Contains(s.Enum, v)
	}
	i, ok := v.(int64)
	atBound := s.Maximum != nil && float64(i) >= *s.Maximum-1 || s.Minimum != nil && float64(i) <= *s.Minimum+1
	return !ok || atBound || s.Format == "int64" && reflect.Zero(n.Type).CanInt()
}

// typeLimit returns the greatest value of an integer type narrower than 64 bits.
func (n *Node) typeLimit() []any {
	if n.Type == nil || gotype.JSONType(n.Type) != "integer" || n.Type.Bits() == 64 {
		return nil
	}
	if reflect.Zero(n.Type).CanInt() {
		return []any{int64(1)<<(n.Type.Bits()-1) - 1}
	}
	return []any{int64(1)<<n.Type.Bits() - 1}
}

func fitsFloat32(v any) bool {
	if i, ok := v.(int64); ok {
		return math.Abs(float64(i)) <= 1<<24
	}
	f, _ := v.(float64)
	return float64(float32(f)) == f
}

// encodesAsItsKind reports whether a scalar type with its own encoding keeps to
// its JSON type, unlike an integer that is written as a name.
func encodesAsItsKind(t reflect.Type) bool {
	typ := gotype.JSONType(t)
	if typ == "object" || typ == "array" || t.Kind() == reflect.Slice {
		return false
	}
	wire, err := gotype.Sample(t, 1)
	return err != nil || wire == nil || (&crd.Schema{Type: typ}).Allows(wire)
}

// takeFromOwnEncoding finds values for a type that hides its wire form. Many
// such types accept nonsense and make something of it, which is no fault; so a
// guess is used only if it comes back as it is, or if nothing else is known.
func (n *Node) takeFromOwnEncoding() {
	s := n.Schema
	n.take(s.Enum, true)
	if s.Pattern != "" || s.Format != "" || s.Type == "integer" || s.Type == "number" || s.Type == "boolean" {
		n.take(n.fromSchema(), false)
	}
	for _, i := range []int{1, 2, 0} {
		if wire, err := gotype.Sample(n.Type, i); err == nil && wire != nil {
			n.take([]any{wire}, false)
		}
	}
	guesses := slices.Concat(n.freeValues(),
		[]any{"1s", "1", "1.0.0", "192.0.2.1", "192.0.2.0/24", "2001-02-03", "2001-02-03T04:05:06Z"})
	for i, v := range guesses {
		if i >= len(anyValues) && len(n.Ordinary) > 1 {
			break
		}
		if out, err := gotype.Recode(n.Type, v); err == nil && jsontree.Equal(out, v) {
			n.take([]any{v}, false)
			n.FreeForm = n.FreeForm || i == 0
		}
	}
	if n.FreeForm {
		n.take(guesses[:3], false)
	}
	if len(n.Ordinary) == 0 {
		n.take(slices.Concat(n.fromSchema(), guesses), false)
	}
	for _, zero := range zeros {
		if out, _ := gotype.Recode(n.Type, zero); zero == "" && !jsontree.IsZero(out) {
			continue
		}
		if slices.ContainsFunc(n.Ordinary, func(v any) bool { return reflect.TypeOf(v) == reflect.TypeOf(zero) }) {
			n.take([]any{zero}, false)
		}
	}
}

// IsVariation reports whether v is just another non-zero value of a plain scalar,
// after the first that is tried.
func (n *Node) IsVariation(v any) bool {
	isPlainScalar := n.Form == Leaf && n.Type != nil && !n.OwnEncoding && !n.Parent.OwnEncoding
	return isPlainScalar && !jsontree.IsZero(v) && jsontree.Contains(n.Trials, v) && !jsontree.Equal(v, n.Trials[0])
}
