package roundtrip_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/roundtrip"
)

// Version 2 renames size, and adds extra, which version 1 keeps in a stash.
type (
	oldSpec struct {
		Size *int64   `json:"size,omitempty"`
		Tags []string `json:"tags,omitzero"`
	}
	newSpec struct {
		Replicas *int64   `json:"replicas,omitempty"`
		Tags     []string `json:"tags,omitzero"`
		Extra    *string  `json:"extra,omitempty"`
	}
)

var (
	oldSchema = props("size: " + integer + ", tags: " + texts)
	newSchema = props("replicas: " + integer + ", tags: " + texts + ", extra: " + text)
)

const stashKey = "example.com/stash"

// A mapping converts specs. Its zero fields stand for correct code.
type mapping[Old, New any] struct {
	up      func(in *Old, out *New)
	down    func(in *New, out *Old)
	restore func(saved, out *New)
	// metadata runs last, in both directions.
	metadata func(in, out *metav1.ObjectMeta) error
}

func (m mapping[Old, New]) toNew(in *Thing[Old], out *Thing[New]) error {
	in.DeepCopyInto(&out.ObjectMeta)
	delete(out.Annotations, stashKey)
	if in.Spec != nil {
		out.Spec = new(New)
		m.up(in.Spec, out.Spec)
		if saved := new(New); json.Unmarshal([]byte(in.Annotations[stashKey]), saved) == nil {
			m.restore(saved, out.Spec)
		}
	}
	return m.finish(&in.ObjectMeta, &out.ObjectMeta)
}

func (m mapping[Old, New]) toOld(in *Thing[New], out *Thing[Old]) error {
	in.DeepCopyInto(&out.ObjectMeta)
	if in.Spec != nil {
		out.Spec = new(Old)
		m.down(in.Spec, out.Spec)
		saved, err := json.Marshal(in.Spec)
		if err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&out.ObjectMeta, stashKey, string(saved))
	}
	return m.finish(&in.ObjectMeta, &out.ObjectMeta)
}

func (m mapping[Old, New]) finish(in, out *metav1.ObjectMeta) error {
	if out.Labels == nil {
		out.Labels = map[string]string{} // or omitzero would leave the metadata out
	}
	if m.metadata == nil {
		return nil
	}
	return m.metadata(in, out)
}

func (m mapping[Old, New]) scheme() *runtime.Scheme {
	s := schemeOf[Old](nil)
	s.AddKnownTypeWithName(v2.WithKind("Thing"), &Thing[New]{})
	register(s, m.toNew)
	register(s, m.toOld)
	return s
}

func register[A, B any](s *runtime.Scheme, convert func(*A, *B) error) {
	if err := s.AddConversionFunc((*A)(nil), (*B)(nil), func(a, b any, _ conversion.Scope) error { return convert(a.(*A), b.(*B)) }); err != nil {
		panic(err)
	}
}

func mapDeep[A, B any](f func(*A, *B)) func(*Deep[A], *Deep[B]) {
	return func(in *Deep[A], out *Deep[B]) {
		if in.Pools != nil {
			out.Pools = make([]Pool[B], len(in.Pools))
		}
		for i, pool := range in.Pools {
			out.Pools[i].Name = *clone(&pool.Name)
			if pool.Rules != nil {
				out.Pools[i].Rules = map[string]B{}
			}
			for key, rule := range pool.Rules {
				var converted B
				f(&rule, &converted)
				out.Pools[i].Rules[key], pool.Rules[key] = converted, rule
			}
		}
	}
}

// byName finds the saved pool that the i-th pool was.
func byName[S any](saved []Pool[S], _ int, pool Pool[S]) int {
	return slices.IndexFunc(saved, func(p Pool[S]) bool { return ptr.Equal(p.Name, pool.Name) })
}

func (m mapping[Old, New]) restoreDeep(match func([]Pool[New], int, Pool[New]) int) func(saved, out *Deep[New]) {
	return func(saved, out *Deep[New]) {
		for i, pool := range out.Pools {
			if j := match(saved.Pools, i, pool); j >= 0 {
				for key, rule := range pool.Rules {
					if old, ok := saved.Pools[j].Rules[key]; ok {
						m.restore(&old, &rule)
						pool.Rules[key] = rule
					}
				}
			}
		}
	}
}

