package roundtrip_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/roundtrip"
)

// positive forgets a negative number, as it does a zero.
type positive omitEmpty[int64]

func (p positive) MarshalJSON() ([]byte, error) { return json.Marshal(omitEmpty[int64]{max(p.F, 0)}) }

func TestAllowHarmlessZeros(t *testing.T) {
	zeros := roundtrip.AllowHarmlessZeros()
	required := func(schema string) string { return "{required: [f], " + field(schema)[1:] }
	plant[omitEmpty[bool]](t, "dropped", field(boolean), nil, zeros)
	plant[omitEmpty[[]string]](t, "empty list", field(texts), nil, zeros)
	plant[always[bool]](t, "added", field(boolean), nil, zeros)
	plant[always[[]string]](t, "null", field(texts), nil, zeros)
	plant[always[bool]](t, "zero for null", field("{type: boolean, nullable: true}"), nil, zeros)
	plant[omitEmpty[safe[bool]]](t, "struct", field(field(boolean)), nil, zeros)
	plant[omitZero[always[bool]]](t, "takes its struct along", field(required(boolean)), nil, zeros)

	plant[omitEmpty[bool]](t, "default replaces zero", field("{type: boolean, default: true}"), is("json Changed $.f"), zeros)
	plant[always[int64]](t, "zero replaces default", field("{type: integer, default: 5}"), is("json Changed $.f"), zeros)
	plant[omitEmpty[string]](t, "required", required(text), is("json Dropped $.f"), zeros)
	plant[omitZero[always[bool]]](t, "takes a required struct along", required(required(boolean)), is("json Dropped $.f.f"), zeros)
	plant[safe[bool]](t, "not in Go", props("f: "+boolean+", g: "+boolean), is("json Dropped $.g"), zeros)
	plant[eager](t, "invented", field(integer), is("json Added $.f"), zeros)
	plant[positive](t, "more than the zero", field(integer), is("json Dropped $.f"), zeros)

	refused := crd(field("{type: integer, minimum: 1}"))
	expect(t, schemeOf[always[int64]](nil), "spec", is("json Added $.f"), refused, zeros)
	if roundtrip.Failures(schemeOf[always[int64]](nil), refused, zeros) == "" {
		t.Error("a zero that the server refuses passes")
	}
	expect(t, schemeOf[omitEmpty[bool]](nil), "spec", nil, crd(field(boolean)), zeros, roundtrip.Allow("Thing", "spec.f", roundtrip.Dropped, "still counts as used"))
	if _, err := roundtrip.Check(schemeOf[omitEmpty[bool]](nil), zeros); err == nil || !strings.Contains(err.Error(), "needs CRDs") {
		t.Errorf("without CRDs: %v", err)
	}
}
