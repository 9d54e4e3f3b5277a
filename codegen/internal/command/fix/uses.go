package fix

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// selector rewrites x.F wherever no statement or literal has.
func (r *rewriter) selector(sel *ast.SelectorExpr) {
	_, c := r.selected(sel)
	if !c.isPointer() || !r.editable(c, sel) || r.settled[sel] {
		return
	}
	needsAddress, why := r.context(sel)
	if why != "" {
		r.leave(c, sel, why)
		return
	}
	r.keepOrder(c, sel, r.stack)
	r.replace(sel, func() string {
		if needsAddress {
			return fmt.Sprintf("%s(%s)", r.ptrCall("To", sel), r.read(sel, c))
		}
		return r.read(sel, c)
	})
}

// context says whether the current selector is read by a method that wants an
// address, or else why a copy of its value will not do.
func (r *rewriter) context(sel *ast.SelectorExpr) (needsAddress bool, obstacle string) {
	var e ast.Expr = sel
	for _, parent := range slices.Backward(r.stack) {
		switch p := parent.(type) {
		case *ast.ParenExpr:
			e = p
			continue
		case *ast.SelectorExpr:
			method, ok := r.info.Uses[p.Sel].(*types.Func)
			if !ok {
				e = p
				continue
			}
			if !model.IsPointer(method.Signature().Recv().Type()) {
				return false, ""
			}
			if known := model.KnownType(r.info.TypeOf(sel)); ast.Unparen(e) == sel && known != nil &&
				slices.Contains(known.Readers, method.Name()) {
				return true, ""
			}
			return false, "its method " + method.Name() + " takes its address here, and may write to it"
		case *ast.UnaryExpr:
			if p.Op == token.AND {
				return false, "its address is taken here, and an unset field has none; copy it to a variable first"
			}
		case *ast.AssignStmt:
			if slices.Contains(p.Lhs, e) {
				return false, "a part of it is assigned here; assign it whole"
			}
		case *ast.IncDecStmt:
			return false, "a part of it is assigned here; assign it whole"
		case *ast.RangeStmt:
			if p.X != e {
				return false, "a range clause assigns to it here; use a variable"
			}
		}
		break
	}
	return false, ""
}

// accessor reports whether gen gives the selector's struct that method for it.
func (r *rewriter) accessor(verb string, sel *ast.SelectorExpr) bool {
	x := r.info.Types[sel.X]
	t := types.Unalias(x.Type)
	if pointer, ok := t.(*types.Pointer); ok {
		t = types.Unalias(pointer.Elem())
	} else if !x.Addressable() {
		return false
	}
	named, ok := t.(*types.Named)
	return ok && r.accessors[named.Obj().Pkg().Path()+"."+named.Obj().Name()+"."+verb+sel.Sel.Name]
}

// field returns the selector as it stands, which is now the pointer.
func (r *rewriter) field(sel *ast.SelectorExpr) string {
	return r.between(sel.Pos(), sel.Sel.Pos()) + sel.Sel.Name
}

// read gives the field's value, and zero if it is unset, as before. A getter would give the default.
func (r *rewriter) read(sel *ast.SelectorExpr, c *change) string {
	if c.field.Unset() == nil && r.accessor("Get", sel) {
		return r.between(sel.Pos(), sel.Sel.Pos()) + "Get" + sel.Sel.Name + "()"
	}
	return r.deref(r.field(sel), sel, c)
}

func (r *rewriter) deref(pointer string, sel *ast.SelectorExpr, c *change) string {
	t := r.info.Uses[sel.Sel].Type()
	zero := "0"
	switch basic, ok := t.Underlying().(*types.Basic); {
	case !ok:
		zero = r.typeName(t, c, sel) + "{}"
	case basic.Info()&types.IsBoolean != 0:
		zero = "false"
	case basic.Info()&types.IsString != 0:
		zero = `""`
	}
	return fmt.Sprintf("%s(%s, %s)", r.ptrCall("Deref", sel), pointer, zero)
}

func (r *rewriter) typeName(t types.Type, c *change, at ast.Node) string {
	if !r.canSpell(t) {
		r.leave(c, at, "this package may not name its type, which a pointer to it needs here")
	}
	return r.spell(t, at.Pos())
}

// store returns the statement that sets the field. It never writes through the
// old pointer, which a copy of the struct may share.
func (r *rewriter) store(sel *ast.SelectorExpr, value string, pointer func() string) string {
	if r.accessor("Set", sel) {
		return fmt.Sprintf("%sSet%s(%s)", r.between(sel.Pos(), sel.Sel.Pos()), sel.Sel.Name, value)
	}
	return r.field(sel) + " = " + pointer()
}

