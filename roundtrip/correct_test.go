package roundtrip_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nilsafe/nilsafe/roundtrip"
)

type tree struct {
	Value    *int64           `json:"value,omitempty"`
	Next     *tree            `json:"next,omitempty"`
	Children []tree           `json:"children,omitzero"`
	Named    map[string]*tree `json:"named,omitzero"`
}

// maybe tells null from unset.
type maybe[T any] struct {
	value *T
	set   bool
}

func (m maybe[T]) IsZero() bool                 { return !m.set }
func (m maybe[T]) MarshalJSON() ([]byte, error) { return json.Marshal(m.value) }
func (m *maybe[T]) spoil(any)                   { m.value = *clone(&m.value) }

func (m *maybe[T]) UnmarshalJSON(data []byte) error {
	m.set = true
	return json.Unmarshal(data, &m.value)
}

type nest []nest

type level int

var levels = []string{"debug", "info", "error"}

func (l level) MarshalJSON() ([]byte, error) { return json.Marshal(levels[l]) }

// UnmarshalJSON takes what it does not know for debug.
func (l *level) UnmarshalJSON(data []byte) error {
	*l = level(max(0, slices.Index(levels, strings.Trim(string(data), `"`))))
	return nil
}

type union struct {
	Type *string `json:"type,omitempty"`
	A    *string `json:"a,omitempty"`
	B    *int32  `json:"b,omitempty"`
}

const unionProperties = "type: object, properties: {type: {type: string}, a: {type: string}, b: {type: integer}}"

type template struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        *metav1.ObjectMeta `json:"metadata,omitempty"`
	Left            `json:",inline"`
}

// block copies its scalars into one allocation.
type block struct {
	A *int32 `json:"a,omitempty"`
	B *int32 `json:"b,omitempty"`
}

func (b *block) spoil(any) {
	if b.A != nil && b.B != nil {
		both := [2]int32{*b.A, *b.B}
		b.A, b.B = &both[0], &both[1]
	}
}

func TestCorrectShapes(t *testing.T) {
	const open = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	plantBoth[safe[bool]](t, "bool", field("{type: boolean, default: true}"), nil)
	plantBoth[safe[int32]](t, "int32", field(integer), nil)
	plantBoth[safe[uint8]](t, "uint8", field("{type: integer, format: int32}"), nil)
	plantBoth[safe[int64]](t, "int64", field("{type: integer, format: int64}"), nil)
	plantBoth[safe[float32]](t, "float32", field("{type: number}"), nil)
	plantBoth[safe[float64]](t, "float64", field("{type: number, minimum: 0, maximum: 1, exclusiveMaximum: true}"), nil)
	plantBoth[omitEmpty[[]byte]](t, "bytes", field("{type: string, format: byte}"), nil)
	plantBoth[safe[intstr.IntOrString]](t, "int or string", field("{x-kubernetes-int-or-string: true}"), nil)
	plantBoth[omitZero[[][]string]](t, "list of lists", field("{type: array, items: "+texts+"}"), nil)
	plantBoth[omitZero[map[string][]string]](t, "map of lists", field("{type: object, additionalProperties: "+texts+"}"), nil)
	plantBoth[safe[[]string]](t, "pointer to list", field(texts), nil)
	plantBoth[safe[runtime.RawExtension]](t, "raw extension", field(open), nil)
	plantBoth[omitZero[runtime.RawExtension]](t, "any JSON", field("{x-kubernetes-preserve-unknown-fields: true}"), nil)
	plantBoth[omitZero[map[string]any]](t, "map of any", field(open), nil)
	plantBoth[safe[tree]](t, "recursive", field(open), nil)
	plant[omitZero[nest]](t, "list of itself", "", nil)
	plantBoth[omitEmpty[json.RawMessage]](t, "raw message", field(open), nil)
	plantBoth[omitZero[maybe[string]]](t, "nullable", field("{type: string, nullable: true, default: a}"), nil)
	plant[omitZero[maybe[safe[int32]]]](t, "nullable object", field("{nullable: true, "+field(integer)[1:]), nil)
	plantBoth[safe[level]](t, "integer written as a name", field("{type: string, enum: [debug, info, error]}"), nil)
	plantBoth[safe[checksum]](t, "samples", field(text), nil, roundtrip.Samples[*checksum](`"crc:1"`))
	plantBoth[block](t, "one block", props("a: "+integer+", b: "+integer), nil)
	plant[safe[checksum]](t, "pattern for samples", field(`{type: string, pattern: "^crc:[0-9]+$"}`), nil)
	plant[safe[runtime.RawExtension]](t, "embedded raw", field("{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}"), nil)
	plant[safe[template]](t, "embedded typed", field("{type: object, x-kubernetes-embedded-resource: true, properties: {f: {type: string}}}"), nil)
}

