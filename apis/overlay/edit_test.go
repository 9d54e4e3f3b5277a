package overlay_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nilsafe/nilsafe/apis/overlay"
)

type rule struct {
	Name   string           `json:"name,omitempty"`
	Host   string           `json:"host,omitempty"`
	Weight int              `json:"weight,omitempty"`
	Retry  struct{ On int } `json:"retry,omitempty"`
}

// lossy has every shape that does not survive a plain round trip.
type lossy struct {
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Every metav1.Duration   `json:"every,omitempty"`
		CPU   resource.Quantity `json:"cpu,omitempty"`
		Ratio float64           `json:"ratio"`
		Drain bool              `json:"drain,omitempty"`
		ID    int64             `json:"id,omitempty,string"`
		Main  rule              `json:"main,omitempty"`
		Spare *rule             `json:"spare,omitempty"`
		Rules []rule            `json:"rules,omitempty"`
	} `json:"spec"`
}

func TestEdit(t *testing.T) {
	const spelled = `"spec":{"every":"120s","cpu":"2000m","newer":"a<","ratio":1.50,"big":1e400,"drain":false,"rules":[],"spare":null}`
	const named = `{"spec":{"rules":[{"name":"a","weight":1,"u":1},{"name":"b","weight":1,"u":2}]}}`
	const nameless = `{"spec":{"rules":[{"host":"a","weight":1,"u":1},{"host":"b","weight":2,"u":2}]}}`
	for _, tc := range []struct {
		name, raw string
		edit      func(*lossy)
		want      string
	}{
		{"only the label differs", "{" + spelled + "}", func(x *lossy) { x.Labels = map[string]string{"a": "b"} },
			"{" + spelled + `,"metadata":{"labels":{"a":"b"}}}`},
		{"nothing", "{ \"spec\": {} }\n", func(*lossy) {}, "{ \"spec\": {} }\n"},
		{"no empty blocks", `{"spec":{}}`, func(x *lossy) { x.Spec.Main.Host = "h" }, `{"spec":{"main":{"host":"h"}}}`},
		{"no empty blocks in new objects", `{}`, func(x *lossy) { x.Spec.Spare, x.Spec.Rules = &rule{}, []rule{{Name: "a"}} },
			`{"spec":{"spare":{},"rules":[{"name":"a"}]}}`},
		{"the same amount", `{"spec":{"cpu":"2000m"}}`, func(x *lossy) { x.Spec.CPU = resource.MustParse("2") }, `{"spec":{"cpu":"2000m"}}`},
		{"zeros are written", `{"spec":{"drain":true,"id":"1","rules":[{}]}}`, func(x *lossy) { x.Spec.Drain, x.Spec.ID, x.Spec.Rules = false, 0, []rule{} },
			`{"spec":{"drain":false,"id":"0","rules":[]}}`},
		{"nil removes", `{"spec":{"spare":{"u":1},"rules":[]}}`, func(x *lossy) { x.Spec.Spare, x.Spec.Rules = nil, nil }, `{"spec":{}}`},
		{"zero removes in metadata", `{"metadata":{"uid":"1","finalizers":["a"],"labels":{"a":"","b":""}}}`,
			func(x *lossy) { x.UID, x.Finalizers = "", x.Finalizers[:0]; delete(x.Labels, "a") }, `{"metadata":{"labels":{"b":""}}}`},
		{"names are case-sensitive", `{"spec":{"Drain":true}}`, func(x *lossy) { x.Spec.Drain = true }, `{"spec":{"Drain":true,"drain":true}}`},
		{"items move and change", named, func(x *lossy) { slices.Reverse(x.Spec.Rules); x.Spec.Rules[0].Weight = 5 },
			`{"spec":{"rules":[{"name":"b","weight":5,"u":2},{"name":"a","weight":1,"u":1}]}}`},
		{"a new item inherits nothing", named, func(x *lossy) { x.Spec.Rules = append(x.Spec.Rules[1:], rule{Name: "c", Weight: 1}) },
			`{"spec":{"rules":[{"name":"b","weight":1,"u":2},{"name":"c","weight":1}]}}`},
		{"another name is another item", named, func(x *lossy) { x.Spec.Rules[0].Name = "c" },
			strings.Replace(named, `"a","weight":1,"u":1`, `"c","weight":1`, 1)},
		{"nameless items", nameless, func(x *lossy) { x.Spec.Rules = x.Spec.Rules[1:] },
			`{"spec":{"rules":[{"host":"b","weight":2,"u":2}]}}`},
		{"items that look alike", `{"spec":{"rules":[{"host":"a","u":1},{"host":"a","u":2}]}}`, func(x *lossy) { x.Spec.Rules[0].Weight = 1 },
			`{"spec":{"rules":[{"host":"a","u":1,"weight":1},{"host":"a","u":2}]}}`},
	} {
		got, err := overlay.Edit([]byte(tc.raw), func(x *lossy) error { tc.edit(x); return nil })
		if err != nil || string(got) != tc.want {
			t.Errorf("%s:\n got %s, %v\nwant %s", tc.name, got, err, tc.want)
		}
	}

	naive := encode(t, decode[lossy](t, "{"+spelled+"}"))
	for _, kept := range []string{"120s", "2000m", "newer", "drain"} {
		if strings.Contains(naive, kept) {
			t.Errorf("a plain round trip should lose %s, but gave %s", kept, naive)
		}
	}
}

func TestEditUnstructured(t *testing.T) {
	got, err := overlay.Edit([]byte(`{"kind":"A","z":1.0,"a":null}`), func(u *unstructured.Unstructured) error {
		u.SetName("n")
		return nil
	})
	if want := `{"kind":"A","z":1.0,"a":null,"metadata":{"name":"n"}}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestEditGivesTheEditedValue(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		from, to := randomTree(r, 3), decode[tree](t, randomTree(r, 3))
		got, err := overlay.Edit([]byte(from), func(x *tree) error { *x = *to; return nil })
		if err != nil || encode(t, decode[any](t, string(got))) != encode(t, decode[any](t, encode(t, to))) {
			t.Fatalf("seed %d: got %s, %v; want %s", seed, got, err, encode(t, to))
		}
	}
}

func TestEditRefuses(t *testing.T) {
	for _, raw := range []string{``, `{`, `{} {}`, `[]`, `{"on":1}`, `{"on":true,"on":false}`, strings.Repeat(`{"child":`, 20000)} {
		if _, err := overlay.Edit([]byte(raw), func(*tree) error { return nil }); err == nil {
			t.Errorf("%.30s: no error", raw)
		}
	}
	for raw, want := range map[string]string{
		`{"spec":{"rules":[{"host":"secret","u":1}]}}`: "spec.rules[0]: nobody can tell",
		`{"spec":{"every":"secret"}}`:                  "spec.every has a value",
	} {
		_, err := overlay.Edit([]byte(raw), func(x *lossy) error { x.Spec.Rules[0].Host = "b"; return nil })
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", raw, err)
		}
	}
	failure := errors.New("no")
	if _, err := overlay.Edit([]byte(`{}`), func(*tree) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("got %v, want the function's error", err)
	}
	if _, err := overlay.Edit([]byte(`{}`), func(x *tree) error { x.Child = x; return nil }); err == nil {
		t.Error("a circular value gave no error")
	}
}
