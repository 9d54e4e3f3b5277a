package stage

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/alias"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

type defaultsApplier interface{ ApplyDefaults() }

func hasApplyDefaults(k *fieldtree.Kind) bool {
	_, ok := k.New().(defaultsApplier)
	return ok
}

// hasDefaulter looks into the scheme, which has no method to ask: a defaulter
// that has fallen behind the schema may do nothing at all, like none.
func hasDefaulter(s *runtime.Scheme, t reflect.Type) bool {
	funcs := reflect.ValueOf(s).Elem().FieldByName("defaulterFuncs")
	return funcs.Kind() == reflect.Map && funcs.Type().Key() == reflect.TypeFor[reflect.Type]() &&
		funcs.MapIndex(reflect.ValueOf(reflect.PointerTo(t))).IsValid()
}

// defaultsStages returns a stage for each way in which Go applies defaults to the kind.
func defaultsStages(k *fieldtree.Kind, scheme *runtime.Scheme) (stages []*Stage) {
	add := func(name string, apply func(runtime.Object)) {
		stages = append(stages, &Stage{Name: Defaults, run: defaulter{k, name, apply}.run,
			IfItFails: name + " panics. It must take objects in which any field is unset."})
	}
	if hasApplyDefaults(k) {
		add("ApplyDefaults", func(o runtime.Object) { o.(defaultsApplier).ApplyDefaults() })
	}
	if hasDefaulter(scheme, k.Type) {
		add("The scheme's defaulter", scheme.Default)
	}
	return stages
}

type defaulter struct {
	kind  *fieldtree.Kind
	name  string
	apply func(runtime.Object)
}

func (d defaulter) run(s *Subject) (r Result, err error) {
	k := d.kind
	defaulted := func() runtime.Object {
		object, _ := k.Decode(s.Input) // the subject was made this way
		d.apply(object)
		return object
	}
	object := defaulted()
	got, err := s.treeOf(object)
	if err != nil {
		return r, err
	}
	if got == nil {
		got = s.Tree
	} else {
		r.Losses = advise(alias.Shared(k.Version, object, defaulted(), "every defaulted object"),
			d.name+" hands the same memory to every object. Make a new value each time.")
	}
	want := s.Tree
	if k.CRD != nil {
		want = k.CRD.Defaulted(want)
	}
	if jsontree.Equal(want, got) {
		return r, nil
	}
	// Go cannot be asked for more than it can write, nor for another spelling.
	if recoded, err := NewSubject(k, want); err == nil {
		want = recoded.Tree
		// Recoding also drops a struct that the first encoding emptied.
		if again, err := NewSubject(k, got); err == nil && jsontree.Equal(want, again.Tree) {
			return r, nil
		}
	}
	for _, l := range compare.Documents(k, compare.Exactly, want, got) {
		l = wholeCollection(l, s.Tree, want, got)
		_, declared := jsontree.Get(s.Doc, l.Path)
		switch {
		case d.fillsRootValue(l, declared, want, got):
			continue
		case declared:
			l.Advice = d.name +
				" alters a declared value. It may fill in only what is unset: test for nil, not for zero or empty."
		case k.CRD == nil, l.Node.NotInCRD:
			continue
		case l.Written:
			l.Advice = d.name + " sets a value that the server would not. Give the CRD that default too, " +
				"and apply defaults only under a parent that is present."
		case l.Fault == compare.Dropped && l.Node.Foreign:
			l.Fault, l.Advice = compare.Foreign, d.name+" leaves out a default within a type from another module."
		case l.Fault == compare.Dropped:
			l.Advice = d.name + " leaves out the schema's default " + jsontree.Text(l.Old) +
				". Add it, or generate the defaults again."
		default:
			l.Advice = d.name + " gives " + jsontree.Text(l.New) + " where the server gives " + jsontree.Text(l.Old) +
				". Make the two agree."
		}
		r.Losses = append(r.Losses, l)
	}
	return r, nil
}

// fillsRootValue reports whether the loss is only that of a spec or status which
// is no pointer: Go cannot tell that it is absent, and gives it its defaults.
func (d defaulter) fillsRootValue(l compare.Loss, declared bool, want, got any) bool {
	n := l.Node
	if len(n.Path) == 2 && n.Parent.IsValueStruct() {
		return !declared && n.IsDefault(l.New)
	}
	if len(n.Path) != 1 || !n.IsValueStruct() || !l.Written {
		return false
	}
	withEmpty := document.Overlay(map[string]any{n.Name(): map[string]any{}}, want)
	return d.kind.CRD == nil || len(compare.Documents(d.kind, compare.Converted, withEmpty, got)) == 0
}

// wholeCollection moves a loss from an item or entry that the object did not have
// to its list or map: defaults are declared for the whole.
func wholeCollection(l compare.Loss, object, want, got any) compare.Loss {
	for i, step := range l.Path {
		if _, had := jsontree.Get(object, l.Path[:i+1]); !had && step.Kind != jsontree.FieldStep {
			l.Path, l.Fault, l.Written = l.Path[:i], compare.Changed, false
			l.Old, _ = jsontree.Get(want, l.Path)
			l.New, _ = jsontree.Get(got, l.Path)
			break
		}
	}
	return l
}
