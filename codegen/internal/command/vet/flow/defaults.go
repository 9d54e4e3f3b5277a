package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// anything is in setsOf for a function that may overwrite all that it is given.
const anything = "*"

// overwrites matches the names of unknown functions that fill their argument.
var overwrites = regexp.MustCompile(`(?i)default|merge|unmarshal|decode|into$|convert|populate`)

// settledKey names a field. Labels and annotations are told apart by what holds them.
func settledKey(at *path) string {
	if at.field.InMetadata() && at.parent.field != nil {
		return at.parent.field.ID() + at.field.Name()
	}
	return at.field.ID()
}

// setsOf returns the fields that a function may assign in objects that it did not
// make, itself or through its callees. An ID with anything appended stands for all
// below a field that is replaced.
func (p *Program) setsOf(fn *ssa.Function) map[string]bool {
	if p.sets[fn] != nil {
		return p.sets[fn]
	}
	sets := map[string]bool{}
	p.sets[fn] = sets
	if s := p.importedSummary(fn); s != nil {
		for _, key := range s.Sets {
			sets[key] = true
		}
	}
	if strings.HasPrefix(fn.Name(), "DeepCopy") {
		if fn.Name() == "DeepCopyInto" {
			sets[anything] = true
		}
		return sets
	}
	tested := map[*path]bool{}
	for instr := range Instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.BinOp:
			if v := comparedWithNil(instr); v != nil {
				tested[p.pathOf(v)] = true
			}
		case *ssa.Store:
			p.noteStore(sets, instr, tested)
		case ssa.CallInstruction:
			p.noteCall(sets, instr.Common())
		}
	}
	for _, closure := range fn.AnonFuncs {
		maps.Copy(sets, p.setsOf(closure))
	}
	return sets
}

func (p *Program) noteStore(sets map[string]bool, store *ssa.Store, tested map[*path]bool) {
	at := p.pathOf(store.Addr)
	if k, ok := store.Val.(*ssa.Const); ok && k.IsNil() || isFresh(at.root) || isFresh(store.Addr) {
		return
	}
	if _, whole := store.Addr.(*ssa.Parameter); whole && p.API.Field(store.Addr.Type(), 0) != nil {
		sets[anything] = true
	} else if at.field != nil && at.field.Tagged {
		if sets[settledKey(at)] = true; !tested[at] {
			sets[at.field.ID()+anything] = true
		}
	}
}

