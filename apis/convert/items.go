package convert

import (
	"maps"
	"net/url"
	"reflect"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/stash"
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
	return stash.ByKey + stash.Hash(text), isSet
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

func contentStep(item reflect.Value) string { return stash.ByContent + stash.Hash(canonical(item)) }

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

func contentSteps(items reflect.Value) (steps []string, counts map[string]int) {
	return stash.ContentSteps(items.Len(), func(i int) []byte { return canonical(items.Index(i)) })
}

// itemSteps names each item of a list: by its keys if no other item has the
// same, and else by its content.
func itemSteps(items reflect.Value, f Field) []string {
	if f.First && len(f.Keys) == 0 && items.Len() == 1 {
		return []string{stash.FirstItem}
	}
	steps := identities(items, Field{Keys: f.Keys})
	unique := uniqueIndexes(steps)
	if len(unique) < len(steps) {
		contents, _ := contentSteps(items)
		for i, step := range steps {
			if _, ok := unique[step]; !ok {
				steps[i] = contents[i]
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
