package stage

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
)

// Accessors tries the methods that read and write fields. It takes a path, not a
// document, and tries each Go field once, however many paths lead to it.
type Accessors struct {
	kind  *fieldtree.Kind
	docs  *document.Builder
	tried map[accessorKey][]compare.Loss
}

type accessorKey struct {
	owner          reflect.Type
	name, fallback string
}

// NewAccessors returns the stage for one kind.
func NewAccessors(k *fieldtree.Kind, docs *document.Builder) Accessors {
	return Accessors{k, docs, map[accessorKey][]compare.Loss{}}
}

// Check tries the Get, Has, Set and Clear methods of the field at n, and, if n
// is a struct, its getters that belong to no field.
func (c Accessors) Check(n *fieldtree.Node) []compare.Loss {
	out := c.checkHelpers(n)
	if n.Field == nil || n.Foreign {
		return out
	}
	key := accessorKey{n.Parent.Type, n.Field.Name, jsontree.Text(n.Schema.Default)}
	if _, known := c.tried[key]; !known {
		a := fieldAccessors{kind: c.kind, node: n, owner: n.Parent.Type}
		if a.onNil(); len(a.losses) == 0 && gotype.IsNilable(n.Field.Type) {
			a.attempt("an accessor", a.onUnset)
			for _, v := range c.docs.Trials(n) {
				a.attempt("an accessor", func() { a.onValue(v) })
			}
		}
		c.tried[key] = a.losses
	}
	for _, l := range c.tried[key] {
		if l.Path, l.Input = n.Path, c.docs.Without(n); l.Old != nil {
			l.Input = c.docs.Place(n, l.Old)
		}
		out = append(out, l)
	}
	return out
}

const maxEmbedding = 8

// isInherited reports whether t may owe a method to another module's type.
func isInherited(k *fieldtree.Kind, t reflect.Type, method string, depth int) bool {
	for i := 0; depth > 0 && t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if f := t.Field(i); f.Anonymous {
			inner := gotype.Indirect(f.Type)
			if _, has := reflect.PointerTo(inner).MethodByName(method); has &&
				(k.IsForeign(inner) || isInherited(k, inner, method, depth-1)) {
				return true
			}
		}
	}
	return false
}

// checkHelpers calls getters such as a kind's GetReplicas on an empty value.
func (c Accessors) checkHelpers(n *fieldtree.Node) (losses []compare.Loss) {
	key := accessorKey{owner: n.Type}
	isStruct := n.Form == fieldtree.Object && n.Type != nil && n.Type.Kind() == reflect.Struct
	if _, known := c.tried[key]; known || !isStruct || c.kind.IsForeign(n.Type) {
		return nil
	}
	c.tried[key] = nil
	pointer := reflect.PointerTo(n.Type)
	for i := range pointer.NumMethod() {
		m := pointer.Method(i)
		name := strings.TrimPrefix(strings.TrimPrefix(m.Name, "Get"), "Has")
		isGetter := name != m.Name && m.Type.NumIn() == 1
		hasField := slices.ContainsFunc(jsonfield.Of(n.Type), func(f jsonfield.Field) bool { return f.GoName == name })
		if !isGetter || hasField || isInherited(c.kind, n.Type, m.Name, maxEmbedding) {
			continue
		}
		err := safely.Do(func() { m.Func.Call([]reflect.Value{reflect.New(n.Type)}) })
		if err == nil {
			continue
		}
		path := n.Path
		isNamesake := func(d *fieldtree.Node) bool {
			return d.Field != nil && d.Field.GoName == name && d.Path.HasPrefix(n.Path)
		}
		if i := slices.IndexFunc(c.kind.Nodes, isNamesake); i >= 0 {
			path = c.kind.Nodes[i].Path
		}
		v, _ := c.docs.Smallest(n, 0)
		losses = append(losses,
			compare.Loss{Fault: compare.Failed, Path: path, Input: c.docs.Place(n, v), Got: err.Error(),
				Advice: fmt.Sprintf("%s.%s panics when fields are unset. Read them through getters that accept nil.",
					n.Type.Name(), m.Name)})
	}
	return losses
}

// fieldAccessors tries the methods of one field.
type fieldAccessors struct {
	kind   *fieldtree.Kind
	node   *fieldtree.Node
	owner  reflect.Type
	losses []compare.Loss
}

// call returns the results of the field's method with that verb, and whether
// there is one that takes such arguments.
func (a *fieldAccessors) call(verb string, args ...reflect.Value) ([]reflect.Value, bool) {
	m, ok := reflect.PointerTo(a.owner).MethodByName(verb + a.node.Field.GoName)
	if !ok || m.Type.IsVariadic() || isInherited(a.kind, a.owner, m.Name, maxEmbedding) {
		return nil, false
	}
	if m.Type.NumIn() != len(args) || len(args) == 2 && m.Type.In(1) != args[1].Type() {
		return nil, false
	}
	return m.Func.Call(args), true
}

