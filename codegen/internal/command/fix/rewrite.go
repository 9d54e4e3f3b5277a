package fix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/lossiness"
)

// rewriter changes one file.
type rewriter struct {
	*job
	*source
	info *types.Info
	ptr  string // the import path of To and Deref
	// stack holds the nodes around the current one, the file first.
	stack []ast.Node
	// settled holds the selectors that a statement or literal has taken care of.
	settled map[ast.Expr]bool
	unnamed map[string][]*change // the changes in each struct type that has no name, by its spelling
}

// rewrite returns the hand-written files as the changes leave them. It may give
// up some changes, and then its result is of no use.
func (j *job) rewrite() (fileset.Set, error) {
	j.notes = nil
	out, unnamed := fileset.Set{}, j.unnamedStructs()
	for _, file := range j.files {
		if isGens(file) || isDeepCopy(file) {
			continue
		}
		ptr, helper := j.units[j.unitOf(file.Name)].ptr()
		r := &rewriter{
			ptr: ptr,
			job: j, source: &source{File: file, fset: j.typed.Fset, added: map[string]string{}},
			info: file.Pkg.TypesInfo, settled: map[ast.Expr]bool{}, unnamed: unnamed,
		}
		ast.PreorderStack(file.File, nil, r.visit)
		if len(r.edits) == 0 || ast.IsGenerated(file.File) {
			continue
		}
		var err error
		if out[file.Name], err = r.render(); err != nil {
			return nil, err
		}
		if helper != "" && r.added[ptr] != "" {
			out[helper] = []byte(ptrSource)
		}
	}
	return out, nil
}

func (r *rewriter) visit(n ast.Node, stack []ast.Node) bool {
	r.stack = stack
	r.findObstacles(n)
	if r.inDeepCopy() {
		r.keepDeep(n)
	}
	switch n := n.(type) {
	case *ast.Field:
		r.declaration(n)
	case *ast.AssignStmt:
		r.assignment(n)
	case *ast.IncDecStmt:
		r.update(n, n.X, func() string { return n.Tok.String()[:1] + " 1" })
	case *ast.KeyValueExpr:
		r.keyed(n)
	case *ast.SelectorExpr:
		r.selector(n)
	case *ast.BinaryExpr:
		r.noteZeroTest(n.X, n.Y)
		r.noteZeroTest(n.Y, n.X)
	case *ast.SwitchStmt:
		for _, clause := range n.Body.List {
			for _, value := range clause.(*ast.CaseClause).List {
				r.noteZeroTest(n.Tag, value)
			}
		}
	}
	return true
}

// changeOf returns what is to become of an object, or nil.
func (j *job) changeOf(obj types.Object) *change {
	if v, ok := obj.(*types.Var); ok && v.IsField() {
		if c := j.changes[fieldIDAt(j.typed.Fset, v.Pos())]; c != nil && c.left == "" {
			return c
		}
	}
	return nil
}

// selected returns the selector that e is, if it selects a field that is to change.
func (r *rewriter) selected(e ast.Expr) (*ast.SelectorExpr, *change) {
	if sel, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		if c := r.changeOf(r.info.Uses[sel.Sel]); c != nil {
			return sel, c
		}
	}
	return nil, nil
}

func (c *change) isPointer() bool { return c != nil && c.remedy == lossiness.Pointer }

func (r *rewriter) leave(c *change, at ast.Node, why string) {
	c.leave(r.fset.Position(at.Pos()), "%s", why)
}

// editable reports whether this file may be changed for the field's sake, and gives the field up if not.
func (r *rewriter) editable(c *change, at ast.Node) bool {
	if ast.IsGenerated(r.File.File) {
		r.leave(c, at, fmt.Sprintf("%s has it, and is another generator's; change the field by hand and run that "+
			"generator", filepath.Base(r.Name)))
	}
	return c.left == ""
}

func (r *rewriter) note(at ast.Node, format string, args ...any) {
	r.notes = append(r.notes, diag.Diagnostic{
		Pos: r.fset.Position(at.Pos()), Severity: diag.Note, Message: fmt.Sprintf(format, args...),
	})
}

// ptrCall returns the name of To or Deref at a node.
func (r *rewriter) ptrCall(name string, at ast.Node) string {
	return r.qualifier(r.ptr, "ptr", at.Pos()) + "." + name
}