func deepen[Old, New any](m mapping[Old, New]) mapping[Deep[Old], Deep[New]] {
	return mapping[Deep[Old], Deep[New]]{mapDeep(m.up), mapDeep(m.down), m.restoreDeep(byName), m.metadata}
}

func correctMapping() mapping[oldSpec, newSpec] {
	return mapping[oldSpec, newSpec]{
		up:      func(in *oldSpec, out *newSpec) { in = clone(in); out.Replicas, out.Tags = in.Size, in.Tags },
		down:    func(in *newSpec, out *oldSpec) { in = clone(in); out.Size, out.Tags = in.Replicas, in.Tags },
		restore: func(saved, out *newSpec) { out.Extra = saved.Extra },
	}
}

func TestConversions(t *testing.T) {
	both := func(fault string) []string {
		return is("v1 conversion "+fault+" $.size", "v2 conversion "+fault+" $.replicas")
	}
	for _, tc := range []struct {
		name     string
		up       func(in *oldSpec, out *newSpec) // after the correct one
		restore  func(saved, out *newSpec)
		metadata func(in, out *metav1.ObjectMeta) error
		want     []string
	}{
		{name: "correct"},
		{name: "drops a field", up: func(_ *oldSpec, out *newSpec) { out.Replicas = nil }, want: both("Dropped")},
		{name: "drops zero", want: both("Dropped"), up: func(in *oldSpec, out *newSpec) {
			if ptr.Deref(in.Size, 0) == 0 {
				out.Replicas = nil
			}
		}},
		{name: "invents zero", up: func(in *oldSpec, out *newSpec) { out.Replicas = ptr.To(ptr.Deref(in.Size, 0)) }, want: both("Added")},
		{name: "panics", up: func(in *oldSpec, out *newSpec) { out.Replicas = ptr.To(*in.Size) }, want: both("Failed")},
		{name: "narrows", want: both("Changed"), up: func(in *oldSpec, out *newSpec) {
			if in.Size != nil {
				*out.Replicas = int64(int32(*in.Size))
			}
		}},
		{name: "goes through a float", want: both("Changed"), up: func(in *oldSpec, out *newSpec) {
			if in.Size != nil {
				*out.Replicas = int64(float64(*in.Size))
			}
		}},
		{name: "drops an empty list", up: func(in *oldSpec, out *newSpec) { out.Tags = append([]string(nil), in.Tags...) },
			want: is("v1 conversion Dropped $.tags", "v2 conversion Dropped $.tags")},
		{name: "drops when two are set", want: both("Dropped"), up: func(in *oldSpec, out *newSpec) {
			if len(in.Tags) > 0 {
				out.Replicas = nil
			}
		}},
		{name: "shares memory", up: func(in *oldSpec, out *newSpec) { out.Replicas = in.Size }, want: is("v1 conversion Aliased $.size")},
		{name: "changes its source", up: func(in *oldSpec, _ *newSpec) { in.Size = nil }, want: is("v1 conversion Dropped $.size")},
		{name: "forgets the stash", restore: func(_, _ *newSpec) {}, want: is("v2 conversion Dropped $.extra")},
		{name: "restores over an edit", restore: func(saved, out *newSpec) { out.Extra, out.Replicas = saved.Extra, saved.Replicas },
			want: is("v2 edit Added $.replicas", "v2 edit Changed $.replicas", "v2 edit Dropped $.replicas")},
		{name: "restores what was removed", want: is("v2 edit Added $.replicas"), restore: func(saved, out *newSpec) {
			if out.Extra = saved.Extra; out.Replicas == nil {
				out.Replicas = saved.Replicas
			}
		}},
		{name: "any edit voids the stash", want: is("v2 edit Dropped $.extra"), restore: func(saved, out *newSpec) {
			if ptr.Equal(saved.Replicas, out.Replicas) {
				out.Extra = saved.Extra
			}
		}},
		{name: "drops labels", metadata: func(_, out *metav1.ObjectMeta) error { out.Labels = map[string]string{}; return nil },
			want: is("v1 conversion Dropped metadata.labels", "v2 conversion Dropped metadata.labels")},
		{name: "drops owners", metadata: func(_, out *metav1.ObjectMeta) error { out.OwnerReferences = nil; return nil },
			want: is("v1 conversion Dropped metadata.ownerReferences", "v2 conversion Dropped metadata.ownerReferences")},
		{name: "shares labels", metadata: func(in, out *metav1.ObjectMeta) error {
			if in.Labels != nil {
				out.Labels = in.Labels
			}
			return nil
		},
			want: is("v1 conversion Aliased metadata.labels", "v2 conversion Aliased metadata.labels")},
		{name: "leaves the stash", want: is("v2 conversion Added metadata.annotations", "v2 conversion Added metadata.annotations[*]"),
			metadata: func(in, out *metav1.ObjectMeta) error {
				maps.Copy(out.Annotations, in.Annotations)
				return nil
			}},
		{name: "restores stale labels", want: is("v2 edit Changed metadata.labels[*]"), metadata: func(in, out *metav1.ObjectMeta) error {
			if saved, ok := in.Annotations["example.com/label"]; ok {
				delete(out.Annotations, "example.com/label")
				out.Labels["k1"] = saved
			} else if label, ok := in.Labels["k1"]; ok && out.Annotations[stashKey] != "" {
				out.Annotations["example.com/label"] = label
			}
			return nil
		}},
		{name: "always fails", metadata: func(_, _ *metav1.ObjectMeta) error { return errors.New("no") },
			want: is("v1 conversion Failed ", "v2 conversion Failed ")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := correctMapping()
			if up := m.up; tc.up != nil {
				m.up = func(in *oldSpec, out *newSpec) { up(in, out); tc.up(in, out) }
			}
			if m.metadata = tc.metadata; tc.restore != nil {
				m.restore = tc.restore
			}
			expect(t, m.scheme(), "spec", tc.want)
			expect(t, m.scheme(), "spec", tc.want, crd(oldSchema, newSchema))
			expect(t, deepen(m).scheme(), deepPath, tc.want, crd(deepSchema(oldSchema), deepSchema(newSchema)))
			if tc.name == "any edit voids the stash" {
				tc.want = nil // without a key, an edit within a list item may void what was stashed for it
			}
			expect(t, deepen(m).scheme(), deepPath, tc.want)
		})
	}
}

