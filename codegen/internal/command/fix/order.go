package fix

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// Go makes the calls of an expression first and reads its variables last, so
// "return s.N, decode(&s)" returns the decoded N. A getter, or ptr.To, is a call
// too, and would read the variable before a call to its right has changed it.

// keepOrder gives a field up if reading e earlier could give another value.
// above is the nodes around e, the file first.
func (r *rewriter) keepOrder(c *change, e ast.Expr, above []ast.Node) {
	var reads []ast.Expr
	ast.Inspect(e, func(n ast.Node) bool {
		if read, ok := n.(ast.Expr); ok && r.isVariable(read) && r.info.Types[read].Value == nil &&
			!r.isPrivate(read, above) {
			reads = append(reads, read)
		}
		return !isCall(r.info, n)
	})
	if len(reads) == 0 {
		return
	}
	ast.Inspect(evaluatedWith(r.info, above), func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && call.Pos() >= e.End() && r.mayChange(call, reads) {
			r.leave(c, call, "this call may change "+types.ExprString(reads[0])+
				", which Go reads after it and the new code would read before it; make the call a statement of its own")
		}
		_, runsLater := n.(*ast.FuncLit)
		_, isBody := n.(*ast.BlockStmt)
		return !runsLater && !isBody
	})
}

func isCall(info *types.Info, n ast.Node) bool {
	call, ok := n.(*ast.CallExpr)
	_, isFunc := n.(*ast.FuncLit)
	return isFunc || ok && !info.Types[call.Fun].IsType() && !info.Types[call.Fun].IsBuiltin()
}

// evaluatedWith returns the innermost node whose calls all come before its variables are read.
func evaluatedWith(info *types.Info, above []ast.Node) ast.Node {
	var unit ast.Node = &ast.BadExpr{}
	for _, n := range slices.Backward(above) {
		switch n := n.(type) {
		case *ast.AssignStmt, *ast.ReturnStmt, *ast.SendStmt, *ast.ValueSpec:
			return n
		case ast.Stmt, ast.Decl:
			return unit
		case *ast.BinaryExpr:
			if n.Op == token.LAND || n.Op == token.LOR {
				return unit
			}
		}
		if unit = n; isCall(info, n) {
			break
		}
	}
	return unit
}

// rootOf returns the variable that an expression starts from, and whether the way leads through a pointer, list or map.
func rootOf(info *types.Info, e ast.Expr) (root *types.Var, indirect bool) {
	for {
		switch x := ast.Unparen(e).(type) {
		case *ast.Ident:
			root, _ = info.ObjectOf(x).(*types.Var)
			return root, indirect
		case *ast.SelectorExpr:
			if selection := info.Selections[x]; selection != nil {
				e, indirect = x.X, indirect || selection.Indirect()
			} else {
				e = x.Sel
			}
		case *ast.IndexExpr:
			e, indirect = x.X, indirect || info.TypeOf(x.X) != nil && model.IsNilable(info.TypeOf(x.X))
		case *ast.StarExpr:
			e, indirect = x.X, true
		case *ast.UnaryExpr:
			e = x.X
		default:
			return nil, true
		}
	}
}

func isLocal(v *types.Var) bool { return v != nil && v.Kind() != types.PackageVar }

// isPrivate reports whether e is part of a local variable that no call can reach:
// its function neither takes its address nor shares it with a closure.
func (r *rewriter) isPrivate(e ast.Expr, above []ast.Node) bool {
	root, indirect := rootOf(r.info, e)
	private := !indirect && isLocal(root)
	ast.PreorderStack(above[1], nil, func(n ast.Node, stack []ast.Node) bool {
		var addressed ast.Expr
		switch n := n.(type) {
		case *ast.Ident:
			private = private && (r.info.Uses[n] != root || !slices.ContainsFunc(stack, func(outer ast.Node) bool {
				_, isFunc := outer.(*ast.FuncLit)
				return isFunc && root.Pos() < outer.Pos()
			}))
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				addressed = n.X
			}
		case *ast.SliceExpr:
			addressed = n.X
		case *ast.SelectorExpr:
			if method, ok := r.info.Uses[n.Sel].(*types.Func); ok && takesPointer(method) &&
				!model.IsPointer(r.info.TypeOf(n.X)) {
				addressed = n.X
			}
		}
		if other, indirect := rootOf(r.info, addressed); other == root && !indirect {
			private = false
		}
		return private
	})
	return private
}

func takesPointer(f *types.Func) bool {
	return f.Signature().Recv() != nil && model.IsPointer(f.Signature().Recv().Type())
}

// mayChange reports whether a call could write to what one of these expressions reads.
func (r *rewriter) mayChange(call *ast.CallExpr, reads []ast.Expr) bool {
	return r.writes(r.info, call, func(arg ast.Expr) bool {
		t, given := r.info.TypeOf(arg), strings.TrimLeft(types.ExprString(arg), "&")
		return types.IsInterface(t) || len(r.reached(t)) > 0 || slices.ContainsFunc(reads, func(read ast.Expr) bool {
			return strings.HasPrefix(strings.TrimLeft(types.ExprString(read), "(*"), given) ||
				types.Identical(model.Core(t), r.info.TypeOf(read))
		})
	})
}

