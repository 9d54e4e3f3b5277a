package roundtrip

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A loss is a fault seen in one document.
type loss struct {
	fault    Fault
	path     jsontree.Path
	node     *node // nil if the path is not one of the kind's
	old, new any
	written  bool // nothing was there, and something is now
	got      any  // the whole document that came back, or a text
	advice   string
}

// A standard says which differences between two documents count.
type standard uint8

const (
	exactly   standard = iota // every one
	encoded                   // those left after the server's defaulting, between JSON and Go
	converted                 // the same, between two Go values
)

type comparison struct {
	standard standard
	got      any
	losses   []loss
}

// compare returns how got falls short of want.
func (k *kind) compare(by standard, want, got any) []loss {
	c := comparison{standard: by, got: got}
	c.values(k.root, nil, want, got)
	return c.losses
}

func (c *comparison) add(l loss) {
	l.got = c.got
	c.losses = append(c.losses, l)
}

// stranger returns a node for a member of n that the kind does not know.
func stranger(n *node, s jsontree.Step) *node {
	m := &node{schema: anything, foreign: n.foreign}
	if s.Kind == jsontree.IndexStep && n.schema.Items != nil {
		m.schema = n.schema.Items
	} else if member := n.schema.Member(s.Name); member != nil {
		m.schema, m.required = member, n.schema.Requires(s.Name)
	}
	return m
}

func (c *comparison) values(n *node, path jsontree.Path, want, got any) {
	if jsontree.Equal(want, got) {
		return
	}
	if n.freeForm {
		if d := jsontree.Diff(want, got)[0]; len(d.Path) > 0 {
			fault := map[jsontree.Op]Fault{jsontree.Removed: Dropped, jsontree.Added: Added, jsontree.Changed: Changed}[d.Op]
			c.add(loss{fault: fault, path: path, node: n, old: want, new: got})
			return
		}
	}
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			c.objects(n, path, want, got)
			return
		}
	case []any:
		if got, ok := got.([]any); ok {
			c.lists(n, path, want, got)
			return
		}
	}
	switch {
	case got == nil:
		c.removed(n, path, want)
	case c.standard == encoded && n.custom && respelled(n.typ, want, got), c.standard == converted && sameTime(want, got):
		c.add(loss{fault: Respelled, path: path, node: n, old: want, new: got})
	default:
		c.add(loss{fault: Changed, path: path, node: n, old: want, new: got})
	}
}

func (c *comparison) objects(n *node, path jsontree.Path, want, got map[string]any) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		step, m := jsontree.Field(name), n.member(name)
		switch m {
		case nil:
			m = stranger(n, step)
		case n.elem:
			step = jsontree.Key(name)
		}
		a, hasA := want[name]
		b, hasB := got[name]
		if m.blank && a == nil {
			a, hasA = map[string]any{}, true
		}
		if m.blank && b == nil {
			b, hasB = map[string]any{}, true
		}
		switch {
		case !hasB:
			c.removed(m, path.With(step), a)
		case !hasA:
			c.added(m, path.With(step), b)
		default:
			c.values(m, path.With(step), a, b)
		}
	}
}

func (c *comparison) lists(n *node, path jsontree.Path, want, got []any) {
	at, elem := path.With(jsontree.Index(0)), n.elem
	if elem == nil {
		elem = stranger(n, jsontree.Index(0))
	}
	switch {
	case len(got) < len(want):
		c.add(loss{fault: Dropped, path: at, node: elem, old: want, new: got})
	case len(want) == 0:
		c.add(loss{fault: Changed, path: path, node: n, old: want, new: got})
	case len(got) > len(want):
		c.add(loss{fault: Added, path: at, node: elem, old: want, new: got})
	default:
		for i := range want {
			c.values(elem, path.With(jsontree.Index(i)), want[i], got[i])
		}
	}
}

// isDefault reports whether the server makes the same of v as of no value.
func (n *node) isDefault(v any) bool {
	s := n.schema
	return s.Default != nil && (v == nil && !s.Nullable || jsontree.Equal(s.Defaulted(v), s.Defaulted(s.Default)))
}

