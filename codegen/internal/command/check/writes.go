package check

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// addWrites finds the writes that end a chain of getters, in the packages asked
// for and their tests. It reports whether those have any getter to call.
func (r *report) addWrites(api *model.API, cfg load.Config) (usesGetters bool, err error) {
	getters := getterNames(api)
	if len(getters) == 0 {
		return false, nil
	}
	// Types cost a second load, so only packages with a likely call get them.
	cfg.Patterns = nil
	for _, p := range api.Packages {
		if p.Asked && mayWrite(p, getters) {
			cfg.Patterns = append(cfg.Patterns, p.PkgPath)
		}
	}
	if len(cfg.Patterns) == 0 {
		return true, nil
	}
	found, err := vet.Writes(cfg)
	if err != nil {
		return true, err
	}
	if found.Diags.Failed() {
		r.Diags.Add(diag.Diagnostic{
			Severity: diag.Note, Message: "write-through-getter was not tried on code that does not compile; " +
				"nilsafe vet shows the errors",
		})
	}
	r.Findings, r.Accepted = append(r.Findings, found.Findings...), r.Accepted+found.Accepted
	return true, nil
}

// getterNames returns the getters that may give nil: gen's, wherever they are,
// and the hand-written ones of the API's own types.
func getterNames(api *model.API) map[string]bool {
	names := map[string]bool{}
	for _, pkg := range api.ByPath {
		// Neither the standard library nor Kubernetes has gen's output.
		if pkg.Module != nil && !strings.HasPrefix(pkg.PkgPath, "k8s.io/") {
			for _, file := range pkg.GoFiles {
				addGeneratedGetters(names, file)
			}
		}
	}
	for _, p := range api.Packages {
		for _, d := range p.Types {
			if s := api.Struct(d.Type()); s != nil {
				for _, f := range s.Fields {
					if model.IsNilable(f.Type()) && model.OwnMethod(d.Type(), "Get"+f.Name()) != nil {
						names["Get"+f.Name()] = true
					}
				}
			}
		}
	}
	return names
}

func addGeneratedGetters(names map[string]bool, path string) {
	if load.AuthorAt(path) != load.Gen {
		return
	}
	// The go command has just read it.
	file, _ := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && strings.HasPrefix(f.Name.Name, "Get") &&
			f.Type.Results.NumFields() == 1 {
			if result, named := f.Type.Results.List[0].Type.(*ast.Ident); !named ||
				types.Universe.Lookup(result.Name) == nil {
				names[f.Name.Name] = true
			}
		}
	}
}

// mayWrite reports whether an assignment, or a call of SetF, EnsureF or AppendF, has one of the getters in its target.
func mayWrite(p *model.Package, getters map[string]bool) (found bool) {
	files, dir := slices.Clone(p.Syntax), filepath.Dir(p.GoFiles[0])
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), "_test.go") {
			if file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil,
				parser.SkipObjectResolution); err == nil {
				files = append(files, file)
			}
		}
	}
	try := func(target ast.Expr) {
		for n := range ast.Preorder(target) {
			if sel, ok := n.(*ast.SelectorExpr); ok && getters[sel.Sel.Name] {
				found = true
			}
		}
	}
	for _, file := range files {
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.SelectorExpr:
				if slices.ContainsFunc([]string{"Set", "Ensure", "Append"}, func(verb string) bool {
					return strings.HasPrefix(n.Sel.Name, verb)
				}) {
					try(n.X)
				}
			case *ast.AssignStmt:
				for _, target := range n.Lhs {
					try(target)
				}
			case *ast.IncDecStmt:
				try(n.X)
			}
		}
	}
	return found
}
