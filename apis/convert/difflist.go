package convert

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/internal/stash"
)

// hiddenRuns is the value of the entry at stash.HiddenStep: each run of neighbouring
// items, by the position of its first.
type hiddenRuns map[int][]json.RawMessage

// list compares two lists, of which back may be unset.
func (d *differ) list(source, back reflect.Value, p *pathNode) {
	f := p.field()
	isPicked := f.Rebuilt || f.First // the other version may hold only some items
	switch {
	case !back.IsValid() && isPicked && hasOwnIdentities(source, allIndexes(source), f):
		d.add(guardUnset, "[]")
		back = reflect.MakeSlice(source.Type(), 0, 0)
	case !back.IsValid() && !isPicked && (f.Set || len(f.Keys) > 0) && !d.takesWhole():
		d.add(guardUnset, "[]")
		for i, name := range itemSteps(source, f) {
			d.newItem(name, i, source.Index(i), p)
		}
		return
	case !back.IsValid(), !isPicked && shapeOf(source.Type().Elem()) == leaf:
		d.whole(source, back)
		return
	}
	// Items are named as the other version's clients see them.
	names := &namedList{items: back, field: f}
	if source.Len() == back.Len() && (!d.rebuilt || source.Len() < 2 || keptKeysInPlace(source, back, f)) {
		d.items(source, names, func(j int) int { return j }, p)
		return
	}
	m, recognised := match(source, back, f)
	isFirst := f.First && back.Len() == 1 && source.Len() > 0
	if isFirst {
		clear(m.taken)
		m.link(0, 0)
		recognised = true
	}
	hidden, _ := m.left()
	if !recognised || !hasOwnIdentities(source, hidden, f) || isAnyShadowed(source, hidden, back, f) {
		d.whole(source, back)
		return
	}
	d.items(source, names, func(j int) int { return m.origin[j] }, p)
	if len(hidden) > 0 {
		d.hiddenItems(source, hidden, p)
	}
	if back.Len() > 0 && !isFirst && (len(hidden) > 0 || !slices.IsSorted(m.origin)) {
		order := map[string]int{}
		for j, i := range m.origin {
			order[names.step(j)] = i
		}
		d.addAbout(stash.OrderStep, order)
	}
}

func allIndexes(items reflect.Value) []int {
	indexes := make([]int, items.Len())
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// hasOwnIdentities reports whether none of these items has the keys of another.
func hasOwnIdentities(items reflect.Value, indexes []int, f Field) bool {
	if len(indexes) == 0 {
		return true
	}
	all := identities(items, f)
	unique := uniqueIndexes(all)
	return !slices.ContainsFunc(indexes, func(i int) bool {
		_, ok := unique[all[i]]
		return all[i] != "" && !ok
	})
}

// isAnyShadowed reports whether an item came back with the keys of a hidden one,
// which would then be taken for a client's replacement of it.
func isAnyShadowed(source reflect.Value, hidden []int, back reflect.Value, f Field) bool {
	if len(hidden) == 0 {
		return false
	}
	names, visible := identities(source, f), uniqueIndexes(identities(back, f))
	return slices.ContainsFunc(hidden, func(i int) bool {
		_, shadowed := visible[names[i]]
		return shadowed
	})
}

// items compares each item that came back with its origin in the source, which is -1 if it has none.
func (d *differ) items(source reflect.Value, back *namedList, origin func(int) int, p *pathNode) {
	n, namedByContent, lastHasEntries := back.items.Len(), false, false
	for j := range n {
		before, item := len(d.entries), reflect.Value{}
		if origin(j) >= 0 {
			item = source.Index(origin(j))
		}
		d.push(step{list: back, index: j})
		d.value(item, back.items.Index(j), p.step(anyItem))
		d.pop()
		lastHasEntries = len(d.entries) > before
		namedByContent = namedByContent || lastHasEntries && strings.HasPrefix(back.step(j), stash.ByContent)
	}
	if !namedByContent || n == 1 {
		return
	}
	// An edit can make two items the same, or end that, and so shift their numbers.
	// If all are the same and the last has entries, its step already gives the count.
	if _, counts := contentSteps(back.items); len(counts) > 1 || !lastHasEntries {
		maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 1 })
		d.addAbout(stash.CountsStep, counts)
	}
}

// hiddenItems stashes the items that the other version lacks. The entry at
// stash.HiddenStep is written even if each has entries of its own, so that an
// annotation of that key is there whichever way they are stashed.
func (d *differ) hiddenItems(source reflect.Value, indexes []int, p *pathNode) {
	names, together := identities(source, p.field()), hiddenRuns{}
	start := 0
	for _, i := range indexes {
		if names[i] == "" || d.takesWhole() {
			if start+len(together[start]) != i {
				start = i
			}
			together[start] = append(together[start], json.RawMessage(d.encode(source.Index(i))))
		} else {
			d.newItem(names[i], i, source.Index(i), p)
		}
	}
	d.addAbout(stash.HiddenStep, together)
}

// newItem gives an item that only the stash holds entries of its own, because
// server-side apply can remove only what has an annotation of its own.
func (d *differ) newItem(name string, position int, item reflect.Value, list *pathNode) {
	d.push(step{name: name})
	defer d.pop()
	guard, p := guardNewItem+strconv.Itoa(position), list.step(anyItem)
	isObject := indirect(item).IsValid() && shapeOf(item.Type()) == object
	if !isObject || list.Set || p.field().Atomic || d.takesWhole() {
		d.add(guard, d.encode(item))
	} else {
		d.add(guard, "{}")
		d.fields(indirect(item), reflect.Value{}, p)
	}
}

// addAbout adds an entry about the current list.
func (d *differ) addAbout(name string, value any) {
	d.push(step{name: name})
	d.add(guardUnset, d.encode(reflect.ValueOf(value)))
	d.pop()
}
