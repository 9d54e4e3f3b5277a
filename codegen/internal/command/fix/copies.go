package fix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// A hand-written deep copy relies on assignment to copy a plain field. Once the
// field is a pointer, each such assignment must be followed by a copy of its own.

// inDeepCopy reports whether the current node is in a function named like DeepCopyInto.
func (r *rewriter) inDeepCopy() bool {
	if len(r.stack) < 2 {
		return false
	}
	f, ok := r.stack[1].(*ast.FuncDecl)
	return ok && strings.HasPrefix(strings.ToLower(f.Name.Name), "deepcopy")
}

// unshare returns the statement that gives a pointer a value of its own.
func (r *rewriter) unshare(pointer string, at ast.Node) string {
	return fmt.Sprintf("if %s != nil {\n%[1]s = %s(*%[1]s)\n}", pointer, r.ptrCall("To", at))
}

func (r *rewriter) unshareAll(value string, fields []held, at ast.Node) string {
	var lines []string
	for _, f := range fields {
		lines = append(lines, r.unshare(value+"."+strings.Join(f.path, "."), at))
	}
	return strings.Join(lines, "\n")
}

// shared returns the fields that assigning a t would share, but for those
// inside a part that the function goes on to deep-copy.
func (r *rewriter) shared(t types.Type, at ast.Node) []held {
	return slices.DeleteFunc(r.held(t), func(f held) bool {
		if slices.Contains(f.path, "") {
			r.leave(f.change, at, "this deep copy would share it inside an array; generate the method instead")
		}
		for n := range ast.Preorder(r.stack[1]) {
			if call, ok := n.(*ast.SelectorExpr); ok && strings.HasPrefix(call.Sel.Name, "DeepCopy") &&
				len(f.path) > 1 {
				if part, ok := call.X.(*ast.SelectorExpr); ok && part.Sel.Name == f.path[0] &&
					types.Identical(model.Deref(r.info.TypeOf(part.X)), t) {
					return true
				}
			}
		}
		return !r.editable(f.change, at)
	})
}

// keepDeep fixes the shallow copy that a node of a deep copy makes, if it makes one.
func (r *rewriter) keepDeep(n ast.Node) {
	switch n := n.(type) {
	case *ast.ExprStmt:
		if call, ok := n.X.(*ast.CallExpr); ok && r.copiesItems(call) && types.ExprString(call.Fun) == "copy" {
			r.afterItems(n, call.Args[0], call)
		}
	case *ast.AssignStmt:
		if len(n.Lhs) != 1 {
			return
		}
		if call, ok := n.Rhs[0].(*ast.CallExpr); ok && r.copiesItems(call) {
			r.afterItems(n, n.Lhs[0], call)
		} else if r.isVariable(n.Rhs[0]) && r.inList(n) && r.isPure(n.Lhs[0]) &&
			(n.Tok == token.DEFINE || r.info.Types[n.Lhs[0]].Addressable()) {
			r.settled[n.Rhs[0]] = true
			if fields := r.shared(r.info.TypeOf(n.Rhs[0]), n); len(fields) > 0 {
				r.appendTo(n, func() string { return r.unshareAll(r.operand(n.Lhs[0]), fields, n) })
			}
		}
	case *ast.CallExpr:
		if r.copiesItems(n) && !r.settled[n] {
			for _, f := range r.held(model.Elem(r.info.TypeOf(n.Args[0]))) {
				r.leave(f.change, n, "this deep copy would share it; copy the items one by one, or generate the method")
			}
		}
	case ast.Expr:
		if !r.settled[n] && r.isVariable(n) && r.isCopied(n) {
			r.copyInPlace(n)
		}
	}
}

// isVariable reports whether e reads a value that something else still holds.
func (r *rewriter) isVariable(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		_, made := ast.Unparen(e.X).(*ast.CallExpr)
		return !made && r.info.Types[e].IsValue()
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr:
		return r.info.Types[e].IsValue()
	}
	return false
}

// isCopied reports whether the current expression's value is stored or returned.
func (r *rewriter) isCopied(e ast.Expr) bool {
	switch parent := r.stack[len(r.stack)-1].(type) {
	case *ast.AssignStmt:
		return slices.Contains(parent.Rhs, e)
	case *ast.CallExpr:
		return r.info.Types[parent.Fun].IsBuiltin() || r.info.Types[parent.Fun].IsType()
	case *ast.KeyValueExpr, *ast.CompositeLit, *ast.ReturnStmt, *ast.ValueSpec:
		return true
	}
	return false
}

// copiesItems reports whether a call copies all items of a list or map by assignment.
func (r *rewriter) copiesItems(call *ast.CallExpr) bool {
	if len(call.Args) == 0 || r.info.TypeOf(call.Args[0]) == nil || model.Elem(r.info.TypeOf(call.Args[0])) == nil {
		return false
	}
	name := types.ExprString(call.Fun)
	return name == "append" && call.Ellipsis.IsValid() ||
		slices.Contains([]string{"copy", "slices.Clone", "maps.Clone", "maps.Copy"}, name)
}

func (r *rewriter) afterItems(stmt ast.Stmt, list ast.Expr, call *ast.CallExpr) {
	if t := r.info.TypeOf(list); t == nil || !model.IsSlice(t) || !r.inList(stmt) || !r.isPure(list) {
		return
	}
	r.settled[call] = true
	if fields := r.shared(model.Elem(r.info.TypeOf(list)), stmt); len(fields) > 0 {
		r.appendTo(stmt, func() string {
			i, items := r.fresh("i", "item"), r.quote(list)
			if _, ok := list.(*ast.StarExpr); ok {
				items = "(" + items + ")"
			}
			return fmt.Sprintf("for %s := range %s {\n%s\n}", i, items, r.unshareAll(items+"["+i+"]", fields, stmt))
		})
	}
}

// appendTo puts statements after one, which ends in an expression.
func (r *rewriter) appendTo(stmt ast.Stmt, more func() string) {
	r.replace(stmt, func() string { return r.inside(stmt) + "\n" + more() })
}

// operand returns a struct variable as the left side of a selector.
func (r *rewriter) operand(e ast.Expr) string {
	if star, ok := e.(*ast.StarExpr); ok {
		if _, again := star.X.(*ast.StarExpr); again {
			return "(" + r.quote(star.X) + ")"
		}
		return r.quote(star.X)
	}
	return r.quote(e)
}

// copyInPlace wraps a struct value in a function that unshares it.
func (r *rewriter) copyInPlace(e ast.Expr) {
	t := r.info.TypeOf(e)
	if fields := r.shared(t, e); len(fields) > 0 {
		r.replace(e, func() string {
			return fmt.Sprintf("func(v %s) %[1]s {\n%s\nreturn v\n}(%s)", r.typeName(t, fields[0].change, e),
				r.unshareAll("v", fields, e), r.inside(e))
		})
	}
}
