// Package lossiness judges whether Go types can hold every value that a schema
// allows. It is the one judgment behind gen's warnings, check and fix.
package lossiness

import (
	"go/token"
	"go/types"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// Loss is a way in which one path of a kind changes what someone declared.
type Loss struct {
	Rule    *finding.Rule
	Path    string
	Message string // the consequence and the remedy
	// Pos and Subject give the nearest place in the kind's own module, such as PoolSpec.Drain.
	Pos     token.Pos
	Subject string
	// Accepted says that +nilsafe:allow stands there.
	Accepted bool
	// Hidden says that a type's own encoding keeps the answer from being known.
	Hidden bool

	// Field is the field at fault, if it is in the kind's own module.
	Field    *model.Field
	Required bool
	// Remedy is the change to Field that ends the loss.
	Remedy Remedy

	// Minor makes it a note.
	Minor bool

	walker  *walker
	home    types.Object // what stands at Pos
	witness shown
	written server.Value // in the place of the witness's value
	// test tells the values that suffer it, at the witness's node. If it is nil, they are those that equal the
	// witness's.
	test       func(server.Value) bool
	ofGoValues bool // only objects made in Go suffer it
}

// Remedy is a change to a field's type and tag.
type Remedy int

// The remedies.
const (
	ByHand        Remedy = iota // no change of shape helps
	Pointer                     // *T with omitempty, for a single value
	StructPointer               // the same for a struct
	OmitEmpty                   // omitempty alone, for a pointer
	OmitZero                    // omitzero alone
)

// Judge returns the losses of a kind under a schema, the shallow paths first.
func Judge(api *model.API, kind *model.Decl, apiVersion string, schema *server.Schema) []Loss {
	w := newWalker(api, kind, apiVersion, schema)
	w.later(&node{schema: schema, described: true, typ: kind.Type(), owner: kind})
	for i := 0; i < len(w.queue); i++ {
		w.visit(w.queue[i])
	}
	// Examples suit the Go types only once all nodes are known.
	for _, n := range w.queue {
		w.judge(n)
	}
	return w.losses
}
