package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// listMapKeys prints the method by which package overlay merges a struct's lists.
func (g *generator) listMapKeys(d *model.Decl) {
	if !g.api.IsObject(d.Type()) {
		return
	}
	var lists []string
	for _, f := range g.api.Struct(d.Type()).Fields {
		var keys []string
		for _, key := range g.keyFields(f) {
			value := ""
			if key.Last().Default != nil {
				value = key.Last().Default.String()
			}
			keys = append(keys, fmt.Sprintf("%q: %q", key.Last().JSON, value))
		}
		if len(keys) > 0 {
			lists = append(lists, fmt.Sprintf("%q: {%s},", f.JSON, strings.Join(keys, ", ")))
		}
	}
	if len(lists) > 0 && g.writes(d, "ListMapKeys") {
		g.p("// ListMapKeys returns the keys of each list that has any, with the JSON of their defaults.")
		g.p("func (*%s) ListMapKeys() map[string]map[string]string {", d.Name())
		g.p("return map[string]map[string]string{\n%s\n}\n}\n", strings.Join(lists, "\n"))
	}
}

func (g *generator) keyFields(list *model.Field) (keys []model.Path) {
	for _, name := range g.api.ListMapKeys(list) {
		if key := g.api.Property(model.Core(list.Type()), name); key != nil && list.JSON != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// defaultedKeys returns those that stand in the item itself, or in a struct that it inlines.
func (g *generator) defaultedKeys(list *model.Field) []model.Path {
	return slices.DeleteFunc(g.keyFields(list), func(key model.Path) bool {
		isPointer := func(f *model.Field) bool { return model.IsPointer(f.Type()) }
		return !g.defaulted(key.Last()) || slices.ContainsFunc(key[:len(key)-1], isPointer)
	})
}

// hasKeyDefaults reports whether defaulting can change a t below a partial field.
func (g *generator) hasKeyDefaults(t types.Type) bool {
	return g.anywhere("key defaults", t, func(t types.Type) bool {
		return g.api.IsObject(t) && slices.ContainsFunc(g.api.Struct(t).Fields, func(f *model.Field) bool {
			return g.described(f) && len(g.defaultedKeys(f)) > 0
		})
	}, func(t types.Type) []types.Type { return g.parts(t, g.described) })
}

// defaultKeys prints what fills in the keys of the lists in e, a t below a partial
// field. Keys are those of the list that e is, or is an item of.
func (g *generator) defaultKeys(e expr, t types.Type, keys []model.Path, depth int) {
	if len(keys) == 0 && !g.hasKeyDefaults(t) {
		return
	}
	if elem := model.Elem(t); elem != nil {
		g.eachPart(e, t, depth, func(part expr, depth int) { g.defaultKeys(part, elem, keys, depth) })
		return
	}
	for _, key := range keys {
		f, value := key.Last(), e.at(key)
		g.p("if %s {\n%s = %s\n}", g.isZero(value, f.Type(), true), value, g.unset(f, f.Type()))
	}
	for _, f := range g.api.Struct(t).Fields {
		if g.described(f) {
			g.defaultKeys(e.field(f.Name()), f.Type(), g.defaultedKeys(f), depth)
		}
	}
}
