package overlay

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/internal/declared"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// keyed is the method that nilsafe gen gives a struct with +listMapKey fields. By the
// JSON name of a list, it has the names of the keys, each with the JSON of its default.
type keyed interface {
	ListMapKeys() map[string]map[string]string
}

// A listKey says how a list merges. Its zero value is for one that is replaced.
type listKey struct {
	fields  map[string]string // with the JSON of their defaults
	byValue bool
	// second is the rest of the key, where a patchMergeKey is only a part of it.
	second map[string]string
}

// secondKeys is by the name of a type of k8s.io/api/core/v1.
var secondKeys = map[string]map[string]string{
	"ContainerPort":            {"protocol": `"TCP"`},
	"ServicePort":              {"protocol": `"TCP"`},
	"TopologySpreadConstraint": {"whenUnsatisfiable": ""},
}

func (k listKey) merges() bool { return k.byValue || len(k.fields) > 0 }

func keyOf(owner reflect.Type, f reflect.StructField) (k listKey) {
	zero := reflect.New(owner)
	if generated, ok := zero.Interface().(keyed); ok {
		for _, member := range jsonfield.Of(owner) {
			member.Ensure(zero.Elem()) // the method may come through an embedded pointer
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if role, renamed := roleOf(f); role == "name" {
			name = renamed
		}
		k.fields = generated.ListMapKeys()[cmp.Or(name, f.Name)]
	}
	item, name := jsonfield.MemberType(f.Type, ""), f.Tag.Get("patchMergeKey")
	switch {
	case k.merges(), item == nil:
	case name != "":
		if k.fields = map[string]string{name: ""}; item.PkgPath() == "k8s.io/api/core/v1" {
			k.second = secondKeys[item.Name()]
		}
	case item.Kind() != reflect.Struct:
		k.byValue = slices.Contains(strings.Split(f.Tag.Get("patchStrategy"), ","), "merge")
	}
	return k
}

func (k listKey) of(item any) string {
	if k.byValue {
		return jsontree.Text(item)
	}
	return keyText(item, k.fields)
}

func keyText(item any, fields map[string]string) (text string) {
	object, _ := item.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value := object[name]; value != nil && value != "" {
			text += jsontree.Text(value)
		} else {
			text += fields[name]
		}
		text += ","
	}
	return text
}

// pair returns, for each of items, the indexes of old that it merges into.
//
// Where a key is repeated, the second key decides. After that, a lone item merges into
// all that have its key, since the last of those may be the one in effect, and items
// that share a key go to the old ones in order.
func (k listKey) pair(old, items []any) [][]int {
	group := func(trees []any, key func(any) string) map[string][]int {
		groups := map[string][]int{}
		for i, tree := range trees {
			groups[key(tree)] = append(groups[key(tree)], i)
		}
		return groups
	}
	was, now := group(old, k.of), group(items, k.of)
	whole := func(item any) string {
		key := k.of(item)
		if len(was[key]) > 1 || len(now[key]) > 1 {
			key += keyText(item, k.second)
		}
		return key
	}
	targets, olds := make([][]int, len(items)), group(old, whole)
	for key, same := range group(items, whole) {
		if len(same) == 1 {
			targets[same[0]] = olds[key]
			continue
		}
		for n, i := range same[:min(len(same), len(olds[key]))] {
			targets[i] = olds[key][n : n+1]
		}
	}
	return targets
}

func itemTrees(list reflect.Value) ([]any, error) {
	trees := make([]any, list.Len())
	for i := range trees {
		var err error
		if trees[i], err = declared.Tree(list.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return trees, nil
}
