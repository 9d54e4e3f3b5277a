package roundtrip

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

type defaultsApplier interface{ ApplyDefaults() }

func (k *kind) hasApplyDefaults() bool {
	return reflect.PointerTo(k.typ).Implements(reflect.TypeFor[defaultsApplier]())
}

func (k *kind) planDefaults() {
	add := func(name string, apply func(runtime.Object)) {
		k.stages = append(k.stages, &stage{stageDefaults,
			func(s *subject) ([]loss, error) { return k.checkDefaults(s, name, apply) },
			name + " panics. It must take objects in which any field is unset."})
	}
	hasMethod := k.hasApplyDefaults()
	if hasMethod {
		add("ApplyDefaults", func(o runtime.Object) { o.(defaultsApplier).ApplyDefaults() })
	}
	if hasDefaulter(k.scheme, k.typ) {
		add("The scheme's defaulter", k.scheme.Default)
	} else if !hasMethod {
		k.skip("Go defaults: there is no ApplyDefaults method, and no defaulter in the scheme", nil)
	}
}

// hasDefaulter looks into the scheme, which has no method to ask: a defaulter
// that has fallen behind the schema may do nothing at all, like none.
func hasDefaulter(s *runtime.Scheme, t reflect.Type) bool {
	funcs := reflect.ValueOf(s).Elem().FieldByName("defaulterFuncs")
	return funcs.Kind() == reflect.Map && funcs.Type().Key() == reflect.TypeFor[reflect.Type]() &&
		funcs.MapIndex(reflect.ValueOf(reflect.PointerTo(t))).IsValid()
}

func (k *kind) checkDefaults(s *subject, name string, apply func(runtime.Object)) ([]loss, error) {
	object, err := k.fresh(s.input)
	if err != nil {
		return nil, err
	}
	apply(object)
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	got, losses := s.tree, []loss(nil)
	if !bytes.Equal(data, s.output) {
		if got, err = jsontree.Decode(data); err != nil {
			return nil, err
		}
		twin, _ := k.fresh(s.input)
		apply(twin)
		losses = advise(k.shared(object, twin, "every defaulted object"), name+" hands the same memory to every object. Make a new value each time.")
	}
	want := s.tree
	if k.crd != nil {
		want = k.crd.Defaulted(want)
	}
	if jsontree.Equal(want, got) {
		return losses, nil
	}
	// Go cannot be asked for more than it can write, nor for another spelling.
	if recoded, err := k.decode(want); err == nil {
		want = recoded.tree
		// Recoding also drops a struct that the first encoding emptied.
		if again, err := k.decode(got); err == nil && jsontree.Equal(want, again.tree) {
			return losses, nil
		}
	}
	for _, l := range k.compare(exactly, want, got) {
		l = wholeCollection(l, s.tree, want, got)
		_, declared := jsontree.Get(s.doc, l.path)
		switch {
		case declared:
			l.advice = name + " alters a declared value. It may fill in only what is unset: test for nil, not for zero or empty."
		case k.crd == nil, l.node.notInCRD, l.node.isDefault(l.new) && l.node.inRootValue():
			continue
		case l.written:
			l.advice = name + " sets a value that the server would not. Give the CRD that default too, and apply defaults only under a parent that is present."
		case l.fault == Dropped && l.node.foreign:
			l.fault, l.advice = Foreign, name+" leaves out a default within a type from another module."
		case l.fault == Dropped:
			l.advice = name + " leaves out the schema's default " + jsontree.Text(l.old) + ". Add it, or generate the defaults again."
		default:
			l.advice = name + " gives " + jsontree.Text(l.new) + " where the server gives " + jsontree.Text(l.old) + ". Make the two agree."
		}
		losses = append(losses, l)
	}
	// An empty spec or status may be taken for a present one, and filled in.
	return slices.DeleteFunc(losses, func(l loss) bool {
		return l.written && l.node.parent == k.root && l.node.isValueStruct() &&
			(k.crd == nil || len(k.compare(converted, overlay(map[string]any{l.path[0].Name: map[string]any{}}, want), got)) == 0)
	}), nil
}

// wholeCollection moves a loss from an item or entry that the object did not have
// to its list or map: defaults are declared for the whole.
func wholeCollection(l loss, object, want, got any) loss {
	for i, step := range l.path {
		if _, had := jsontree.Get(object, l.path[:i+1]); !had && step.Kind != jsontree.FieldStep {
			l.path, l.fault, l.written = l.path[:i], Changed, false
			l.old, _ = jsontree.Get(want, l.path)
			l.new, _ = jsontree.Get(got, l.path)
			break
		}
	}
	return l
}

// inRootValue reports whether n is a member of a spec or status that Go cannot leave out.
func (n *node) inRootValue() bool {
	return len(n.path) == 2 && n.parent.isValueStruct()
}
