package rules

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

// nilDerefs finds the optional pointers that a function follows, and the optional
// maps that it writes to, where they may be unset.
func (c *Checker) nilDerefs(fn *ssa.Function) {
	if c.InTest(fn) || c.fileOf(fn.Pos()) == nil {
		return
	}
	for instr := range flow.Instructions(fn) {
		if v := flow.Followed(instr); v != nil {
			c.judge(instr, v)
		} else if call, ok := instr.(*ssa.Call); ok {
			// A callee that is reported in has the finding itself.
			callee, followed := c.FollowedArguments(call)
			for _, arg := range followed {
				if c.fileOf(callee.Pos()) == nil && (c.written(call) != arg || !c.writesThroughGetter(call)) {
					c.judge(call, arg)
				}
			}
		}
	}
}

func (c *Checker) judge(instr ssa.Instruction, v ssa.Value) {
	for _, unset := range c.UnsetAt(instr, v) {
		pos := positionOf(instr)
		f := c.fileOf(pos)
		if f == nil {
			continue
		}
		use, ok := useAt(f.enclosing(pos))
		if !ok {
			continue
		}
		field := unset.Route.Last()
		p := Problem{
			Rule: finding.NilDeref, At: use.whole, Subject: types.ExprString(use.whole),
			Kind: unset.Route[0].Kind.TypeName, Path: unset.Route.String(),
			Witness: func() string { return cmp.Or(unset.Witness, c.API.Witness(unset.Route, unset.Settings, c.Text)) },
		}
		nilable := "it"
		if operand := use.operand(f.info, v.Type()); operand != nil {
			nilable = types.ExprString(operand)
		}
		remedy := fmt.Sprintf("check that %s is not nil, or make the field required or give it a default", nilable)
		if _, isMap := v.Type().Underlying().(*types.Map); isMap {
			remedy = fmt.Sprintf("make the map first if %s is nil", nilable)
		} else if text := c.throughGetters(f.info, use); text != "" {
			remedy = fmt.Sprintf("use %s, or check that %s is not nil", text, nilable)
			p.Fix = &analysis.SuggestedFix{
				Message:   "Use " + text,
				TextEdits: []analysis.TextEdit{{Pos: use.whole.Pos(), End: use.whole.End(), NewText: []byte(text)}},
			}
		}
		reason := "optional"
		if field.Markers().Nullable {
			reason = "nullable"
		}
		p.Message = fmt.Sprintf("%s is %s, and this panics where it is unset%s; %s", unset.Route, reason,
			describeTrail(unset.Trail), remedy)
		c.report(p, field)
	}
}

// describeTrail names the functions on the way, the use's own aside, so that a reader can follow it.
func describeTrail(trail []*ssa.Function) string {
	var names []string
	for _, fn := range slices.Backward(trail) {
		if fn = outermost(fn); fn != outermost(trail[0]) && !slices.Contains(names, fn.Name()) {
			names = append(names, fn.Name())
		}
	}
	if len(names) == 0 {
		return ""
	}
	if len(names) > 4 {
		names = slices.Replace(names, 1, len(names)-2, "...")
	}
	return " (by way of " + strings.Join(names, ", ") + ")"
}

// outermost returns the declared function that fn is, or is a closure of.
func outermost(fn *ssa.Function) *ssa.Function {
	for fn.Parent() != nil {
		fn = fn.Parent()
	}
	return fn
}

// positionOf takes that of a user for an instruction that the source does not spell out.
func positionOf(instr ssa.Instruction) token.Pos {
	if v, ok := instr.(ssa.Value); ok && !instr.Pos().IsValid() {
		for _, user := range *v.Referrers() {
			if _, loops := user.(*ssa.Phi); !loops && positionOf(user).IsValid() {
				return positionOf(user)
			}
		}
	}
	return instr.Pos()
}

