package convert

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A matching says which item of a list each item of its round trip came from.
type matching struct {
	origin []int  // for each item that came back, its index in the source, or -1
	taken  []bool // for each item of the source
}

func (m matching) link(source, back int) { m.origin[back], m.taken[source] = source, true }

func (m matching) left() (source, back []int) {
	for i, taken := range m.taken {
		if !taken {
			source = append(source, i)
		}
	}
	for j, i := range m.origin {
		if i < 0 {
			back = append(back, j)
		}
	}
	return source, back
}

// match recognises the items of a list that a conversion may have reordered,
// shortened or lengthened. It reports false if it would have to guess.
func match(source, back reflect.Value, f Field) (matching, bool) {
	m := matching{slices.Repeat([]int{-1}, back.Len()), make([]bool, source.Len())}
	if len(f.Keys) > 0 {
		inSource := uniqueIndexes(identities(source, f))
		for key, j := range uniqueIndexes(identities(back, f)) {
			if i, ok := inSource[key]; ok {
				m.link(i, j)
			}
		}
	}
	for _, pass := range []func(matching, reflect.Value, reflect.Value){linkInPlace, linkEqual, linkByDistinctValues,
		linkLast} {
		if sources, backs := m.left(); len(sources) == 0 || len(backs) == 0 {
			return m, true
		}
		pass(m, source, back)
	}
	sources, backs := m.left()
	return m, len(sources) == 0 || len(backs) == 0
}

// keptKeysInPlace spares match its hashing where two short lists of one length
// have the same keys in the same order, and no key twice.
func keptKeysInPlace(source, back reflect.Value, f Field) bool {
	const short = 16
	if len(f.Keys) == 0 || source.Len() > short {
		return false
	}
	var first [short]reflect.Value // each item's first key, which is enough to differ in
	for i := range source.Len() {
		for k, key := range f.Keys {
			a, b := indirect(keyField(source.Index(i), key)), indirect(keyField(back.Index(i), key))
			if !a.IsValid() || !same(a, b) {
				return false
			}
			if k == 0 {
				first[i] = a
			}
		}
		if slices.ContainsFunc(first[:i], func(earlier reflect.Value) bool { return same(earlier, first[i]) }) {
			return false
		}
	}
	return true
}

// linkInPlace takes the order to be unchanged if each item holds nothing but
// values of the item that was in its place.
func linkInPlace(m matching, source, back reflect.Value) {
	sources, backs := m.left()
	if !slices.Equal(sources, backs) {
		return
	}
	for _, i := range backs {
		if len(backs) > 1 && !isSubset(leaves(back.Index(i)), leaves(source.Index(i))) {
			return
		}
	}
	for _, i := range backs {
		m.link(i, i)
	}
}

func isSubset(part, whole map[string]bool) bool {
	for leaf := range part {
		if !whole[leaf] {
			return false
		}
	}
	return true
}

// linkEqual links the items that came back unchanged.
func linkEqual(m matching, source, back reflect.Value) {
	sources, backs := m.left()
	waiting := map[string][]int{}
	for _, i := range sources {
		text := string(canonical(source.Index(i)))
		waiting[text] = append(waiting[text], i)
	}
	for _, j := range backs {
		if text := string(canonical(back.Index(j))); len(waiting[text]) > 0 {
			m.link(waiting[text][0], j)
			waiting[text] = waiting[text][1:]
		}
	}
}

// linkByDistinctValues links two items that share a value which no other item
// has, such as a name. It links none if two such values disagree.
func linkByDistinctValues(m matching, source, back reflect.Value) {
	owners := func(items reflect.Value, indexes []int) map[string][]int {
		all := map[string][]int{}
		for _, i := range indexes {
			for leaf := range leaves(items.Index(i)) {
				all[leaf] = append(all[leaf], i)
			}
		}
		return all
	}
	sources, backs := m.left()
	inSource, origin, result := owners(source, sources), map[int]int{}, map[int]int{}
	for leaf, inBack := range owners(back, backs) {
		if len(inBack) != 1 || len(inSource[leaf]) != 1 {
			continue
		}
		i, j := inSource[leaf][0], inBack[0]
		otherI, hasOrigin := origin[j]
		if _, hasResult := result[i]; (hasOrigin || hasResult) && (!hasOrigin || otherI != i) {
			return
		}
		origin[j], result[i] = i, j
	}
	for j, i := range origin {
		m.link(i, j)
	}
}

// linkLast links the only item that is left on each side.
func linkLast(m matching, _, _ reflect.Value) {
	if sources, backs := m.left(); len(sources) == 1 && len(backs) == 1 {
		m.link(sources[0], backs[0])
	}
}

// leaves returns each scalar of an item, with its path.
func leaves(item reflect.Value) map[string]bool {
	all := map[string]bool{}
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for name, member := range v {
				walk(path+strconv.Quote(name), member)
			}
		case []any:
			for _, item := range v {
				walk(path+anyItem, item)
			}
		default:
			all[fmt.Sprintf("%s=%#v", path, v)] = true
		}
	}
	text, _ := encode(item)
	tree, _ := jsontree.Decode(text)
	walk("", tree)
	return all
}
