// Package lossiness judges whether Go types can hold every value that a schema
// allows. It is the one judgment behind gen's warnings, check and fix.
package lossiness

import (
	"cmp"
	"go/token"
	"go/types"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
	"github.com/nilsafe/nilsafe/codegen/internal/server"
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

	walker *walker
	at     *node
	value  any // what a document has there to show the loss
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
func Judge(api *model.API, kind *model.Decl, schema *server.Schema) []Loss {
	w := newWalker(api, kind)
	w.later(&node{schema: schema, described: true, typ: kind.Type(), owner: kind})
	for i := 0; i < len(w.queue); i++ {
		w.visit(w.queue[i])
	}
	w.queue = nil
	return w.losses
}

// Report warns of each field in the packages asked for that loses a value.
func Report(api *model.API) {
	type place struct {
		pos  token.Pos
		rule *finding.Rule
	}
	seen := map[place]bool{}
	warn := func(l Loss) {
		if l.Accepted || l.Rule.Severity == diag.Note || seen[place{l.Pos, l.Rule}] {
			return
		}
		seen[place{l.Pos, l.Rule}] = true
		api.Diags.Addf(diag.Warning, l.Pos, "%s: %s [%s]", l.Path, l.Message, l.Rule)
	}
	for _, p := range api.Packages {
		for _, k := range p.Kinds {
			if p.Asked && k.Schema != nil {
				for _, l := range Judge(api, k.Decl, k.Schema) {
					if api.Matched[l.at.home().Pkg().Path()] {
						warn(l)
					}
				}
			}
		}
	}
	// These need no schema, so types that none reaches have them too.
	for _, p := range api.Packages {
		for _, d := range p.Types {
			if !api.IsObject(d.Type()) {
				continue
			}
			for _, f := range api.Struct(d.Type()).Fields {
				if _, fixed := model.Deref(f.Type()).Underlying().(*types.Array); fixed && f.JSON != "" && api.Matched[f.Pkg().Path()] && !model.Marshals(model.Deref(f.Type())) {
					warn(Loss{Rule: finding.NotInGo, Path: cmp.Or(f.Path, d.Name()), Pos: f.Pos(), Accepted: f.Allows(finding.NotInGo),
						Message: "an array pads a shorter list and cuts a longer one; use a slice, with MinItems and MaxItems"})
				}
			}
			for _, s := range silentFields(api, d.Type()) {
				if api.Matched[s.field.Pkg().Path()] && !s.optedOut() {
					warn(Loss{Rule: finding.NotInGo, Path: cmp.Or(s.field.Path, d.Name()), Message: s.why, Pos: s.field.Pos(),
						Accepted: s.field.Allows(finding.NotInGo)})
				}
			}
		}
	}
}
