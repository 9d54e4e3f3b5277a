package roundtrip

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A subject is one document, decoded and encoded again. The later stages start
// from that result, so that what JSON loses is reported once.
type subject struct {
	doc    any
	input  []byte
	object runtime.Object // to be read only; fresh returns one to hand to the code under test
	output []byte
	tree   any

	focus *node // the path being tried, if only one
	value any
}

// A stage is one journey that a document must survive.
type stage struct {
	name   string
	run    func(*subject) ([]loss, error)
	advice string // for a failure
}

func (st *stage) failure(path jsontree.Path, err error) loss {
	return loss{fault: Failed, path: path, got: err.Error(), advice: st.advice}
}

func (k *kind) planStages() {
	k.stages = []*stage{{stageJSON, k.checkJSON,
		"A legal object cannot be decoded or encoded, and one such object fails a whole List. Make the Go type take all that the schema allows, or narrow the schema."}}
	if k.crd != nil {
		k.stages = append(k.stages, &stage{name: stagePrune, run: k.checkPruning})
	} else if k.item == nil {
		k.skip("pruning and schema defaults, for want of CRDs", nil)
	}
	k.stages = append(k.stages, &stage{stageYAML, k.checkYAML, "The object does not get through YAML. Look at what its marshalers write."})
	if slices.ContainsFunc(cmp.Or(k.item, k).nodes, func(n *node) bool { return holdsItself(n.typ) }) {
		k.skip("CBOR, whose encoder overflows the stack on a list or map type that holds itself", nil)
	} else {
		k.stages = append(k.stages, &stage{stageCBOR, k.checkCBOR,
			"The object does not get through CBOR. Look at its MarshalCBOR and UnmarshalCBOR, or add them."})
	}
	k.stages = append(k.stages,
		&stage{stageUnstructured, k.checkUnstructured,
			"The unstructured converter cannot take this object. It needs exported fields, string map keys, and MarshalJSON rather than MarshalText."},
		&stage{stageDeepCopy, k.checkDeepCopy, "DeepCopyObject fails on this object. Generate it again."},
	)
	if k.item == nil {
		k.planDefaults()
	}
	for _, r := range k.routes {
		k.stages = append(k.stages, &stage{stageConversion, r.check,
			"Conversion through " + r.name + " fails. It must take every legal value, and the partial objects of server-side apply, in which even required fields are unset."})
	}
}

func (k *kind) decode(doc any) (*subject, error) {
	s := &subject{doc: doc}
	return s, guard(func() (err error) {
		if s.input, err = jsontree.Encode(doc); err != nil {
			return err
		}
		if s.object, err = k.fresh(s.input); err != nil {
			return err
		}
		if s.output, err = json.Marshal(s.object); err != nil {
			return err
		}
		s.tree, err = jsontree.Decode(s.output)
		return err
	})
}

func (k *kind) fresh(data []byte) (runtime.Object, error) {
	object := reflect.New(k.typ).Interface().(runtime.Object)
	return object, kjson.Unmarshal(data, object)
}

// twin returns a second object like the subject's, to be read only.
func (k *kind) twin(s *subject) (runtime.Object, error) {
	if s.isVariation() {
		return s.object, nil
	}
	return k.fresh(s.input)
}

func (st *stage) try(s *subject) (losses []loss, err error) {
	err = guard(func() (err error) {
		losses, err = st.run(s)
		return err
	})
	return losses, err
}

// runStage takes a document through one stage.
func (k *kind) runStage(st *stage, doc any) ([]loss, error) {
	s, err := k.decode(doc)
	if err != nil {
		return nil, err
	}
	return st.try(s)
}

// compareObject returns how an object that should equal the subject's falls short.
func (k *kind) compareObject(s *subject, object any) ([]loss, error) {
	data, err := json.Marshal(object)
	if err != nil || bytes.Equal(data, s.output) {
		return nil, err
	}
	tree, err := jsontree.Decode(data)
	return k.compare(exactly, s.tree, tree), err
}

