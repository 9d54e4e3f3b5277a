package server

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/debug"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

// Same reports whether two rules have equal syntax trees and apply at the same times.
func (r *Rule) Same(other *Rule) bool {
	sameText := r.Rule == other.Rule ||
		r.tree != nil && other.tree != nil && debug.ToDebugString(r.tree) == debug.ToDebugString(other.tree)
	return sameText && r.RunsOnCreate() == other.RunsOnCreate()
}

// RunsOnCreate reports whether the rule applies to a value that replaces none.
func (r *Rule) RunsOnCreate() bool {
	return !r.Transition || r.OptionalOldSelf != nil && *r.OptionalOldSelf
}

// FollowsFrom reports whether the syntax trees show that the rule holds wherever
// the others do, given that the places which absent accepts are never set.
func (r *Rule) FollowsFrom(others []*Rule, absent func(Path) bool) bool {
	follows := func(conjunct ast.Expr) bool {
		return r.constant(conjunct, absent) == always || slices.ContainsFunc(others, func(other *Rule) bool {
			sameTimes := other.RunsOnCreate() == r.RunsOnCreate() && (r.Transition || !other.Transition)
			return other.tree != nil && sameTimes && implies(other.tree, conjunct)
		})
	}
	return r.tree != nil && all(split(r.tree, operators.LogicalAnd), follows)
}

func all(parts []ast.Expr, holds func(ast.Expr) bool) bool {
	return !slices.ContainsFunc(parts, func(e ast.Expr) bool { return !holds(e) })
}

func same(a, b ast.Expr) bool { return debug.ToDebugString(a) == debug.ToDebugString(b) }

// implies reports whether want is true wherever have is. CEL's && and || overlook an error on their other side.
func implies(have, want ast.Expr) bool {
	suffices := func(e ast.Expr) bool { return implies(e, want) }
	follows := func(e ast.Expr) bool { return implies(have, e) }
	if parts := split(want, operators.LogicalAnd); len(parts) > 1 {
		return all(parts, follows)
	}
	if parts := split(have, operators.LogicalOr); len(parts) > 1 {
		return all(parts, suffices)
	}
	wanted, known := split(want, operators.LogicalOr), split(have, operators.LogicalAnd)
	if len(wanted) > 1 || len(known) > 1 {
		return slices.ContainsFunc(known, func(k ast.Expr) bool {
			if len(known) > 1 {
				return suffices(k)
			}
			return slices.ContainsFunc(wanted, follows)
		})
	}
	a, b := have.AsCall(), want.AsCall()
	switch {
	case same(have, want):
		return true
	case have.Kind() == ast.ComprehensionKind && want.Kind() == ast.ComprehensionKind: // all and exists
		a, b := have.AsComprehension(), want.AsComprehension()
		_, isBool := a.AccuInit().AsLiteral().(types.Bool)
		return isBool && a.IterVar() == b.IterVar() && a.IterVar2() == b.IterVar2() &&
			same(a.IterRange(), b.IterRange()) &&
			same(a.AccuInit(), b.AccuInit()) && same(a.Result(), b.Result()) && implies(a.LoopStep(), b.LoopStep())
	case loosens(a, b):
		return true
	case a.FunctionName() == operators.Conditional && b.FunctionName() == operators.Conditional:
		return same(a.Args()[0], b.Args()[0]) && implies(a.Args()[1], b.Args()[1]) && implies(a.Args()[2], b.Args()[2])
	case b.FunctionName() == operators.In && b.Args()[1].Kind() == ast.ListKind:
		items := b.Args()[1].AsList().Elements()
		isListed := func(e ast.Expr) bool {
			return slices.ContainsFunc(items, func(item ast.Expr) bool { return same(e, item) })
		}
		if !all(items, func(e ast.Expr) bool { return e.Kind() == ast.LiteralKind }) || len(a.Args()) != 2 ||
			!same(a.Args()[0], b.Args()[0]) {
			return false
		}
		return a.FunctionName() == operators.Equals && isListed(a.Args()[1]) ||
			a.FunctionName() == operators.In && a.Args()[1].Kind() == ast.ListKind &&
				all(a.Args()[1].AsList().Elements(), isListed)
	}
	x, isComparison := comparisonOf(a)
	y, alsoComparison := comparisonOf(b)
	if !isComparison || !alsoComparison || x.subject != y.subject {
		return false
	}
	// The two constants cut the numbers into five stretches, in each of which neither comparison changes.
	low, high := min(x.constant, y.constant), max(x.constant, y.constant)
	return !slices.ContainsFunc([]float64{low - 1, low, (low + high) / 2, high, high + 1}, func(n float64) bool {
		return x.holds(n) && !y.holds(n)
	})
}