func (p *Program) noteCall(sets map[string]bool, call *ssa.CallCommon) {
	given := false
	for _, arg := range arguments(call) {
		at := p.pathOf(arg)
		if _, isConst := arg.(*ssa.Const); isConst || isFresh(at.root) ||
			types.Identical(arg.Type().Underlying(), types.Typ[types.String]) {
			continue
		}
		given = true
		if _, address := unwrap(arg).(*ssa.FieldAddr); address && at.field != nil && at.field.Tagged &&
			isPointerField(at) {
			sets[settledKey(at)] = true
		}
		if field := p.metadataSetBy(call, arg); field != nil {
			sets[settledKey(field)] = true
		}
		if p.isUnknown(call) && overwrites.MatchString(CalleeName(call)) && p.API.Field(unwrap(arg).Type(), 0) != nil &&
			isPointer(unwrap(arg).Type()) {
			if at.field == nil {
				sets[anything] = true
			} else if at.field.Tagged {
				sets[at.field.ID()+anything] = true
			}
		}
	}
	for _, callee := range p.Callees(call) {
		for key := range p.setsOf(callee) {
			if given && key != anything {
				sets[key] = true
			}
		}
	}
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

func isPointerField(at *path) bool {
	_, isMap := at.field.Type().Underlying().(*types.Map)
	return isMap || isPointer(at.field.Type())
}

func (p *Program) isUnknown(call *ssa.CallCommon) bool {
	return !slices.ContainsFunc(p.Callees(call), func(fn *ssa.Function) bool {
		return fn.Blocks != nil || p.importedSummary(fn) != nil
	})
}

// metadataSetBy returns the labels or annotations of arg, if the call is one of
// apimachinery's that set them.
func (p *Program) metadataSetBy(call *ssa.CallCommon, arg ssa.Value) *path {
	name, isSetter := strings.CutPrefix(CalleeName(call), "Set")
	if isSetter {
		if name = strings.TrimSuffix(strings.TrimPrefix(name, "MetaData"), "s") + "s"; name == "Labels" ||
			name == "Annotations" {
			return p.metadataOf(arg, name)
		}
	}
	return nil
}

// maySet reports whether a call may assign the value at a path.
func (p *Program) maySet(call *ssa.Call, want *path) bool {
	if want.field == nil && want.parent != nil {
		return false
	}
	callees, related, above := p.Callees(&call.Call), want.vague(), false
	if _, ok := call.Call.Value.(*ssa.MakeClosure); ok {
		related = true
	}
	for _, arg := range arguments(&call.Call) {
		at := p.pathOf(arg)
		if closure := functionOf(unwrap(arg)); closure != nil {
			callees, related = append(slices.Clip(callees), closure), true
		}
		if at.root != want.root {
			related = related || at.vague() || isFresh(at.root) && !p.API.IsKind(arg.Type())
			continue
		}
		related = true
		switch arg = unwrap(arg); arg.(type) {
		case *ssa.FieldAddr, *ssa.Alloc:
			// The address of the pointer itself.
			if at == want && isPointer(arg.Type()) && p.API.Field(arg.Type(), 0) == nil {
				return true
			}
		}
		if p.metadataSetBy(&call.Call, arg) == want {
			return true
		}
		if at != want && want.within(at) && isPointer(arg.Type()) {
			name := CalleeName(&call.Call)
			if above = true; p.isUnknown(&call.Call) && overwrites.MatchString(name) &&
				(!p.API.IsKind(arg.Type()) || !readsObject.MatchString(name)) {
				return true
			}
		}
	}
	return related && want.field != nil && slices.ContainsFunc(callees, func(fn *ssa.Function) bool {
		sets := p.setsOf(fn)
		if len(sets) == 0 {
			return false
		}
		for at := want.parent; at != nil; at = at.parent {
			if at.field != nil && sets[at.field.ID()+anything] {
				return true
			}
		}
		return sets[settledKey(want)] || want.field.InMetadata() && sets[want.field.ID()] || above && sets[anything]
	})
}

var validates = regexp.MustCompile(`(?i)^(validate|verify|check)`)

// settle finds the fields that an object has by the time that a controller sees it,
// although its schema does not say so.
func (p *Program) settle() {
	validators := map[*ssa.Function]bool{}
	var validate func(*ssa.Function)
	validate = func(fn *ssa.Function) {
		if validators[fn] || fn.Blocks == nil {
			return
		}
		validators[fn] = true
		var operands []*ssa.Value
		for instr := range Instructions(fn) {
			p.noteDemands(instr, false)
			operands = instr.Operands(operands[:0])
			for _, operand := range operands {
				if callee := functionOf(*operand); callee != nil {
					validate(callee)
				}
			}
		}
	}
	for _, fn := range p.Functions {
		switch {
		case p.InTest(fn) || fn.Parent() != nil:
		case fn.Name() == "ValidateCreate":
			validate(fn)
		case p.defaultsFirst(fn):
			maps.Copy(p.Settled, p.setsOf(fn))
		case validates.MatchString(fn.Name()): // a search cannot follow its loops, or a table of functions
			for instr := range Instructions(fn) {
				p.noteDemands(instr, true)
				for value := range taken(instr) {
					validate(value)
				}
			}
		}
	}
}

var runByLibraries = regexp.MustCompile(`^(Default$|Set(Object)?Defaults_)`)

// defaultsFirst reports whether a webhook or a scheme runs a function before a controller sees the
// object. Any other defaulter counts where the search meets a call of it.
func (p *Program) defaultsFirst(fn *ssa.Function) bool {
	if !strings.Contains(strings.ToLower(fn.Name()), "default") {
		return false
	}
	isRegistered := slices.ContainsFunc(p.callers[fn], func(site ssa.Instruction) bool {
		return slices.Contains(slices.Collect(taken(site)), fn)
	})
	// With a part of the program, the callers of an exported function are not known.
	return runByLibraries.MatchString(fn.Name()) || isRegistered || !p.whole && token.IsExported(fn.Name())
}

// noteDemands settles the fields for whose absence an instruction of a validator gives an error.
func (p *Program) noteDemands(instr ssa.Instruction, onlyInItems bool) {
	demand := func(at *path) {
		if at != nil && at.field != nil && at.field.Tagged && (!onlyInItems || at.hasItem()) {
			p.Settled[settledKey(at)] = true
		}
	}
	switch instr := instr.(type) {
	case *ssa.If:
		if v := refusedIfNil(instr); v != nil {
			demand(p.pathOf(v))
		}
	case *ssa.Call:
		if callee := staticCallee(&instr.Call); callee != nil && isError(instr.Type()) {
			implications, _ := p.implicationsOf(callee)
			for _, i := range implications {
				// A callee that merely follows the field also returns nil only if it is set.
				if at := p.resolve(instr, callee, i.ParamPath); at != nil &&
					i.Outcome == (Outcome{Value: null, Equal: true}) &&
					(p.refusedFields[at.field] || len(i.ParamPath.Fields) == 0 && callee.Blocks != nil &&
						p.refusedParameters[callee.Params[i.ParamPath.Parameter]]) {
					demand(at)
				}
			}
		}
	}
}

// noteRefusals notes the values for which a function gives an error if they are nil.
func (p *Program) noteRefusals(fn *ssa.Function) {
	for _, block := range fn.Blocks {
		if branch, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If); ok && refusedIfNil(branch) != nil {
			if at := p.pathOf(refusedIfNil(branch)); at.field != nil {
				p.refusedFields[at.field] = true
			} else {
				p.refusedParameters[at.root] = true
			}
		}
	}
}

