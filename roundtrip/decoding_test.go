package roundtrip_test

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nilsafe/nilsafe/roundtrip"
)

const intOrString = "{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]"

// A program that takes any finding for a failure must not start to fail over an int32.
func TestCheckKeepsOddValuesForStrict(t *testing.T) {
	if findings, err := roundtrip.Check(schemeOf[safe[int32]](nil), crd(field(integer))); err != nil || findings != nil {
		t.Errorf("got %v, %v", findings, err)
	}
}

func TestUndecodable(t *testing.T) {
	const quantity = intOrString + `, pattern: '^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$'}`
	duration := schemeOf[safe[metav1.Duration]](nil)
	for name, tc := range map[string]struct {
		scheme *runtime.Scheme
		schema string
		value  string // the witness, or "" if the type decodes all
		odd    bool
	}{
		"duration":            {duration, text, `"1d"`, false},
		"format duration":     {duration, "{type: string, format: duration}", `"1d"`, false},
		"hours":               {duration, `{type: string, pattern: "^[0-9]+(s|m|h)$"}`, `"9999999h"`, false},
		"seconds":             {duration, `{type: string, pattern: "^[0-9]+s$"}`, `"999999999999999999999s"`, false},
		"few seconds":         {duration, `{type: string, pattern: "^[0-9]{1,5}s$"}`, "", false},
		"uint32":              {schemeOf[safe[uint32]](nil), "{type: integer, format: int32}", "-1", false},
		"bounded uint32":      {schemeOf[safe[uint32]](nil), "{type: integer, minimum: 0, maximum: 9}", "", false},
		"uint16":              {schemeOf[safe[uint16]](nil), "{type: integer, minimum: 0}", "65536", false},
		"int8":                {schemeOf[safe[int8]](nil), integer, "128", false},
		"micro time":          {schemeOf[safe[metav1.MicroTime]](nil), "{type: string, format: date-time}", `"2020-01-01T00:00:00Z"`, false},
		"schemaless":          {schemeOf[safe[safe[string]]](nil), "{x-kubernetes-preserve-unknown-fields: true}", `{"f":0}`, false},
		"open object":         {schemeOf[safe[safe[safe[string]]]](nil), "{type: object, x-kubernetes-preserve-unknown-fields: true}", `{"f":{"f":0}}`, false},
		"raw":                 {schemeOf[safe[json.RawMessage]](nil), "{x-kubernetes-preserve-unknown-fields: true}", "", false},
		"bytes":               {schemeOf[omitZero[[]byte]](nil), text, `"a"`, false},
		"base64":              {schemeOf[omitZero[[]byte]](nil), "{type: string, format: byte}", "", false},
		"integer keys":        {schemeOf[omitZero[map[int]string]](nil), textMap, `{"a":"a"}`, false},
		"own encoding":        {schemeOf[safe[wholeSeconds]](nil), text, `"a"`, false},
		"int32":               {schemeOf[safe[int32]](nil), "{type: integer, format: int32}", "999999999999999", true},
		"int64":               {schemeOf[safe[int64]](nil), "{type: integer, format: int64}", "", false},
		"int or string":       {schemeOf[safe[intstr.IntOrString]](nil), intOrString + "}", "999999999999999", true},
		"quantity":            {schemeOf[safe[resource.Quantity]](nil), quantity, `"1e1.5"`, true},
		"any text for a size": {schemeOf[safe[resource.Quantity]](nil), intOrString + "}", `"1GB"`, false},
		"time":                {schemeOf[safe[metav1.Time]](nil), "{type: string, format: date-time}", `"2020-01-01t00:00:00z"`, true},
	} {
		t.Run(name, func(t *testing.T) {
			findings, err := roundtrip.Check(tc.scheme, crd(field(tc.schema)), map[bool]roundtrip.Option{true: roundtrip.Strict()}[tc.odd])
			if err != nil {
				t.Fatal(err)
			}
			got := ""
			for _, f := range findings {
				if f.Fault == roundtrip.Undecodable && f.Path == "spec.f" {
					_, got, _ = strings.Cut(strings.TrimSuffix(f.Input, "}}"), `"spec":{"f":`)
				}
			}
			if got != tc.value {
				t.Errorf("got %s, want %s", got, tc.value)
			}
			for strict, want := range map[bool]bool{false: tc.value != "" && !tc.odd, true: tc.value != "" && !tc.odd} {
				opts := []roundtrip.Option{crd(field(tc.schema)), map[bool]roundtrip.Option{true: roundtrip.Strict()}[strict]}
				if failures := roundtrip.Failures(tc.scheme, opts...); strings.Contains(failures, "Undecodable") != want {
					t.Errorf("strict is %v, and the failures are %q", strict, failures)
				}
			}
		})
	}
}