// pointerTo returns a pointer to the value of e, which was assigned to a t.
func (r *rewriter) pointerTo(e ast.Expr, t types.Type, c *change) string {
	to := r.ptrCall("To", e)
	// Only on its own does an expression show whether it is untyped.
	alone := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	if err := types.CheckExpr(r.fset, r.Pkg.Types, e.Pos(), e, alone); err != nil ||
		!types.Identical(types.Default(alone.TypeOf(e)), t) {
		to += "[" + r.typeName(t, c, e) + "]"
	}
	return to + "(" + r.quote(e) + ")"
}

// copied returns e if it is another field that becomes a pointer to a t. Such a
// copy must keep unset as unset.
func (r *rewriter) copied(e ast.Expr, t types.Type) *ast.SelectorExpr {
	if sel, c := r.selected(e); c.isPointer() && types.Identical(r.info.TypeOf(sel), t) {
		r.settled[sel] = true
		return sel
	}
	return nil
}

// value returns what to put into the field in place of e, where only an expression will do.
func (r *rewriter) value(e ast.Expr, t types.Type, c *change) func() string {
	from := r.copied(e, t)
	switch {
	case from == nil:
		r.noteZero(e, e, c)
		return func() string { return r.pointerTo(e, t, c) }
	case !r.inDeepCopy():
		r.note(e, "%s now shares a pointer with %s, so that unset stays unset; do not write through it", c.name,
			types.ExprString(e))
		return func() string { return r.quote(e) }
	}
	return func() string {
		return fmt.Sprintf("func(p *%s) *%[1]s {\nif p == nil {\nreturn nil\n}\nreturn %s(*p)\n}(%s)",
			r.typeName(t, c, e), r.ptrCall("To", e), r.quote(e))
	}
}

func (r *rewriter) keyed(kv *ast.KeyValueExpr) {
	key, ok := kv.Key.(*ast.Ident)
	if !ok {
		return
	}
	switch c := r.changeOf(r.info.Uses[key]); {
	case c == nil:
	case !c.isPointer():
		r.noteZero(kv, kv.Value, c)
	case r.editable(c, kv):
		r.keepOrder(c, kv.Value, r.stack)
		value := r.value(kv.Value, r.info.Uses[key].Type(), c)
		r.replace(kv, func() string { return r.between(kv.Pos(), kv.Value.Pos()) + value() })
	}
}

func (r *rewriter) assignment(stmt *ast.AssignStmt) {
	if stmt.Tok != token.ASSIGN && stmt.Tok != token.DEFINE {
		r.update(stmt, stmt.Lhs[0], func() string {
			operand := r.quote(stmt.Rhs[0])
			if _, ok := stmt.Rhs[0].(*ast.BinaryExpr); ok {
				operand = "(" + operand + ")"
			}
			return strings.TrimSuffix(stmt.Tok.String(), "=") + " " + operand
		})
		return
	}
	targets := map[int]*change{}
	for i, lhs := range stmt.Lhs {
		switch sel, c := r.selected(lhs); {
		case c == nil:
		case !c.isPointer():
			r.noteZero(lhs, stmt.Rhs[min(i, len(stmt.Rhs)-1)], c)
		default:
			if clause, ok := r.stack[len(r.stack)-1].(*ast.CommClause); ok && clause.Comm == stmt {
				r.leave(c, lhs, "a select case assigns to it here; use a variable")
			}
			r.settled[sel], targets[i] = true, c
		}
	}
	switch {
	case len(targets) == 0:
	case len(stmt.Lhs) > len(stmt.Rhs):
		r.assignResults(stmt, targets)
	case len(stmt.Lhs) > 1:
		r.assignEach(stmt, targets)
	default:
		r.assignOne(stmt, targets)
	}
}

func (r *rewriter) assignOne(stmt *ast.AssignStmt, targets map[int]*change) {
	sel, c := ast.Unparen(stmt.Lhs[0]).(*ast.SelectorExpr), targets[0]
	t, rhs := r.info.TypeOf(sel), stmt.Rhs[0]
	switch {
	case r.copied(rhs, t) == nil:
		r.noteZero(stmt, rhs, c)
		r.replace(stmt, func() string {
			return r.store(sel, r.quote(rhs), func() string { return r.pointerTo(rhs, t, c) })
		})
	case r.inList(stmt) && r.isPure(sel):
		r.replace(stmt, func() string {
			return r.field(sel) + " = " + r.quote(rhs) + "\n" + r.unshare(r.field(sel), stmt)
		})
	default:
		r.assignEach(stmt, targets)
	}
}

