package declared_test

import (
	"encoding/json"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/nilsafe/nilsafe/internal/declared"
)

func TestAppend(t *testing.T) {
	type other struct {
		Size int             `json:"size"`
		ID   int             `json:"id,string"`
		Tags []string        `json:"tags"`
		When metav1.Time     `json:"when"`
		Free map[int]any     `json:"free,omitempty"`
		Raw  json.RawMessage `json:"raw,omitempty"`
	}
	for want, v := range map[string]any{
		`{"spec":{"ports":[{"port":80}]}}`: corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}},
		`{"name":"\"é\n","args":[]}`:       corev1.Container{Name: "\"é\n", Args: []string{}},
		`{"emptyDir":{}}`:                  corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}},
		`{}`:                               metav1.ObjectMeta{Labels: map[string]string{}},
		`{"size":0,"id":"1","free":{"1":null},"raw":[null]}`: other{
			ID: 1, Free: map[int]any{1: nil}, Raw: []byte("[null]"),
		},
	} {
		if got, err := declared.Append(nil, v); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	circle := map[string]any{}
	circle["a"] = circle
	for _, v := range []any{circle, map[bool]int{true: 1}, make(chan int)} {
		if _, err := declared.Append(nil, v); err == nil {
			t.Errorf("no error for a %T", v)
		}
	}
}

func TestItDecodesAsPlainJSONDoes(t *testing.T) {
	for seed := range int64(200) {
		var in, ours, plain appsv1.StatefulSet
		randfill.NewWithSeed(seed).NilChance(0.5).NumElements(0, 2).Funcs(
			func(*metav1.FieldsV1, randfill.Continue) {},
			func(v *intstr.IntOrString, c randfill.Continue) { *v = intstr.FromInt(c.Intn(2)) },
		).Fill(&in)
		text, err := declared.Append(nil, &in)
		usual, _ := json.Marshal(&in)
		if err != nil || json.Unmarshal(text, &ours) != nil || json.Unmarshal(usual, &plain) != nil ||
			!equality.Semantic.DeepEqual(ours, plain) {
			t.Fatalf("seed %d: got %s, %v; want the values of %s", seed, text, err, usual)
		}
	}
}
