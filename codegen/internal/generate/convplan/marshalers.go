package convplan

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"
)

// encodeAlike reports whether two types surely write the same JSON for the same
// Go value: they share their marshalers, or one's are a copy of the other's.
func (pl *planner) encodeAlike(a, b types.Type) bool {
	for _, name := range []string{"MarshalJSON", "MarshalText"} {
		x, _, _ := types.LookupFieldOrMethod(a, true, nil, name)
		y, _, _ := types.LookupFieldOrMethod(b, true, nil, name)
		if x == y {
			continue
		}
		if x == nil || y == nil {
			return false
		}
		if text := pl.sourceOf(x); text == "" || text != pl.sourceOf(y) {
			return false
		}
	}
	return true
}

// sourceOf returns the text of a method, and of every declaration in its package
// that it may use, without comments. It returns "" if there is no source.
func (pl *planner) sourceOf(method types.Object) string {
	pkg := pl.api.ByPath[method.Pkg().Path()]
	if pkg == nil {
		return ""
	}
	byName := map[string][]ast.Node{}
	var queue []ast.Node
	receiver := ""
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			for _, name := range declaredNames(decl, method.Name()) {
				byName[name] = append(byName[name], decl)
			}
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Pos() == method.Pos() {
				queue, receiver = []ast.Node{f}, strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")
			}
		}
	}
	var text strings.Builder
	for ; len(queue) > 0; queue = queue[1:] {
		for n := range ast.Preorder(queue[0]) {
			switch n := n.(type) {
			case *ast.Ident:
				queue = append(queue, byName[n.Name]...)
				if delete(byName, n.Name); n.Name != receiver { // a copy may have another name
					text.WriteString(n.Name)
				}
			case *ast.BasicLit:
				text.WriteString(n.Value)
			case *ast.BinaryExpr, *ast.UnaryExpr:
				text.WriteString(types.ExprString(n.(ast.Expr)))
			case *ast.AssignStmt:
				text.WriteString(n.Tok.String())
			case *ast.IncDecStmt:
				text.WriteString(n.Tok.String())
			case *ast.Comment, *ast.CommentGroup:
				continue
			}
			fmt.Fprintf(&text, " %T ", n)
		}
	}
	return text.String()
}

// declaredNames returns what a declaration names, but for other types' methods of that name.
func declaredNames(decl ast.Decl, method string) (names []string) {
	if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Name != method {
		return []string{f.Name.Name}
	}
	if group, ok := decl.(*ast.GenDecl); ok {
		for _, spec := range group.Specs {
			if values, ok := spec.(*ast.ValueSpec); ok {
				for _, name := range values.Names {
					names = append(names, name.Name)
				}
			}
		}
	}
	return names
}