// assignEach rewrites a, x.F = b, v.
func (r *rewriter) assignEach(stmt *ast.AssignStmt, targets map[int]*change) {
	values := map[int]func() string{}
	for i, c := range targets {
		r.keepOrder(c, stmt.Rhs[i], append(slices.Clip(r.stack), stmt))
		values[i] = r.value(stmt.Rhs[i], r.info.TypeOf(stmt.Lhs[i]), c)
	}
	r.replace(stmt, func() string {
		text, from := "", stmt.Pos()
		for i, rhs := range stmt.Rhs {
			if values[i] != nil {
				text, from = text+r.between(from, rhs.Pos())+values[i](), rhs.End()
			}
		}
		return text + r.between(from, stmt.End())
	})
}

// assignResults rewrites x.F, err = f().
func (r *rewriter) assignResults(stmt *ast.AssignStmt, targets map[int]*change) {
	for i, c := range targets {
		r.noteZero(stmt.Lhs[i], nil, c)
	}
	r.keepTargets(stmt, targets)
	r.replaceWithBlock(stmt, maps.Values(targets), func() string {
		var before, left, after []string
		for i, lhs := range stmt.Lhs {
			if targets[i] == nil {
				left = append(left, r.quote(lhs))
				continue
			}
			sel := ast.Unparen(lhs).(*ast.SelectorExpr)
			name := r.fresh("new" + sel.Sel.Name + strings.Repeat("_", len(before)))
			before = append(before, "var "+name+" "+r.typeName(r.info.TypeOf(sel), targets[i], sel))
			left, after = append(left, name), append(after, r.store(sel, name, func() string { return "&" + name }))
		}
		return strings.Join(
			slices.Concat(before, []string{strings.Join(left, ", ") + " = " + r.quote(stmt.Rhs[0])}, after), "\n")
	})
}

// update rewrites x.F++ and x.F += v. operation gives "+ 1" or "+ v".
func (r *rewriter) update(stmt ast.Stmt, lhs ast.Expr, operation func() string) {
	sel, c := r.selected(lhs)
	if !c.isPointer() {
		return
	}
	r.settled[sel] = true
	r.noteZero(stmt, nil, c)
	r.keepOrder(c, sel, append(slices.Clip(r.stack), stmt))
	if r.isPure(sel) {
		r.replace(stmt, func() string {
			value := r.read(sel, c) + " " + operation()
			return r.store(sel, value, func() string { return r.ptrCall("To", sel) + "(" + value + ")" })
		})
		return
	}
	r.replaceWithBlock(stmt, slices.Values([]*change{c}), func() string {
		name := r.fresh("field")
		return fmt.Sprintf("%s := &%s\n*%[1]s = %[3]s(%s %s)", name, r.field(sel), r.ptrCall("To", sel),
			r.deref("*"+name, sel, c), operation())
	})
}

// noteZero lists an assignment unless its value, which may be nil, is known not to be a zero.
func (r *rewriter) noteZero(at ast.Node, value ast.Expr, c *change) {
	if !c.field.OmitsZero() || !c.isPointer() && !model.IsSlice(c.field.Type()) && !model.IsMap(c.field.Type()) {
		return
	}
	tv, sends := r.info.Types[value], "may now send"
	switch e := ast.Unparen(value).(type) {
	case *ast.CompositeLit:
		if !c.isPointer() && len(e.Elts) > 0 {
			return
		}
	case *ast.CallExpr:
		if r.info.Types[e.Fun].IsBuiltin() && types.ExprString(e.Fun) == "append" && len(e.Args) > 1 &&
			!e.Ellipsis.IsValid() {
			return
		}
	}
	if _, source := r.selected(value); tv.IsNil() || source != nil && !c.isPointer() ||
		tv.Value != nil && !isZero(tv.Value) {
		return
	} else if tv.Value != nil {
		sends = "now sends"
	}
	what := "a zero"
	if !c.isPointer() {
		what = "an empty value"
	}
	r.note(at, "this %s %s for %s, which used to be left out; if it meant unset, store nil", sends, what, c.name)
}

func isZero(v constant.Value) bool {
	switch v.Kind() {
	case constant.Bool:
		return !constant.BoolVal(v)
	case constant.String:
		return constant.StringVal(v) == ""
	}
	return constant.Sign(v) == 0
}

// noteZeroTest lists a comparison of a field, or of its length, with zero.
func (r *rewriter) noteZeroTest(operand, other ast.Expr) {
	if call, ok := ast.Unparen(operand).(*ast.CallExpr); ok && types.ExprString(call.Fun) == "len" &&
		len(call.Args) == 1 {
		operand = call.Args[0]
	}
	if v := r.info.Types[other].Value; v != nil && isZero(v) {
		if sel, c := r.selected(operand); c != nil {
			r.note(sel, "this still takes an unset %s for zero; if it meant unset, compare the field with nil", c.name)
		}
	}
}
