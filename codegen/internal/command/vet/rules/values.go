package rules

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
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
			c.judgeAppend(instr)
		}
	}
}

func (c *Checker) judgeIndex(instr *ssa.IndexAddr) {
	index, ok := instr.Index.(*ssa.Const)
	if !ok || !apitype.IsList(instr.X.Type()) {
		return
	}
	if short := c.ShortAt(instr, instr.X, int(index.Int64())+1); short != nil {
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
	return f
}

func isOtherNumber(v ssa.Value) bool {
	k, ok := v.(*ssa.Const)
	return ok && k.Value != nil && (k.Value.Kind() == constant.Int || k.Value.Kind() == constant.Float) &&
		constant.Sign(k.Value) != 0
}

func (c *Checker) judgeZeroTest(branch *ssa.If) {
	op, ok := branch.Cond.(*ssa.BinOp)
	if !ok {
		return
	}
	v, atZero, ok := flow.ComparedWithZero(op)
	if !ok || c.numberField(v) == nil {
		return
	}
	f, from, block := c.numberField(v), branch.Block(), branch.Block().Succs[0]
	if !atZero {
		block = from.Succs[1]
	}
	// A variable gets its new value where the two sides meet, one block later.
	if c.replaces(f, from, block) || len(block.Succs) == 1 && c.replaces(f, block, block.Succs[0]) {
		c.reportZero(op, f)
	}
}

// replaces reports whether a block, entered from another, has a constant in the place of a field's number.
func (c *Checker) replaces(f *apitype.Field, from, block *ssa.BasicBlock) bool {
	isField := func(v ssa.Value) bool { return c.numberField(v) == f }
	// Where the sides have met again, what is stored no longer depends on the test.
	onlyIfZero := !slices.ContainsFunc(block.Preds, func(b *ssa.BasicBlock) bool { return len(b.Succs) < 2 })
	return slices.ContainsFunc(block.Instrs, func(instr ssa.Instruction) bool {
		switch instr := instr.(type) {
		case *ssa.Phi:
			return isOtherNumber(instr.Edges[slices.Index(block.Preds, from)]) &&
				slices.ContainsFunc(instr.Edges, isField)
		case *ssa.Store:
			k, isConst := instr.Val.(*ssa.Const)
			return onlyIfZero && c.FieldOf(instr.Addr) == f && (!isConst || isOtherNumber(k))
		case *ssa.Call:
			args := instr.Call.Args
			return onlyIfZero && flow.CalleeName(&instr.Call) == "Set"+f.Name() && len(args) == 2 &&
				isOtherNumber(args[1])
		case *ssa.Return:
			for other := range flow.Instructions(block.Parent()) {
				ret, ok := other.(*ssa.Return)
				if ok && len(ret.Results) > 0 && isField(ret.Results[0]) && isOtherNumber(instr.Results[0]) {
					return true
				}
			}
		}
		return false
	})
}

// judgeOr finds cmp.Or(number, constant).
func (c *Checker) judgeOr(call *ssa.Call) {
	if flow.CalleeName(&call.Call) != "Or" || len(call.Call.Args) != 1 {
		return
	}
	values := variadic(call.Call.Args[0])
	if len(values) > 1 && isOtherNumber(values[len(values)-1]) && c.numberField(values[0]) != nil {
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
