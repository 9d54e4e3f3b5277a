package flow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// roles tells the kinds that users write from those that the program writes itself.
type roles struct {
	reconciled, created map[types.Type]bool
	filled              map[string]bool // by settledKey, the fields that some new object is given
	assigned            map[*apitype.Field]bool
}

// Reconciles reports whether the program builds a controller For a kind.
func (p *Program) Reconciles(kind *apitype.Kind) bool { return p.roles.reconciled[kind.Type()] }

// HasController reports whether the program builds a controller For any custom kind.
func (p *Program) HasController() bool { return slices.ContainsFunc(p.API.Kinds, p.Reconciles) }

// isOwnOutput reports whether the program creates the objects of a kind with this field set,
// and is not their controller. Only someone who edits one behind its back can unset it.
func (p *Program) isOwnOutput(kind *apitype.Kind, at *path) bool {
	return p.roles.created[kind.Type()] && !p.Reconciles(kind) &&
		(p.roles.filled[settledKey(at)] || p.roles.filled[at.field.ID()])
}

// isFromEarlierPhase reports whether the value is a part of the status that the program
// sets, and the rest of the status has led here: an earlier reconcile will have set both.
func (p *Program) isFromEarlierPhase(st state) bool {
	return st.inPhase && p.roles.assigned[st.want.field]
}

// asksPhase reports whether a condition is about a part of the status other than want.
func (p *Program) asksPhase(condition ssa.Value, want *path) bool {
	asks := func(v ssa.Value) bool { return p.asksPhase(v, want) }
	if at := p.pathOf(condition); at.field != nil {
		return at.field.InStatus() && at.field != want.field && !want.within(at)
	}
	switch v := condition.(type) {
	case *ssa.UnOp:
		return asks(v.X)
	case *ssa.BinOp:
		return asks(v.X) || asks(v.Y)
	case *ssa.Call:
		return slices.ContainsFunc(v.Call.Args, asks)
	}
	return false
}

func (p *Program) noteRoles(fn *ssa.Function) {
	if p.Generated(fn) {
		return
	}
	for instr := range Instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.Call:
			name := CalleeName(&instr.Call)
			for _, arg := range instr.Call.Args {
				if t := apitype.Deref(unwrap(arg).Type()); name == "For" {
					p.roles.reconciled[types.Unalias(t)] = true
				} else if strings.HasPrefix(name, "Create") && (instr.Call.IsInvoke() || p.isUnknown(&instr.Call)) &&
					isFresh(unwrap(arg)) {
					p.roles.created[types.Unalias(t)] = true
				}
			}
		case *ssa.Store:
			if _, isConst := instr.Val.(*ssa.Const); !isConst {
				if at := p.pathOf(instr.Addr); at.field != nil && at.field.Kind != nil {
					if p.roles.assigned[at.field] = true; isFresh(at.root) {
						p.roles.filled[settledKey(at)] = true
					}
				}
			}
		}
	}
}
