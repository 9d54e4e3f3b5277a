package model

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

// checkOwnEncoding refuses a struct whose schema is an object of its fields, while its own
// MarshalJSON shows no sign of writing one. The server would refuse all that it writes.
func (a *API) checkOwnEncoding(t types.Type) {
	d, m := a.Decl(t), OwnMethod(t, "MarshalJSON")
	if d == nil || m == nil || !a.Matched[d.Source.PkgPath] || a.KeepsAll(t) || d.Allows(finding.Respelled) {
		return
	}
	for _, file := range d.Source.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Pos() == m.Pos() &&
				!mentionsObject(d.Source.Types, fn.Body) {
				a.Diags.Errorf(d.Pos(), "%s has its own MarshalJSON, which may not write the object that its fields "+
					"describe; say what it writes, as in +kubebuilder:validation:Type=string, "+
					"or add +nilsafe:allow=%s "+
					"if it is that object", d.Name(), finding.Respelled)
			}
		}
	}
}

// mentionsObject reports whether code declares a type, names a struct or map type, or spells a brace.
func mentionsObject(pkg *types.Package, body *ast.BlockStmt) bool {
	return body == nil || slices.ContainsFunc(slices.Collect(ast.Preorder(body)), func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.TypeSpec, *ast.StructType, *ast.MapType:
			return true
		case *ast.BasicLit:
			return strings.Contains(n.Value, "{")
		case *ast.Ident:
			named, ok := pkg.Scope().Lookup(n.Name).(*types.TypeName)
			return ok && (underlyingIs[*types.Struct](named.Type()) || IsMap(named.Type()))
		}
		return false
	})
}
