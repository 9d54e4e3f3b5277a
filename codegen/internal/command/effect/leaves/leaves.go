// Package leaves flattens an operator's children into values that two runs can be
// compared by. Order does not count, nor do times and hashes.
package leaves

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A Key is the place of one value.
type Key struct {
	Child string // its kind and name, or Status
	Path  string // "" stands for the child's being there
	// Part tells the lines of a text, or the items of a list, apart. It may hold a value, so it is never shown.
	Part string
	// Bare says that the part is a lone word, and no setting with a name.
	Bare bool
}

// Status is the Child of the resource's own status.
const Status = "the status"

// A Leaf is one value.
type Leaf struct {
	Text   string // what is compared
	Value  server.Value
	Object *unstructured.Unstructured
	Steps  []any // names and indexes, which lead from Object to Value
}

// Leaves is all that an operator has made.
type Leaves map[Key]Leaf

// Same reports whether both have one value at a key, or both none.
func Same(a, b Leaves, k Key) bool {
	x, inA := a[k]
	y, inB := b[k]
	return inA == inB && x.Text == y.Text
}

// Diff returns the keys at which two differ, in order.
func Diff(a, b Leaves) []Key {
	keys := slices.Collect(maps.Keys(a))
	for k := range b {
		if _, ok := a[k]; !ok {
			keys = append(keys, k)
		}
	}
	keys = slices.DeleteFunc(keys, func(k Key) bool { return Same(a, b, k) })
	slices.SortFunc(keys, func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Child, b.Child), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Part, b.Part))
	})
	return keys
}

// Of flattens the children and the status that came of a spec.
func Of(children []*unstructured.Unstructured, status, spec server.Value, names Names) Leaves {
	f := flattener{out: Leaves{}, declared: server.JSON(spec), child: Status}
	f.value(nil, "", status)
	age := func(c *unstructured.Unstructured) string { return fmt.Sprintf("%20s", c.GetResourceVersion()) }
	children = slices.SortedFunc(slices.Values(children), func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(age(b), age(a)))
	})
	seen := map[string]int{}
	for _, child := range children {
		f.child, f.object = names.of(child), child
		if seen[f.child]++; seen[f.child] > 1 {
			f.child += fmt.Sprintf(" (%d)", seen[f.child])
		}
		f.out[Key{Child: f.child}] = Leaf{Object: child}
		for name, value := range child.Object {
			if name == "metadata" {
				metadata, _ := value.(map[string]any)
				for _, name := range []string{"namespace", "labels", "annotations"} {
					f.value([]any{"metadata", name}, "metadata."+name, metadata[name])
				}
			} else if name != "status" && name != "kind" && name != "apiVersion" {
				f.value([]any{name}, name, value)
			}
		}
	}
	return f.out
}

type flattener struct {
	out      Leaves
	declared string
	child    string
	object   *unstructured.Unstructured
}

func (f *flattener) value(steps []any, path string, v server.Value) {
	switch v := v.(type) {
	case nil:
	case map[string]any:
		if len(v) == 0 && len(steps) > 2 && steps[len(steps)-1] == "emptyDir" {
			f.add(Key{Child: f.child, Path: path}, steps, "{}", v)
		}
		for name, member := range v {
			if image, _ := v["image"].(string); name == "imagePullPolicy" && member == defaultPullPolicy(image) {
				continue
			}
			step := server.Path{{Name: name}}.String()
			if path != "" && step[0] != '[' {
				step = "." + step
			}
			f.value(append(slices.Clip(steps), name), path+step, member)
		}
	case []any:
		f.list(steps, path, v)
	case string:
		if strings.Contains(strings.TrimSpace(v), "\n") {
			lines := strings.Split(v, "\n")
			for _, i := range sortedBy(len(lines), func(i int) string { return lines[i] }) {
				f.part(steps, path, lines[i], v)
			}
		} else if !f.isIncidental(path, v) {
			f.add(Key{Child: f.child, Path: path}, steps, v, v)
		}
	default:
		f.add(Key{Child: f.child, Path: path}, steps, server.JSON(v), v)
	}
}

