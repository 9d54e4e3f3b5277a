package flow

import (
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// writesObject matches the functions that return the object which they have sent to the server.
var writesObject = regexp.MustCompile(`(?i)^(update|patch)`)

// intoCallee follows a value that a call returned to each return of the callee.
func (s *search) intoCallee(call *ssa.Call, st state) bool {
	callee := staticCallee(&call.Call)
	if _, builtin := call.Call.Value.(*ssa.Builtin); builtin && s.goal == storedObject &&
		CalleeName(&call.Call) == "append" {
		return s.intoAppended(call, st)
	}
	if s.goal == storedObject && s.API.IsKind(st.want.root.Type()) && writesObject.MatchString(CalleeName(&call.Call)) {
		for _, sent := range call.Call.Args {
			if types.Identical(sent.Type(), st.want.root.Type()) {
				return s.substitute(&st, map[*path]ssa.Value{st.want.top(): sent}) && s.stepOverCall(call, &st) &&
					s.before(call, st)
			}
		}
	}
	if s.goal != storedObject || callee == nil || callee.Blocks == nil {
		return s.origin(st)
	}
	st.returnTo = append(slices.Clip(st.returnTo), call)
	for _, ret := range returnsOf(callee) {
		next, values := st, map[*path]ssa.Value{}
		if len(ret.Results) == 1 {
			values[s.rootPath(call)] = ret.Results[0]
		}
		for _, instr := range *call.Referrers() {
			if result, ok := instr.(*ssa.Extract); ok {
				values[s.rootPath(result)] = ret.Results[result.Index]
			}
		}
		if s.substitute(&next, values) && s.before(ret, next) {
			return true
		}
	}
	return false
}

// intoAppended follows an item of a list to the one value that append added.
func (s *search) intoAppended(call *ssa.Call, st state) bool {
	added, ok := call.Call.Args[1].(*ssa.Slice)
	if steps := st.want.steps(); ok && len(steps) > 0 && isFresh(added.X) {
		for _, instr := range *added.X.Referrers() {
			if item, ok := instr.(*ssa.IndexAddr); ok {
				return s.substitute(&st, map[*path]ssa.Value{st.want.top().child(steps[0]): content{item}}) &&
					s.before(call, st)
			}
		}
	}
	return false
}

func returnsOf(fn *ssa.Function) (returns []*ssa.Return) {
	for _, block := range fn.Blocks {
		if ret, ok := block.Instrs[len(block.Instrs)-1].(*ssa.Return); ok && block != fn.Recover {
			returns = append(returns, ret)
		}
	}
	return returns
}

// intoCallers goes on from the start of a function.
func (s *search) intoCallers(fn *ssa.Function, st state) bool {
	if s.goal == functionEntry {
		return true
	}
	sites := s.callers[fn]
	if n := len(st.returnTo); n > 0 {
		sites, st.returnTo = []ssa.Instruction{st.returnTo[n-1]}, st.returnTo[:n-1]
	}
	if len(sites) == 0 && s.goal == storedObject && s.isDeadEnd(fn, st) {
		return false
	}
	if _, global := st.want.root.(*ssa.Global); global || len(sites) == 0 {
		return s.origin(st)
	}
	for _, site := range sites {
		next, values := st, map[*path]ssa.Value{}
		if call, ok := site.(ssa.CallInstruction); ok && slices.Contains(s.Callees(call.Common()), fn) &&
			len(arguments(call.Common())) == len(fn.Params) {
			for i, arg := range arguments(call.Common()) {
				values[s.rootPath(fn.Params[i])] = arg
			}
		} else if _, isParameter := st.want.root.(*ssa.Parameter); isParameter {
			// It is called as a value, with arguments that cannot be told.
			next.want = s.rootPath(nil).with(st.want.steps())
			if !slices.ContainsFunc(next.want.steps(), isOwn) {
				continue
			}
			next.conditions = s.ofAnyObject(st.conditions, st.want.root)
		}
		for _, operand := range site.Operands(nil) {
			if closure, ok := (*operand).(*ssa.MakeClosure); ok && closure.Fn == fn {
				for i, bound := range closure.Bindings {
					values[s.rootPath(fn.FreeVars[i])] = bound
				}
			}
		}
		here := visit{site.Block(), st.want}
		if s.visits[here]++; s.visits[here] <= maxVisits && s.substituteArguments(&next, values) &&
			s.before(site, next) {
			return true
		}
	}
	return false
}

// isDeadEnd reports whether a way has led from the use into a method that a whole operator never calls, and that
// takes the object from its receiver. What its callers would have checked is not known.
func (s *search) isDeadEnd(fn *ssa.Function, st state) bool {
	return s.whole && fn.Signature.Recv() != nil && st.want.root == fn.Params[0] && st.want.vague() &&
		fn != st.trail[0] && fn.Name() != "Reconcile" && s.HasController()
}

// substituteArguments is substitute for a call. A closure gets the addresses of
// variables, which says nothing of what they hold.
func (s *search) substituteArguments(st *state, values map[*path]ssa.Value) bool {
	for at, v := range values {
		if _, captured := at.root.(*ssa.FreeVar); captured {
			values[at] = s.contentOf(v)
		}
	}
	return s.substitute(st, values)
}

// contentOf returns a value that stands for what a variable holds.
func (p *Program) contentOf(variable ssa.Value) ssa.Value {
	if only := SoleValue(variable); only != nil {
		return only
	}
	return content{variable}
}

// content has the path of a variable, but unlike its address may be nil.
type content struct{ ssa.Value }

func (s *search) ofAnyObject(conditions []condition, root ssa.Value) (moved []condition) {
	for _, c := range conditions {
		if c.path.root == root && c.path.field != nil {
			moved = append(moved, condition{s.rootPath(nil).with(c.path.steps()), c.value, c.equal})
		}
	}
	return moved
}

func isOwn(s step) bool { return s.field != nil && s.field.Own() }
