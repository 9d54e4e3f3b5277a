package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"
)

// Typed loads packages with their tests and function bodies, which
// controller-tools skips. It compiles nothing, so a cold build cache costs no
// time, and it parses each dependency once however often it loads.
type Typed struct {
	Fset *token.FileSet
	dirs []string
	deps sync.Map // of file name to *ast.File
}

// NewTyped returns a loader that reads function bodies only below these folders.
func NewTyped(dirs ...string) *Typed { return &Typed{Fset: token.NewFileSet(), dirs: dirs} }

// Load returns what the patterns match. Faults are in each package's Errors;
// those of dependencies mean nothing, since their bodies are gone.
func (t *Typed) Load(cfg Config) ([]*packages.Package, error) {
	pkgs, err := packages.Load(&packages.Config{
		Mode: packages.LoadAllSyntax | packages.NeedModule, Tests: true, Fset: t.Fset, ParseFile: t.parse,
		Dir: cfg.Dir, Env: cfg.Env, BuildFlags: cfg.BuildFlags(), Overlay: cfg.Overlay,
	}, cfg.Patterns...)
	// A test binary's main package is the go command's own.
	return slices.DeleteFunc(pkgs, func(p *packages.Package) bool {
		return p.Name == "main" && strings.HasSuffix(p.ID, ".test")
	}), err
}

func (t *Typed) parse(fset *token.FileSet, name string, text []byte) (*ast.File, error) {
	if slices.ContainsFunc(t.dirs, func(dir string) bool {
		rest, below := strings.CutPrefix(name, dir+string(filepath.Separator))
		return below && !strings.HasPrefix(rest, "vendor"+string(filepath.Separator))
	}) {
		return parser.ParseFile(fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
	}
	if file, ok := t.deps.Load(name); ok {
		return file.(*ast.File), nil
	}
	file, err := parser.ParseFile(fset, name, text, parser.SkipObjectResolution)
	if err != nil {
		return file, err
	}
	KeepDeclarations(file)
	t.deps.Store(name, file)
	return file, nil
}

// KeepDeclarations drops what no importer of a file can see: its functions' code, and the
// items of its tables, which take the type checker most of its time in the standard library.
func KeepDeclarations(file *ast.File) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			n.Body = nil
		case *ast.BlockStmt:
			n.List = nil
		case *ast.CompositeLit:
			if array, ok := n.Type.(*ast.ArrayType); ok {
				if _, counted := array.Len.(*ast.Ellipsis); counted {
					return true
				}
			}
			n.Elts = nil
		}
		return true
	})
}

// File is a source file and the package that it was type-checked in.
type File struct {
	*ast.File
	Name string
	Pkg  *packages.Package
}

// Files returns each file of the packages once, sorted. One that a package
// shares with its tests comes with the tests, whose scope is the larger.
func (t *Typed) Files(pkgs []*packages.Package) []File {
	var all []File
	for _, pkg := range pkgs {
		for _, file := range pkg.Syntax {
			all = append(all, File{file, t.Fset.File(file.FileStart).Name(), pkg})
		}
	}
	slices.SortStableFunc(all, func(a, b File) int {
		if a.Name == b.Name {
			return len(b.Pkg.Syntax) - len(a.Pkg.Syntax)
		}
		return strings.Compare(a.Name, b.Name)
	})
	return slices.CompactFunc(all, func(a, b File) bool { return a.Name == b.Name })
}
