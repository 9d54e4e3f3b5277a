package convert

import (
	"maps"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// An item's step in a path starts with one of these, or is firstItem.
const (
	byKey     = "k"
	byContent = "h"
	firstItem = "first"
)

// These steps below a list lead to entries about the list as a whole.
const (
	hiddenStep = "unseen" // the items that the other version lacks, with their positions
	orderStep  = "order"  // the position of each other item, by its step
	countsStep = "counts" // how many items there are of each content that has several
)

// identityStep, below a struct that is an Item, leads to the entry whose guard says
// which item the entries beside it belong to. No field can have a name with a comma.
const identityStep = ",item"

// isIdentity picks out that entry, which holds no value of the object's.
func (e entry) isIdentity() bool { return strings.HasSuffix(e.path, "/"+url.PathEscape(identityStep)) }

// identityOf names such a struct, by its keys if it has any.
func identityOf(item reflect.Value, f Field) string {
	if step, isSet := keyStep(item, f.Keys); isSet {
		return step
	}
	return contentStep(item)
}

// keyStep names an item by its keys, and reports whether any of them is set.
func keyStep(item reflect.Value, keys []string) (step string, isSet bool) {
	var text []byte
	for _, key := range keys {
		if v := keyField(item, key); v.IsValid() {
			text, isSet = append(text, canonical(v)...), isSet || indirect(v).IsValid()
		}
		text = append(text, '\n')
	}
	return byKey + hash(text), isSet
}

// keyField returns the invalid value if the item has no such field.
func keyField(item reflect.Value, key string) reflect.Value {
	if item = indirect(item); item.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	if f, ok := jsonfield.ByName(item.Type(), key); ok {
		v, _ := f.In(item)
		return v
	}
	if outer, rest, nested := strings.Cut(key, "."); nested {
		return keyField(keyField(item, outer), rest)
	}
	return reflect.Value{}
}

func contentStep(item reflect.Value) string { return byContent + hash(canonical(item)) }

// identities returns what each item is told from the others by: its keys or, in
// a set, its content. That is "" for an item that has neither.
func identities(items reflect.Value, f Field) []string {
	steps := make([]string, items.Len())
	for i := range steps {
		if f.Set {
			steps[i] = contentStep(items.Index(i))
		} else if step, isSet := keyStep(items.Index(i), f.Keys); isSet {
			steps[i] = step
		}
	}
	return steps
}

// contentSteps names each item by all that it holds. Identical items are
// numbered, there being nothing else to go by. It also counts each content.
func contentSteps(items reflect.Value) (steps []string, counts map[string]int) {
	steps, counts = make([]string, items.Len()), make(map[string]int, items.Len())
	for i := range steps {
		step := contentStep(items.Index(i))
		steps[i] = step
		if counts[step]++; counts[step] > 1 {
			steps[i] += "." + strconv.Itoa(counts[step])
		}
	}
	return steps, counts
}

// itemSteps names each item of a list: by its keys if no other item has the
// same, and else by its content.
func itemSteps(items reflect.Value, f Field) []string {
	if f.First && len(f.Keys) == 0 && items.Len() == 1 {
		return []string{firstItem}
	}
	steps := identities(items, Field{Keys: f.Keys})
	unique := uniqueIndexes(steps)
	if len(unique) < len(steps) {
		byContent, _ := contentSteps(items)
		for i, step := range steps {
			if _, ok := unique[step]; !ok {
				steps[i] = byContent[i]
			}
		}
	}
	return steps
}

// uniqueIndexes returns the index of each name that is not empty and occurs once.
func uniqueIndexes(names []string) map[string]int {
	indexes := make(map[string]int, len(names))
	for i, name := range names {
		if _, seen := indexes[name]; seen || name == "" {
			i = -1
		}
		indexes[name] = i
	}
	maps.DeleteFunc(indexes, func(_ string, i int) bool { return i < 0 })
	return indexes
}
