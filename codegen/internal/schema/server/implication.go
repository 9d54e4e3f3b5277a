package server

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/debug"
	"github.com/google/cel-go/common/operators"
)

// Same reports whether two rules have equal syntax trees and apply at the same times.
func (r *Rule) Same(other *Rule) bool {
	sameText := r.Rule == other.Rule || r.tree != nil && other.tree != nil && debug.ToDebugString(r.tree) == debug.ToDebugString(other.tree)
	return sameText && r.RunsOnCreate() == other.RunsOnCreate()
}

// RunsOnCreate reports whether the rule applies to a value that replaces none.
func (r *Rule) RunsOnCreate() bool {
	return !r.Transition || r.OptionalOldSelf != nil && *r.OptionalOldSelf
}

// FollowsFrom reports whether the syntax trees show that the rule holds wherever
// the others do, given that the places which absent accepts are never set.
func (r *Rule) FollowsFrom(others []*Rule, absent func(Path) bool) bool {
	var known [][]string // each is a set of alternatives, of which one holds
	for _, other := range others {
		if other.tree != nil && other.RunsOnCreate() == r.RunsOnCreate() && (r.Transition || !other.Transition) {
			for _, conjunct := range split(other.tree, operators.LogicalAnd) {
				known = append(known, alternatives(conjunct))
			}
		}
	}
	follows := func(conjunct ast.Expr) bool {
		wanted := alternatives(conjunct)
		return r.constant(conjunct, absent) == always || slices.ContainsFunc(known, func(have []string) bool {
			return !slices.ContainsFunc(have, func(alternative string) bool { return !slices.Contains(wanted, alternative) })
		})
	}
	return r.tree != nil && !slices.ContainsFunc(split(r.tree, operators.LogicalAnd), func(e ast.Expr) bool { return !follows(e) })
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

func alternatives(e ast.Expr) (trees []string) {
	for _, part := range split(e, operators.LogicalOr) {
		trees = append(trees, debug.ToDebugString(part))
	}
	return trees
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
		if step := split(loop.LoopStep(), operators.LogicalAnd); isAll && len(step) > 1 && loop.IterRange().Kind() == ast.IdentKind {
			return truthIf(!slices.ContainsFunc(step[1:], func(e ast.Expr) bool { return r.constant(e, absent) != always }))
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
