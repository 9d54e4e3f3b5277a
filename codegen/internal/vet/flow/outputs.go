package flow

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/vet/apitype"
)

// roles tells the kinds that users write from those that the program writes itself.
type roles struct {
	reconciled, created map[types.Type]bool
	filled              map[string]bool // by settledKey, the fields that some new object is given
}

// Reconciles reports whether the program builds a controller For a kind.
func (p *Program) Reconciles(kind *apitype.Kind) bool { return p.roles.reconciled[kind.Type()] }

// isOwnOutput reports whether the program creates the objects of a kind with this field set,
// and is not their controller. Only someone who edits one behind its back can unset it.
func (p *Program) isOwnOutput(kind *apitype.Kind, at *path) bool {
	return p.roles.created[kind.Type()] && !p.Reconciles(kind) && (p.roles.filled[settledKey(at)] || p.roles.filled[at.field.ID()])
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
				} else if strings.HasPrefix(name, "Create") && (instr.Call.IsInvoke() || p.isUnknown(&instr.Call)) && isFresh(unwrap(arg)) {
					p.roles.created[types.Unalias(t)] = true
				}
			}
		case *ssa.Store:
			if _, isConst := instr.Val.(*ssa.Const); !isConst {
				if at := p.pathOf(instr.Addr); at.field != nil && at.field.Kind != nil && isFresh(at.root) {
					p.roles.filled[settledKey(at)] = true
				}
			}
		}
	}
}
