package flow

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// A condition says that a value is, or is not, a constant.
type condition struct {
	path  *path
	value string // as JSON; a bool is always compared with false
	equal bool
}

func (c condition) nonZero() bool { return c.equal != isZero(c.value) }

// A state is what must be true at one point for the use to meet nil.
type state struct {
	want       *path           // is nil
	declared   bool            // or rather, it is a list that may be set but is empty
	conditions []condition     // never written to, since states share it
	returnTo   []*ssa.Call     // the calls whose results the walk has followed
	inPhase    bool            // a branch on the way asked about another part of the status
	trail      []*ssa.Function // those that it has been in, the use's first
}

// Past this many, a condition is checked against the others but not kept.
const maxConditions = 48

func (st *state) consistent() bool {
	return !slices.ContainsFunc(st.conditions, func(c condition) bool { return c.nonZero() && c.path.reaches(st.want) })
}

// add reports whether the state is still possible, as do the methods below.
func (st *state) add(c condition) bool {
	for _, other := range st.conditions {
		if other == c {
			return true
		}
		if other.path == c.path &&
			(other.value == c.value || other.equal && c.equal && (!isZero(other.value) || !isZero(c.value))) {
			return false
		}
	}
	if len(st.conditions) < maxConditions {
		st.conditions = append(slices.Clip(st.conditions), c)
	}
	return !c.nonZero() || !c.path.reaches(st.want)
}

// assume adds a condition on what lies some steps below v.
func (p *Program) assume(st *state, v ssa.Value, below []step, value string, equal bool) bool {
	c := condition{p.below(v, below), value, equal}
	if k, ok := v.(*ssa.Const); ok && len(below) > 0 { // a struct's zero value
		return k.IsNil() || !c.nonZero()
	} else if ok {
		return (constText(k) == value) == equal
	}
	if call, ok := definedBy(c.path.root).(*ssa.Call); ok && c.path.isHolder() && c.path.parent.parent == nil &&
		!p.assumeResult(st, call, c) {
		return false
	}
	if len(below) > 0 {
		return st.add(c)
	}
	if value == null && p.neverNil(v) {
		return !equal
	}
	switch v := v.(type) {
	case *ssa.UnOp:
		if v.Op == token.NOT {
			return p.assume(st, v.X, nil, value, !equal)
		}
	case *ssa.BinOp:
		if value == "false" {
			return p.assumeComparison(st, v, !equal)
		}
	case *ssa.Call:
		return p.assumeResult(st, v, c) && st.add(c)
	case *ssa.Extract:
		if call, ok := v.Tuple.(*ssa.Call); ok {
			return p.assumeResult(st, call, c) && st.add(c)
		} else if lookup, ok := v.Tuple.(*ssa.Lookup); ok && v.Index == 1 && c.nonZero() {
			return p.assume(st, lookup.X, nil, null, false)
		} else if next, ok := v.Tuple.(*ssa.Next); ok && v.Index == 0 && c.nonZero() {
			return p.assume(st, next.Iter.(*ssa.Range).X, nil, null, false)
		}
	}
	return st.add(c)
}

func (p *Program) assumeComparison(st *state, op *ssa.BinOp, truth bool) bool {
	x, y, greater, less := op.X, op.Y, token.GTR, token.LEQ
	if _, ok := x.(*ssa.Const); ok {
		x, y, greater, less = y, x, token.LSS, token.GEQ
	}
	k, ok := y.(*ssa.Const)
	if !ok {
		return p.assumeRelation(st, op, truth)
	}
	switch value := constText(k); {
	case st.declared && k.IsNil() && p.pathOf(x) == st.want:
	case (op.Op == token.EQL || op.Op == token.NEQ) && value == "true":
		return p.assume(st, x, nil, "false", truth != (op.Op == token.EQL))
	case op.Op == token.EQL || op.Op == token.NEQ:
		return p.assume(st, x, nil, value, truth == (op.Op == token.EQL))
	case value[0] == '-' || value[0] == '"':
	case (op.Op == greater || op.Op == less) && value == "0" && isLength(x):
		return p.assume(st, x, nil, "0", truth != (op.Op == greater))
	case op.Op == greater || op.Op == less:
		return truth != (op.Op == greater) || p.assume(st, x, nil, "0", false)
	case value != "0": // x >= k or x < k
		return truth != (op.Op == token.GEQ || op.Op == token.LEQ) || p.assume(st, x, nil, "0", false)
	}
	return true
}

