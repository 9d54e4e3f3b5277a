package listitem

import (
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

type item struct {
	value any
	key   []string // the JSON of each key field; empty where it is unset
}

func itemsOf(values []any, keys []string) []item {
	items := make([]item, len(values))
	for i, value := range values {
		items[i] = item{value, make([]string, len(keys))}
		object, _ := value.(map[string]any)
		for k, name := range keys {
			if part := object[name]; part != nil && part != "" {
				items[i].key[k] = jsontree.Text(part)
			}
		}
	}
	return items
}

// impliedKeys follows Kubernetes' conventions: a condition has a type, and other items have names.
func impliedKeys(items []any) []string {
	for _, value := range items {
		object, _ := value.(map[string]any)
		kind, _ := object["type"].(string)
		status := object["status"]
		if object["name"] != nil || kind == "" || status != "True" && status != "False" && status != "Unknown" {
			return []string{"name"}
		}
	}
	return []string{"type"}
}

func (x item) content() string { return jsontree.Text(x.value) }

// fullKey is empty unless every key field is set.
func (x item) fullKey() string {
	if slices.Contains(x.key, "") {
		return ""
	}
	return strings.Join(x.key, ",")
}

// mayBe reports whether no key field tells two items apart. One that is unset does
// not, since the server may fill it in.
func (x item) mayBe(y item) bool {
	return slices.EqualFunc(x.key, y.key, func(a, b string) bool { return a == b || a == "" || b == "" })
}

// mostStays reports whether now has more than half of the scalars of old. Zeros do
// not count, since Go types write them unasked, the same for every item.
func mostStays(old, now any) bool { return balance(old, now) > 0 }

// balance is the number of old's scalars that stay, less the number that do not.
func balance(old, now any) (sum int) {
	switch old := old.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for name, member := range old {
			sum += balance(member, object[name])
		}
	case []any:
		for i, member := range old {
			other, _ := jsontree.Get(now, jsontree.Path{jsontree.Index(i)})
			sum += balance(member, other)
		}
	default:
		switch {
		case jsontree.IsZero(old):
		case jsontree.Equal(old, now):
			return 1
		default:
			return -1
		}
	}
	return sum
}