// readOnly is the packages whose functions write to none of their arguments, fmt's Scan aside.
var readOnly = strings.Fields("bytes context errors fmt math path path/filepath reflect regexp strconv strings time " +
	"unicode k8s.io/utils/ptr k8s.io/utils/pointer")

// writes reports whether a call may write to memory that it did not make. Another
// module's function is taken to write only through those arguments that exposed accepts.
func (j *job) writes(info *types.Info, call *ast.CallExpr, exposed func(ast.Expr) bool) bool {
	if info.Types[call.Fun].IsType() {
		return false
	}
	args := call.Args
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Builtin:
		return slices.Contains([]string{"copy", "clear", "delete"}, callee.Name()) && exposed(args[0])
	case *types.Func:
		switch {
		case callee.Pkg() == nil: // an error's Error
			return false
		case j.owns(callee.Pkg().Path()):
			return j.bodyWrites(callee.Origin())
		case slices.Contains(readOnly, callee.Pkg().Path()) &&
			!strings.Contains(strings.ToLower(callee.Name()), "scan"):
			return false
		}
		if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && mayWriteToReceiver(callee) && exposed(sel.X) {
			return true
		}
		return slices.ContainsFunc(args, func(arg ast.Expr) bool {
			t := info.TypeOf(arg)
			_, isFunc := t.Underlying().(*types.Signature)
			inert := model.Is(t, "context", "Context") || t == types.Universe.Lookup("error").Type()
			return isFunc || !inert && (model.IsNilable(t) || types.IsInterface(t)) && exposed(arg)
		})
	}
	return true
}

func mayWriteToReceiver(method *types.Func) bool {
	if !takesPointer(method) {
		return false
	}
	if known := model.KnownType(model.Deref(method.Signature().Recv().Type())); known != nil {
		return !slices.Contains(known.Readers, method.Name())
	}
	return !strings.HasPrefix(method.Name(), "Get") && !strings.HasPrefix(method.Name(), "DeepCopy")
}

// bodyWrites is writes for one of the user's functions. One without a body, such as an interface's method, may.
func (j *job) bodyWrites(f *types.Func) bool {
	at := fieldIDAt(j.typed.Fset, f.Pos())
	if answer, known := j.writers[at]; known {
		return answer
	}
	j.writers[at] = false // for a call of itself
	i := slices.IndexFunc(j.files, func(file load.File) bool { return file.Name == at.file })
	var body *ast.BlockStmt
	for k := 0; i >= 0 && k < len(j.files[i].Decls); k++ {
		if decl, ok := j.files[i].Decls[k].(*ast.FuncDecl); ok && fieldIDAt(j.typed.Fset, decl.Name.Pos()) == at {
			body = decl.Body
		}
	}
	if body == nil || strings.HasPrefix(f.Name(), "DeepCopy") {
		j.writers[at] = f.Name() != "DeepCopy" && f.Name() != "DeepCopyObject"
		return j.writers[at]
	}
	info := j.files[i].Pkg.TypesInfo
	shared := func(target ast.Expr) bool {
		root, indirect := rootOf(info, target)
		return indirect || root != nil && !isLocal(root)
	}
	for n := range ast.Preorder(body) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			j.writers[at] = slices.ContainsFunc(n.Lhs, shared)
		case *ast.IncDecStmt:
			j.writers[at] = shared(n.X)
		case *ast.CallExpr:
			j.writers[at] = j.writes(info, n, func(ast.Expr) bool { return true })
		}
		if j.writers[at] {
			break
		}
	}
	return j.writers[at]
}

// keepTargets gives up the fields of "x.F, y = f()" unless x.F can be stored
// after y with the same result.
func (r *rewriter) keepTargets(stmt *ast.AssignStmt, targets map[int]*change) {
	for i, c := range targets {
		holder := ast.Unparen(stmt.Lhs[i]).(*ast.SelectorExpr).X
		moved := !r.isPure(holder)
		for k, other := range stmt.Lhs {
			for part := range ast.Preorder(holder) {
				part, ok := part.(ast.Expr)
				moved = moved || ok && targets[k] == nil && r.isVariable(part) && r.info.TypeOf(other) != nil &&
					(types.Identical(r.info.TypeOf(part), r.info.TypeOf(other)) ||
						len(r.held(r.info.TypeOf(other))) > 0)
			}
			// A target may itself choose another, as in l[s.N].M, s.N = f().
			moved = moved || targets[k] != nil && r.mentions(holder, targets[k])
		}
		if moved {
			r.leave(c, stmt,
				"this statement also decides which struct gets the value; assign the results to variables first")
		}
	}
}

func (r *rewriter) mentions(e ast.Expr, c *change) bool {
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok && r.changeOf(r.info.Uses[id]) == c {
			return true
		}
	}
	return false
}
