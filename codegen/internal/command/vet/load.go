package vet

import (
	"bufio"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// A loader type-checks from source only the packages whose code matters: the user's,
// and those with API types. go/packages would take either all or just the matched ones.
type loader struct {
	Options
	fset  *token.FileSet
	diags *diag.List

	matched  []*packages.Package
	byPath   map[string]*packages.Package // without the variants for tests
	checked  map[*packages.Package]*types.Package
	exported map[string]*types.Package // what export data refers to
	markers  map[string]map[line]*apitype.Markers

	sources, reported []flow.Package
}

// A line is as much of a position as export data keeps.
type line struct {
	file   string
	number int
}

// list runs the go command. An error means that it could not say what the patterns match.
func list(opts Options, tests bool, diags *diag.List) (*loader, error) {
	mode := packages.NeedName | packages.NeedFiles | packages.NeedCompiledGoFiles | packages.NeedImports |
		packages.NeedDeps |
		packages.NeedModule | packages.NeedTypesSizes | packages.NeedForTest
	if !opts.NoCompile {
		mode |= packages.NeedExportFile
	}
	cfg := opts.Load
	matched, err := packages.Load(&packages.Config{Mode: mode, Tests: tests, Dir: cfg.Dir, Env: cfg.Env,
		BuildFlags: cfg.BuildFlags()}, cfg.Patterns...)
	if err != nil {
		return nil, err
	}
	if len(matched) == 0 {
		return nil, fmt.Errorf("%s %w", strings.Join(cfg.Patterns, " "), load.ErrNoPackages)
	}
	l := &loader{
		Options: opts, fset: token.NewFileSet(), diags: diags, byPath: map[string]*packages.Package{},
		checked:  map[*packages.Package]*types.Package{},
		exported: map[string]*types.Package{"unsafe": types.Unsafe}, markers: map[string]map[line]*apitype.Markers{},
	}
	for _, pkg := range matched {
		if pkg.Name == "" && len(pkg.GoFiles) == 0 && len(pkg.Errors) > 0 {
			return nil, errors.New(pkg.Errors[0].Msg)
		}
		if !tests || pkg.ForTest != "" && slices.ContainsFunc(pkg.GoFiles, isTest) {
			l.matched = append(l.matched, pkg)
		}
	}
	for pkg := range packages.Postorder(matched) {
		if pkg.ForTest == "" {
			l.byPath[pkg.PkgPath] = pkg
		}
	}
	return l, nil
}

func isTest(file string) bool { return strings.HasSuffix(file, "_test.go") }

func hasAccessors(pkg *packages.Package) bool {
	return slices.ContainsFunc(pkg.GoFiles, func(file string) bool { return filepath.Base(file) == load.AccessorsFile })
}

// needsCode reports whether a package's functions are to be read.
func (l *loader) needsCode(pkg *packages.Package) bool {
	if pkg.ForTest != "" || slices.Contains(l.matched, pkg) || pkg.Module != nil && pkg.Module.Main ||
		hasAccessors(pkg) {
		return true
	}
	for path := range pkg.Imports {
		if strings.HasPrefix(path, "k8s.io/client-go/") {
			return false
		}
	}
	return pkg.Imports[apitype.MetaV1] != nil && !apitype.IsBuiltIn(pkg.PkgPath)
}

// load type-checks the packages. If they do not compile, the diagnostics say why.
func (l *loader) load() {
	all := slices.Collect(packages.Postorder(l.matched))
	for _, pkg := range all {
		for _, fault := range pkg.Errors {
			l.addFault(fault)
		}
	}
	// In this order, export data never refers to a package that is checked later.
	for _, pkg := range all {
		if !l.diags.Failed() && l.needsCode(pkg) {
			l.typesOf(pkg)
		}
	}
}

// addFault splits what the compiler printed into its errors.
func (l *loader) addFault(fault packages.Error) {
	output, compiled := strings.CutPrefix(fault.Msg, "# ")
	if !compiled {
		l.diags.Add(diag.Diagnostic{Pos: diag.ParsePosition(fault.Pos), Message: fault.Msg})
		return
	}
	_, output, _ = strings.Cut(output, "\n")
	for text := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(output), "\n\t", "; "), "\n") {
		place, message, _ := strings.Cut(text, ": ")
		if pos := diag.ParsePosition(strings.TrimPrefix(place, "./")); pos.IsValid() {
			l.diags.Add(diag.Diagnostic{Pos: pos, Message: message})
		} else {
			l.diags.Add(diag.Diagnostic{Message: text})
		}
	}
}

