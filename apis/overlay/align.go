package overlay

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// maxComparisons bounds the search for similar items, which is quadratic.
const maxComparisons = 1 << 16

// An item is a member of a list, as the Go type sees it.
type item struct {
	text   string
	fields map[string]any // nil unless it is an object
	name   string
}

// An alignment pairs the items of an edited list with those they came from.
type alignment struct {
	old, now []item
	origins  []int // for each of now, an index of old or -1
	taken    []bool
}

// align returns, for each item of after, its index in before, or -1 if it is new.
func align(before, after reflect.Value) ([]int, error) {
	old, err := itemsOf(before)
	if err != nil {
		return nil, err
	}
	now, err := itemsOf(after)
	if err != nil {
		return nil, err
	}
	a := alignment{old, now, slices.Repeat([]int{-1}, len(now)), make([]bool, len(old))}
	a.byPosition(func(x, y item) bool { return x.text == y.text })
	a.byKey(func(x item) string { return x.text })
	a.byKey(func(x item) string { return x.name })
	a.bySimilarity()
	a.byPosition(func(x, y item) bool {
		renamed := len(x.fields) == len(y.fields) && sharedFields(x, y) == len(x.fields)-1
		return x.name == "" || y.name == "" || renamed
	})
	return a.origins, nil
}

func itemsOf(list reflect.Value) ([]item, error) {
	items := make([]item, list.Len())
	for i := range items {
		tree, err := treeOf(list.Index(i))
		if err != nil {
			return nil, err
		}
		items[i].text = jsontree.Text(tree)
		items[i].fields, _ = tree.(map[string]any)
		items[i].name, _ = items[i].fields["name"].(string)
	}
	return items, nil
}

func (a *alignment) pair(now, old int) {
	if a.origins[now] < 0 && !a.taken[old] {
		a.origins[now], a.taken[old] = old, true
	}
}

func (a *alignment) byPosition(fits func(old, now item) bool) {
	if len(a.old) != len(a.now) {
		return
	}
	for i := range a.now {
		if fits(a.old[i], a.now[i]) {
			a.pair(i, i)
		}
	}
}

// byKey pairs items that have the same key, unless it is empty, in order.
func (a *alignment) byKey(key func(item) string) {
	free := map[string][]int{}
	for i, x := range a.old {
		if !a.taken[i] && key(x) != "" {
			free[key(x)] = append(free[key(x)], i)
		}
	}
	for i, x := range a.now {
		if queue := free[key(x)]; a.origins[i] < 0 && len(queue) > 0 {
			a.pair(i, queue[0])
			free[key(x)] = queue[1:]
		}
	}
}

// bySimilarity pairs nameless items that kept at least half of their fields, the
// most alike first, and of those the nearest.
func (a *alignment) bySimilarity() {
	var old, now []int
	for i, x := range a.old {
		if !a.taken[i] && x.name == "" {
			old = append(old, i)
		}
	}
	for i, origin := range a.origins {
		if origin < 0 {
			now = append(now, i)
		}
	}
	if len(old)*len(now) > maxComparisons {
		return
	}
	type match struct{ now, old, shared, distance int }
	var matches []match
	for _, i := range now {
		for _, j := range old {
			if shared := sharedFields(a.old[j], a.now[i]); shared > 0 && 2*shared >= len(a.old[j].fields) {
				matches = append(matches, match{i, j, shared, max(i-j, j-i)})
			}
		}
	}
	slices.SortStableFunc(matches, func(x, y match) int { return cmp.Or(y.shared-x.shared, x.distance-y.distance) })
	for _, m := range matches {
		a.pair(m.now, m.old)
	}
}

func sharedFields(x, y item) int {
	shared := 0
	for name, value := range x.fields {
		if other, ok := y.fields[name]; ok && jsontree.Equal(value, other) {
			shared++
		}
	}
	return shared
}
