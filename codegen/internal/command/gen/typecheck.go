package gen

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// typeCheck compiles the generated code beside the hand-written declarations.
// It reuses what is loaded. Packages that only generated code imports, such as
// slices, stay unknown, and the checker takes their uses on trust.
func typeCheck(api *model.API, code goCode) {
	if api.Diags.Failed() || len(code) == 0 {
		return
	}
	c := &checker{api: api, generated: map[string][]*ast.File{}, done: map[string]*types.Package{}}
	for pkg, byName := range code {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			// format.Source has parsed it before.
			file, _ := parser.ParseFile(api.Fset, filepath.Join(filepath.Dir(pkg.GoFiles[0]), name), byName[name],
				parser.SkipObjectResolution)
			c.generated[pkg.PkgPath] = append(c.generated[pkg.PkgPath], file)
		}
	}
	for _, pkg := range api.Packages {
		_, _ = c.Import(pkg.PkgPath) // faults go to the diagnostics
	}
}

type checker struct {
	api       *model.API
	generated map[string][]*ast.File
	done      map[string]*types.Package
}

var errUnknown = errors.New("not loaded")

// Import returns a package as it will be once the generated files are written.
func (c *checker) Import(path string) (*types.Package, error) {
	if pkg, ok := c.done[path]; ok {
		if pkg == nil {
			return nil, errUnknown
		}
		return pkg, nil
	}
	c.done[path] = nil
	loaded := c.api.ByPath[path]
	if loaded == nil || loaded.Types == nil || !loaded.Types.Complete() {
		return nil, errUnknown
	}
	// A package that uses one with new methods must see that one's new types.
	changed := len(c.generated[path]) > 0
	for imported, dep := range loaded.Imports {
		if pkg, err := c.Import(imported); err == nil && pkg != dep.Types {
			changed = true
		}
	}
	if !changed {
		c.done[path] = loaded.Types
		return loaded.Types, nil
	}
	config := types.Config{Importer: c, Sizes: loaded.TypesSizes, Error: func(err error) { c.report(path, err) }}
	c.done[path], _ = config.Check(path, c.api.Fset, append(withoutBodies(loaded.Syntax), c.generated[path]...), nil)
	return c.done[path], nil
}

func (c *checker) report(path string, err error) {
	var e types.Error
	if !errors.As(err, &e) || len(c.generated[path]) == 0 || strings.Contains(e.Msg, errUnknown.Error()) {
		return
	}
	for _, p := range c.api.Packages {
		if p.PkgPath != path || p.Hub == nil {
			continue
		}
		name := strings.TrimSuffix(strings.TrimPrefix(e.Msg, "name "), " not exported by package "+p.Hub.Name)
		if hidden := p.Hub.Package.Types.Scope().Lookup(name); hidden != nil {
			c.api.Diags.Errorf(hidden.Pos(), "the type %s is unexported, so %s cannot convert to it; export it", name,
				path)
			return
		}
	}
	if slices.ContainsFunc(c.generated[path], func(f *ast.File) bool {
		return f.FileStart <= e.Pos && e.Pos < f.FileEnd
	}) {
		c.api.Diags.Errorf(e.Pos, "the generated code would not compile: %s", strings.TrimSpace(e.Msg))
	}
}

// withoutBodies drops hand-written code that may call accessors of a field that
// has been renamed: fixing that is the user's next step.
func withoutBodies(files []*ast.File) []*ast.File {
	stripped := make([]*ast.File, len(files))
	for i, file := range files {
		stripped[i] = new(*file)
		stripped[i].Decls = slices.Clone(file.Decls)
		for j, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				stripped[i].Decls[j] = &ast.FuncDecl{Recv: f.Recv, Name: f.Name, Type: f.Type}
			}
		}
	}
	return stripped
}