// comparison is one of an expression with a number.
type comparison struct {
	subject  string
	constant float64
	holds    func(float64) bool
}

// orders has the results of cmp.Compare for which each operator holds.
var orders = map[string][]int{
	operators.Less: {-1}, operators.LessEquals: {-1, 0}, operators.Equals: {0},
	operators.NotEquals: {-1, 1}, operators.GreaterEquals: {0, 1}, operators.Greater: {1},
}

// loosens reports whether want compares the same two values as have, either way round, and takes more results.
func loosens(have, want ast.CallExpr) bool {
	had, wanted := orders[have.FunctionName()], orders[want.FunctionName()]
	// Equal values need not have an order.
	if had == nil || wanted == nil || have.FunctionName() == operators.Equals && len(wanted) > 1 {
		return false
	}
	for first, sign := range []int{1, -1} {
		if same(have.Args()[0], want.Args()[first]) && same(have.Args()[1], want.Args()[1-first]) {
			return !slices.ContainsFunc(had, func(order int) bool { return !slices.Contains(wanted, sign*order) })
		}
	}
	return false
}

func comparisonOf(call ast.CallExpr) (c comparison, ok bool) {
	order, sign := orders[call.FunctionName()], 1
	if order == nil {
		return c, false
	}
	subject, literal := call.Args()[0], call.Args()[1]
	if _, isConstant := numberOf(subject); isConstant {
		subject, literal, sign = literal, subject, -1
	}
	if c.constant, ok = numberOf(literal); !ok {
		return c, false
	}
	if c.subject = debug.ToDebugString(subject); subject.AsCall().FunctionName() == "size" { // as a method or not
		of := subject.AsCall().Target()
		if !subject.AsCall().IsMemberFunction() {
			of = subject.AsCall().Args()[0]
		}
		c.subject = "size " + debug.ToDebugString(of)
	}
	c.holds = func(n float64) bool { return slices.Contains(order, sign*cmp.Compare(n, c.constant)) }
	return c, math.Abs(c.constant) < 1<<52
}

// numberOf returns the value of a constant number, or the microseconds of a constant duration.
func numberOf(e ast.Expr) (n float64, ok bool) {
	if call := e.AsCall(); call.FunctionName() == overloads.TypeConvertDuration && len(call.Args()) == 1 {
		text, _ := call.Args()[0].AsLiteral().(types.String)
		d, err := time.ParseDuration(string(text))
		return float64(d.Microseconds()), err == nil && d%time.Microsecond == 0
	}
	switch n := e.AsLiteral().(type) {
	case types.Int:
		return float64(n), true
	case types.Double:
		return float64(n), true
	}
	return 0, false
}

func split(e ast.Expr, operator string) (parts []ast.Expr) {
	if e.Kind() != ast.CallKind || e.AsCall().FunctionName() != operator {
		return []ast.Expr{e}
	}
	for _, arg := range e.AsCall().Args() {
		parts = append(parts, split(arg, operator)...)
	}
	return parts
}

// truth is what is known of a condition. Negating it negates the condition.
type truth int

const (
	never truth = iota - 1
	unknown
	always
)

// constant evaluates a condition as far as the absent places decide it.
func (r *Rule) constant(e ast.Expr, absent func(Path) bool) truth {
	switch e.Kind() {
	case ast.LiteralKind:
		if holds, isBool := e.AsLiteral().Value().(bool); isBool {
			return map[bool]truth{true: always, false: never}[holds]
		}
	case ast.SelectKind:
		// Below a variable, the test could fail for a missing parent.
		if path, isTest := r.paths[e.ID()]; isTest && e.AsSelect().Operand().Kind() == ast.IdentKind && absent(path) {
			return never
		}
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		isAll := r.constant(loop.AccuInit(), absent) == always && loop.Result().Kind() == ast.IdentKind
		if step := split(loop.LoopStep(), operators.LogicalAnd); isAll && len(step) > 1 &&
			loop.IterRange().Kind() == ast.IdentKind {
			return truthIf(
				!slices.ContainsFunc(step[1:], func(e ast.Expr) bool { return r.constant(e, absent) != always }))
		}
	case ast.CallKind:
		var args []truth
		for _, arg := range e.AsCall().Args() {
			args = append(args, r.constant(arg, absent))
		}
		switch e.AsCall().FunctionName() {
		case operators.LogicalNot:
			return -args[0]
		case operators.LogicalAnd:
			return slices.Min(args)
		case operators.LogicalOr:
			return slices.Max(args)
		case operators.Conditional:
			return map[truth]truth{always: args[1], never: args[2]}[args[0]]
		}
	}
	return unknown
}

func truthIf(certain bool) truth {
	if certain {
		return always
	}
	return unknown
}
