package convert

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/internal/stash"
)

// A placed item has the position that it had when it was stashed.
type placed struct {
	position int
	item     reflect.Value
}

// items restores the entries below a list: values of its items, the items that
// only the stash holds, and their order.
func (r *restorer) items(items reflect.Value, g group, p *pathNode) {
	f := p.field()
	// Every name is worked out before any item changes.
	index := findItems(items, g, f)
	var order map[string]int
	var steps []string
	if e, ok := g.about(stash.OrderStep, &order); ok {
		r.applied, steps = append(r.applied, e), itemSteps(items, f)
	}
	hidden := r.hiddenItems(items, g, p)
	var removed []int
	for name, child := range g.children {
		if i, ok := index[name]; ok && !r.value(items.Index(i), true, child, p.step(anyItem)) {
			removed = append(removed, i)
		}
	}
	if len(hidden) == 0 && len(removed) == 0 && steps == nil {
		return
	}
	positions := gapsBetween(hidden, items.Len())
	if steps != nil {
		positions = savedPositions(order, steps)
	}
	all := hidden
	slices.Sort(removed)
	for i, position := range positions {
		if _, gone := slices.BinarySearch(removed, i); !gone {
			all = append(all, placed{position, items.Index(i)})
		}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.position, b.position) })
	arranged := reflect.MakeSlice(items.Type(), len(all), len(all))
	for i, p := range all {
		arranged.Index(i).Set(p.item)
	}
	items.Set(arranged)
}

// about decodes the entry about the list that has that step, if there is one.
func (g group) about(step string, into any) (entry, bool) {
	i := slices.IndexFunc(g.entries, func(e entry) bool { return e.path[g.offset:] == step })
	if i < 0 || json.Unmarshal([]byte(g.entries[i].value), into) != nil {
		return entry{}, false
	}
	return g.entries[i], true
}

// findItems returns the index of each item that a step can name without doubt.
func findItems(items reflect.Value, g group, f Field) map[string]int {
	if items.Len() == 0 {
		return nil
	}
	index := uniqueIndexes(identities(items, Field{Keys: f.Keys}))
	if items.Len() == 1 {
		index[stash.FirstItem] = 0
		// Stored entries may name a lone item by keys that it lacks, even another type's.
		step, _ := keyStep(items.Index(0), f.Keys)
		for _, step := range []string{step, stash.ByKey + stash.Hash([]byte("\n")),
			stash.ByKey + stash.Hash([]byte("\n\n"))} {
			index[step] = 0
		}
	}
	numbered := map[string]int{} // the highest number that an entry gives each content
	for name := range g.children {
		if content, suffix, _ := strings.Cut(name, "."); strings.HasPrefix(name, stash.ByContent) {
			n, _ := strconv.Atoi(suffix)
			numbered[content] = max(numbered[content], n, 1)
		}
	}
	if len(numbered) == 0 {
		return index
	}
	var saved map[string]int
	_, isExact := g.about(stash.CountsStep, &saved)
	steps, counts := contentSteps(items)
	for i, step := range steps {
		content, _, _ := strings.Cut(step, ".")
		if now := counts[content]; now >= numbered[content] && (!isExact || now == max(saved[content], 1)) {
			index[step] = i
		}
	}
	return index
}

// hiddenItems returns the items that only the stash holds, by position. One
// whose keys a client has since given to another item is dropped.
func (r *restorer) hiddenItems(items reflect.Value, g group, p *pathNode) []placed {
	f := p.field()
	var found []placed
	var visible map[string]int
	add := func(position int, text string, below group) bool {
		one := reflect.MakeSlice(items.Type(), 1, 1)
		if text == "" || !decodeInto(one.Index(0), text) {
			return false
		}
		before := len(r.applied)
		r.fields(indirect(one.Index(0)), below, p.step(anyItem))
		if items.Len() > 0 {
			if visible == nil {
				visible = uniqueIndexes(identities(items, f))
			}
			if _, taken := visible[identities(one, f)[0]]; taken || f.First && position == 0 && items.Len() == 1 {
				r.applied = r.applied[:before]
				return false
			}
		}
		found = append(found, placed{position, one.Index(0)})
		return true
	}
	var together hiddenRuns
	if e, ok := g.about(stash.HiddenStep, &together); ok {
		r.applied = append(r.applied, e)
		for _, start := range slices.Sorted(maps.Keys(together)) {
			for i, text := range together[start] {
				add(start+i, string(text), group{})
			}
		}
	}
	for _, child := range g.children {
		e, _, below := child.own()
		if position, isNew := e.position(); isNew && add(position, e.value, below) {
			r.applied = append(r.applied, e)
		}
	}
	slices.SortStableFunc(found, func(a, b placed) int { return cmp.Compare(a.position, b.position) })
	return found
}

// gapsBetween returns the first n positions that no hidden item has.
func gapsBetween(hidden []placed, n int) []int {
	positions := make([]int, 0, n)
	for next := 0; len(positions) < n; {
		if len(hidden) > 0 && hidden[0].position <= next {
			next, hidden = max(next, hidden[0].position+1), hidden[1:]
		} else {
			positions, next = append(positions, next), next+1
		}
	}
	return positions
}

// savedPositions returns the position that each item had. An unknown item goes
// last, unless one without keys is missing: then it is taken for that one, edited.
func savedPositions(order map[string]int, steps []string) []int {
	positions := make([]int, len(steps))
	for i, step := range steps {
		position, known := order[step]
		if positions[i] = position; !known {
			positions[i] = math.MaxInt
		}
		delete(order, step)
	}
	maps.DeleteFunc(order, func(step string, _ int) bool { return !strings.HasPrefix(step, stash.ByContent) })
	vacant := slices.Sorted(maps.Values(order))
	for i := range positions {
		if positions[i] == math.MaxInt && len(vacant) > 0 {
			positions[i], vacant = vacant[0], vacant[1:]
		}
	}
	return positions
}
