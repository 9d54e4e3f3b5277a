// Package applyconfig fixes the output of applyconfiguration-gen, which tags
// every list and map omitempty and so cannot declare an empty one.
package applyconfig

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

const suffix = "ApplyConfiguration"

// Fix returns the new content of each file of apply configurations below dir.
func Fix(dir string) (fileset.Set, error) {
	out := fileset.Set{}
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		text, err := os.ReadFile(path)
		if author, _ := load.Preamble(text); err != nil || author == "" {
			return err
		}
		fixed, err := fixFile(path, text)
		if fixed != nil {
			out[path] = fixed
		}
		return err
	})
	return out, err
}

// edit replaces a range of bytes.
type edit struct {
	start, end token.Pos
	text       string
}

// fixFile returns nil for a file that declares no apply configuration.
func fixFile(path string, text []byte) ([]byte, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var edits []edit
	configures := false
	for _, decl := range file.Decls {
		if method, ok := decl.(*ast.FuncDecl); ok {
			edits = append(edits, fixMethod(method, fieldsOf(file, method))...)
			continue
		}
		for n := range ast.Preorder(decl) {
			if spec, ok := n.(*ast.TypeSpec); ok {
				configures = configures || strings.HasSuffix(spec.Name.Name, suffix)
				edits = append(edits, fixTags(fields(spec))...)
			}
		}
	}
	if !configures {
		return nil, nil
	}
	text = slices.Clone(text)
	for _, e := range slices.Backward(edits) {
		text = slices.Replace(text, fset.Position(e.start).Offset, fset.Position(e.end).Offset, []byte(e.text)...)
	}
	return format.Source(text)
}

// fields returns the named fields of an apply configuration.
func fields(spec *ast.TypeSpec) []*ast.Field {
	s, ok := spec.Type.(*ast.StructType)
	if !ok || !strings.HasSuffix(spec.Name.Name, suffix) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Fields.List), func(f *ast.Field) bool {
		return len(f.Names) != 1 || f.Tag == nil
	})
}

// fieldsOf returns the fields of a method's receiver.
func fieldsOf(file *ast.File, method *ast.FuncDecl) []*ast.Field {
	if method.Recv == nil {
		return nil
	}
	for n := range ast.Preorder(file) {
		if spec, ok := n.(*ast.TypeSpec); ok && "*"+spec.Name.Name == types.ExprString(method.Recv.List[0].Type) {
			return fields(spec)
		}
	}
	return nil
}

var omitEmpty = regexp.MustCompile(`(json:"[^",]*)(,omitzero)?,omitempty(,omitzero)?`)

// fixTags changes every field but the pointers, for which both options mean
// the same. The generator gives only lists and maps no pointer.
func fixTags(fields []*ast.Field) (edits []edit) {
	for _, f := range fields {
		if _, pointer := f.Type.(*ast.StarExpr); !pointer {
			edits = append(edits, edit{
				f.Tag.Pos(), f.Tag.End(), omitEmpty.ReplaceAllString(f.Tag.Value, "$1,omitzero"),
			})
		}
	}
	return edits
}

// fixMethod makes WithF declare F when it is given an empty list or map. Nil
// still declares nothing, so that passing on an unset field leaves it unset.
func fixMethod(method *ast.FuncDecl, fields []*ast.Field) []edit {
	i := slices.IndexFunc(fields, func(f *ast.Field) bool { return "With"+f.Names[0].Name == method.Name.Name })
	params := method.Type.Params.List
	if i < 0 || len(params) != 1 || len(params[0].Names) != 1 || len(method.Recv.List[0].Names) != 1 ||
		len(method.Body.List) == 0 {
		return nil
	}
	target, param := method.Recv.List[0].Names[0].Name+"."+fields[i].Names[0].Name, params[0].Names[0].Name
	condition := fmt.Sprintf("%s == nil && %s != nil", target, param)
	_, variadic := params[0].Type.(*ast.Ellipsis)
	_, pointer := fields[i].Type.(*ast.StarExpr)
	switch first := method.Body.List[0].(type) {
	case *ast.IfStmt:
		if types.ExprString(first.Cond) == fmt.Sprintf("%s == nil && len(%s) > 0", target, param) {
			return []edit{{first.Cond.Pos(), first.Cond.End(), condition}}
		}
	case *ast.RangeStmt:
		if variadic && !pointer {
			return []edit{
				{
					first.Pos(), first.Pos(),
					fmt.Sprintf("if %s {\n%s = %s{}\n}\n", condition, target, types.ExprString(fields[i].Type)),
				},
			}
		}
	}
	return nil
}