func TestZerosThatAreNoLoss(t *testing.T) {
	for _, schema := range []string{
		"minLength: 1", "minLength: 300", "enum: [a, b]", `pattern: "^[0-9]+(ms|s)$"`, "format: date-time", "format: ipv4",
		`pattern: "^[A-Z]{2}-\\d+$", minLength: 9, maxLength: 9`, "allOf: [{minLength: 2}]", `not: {enum: [""]}`,
		"anyOf: [{format: ipv4}, {format: ipv6}]", `default: ""`,
	} {
		plant[omitEmpty[string]](t, schema, field("{type: string, "+schema+"}"), nil)
	}
	for _, schema := range []string{"minimum: 1", "minimum: 0, exclusiveMinimum: true", "maximum: -10, multipleOf: 7", "enum: [301, 302]", "default: 0"} {
		plant[omitEmpty[int32]](t, schema, field("{type: integer, "+schema+"}"), nil)
	}
	for _, zero := range []string{"0", "0.0", "-0.0", "0e0"} {
		plant[omitEmpty[float64]](t, "default: "+zero, field("{type: number, default: "+zero+"}"), nil)
	}
	plant[omitEmpty[[]string]](t, "minItems", field("{type: array, items: {type: string}, minItems: 5, x-kubernetes-list-type: set}"), nil)
	plant[omitEmpty[map[string]string]](t, "minProperties", field("{type: object, additionalProperties: {type: string}, minProperties: 2}"), nil)
	plant[omitZero[safe[bool]]](t, "required member", field("{type: object, required: [f], properties: {f: {type: boolean}}}"), nil)
	plant[always[string]](t, "required", "{type: object, required: [f], properties: {f: {type: string, minLength: 1}}}", nil)
	plant[always[*bool]](t, "null under a default", field("{type: boolean, default: true}"), nil)
}

// lossyUnion shows that each branch of a union is reached.
type lossyUnion struct {
	Type *string `json:"type,omitempty"`
	A    string  `json:"a,omitempty"`
	B    int32   `json:"b,omitempty"`
}

func TestUnions(t *testing.T) {
	for _, rule := range []string{
		"oneOf: [{required: [a]}, {required: [b]}]",
		"anyOf: [{required: [a]}, {required: [b]}]",
		"allOf: [{required: [type]}, {oneOf: [{required: [a]}, {required: [b]}]}]",
		"oneOf: [{required: [type, a], properties: {type: {enum: [A]}}}, {required: [type, b], properties: {type: {enum: [B]}}}]",
		"minProperties: 1, maxProperties: 1",
	} {
		schema := "{" + unionProperties + ", " + rule + "}"
		plant[union](t, rule, schema, nil)
		plant[lossyUnion](t, rule+" lossy", schema, is("json Dropped $.a", "json Dropped $.b"))
	}
}

func TestOnlyHarmlessFindingsInForeignTypes(t *testing.T) {
	type spec struct {
		Pod        *corev1.PodTemplateSpec `json:"pod,omitempty"`
		Conditions []metav1.Condition      `json:"conditions,omitzero"`
	}
	s := schemeOf[spec](nil)
	if err := corev1.AddToScheme(s); err != nil {
		t.Fatal(err)
	}
	findings, err := roundtrip.Check(s)
	if err != nil || len(findings) == 0 {
		t.Fatalf("got %d findings and the error %v", len(findings), err)
	}
	for _, f := range findings {
		if f.Fault != roundtrip.Foreign && f.Fault != roundtrip.Respelled || f.GVK.Kind != "Thing" {
			t.Error(f)
		}
	}
}

func TestTextMarshalerIsLostByUnstructured(t *testing.T) {
	findings, err := roundtrip.Check(schemeOf[safe[netip.Addr]](nil))
	if got := fmt.Sprint(len(findings), err); got != "1 <nil>" || findings[0].Stage != "unstructured" || findings[0].Path != "spec.f" {
		t.Errorf("got %v, %v; want one finding at spec.f in the unstructured stage", findings, err)
	}
}
