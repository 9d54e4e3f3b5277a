package overlay_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nilsafe/nilsafe/apis/overlay"
)

type inline struct {
	Note *string `json:"note,omitempty"`
}

type tree struct {
	inline   `json:",inline"`
	On       *bool                 `json:"on,omitempty"`
	Size     *int64                `json:"size,omitempty"`
	Tags     []string              `json:"tags,omitzero"`
	Labels   map[string]string     `json:"labels,omitzero"`
	Child    *tree                 `json:"child,omitempty"`
	Items    []tree                `json:"items,omitzero"`
	Named    map[string]tree       `json:"named,omitzero"`
	Port     *intstr.IntOrString   `json:"port,omitempty"`
	CPU      *resource.Quantity    `json:"cpu,omitempty"`
	Big      *big.Int              `json:"big,omitempty"`
	Raw      *runtime.RawExtension `json:"raw,omitempty"`
	FreeForm map[string]any        `json:"free,omitzero"`
}

func decode[T any](t testing.TB, text string) *T {
	t.Helper()
	v := new(T)
	if err := json.Unmarshal([]byte(text), v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func encode(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestMerge(t *testing.T) {
	for _, tc := range []struct{ dst, src, want string }{
		{`{"note":"a","on":true,"size":1,"tags":["a"],"port":"http","cpu":"1"}`, `{"note":"","on":false,"size":0,"tags":[],"port":0,"cpu":"0"}`,
			`{"note":"","on":false,"size":0,"tags":[],"port":0,"cpu":"0"}`},
		{`{"on":true,"tags":["a"]}`, `{}`, `{"on":true,"tags":["a"]}`},
		{`{}`, `{"labels":{},"child":{},"size":9007199254740993}`, `{"size":9007199254740993,"labels":{},"child":{}}`},
		{`{"labels":{"a":"1","b":"1"}}`, `{"labels":{"b":"","c":"1"}}`, `{"labels":{"a":"1","b":"","c":"1"}}`},
		{`{"items":[{"on":true},{}]}`, `{"items":[{"size":1}]}`, `{"items":[{"size":1}]}`},
		{`{"named":{"a":{"on":true}}}`, `{"named":{"a":{"size":0},"b":{}}}`, `{"named":{"a":{"on":true,"size":0},"b":{}}}`},
		{`{"raw":{"a":{"b":1},"c":1}}`, `{"raw":{"a":{"d":false},"c":null}}`, `{"raw":{"a":{"b":1,"d":false},"c":null}}`},
		{`{"free":{"a":{"b":1},"c":{},"d":1}}`, `{"free":{"a":{"e":0},"c":false,"d":null}}`, `{"free":{"a":{"b":1,"e":0},"c":false,"d":null}}`},
	} {
		dst := decode[tree](t, tc.dst)
		if err := overlay.Merge(dst, decode[tree](t, tc.src)); err != nil || encode(t, dst) != tc.want {
			t.Errorf("%s over %s: got %s, %v; want %s", tc.src, tc.dst, encode(t, dst), err, tc.want)
		}
	}
}

func TestMergeUnstructured(t *testing.T) {
	dst := decode[unstructured.Unstructured](t, `{"kind":"A","spec":{"a":1,"b":1}}`)
	src := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"b": int64(0)}}}
	if err := overlay.Merge(dst, src); err != nil || encode(t, dst) != `{"kind":"A","spec":{"a":1,"b":0}}` {
		t.Errorf("got %s, %v", encode(t, dst), err)
	}
}

func TestMergeFailsWhole(t *testing.T) {
	src := decode[tree](t, `{"on":false,"labels":{"a":"2"}}`)
	src.Child = src
	const before = `{"on":true,"labels":{"a":"1"}}`
	dst := decode[tree](t, before)
	if err := overlay.Merge(dst, src); err == nil || encode(t, dst) != before {
		t.Errorf("a circular source gave %s, %v", encode(t, dst), err)
	}
	if overlay.Merge(nil, dst) == nil || overlay.Merge(dst, nil) != nil {
		t.Error("want an error for a nil dst, and none for a nil src")
	}
}