func (l *loader) typesOf(pkg *packages.Package) *types.Package {
	if pkg.PkgPath == "unsafe" {
		return types.Unsafe
	}
	if l.checked[pkg] == nil && pkg.ExportFile != "" && !l.needsCode(pkg) {
		l.checked[pkg] = l.readExportData(pkg)
	}
	if l.checked[pkg] == nil {
		if l.checked[pkg] = l.check(pkg); pkg.ForTest == "" {
			l.exported[pkg.PkgPath] = l.checked[pkg]
		}
	}
	return l.checked[pkg]
}

// readExportData returns nil if it cannot, as when a newer Go wrote the data. The source serves then.
func (l *loader) readExportData(pkg *packages.Package) *types.Package {
	f, err := os.Open(pkg.ExportFile)
	if err != nil {
		return nil
	}
	defer f.Close()
	//nolint:staticcheck // go list gives only the compiler's archives
	data, err := gcexportdata.NewReader(bufio.NewReader(f))
	if err != nil {
		return nil
	}
	loaded, err := gcexportdata.Read(data, l.fset, l.exported, pkg.PkgPath)
	if err != nil {
		return nil
	}
	return loaded
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

func (l *loader) check(pkg *packages.Package) *types.Package {
	l.Progress.Stepf("reading %s", pkg.PkgPath)
	source, withCode, mode := flow.Package{}, l.needsCode(pkg), parser.SkipObjectResolution
	if withCode {
		mode |= parser.ParseComments
		source.Info = &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{},
			Uses:      map[*ast.Ident]types.Object{},
			Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{},
			Scopes:     map[ast.Node]*types.Scope{},
			Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
		}
	}
	for _, name := range pkg.CompiledGoFiles {
		file, err := parser.ParseFile(l.fset, name, nil, mode)
		if faults, ok := errors.AsType[scanner.ErrorList](err); ok {
			l.diags.Add(diag.Diagnostic{Pos: faults[0].Pos, Message: faults[0].Msg})
		} else if err != nil {
			l.diags.Add(diag.Diagnostic{Message: err.Error()})
		} else {
			if !withCode {
				load.KeepDeclarations(file)
			}
			source.Files = append(source.Files, file)
		}
	}
	cfg := types.Config{
		IgnoreFuncBodies: !withCode, Sizes: pkg.TypesSizes,
		Importer: importer(func(path string) (*types.Package, error) {
			if pkg.Imports[path] == nil {
				return nil, errors.New("the go command does not list it")
			}
			return l.typesOf(pkg.Imports[path]), nil
		}),
		Error: func(err error) {
			if fault, ok := errors.AsType[types.Error](err); ok && withCode {
				l.diags.Add(diag.Diagnostic{Pos: l.fset.Position(fault.Pos), Message: fault.Msg})
			}
		},
	}
	if pkg.Module != nil && pkg.Module.GoVersion != "" {
		cfg.GoVersion = "go" + pkg.Module.GoVersion
	}
	source.Types, _ = cfg.Check(pkg.PkgPath, l.fset, source.Files, source.Info) // Error has had the faults
	if withCode {
		l.sources = append(l.sources, source)
		l.noteMarkers(pkg.PkgPath, l.fset, source.Files)
	}
	if slices.Contains(l.matched, pkg) {
		l.reported = append(l.reported, source)
	}
	return source.Types
}

func lineOf(fset *token.FileSet, pos token.Pos) line {
	at := fset.Position(pos)
	return line{filepath.Base(at.Filename), at.Line}
}

func (l *loader) noteMarkers(path string, fset *token.FileSet, files []*ast.File) {
	l.markers[path] = map[line]*apitype.Markers{}
	for pos, m := range apitype.ReadMarkers(files) {
		l.markers[path][lineOf(fset, pos)] = m
	}
}

// markersOf reads the comments of a package that came from export data when they are first needed.
func (l *loader) markersOf(field *types.Var) *apitype.Markers {
	path := field.Pkg().Path()
	if pkg := l.byPath[path]; l.markers[path] == nil && pkg != nil {
		fset := token.NewFileSet()
		var files []*ast.File
		for _, name := range pkg.GoFiles {
			if author := load.AuthorAt(name); author == "" || !apitype.IsBuiltIn(path) {
				if file, err := parser.ParseFile(fset, name, nil,
					parser.ParseComments|parser.SkipObjectResolution); err == nil {
					files = append(files, file)
				}
			}
		}
		l.noteMarkers(path, fset, files)
	}
	return l.markers[path][lineOf(l.fset, field.Pos())]
}

// isUsers reports whether a package is in the user's own source tree, or in a module below theirs.
func (l *loader) isUsers(of *types.Package) bool {
	pkg := l.byPath[of.Path()]
	if pkg == nil || pkg.Module == nil {
		return false
	}
	return pkg.Module.Main || pkg.Module.Replace != nil && pkg.Module.Replace.Version == "" ||
		slices.ContainsFunc(l.matched, func(m *packages.Package) bool {
			return m.Module != nil && strings.HasPrefix(pkg.PkgPath, m.Module.Path+"/")
		})
}
