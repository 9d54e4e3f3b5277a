// Package listitem tells which old item of a list each item of the edited list was.
//
// An old item may hide values that the editor never saw: fields that its Go type
// lacks, or values of another version. A wrong pair hands those to another item,
// and a missed pair loses them, so the package never guesses. An item is the same
// by its key, its name or its unchanged content, or if it was edited in place.
package listitem

import (
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// What [Match] returns in place of an old index.
const (
	// New is an item that takes nothing from an old one.
	New = -1
	// Unsure is an item that may be an edit of an old one that hides something,
	// or may have replaced it.
	Unsure = -2
)

// Match returns, for each item of now, its index in old, or [New] or [Unsure]. The
// items are trees of package jsontree, and no old index is returned twice.
//
// Keys are the fields that identify an item. Without any, a condition is known by
// its type and any other item by its name. An item whose key changed is another item.
//
// An item is edited in place if the list keeps its length, every other item is
// the same and at its index, and most of its values other than zeros stay.
//
// Hidden has one string for each old item: empty if it hides nothing, and equal for
// items that hide the same. If it is nil, each hides something of its own.
func Match(old, now []any, keys []string, hidden []string) []int {
	if len(keys) == 0 {
		keys = impliedKeys(old)
	}
	m := matching{
		old: itemsOf(old, keys), now: itemsOf(now, keys), hidden: hidden,
		origins: slices.Repeat([]int{New}, len(now)), taken: make([]bool, len(old)),
	}
	for key, g := range m.unpairedBy(item.fullKey) {
		if key != "" && len(g.old) == 1 && len(g.now) == 1 {
			m.pair(g.old[0], g.now[0])
		}
	}
	if !m.pairInPlace() {
		for _, g := range m.unpairedBy(item.content) {
			m.pairUnchanged(*g)
		}
	}
	m.markUnsure()
	return m.origins
}

type matching struct {
	old, now []item
	hidden   []string
	origins  []int  // for each of now
	taken    []bool // for each of old
}

// A group is some items of old and of now, by rising index.
type group struct{ old, now []int }

func (m *matching) pair(old, now int) { m.origins[now], m.taken[old] = old, true }

func (m *matching) hides(old int) bool { return m.hidden == nil || m.hidden[old] != "" }

func (m *matching) unpairedBy(property func(item) string) map[string]*group {
	groups := map[string]*group{}
	of := func(x item) *group {
		value := property(x)
		if groups[value] == nil {
			groups[value] = &group{}
		}
		return groups[value]
	}
	for i, x := range m.old {
		if !m.taken[i] {
			g := of(x)
			g.old = append(g.old, i)
		}
	}
	for i, x := range m.now {
		if m.origins[i] == New {
			g := of(x)
			g.now = append(g.now, i)
		}
	}
	return groups
}

// pairInPlace pairs the items by index, if all but one at most are as and where
// they were. That one is paired only if it looks edited, not replaced.
func (m *matching) pairInPlace() bool {
	if len(m.old) != len(m.now) {
		return false
	}
	changed := -1
	for i, origin := range m.origins {
		switch {
		case origin == i, origin == New && jsontree.Equal(m.old[i].value, m.now[i].value):
		case origin != New || changed >= 0:
			return false
		default:
			changed = i
		}
	}
	for i := range m.origins {
		if i != changed || m.old[i].mayBe(m.now[i]) && mostStays(m.old[i].value, m.now[i].value) {
			m.pair(i, i)
		}
	}
	return true
}

// pairUnchanged pairs items that look the same. If some of them went, nobody can
// tell which, and that matters unless they all hide the same.
func (m *matching) pairUnchanged(g group) {
	differs := func(old int) bool { return m.hidden == nil || m.hidden[old] != m.hidden[g.old[0]] }
	if len(g.old) > len(g.now) && slices.ContainsFunc(g.old, differs) {
		return
	}
	if len(g.old) != len(g.now) {
		for _, i := range g.now {
			if _, stayed := slices.BinarySearch(g.old, i); stayed {
				m.pair(i, i)
			}
		}
		g.old = slices.DeleteFunc(g.old, func(i int) bool { return m.taken[i] })
		g.now = slices.DeleteFunc(g.now, func(i int) bool { return m.origins[i] != New })
	}
	for i := range min(len(g.old), len(g.now)) {
		m.pair(g.old[i], g.now[i])
	}
}

// markUnsure marks each unpaired item whose key does not tell it from all the
// unpaired old items that hide something.
func (m *matching) markUnsure() {
	var all, keyless []item
	keys := map[string]bool{}
	for i, x := range m.old {
		if m.taken[i] || !m.hides(i) {
			continue
		}
		all = append(all, x)
		if key := x.fullKey(); key == "" {
			keyless = append(keyless, x)
		} else {
			keys[key] = true
		}
	}
	for i, x := range m.now {
		key, rivals := x.fullKey(), keyless
		if key == "" {
			rivals = all
		}
		if m.origins[i] == New && (keys[key] || slices.ContainsFunc(rivals, x.mayBe)) {
			m.origins[i] = Unsure
		}
	}
}
