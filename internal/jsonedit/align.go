package jsonedit

import (
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/listitem"
)

// An UnsureError is a list item that may be an edit of an item with values that
// the Go type does not keep, or may have replaced it.
type UnsureError struct{ Path string }

func (e *UnsureError) Error() string {
	return e.Path + ": nobody can tell whether this item was edited or replaced, and the stored list has values " +
		"that the Go type does not keep; add those fields to the type, give the list a key (+listMapKey), " +
		"or remove the old item and add the new one in two steps"
}

// align returns, for each item of now, its index in old, or less than 0. Old is how
// the Go type encodes stored. With an [UnsureError] it returns the indexes too.
func align(stored, old, now [][]byte, at position) ([]int, error) {
	before, hidden := trees(old), make([]string, len(old))
	for i, tree := range trees(stored) {
		for _, d := range jsontree.Diff(tree, before[i]) {
			if d.Op == jsontree.Removed && d.Old != nil {
				hidden[i] += d.Path.String() + "=" + jsontree.Text(d.Old) + ","
			}
		}
	}
	origins := listitem.Match(before, trees(now), at.listKeys(), hidden)
	if i := slices.Index(origins, listitem.Unsure); i >= 0 {
		return origins, &UnsureError{at.item(i).path.String()}
	}
	return origins, nil
}

func trees(texts [][]byte) []any {
	out := make([]any, len(texts))
	for i, text := range texts {
		out[i], _ = jsontree.Decode(text) // it is part of valid JSON
	}
	return out
}
