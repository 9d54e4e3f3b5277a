package flow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
)

// An Implication says that the value at a place is not nil once a function has
// returned with a certain outcome.
type Implication struct {
	ParamPath ParamPath
	Outcome
	// IfReachable says that it holds only where all that is above the place is set.
	IfReachable bool
	// MayBeEmpty says that a list is only known to be set.
	MayBeEmpty bool
}

// An Outcome says that a result is, or is not, a constant.
type Outcome struct {
	Result int    // or always
	Member string // the field of the result that is meant, or "" for all of it
	Value  string // as JSON
	Equal  bool
}

const always = -1

// These bound what one summary tells.
const (
	maxPlaces   = 64
	maxOutcomes = 16
)

// followsFrom reports whether a condition on the result means this outcome.
func (o Outcome) followsFrom(c condition) bool {
	switch {
	case !o.Equal:
		return c.nonZero()
	case isZero(o.Value):
		return c.equal && isZero(c.value)
	}
	return c.equal && c.value == o.Value
}

// FollowedArguments returns the arguments that a call cannot return without following.
func (p *Program) FollowedArguments(call *ssa.Call) (callee *ssa.Function, followed []ssa.Value) {
	if callee = staticCallee(&call.Call); callee != nil && len(call.Call.Args) == len(parameterTypes(callee)) {
		implications, _ := p.implicationsOf(callee)
		for _, i := range implications {
			if i.Result == always && len(i.ParamPath.Fields) == 0 {
				followed = append(followed, call.Call.Args[i.ParamPath.Parameter])
			}
		}
	}
	return callee, followed
}

// implicationsOf returns false for a function of which nothing is known.
func (p *Program) implicationsOf(fn *ssa.Function) ([]Implication, bool) {
	if s := p.importedSummary(fn); s != nil {
		return s.Implications, true
	}
	found, known := p.implications[fn]
	if !known && fn.Blocks != nil {
		p.implications[fn] = nil // ends a recursion
		found = p.findImplications(fn)
		p.implications[fn] = found
	}
	return found, fn.Blocks != nil
}

func (p *Program) findImplications(fn *ssa.Function) (found []Implication) {
	returns := returnsOf(fn)
	if len(returns) == 0 || strings.HasPrefix(fn.Name(), "DeepCopy") {
		return nil
	}
	holds := func(at *path, i Implication) bool {
		s := p.newSearch(functionEntry)
		return !slices.ContainsFunc(returns, func(ret *ssa.Return) bool {
			st := state{want: at, declared: isList(at) && !i.MayBeEmpty}
			for above := at.parent; i.IfReachable && above != nil; above = above.parent {
				st.conditions = append(st.conditions, condition{above, null, false})
			}
			if i.Result == always {
				return s.before(ret, st)
			}
			var below []step
			for _, f := range p.API.Fields(ret.Results[i.Result].Type()) {
				if f.Name() == i.Member {
					below = []step{{field: f}}
				}
			}
			return p.assume(&st, ret.Results[i.Result], below, i.Value, i.Equal) && s.before(ret, st)
		})
	}
	outcomes := p.outcomesOf(returns)
	for _, at := range p.testedIn(fn) {
		place, _ := p.placeOf(fn, at)
		if i := (Implication{ParamPath: place, Outcome: Outcome{Result: always}}); holds(at, i) {
			found = append(found, i)
			continue
		}
		for _, outcome := range outcomes {
			// The strongest that holds is enough.
			for _, i := range []Implication{
				{place, outcome, false, false}, {place, outcome, true, false},
				{place, outcome, false, true}, {place, outcome, true, true},
			} {
				if (!i.IfReachable || at.parent != nil) && (!i.MayBeEmpty || isList(at)) && holds(at, i) {
					found = append(found, i)
					break
				}
			}
		}
	}
	return found
}

// outcomesOf returns those that a caller may test for.
func (p *Program) outcomesOf(returns []*ssa.Return) (all []Outcome) {
	for result, v := range returns[0].Results {
		if zero := zeroOf(v.Type()); zero != "" {
			all = append(all, Outcome{result, "", zero, false}, Outcome{result, "", zero, true})
		}
		// A struct of the program's own may carry the verdict.
		for _, f := range p.API.Fields(v.Type()) {
			if !f.Tagged && zeroOf(f.Type()) == "false" {
				all = append(all, Outcome{result, f.Name(), "false", false})
			}
		}
		for _, ret := range returns {
			if k, ok := ret.Results[result].(*ssa.Const); ok && !isZero(constText(k)) && constText(k) != "true" {
				if o := (Outcome{result, "", constText(k), true}); !slices.Contains(all, o) {
					all = append(all, o)
				}
			}
		}
	}
	return all[:min(len(all), maxOutcomes)]
}

// zeroOf returns "" for a type that is not compared with a constant.
func zeroOf(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return ""
	case *types.Basic:
		if u.Info()&types.IsBoolean != 0 {
			return "false"
		} else if u.Info()&types.IsString != 0 {
			return `""`
		}
		return "0"
	}
	return null
}

// testedIn returns the parameters, and the optional fields below them, that a
// function compares with nil, follows or returns, itself or through its callees.
func (p *Program) testedIn(fn *ssa.Function) (paths []*path) {
	add := func(at *path) {
		if at == nil || len(paths) == maxPlaces || slices.Contains(paths, at) {
			return
		}
		parameter, _ := at.root.(*ssa.Parameter)
		if at.parent == nil && parameter != nil && (mayBeEmpty(parameter.Type()) ||
			zeroOf(parameter.Type()) == "false") || at.field != nil && at.field.Tagged && mayBeEmpty(at.field.Type()) {
			if _, ok := p.placeOf(fn, at); ok {
				paths = append(paths, at)
			}
		}
	}
	for instr := range Instructions(fn) {
		if v := Followed(instr); v != nil && !p.neverNil(v) {
			add(p.pathOf(v))
		}
		switch instr := instr.(type) {
		case *ssa.BinOp:
			if v := comparedWithNil(instr); v != nil {
				add(p.pathOf(v))
			}
		case *ssa.If:
			add(p.pathOf(instr.Cond))
		case *ssa.Range:
			add(p.pathOf(instr.X))
		case *ssa.Lookup:
			add(p.pathOf(instr.X))
		case *ssa.Return:
			for _, v := range instr.Results {
				add(p.pathOf(v))
			}
		case *ssa.Call:
			if name := CalleeName(&instr.Call); (name == "len" || strings.HasSuffix(name, "Deref")) &&
				len(instr.Call.Args) > 0 {
				add(p.pathOf(instr.Call.Args[0]))
			}
			for _, callee := range p.Callees(&instr.Call) {
				implications, _ := p.implicationsOf(callee)
				for _, i := range implications {
					add(p.resolve(instr, callee, i.ParamPath))
				}
			}
		}
	}
	return paths
}

func isList(at *path) bool {
	if at.field != nil {
		return apitype.IsList(at.field.Type())
	}
	return at.parent == nil && apitype.IsList(at.root.Type())
}

func mayBeEmpty(t types.Type) bool { return apitype.IsNilable(t) || apitype.IsList(t) }
