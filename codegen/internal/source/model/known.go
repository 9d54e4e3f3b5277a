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

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Known describes a common type that has its own JSON encoding.
type Known struct {
	Zero    server.Value // what its Go zero value is written as
	Example server.Value // nil for a free-form type
	// Spellings are values that it gives back otherwise, the commonest first.
	Spellings []server.Value
	// Recode decodes a value and encodes it again. It is nil if the type reads any.
	Recode func(server.Value) (server.Value, error)
	Gaps   Gaps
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
	timeReaders = append(strings.Fields("Before BeforeTime Equal EqualTime IsZero ProtoTime ProtoMicroTime"),
		wireReaders...)
)

// A duration has at most 2,562,047 hours. The digits and the number of parts keep every sum below that.
const (
	fraction     = `(\.[0-9]*)?`
	durationPart = `([0-9]{1,5}` + fraction + `h|[0-9]{1,7}` + fraction +
		`m|([0-9]{1,9}|[0-9]{1,12}m|[0-9]{1,15}[uµμ]|[0-9]{1,18}n)s|([0-9]{1,9}\.[0-9]*|\.[0-9]+)[mnuµμ]?s|` +
		`\.[0-9]+[hm])`
	durationPattern = `^[-+]?(0|([0-9]{1,6}` + fraction + `h|` + durationPart + `)` + durationPart + `{0,5})$`
	quantityPattern = `^[-+]?([0-9]+` + fraction + `|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,3})?$`
)

// timeGaps takes the pattern of the second's fraction. The format checks the day of the month.
func timeGaps(fraction string, usual ...server.Value) Gaps {
	const clock = `([01][0-9]|2[0-3]):[0-5][0-9]`
	return Gaps{
		Usual: append(usual, "2020-01-01"), Odd: []server.Value{"2020-01-01t00:00:00z"},
		Closed: &server.Props{
			Format:  "date-time",
			Pattern: `^[0-9]{4}-[0-9]{2}-[0-9]{2}T` + clock + `:[0-5][0-9]` + fraction + `(Z|[-+]` + clock + `)$`,
		},
	}
}

var knownTypes = map[string]*Known{
	MetaV1 + ".Duration": {
		Zero: "0s", Example: "1s", Spellings: []server.Value{"1h", "1m", "90s"}, Recode: recode[metav1.Duration],
		Literal: durationLiteral, Readers: wireReaders,
		Gaps: Gaps{Usual: []server.Value{"1d", "9999999h"}, Closed: &server.Props{Pattern: durationPattern}},
	},
	MetaV1 + ".Time": {
		Example: exampleTime, Spellings: []server.Value{"2003-02-03T04:05:06+02:00"}, Recode: recode[metav1.Time],
		Readers: timeReaders,
		Gaps:    timeGaps(`(\.[0-9]+)?`),
	},
	MetaV1 + ".MicroTime": {
		Example: "2001-02-03T04:05:06.000007Z", Recode: recode[metav1.MicroTime], Readers: timeReaders,
		Gaps: timeGaps(`\.[0-9]{6}`, "2020-01-01T00:00:00Z"),
	},
	Resource + ".Quantity": {
		Zero: "0", Example: "1", Spellings: []server.Value{"1000m", int64(1)}, Recode: recode[resource.Quantity],
		Literal: quantityLiteral, ByEqual: true,
		Readers: append(strings.Fields("AsApproximateFloat64 AsCanonicalBytes AsFloat64Slow AsInt64 AsScale "+
			"CanonicalizeBytes Cmp CmpInt64 IsZero MilliValue ScaledValue Sign Value"), wireReaders...),
		Gaps: Gaps{
			Usual: []server.Value{"1GB"}, Odd: []server.Value{"1e1.5"}, Closed: &server.Props{Pattern: quantityPattern},
		},
	},
	IntStr + ".IntOrString": {
		Zero: int64(0), Example: int64(1), Recode: recode[intstr.IntOrString], Literal: intOrStringLiteral,
		Readers: append([]string{"IntValue"}, wireReaders...),
		Gaps:    numberGaps[types.Int32],
	},
	"time.Time": {
		Zero: "0001-01-01T00:00:00Z", Example: exampleTime, Recode: recode[time.Time], ByEqual: true,
		Gaps: timeGaps(`(\.[0-9]+)?`),
	},
	"encoding/json.Number": {
		Zero: int64(0), Example: int64(1), Recode: recode[json.Number],
		Gaps: Gaps{
			Usual: []server.Value{"a"}, Closed: &server.Props{
				Pattern: `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`,
			},
		},
	},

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

func recode[T any](v server.Value) (server.Value, error) {
	var typed T
	if err := json.Unmarshal([]byte(server.JSON(v)), &typed); err != nil {
		return nil, err
	}
	text, err := json.Marshal(typed)
	return server.Decode(text), err
}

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
