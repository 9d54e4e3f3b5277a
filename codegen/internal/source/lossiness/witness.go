package lossiness

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// shown is a value, and the node at which an object has it.
type shown struct {
	at    *node
	value server.Value // anySample stands for whatever suits the node
}

type anySample struct{}

// Witness returns a small JSON object of the kind that shows the loss.
func (l *Loss) Witness() string {
	v := l.witness.value
	if v == (anySample{}) {
		const deepest = 3
		v = l.walker.sample(l.witness.at, deepest)
	}
	object, _ := l.walker.maker.Object(l.witness.at.path, v)
	if server.Equal(object["metadata"], map[string]any{"name": example.Name}) {
		object = maps.Clone(object)
		delete(object, "metadata")
	}
	return server.JSON(object)
}

// Meets returns the test for the objects that suffer the loss, or nil if it is not about stored objects.
func (l *Loss) Meets() func(object finding.Object) bool {
	at, test := l.witness.at, l.test
	switch v := l.witness.value; {
	case l.ofGoValues:
		return nil
	case test != nil:
	case v == anySample{}:
		test = func(server.Value) bool { return true }
	case v == server.Absent:
		name := at.name
		at, test = at.parent, func(parent server.Value) bool {
			object, isObject := parent.(map[string]any)
			_, set := object[name]
			return isObject && !set
		}
	default:
		test = func(other server.Value) bool { return server.Equal(v, other) }
	}
	return func(object finding.Object) bool {
		return slices.ContainsFunc(l.walker.root.ValuesAt(object.Read, at.path), test)
	}
}

// needsSiblings reports whether the object around n must have other members beside it.
func (w *walker) needsSiblings(n *node) bool { return len(w.siblings(n)) > 0 }

// leansOn reports whether n may be all that lets its object meet minProperties, oneOf or anyOf.
func (w *walker) leansOn(n *node) bool {
	s := n.parent.schema
	return (s.MinProperties != nil || len(s.OneOf)+len(s.AnyOf) > 0) && !s.Allows(w.siblings(n))
}

func (w *walker) siblings(n *node) map[string]any {
	with, _ := w.maker.With(n.parent.schema, nil, server.Path{{Name: n.name}}, w.maker.Value(n.schema))
	object := maps.Clone(with.(map[string]any))
	delete(object, n.name)
	return object
}

// typical returns a value that n's Go type decodes where its schema's own example may not, or nil.
func (w *walker) typical(n *node) server.Value {
	t := value(n.typ)
	switch known := model.KnownType(t); {
	case known != nil:
		return known.Example
	case !w.encoding(t).showsParts():
		return nil
	case n.field != nil && n.field.Quoted():
		return server.JSON(
			map[string]server.Value{"boolean": true, "string": "a", "integer": 1, "number": 1}[jsonType(t)])
	case model.IsBytes(t):
		return "YQ=="
	case n.schema.Type == "":
		return map[string]server.Value{"boolean": true, "string": "a", "integer": int64(1), "number": int64(1),
			"array": []any{}, "object": map[string]any{}}[jsonType(t)]
	}
	return nil
}

// sample is an example that is not empty, where the Go type has anything to fill it with.
func (w *walker) sample(n *node, depth int) server.Value {
	v := w.maker.Value(n.schema)
	if n.typ == nil {
		return v
	}
	if !n.described {
		v = cmp.Or(w.typical(n), v)
	}
	text, t := server.JSON(v), value(n.typ)
	if depth == 0 || text != "[]" && text != "{}" || w.encoding(t) != standard {
		return v
	}
	switch {
	case model.Elem(t) != nil:
		item := n.element(n.schema.Inner(), model.Elem(t))
		v, _ = w.maker.With(nil, nil, item.path[len(n.path):], w.sample(item, depth-1))
	case w.api.Struct(t) != nil && len(w.members(t).paths) > 0:
		f := w.members(t).paths[0].Last()
		v = map[string]any{f.JSON: w.sample(n.member(f.JSON, f.Type()), depth-1)}
	}
	return v
}