func TestStashRestoredByPosition(t *testing.T) {
	m := deepen(correctMapping())
	m.restore = correctMapping().restoreDeep(func(saved []Pool[newSpec], i int, _ Pool[newSpec]) int { return min(i, len(saved)-1) })
	expect(t, m.scheme(), deepPath, is("v2 edit Changed $.extra"))
}

func TestStaleCopyOfAVersionThatLosesNothing(t *testing.T) {
	same := func(in, out *oldSpec) { *out = *clone(in) }
	type otherSpec oldSpec
	m := mapping[oldSpec, otherSpec]{
		up:      func(in *oldSpec, out *otherSpec) { same(in, (*oldSpec)(out)) },
		down:    func(in *otherSpec, out *oldSpec) { same((*oldSpec)(in), out) },
		restore: func(saved, out *otherSpec) { out.Size = cmp.Or(saved.Size, out.Size) },
	}
	expect(t, m.scheme(), "spec", is("v2 edit Added $.size", "v2 edit Changed $.size"))
}

func TestPartialObjects(t *testing.T) {
	m := correctMapping()
	m.up = func(in *oldSpec, out *newSpec) { out.Replicas, out.Tags = ptr.To(*in.Size), slices.Clone(in.Tags) }
	expect(t, m.scheme(), "spec", is("v1 conversion Failed $.size", "v2 conversion Failed $.replicas"),
		crd("{required: [size], "+oldSchema[1:], "{required: [replicas], "+newSchema[1:]))
}

