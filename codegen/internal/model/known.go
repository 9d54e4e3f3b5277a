package model

import (
	"encoding/json"
	"fmt"
	"go/types"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nilsafe/nilsafe/codegen/internal/server"
)

// Known describes a common type that has its own JSON encoding.
type Known struct {
	Zero      server.Value // what its Go zero value is written as
	Example   server.Value // nil for a free-form type
	Respelled [2]string    // a value, and how it comes back
	// Decode reports why the type cannot read this JSON. It is nil if the type reads any.
	Decode func(text []byte) error
	// Literal spells a value that decodes as Go, or returns "". use imports a package.
	Literal func(v server.Value, use func(importPath string) string) string
	// ByEqual says that its Equal method compares it, since its memory can hold one value in several ways.
	ByEqual bool
	// Readers are its methods that take a pointer but write nothing that shows.
	// It is nil for a type that fix does not make a pointer.
	Readers []string
}

const exampleTime = "2001-02-03T04:05:06Z"

var (
	wireReaders = []string{"DeepCopy", "DeepCopyInto", "Marshal", "MarshalTo", "MarshalToSizedBuffer", "Size", "String"}
	timeReaders = append(strings.Fields("Before BeforeTime Equal EqualTime IsZero ProtoTime ProtoMicroTime"), wireReaders...)
)

var knownTypes = map[string]*Known{
	MetaV1 + ".Duration": {
		Zero: "0s", Example: "1s", Respelled: [2]string{"1h", "1h0m0s"}, Decode: decodeAs[metav1.Duration], Literal: durationLiteral, Readers: wireReaders,
	},
	MetaV1 + ".Time": {
		Example: exampleTime, Respelled: [2]string{"2003-02-03T04:05:06+02:00", "2003-02-03T02:05:06Z"}, Decode: decodeAs[metav1.Time], Readers: timeReaders,
	},
	MetaV1 + ".MicroTime": {Example: "2001-02-03T04:05:06.000007Z", Decode: decodeAs[metav1.MicroTime], Readers: timeReaders},
	Resource + ".Quantity": {
		Zero: "0", Example: "1", Respelled: [2]string{"1000m", "1"}, Decode: decodeAs[resource.Quantity], Literal: quantityLiteral, ByEqual: true,
		Readers: append(strings.Fields("AsApproximateFloat64 AsCanonicalBytes AsFloat64Slow AsInt64 AsScale CanonicalizeBytes Cmp CmpInt64 IsZero MilliValue ScaledValue Sign Value"), wireReaders...),
	},
	IntStr + ".IntOrString": {
		Zero: int64(0), Example: int64(1), Decode: decodeAs[intstr.IntOrString], Literal: intOrStringLiteral, Readers: append([]string{"IntValue"}, wireReaders...),
	},
	"time.Time":            {Zero: "0001-01-01T00:00:00Z", Example: exampleTime, Decode: decodeAs[time.Time], ByEqual: true},
	"encoding/json.Number": {Zero: int64(0), Example: int64(1), Decode: decodeAs[json.Number]},

	"encoding/json.RawMessage":            {},
	Runtime + ".RawExtension":             {},
	MetaV1 + ".FieldsV1":                  {},
	MetaV1 + "/unstructured.Unstructured": {},
	apiExtensions + "/v1.JSON":            {},
	apiExtensions + "/v1beta1.JSON":       {},
}

const apiExtensions = "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"

// KnownType returns what is known of t, or nil.
func KnownType(t types.Type) *Known {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return nil
	}
	return knownTypes[named.Obj().Pkg().Path()+"."+named.Obj().Name()]
}

func decodeAs[T any](text []byte) error { return json.Unmarshal(text, new(T)) }

func durationLiteral(v server.Value, use func(string) string) string {
	text, _ := v.(string)
	d, _ := time.ParseDuration(text)
	if d%time.Second == 0 {
		return fmt.Sprintf("%s.Duration{Duration: %d * %s.Second}", use(MetaV1), d/time.Second, use("time"))
	}
	return fmt.Sprintf("%s.Duration{Duration: %d}", use(MetaV1), d)
}

func quantityLiteral(v server.Value, use func(string) string) string {
	return fmt.Sprintf("%s.MustParse(%q)", use(Resource), strings.TrimSpace(fmt.Sprint(v)))
}

func intOrStringLiteral(v server.Value, use func(string) string) string {
	if text, ok := v.(string); ok {
		return fmt.Sprintf("%s.FromString(%q)", use(IntStr), text)
	}
	return fmt.Sprintf("%s.FromInt32(%v)", use(IntStr), v)
}
