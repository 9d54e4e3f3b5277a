package model_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func decodeAs[T any](text []byte) error { return json.Unmarshal(text, new(T)) }

// Whatever a decodable schema admits, the Go type decodes; and it still admits the ordinary values.
func TestDecodable(t *testing.T) {
	fields := map[string]struct {
		decode   func([]byte) error
		ordinary string
	}{
		"duration": {
			decodeAs[metav1.Duration],
			`["1h30m", "0", "90s", "1.5h", "500ms", "1.5ms", "10µs", "-5m", "8760h0m0s", "876000h", ` +
				`"1h0m0.000000001s", "31536000s"]`,
		},
		"patterned": {decodeAs[metav1.Duration], `["1h30m", "999999h"]`},
		"time":      {decodeAs[metav1.Time], `["2020-02-29T23:59:59Z", "2020-01-01T00:00:00.5+02:00"]`},
		"microTime": {
			decodeAs[metav1.MicroTime], `["2020-02-29T23:59:59.000001Z", "2020-01-01T00:00:00.500000-08:00"]`,
		},
		"quantity":    {decodeAs[resource.Quantity], `["500Mi", "100m", "1.5Gi", "1e3", "0.5", "2k", 2, "129e6"]`},
		"intOrString": {decodeAs[intstr.IntOrString], `[8080, "http", "25%"]`},
		"bytes":       {decodeAs[[]byte], `["YQ==", "YWI=", "YWJj"]`},
		"int8":        {decodeAs[int8], `[-128, 127]`},
		"int16":       {decodeAs[int16], `[-32768, 32767]`},
		"int32":       {decodeAs[int32], `[-2147483648, 2147483647]`},
		"int64":       {decodeAs[int64], `[-9223372036854775808, 9223372036854775807]`},
		"uint8":       {decodeAs[uint8], `[0, 255]`},
		"uint16":      {decodeAs[uint16], `[0, 65535]`},
		"uint32":      {decodeAs[uint32], `[0, 2147483647]`},
		"uint64":      {decodeAs[uint64], `[0, 9223372036854775807]`},
		"float32":     {decodeAs[float32], `[0.5, -1e30]`},
		"nested":      {decodeAs[map[string][]metav1.Duration], `[{"a": ["1h", "1m"]}]`},
	}
	testmod.Extract(t, "testdata/decodable.txtar")
	var out strings.Builder
	for _, args := range []string{"gen --decodable --allow-floats --crd-dir crds ./v1", "check --all --crd crds ./v1"} {
		if code := cli.Main(strings.Fields(args), &out, &out); code != 0 ||
			strings.Contains(out.String(), "undecodable") {
			t.Fatalf("%s exits %d:\n%s", args, code, &out)
		}
	}
	crds, err := crdfile.Read("crds")
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		s, field := crds[0].Schemas["v1"].Member("spec").Member(name), fields[name]
		ordinary, admitted := server.Decode([]byte(field.ordinary)).([]any), 0
		for _, v := range ordinary {
			if !s.Allows(v) {
				t.Errorf("%s refuses %v", name, v)
			}
		}
		for range 6000 {
			v := mutate(r, ordinary[r.IntN(len(ordinary))])
			if s.Unchecked().Allows(v) {
				if admitted++; field.decode([]byte(server.JSON(v))) != nil {
					t.Errorf("%s admits %s, which does not decode", name, server.JSON(v))
					break
				}
			}
		}
		if admitted < 10 {
			t.Errorf("%s admits only %d of the values", name, admitted)
		}
	}
}

// mutate returns a value near an ordinary one.
func mutate(r *rand.Rand, v server.Value) server.Value {
	if r.IntN(50) == 0 {
		return []server.Value{[]any{}, []any{"a"}, map[string]any{}, true, 1.5, 1e19, 1e39, ""}[r.IntN(8)]
	}
	switch v := v.(type) {
	case string:
		pieces := strings.Split("0 1 2 6 9 99 99999 999999999 999999999999999999 . - + : e E h m s ms ns us d w t z "+
			"Z i K = 999999h 99999h \n", " ")
		for range 1 + r.IntN(3) {
			at := r.IntN(len(v) + 1)
			v = strings.ToValidUTF8(v[:at]+pieces[r.IntN(len(pieces))]+v[min(len(v), at+r.IntN(3)):], "")
		}
		return v
	case map[string]any:
		return map[string]any{"a": []any{mutate(r, "1h")}}
	}
	return (int64(1)<<r.IntN(63) + r.Int64N(3) - 1) * (1 - 2*r.Int64N(2))
}