// read returns the one result of a Get or Has method.
func (a *fieldAccessors) read(verb string, receiver reflect.Value) (reflect.Value, bool) {
	results, _ := a.call(verb, receiver)
	if len(results) != 1 {
		return reflect.Value{}, false
	}
	return results[0], true
}

func (a *fieldAccessors) add(fault compare.Fault, value any, verb, got, advice string) {
	method := a.owner.Name() + "." + verb + a.node.Field.GoName
	a.losses = append(a.losses, compare.Loss{Fault: fault, Old: value, Got: method + " " + got,
		Advice: advice + " Correct " + method + ", or generate it again."})
}

func (a *fieldAccessors) attempt(what string, f func()) {
	if err := safely.Do(f); err != nil {
		a.losses = append(a.losses, compare.Loss{Fault: compare.Failed, Got: err.Error(), Advice: fmt.Sprintf(
			"For %s, %s panics. Reading must be safe on a nil receiver and on an unset field.", a.node.GoName(), what)})
	}
}

func (a *fieldAccessors) onNil() {
	for _, verb := range []string{"Get", "Has", "Clear"} {
		if verb != "Clear" || a.node.Field.Owner == a.owner {
			a.attempt(verb+a.node.Field.GoName, func() {
				a.call(verb, reflect.New(a.owner))
				a.call(verb, reflect.Zero(reflect.PointerTo(a.owner)))
			})
		}
	}
}

func (a *fieldAccessors) onUnset() {
	empty := reflect.New(a.owner)
	if has, ok := a.read("Has", empty); ok && has.Interface() == true {
		a.add(compare.Added, nil, "Has", "is true", "The field is unset.")
	}
	got, ok := a.read("Get", empty)
	if !empty.Elem().IsZero() {
		a.add(compare.Added, nil, "Get", "sets the field", "A read must not write: the object may be in a cache.")
	}
	fallback := a.node.Schema.Default
	if !ok || fallback == nil || a.node.Form != fieldtree.Leaf || got.Type() != a.node.Type {
		return
	}
	// A getter that knows no defaults returns zero, which is wrong only beside
	// an ApplyDefaults that would change its answer.
	if got.IsZero() && !hasApplyDefaults(a.kind) {
		return
	}
	want, err := gotype.Recode(a.node.Type, fallback)
	if tree, _ := jsontree.From(addressOf(got)); err == nil && !jsontree.Equal(tree, want) {
		a.add(compare.Changed, nil, "Get", "returns "+jsontree.Text(tree),
			"The schema's default is "+jsontree.Text(fallback)+".")
	}
}

func addressOf(v reflect.Value) any {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p.Interface()
}

func (a *fieldAccessors) onValue(v any) {
	f := a.node.Field
	decoded, err := gotype.Decode(a.owner, map[string]any{f.Name: v})
	if v == nil || err != nil {
		return
	}
	object := reflect.ValueOf(decoded)
	field, ok := f.In(object.Elem())
	if !ok || field.IsNil() {
		return
	}
	if has, ok := a.read("Has", object); ok && has.Interface() == false {
		a.add(compare.Dropped, v, "Has", "is false", "The field is set.")
	}
	value := reflect.Indirect(field)
	if got, ok := a.read("Get", object); ok && got.Type() == value.Type() &&
		!reflect.DeepEqual(got.Interface(), value.Interface()) {
		a.add(compare.Changed, v, "Get", "returns "+jsontree.Text(addressOf(got)),
			"A declared value must win over any default.")
	}
	target := reflect.New(a.owner)
	if _, reachable := f.Ensure(target.Elem()); !reachable {
		return
	}
	if _, ok := a.call("Set", target, value); ok {
		if stored, _ := f.In(target.Elem()); stored.IsNil() && (!jsontree.IsZero(v) || a.hasPresence()) {
			a.add(compare.Dropped, v, "Set", "leaves the field unset", "A declared value must be stored, a zero too.")
		}
	}
	if _, ok := a.call("Clear", object); ok && !field.IsNil() {
		a.add(compare.Added, v, "Clear", "leaves the field set", "A cleared field must be nil.")
	}
}

// hasPresence reports whether the field's shape tells empty from unset.
func (a *fieldAccessors) hasPresence() bool {
	return a.node.Field.Type.Kind() == reflect.Pointer || !a.node.Field.OmitEmpty
}
