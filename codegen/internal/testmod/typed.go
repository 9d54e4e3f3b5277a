package testmod

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"runtime/debug"
	"strings"
	"testing"
)

// Tests load many packages and keep none, so collecting less often saves a good part of their time.
func init() { debug.SetGCPercent(400) }

// Typed is a package that was type-checked in memory.
type Typed struct {
	Fset  *token.FileSet
	Types *types.Package
	Files []*ast.File
	Info  *types.Info
}

const metaV1 = "k8s.io/apimachinery/pkg/apis/meta/v1"

// Check type-checks the declarations as package v1, without the go command. They can use a small
// stand-in for metav1, and ~ stands for a backquote.
func Check(t *testing.T, declarations string) *Typed {
	t.Helper()
	p := &Typed{Fset: token.NewFileSet()}
	p.check(t, metaV1, `package v1
		type TypeMeta struct{}
		type ObjectMeta struct{ Labels map[string]string ~json:"labels,omitempty"~ }`)
	p.check(t, Path+"/v1", "// +groupName=example.com\npackage v1\nimport metav1 \""+metaV1+"\"\n"+declarations)
	return p
}

func (p *Typed) check(t *testing.T, path, text string) {
	t.Helper()
	file, err := parser.ParseFile(p.Fset, "types.go", strings.ReplaceAll(text, "~", "`"), parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	p.Files, p.Info = []*ast.File{file}, &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{},
		Uses: map[*ast.Ident]types.Object{}, Implicits: map[ast.Node]types.Object{},
		Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
	}
	if p.Types, err = (&types.Config{Importer: p}).Check(path, p.Fset, p.Files, p.Info); err != nil {
		t.Fatal(err)
	}
}

// Import gives the package that was checked before.
func (p *Typed) Import(string) (*types.Package, error) { return p.Types, nil }

// Pool declares a kind whose spec has these fields.
func Pool(fields string) string {
	return `
		type Pool struct {
			metav1.TypeMeta   ~json:",inline"~
			metav1.ObjectMeta ~json:"metadata,omitempty"~
			Spec              Spec ~json:"spec"~
		}
		type Spec struct {` + "\n" + fields + "\n}\n"
}