// A use is the expression that panics.
type use struct {
	at     ast.Expr // the selector, star, index or call
	whole  ast.Expr // the chain of selectors and stars that it is part of
	parent ast.Node // of whole
}

func useAt(nodes []ast.Node) (use, bool) {
	i := slices.IndexFunc(nodes, func(n ast.Node) bool {
		switch n.(type) {
		case *ast.SelectorExpr, *ast.StarExpr, *ast.IndexExpr, *ast.CallExpr:
			return true
		}
		return false
	})
	if i < 0 {
		return use{}, false
	}
	u := use{at: nodes[i].(ast.Expr)}
	for u.whole = u.at; ; u.whole = u.parent.(ast.Expr) {
		i++
		switch u.parent = nodes[i]; u.parent.(type) {
		case *ast.SelectorExpr, *ast.StarExpr, *ast.ParenExpr:
		default:
			return u, true
		}
	}
}

// operand returns the part of the use that has the nil value's type, or nil.
func (u use) operand(info *types.Info, t types.Type) ast.Expr {
	var parts []ast.Expr
	switch at := u.at.(type) {
	case *ast.SelectorExpr:
		parts = []ast.Expr{at.X}
	case *ast.StarExpr:
		parts = []ast.Expr{at.X}
	case *ast.IndexExpr:
		parts = []ast.Expr{at.X}
	case *ast.CallExpr:
		if method, ok := at.Fun.(*ast.SelectorExpr); ok {
			parts = []ast.Expr{method.X}
		}
		parts = append(parts, at.Args...)
	}
	for _, part := range parts {
		if own := info.TypeOf(part); own != nil && types.Identical(own, t) {
			return part
		}
	}
	return nil
}

// throughGetters returns the use as a chain of generated getters, if that gives the
// same wherever the use does not panic. So it must read a plain value.
func (c *Checker) throughGetters(info *types.Info, u use) string {
	switch parent := u.parent.(type) {
	case *ast.AssignStmt:
		if slices.Contains(parent.Lhs, u.whole) {
			return ""
		}
	case *ast.UnaryExpr:
		if parent.Op == token.AND {
			return ""
		}
	case *ast.IncDecStmt, *ast.RangeStmt:
		return ""
	}
	want := info.TypeOf(u.whole)
	if _, plain := want.Underlying().(*types.Basic); !plain {
		return ""
	}
	e, covered := ast.Unparen(u.whole), false
	if star, ok := e.(*ast.StarExpr); ok {
		e, covered = ast.Unparen(star.X), star == u.at
	}
	var calls []string
	for {
		sel, ok := e.(*ast.SelectorExpr)
		if !ok {
			break
		}
		result := c.getterResult(info, sel)
		if result == nil || len(calls) == 0 && !types.Identical(result, want) ||
			len(calls) > 0 && apitype.Deref(result) == result {
			break
		}
		calls, covered, e = append(calls, ".Get"+sel.Sel.Name+"()"), covered || sel == u.at, sel.X
	}
	if slices.Reverse(calls); !covered || len(calls) == 0 {
		return ""
	}
	return types.ExprString(e) + strings.Join(calls, "")
}

// getterResult returns the type of a field's generated getter, or nil if it has none.
func (c *Checker) getterResult(info *types.Info, field *ast.SelectorExpr) types.Type {
	holder := info.Types[field.X]
	if s := info.Selections[field]; s == nil || s.Kind() != types.FieldVal {
		return nil
	}
	found, _, _ := types.LookupFieldOrMethod(holder.Type, holder.Addressable(), nil, "Get"+field.Sel.Name)
	getter, ok := found.(*types.Func)
	if !ok || !c.IsGenerated(getter) || getter.Signature().Params().Len() != 0 ||
		getter.Signature().Results().Len() != 1 ||
		!types.Identical(apitype.Deref(getter.Signature().Recv().Type()), apitype.Deref(holder.Type)) {
		return nil
	}
	return getter.Signature().Results().At(0).Type()
}
