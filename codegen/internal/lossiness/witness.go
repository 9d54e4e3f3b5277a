package lossiness

import (
	"go/types"
	"maps"

	"github.com/nilsafe/nilsafe/codegen/internal/example"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
	"github.com/nilsafe/nilsafe/codegen/internal/server"
)

// Witness returns a small JSON object of the kind that shows the loss.
func (l *Loss) Witness(apiVersion, kind string) string {
	v, n := l.value, l.at
	for ; n.parent != nil; n = n.parent {
		if n.each && jsonType(value(n.parent.typ)) == "array" {
			v = example.CompleteList(n.parent.schema, []any{v})
			continue
		}
		name := n.name
		if n.each {
			name = "k1"
			if m, ok := value(n.parent.typ).Underlying().(*types.Map); ok && jsonType(m.Key()) == "integer" {
				name = "1"
			}
		}
		object := l.walker.complete(n.parent, name, v)
		if v == (unset{}) {
			delete(object, name)
		}
		v = object
	}
	object, _ := v.(map[string]any)
	object = maps.Clone(object)
	object["apiVersion"], object["kind"] = apiVersion, kind
	return server.JSON(object)
}

// complete returns the smallest object at n that has v as the named member.
func (w *walker) complete(n *node, name string, v any) map[string]any {
	object := map[string]any{name: v}
	if v == (unset{}) {
		object = map[string]any{}
	}
	if n.schema.XEmbeddedResource {
		object["apiVersion"], object["kind"] = "v1", "ConfigMap"
	}
	return example.CompleteObject(n.schema, object, func(other string, _ *server.Schema) any {
		if other == name {
			return nil
		}
		return w.sibling(n, other)
	})
}

// needs returns the other members that an object at n must have beside the named one.
func (w *walker) needs(n *node, name string) map[string]any {
	object := w.complete(n, name, true)
	delete(object, name)
	return object
}

// leansOn reports whether the named member may be all that lets an object at n
// meet its minProperties, oneOf or anyOf.
func (w *walker) leansOn(n *node, name string) bool {
	s := n.schema
	return (s.MinProperties != nil || len(s.OneOf)+len(s.AnyOf) > 0) && !s.Allows(w.needs(n, name))
}

func (w *walker) sibling(n *node, name string) any {
	if n.siblings == nil {
		n.siblings = map[string]any{}
	}
	if _, ok := n.siblings[name]; !ok {
		var t types.Type
		if n.typ != nil && w.encoding(value(n.typ)).showsParts() {
			if holder := value(n.typ); w.api.Struct(holder) == nil {
				t = model.Elem(holder)
			} else if path := w.members(holder).byName[name]; path != nil {
				t = path.Last().Type()
			}
		}
		n.siblings[name] = w.example(n.member(name, t))
	}
	return n.siblings[name]
}

// example returns a small value that both the schema and the Go type take at n.
func (w *walker) example(n *node) any {
	s := n.schema
	if n.typ == nil || len(s.Enum) > 0 {
		return example.Value(s)
	}
	t := value(n.typ)
	if k := model.KnownType(t); k != nil && k.Example != nil && s.Allows(k.Example) {
		return k.Example
	}
	switch shape := jsonType(t); {
	case !w.encoding(t).showsParts():
	case model.IsBytes(t):
		return "YQ=="
	case shape == "object" && s.Type == "object":
		return w.complete(n, "", unset{})
	case shape == "array" && s.MinItems != nil && *s.MinItems > 0:
		return example.CompleteList(s, []any{w.example(n.element(s.Inner(), model.Elem(t)))})
	case s.Type == "" && !s.XIntOrString:
		s = server.Must(&server.Props{Type: shape})
	}
	return example.Value(s)
}

// sample is an example that is not empty, where the Go type has anything to fill it with.
func (w *walker) sample(n *node) any {
	const deepest = 3
	return w.filled(n, deepest)
}

func (w *walker) filled(n *node, depth int) any {
	v := w.example(n)
	text := server.JSON(v)
	if depth == 0 || text != "[]" && text != "{}" || n.typ == nil || w.encoding(value(n.typ)) != standard {
		return v
	}
	switch t := value(n.typ); {
	case model.Elem(t) != nil:
		item := w.filled(n.element(n.schema.Inner(), model.Elem(t)), depth-1)
		if text == "[]" {
			return []any{item}
		}
		return map[string]any{"k1": item}
	case w.api.Struct(t) != nil && len(w.members(t).paths) > 0:
		f := w.members(t).paths[0].Last()
		return map[string]any{f.JSON: w.filled(n.member(f.JSON, f.Type()), depth-1)}
	}
	return v
}
