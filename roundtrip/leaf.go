package roundtrip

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

	schema "github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// maxCount bounds the minItems and minProperties that documents are built to meet.
const maxCount = 1024

// wellKnown has values for the common types that accept few strings. The later
// ones are in spellings that the type changes.
var wellKnown = map[reflect.Type][]any{
	reflect.TypeFor[metav1.Duration]():    {"1s", "2s", "1m30s", "1.5s", "0s", "1h"},
	reflect.TypeFor[metav1.Time]():        {"2001-02-03T04:05:06Z", "2002-02-03T04:05:06Z", "2003-02-03T04:05:06+02:00"},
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

var zeros = []any{false, int64(0), "", []any{}, map[string]any{}}

// growLeaf chooses the values of a node that is tried as a whole.
func (b builder) growLeaf(n *node) {
	t := n.typ
	switch {
	case b.samples[t] != nil:
		if n.take(b.samples[t], true); len(n.values) == 0 {
			b.skip("Samples that the schema forbids", n.path)
			n.takeFromOwnEncoding()
		}
	case wellKnown[t] != nil:
		n.take(wellKnown[t], false)
		if n.take(n.schema.Enum, true); len(n.plain) == 0 {
			n.take(n.fromSchema(), false)
		}
	case t == nil && n.schema.Type != "object" && n.schema.Type != "array" && (n.schema.Type != "" || n.schema.IntOrString):
		n.takeScalars()
	case t == nil:
		n.freeForm = true
		n.take(slices.Concat(n.schema.Enum, anyValues, zeros), false)
	case n.custom && !encodesAsItsKind(t):
		n.takeFromOwnEncoding()
	case n.field != nil && n.field.Quoted && n.schema.Type != jsonType(t):
		for i := range 3 {
			if wire, err := wireForm(t, (i+1)%3); err == nil && n.schema.Allows(jsontree.Text(wire)) {
				n.keep(jsontree.Text(wire), true)
			}
		}
	case isBytes(t) && (n.schema.Type == "string" || n.schema.Type == ""):
		n.take([]any{"YQ==", "Yg==", "AP/+"}, false)
		if len(n.plain) == 0 {
			n.take(n.fromSchema(), false)
		}
	default:
		n.takeScalars()
	}
	if n.custom {
		n.zero, _ = wireForm(t, 0)
	}
	if len(n.values) > 0 {
		return
	}
	// The type accepts nothing that the schema allows: let the first such value fail.
	if n.described && (!n.custom || wellKnown[t] != nil) {
		n.take(slices.Concat(n.fromSchema(), zeros), true)
		n.values = n.values[:min(1, len(n.values))]
	} else if n.custom {
		b.problems = append(b.problems, fmt.Errorf("%s: %s: %s has its own encoding and accepts no value that was tried; give some with Samples[%s](...)",
			label(b.gvk), n.path.Pattern(), t, t))
	}
}

// take adds the candidates that the schema allows. One that the Go type refuses
// is added, as a value that will fail, only if insist is true.
func (n *node) take(candidates []any, insist bool) {
	for _, v := range candidates {
		if v == nil && !n.schema.Nullable || n.has(v) || !n.schema.Allows(v) {
			continue
		}
		if err := n.refuses(v); err == nil || insist || isPanic(err) {
			n.keep(v, err == nil)
		}
	}
}

func (n *node) has(v any) bool { return contains(n.values, v) }

func contains(values []any, v any) bool {
	return slices.ContainsFunc(values, func(e any) bool { return jsontree.Equal(e, v) })
}

func (n *node) keep(v any, decodes bool) {
	n.values = append(n.values, v)
	if decodes && !jsontree.IsZero(v) && !contains(n.plain, v) {
		n.plain = append(n.plain, v)
	}
}

func (n *node) refuses(v any) error {
	if n.typ == nil {
		return nil
	}
	if _, text := v.(string); text && n.typ.Kind() == reflect.String && !n.custom {
		return nil
	}
	_, err := decodeAs(n.typ, v)
	return err
}

// scalarTypes returns the JSON types of the scalars to make for n.
func (n *node) scalarTypes() []string {
	switch {
	case n.schema.IntOrString:
		return []string{"integer", "string"}
	case n.schema.Type != "":
		return []string{n.schema.Type}
	case n.typ != nil && !n.custom || n.typ != nil && encodesAsItsKind(n.typ):
		return []string{jsonType(n.typ)}
	}
	return []string{"string", "integer"}
}

// wanted returns how many different values the lists above n may need.
func (n *node) wanted() int {
	want := int64(3)
	for a := n.parent; a != nil; a = a.parent {
		want = max(want, ptr.Deref(a.schema.MinItems, 0)+1)
	}
	return int(min(want, maxCount))
}

func (n *node) fromSchema() []any {
	var out []any
	for _, typ := range n.scalarTypes() {
		out = slices.Concat(out, n.schema.Ordinary(typ, n.wanted()), n.schema.Edges(typ))
	}
	return out
}

// takeScalars tries one ordinary value, the edges and the zero.
func (n *node) takeScalars() {
	s := n.schema
	for _, typ := range n.scalarTypes() {
		if typ == "object" || typ == "array" || typ == "" {
			return
		}
		ordinary := s.Ordinary(typ, n.wanted())
		// A value that equals the default could be lost unseen.
		if len(ordinary) > 1 && jsontree.Equal(ordinary[0], s.Default) {
			ordinary = append(ordinary[1:], ordinary[0])
		}
		tried := len(n.values)
		n.take(ordinary, false)
		n.values = n.values[:min(tried+1, len(n.values))]
		if len(n.values) == tried && n.described && !n.custom {
			n.take(ordinary[:min(1, len(ordinary))], true)
			continue
		}
		for _, v := range append(s.Edges(typ), n.typeLimit()...) {
			if n.typ != nil && n.typ.Kind() == reflect.Float32 && s.Format != "double" && !fitsFloat32(v) && !contains(s.Enum, v) {
				continue
			}
			n.take([]any{v}, n.promises(v))
		}
		zero := map[string]any{"boolean": false, "integer": int64(0), "number": int64(0), "string": ""}[typ]
		n.take([]any{zero}, n.promises(zero))
	}
}

// promises reports whether the schema says in so many words that the Go type
// must take v. A bare "type: integer" is not held against an int32.
func (n *node) promises(v any) bool {
	s := n.schema
	if contains(s.Enum, v) || n.custom || !n.described || n.typ == nil {
		return contains(s.Enum, v)
	}
	i, ok := v.(int64)
	return !ok || s.Format == "int64" && reflect.Zero(n.typ).CanInt() ||
		s.Maximum != nil && float64(i) >= *s.Maximum-1 || s.Minimum != nil && float64(i) <= *s.Minimum+1
}

// typeLimit returns the greatest value of an integer type narrower than 64 bits.
func (n *node) typeLimit() []any {
	if n.typ == nil || jsonType(n.typ) != "integer" || n.typ.Bits() == 64 {
		return nil
	}
	if reflect.Zero(n.typ).CanInt() {
		return []any{int64(1)<<(n.typ.Bits()-1) - 1}
	}
	return []any{int64(1)<<n.typ.Bits() - 1}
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
	typ := jsonType(t)
	if typ == "object" || typ == "array" || t.Kind() == reflect.Slice {
		return false
	}
	wire, err := wireForm(t, 1)
	return err != nil || wire == nil || (&schema.Schema{Type: typ}).Allows(wire)
}

// takeFromOwnEncoding finds values for a type that hides its wire form. Many
// such types accept nonsense and make something of it, which is no fault; so a
// guess is used only if it comes back as it is, or if nothing else is known.
func (n *node) takeFromOwnEncoding() {
	s := n.schema
	n.take(s.Enum, true)
	if s.Pattern != "" || s.Format != "" || s.Type == "integer" || s.Type == "number" || s.Type == "boolean" {
		n.take(n.fromSchema(), false)
	}
	for _, i := range []int{1, 2, 0} {
		if wire, err := wireForm(n.typ, i); err == nil && wire != nil {
			n.take([]any{wire}, false)
		}
	}
	guesses := slices.Concat(anyValues, []any{"1s", "1", "1.0.0", "192.0.2.1", "192.0.2.0/24", "2001-02-03", "2001-02-03T04:05:06Z"})
	for i, v := range guesses {
		if i >= len(anyValues) && len(n.plain) > 1 {
			break
		}
		if out, err := recode(n.typ, v); err == nil && jsontree.Equal(out, v) {
			n.take([]any{v}, false)
			n.freeForm = n.freeForm || i == 0
		}
	}
	if n.freeForm {
		n.take(anyValues[:3], false)
	}
	if len(n.plain) == 0 {
		n.take(slices.Concat(n.fromSchema(), guesses), false)
	}
	for _, zero := range zeros {
		if out, _ := recode(n.typ, zero); zero == "" && !jsontree.IsZero(out) {
			continue
		}
		if slices.ContainsFunc(n.plain, func(v any) bool { return reflect.TypeOf(v) == reflect.TypeOf(zero) }) {
			n.take([]any{zero}, false)
		}
	}
}
