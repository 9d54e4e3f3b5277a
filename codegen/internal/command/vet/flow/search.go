package flow

import (
	"go/token"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// These bound one search. Past any of them it gives up on that way.
const (
	maxVisits = 3 // of one block for one value, with other conditions
	maxHops   = 14
	maxSteps  = 24
	maxWork   = 200_000 // instructions
)

// A goal says where a way must end to count.
type goal uint8

const (
	storedObject  goal = iota // at an object from the server, whose schema lets the field be unset
	anyObject                 // anywhere that the value comes from
	functionEntry             // at the start of the function
)

type visit struct {
	block *ssa.BasicBlock
	want  *path
}

type search struct {
	*Program
	goal   goal
	visits map[visit]int
	work   int
	items  int // see Unset
	found  *Unset
}

func (p *Program) newSearch(g goal) *search {
	return &search{Program: p, goal: g, visits: map[visit]int{}}
}

// before reports whether some way leads to just before an instruction. So do the
// methods below, each from its own starting point.
func (s *search) before(instr ssa.Instruction, st state) bool {
	if st.trail = append(slices.Clip(st.trail), instr.Parent()); len(st.trail) > maxHops ||
		st.want.hasItem() && s.handledInLoop(instr, st.want) {
		return false
	}
	return s.walk(instr.Block(), slices.Index(instr.Block().Instrs, instr), st)
}

// handledInLoop reports whether earlier code tests or sets this field of other items,
// as a loop does that prepares a list for a second one.
func (s *search) handledInLoop(use ssa.Instruction, want *path) bool {
	for instr := range Instructions(use.Parent()) {
		var v ssa.Value
		switch instr := instr.(type) {
		case *ssa.Store:
			v = instr.Addr
		case *ssa.BinOp:
			v = comparedWithNil(instr)
		}
		if v != nil && instr.Pos() < use.Pos() {
			if at := s.pathOf(v); at != want && at.field != nil && at.field == want.field && sameFields(at, want) {
				return true
			}
		}
	}
	return false
}

func comparedWithNil(op *ssa.BinOp) ssa.Value {
	if k, ok := op.Y.(*ssa.Const); ok && k.IsNil() {
		return op.X
	} else if k, ok := op.X.(*ssa.Const); ok && k.IsNil() {
		return op.Y
	}
	return nil
}

func (s *search) walk(block *ssa.BasicBlock, end int, st state) bool {
	if s.work += end + 1; s.work > maxWork {
		return false
	}
	var phis []*ssa.Phi
	for _, instr := range slices.Backward(block.Instrs[:end]) {
		if phi, ok := instr.(*ssa.Phi); ok {
			phis = append(phis, phi)
			continue
		}
		if call, ok := instr.(*ssa.Call); ok && definedBy(st.want.root) == instr {
			return s.intoCallee(call, st)
		} else if definedBy(st.want.root) == instr {
			return s.origin(st)
		} else if !s.stepOver(instr, &st) {
			return false
		}
	}
	if len(block.Preds) == 0 {
		return block.Index == 0 && s.intoCallers(block.Parent(), st)
	}
	for i, from := range block.Preds {
		next, values := st, map[*path]ssa.Value{}
		for _, phi := range phis {
			values[s.rootPath(phi)] = phi.Edges[i]
		}
		if len(phis) > 0 && !s.substitute(&next, values) {
			continue
		}
		if branch, ok := from.Instrs[len(from.Instrs)-1].(*ssa.If); ok {
			if !s.assume(&next, branch.Cond, nil, "false", from.Succs[0] != block) {
				continue
			}
			next.inPhase = next.inPhase ||
				next.want.field != nil && next.want.field.InStatus() && s.asksPhase(branch.Cond, next.want)
		}
		here := visit{from, next.want}
		if s.visits[here]++; s.visits[here] <= maxVisits && s.walk(from, len(from.Instrs), next) {
			return true
		}
	}
	return false
}

// definedBy returns the instruction that makes a root, or nil.
func definedBy(root ssa.Value) ssa.Instruction {
	if result, ok := root.(*ssa.Extract); ok {
		root = result.Tuple
	}
	instr, _ := root.(ssa.Instruction)
	return instr
}

// Followed returns the pointer that an instruction follows or the map that it
// writes to, or nil. The instruction panics if that is nil.
func Followed(instr ssa.Instruction) ssa.Value {
	switch instr := instr.(type) {
	case *ssa.FieldAddr:
		return instr.X
	case *ssa.Store:
		return instr.Addr
	case *ssa.MapUpdate:
		return instr.Map
	case *ssa.UnOp:
		if instr.Op == token.MUL {
			return instr.X
		}
	case *ssa.Call:
		if fn := staticCallee(&instr.Call); fn != nil && fn.Name() == "Copy" && fn.Pkg != nil &&
			fn.Pkg.Pkg.Path() == "maps" {
			return instr.Call.Args[0]
		}
	}
	return nil
}

// stepOver takes the state from after an instruction to before it, and reports
// whether it is still possible.
func (s *search) stepOver(instr ssa.Instruction, st *state) bool {
	if v := Followed(instr); v != nil && !s.neverNil(v) && !s.passed(s.pathOf(v), st) {
		return false
	}
	switch instr := instr.(type) {
	case *ssa.Store:
		return s.stepOverStore(s.pathOf(instr.Addr), instr.Val, st)
	case *ssa.IndexAddr:
		if apitype.IsList(instr.X.Type()) && s.pathOf(instr.X) == st.want { // it has an item
			return false
		}
	case *ssa.MapUpdate:
		if st.want.hasItem() && st.want.within(s.pathOf(instr.Map)) {
			return false
		}
	case *ssa.Call:
		if !s.stepOverCall(instr, st) {
			return false
		}
	case *ssa.Alloc: // it starts as zero
		if !s.IsDecoded(instr) && !assignedInClosure(instr) &&
			slices.ContainsFunc(st.conditions, func(c condition) bool {
				return c.path.root == instr && c.nonZero() && !isPassedOn(instr)
			}) {
			return false
		}
	}
	if slices.ContainsFunc(st.conditions, func(c condition) bool { return definedBy(c.path.root) == instr }) {
		st.conditions = slices.DeleteFunc(slices.Clone(st.conditions), func(c condition) bool {
			return definedBy(c.path.root) == instr
		})
	}
	return true
}

// passed reports whether the state allows that a value was followed without a panic.
// A field of an object is noted as set, so that the witness gets past here too.
func (s *search) passed(followed *path, st *state) bool {
	if s.goal == anyObject { // what a getter gave may have been a copy of the default
		return true
	}
	if followed.field != nil && followed.field.Kind != nil && apitype.IsNilable(followed.field.Type()) {
		return st.add(condition{followed, null, false})
	}
	return !followed.reaches(st.want) && !slices.Contains(st.conditions, condition{followed, null, true})
}

// isPassedOn reports whether a call gets a variable's address, and so may fill it.
func isPassedOn(variable ssa.Value) bool {
	return slices.ContainsFunc(*variable.Referrers(), func(instr ssa.Instruction) bool {
		switch instr := instr.(type) {
		case ssa.CallInstruction, *ssa.MakeInterface, *ssa.MakeClosure:
			return true
		case *ssa.FieldAddr:
			return isPassedOn(instr)
		}
		return false
	})
}

func (s *search) stepOverStore(at *path, v ssa.Value, st *state) bool {
	k, isConst := v.(*ssa.Const)
	switch affects := func(c condition) bool { return c.path.within(at) }; {
	case s.pathOf(v) == at && at.field == nil: // a variable that is another name for v
		return true
	case isConst && k.IsNil() && at == st.want && at.field != nil: // the use may have read it earlier
		return true
	case at.field != nil && at.field == st.want.field && at != st.want &&
		(at.reaches(st.want) || at.root != st.want.root && !isFresh(at.root)):
		return false // it may be the same object
	case st.want.within(at) || slices.ContainsFunc(st.conditions, affects):
		return s.substitute(st, map[*path]ssa.Value{at: v})
	}
	return true
}

// isFresh reports whether a root is a variable or literal of the function itself.
func isFresh(root ssa.Value) bool {
	_, ok := root.(*ssa.Alloc)
	return ok
}

var neverReturns = regexp.MustCompile(`^(Fatal|Exit|Panic|FailNow$)`)

func (s *search) stepOverCall(call *ssa.Call, st *state) bool {
	if name := CalleeName(&call.Call); name != "" && strings.IndexByte("FEP", name[0]) >= 0 &&
		neverReturns.MatchString(name) {
		return false
	}
	if s.maySet(call, st.want) {
		return false
	}
	for _, callee := range s.Callees(&call.Call) {
		implications, _ := s.implicationsOf(callee)
		for _, i := range implications {
			if i.Result == always && len(s.Callees(&call.Call)) == 1 {
				if test := boolArgument(call, callee, i.ParamPath); test != nil {
					if !s.assume(st, test, nil, "false", false) {
						return false
					}
				} else if at := s.resolve(call, callee, i.ParamPath); at != nil && !s.passed(at, st) {
					return false
				}
			}
		}
	}
	return true
}
