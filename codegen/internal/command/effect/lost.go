package effect

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// lost returns the places at which stored lacks or has changed what was declared. It may have more.
func lost(s *server.Schema, path server.Path, declared, stored server.Value) (paths []server.Path) {
	switch declared := declared.(type) {
	case nil:
	case map[string]any:
		fields, ok := stored.(map[string]any)
		if !ok {
			return []server.Path{path}
		}
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			step := server.Step{Name: name}
			if s != nil && s.Values() != nil && !slices.Contains(s.Names(), name) {
				step.Into = server.Map
			}
			paths = append(paths, lost(s.At(step), path.With(step), declared[name], fields[name])...)
		}
	case []any:
		items, ok := stored.([]any)
		if !ok || len(items) < len(declared) {
			return []server.Path{path}
		}
		for i, item := range declared {
			losses := func(other server.Value) []server.Path {
				return lost(s.At(server.Item), path.With(server.Item), item, other)
			}
			if !slices.ContainsFunc(items, func(other server.Value) bool { return len(losses(other)) == 0 }) {
				paths = append(paths, losses(items[i])...)
			}
		}
	default:
		if !meansTheSame(declared, stored) {
			return []server.Path{path}
		}
	}
	return paths
}

// meansTheSame forgives the spelling of a quantity, a duration or a time.
func meansTheSame(a, b server.Value) bool {
	if server.Equal(a, b) || b == nil {
		return b != nil
	}
	text := func(v server.Value) string {
		if s, ok := v.(string); ok {
			return s
		}
		return server.JSON(v)
	}
	return parseAlike(text(a), text(b), resource.ParseQuantity, resource.Quantity.Equal) ||
		parseAlike(text(a), text(b), time.ParseDuration, func(x, y time.Duration) bool { return x == y }) ||
		parseAlike(text(a), text(b), func(s string) (time.Time, error) { return time.Parse(time.RFC3339, s) },
			time.Time.Equal)
}

func parseAlike[T any](a, b string, parse func(string) (T, error), equal func(x, y T) bool) bool {
	x, errX := parse(a)
	y, errY := parse(b)
	return errX == nil && errY == nil && equal(x, y)
}

var specPath = server.Path{{Name: "spec"}}

// newLosses returns what the operator's own writes took from the spec, and has not been reported.
func (e *examination) newLosses(s *lab.State) []server.Path {
	if s.Stored == nil { // it may delete what it has finished
		return nil
	}
	return slices.DeleteFunc(lost(e.Schema.Member("spec"), specPath, s.Declared, s.Stored),
		func(path server.Path) bool {
			return e.results.has(e.sample, finding.DeclaredLost, path)
		})
}
