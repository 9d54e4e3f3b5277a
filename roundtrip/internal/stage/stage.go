// Package stage has the journeys that a document must survive, one in each file.
// A stage returns what was lost. Which documents to try, and which path is to
// blame, is for package search to say.
package stage

import (
	"bytes"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
)

// The names of the stages, as findings give them.
const (
	JSON         = "json"
	Prune        = "prune"
	YAML         = "yaml"
	CBOR         = "cbor"
	Unstructured = "unstructured"
	DeepCopy     = "deepcopy"
	Equality     = "deepequal"
	Defaults     = "defaults"
	Conversion   = "conversion"
	Edit         = "edit"
	Accessor     = "accessors"
)

// A Stage is one journey of a whole document. It keeps no state.
type Stage struct {
	Name      string
	IfItFails string // advice for an error or a panic
	Reencodes bool   // it runs the JSON marshalers again, and so meets their faults again
	run       func(*Subject) (Result, error)
}

// A Result is what a stage found in one document.
type Result struct {
	Losses    []compare.Loss
	StashedBy *Route // the conversion, if it wrote to the object's metadata
}

// Plan returns the stages that apply to a kind, JSON first, and what it had to leave out.
func Plan(k *fieldtree.Kind, scheme *runtime.Scheme, routes []*Route) (stages []*Stage, skipped []string) {
	stages = []*Stage{jsonStage(k)}
	if k.CRD != nil {
		stages = append(stages, pruneStage(k))
	} else if k.Item == nil {
		skipped = append(skipped, "pruning and schema defaults, for want of CRDs")
	}
	stages = append(stages, yamlStage(k))
	if slices.ContainsFunc(k.Nodes, func(n *fieldtree.Node) bool { return gotype.HoldsItself(n.Type) }) {
		skipped = append(skipped, "CBOR, whose encoder overflows the stack on a list or map type that holds itself")
	} else {
		stages = append(stages, cborStage(k))
	}
	stages = append(stages, unstructuredStage(k), deepCopyStage(k))
	if k.Item == nil {
		defaulters := defaultsStages(k, scheme)
		if stages = append(stages, defaulters...); len(defaulters) == 0 {
			skipped = append(skipped, "Go defaults: there is no ApplyDefaults method, and no defaulter in the scheme")
		}
	}
	for _, r := range routes {
		stages = append(stages, conversionStage(r))
	}
	return stages, skipped
}

// Run takes a subject through the stage. A panic becomes an error.
func (st *Stage) Run(s *Subject) (Result, error) {
	return safely.Get(func() (Result, error) { return st.run(s) })
}

// A Subject is one document, decoded and encoded again. The stages after JSON
// start from that result, so that what JSON loses is reported once.
type Subject struct {
	Doc    any
	Input  []byte
	Object runtime.Object // to be read only; decode Input for one to hand to the code under test
	Output []byte
	Tree   any
}

// A DecodeError is the Go type's refusal of a document.
type DecodeError struct{ error }

// NewSubject decodes a document and encodes it again.
func NewSubject(k *fieldtree.Kind, doc any) (*Subject, error) {
	return safely.Get(func() (s *Subject, err error) {
		s = &Subject{Doc: doc, Input: []byte(jsontree.Text(doc))}
		if s.Object, err = k.Decode(s.Input); err != nil {
			return nil, DecodeError{err}
		}
		if s.Output, err = json.Marshal(s.Object); err == nil {
			s.Tree, err = jsontree.Decode(s.Output)
		}
		return s, err
	})
}

// treeOf returns the JSON of an object. If that is the subject's, it saves
// decoding and returns nil.
func (s *Subject) treeOf(object any) (any, error) {
	data, err := json.Marshal(object)
	if err != nil || bytes.Equal(data, s.Output) {
		return nil, err
	}
	return jsontree.Decode(data)
}

// differences returns how an object that should equal the subject's falls short.
func differences(k *fieldtree.Kind, s *Subject, object any, advice string) ([]compare.Loss, error) {
	tree, err := s.treeOf(object)
	if tree == nil {
		return nil, err
	}
	return advise(compare.Documents(k, compare.Exactly, s.Tree, tree), advice), nil
}

// reencoded is differences for another encoding. It leaves out null turning into
// unset and back in a type with its own encoding, about which the CBOR codec and
// the unstructured converter do not ask the type.
func reencoded(k *fieldtree.Kind, s *Subject, object any, advice string) (Result, error) {
	losses, err := differences(k, s, object, advice)
	return Result{Losses: slices.DeleteFunc(losses, func(l compare.Loss) bool {
		return l.Node.OwnEncoding && l.Old == nil && l.New == nil
	})}, err
}

// advise gives every loss the same advice.
func advise(losses []compare.Loss, advice string) []compare.Loss {
	for i := range losses {
		losses[i].Advice = advice
	}
	return losses
}
