package rules

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

// This file has the rules about legal values that code does not expect: a short list, and a zero.

// Run applies every rule that looks at one function.
func (c *Checker) Run(fn *ssa.Function) {
	c.nilDerefs(fn)
	c.WritesThroughGetters(fn)
	if c.InTest(fn) || c.fileOf(fn.Pos()) == nil {
		return
	}
	for instr := range flow.Instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.IndexAddr:
			c.judgeIndex(instr)
		case *ssa.If:
			c.judgeZeroTest(instr)
		case *ssa.Store:
			c.judgeAppend(instr)
		case *ssa.Call:
			c.judgeOr(instr)
			c.judgeZeroArguments(instr)
			c.judgeAppend(instr)
		}
	}
}

// itemsNeeded returns how many a list must have for a constant index or one like len(list)-1, and else 0.
func (c *Checker) itemsNeeded(instr *ssa.IndexAddr) int {
	switch index := instr.Index.(type) {
	case *ssa.Const:
		return int(index.Int64()) + 1
	case *ssa.BinOp:
		length, isCall := index.X.(*ssa.Call)
		if k, ok := index.Y.(*ssa.Const); ok && index.Op == token.SUB && isCall &&
			flow.CalleeName(&length.Call) == "len" && len(length.Call.Args) == 1 &&
			c.Same(length.Call.Args[0], instr.X) {
			return int(k.Int64())
		}
	}
	return 0
}

func (c *Checker) judgeIndex(instr *ssa.IndexAddr) {
	if !apitype.IsList(instr.X.Type()) {
		return
	}
	items := c.itemsNeeded(instr)
	if items <= 0 {
		return
	}
	if short := c.ShortAt(instr, instr.X, items); short != nil {
		c.reportAt(instr, finding.IndexEmpty, short, fmt.Sprintf(
			"%s may have fewer than %s, and then this panics%s; check its length, or make it required with MinItems=%d",
			short.Route, finding.Count(short.Items, "item"), describeTrail(short.Trail), short.Items))
	}
}

// reportAt reports the expression that an instruction stands for.
func (c *Checker) reportAt(instr ssa.Instruction, rule *finding.Rule, u *flow.Unset, message string) {
	f := c.fileOf(instr.Pos())
	if f == nil {
		return
	}
	if at, ok := f.enclosing(instr.Pos())[0].(ast.Expr); ok {
		c.report(Problem{
			Rule: rule, At: at, Subject: types.ExprString(at), Message: message,
			Kind: u.Route[0].Kind.TypeName, Path: u.Route.String(),
			Witness: func() string { return cmp.Or(u.Witness, c.API.Witness(u.Route, u.Settings, c.Text)) },
		}, u.Route.Last())
	}
}

// numberField returns the pointer field in a spec whose number a value is, or nil.
func (c *Checker) numberField(v ssa.Value) *apitype.Field {
	if converted, ok := v.(*ssa.Convert); ok {
		return c.numberField(converted.X)
	}
	f := c.FieldOf(v)
	if call, ok := v.(*ssa.Call); ok && f == nil && call.Call.StaticCallee() != nil {
		method, _ := call.Call.StaticCallee().Object().(*types.Func)
		name, isGetter := strings.CutPrefix(flow.CalleeName(&call.Call), "Get")
		if isGetter && method != nil && method.Signature().Recv() != nil && c.IsGenerated(method) {
			if route := c.API.Named(method.Signature().Recv().Type(), name); route != nil {
				f = route.Last()
			}
		}
	}
	if f == nil || !f.Own() || f.InStatus() || apitype.Deref(f.Type()) == f.Type() {
		return nil
	}
	if basic, ok := apitype.Deref(f.Type()).Underlying().(*types.Basic); !ok || basic.Info()&types.IsNumeric == 0 {
		return nil
	}
	return f
}

// mayBeOtherThanZero reports whether a value is anything but a constant 0 or nil.
func mayBeOtherThanZero(v ssa.Value) bool {
	k, isConst := v.(*ssa.Const)
	return !isConst || k.Value != nil && (k.Value.Kind() == constant.Int || k.Value.Kind() == constant.Float) &&
		constant.Sign(k.Value) != 0
}

// zeroTest returns the number that a branch tests for 0, and the block that it enters then, or nil.
func zeroTest(branch *ssa.If) (number ssa.Value, ifZero *ssa.BasicBlock) {
	if op, ok := branch.Cond.(*ssa.BinOp); ok {
		if v, atZero, ok := flow.ComparedWithZero(op); ok && atZero {
			return v, branch.Block().Succs[0]
		} else if ok {
			return v, branch.Block().Succs[1]
		}
	}
	return nil, nil
}