// assumeRelation is assumeComparison where neither side is a constant.
func (p *Program) assumeRelation(st *state, op *ssa.BinOp, truth bool) bool {
	for _, side := range []ssa.Value{op.X, op.Y} {
		if isLength(side) { // as in a loop over the list
			if list := side.(*ssa.Call).Call.Args[0]; apitype.IsList(list.Type()) && p.pathOf(list) == st.want {
				return (op.Op == token.LSS) && side == op.Y && !truth // the loop's end says nothing
			}
		}
	}
	if zeroOf(op.X.Type()) != "false" {
		return true
	}
	// As in (a == nil) != (b == nil): if just one of its two cases is possible, that holds.
	var possible []state
	for _, x := range []bool{true, false} {
		y, next := x == (truth == (op.Op == token.EQL)), *st
		if p.assume(&next, op.X, nil, "false", !x) && p.assume(&next, op.Y, nil, "false", !y) {
			possible = append(possible, next)
		}
	}
	if len(possible) == 1 {
		*st = possible[0]
	}
	return len(possible) > 0
}

// boolArgument returns what a call gives for a parameter, if that is a bool. To be set, it must be true.
func boolArgument(call *ssa.Call, callee *ssa.Function, at ParamPath) ssa.Value {
	args := arguments(&call.Call)
	if len(at.Fields) > 0 || len(args) != len(parameterTypes(callee)) || zeroOf(args[at.Parameter].Type()) != "false" {
		return nil
	}
	return args[at.Parameter]
}

func isLength(v ssa.Value) bool {
	call, ok := v.(*ssa.Call)
	if !ok {
		return false
	}
	builtin, ok := call.Call.Value.(*ssa.Builtin)
	return ok && builtin.Name() == "len"
}

// assumeResult adds what follows from a condition on one result of a call, or on a member of that.
func (p *Program) assumeResult(st *state, call *ssa.Call, c condition) bool {
	args, result, member := arguments(&call.Call), 0, ""
	if definedBy(c.path.root) == call {
		if one, ok := c.path.root.(*ssa.Extract); ok {
			result = one.Index
		}
		if c.path.field != nil {
			member = c.path.field.Name()
		}
	}
	if _, builtin := call.Call.Value.(*ssa.Builtin); builtin {
		// Empty is taken for nil, which at worst ends a way too early.
		return !isLength(call) || !c.equal && c.value != "0" ||
			p.assume(st, args[0], nil, zeroOf(args[0].Type()), !c.nonZero())
	}
	known := false
	for _, callee := range p.Callees(&call.Call) {
		implications, ok := p.implicationsOf(callee)
		known = known || ok
		for _, i := range implications {
			if i.Result != result || i.Member != member || !i.followsFrom(c) {
				continue
			}
			switch at := p.resolve(call, callee, i.ParamPath); {
			case at == nil, i.MayBeEmpty && st.declared && at == st.want:
			case boolArgument(call, callee, i.ParamPath) != nil:
				if !p.assume(st, args[i.ParamPath.Parameter], nil, "false", false) {
					return false
				}
			case i.IfReachable && at.field == st.want.field && at.reaches(st.want), !i.IfReachable &&
				!st.add(condition{at, null, false}):
				return false
			}
		}
	}
	// A test of the value itself by unknown code, such as t.IsZero(), may be a nil check.
	isBool := types.Identical(call.Type(), types.Typ[types.Bool])
	return known || !isBool || !slices.ContainsFunc(args, func(arg ssa.Value) bool {
		if inner, ok := arg.(*ssa.Call); ok && CalleeName(&inner.Call) == "ValueOf" && len(inner.Call.Args) == 1 {
			arg = inner.Call.Args[0]
		}
		return p.pathOf(arg) == st.want
	})
}

// substitute steps back over assignments that happen at once: each path that is a
// key held, from here on, the value that it maps to.
func (p *Program) substitute(st *state, values map[*path]ssa.Value) bool {
	find := func(at *path) (ssa.Value, []step) {
		for prefix := at; prefix != nil; prefix = prefix.parent {
			if v := values[prefix]; v != nil {
				below, _ := at.after(prefix)
				return v, below
			}
		}
		return nil, nil
	}
	if v, below := find(st.want); v != nil {
		if _, isConst := v.(*ssa.Const); isConst || len(below) == 0 && p.neverNil(v) {
			return false
		}
		if st.want = p.below(v, below); len(st.want.steps()) > maxSteps {
			return false
		}
	}
	old := st.conditions
	st.conditions = nil
	for _, c := range old {
		if v, below := find(c.path); v == nil {
			st.conditions = append(st.conditions, c)
		} else if len(below) <= maxSteps && !p.assume(st, v, below, c.value, c.equal) {
			return false
		}
	}
	return st.consistent()
}