// refusedIfNil returns the value that a branch compares with nil, if the side where
// it is nil starts by making an error.
func refusedIfNil(branch *ssa.If) ssa.Value {
	op, ok := branch.Cond.(*ssa.BinOp)
	if !ok {
		return nil
	}
	tested, holds := comparedWithNil(op), op.Op == token.EQL
	if length, atZero, ok := ComparedWithZero(op); ok && isLength(length) {
		tested, holds = length.(*ssa.Call).Call.Args[0], atZero
	}
	ifNil, ifSet := branch.Block().Succs[0], branch.Block().Succs[1]
	if !holds {
		ifNil, ifSet = ifSet, ifNil
	}
	// In v == nil && more, which may well hold, each further test shares its other side with the first.
	for len(ifNil.Preds) == 1 && len(ifNil.Succs) == 2 && slices.Contains(ifNil.Succs, ifSet) {
		ifNil = ifNil.Succs[1-slices.Index(ifNil.Succs, ifSet)]
	}
	// In v == nil || more, only tests lead there.
	onlyTests := !slices.ContainsFunc(ifNil.Preds, func(b *ssa.BasicBlock) bool { return len(b.Succs) < 2 })
	if onlyTests && slices.ContainsFunc(ifNil.Instrs, func(instr ssa.Instruction) bool {
		call, ok := instr.(*ssa.Call)
		return ok && makesError.MatchString(CalleeName(&call.Call)) && CalleeName(&call.Call) != "NewPath" &&
			(len(ifNil.Preds) == 1 || types.Implements(call.Type(), errorType.Underlying().(*types.Interface)))
	}) {
		return tested
	}
	return nil
}

// ComparedWithZero returns the number that a comparison tests, if that tells 0 from 1, and its result for 0.
func ComparedWithZero(op *ssa.BinOp) (v ssa.Value, atZero, ok bool) {
	v, other := op.X, op.Y
	if _, isFirst := v.(*ssa.Const); isFirst {
		v, other = other, v
	}
	k, ok := other.(*ssa.Const)
	if !ok || zeroOf(op.Type()) != "false" || zeroOf(k.Type()) != "0" || k.Value == nil ||
		k.Value.Kind() == constant.Complex {
		return nil, false, false
	}
	at := func(n int64) bool {
		if v == op.Y {
			return constant.Compare(k.Value, op.Op, constant.MakeInt64(n))
		}
		return constant.Compare(constant.MakeInt64(n), op.Op, k.Value)
	}
	return v, at(0), at(0) != at(1)
}
