package crdgen

import (
	"cmp"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/types"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// Check fills in the Syntax and Types of a package, and of those that its types refer to.
func (p *Program) Check(pkg *packages.Package) {
	p.parseReferred(pkg)
	p.parser.Checker.Check(p.loaded[pkg])
}

// Parse fills in a package's Syntax, and returns the first syntax error of each
// file. controller-tools would read the overlay's files from disk, and spend
// time on the comments of the standard library and on resolving names.
func (p *Program) Parse(pkg *packages.Package) (faults []diag.Diagnostic) {
	if pkg.Syntax != nil {
		return nil
	}
	mode := parser.SkipObjectResolution
	if pkg.Module != nil {
		mode |= parser.ParseComments
	}
	files, errs := make([]*ast.File, len(pkg.CompiledGoFiles)), make([]error, len(pkg.CompiledGoFiles))
	var parsers sync.WaitGroup
	for i, name := range pkg.CompiledGoFiles {
		parsers.Go(func() {
			text := p.overlay[name]
			if text == nil {
				text, _ = os.ReadFile(name) // the go command has just read it
			}
			files[i], errs[i] = parser.ParseFile(p.Fset, name, text, mode)
			if errs[i] == nil && !slices.Contains(p.Roots, pkg) {
				load.KeepDeclarations(files[i])
			}
		})
	}
	parsers.Wait()
	for _, err := range errs {
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			faults = append(faults, diag.Diagnostic{Pos: list[0].Pos, Message: list[0].Msg})
		}
	}
	pkg.Syntax = files
	return faults
}

// parseReferred parses a package and all that its type declarations name, before controller-tools does.
func (p *Program) parseReferred(pkg *packages.Package) {
	if p.referred[pkg] {
		return
	}
	p.referred[pkg] = true
	p.Parse(pkg)
	loader.EachType(p.loaded[pkg], func(file *ast.File, _ *ast.GenDecl, spec *ast.TypeSpec) {
		ast.Inspect(spec, func(n ast.Node) bool {
			if name, ok := n.(*ast.SelectorExpr); ok {
				if imported := ImportedAs(pkg, file, types.ExprString(name.X)); imported != nil {
					p.parseReferred(imported)
				}
			}
			return holdsData(n)
		})
	})
}

// holdsData keeps the type checker out of the packages that only interfaces and functions name.
func holdsData(n ast.Node) bool {
	switch n.(type) {
	case *ast.InterfaceType, *ast.FuncType:
		return false
	}
	return true
}

// ImportedAs returns the package that one of pkg's files knows by that name, or nil.
func ImportedAs(pkg *packages.Package, file *ast.File, name string) *packages.Package {
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		if imported := pkg.Imports[path]; imported != nil &&
			name == cmp.Or(spec.Name, ast.NewIdent(imported.Name)).Name {
			return imported
		}
	}
	return nil
}