func randomTree(r *rand.Rand, depth int) string {
	choices := map[string][]string{
		"note": {`""`, `"a"`}, "on": {"true", "false"}, "size": {"0", "9007199254740993"}, "tags": {"[]", `["a",""]`},
		"labels": {"{}", `{"a":""}`, `{"a":"1","b":"2"}`}, "port": {"0", `"http"`}, "cpu": {`"0"`, `"1500m"`}, "big": {"0", "7"},
		"raw": {"{}", `{"a":[1]}`, `{"b":{"c":null}}`, "[]"}, "free": {"{}", `{"a":{"b":0}}`, `{"a":[{}]}`},
	}
	if depth > 0 {
		inner := randomTree(r, depth-1)
		choices["child"], choices["items"], choices["named"] = []string{inner}, []string{"[]", "[" + inner + "]"}, []string{`{"a":` + inner + "}"}
	}
	var members []string
	for _, name := range strings.Fields("note on size tags labels port cpu big raw free child items named") {
		if values := choices[name]; len(values) > 0 && r.IntN(2) == 0 {
			members = append(members, fmt.Sprintf("%q:%s", name, values[r.IntN(len(values))]))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// addresses collects the memory that v refers to.
func addresses(v reflect.Value, into map[uintptr]bool) map[uintptr]bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.Kind() == reflect.Pointer && !v.IsNil() {
			into[v.Pointer()] = true
		}
		addresses(v.Elem(), into)
	case reflect.Struct:
		for i := range v.NumField() {
			addresses(v.Field(i), into)
		}
	case reflect.Map, reflect.Slice:
		if v.Len() > 0 || v.Kind() == reflect.Map && !v.IsNil() {
			into[v.Pointer()] = true
		}
		for _, member := range v.Seq2() {
			addresses(member, into)
		}
	}
	return into
}

func TestMergeLaws(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		under, over := randomTree(r, 3), randomTree(r, 3)
		dst, src := decode[tree](t, under), decode[tree](t, over)
		var results []string
		for range 2 {
			if err := overlay.Merge(dst, src); err != nil {
				t.Fatal(err)
			}
			results = append(results, encode(t, dst))
		}
		if results[0] != results[1] {
			t.Fatalf("seed %d: merging twice gave %s after %s", seed, results[1], results[0])
		}
		if changes, err := overlay.Drift(src, dst); err != nil || len(changes) > 0 {
			t.Fatalf("seed %d: drift remains: %v, %v", seed, changes, err)
		}
		if encode(t, src) != encode(t, decode[tree](t, over)) {
			t.Fatalf("seed %d: the source changed", seed)
		}
		owned := addresses(reflect.ValueOf(src), map[uintptr]bool{})
		for address := range addresses(reflect.ValueOf(dst), map[uintptr]bool{}) {
			if owned[address] {
				t.Fatalf("seed %d: memory is shared with %s", seed, over)
			}
		}
	}
}

func TestDrift(t *testing.T) {
	for _, tc := range []struct {
		declared, observed string
		want               []overlay.Change
	}{
		{`{}`, `{"on":true}`, nil},
		{`{"items":[{"on":false}],"cpu":"1Gi"}`, `{"items":[{"on":false,"size":1}],"labels":{"a":""},"cpu":"1073741824"}`, nil},
		{`{"on":false,"tags":[],"child":{"size":0}}`, `{"on":true}`, []overlay.Change{{"child.size", "0", ""}, {"on", "false", "true"}, {"tags", "[]", ""}}},
		{`{"labels":{}}`, `{"labels":{"a":""}}`, []overlay.Change{{"labels.a", "", `""`}}},
		{`{"child":{}}`, `{}`, []overlay.Change{{"child", "{}", ""}}},
		{`{"tags":["a"]}`, `{"tags":["a","b"]}`, []overlay.Change{{"tags", `["a"]`, `["a","b"]`}}},
		{`{"items":[{},{"labels":{"a/b":""}}]}`, `{"items":[{},{}]}`, []overlay.Change{{`items[1].labels["a/b"]`, `""`, ""}}},
		{`{"size":9007199254740993}`, `{"size":9007199254740992}`, []overlay.Change{{"size", "9007199254740993", "9007199254740992"}}},
	} {
		got, err := overlay.Drift(decode[tree](t, tc.declared), decode[tree](t, tc.observed))
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
			t.Errorf("%s against %s: %v\n%s", tc.declared, tc.observed, err, diff)
		}
	}
}

func TestDriftIgnoresServerDefaults(t *testing.T) {
	declared := &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}, ExternalIPs: []string{}}}
	observed := declared.DeepCopy()
	observed.CreationTimestamp = metav1.Now()
	observed.Spec.ExternalIPs = nil
	observed.Spec.Ports[0].Protocol, observed.Spec.Ports[0].TargetPort = "TCP", intstr.FromInt32(80)
	if encode(t, declared.Spec.Ports) == encode(t, observed.Spec.Ports) {
		t.Fatal("comparing the lists whole should find a difference, and make a controller loop")
	}
	if changes, err := overlay.Drift(declared, observed); err != nil || len(changes) > 0 {
		t.Errorf("got %v, %v; want no drift", changes, err)
	}
	observed.Spec.ExternalIPs = []string{"192.0.2.1"}
	if changes, _ := overlay.Drift(declared, observed); len(changes) != 1 {
		t.Errorf("got %v; want the declared empty list", changes)
	}
	if changes, _ := overlay.Drift(declared, nil); len(changes) != 1 {
		t.Errorf("got %v; want the ports to be missing", changes)
	}
}