// isZero reports whether v is what Go writes for a zero value at n.
func (n *node) isZero(v any) bool {
	if members, ok := v.(map[string]any); ok && !n.freeForm && n.elem == nil {
		for name, member := range members {
			if m := n.member(name); m == nil || !m.isZero(member) {
				return false
			}
		}
		return true
	}
	return jsontree.IsZero(v) || jsontree.Equal(v, n.zero)
}

// zeroIsUnset reports whether Kubernetes' convention, not the kind's author,
// makes zero and unset one at n. Every template holds its ObjectMeta by value.
func (n *node) zeroIsUnset() bool {
	return n.foreign || n.field != nil && n.field.Type == objectMeta
}

func (c *comparison) removed(n *node, path jsontree.Path, old any) {
	// A struct value goes missing only because its members did.
	if members, ok := old.(map[string]any); ok && len(members) > 0 && n.isValueStruct() {
		c.objects(n, path, members, nil)
		return
	}
	l := loss{fault: Dropped, path: path, node: n, old: old}
	if c.standard != exactly {
		zero := (jsontree.IsZero(old) || jsontree.Equal(old, n.zero)) && !n.notInGo
		switch {
		case n.isDefault(old), zero && !n.schema.Allows(old):
			return
		case zero && n.schema.Default != nil && c.standard == encoded:
			l.fault = Changed
		case old == nil && !n.required && !n.notInGo && n.schema.Default == nil:
			l.fault = Respelled
		case zero && n.zeroIsUnset() && c.standard == encoded:
			l.fault = Foreign
		}
	}
	c.add(l)
}

func (c *comparison) added(n *node, path jsontree.Path, v any) {
	l := loss{fault: Added, path: path, node: n, new: v, written: true}
	if c.standard != exactly {
		switch {
		case n.notInCRD, n.isDefault(v):
			return
		case n.schema.Default != nil && c.standard == encoded:
			l.fault = Changed
		case n.required && (c.standard == encoded || n.isZero(v)):
			return
		case v == nil && n.described && n.schema.Nullable && n.schema.Default == nil:
			l.fault = Respelled
		case n.zeroIsUnset() && c.standard == encoded:
			l.fault = Foreign
		}
	}
	c.add(l)
}

// respelled reports whether two wire values mean the same to the type t.
func respelled(t reflect.Type, want, got any) bool {
	a, errA := decodeAs(t, want)
	b, errB := decodeAs(t, got)
	if errA != nil || errB != nil {
		return false
	}
	if q, ok := a.Interface().(*resource.Quantity); ok {
		return q.Equal(*b.Interface().(*resource.Quantity))
	}
	// A decoder that throws information away makes two values equal too, so
	// where the text has a meaning of its own, that decides.
	for _, read := range []func(any) (any, bool){asDuration, asTime, asNumber} {
		x, okX := read(want)
		y, okY := read(got)
		if okX && okY {
			return x == y
		}
	}
	return (jsontree.IsZero(want) || !jsontree.IsZero(got)) && reflect.DeepEqual(a.Interface(), b.Interface())
}

// sameTime reports whether two values spell the same duration or instant.
func sameTime(want, got any) bool {
	return slices.ContainsFunc([]func(any) (any, bool){asDuration, asTime}, func(read func(any) (any, bool)) bool {
		x, okX := read(want)
		y, okY := read(got)
		return okX && okY && x == y
	})
}

func asDuration(v any) (any, bool) {
	text, _ := v.(string)
	d, err := time.ParseDuration(text)
	return d, err == nil
}

func asTime(v any) (any, bool) {
	text, _ := v.(string)
	t, err := time.Parse(time.RFC3339Nano, text)
	return t.UTC(), err == nil
}

func asNumber(v any) (any, bool) {
	switch v.(type) {
	case int64, float64:
		return jsontree.Text(v), true
	}
	return nil, false
}
