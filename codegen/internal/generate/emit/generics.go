package emit

import (
	"path"
	"strings"
)

// generics are the functions that a package gets if it needs them. They are
// written out, not imported, so that generated code depends on nothing of ours.
var generics = map[string]string{
	"equalPointers": `[T comparable](a, b *T) bool {
		return a == b || a != nil && b != nil && *a == *b }`,
	"equalPointersFunc": `[T any](a, b *T, equal func(a, b *T) bool) bool {
		return a == b || a != nil && b != nil && equal(a, b) }`,
	"equalLists": `[T comparable](a, b []T) bool {
		return (a == nil) == (b == nil) && slices.Equal(a, b) }`,
	"equalListsFunc": `[T any](a, b []T, equal func(a, b *T) bool) bool {
		if (a == nil) != (b == nil) || len(a) != len(b) { return false }
		for i := range a {
			if !equal(&a[i], &b[i]) { return false }
		}
		return true }`,
	"equalMaps": `[K, V comparable](a, b map[K]V) bool {
		return (a == nil) == (b == nil) && len(a) == len(b) && (len(a) == 0 || maps.Equal(a, b)) }`,
	"equalMapsFunc": `[K comparable, V any](a, b map[K]V, equal func(a, b V) bool) bool {
		return (a == nil) == (b == nil) && maps.EqualFunc(a, b, equal) }`,
	"oneIf": `(set bool) int {
		if set { return 1 }
		return 0 }`,
	"pointerTo": `[T any](v T) *T { return &v }`,
	"decodeDefault": `[T any](text string) (v T) {
		if err := json.Unmarshal([]byte(text), &v); err != nil {
			panic("the default " + text + " does not decode: " + err.Error())
		}
		return v }`,
}

// generic returns the package's name for one of the generics.
func (g *generator) generic(name string) string {
	key := helperKey{verb: name}
	if g.helpers[key] == "" {
		g.helpers[key] = g.unique(name)
		g.queue = append(g.queue, func() {
			text := generics[name]
			for _, imported := range []string{"slices", "maps", "encoding/json"} {
				if qualifier := path.Base(imported) + "."; strings.Contains(text, qualifier) {
					text = strings.ReplaceAll(text, qualifier, g.use(imported)+".")
				}
			}
			g.p("func %s%s\n", g.helpers[key], text)
		})
	}
	return g.helpers[key]
}