// defaultPullPolicy is the server's choice. The server does not make it again when the image
// changes, which is no fault of the operator's.
func defaultPullPolicy(image string) string {
	name := image[strings.LastIndex(image, "/")+1:]
	if tagged, _, _ := strings.Cut(name, "@"); strings.HasSuffix(tagged, ":latest") || !strings.Contains(name, ":") {
		return "Always"
	}
	return "IfNotPresent"
}

// itemKeys are the fields by which Kubernetes' lists tell their items apart.
var itemKeys = []string{"mountPath", "name", "type", "key", "containerPort", "port", "topologyKey"}

func (f *flattener) list(steps []any, path string, items []any) {
	seen := map[string]int{}
	for _, i := range sortedBy(len(items), func(i int) string { return server.JSON(items[i]) }) {
		at := append(slices.Clip(steps), i)
		fields, isObject := items[i].(map[string]any)
		if text, isText := items[i].(string); isText {
			f.part(at, path+"[*]", text, text)
			continue
		} else if !isObject {
			f.part(at, path+"[*]", server.JSON(items[i]), items[i])
			continue
		}
		step := "*"
		if k := slices.IndexFunc(itemKeys, func(key string) bool { return fields[key] != nil }); k >= 0 {
			step = fmt.Sprint(itemKeys[k], "=", fields[itemKeys[k]])
		}
		if seen[step]++; seen[step] > 1 {
			step += " " + strconv.Itoa(seen[step])
		}
		f.value(at, path+"["+step+"]", fields)
	}
}

func sortedBy(n int, text func(int) string) []int {
	indexes, texts := make([]int, n), make([]string, n)
	for i := range indexes {
		indexes[i], texts[i] = i, text(i)
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(texts[a], texts[b]) })
	return indexes
}

// part adds a line or an argument under its first word, so that a password in one hides no other.
func (f *flattener) part(steps []any, path, text string, v server.Value) {
	if text = strings.TrimSpace(text); text == "" || f.isIncidental(path, text) {
		return
	}
	key := Key{Child: f.child, Path: path, Part: WithoutTimes(text), Bare: text[0] != '-'}
	if i := strings.IndexAny(strings.TrimRight(key.Part, "="), "=: "); i > 0 {
		key.Part, key.Bare = key.Part[:i], false
	}
	for ; f.out[key].Value != nil; key.Part += "'" {
	}
	f.add(key, steps, text, v)
}

// add sorts the words of a text, which may have been joined in the order of a Go map.
func (f *flattener) add(key Key, steps []any, text string, v server.Value) {
	words := strings.FieldsFunc(WithoutTimes(text), func(r rune) bool { return strings.ContainsRune(" ,;&{}[]", r) })
	slices.Sort(words)
	f.out[key] = Leaf{strings.Join(words, " "), v, f.object, steps}
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?( ?Z| ?[+-]\d\d:?\d\d)?( UTC)?( m=\+[\d.]+)?`)
	unixTime  = regexp.MustCompile(`\b` + strconv.FormatInt(time.Now().Unix(), 10)[:3] + `\d{7}(\d{3}){0,3}\b`)
	hashName  = regexp.MustCompile(`(?i)(hash|checksum|digest|sha\d*|md5|revision|generation|last-?applied)[^.]*$`)
	hashValue = regexp.MustCompile(`^([0-9a-f]{16,}|[A-Za-z0-9+/]{43}=)$`)
)

// WithoutTimes replaces each point in time by one word.
func WithoutTimes(text string) string {
	return unixTime.ReplaceAllString(timestamp.ReplaceAllString(text, "TIME"), "TIME")
}

// isIncidental picks out what an operator notes for itself: it changes with any field.
func (f *flattener) isIncidental(path, text string) bool {
	isNote := f.child == Status || strings.Contains(path, "metadata.annotations") ||
		strings.Contains(path, "metadata.labels") || strings.Contains(path, ".env[")
	return isNote && !strings.Contains(f.declared, server.JSON(text)) &&
		(hashName.MatchString(strings.TrimSuffix(path, ".value")) || hashValue.MatchString(text) ||
			WithoutTimes(text) == "TIME")
}
