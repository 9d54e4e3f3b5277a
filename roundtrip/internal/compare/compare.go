// Package compare says how one document falls short of another.
package compare

import (
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

// A Fault is what happened to a value.
type Fault string

// Package roundtrip has the same faults, and explains them.
const (
	Dropped   Fault = "Dropped"
	Added     Fault = "Added"
	Changed   Fault = "Changed"
	Aliased   Fault = "Aliased"
	Failed    Fault = "Failed"
	Respelled Fault = "Respelled"
	Foreign   Fault = "Foreign"
	Invalid   Fault = "Invalid"

	Undecodable Fault = "Undecodable"
)

// Harmless reports whether the value still means what it did.
func (f Fault) Harmless() bool { return f == Respelled || f == Foreign }

// A Severity says whether a loss fails a test.
type Severity uint8

// The severities. The zero value leaves it to the fault: all but the harmless ones fail.
const (
	ByFault Severity = iota
	// Hazard fails, but no value was lost, so it explains no other finding.
	Hazard
	// Note is logged, and never fails.
	Note
)

// A Zero says what comes of dropping or adding a zero that no default or required field is about.
type Zero uint8

// The zero value is for every other loss.
const (
	// Idle changes nothing for a reader that takes zero and unset for the same.
	Idle Zero = iota + 1
	// Felt makes the server refuse the object, or fill in other defaults below it.
	Felt
)

// A Loss is a fault seen in one document.
type Loss struct {
	Fault    Fault
	Severity Severity
	Zero     Zero
	Path     jsontree.Path
	Node     *fieldtree.Node // nil if no comparison found the loss
	Old, New any
	Written  bool // nothing was there, and something is now
	Input    any  // the document that shows it
	Got      any  // the whole document that came back, or a text
	Advice   string
}

// A Standard says which differences between two documents count.
type Standard uint8

// The standards, from the strictest.
const (
	Exactly   Standard = iota // every one
	Encoded                   // those left after the server's defaulting, between JSON and Go
	Converted                 // the same, between two Go values
)

type comparison struct {
	standard Standard
	got      any
	losses   []Loss
}

// Documents returns how got falls short of want.
func Documents(k *fieldtree.Kind, by Standard, want, got any) []Loss {
	c := comparison{standard: by, got: got}
	c.values(k.Root, nil, want, got)
	return c.losses
}

func (c *comparison) add(l Loss) {
	l.Got = c.got
	c.losses = append(c.losses, l)
}

func (c *comparison) values(n *fieldtree.Node, path jsontree.Path, want, got any) {
	if jsontree.Equal(want, got) {
		return
	}
	if n.FreeForm {
		if d := jsontree.Diff(want, got)[0]; len(d.Path) > 0 {
			fault := map[jsontree.Op]Fault{jsontree.Removed: Dropped, jsontree.Added: Added,
				jsontree.Changed: Changed}[d.Op]
			c.add(Loss{Fault: fault, Path: path, Node: n, Old: want, New: got})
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
	case c.standard == Encoded && n.OwnEncoding && respelled(n.Type, want, got),
		c.standard == Converted && sameTime(want, got):
		c.add(Loss{Fault: Respelled, Path: path, Node: n, Old: want, New: got})
	case c.standard == Encoded && want == nil && n.IsZero(got):
		c.add(Loss{Fault: Changed, Zero: weigh(n, got), Path: path, Node: n, New: got})
	default:
		c.add(Loss{Fault: Changed, Path: path, Node: n, Old: want, New: got})
	}
}

// weigh says what comes of a zero that is on one side only.
func weigh(n *fieldtree.Node, zero any) Zero {
	// The server drops a null, as it does when the field is left out.
	if zero != nil && (!n.Schema.Allows(zero) || !jsontree.Equal(zero, n.Schema.Defaulted(zero))) {
		return Felt
	}
	return Idle
}

func (c *comparison) objects(n *fieldtree.Node, path jsontree.Path, want, got map[string]any) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		step, m := jsontree.Field(name), n.Member(name)
		switch m {
		case nil:
			m = n.Unknown(step)
		case n.Elem:
			step = jsontree.Key(name)
		}
		a, hasA := want[name]
		b, hasB := got[name]
		if m.EmptyIsUnset && a == nil {
			a, hasA = map[string]any{}, true
		}
		if m.EmptyIsUnset && b == nil {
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

func (c *comparison) lists(n *fieldtree.Node, path jsontree.Path, want, got []any) {
	at, elem := path.With(jsontree.Index(0)), n.Elem
	if elem == nil {
		elem = n.Unknown(jsontree.Index(0))
	}
	switch {
	case len(got) < len(want):
		c.add(Loss{Fault: Dropped, Path: at, Node: elem, Old: want, New: got})
	case len(want) == 0:
		c.add(Loss{Fault: Changed, Path: path, Node: n, Old: want, New: got})
	case len(got) > len(want):
		c.add(Loss{Fault: Added, Path: at, Node: elem, Old: want, New: got})
	default:
		for i := range want {
			c.values(elem, path.With(jsontree.Index(i)), want[i], got[i])
		}
	}
}

func (c *comparison) removed(n *fieldtree.Node, path jsontree.Path, old any) {
	// A struct value goes missing only because its members did.
	if members, ok := old.(map[string]any); ok && len(members) > 0 && n.IsValueStruct() {
		before := len(c.losses)
		c.objects(n, path, members, nil)
		for i := before; i < len(c.losses); i++ {
			// With the struct gone, what counts is whether that was required.
			l := &c.losses[i]
			if l.Zero = 0; c.standard == Encoded && l.Fault == Dropped && !n.Required && n.Schema.Default == nil &&
				!l.Node.NotInGo && l.Node.IsZero(l.Old) {
				l.Zero = weigh(n, old)
			}
		}
		return
	}
	l := Loss{Fault: Dropped, Path: path, Node: n, Old: old}
	if c.standard != Exactly {
		zero := (jsontree.IsZero(old) || jsontree.Equal(old, n.GoZero)) && !n.NotInGo
		switch {
		case n.IsDefault(old), zero && !n.Schema.Allows(old):
			return
		case zero && n.Schema.Default != nil && c.standard == Encoded:
			if l.Fault = Changed; n.IsKubernetesField() {
				l.Fault = Foreign
			}
		case old == nil && !n.Required && !n.NotInGo && n.Schema.Default == nil:
			l.Fault = Respelled
		case zero && n.ZeroIsUnset() && c.standard == Encoded:
			l.Fault = Foreign
		case zero && !n.Required && n.NeverEncoded == "" && c.standard == Encoded:
			l.Zero = weigh(n, old)
		}
	}
	c.add(l)
}

func (c *comparison) added(n *fieldtree.Node, path jsontree.Path, v any) {
	l := Loss{Fault: Added, Path: path, Node: n, New: v, Written: true}
	if c.standard != Exactly {
		switch {
		case n.NotInCRD, n.IsDefault(v):
			return
		case n.Schema.Default != nil && c.standard == Encoded:
			if l.Fault = Changed; n.IsKubernetesField() {
				l.Fault = Foreign
			}
		case n.Required && (c.standard == Encoded || n.IsZero(v)):
			return
		case v == nil && n.Described && n.Schema.Nullable && n.Schema.Default == nil:
			l.Fault = Respelled
		case n.ZeroIsUnset() && c.standard == Encoded:
			l.Fault = Foreign
		case n.IsZero(v) && c.standard == Encoded:
			l.Zero = weigh(n, v)
		}
	}
	c.add(l)
}
