package stage

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

func unstructuredStage(k *fieldtree.Kind) *Stage {
	const advice = "The unstructured converter, which dynamic clients use, disagrees with JSON here. " +
		"It needs exported fields with plain json tags, and MarshalJSON rather than MarshalText."
	return &Stage{
		Name: Unstructured, Reencodes: true,
		IfItFails: "The unstructured converter cannot take this object. It needs exported fields, string map keys, " +
			"and MarshalJSON rather than MarshalText.",
		run: func(s *Subject) (Result, error) {
			content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(s.Object)
			if err != nil {
				return Result{}, err
			}
			if !jsontree.Equal(s.Tree, content) {
				if r, err := reencoded(k, s, content, advice); err != nil || len(r.Losses) > 0 {
					return r, err
				}
			}
			object := reflect.New(k.Type).Interface()
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, object); err != nil {
				return Result{}, err
			}
			return reencoded(k, s, object, advice)
		},
	}
}
