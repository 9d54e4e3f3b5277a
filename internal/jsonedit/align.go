package jsonedit

import (
	"bytes"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// An item is a member of a list, as the Go type encodes it.
type item struct {
	text []byte
	key  string // the values of the list's keys; empty if it has none
}

// An alignment pairs the items of an edited list with those they came from. A
// wrong pair hands one item's values to another, so in doubt it makes none.
type alignment struct {
	stored   [][]byte // the text that each of old was decoded from
	old, now []item
	origins  []int // for each of now, an index of old or -1
	taken    []bool
}

// A group is some items of old and of now, by index.
type group struct{ old, now []int }

// align returns, for each item of now, its index in old, or -1 if it is new or
// cannot be recognised.
func align(stored, old, now [][]byte, keys []string) []int {
	if len(keys) == 0 && areConditions(old) {
		keys = []string{"type"}
	}
	declared := len(keys) > 0
	if !declared {
		keys = []string{"name"}
	}
	a := alignment{stored, itemsOf(old, keys), itemsOf(now, keys), slices.Repeat([]int{-1}, len(now)), make([]bool, len(old))}
	byKey := a.groups(func(x item) string { return x.key })
	for key, g := range byKey {
		if key != "" && len(g.old) == 1 && len(g.now) == 1 {
			a.pair(g.old[0], g.now[0])
		}
	}
	a.pairUnchanged()
	for _, g := range byKey {
		a.pairAlike(a.unpaired(*g))
	}
	a.pairInPlace(declared)
	return a.origins
}

// areConditions reports whether the items follow Kubernetes' convention for
// conditions, which their type identifies.
func areConditions(items [][]byte) bool {
	return !slices.ContainsFunc(items, func(text []byte) bool {
		status := jsonscan.String(text, "status")
		return jsonscan.Member(text, "name") != nil || jsonscan.String(text, "type") == "" ||
			status != "True" && status != "False" && status != "Unknown"
	})
}

func itemsOf(texts [][]byte, keys []string) []item {
	items := make([]item, len(texts))
	for i, text := range texts {
		items[i].text = text
		for _, key := range keys {
			if value := canonical(jsonscan.Member(text, key)); value != "" && value != `""` {
				items[i].key += key + "=" + value + ","
			}
		}
	}
	return items
}

// canonical returns the same text for the same JSON, and "" for nil.
func canonical(text []byte) string {
	tree, err := jsontree.Decode(text)
	if err != nil {
		return ""
	}
	return jsontree.Text(tree)
}

func (a *alignment) pair(old, now int) {
	if a.origins[now] < 0 && !a.taken[old] {
		a.origins[now], a.taken[old] = old, true
	}
}

// groups sorts the items that are not yet paired by a property.
func (a *alignment) groups(property func(item) string) map[string]*group {
	groups := map[string]*group{}
	of := func(x item) *group {
		value := property(x)
		if groups[value] == nil {
			groups[value] = &group{}
		}
		return groups[value]
	}
	for i, x := range a.old {
		if !a.taken[i] {
			g := of(x)
			g.old = append(g.old, i)
		}
	}
	for i, x := range a.now {
		if a.origins[i] < 0 {
			g := of(x)
			g.now = append(g.now, i)
		}
	}
	return groups
}

func (a *alignment) unpaired(g group) group {
	return group{
		slices.DeleteFunc(slices.Clone(g.old), func(i int) bool { return a.taken[i] }),
		slices.DeleteFunc(slices.Clone(g.now), func(i int) bool { return a.origins[i] >= 0 }),
	}
}

// moved reports whether any item that is paired has changed its index.
func (a *alignment) moved() bool {
	for now, old := range a.origins {
		if old >= 0 && old != now {
			return true
		}
	}
	return false
}

// pairUnchanged pairs items that the Go type sees as equal. If there are now more
// or fewer of those, only their positions can tell which is which.
func (a *alignment) pairUnchanged() {
	var uneven []*group
	for _, g := range a.groups(func(x item) string { return canonical(x.text) }) {
		differs := func(i int) bool { return !bytes.Equal(a.stored[i], a.stored[g.old[0]]) }
		if len(g.old) == len(g.now) || len(g.old) > len(g.now) && !slices.ContainsFunc(g.old, differs) {
			a.pairByIndex(*g, len(g.old) != len(g.now))
			rest := a.unpaired(*g)
			for i, now := range rest.now {
				a.pair(rest.old[i], now)
			}
		} else {
			uneven = append(uneven, g)
		}
	}
	moved := a.moved()
	for _, g := range uneven {
		a.pairByIndex(*g, !moved && (len(g.old) < len(g.now) && len(a.old) < len(a.now) || len(a.old) == len(a.now)))
	}
}

func (a *alignment) pairByIndex(g group, allowed bool) {
	for _, i := range g.now {
		if _, found := slices.BinarySearch(g.old, i); found && allowed {
			a.pair(i, i)
		}
	}
}

// pairAlike pairs changed items by their marks: values that just one old item of
// the group has. Two of three signs must agree on a pair:
//
//   - the two share marks with each other, and with no other item;
//   - the first value of the old item is a mark, and only this new item has it;
//   - they have the same index.
//
// The last two are enough only where that first value is a string, since numbers
// and switches are often swapped between items.
func (a *alignment) pairAlike(g group) {
	if len(g.old) == 0 || len(g.now) == 0 {
		return
	}
	const several = -1
	note := func(m map[int]int, key, value int) {
		if other, ok := m[key]; ok && other != value {
			value = several
		}
		m[key] = value
	}
	holders, first := map[leaf]*group{}, map[int]leaf{}
	for _, old := range g.old {
		for i, l := range leavesOf(a.old[old].text) {
			if i == 0 {
				first[old] = l
			}
			if holders[l] == nil {
				holders[l] = &group{}
			}
			holders[l].old = append(holders[l].old, old)
		}
	}
	origin, successor := map[int]int{}, map[int]int{}
	for _, now := range g.now {
		for _, l := range leavesOf(a.now[now].text) {
			if h := holders[l]; h != nil && len(h.old) == 1 {
				h.now = append(h.now, now)
				note(origin, now, h.old[0])
				note(successor, h.old[0], now)
			}
		}
	}
	for old, l := range first {
		leads := func(now int) bool { return slices.Equal(holders[l].now, []int{now}) }
		if now, ok := successor[old]; ok && now != several && origin[now] == old && (now == old || leads(now)) {
			a.pair(old, now)
		} else if leads(old) && l.value[0] == '"' {
			a.pair(old, old)
		}
	}
}

// A leaf is a scalar somewhere in an item.
type leaf struct{ path, value string }

// leavesOf returns the leaves of a value in order, each once.
func leavesOf(text []byte) (leaves []leaf) {
	seen, c := map[leaf]bool{}, jsonscan.At(text)
	var walk func(path string)
	walk = func(path string) {
		switch {
		case c.Enter('{'):
			for c.More() {
				walk(path + string(c.Value()))
			}
		case c.Enter('['):
			for c.More() {
				walk(path)
			}
		default:
			if l := (leaf{path, canonical(c.Value())}); !seen[l] && l.value != "null" && l.value != "" {
				seen[l], leaves = true, append(leaves, l)
			}
		}
	}
	walk("")
	return leaves
}

// pairInPlace pairs the rest by index, if the list looks edited in place: it has
// its length, nothing has moved, and each of the rest differs in one field, which
// it did not take from another. That field is no declared key, and may be the name
// only if the item has more.
func (a *alignment) pairInPlace(declared bool) {
	if len(a.old) != len(a.now) || a.moved() {
		return
	}
	var edited []int
	former := map[leaf]bool{}
	for i, old := range a.old {
		if !a.taken[i] {
			edited = append(edited, i)
			for name, value := range jsonscan.Members(old.text) {
				former[leaf{string(name), canonical(value)}] = true
			}
		}
	}
	for _, i := range edited {
		changed, kept := compareFields(a.old[i].text, a.now[i].text)
		renamed := a.old[i].key != a.now[i].key
		if len(changed) == 1 && !former[changed[0]] && (!renamed || !declared && kept > 0) || !jsonscan.IsObject(a.old[i].text) {
			a.pair(i, i)
		}
	}
}

// compareFields returns the fields that differ, with their new values, and counts the rest.
func compareFields(old, now []byte) (changed []leaf, kept int) {
	x, y := parseObject(old), parseObject(now)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(x.names, y.names)))) {
		if equal(x.values[name], y.values[name]) {
			kept++
		} else {
			changed = append(changed, leaf{name, canonical(y.values[name])})
		}
	}
	return changed, kept
}
