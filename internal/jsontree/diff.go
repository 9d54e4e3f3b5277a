package jsontree

import (
	"maps"
	"slices"
)

// Op says how a value differs between two trees.
type Op uint8

// The ways in which a value can differ.
const (
	Removed Op = iota + 1 // only in the old tree
	Added                 // only in the new tree
	Changed
)

// A Difference is one place where two trees part. Old and New are parts of
// those trees, not copies.
type Difference struct {
	Op       Op
	Path     Path
	Old, New any
}

// Diff returns the outermost places where two trees differ, in path order.
// Objects are compared by name and lists by position.
func Diff(before, after any) []Difference {
	return diff(nil, nil, before, after)
}

func diff(out []Difference, p Path, before, after any) []Difference {
	member := func(s Step, x any, hasX bool, y any, hasY bool) {
		switch {
		case !hasY:
			out = append(out, Difference{Op: Removed, Path: p.With(s), Old: x})
		case !hasX:
			out = append(out, Difference{Op: Added, Path: p.With(s), New: y})
		default:
			out = diff(out, p.With(s), x, y)
		}
	}
	if Equal(before, after) {
		return out
	}
	switch a := before.(type) {
	case map[string]any:
		if b, ok := after.(map[string]any); ok {
			names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
			slices.Sort(names)
			for _, name := range slices.Compact(names) {
				x, hasX := a[name]
				y, hasY := b[name]
				member(Field(name), x, hasX, y, hasY)
			}
			return out
		}
	case []any:
		if b, ok := after.([]any); ok {
			for i := range max(len(a), len(b)) {
				x, hasX := Get(a, Path{Index(i)})
				y, hasY := Get(b, Path{Index(i)})
				member(Index(i), x, hasX, y, hasY)
			}
			return out
		}
	}
	return append(out, Difference{Op: Changed, Path: p, Old: before, New: after})
}
