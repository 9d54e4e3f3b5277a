//go:build unix

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/apis/overlay"
	"github.com/nilsafe/nilsafe/apis/settings"
	"github.com/nilsafe/nilsafe/roundtrip"
)

// grows times the work that prepare returns, at ten times a size and at that size.
func grows(b *testing.B, name string, size int, prepare func(n int) func()) {
	b.Run(name+"/10x", loop(prepare(10*size)))
	b.Run(name+"/1x", loop(prepare(size)))
}

// withMetrics returns a Canary with n metrics, each with or without a stashed range.
func withMetrics(n int, stashed bool) *v1beta1.Canary {
	c := &v1beta1.Canary{}
	metrics := make([]v1beta1.CanaryMetric, n)
	for i := range metrics {
		metrics[i].SetName("m" + strconv.Itoa(i))
		if stashed {
			metrics[i].EnsureThresholdRange().SetMin(0)
		}
	}
	c.Spec.EnsureAnalysis().SetMetrics(metrics)
	return c
}

func BenchmarkGrowthOfConversion(b *testing.B) {
	for name, stashed := range map[string]bool{"items": false, "stashed": true} {
		grows(b, name, 100, func(n int) func() {
			hub := withMetrics(n, stashed)
			return func() { sinkObject = toHub(b, fromHub(b, hub)) }
		})
	}
}

func BenchmarkGrowthOfOverlay(b *testing.B) {
	grows(b, "Merge", 1000, func(n int) func() {
		src := withMetrics(n, true)
		return func() { must(b, overlay.Merge(&v1beta1.Canary{}, src)) }
	})
	grows(b, "Drift", 1000, func(n int) func() {
		declared, observed := withMetrics(n, true), withMetrics(n, false)
		return func() {
			_, err := overlay.Drift(declared, observed)
			must(b, err)
		}
	})
	grows(b, "Edit", 1000, func(n int) func() {
		raw, err := json.Marshal(withMetrics(n, true))
		must(b, err)
		return func() {
			_, err := overlay.Edit(raw, func(c *v1beta1.Canary) error {
				c.Spec.Analysis.Metrics = c.Spec.Analysis.Metrics[1:]
				return nil
			})
			must(b, err)
		}
	})
	patching := func(target, patch string) func() {
		return func() {
			_, err := overlay.YAML([]byte(target), []byte(patch))
			must(b, err)
		}
	}
	grows(b, "YAML/documents", 1000, func(n int) func() {
		return patching(numbered(n, "---\nkind: A\nmetadata:\n  name: n%d\nspec:\n  size: 1\n"),
			"{metadata: {name: n7}, spec: {size: 0}}")
	})
	grows(b, "YAML/keys", 1000, func(n int) func() {
		return patching(numbered(n, "k%d: {v: 1}\n"), numbered(n, "k%d: {v: 2, w: 3}\n"))
	})
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// replica keeps its settings in memory.
type replica map[string]settings.Value

func (replica) Name() string { return "replica" }

func (r replica) Read(context.Context, []string) (map[string]settings.Value, error) {
	return maps.Clone(r), nil
}

func (r replica) Write(_ context.Context, values map[string]string) error {
	for key, text := range values {
		r[key] = settings.Value{Text: text}
	}
	return nil
}

func BenchmarkGrowthOfSync(b *testing.B) {
	grows(b, "replicas", 100, func(n int) func() {
		return func() {
			replicas := make([]settings.Replica, n)
			for i := range replicas {
				replicas[i] = replica{}
			}
			must(b, settings.Sync(b.Context(), map[string]string{"a": "1", "b": "2"}, replicas...).Err())
		}
	})
}

// ten has ten fields, so that each nesting gives ten times the paths.
type ten[T any] struct {
	A *T `json:"a,omitempty"`
	B *T `json:"b,omitempty"`
	C *T `json:"c,omitempty"`
	D *T `json:"d,omitempty"`
	E *T `json:"e,omitempty"`
	F *T `json:"f,omitempty"`
	G *T `json:"g,omitempty"`
	H *T `json:"h,omitempty"`
	I *T `json:"i,omitempty"`
	J *T `json:"j,omitempty"`
}

type thing[T any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec *T `json:"spec,omitempty"`
}

func (x *thing[T]) DeepCopyObject() runtime.Object {
	out := new(thing[T])
	if err := overlay.Merge(out, x); err != nil {
		panic(err)
	}
	return out
}

func BenchmarkGrowthOfRoundTrip(b *testing.B) {
	grows(b, "fields", 1, func(n int) func() {
		s := runtime.NewScheme()
		s.AddKnownTypeWithName(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Thing"},
			map[int]runtime.Object{1: &thing[ten[ten[ten[int32]]]]{}, 10: &thing[ten[ten[ten[ten[int32]]]]]{}}[n])
		return func() {
			if findings, err := roundtrip.Check(s); err != nil || len(findings) > 0 {
				b.Fatal(err, findings)
			}
		}
	})
}