// declaration changes a field's type and tag, and adds the marker that keeps its CRD as it is.
func (r *rewriter) declaration(field *ast.Field) {
	var c *change
	for n := range ast.Preorder(field) {
		if id, ok := n.(*ast.Ident); ok && (slices.Contains(field.Names, id) || field.Names == nil) &&
			r.changeOf(r.info.Defs[id]) != nil {
			if c = r.changeOf(r.info.Defs[id]); len(field.Names) > 1 {
				r.leave(c, id, "it shares its line and tag with another field; give it its own")
			}
		}
	}
	if c == nil || !r.editable(c, field) {
		return
	}
	r.replace(field, func() string {
		text := r.between(field.Pos(), field.Type.Pos())
		if c.isPointer() {
			text += "*"
		}
		text += r.quote(field.Type) + " " + c.retag(field.Tag)
		if marker := c.marker(); marker != "" {
			text = "// " + marker + "\n" + text
			if before := strings.TrimRight(r.original(r.FileStart, field.Pos()), " \t"); !strings.HasSuffix(before,
				"\n") {
				text = "\n" + text
			}
		}
		return text
	})
}

func (c *change) retag(lit *ast.BasicLit) string {
	parts := strings.Split(c.field.Tag, ",")
	options := slices.DeleteFunc(parts[1:], func(option string) bool {
		return option == "omitempty" || option == "omitzero"
	})
	omit := "omitempty"
	if c.remedy == lossiness.OmitZero {
		omit = "omitzero"
	}
	entry := "json:" + strconv.Quote(strings.Join(slices.Concat(parts[:1], options, []string{omit}), ","))
	var tag string
	if lit != nil {
		tag, _ = strconv.Unquote(lit.Value) // it has been parsed
	}
	if old := " json:" + strconv.Quote(c.field.Tag); strings.Contains(" "+tag, old) {
		tag = strings.Replace(" "+tag, old, " "+entry, 1)[1:]
	} else {
		tag = strings.TrimSpace(entry + " " + tag)
	}
	if !strconv.CanBackquote(tag) {
		return strconv.Quote(tag)
	}
	return "`" + tag + "`"
}

// marker returns what must now say whether the field is required: generators
// take omitempty for optional, and the older ones do not know omitzero.
func (c *change) marker() string {
	f := c.field
	switch {
	case f.Markers.Has("optional", "required", "k8s:optional", "k8s:required", "kubebuilder:validation:Optional",
		"kubebuilder:validation:Required"):
		return ""
	case c.required && (!f.OmitEmpty || c.remedy == lossiness.OmitZero):
		return "+required"
	case c.remedy == lossiness.OmitZero:
		return "+optional"
	}
	return ""
}

// inList reports whether the current statement stands among others, so that more may follow it.
func (r *rewriter) inList(stmt ast.Stmt) bool {
	switch parent := r.stack[len(r.stack)-1].(type) {
	case *ast.BlockStmt, *ast.CaseClause:
		return true
	case *ast.CommClause:
		return parent.Comm != stmt
	}
	return false
}

// replaceWithBlock puts several statements in the place of the current one.
func (r *rewriter) replaceWithBlock(stmt ast.Stmt, changes iter.Seq[*change], body func() string) {
	format := "func() {\n%s\n}()"
	if r.inList(stmt) {
		format = "{\n%s\n}"
	}
	for n := range ast.Preorder(stmt) {
		if id, ok := n.(*ast.Ident); ok && r.info.Uses[id] == types.Universe.Lookup("recover") && !r.inList(stmt) {
			for c := range changes {
				r.leave(c, id, "this statement would move into a function, where recover no longer stops a panic; "+
					"put it on a line of its own")
			}
		}
	}
	r.replace(stmt, func() string { return fmt.Sprintf(format, body()) })
}

// isPure reports whether evaluating e twice is the same as once.
func (r *rewriter) isPure(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		switch n := n.(type) {
		case *ast.CallExpr:
			if fun := r.info.Types[n.Fun]; !fun.IsType() && (!fun.IsBuiltin() || types.ExprString(n.Fun) != "len") {
				return false
			}
		case *ast.UnaryExpr:
			if n.Op == token.ARROW || n.Op == token.AND {
				return false
			}
		}
	}
	return true
}