// unexplained leaves out the losses that JSON alone accounts for: every other
// encoding runs the same faulty marshaler once more. It also leaves out null
// turning into unset and back in a type with its own encoding, about which the
// CBOR codec and the unstructured converter do not ask the type.
func (k *kind) unexplained(losses []loss) []loss {
	return slices.DeleteFunc(losses, func(l loss) bool {
		if l.node.custom && l.old == nil && l.new == nil {
			return true
		}
		return slices.ContainsFunc([]Fault{Dropped, Added, Changed, Foreign}, func(f Fault) bool {
			return k.reported[findingKey{stageJSON, l.path.Pattern(), f}]
		})
	})
}

func (k *kind) checkJSON(s *subject) ([]loss, error) {
	losses := k.compare(encoded, s.doc, s.tree)
	for i, l := range losses {
		losses[i].advice = encodingAdvice(l)
	}
	return losses, nil
}

// checkPruning finds what Go holds and the server throws away.
func (k *kind) checkPruning(s *subject) ([]loss, error) {
	stored := jsontree.Clone(s.tree)
	k.crd.Prune(stored)
	c := comparison{standard: exactly, got: stored}
	c.values(k.root, nil, s.tree, stored)
	var losses []loss
	for _, l := range c.losses {
		for n := l.node; n != nil; n = n.parent {
			if n.notInCRD {
				l.node, l.path = n, l.path[:len(n.path)]
			}
		}
		if _, declared := jsontree.Get(s.doc, l.path); declared && l.fault == Dropped && !l.node.isUntypedEntry() {
			losses = append(losses, l)
		}
	}
	return advise(losses, "The Go type has this and the CRD does not, so the server discards it. Generate the CRD again, or correct the json tag."), nil
}

// isUntypedEntry reports whether n is a free-form entry under "additionalProperties: true".
// The server empties the objects there, and no Go type for any value could prevent it.
func (n *node) isUntypedEntry() bool {
	return n.freeForm && n.parent != nil && n.parent.schema.Values == n.schema && n.schema.Type == "" && !n.schema.PreserveUnknown
}

// A trial names a value of a Go type or field, wherever in the kind that is.
type trial struct {
	stage string
	owner reflect.Type
	name  string
	value string
}

// isRepeat reports whether an encoding has seen the like of s before. To it, the
// second and later non-zero values of a field are the same in any field of that
// type; and YAML, which is made from JSON, knows no fields at all. Once a stage has
// found a fault it takes no short cuts, so as to name every path.
func (k *kind) isRepeat(stage string, s *subject) bool {
	n := s.focus
	if n == nil || k.troubled[stage] {
		return false
	}
	t := trial{stage: stage, owner: n.typ, value: jsontree.Text(s.value)}
	switch {
	case stage == stageYAML && n.form != leaf:
		t.owner, t.value = nil, ""
	case stage == stageYAML, s.isVariation():
	case n.field != nil && !n.inside:
		t.owner, t.name = n.parent.typ, n.field.Name
	default:
		return false
	}
	seen := k.tried[t]
	k.tried[t] = true
	return seen
}

// isVariation reports whether s has just another non-zero value in a plain scalar.
func (s *subject) isVariation() bool {
	n := s.focus
	return n != nil && n.form == leaf && n.typ != nil && !n.custom && !n.parent.custom && !jsontree.IsZero(s.value) &&
		n.has(s.value) && !jsontree.Equal(s.value, n.values[0])
}

func (k *kind) checkYAML(s *subject) ([]loss, error) {
	if k.isRepeat(stageYAML, s) {
		return nil, nil
	}
	data, err := yaml.JSONToYAML(s.output)
	if err == nil {
		data, err = yaml.YAMLToJSON(data)
	}
	if err != nil {
		return nil, err
	}
	object, err := k.fresh(data)
	if err != nil {
		return nil, err
	}
	losses, err := k.compareObject(s, object)
	return advise(k.unexplained(losses), "The value survives JSON but not YAML. Look at what its marshaler writes."), err
}

