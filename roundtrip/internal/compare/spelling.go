package compare

import (
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// respelled reports whether two wire values mean the same to the type t.
func respelled(t reflect.Type, want, got any) bool {
	a, errA := gotype.Decode(t, want)
	b, errB := gotype.Decode(t, got)
	if errA != nil || errB != nil {
		return false
	}
	if q, ok := a.(*resource.Quantity); ok {
		return q.Equal(*b.(*resource.Quantity))
	}
	// A decoder that throws information away makes two values equal too, so
	// where the text has a meaning of its own, that decides.
	if x, y := meaning(want), meaning(got); x != nil && reflect.TypeOf(x) == reflect.TypeOf(y) {
		return x == y
	}
	return (jsontree.IsZero(want) || !jsontree.IsZero(got)) && reflect.DeepEqual(a, b)
}

// sameTime reports whether two values that differ spell the same duration or instant.
func sameTime(want, got any) bool { return meaning(want) != nil && meaning(want) == meaning(got) }

// meaning returns the number, duration or instant that v spells, or nil.
func meaning(v any) any {
	switch v := v.(type) {
	case int64, float64:
		return jsontree.Text(v)
	case string:
		if d, err := time.ParseDuration(v); err == nil {
			return d
		}
		if t, err := time.Parse(time.RFC3339Nano, v); err == nil {
			return t.UTC()
		}
	}
	return nil
}