// A duration becomes whole seconds, and the stash keeps its exact text.
func TestLossyValueWithGuard(t *testing.T) {
	seconds := func(text *string) *int64 {
		if text == nil {
			return nil
		}
		d, _ := time.ParseDuration(*text)
		return ptr.To(int64(d / time.Second))
	}
	m := mapping[safe[int64], safe[string]]{
		down: func(in *safe[string], out *safe[int64]) { out.F = seconds(in.F) },
		up: func(in *safe[int64], out *safe[string]) {
			if in.F != nil {
				out.F = ptr.To(fmt.Sprint(*in.F, "s"))
			}
		},
		restore: func(saved, out *safe[string]) {
			if ptr.Equal(seconds(saved.F), seconds(out.F)) {
				out.F = saved.F
			}
		},
	}
	crds := crd(field("{type: integer, minimum: 0, maximum: 9999}"), field(`{type: string, pattern: "^[0-9]{1,4}(ms|s)$"}`))
	expect(t, m.scheme(), "spec", nil, crds)
	m.restore = func(saved, out *safe[string]) {
		if saved.F != nil && out.F != nil {
			out.F = saved.F
		}
	}
	expect(t, m.scheme(), "spec", is("v2 edit Changed $.f"), crds)
}

// Hub and spoke convert as controller-runtime expects.
type (
	hubObject interface {
		runtime.Object
		Hub()
	}
	hub   Thing[newSpec]
	spoke Thing[oldSpec]
)

func (*hub) Hub()                               {}
func (h *hub) DeepCopyObject() runtime.Object   { return clone(h) }
func (s *spoke) DeepCopyObject() runtime.Object { return clone(s) }
func (s *spoke) ConvertFrom(from hubObject) error {
	return correctMapping().toOld((*Thing[newSpec])(from.(*hub)), (*Thing[oldSpec])(s))
}

func (s *spoke) ConvertTo(to hubObject) error {
	m := correctMapping()
	m.restore = func(_, _ *newSpec) {}
	return m.toNew((*Thing[oldSpec])(s), (*Thing[newSpec])(to.(*hub)))
}

func TestConvertToAndConvertFrom(t *testing.T) {
	s := runtime.NewScheme()
	s.AddKnownTypeWithName(v1.WithKind("Thing"), &spoke{})
	s.AddKnownTypeWithName(v2.WithKind("Thing"), &hub{})
	expect(t, s, "spec", is("v2 conversion Dropped $.extra"))
}

func TestOneWayConversion(t *testing.T) {
	s := schemeOf[oldSpec](nil)
	s.AddKnownTypeWithName(v2.WithKind("Thing"), &Thing[newSpec]{})
	expect(t, s, "spec", is("v1 conversion Failed ", "v2 conversion Failed "))
	register(s, correctMapping().toNew)
	expect(t, s, "spec", is("v1 conversion Failed ", "v2 conversion Failed "))
}

func FuzzCorrectAPI(f *testing.F) {
	roundtrip.Fuzz(f, deepen(correctMapping()).scheme(), crd(deepSchema(oldSchema), deepSchema(newSchema)))
}

func TestAFieldLostUnderOneEnumValue(t *testing.T) {
	type spec struct {
		Mode *string `json:"mode,omitempty"`
		Size *int64  `json:"size,omitempty"`
	}
	type renamed spec
	var mode string
	m := mapping[spec, renamed]{
		up: func(in *spec, out *renamed) {
			if *out = renamed(*clone(in)); ptr.Deref(in.Mode, "") == mode {
				out.Size = nil
			}
		},
		down:    func(in *renamed, out *spec) { *out = spec(*clone(in)) },
		restore: func(_, _ *renamed) {},
	}
	schema := props("mode: {type: string, enum: [a, b, c, d, e, f, g, h, i, j, k, l, m, o, p, q, r]}, size: " + integer)
	for _, mode = range []string{"c", "d", "e", "f", "q", "r"} {
		expect(t, m.scheme(), "spec", is("v1 conversion Dropped $.size", "v2 conversion Dropped $.size"), crd(schema, schema))
	}
}
