package stashguard

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/listitem"
	"github.com/nilsafe/nilsafe/internal/stash"
)

// follow returns the stored entries for the next state of an object. An entry names
// an item without a key by its content, so it must be renamed when the item is edited.
func (g Guard) follow(ctx context.Context, before *settled, next *unstructured.Unstructured) (entries, error) {
	all := entriesOf(before.object)
	for _, version := range slices.Sorted(maps.Keys(before.views)) {
		root, others := &branch{}, maps.Clone(all)
		for key, text := range all {
			if path, rest, ok := stash.Split(text); ok && key == stash.Key(version, path) {
				root.add(strings.Split(path, "/"), rest)
				delete(others, key)
			}
		}
		if !root.byContent {
			continue
		}
		// Steps name items as they are before the version's own entries apply.
		old, err := g.settle(ctx, before.object, withoutVersion(entriesOf(before.object), version))
		if err != nil {
			return nil, cannotHold(err)
		}
		now, err := g.settle(ctx, next, others)
		if err != nil {
			return nil, cannotHold(err)
		}
		f := follower{version: version, out: others}
		f.walk(root, nil, nil, old.view(version).Object, now.view(version).Object)
		if len(f.unsure) > 0 && before.object.GetDeletionTimestamp() == nil {
			return nil, refuse("%s may be a new item or an edit of one that has values which only %s can hold; "+
				"make this change through %[2]s, or remove the old item in one write and add the new one in another",
				listed(f.unsure), version)
		}
		all = f.out
	}
	return all, nil
}

func withoutVersion(all entries, version string) entries {
	maps.DeleteFunc(all, func(key, _ string) bool { return stash.VersionOf(key) == version })
	return all
}

// contentStep matches every step that names an item by its content, and few names of fields.
var contentStep = regexp.MustCompile(`^` + stash.ByContent + `[0-9a-z]{7,13}(\.\d+)?$`)

// A branch is the entries at and below one path.
type branch struct {
	own       string // the guard and value of its entry, if it has one
	below     map[string]*branch
	byContent bool // a step below it may name an item by its content
}

func (b *branch) add(steps []string, own string) {
	if len(steps) == 0 {
		b.own = own
		return
	}
	if b.below == nil {
		b.below = map[string]*branch{}
	}
	if b.below[steps[0]] == nil {
		b.below[steps[0]] = &branch{}
	}
	next := b.below[steps[0]]
	next.add(steps[1:], own)
	b.byContent = b.byContent || next.byContent || contentStep.MatchString(steps[0])
}

// text is the same for two branches that hold the same.
func (b *branch) text() string {
	if b == nil {
		return ""
	}
	text := b.own
	for _, step := range slices.Sorted(maps.Keys(b.below)) {
		text += "\n" + step + "(" + b.below[step].text() + ")"
	}
	return text
}

type follower struct {
	version string
	out     entries
	unsure  []string
}

// walk writes a branch's entries below steps. Old and now are what stands there, at path.
func (f *follower) walk(b *branch, steps []string, path jsontree.Path, old, now any) {
	if b.own != "" {
		name := strings.Join(steps, "/")
		f.out[stash.Key(f.version, name)] = stash.Join(name, b.own)
	}
	oldItems, wasList := old.([]any)
	if items, isList := now.([]any); wasList && isList && b.byContent && !jsontree.Equal(old, now) {
		f.items(b, steps, path, oldItems, items)
		return
	}
	oldFields, _ := old.(map[string]any)
	fields, _ := now.(map[string]any)
	for step, child := range b.below {
		name, _ := url.PathUnescape(step)
		f.walk(child, append(slices.Clip(steps), step), path.With(jsontree.Field(name)), oldFields[name], fields[name])
	}
}

func (f *follower) items(b *branch, steps []string, path jsontree.Path, old, now []any) {
	oldSteps, nowSteps := contentSteps(old), contentSteps(now)
	rest, hidden := maps.Clone(b.below), make([]string, len(old))
	for i, step := range oldSteps {
		hidden[i] = b.below[step].text()
		delete(rest, step)
	}
	delete(rest, stash.CountsStep) // the renamed steps are exact, and conversion counts afresh
	if len(rest) < len(b.below) {
		for j, i := range listitem.Match(old, now, nil, hidden) {
			at := path.With(jsontree.Index(j))
			if i == listitem.Unsure {
				f.unsure = append(f.unsure, at.String())
			} else if i >= 0 && hidden[i] != "" {
				f.walk(b.below[oldSteps[i]], append(slices.Clip(steps), nowSteps[j]), at, old[i], now[i])
			}
		}
	}
	var oldByKey, nowByKey map[string]int
	for step, child := range rest {
		var was, is any
		at := path
		if child.byContent && len(old) > 0 {
			if oldByKey == nil {
				oldByKey, nowByKey = keySteps(old), keySteps(now)
			}
			i, existed := oldByKey[step]
			if j, exists := nowByKey[step]; existed && exists {
				was, is, at = old[i], now[j], path.With(jsontree.Index(j))
			}
		}
		f.walk(child, append(slices.Clip(steps), step), at, was, is)
	}
}

func contentSteps(items []any) []string {
	steps, _ := stash.ContentSteps(len(items), func(i int) []byte { return []byte(jsontree.Text(items[i])) })
	return steps
}

// keySteps returns the index of the item that a step names, whichever one, two or
// three of its scalars are the list's keys. Only generated code knows which they are.
func keySteps(items []any) map[string]int {
	const mostKeys = 3
	indexes := map[string]int{stash.FirstItem: 0}
	for i, item := range items {
		fields, _ := item.(map[string]any)
		scalars := []string{"null\n"} // a key that is unset
		for _, value := range fields {
			switch value.(type) {
			case map[string]any, []any:
			default:
				scalars = append(scalars, jsontree.Text(value)+"\n")
			}
		}
		var extend func(keys string, room int)
		extend = func(keys string, room int) {
			for _, scalar := range scalars {
				if indexes[stash.ByKey+stash.Hash([]byte(keys+scalar))] = i; room > 1 {
					extend(keys+scalar, room-1)
				}
			}
		}
		extend("", mostKeys)
	}
	return indexes
}
