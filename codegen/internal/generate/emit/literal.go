package emit

import (
	"encoding/base64"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// unset spells what an unset field reads as, with the type t: the field's own
// or what that points to. Each evaluation makes a fresh value.
func (g *generator) unset(f *model.Field, t types.Type) string {
	v := f.Unset()
	if v == nil {
		return g.zero(t)
	}
	if f.Opaque {
		return g.literal(v.Data, t)
	}
	return g.literal(g.api.Complete(v.Data, t), t)
}

// literal spells a JSON value, which the model has checked, as a t.
func (g *generator) literal(data any, t types.Type) string {
	switch {
	case data == nil:
		return g.zero(t)
	case !g.nameable(model.Deref(t)):
		return g.zero(t)
	case model.IsPointer(t):
		return g.pointerLiteral(g.literal(data, model.Elem(t)), model.Elem(t))
	case model.Marshals(t) || model.HasMethod(t, "UnmarshalJSON"):
		return g.encodedLiteral(data, t)
	}
	switch v := data.(type) {
	case string:
		if model.IsBytes(t) {
			decoded, _ := base64.StdEncoding.DecodeString(v)
			return fmt.Sprintf("%s(%q)", g.typ(t), decoded)
		}
		return strconv.Quote(v)
	case []any:
		var items []string
		for _, item := range v {
			items = append(items, g.literal(item, model.Elem(t)))
		}
		return g.composite(t, items)
	case map[string]any:
		if !model.IsMap(t) {
			return g.structLiteral(v, t, t, nil)
		}
		if key := t.Underlying().(*types.Map).Key(); g.zero(key) != `""` {
			return g.encodedLiteral(data, t)
		}
		var entries []string
		for _, key := range slices.Sorted(maps.Keys(v)) {
			entries = append(entries, strconv.Quote(key)+": "+g.literal(v[key], model.Elem(t)))
		}
		return g.composite(t, entries)
	}
	return server.JSON(data)
}

func (g *generator) pointerLiteral(value string, t types.Type) string {
	if g.api.Struct(t) != nil && strings.HasPrefix(value, g.typ(t)+"{") {
		return "&" + value
	}
	return fmt.Sprintf("%s[%s](%s)", g.generic("pointerTo"), g.typ(t), value)
}

func (g *generator) composite(t types.Type, parts []string) string {
	return g.typ(t) + "{" + strings.Join(parts, ", ") + "}"
}

// structLiteral spells the part of object that belongs to t, which is root or
// the struct that root inlines along prefix.
func (g *generator) structLiteral(object map[string]any, root, t types.Type, prefix model.Path) string {
	declared := slices.DeleteFunc(slices.Clone(g.api.Properties(root)), func(p model.Path) bool {
		return object[p.Last().JSON] == nil
	})
	var fields []string
	for _, f := range g.api.Struct(t).Fields {
		path := append(slices.Clip(prefix), f)
		if !slices.ContainsFunc(declared, func(p model.Path) bool {
			return len(p) >= len(path) && slices.Equal(p[:len(path)], path)
		}) {
			continue
		}
		var value string
		if inner := model.Deref(f.Type()); !f.Inline {
			value = g.literal(object[f.JSON], f.Type())
		} else if value = g.structLiteral(object, root, inner, path); model.IsPointer(f.Type()) {
			value = "&" + value
		}
		fields = append(fields, f.Name()+": "+value)
	}
	return g.composite(t, fields)
}

// encodedLiteral spells a value of a type that has its own encoding.
func (g *generator) encodedLiteral(data any, t types.Type) string {
	if k := model.KnownType(t); k != nil && k.Literal != nil {
		return k.Literal(data, g.use)
	}
	return fmt.Sprintf("%s[%s](%q)", g.generic("decodeDefault"), g.typ(t), server.JSON(data))
}
