package decodable

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nilsafe/nilsafe/internal/jsonscan"
)

type (
	hidden        struct{ A int8 }
	behindPointer struct{ *hidden }
	promoted      struct{ metav1.Duration }
	recursive     struct {
		A *recursive
		B []uint8
	}
	pointer *metav1.Duration
)

var leafValues = []any{
	"", false, int8(0), int32(0), 0, uint8(0), uint64(0), float32(0), 0.0, []byte{}, []any{}, json.Number(""), json.RawMessage{}, net.IP{},
	metav1.Duration{}, metav1.Time{}, metav1.MicroTime{}, resource.Quantity{}, intstr.IntOrString{}, runtime.RawExtension{}, metav1.FieldsV1{},
	behindPointer{}, promoted{}, struct{ metav1.Duration }{}, recursive{}, pointer(nil), map[int8]string{}, [1]int8{}, make(chan int),
}

var scalars = strings.Fields(`null true false 0 -0 -1 1.0 1.5 1e2 128 256 1e39 1e400 2147483648 18446744073709551615 "" "1" "1h" "1d" "\u0031h"
	"AA==" "1e1.5" "127.0.0.1" "2020-01-01T00:00:00Z" "2020-01-01t00:00:00z" "true" [] {} [1,"a"] [300] {"A":1} {"A":300} {"1":"a"} {"\u0041":"a"} {"A":{"B":[-1]}}`)

// randomShape returns a type, and a source of JSON that often fits it.
func randomShape(r *rand.Rand, depth int) (reflect.Type, func() string) {
	scalar := func() string { return scalars[r.IntN(len(scalars))] }
	if depth == 0 {
		return reflect.TypeOf(leafValues[r.IntN(len(leafValues))]), scalar
	}
	t, value := randomShape(r, r.IntN(depth))
	form := "%s"
	switch r.IntN(4) {
	case 0:
		t = reflect.PointerTo(t)
	case 1:
		t, form = reflect.SliceOf(t), "[ %s ]"
	case 2:
		t, form = reflect.MapOf(reflect.TypeFor[string](), t), `{"k":%s}`
	case 3:
		tag := []reflect.StructTag{`json:"a"`, `json:"a,string"`, `json:"-"`, ``}[r.IntN(4)]
		t, form = reflect.StructOf([]reflect.StructField{{Name: "A", Type: t, Tag: tag}}), `{"x":["}"], "a" : %s}`
	}
	return t, func() string {
		if r.IntN(8) == 0 {
			return scalar()
		}
		return fmt.Sprintf(form, value())
	}
}

func agreesWithTheDecoder(t *testing.T, text []byte, goType reflect.Type) (ok bool) {
	ok = checkOf(goType)(&walk{Cursor: jsonscan.At(text)})
	if err := decode(text, goType); ok != (err == nil) {
		t.Fatalf("%s into %s: the check says %t, and the decoder %v", text, goType, ok, err)
	}
	return ok
}

func TestTheCheckAgreesWithTheDecoder(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(2000) {
		field, value := randomShape(rand.New(rand.NewPCG(seed, 0)), int(seed%4))
		kind := reflect.StructOf([]reflect.StructField{{Name: "Spec", Type: field}})
		for range 30 {
			verdicts[agreesWithTheDecoder(t, []byte(`{"Spec":`+value()+`}`), kind)]++
		}
	}
	if verdicts[true] < 10000 || verdicts[false] < 10000 {
		t.Errorf("the verdicts are one-sided: %v", verdicts)
	}
}

func FuzzCheck(f *testing.F) {
	f.Add([]byte(`{"metadata":{"labels":{"a":"b"},"creationTimestamp":null},"spec":{"containers":[{"ports":[{"hostPort":1}],"resources":{"limits":{"cpu":"1"}}}]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _ = Check(text, reflect.TypeFor[corev1.Pod]()); json.Valid(text) {
			agreesWithTheDecoder(t, text, reflect.TypeFor[corev1.Pod]())
		}
	})
}