func (k *kind) checkCBOR(s *subject) ([]loss, error) {
	if k.isRepeat(stageCBOR, s) {
		return nil, nil
	}
	data, err := cbor.Marshal(s.object)
	if err != nil {
		return nil, err
	}
	object := reflect.New(k.typ).Interface()
	if err := cbor.Unmarshal(data, object); err != nil {
		return nil, err
	}
	losses, err := k.compareObject(s, object)
	return advise(k.unexplained(losses), "The value survives JSON but not CBOR. Make MarshalCBOR and UnmarshalCBOR agree with the JSON methods."), err
}

func (k *kind) checkUnstructured(s *subject) ([]loss, error) {
	if k.isRepeat(stageUnstructured, s) {
		return nil, nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(s.object)
	if err != nil {
		return nil, err
	}
	var losses []loss
	if !jsontree.Equal(s.tree, content) {
		tree, err := jsontree.From(content)
		if err != nil {
			return nil, err
		}
		losses = k.compare(exactly, s.tree, tree)
	}
	if len(losses) == 0 {
		object := reflect.New(k.typ).Interface()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, object); err != nil {
			return nil, err
		}
		losses, err = k.compareObject(s, object)
	}
	return advise(k.unexplained(losses),
		"The unstructured converter, which dynamic clients use, disagrees with JSON here. It needs exported fields with plain json tags, and MarshalJSON rather than MarshalText."), err
}

func (k *kind) checkDeepCopy(s *subject) ([]loss, error) {
	if s.isVariation() && !k.troubled[stageDeepCopy] {
		return nil, nil
	}
	copied := s.object.DeepCopyObject()
	if reflect.TypeOf(copied) != reflect.TypeOf(s.object) || reflect.ValueOf(copied).IsNil() {
		return nil, errors.New("DeepCopyObject returns nil, or another type")
	}
	losses, err := k.compareObject(s, copied)
	advise(losses, "The copy differs from the original, so every read from a cache does too. Generate the DeepCopy methods again.")
	return append(losses, advise(k.shared(s.object, copied, "the copy"),
		"Changing the copy would change the original, which may be in a cache. Generate the DeepCopy methods again.")...), err
}

// deepEqual returns the kind's DeepEqual(other *T) bool, if it has one.
func (k *kind) deepEqual() (reflect.Method, bool) {
	self := reflect.PointerTo(k.typ)
	m, ok := self.MethodByName("DeepEqual")
	return m, ok && m.Type.NumIn() == 2 && m.Type.In(1) == self && m.Type.NumOut() == 1 && m.Type.Out(0).Kind() == reflect.Bool
}

// checkDeepEqual compares s with its twin, and with documents that differ from it
// only at the focus.
func (k *kind) checkDeepEqual(s *subject, others ...*subject) {
	method, ok := k.deepEqual()
	if !ok {
		return
	}
	n := s.focus
	for a := n; a != nil; a = a.parent {
		if a.blind {
			return
		}
	}
	equal := func(a, b runtime.Object) bool {
		return method.Func.Call([]reflect.Value{reflect.ValueOf(a), reflect.ValueOf(b)})[0].Bool()
	}
	const advice = " Generate DeepEqual again."
	err := guard(func() error {
		if twin, err := k.twin(s); err == nil && !equal(s.object, twin) {
			n.blind = true
			k.report(stageDeepEqual, loss{fault: Changed, path: n.path, got: "false for an identical object", advice: "Equal objects count as different." + advice}, s.doc)
		}
		for _, other := range others {
			if other != nil && !bytes.Equal(s.output, other.output) && (equal(s.object, other.object) || equal(other.object, s.object)) {
				n.blind = n.form == object && n.elem == nil && !n.isValueStruct() && !n.blank
				k.report(stageDeepEqual, loss{fault: Dropped, path: n.path, got: "true for " + string(other.input),
					advice: "DeepEqual overlooks this field, or takes unset for empty, so a change to it would not be written." + advice}, s.doc)
			}
		}
		return nil
	})
	if err != nil {
		n.blind = true
		k.report(stageDeepEqual, loss{fault: Failed, path: n.path, got: err.Error(), advice: "DeepEqual must not panic." + advice}, s.doc)
	}
}
