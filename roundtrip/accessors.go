package roundtrip

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

type accessorKey struct {
	owner          reflect.Type
	name, fallback string
}

// checkAccessors tries the Get, Has, Set and Clear methods of the field at n,
// and, if n is a struct, its getters that belong to no field.
func (k *kind) checkAccessors(n *node) {
	if n.form == object && n.typ != nil && n.typ.Kind() == reflect.Struct && !k.isForeign(n.typ, n.foreign) {
		k.checkHelpers(n)
	}
	if n.field == nil || n.foreign {
		return
	}
	key := accessorKey{n.parent.typ, n.field.Name, jsontree.Text(n.schema.Default)}
	losses, known := k.accessors[key]
	if !known {
		a := accessors{kind: k, node: n, owner: n.parent.typ}
		a.onNil()
		if kind := n.field.Type.Kind(); len(a.losses) == 0 && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) {
			a.attempt("an accessor", a.onUnset)
			for _, v := range n.trials() {
				a.attempt("an accessor", func() { a.onValue(v) })
			}
		}
		losses, k.accessors[key] = a.losses, a.losses
	}
	for _, l := range losses {
		doc, _ := n.without()
		if l.old != nil {
			doc, _ = n.place(l.old)
		}
		l.path = n.path
		k.report(stageAccessors, l, doc)
	}
}

// ownMethod returns a method of *t, unless t may owe it to another module's type.
func (k *kind) ownMethod(t reflect.Type, name string) (reflect.Method, bool) {
	m, ok := reflect.PointerTo(t).MethodByName(name)
	return m, ok && !m.Type.IsVariadic() && !k.inherits(t, name, 8)
}

func (k *kind) inherits(t reflect.Type, method string, depth int) bool {
	for i := 0; depth > 0 && t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if f := t.Field(i); f.Anonymous {
			inner := indirect(f.Type)
			if _, has := reflect.PointerTo(inner).MethodByName(method); has && (k.isForeign(inner, false) || k.inherits(inner, method, depth-1)) {
				return true
			}
		}
	}
	return false
}

// checkHelpers calls getters such as a kind's GetReplicas on an empty value.
func (k *kind) checkHelpers(n *node) {
	key := accessorKey{owner: n.typ}
	if _, known := k.accessors[key]; known {
		return
	}
	k.accessors[key] = nil
	pointer := reflect.PointerTo(n.typ)
	for i := range pointer.NumMethod() {
		m := pointer.Method(i)
		name := strings.TrimPrefix(strings.TrimPrefix(m.Name, "Get"), "Has")
		if name == m.Name || m.Type.NumIn() != 1 || k.inherits(n.typ, m.Name, 8) ||
			slices.ContainsFunc(jsonfield.Of(n.typ), func(f jsonfield.Field) bool { return f.GoName == name }) {
			continue
		}
		err := guard(func() error {
			m.Func.Call([]reflect.Value{reflect.New(n.typ)})
			return nil
		})
		if err == nil {
			continue
		}
		at := n
		if i := slices.IndexFunc(k.nodes, func(c *node) bool { return c.field != nil && c.field.GoName == name && c.path.HasPrefix(n.path) }); i >= 0 {
			at = k.nodes[i]
		}
		v, _ := n.smallest(0)
		doc, _ := n.place(v)
		k.report(stageAccessors, loss{fault: Failed, path: at.path, got: err.Error(),
			advice: fmt.Sprintf("%s.%s panics when fields are unset. Read them through getters that accept nil.", n.typ.Name(), m.Name)}, doc)
	}
}

// accessors tries the methods of one field.
type accessors struct {
	*kind
	node   *node
	owner  reflect.Type
	losses []loss
}

// call returns the results of the field's method with that verb, and whether
// there is one that takes such arguments.
func (a *accessors) call(verb string, args ...reflect.Value) ([]reflect.Value, bool) {
	m, ok := a.ownMethod(a.owner, verb+a.node.field.GoName)
	if !ok || m.Type.NumIn() != len(args) || len(args) == 2 && m.Type.In(1) != args[1].Type() {
		return nil, false
	}
	return m.Func.Call(args), true
}