func (c *Checker) judgeZeroTest(branch *ssa.If) {
	v, _ := zeroTest(branch)
	if v == nil {
		return
	}
	if f := c.numberField(v); f != nil &&
		c.overrides(branch, f, func(v ssa.Value) bool { return c.numberField(v) == f }) {
		c.reportZero(branch.Cond.(*ssa.BinOp), f)
	}
}

// judgeZeroArguments finds a call of a function that puts another value in the place of its parameter's 0.
func (c *Checker) judgeZeroArguments(call *ssa.Call) {
	code := codeOf(&call.Call)
	if code == nil {
		return
	}
	for i, arg := range call.Call.Args {
		f := c.numberField(arg)
		if f == nil {
			continue
		}
		isNumber := func(v ssa.Value) bool { return c.Same(v, code.Params[i]) }
		for instr := range flow.Instructions(code) {
			if branch, ok := instr.(*ssa.If); ok {
				if v, _ := zeroTest(branch); v != nil && isNumber(v) && c.overrides(branch, f, isNumber) {
					c.reportZero(call, f)
				}
			}
		}
	}
}

// overrides reports whether a test for 0 leads to another value in the place of a field's number.
func (c *Checker) overrides(branch *ssa.If, f *apitype.Field, isNumber func(ssa.Value) bool) bool {
	isOther := func(v ssa.Value) bool { return mayBeOtherThanZero(v) && !isNumber(v) }
	replaces := func(from, block *ssa.BasicBlock) bool {
		// Where the sides have met again, what is stored no longer depends on the test.
		onlyIfZero := !slices.ContainsFunc(block.Preds, func(b *ssa.BasicBlock) bool { return len(b.Succs) < 2 })
		return slices.ContainsFunc(block.Instrs, func(instr ssa.Instruction) bool {
			switch instr := instr.(type) {
			case *ssa.Phi:
				return isOther(instr.Edges[slices.Index(block.Preds, from)]) &&
					slices.ContainsFunc(instr.Edges, isNumber)
			case *ssa.Store:
				return onlyIfZero && c.FieldOf(instr.Addr) == f && isOther(instr.Val)
			case *ssa.Call:
				args := instr.Call.Args
				return onlyIfZero && flow.CalleeName(&instr.Call) == "Set"+f.Name() && len(args) == 2 &&
					isOther(args[1])
			case *ssa.Return:
				for other := range flow.Instructions(block.Parent()) {
					ret, ok := other.(*ssa.Return)
					if ok && len(ret.Results) > 0 && isNumber(ret.Results[0]) && isOther(instr.Results[0]) {
						return true
					}
				}
			}
			return false
		})
	}
	// A variable gets its new value where the two sides meet, one block later.
	_, block := zeroTest(branch)
	return replaces(branch.Block(), block) || len(block.Succs) == 1 && replaces(block, block.Succs[0])
}

// judgeOr finds cmp.Or(number, other).
func (c *Checker) judgeOr(call *ssa.Call) {
	if flow.CalleeName(&call.Call) != "Or" || len(call.Call.Args) != 1 {
		return
	}
	values := variadic(call.Call.Args[0])
	if len(values) > 1 && mayBeOtherThanZero(values[len(values)-1]) && c.numberField(values[0]) != nil {
		c.reportZero(call, c.numberField(values[0]))
	}
}

// variadic returns the arguments that a call's last one stands for, or none if they are passed as a list.
func variadic(last ssa.Value) (values []ssa.Value) {
	arguments, ok := last.(*ssa.Slice)
	if !ok || arguments.X.Referrers() == nil {
		return nil
	}
	for _, user := range *arguments.X.Referrers() {
		if item, ok := user.(*ssa.IndexAddr); ok && len(*item.Referrers()) == 1 {
			if store, ok := (*item.Referrers())[0].(*ssa.Store); ok {
				values = append(values, store.Val)
			}
		}
	}
	return values
}

func (c *Checker) reportZero(instr ssa.Instruction, f *apitype.Field) {
	if zero := c.ZeroOf(f); zero != nil {
		c.reportAt(instr, finding.ZeroOverridden, zero, fmt.Sprintf(
			"%s may be declared as 0, and this puts another value in its place; test for nil alone, "+
				"or forbid 0 with Minimum=1",
			zero.Route))
	}
}
