package convert_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/apis/convert"
)

type object[S any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              S `json:"spec"`
}

func (o *object[S]) DeepCopyObject() runtime.Object { panic("not needed") }

func metaOf[S any](o *object[S]) (*metav1.TypeMeta, *metav1.ObjectMeta) {
	return &o.TypeMeta, &o.ObjectMeta
}

type (
	user struct {
		Name  string `json:"name"`
		Quota int    `json:"quota"`
		Admin bool   `json:"admin,omitempty"`
	}
	hubSpec struct {
		Users []user `json:"users"`
	}
	oldObject = object[map[string]int]
	hubObject = object[hubSpec]
)

func TestAHandWrittenConversionsErrorIsReturned(t *testing.T) {
	type thirdObject = object[int]
	refused := errors.New("refused")
	for failing := range 2 {
		s := runtime.NewScheme()
		for version, o := range map[string]runtime.Object{"v1": &oldObject{}, "v2": &hubObject{}, "v3": &thirdObject{}} {
			s.AddKnownTypeWithName(schema.GroupVersionKind{Group: "a", Version: version, Kind: "A"}, o)
		}
		for hop, pair := range [][2]any{{(*oldObject)(nil), (*hubObject)(nil)}, {(*hubObject)(nil), (*thirdObject)(nil)}} {
			if err := s.AddConversionFunc(pair[0], pair[1], func(_, _ any, _ conversion.Scope) error {
				return map[bool]error{true: refused}[hop == failing]
			}); err != nil {
				t.Fatal(err)
			}
		}
		if err := (convert.Converter{Scheme: s}).ConvertObject(t.Context(), &oldObject{}, &thirdObject{}); !errors.Is(err, refused) {
			t.Errorf("hop %d fails, and the error is %v", failing, err)
		}
	}
}

// TestAnyListComesBack gives the stash conversions that drop, reorder, repeat,
// round and invent items, with every description that a list can have.
func TestAnyListComesBack(t *testing.T) {
	type otherObject = object[[]user]
	reshapes := []func([]user) []user{
		func(in []user) []user { return in },
		func(in []user) []user { return slices.DeleteFunc(in, func(u user) bool { return u.Quota == 1 }) },
		func(in []user) []user {
			return slices.SortedStableFunc(slices.Values(in), func(a, b user) int { return strings.Compare(a.Name, b.Name) })
		},
		func(in []user) []user { return in[:min(1, len(in))] },
		func(in []user) []user { return append(in, user{Name: "b"}) },
		func(in []user) []user { return nil },
		func(in []user) []user {
			for i := range in {
				in[i] = user{Name: strings.ToLower(in[i].Name), Quota: in[i].Quota / 2}
			}
			return in
		},
	}
	fields := []convert.Field{{}, {Rebuilt: true}, {Rebuilt: true, Keys: []string{"name"}}, {Keys: []string{"name"}, Atomic: true}, {Rebuilt: true, Set: true}, {First: true}, {First: true, Keys: []string{"name"}}}
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		first, second, field := reshapes[r.IntN(len(reshapes))], reshapes[r.IntN(len(reshapes))], fields[r.IntN(len(fields))]
		kind := convert.Kind[otherObject, hubObject]{
			Spoke: convert.Version[otherObject, hubObject]{APIVersion: "a/v1", Meta: metaOf[[]user], Convert: func(in *otherObject, out *hubObject) error {
				out.Spec.Users = slices.Clone(in.Spec)
				return nil
			}, Paths: convert.NewPaths(map[string]convert.Field{"": {Rebuilt: true}})},
			Hub: convert.Version[hubObject, otherObject]{APIVersion: "a/v2", Meta: metaOf[hubSpec], Convert: func(in *hubObject, out *otherObject) error {
				out.Spec = second(first(slices.Clone(in.Spec.Users)))
				return nil
			}, Paths: convert.NewPaths(map[string]convert.Field{"spec": {Rebuilt: true}, "spec/users": field})},
		}
		var hub, back hubObject
		var other otherObject
		for range 1 + r.IntN(5) {
			hub.Spec.Users = append(hub.Spec.Users, user{[]string{"a", "A", "b", "c", "d"}[r.IntN(5)], r.IntN(4), r.IntN(2) == 0})
		}
		if err := errors.Join(kind.FromHub(&hub, &other), kind.ToHub(&other, &back)); err != nil || !slices.Equal(back.Spec.Users, hub.Spec.Users) {
			t.Fatalf("seed %d, %+v: %v came back as %v, %v, by %q", seed, field, hub.Spec.Users, back.Spec.Users, err, slices.Sorted(maps.Values(other.Annotations)))
		}
	}
}