// read returns the one result of a Get or Has method.
func (a *accessors) read(verb string, receiver reflect.Value) (reflect.Value, bool) {
	results, _ := a.call(verb, receiver)
	if len(results) != 1 {
		return reflect.Value{}, false
	}
	return results[0], true
}

func (a *accessors) add(fault Fault, value any, verb, got, advice string) {
	method := a.owner.Name() + "." + verb + a.node.field.GoName
	a.losses = append(a.losses, loss{fault: fault, old: value, got: method + " " + got, advice: advice + " Correct " + method + ", or generate it again."})
}

func (a *accessors) attempt(what string, f func()) {
	if err := guard(func() error { f(); return nil }); err != nil {
		a.losses = append(a.losses, loss{fault: Failed, got: err.Error(), advice: fmt.Sprintf(
			"For %s, %s panics. Reading must be safe on a nil receiver and on an unset field.", a.node.goName(), what)})
	}
}

func (a *accessors) onNil() {
	for _, verb := range []string{"Get", "Has", "Clear"} {
		if verb != "Clear" || a.node.field.Owner == a.owner {
			a.attempt(verb+a.node.field.GoName, func() {
				a.call(verb, reflect.New(a.owner))
				a.call(verb, reflect.Zero(reflect.PointerTo(a.owner)))
			})
		}
	}
}

func (a *accessors) onUnset() {
	empty := reflect.New(a.owner)
	if has, ok := a.read("Has", empty); ok && has.Interface() == true {
		a.add(Added, nil, "Has", "is true", "The field is unset.")
	}
	got, ok := a.read("Get", empty)
	if !empty.Elem().IsZero() {
		a.add(Added, nil, "Get", "sets the field", "A read must not write: the object may be in a cache.")
	}
	// A getter that knows no defaults returns zero, which is wrong only beside
	// an ApplyDefaults that would change its answer.
	fallback := a.node.schema.Default
	if !ok || fallback == nil || a.node.form != leaf || got.Type() != a.node.typ || got.IsZero() && !a.hasApplyDefaults() {
		return
	}
	want, err := recode(a.node.typ, fallback)
	if tree, _ := jsontree.From(addressOf(got)); err == nil && !jsontree.Equal(tree, want) {
		a.add(Changed, nil, "Get", "returns "+jsontree.Text(tree), "The schema's default is "+jsontree.Text(fallback)+".")
	}
}

func addressOf(v reflect.Value) any {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p.Interface()
}

func (a *accessors) onValue(v any) {
	f := a.node.field
	object, err := decodeAs(a.owner, map[string]any{f.Name: v})
	field, ok := f.In(object.Elem())
	if v == nil || err != nil || !ok || field.IsNil() {
		return
	}
	if has, ok := a.read("Has", object); ok && has.Interface() == false {
		a.add(Dropped, v, "Has", "is false", "The field is set.")
	}
	value := reflect.Indirect(field)
	if got, ok := a.read("Get", object); ok && got.Type() == value.Type() && !reflect.DeepEqual(got.Interface(), value.Interface()) {
		a.add(Changed, v, "Get", "returns "+jsontree.Text(addressOf(got)), "A declared value must win over any default.")
	}
	target := reflect.New(a.owner)
	if _, reachable := f.Ensure(target.Elem()); !reachable {
		return
	}
	if _, ok := a.call("Set", target, value); ok {
		if stored, _ := f.In(target.Elem()); stored.IsNil() && (!jsontree.IsZero(v) || a.hasPresence()) {
			a.add(Dropped, v, "Set", "leaves the field unset", "A declared value must be stored, a zero too.")
		}
	}
	if _, ok := a.call("Clear", object); ok && !field.IsNil() {
		a.add(Added, v, "Clear", "leaves the field set", "A cleared field must be nil.")
	}
}

// hasPresence reports whether the field's shape tells empty from unset.
func (a *accessors) hasPresence() bool {
	return a.node.field.Type.Kind() == reflect.Pointer || !a.node.field.OmitEmpty
}
