package m

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "example.com/m/apis/example.com/v1"
	v2 "example.com/m/apis/example.com/v2"
	odd "example.com/m/apis/odd.example.com/v1"
	keyword "example.com/m/apis/x_aux.09.example/go"
	dashed "example.com/m/apis/x_aux.09.example/v1-beta"
)

var builder = runtime.NewSchemeBuilder(v1.AddToScheme, v1.RegisterDefaults, v2.AddToScheme, odd.AddToScheme, keyword.AddToScheme, dashed.AddToScheme)

func asStored(*unstructured.Unstructured) {}

// Identical shapes share a type.
var _ v2.Shape_Source = v2.Shape_Target{TLS: &v2.Shape_Source_TLS{}}

func show(v any) {
	text, err := json.Marshal(v)
	if err != nil {
		text = []byte("error")
	}
	fmt.Println(string(text))
}

func Example() {
	var shape v2.Shape
	fmt.Println(shape.GetSpec().GetSource().GetTLS().GetVerify()) // true, the CRD's default
	shape.EnsureSpec().EnsureSource().EnsureTLS().SetVerify(false)
	show(shape)
	// Output:
	// true
	// {"spec":{"source":{"tls":{"verify":false}}}}
}

func Example_null() {
	var x v1.Shape_Nulls
	x.NullifyTries()
	fmt.Println(x.IsNullTries(), x.HasTries(), x.GetTries()) // true false 0
	show(x)
	x.SetTries(0)
	show(x)
	x.NullifyTries()
	x.ClearTries()
	fmt.Println(x.IsNullTries(), x.GetTries(), (*v1.Shape_Nulls)(nil).IsNullTries())
	show(x)
	// Output:
	// true false 0
	// {"tries":null}
	// {"tries":0}
	// false 3 false
	// {}
}

func Example_nullItems() {
	var x v1.Shape_ItemDefaults
	_ = json.Unmarshal([]byte(`{"counts":[0,null],"free":[null],"pools":{"a":null,"b":[{}]},"rules":[null,{}]}`), &x)
	x.ApplyDefaults()
	show(x)
	// Output: {"counts":[0,7],"free":[{"a":1}],"pools":{"a":[{"min":2}],"b":[{"min":2}]},"rules":[{"max":9},{"max":2}]}
}

func Example_values() {
	var spec *v1.ShapeSpec
	fmt.Println(spec.GetBig(), spec.GetPort(), spec.GetMemory(), spec.GetRatio().Float64(), spec.GetFree(), spec.GetEmbedded().GetLabels())
	fmt.Println(v1.NewNumber(int64(1<<53 + 1)).Int64())
	show([]any{v1.NewNumber(0), v1.NewNumber(1.5), v1.FromInt(0), v1.FromString("0"), v1.JSON{}})
	show(v1.NewNumber(math.NaN()))
	show(v1.Shape_Open{AdditionalProperties: map[string]v1.JSON{"known": {}}})
	var free map[string]any
	j, _ := v1.NewJSON(map[string]int64{"a": 1<<53 + 1})
	fmt.Println(j.Decode(&free), free, json.Unmarshal([]byte(`"1"`), new(v1.Number)) != nil)
	// Output:
	// 9007199254740993 4294967296 1024Mi 0.5 {"a":null,"b":[1]} map[a:b]
	// 9007199254740993 true
	// [0,1.5,0,"0",null]
	// error
	// error
	// <nil> map[a:9007199254740993] true
}

func TestNames(t *testing.T) {
	var n odd.Name
	n.SetName("metadata")
	spec := n.EnsureSpec()
	spec.SetGetFoo_("getFoo")
	if n.GetName() != "metadata" || n.GetName_() != "root" || spec.GetFoo() != "" || *spec.GetFoo_ != "getFoo" {
		t.Errorf("fields are mixed up: %+v", n)
	}
	if spec.GetText() != "" {
		t.Errorf("a description became the default %q", spec.GetText())
	}
	if got, want := spec.GetQuoted(), "ref(X) `a` \"b\" \\ */ %s \ufeff\x00 \n// +required"; got != want || spec.GetMode() != odd.Name_Mode_TwoLines {
		t.Errorf("defaults %q and %q", got, spec.GetMode())
	}
}
