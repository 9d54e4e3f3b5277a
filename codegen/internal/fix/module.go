package fix

import (
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/load"
)

// module is the user's module, with its tests and function bodies.
type module struct {
	home   *packages.Module
	typed  *load.Typed
	builds []load.Config // the usual one, then those that bring in more files
	pkgs   []*packages.Package
	files  []load.File
	deps   map[string]*packages.Module
	hasPkg map[string]bool // by import path

	broken []diag.Diagnostic // why it does not compile before the change
	unseen []token.Position  // mentions of a field's name in files that no build has
}

// loadModule loads the module, and again under the build tags of any other file that mentions one of the names.
func loadModule(home *packages.Module, cfg load.Config, names map[string]bool) (*module, error) {
	cfg.Dir, cfg.Patterns = home.Dir, []string{"./..."}
	m := &module{home: home, typed: load.NewTyped(home.Dir), builds: []load.Config{cfg}, deps: map[string]*packages.Module{}, hasPkg: map[string]bool{}}
	var err error
	if m.pkgs, err = m.typed.Load(cfg); err != nil {
		return nil, err
	}
	m.files, m.broken = m.typed.Files(m.pkgs), faultsOf(m.pkgs)
	for pkg := range packages.Postorder(m.pkgs) {
		if m.hasPkg[pkg.PkgPath] = true; pkg.Module != nil {
			m.deps[pkg.Module.Path] = pkg.Module
		}
	}
	others, err := m.otherFiles(names)
	for _, other := range others {
		if !m.has(other.at.Filename) && !m.addBuild(other) {
			m.unseen = append(m.unseen, other.at)
		}
	}
	return m, err
}

func (m *module) has(name string) bool {
	return slices.ContainsFunc(m.files, func(f load.File) bool { return f.Name == name })
}

func faultsOf(pkgs []*packages.Package) []diag.Diagnostic {
	var faults diag.List
	for _, pkg := range pkgs {
		for _, e := range pkg.Errors {
			faults.Add(diag.Diagnostic{Pos: diag.ParsePosition(e.Pos), Message: e.Msg})
		}
	}
	return faults.Sorted()
}

// otherFile is a Go file that the usual build lacks.
type otherFile struct {
	at   token.Position // its first mention of a field's name
	tags []string       // that would bring it in
}

var systems = []string{"windows", "darwin", "linux", "freebsd"}

func (m *module) otherFiles(names map[string]bool) (others []otherFile, err error) {
	loaded := map[string]bool{}
	for _, f := range m.files {
		loaded[f.Name] = true
	}
	err = filepath.WalkDir(m.home.Dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == m.home.Dir {
			return nil // the go command has complained of any folder that matters
		}
		hidden := strings.ContainsAny(d.Name()[:1], "._")
		if d.IsDir() && (hidden || d.Name() == "vendor" || d.Name() == "testdata") {
			return filepath.SkipDir
		}
		if d.IsDir() || hidden || filepath.Ext(path) != ".go" || loaded[path] {
			return nil
		}
		fset := token.NewFileSet()
		file, err := parser.ParseFile(fset, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil
		}
		for n := range ast.Preorder(file) {
			if id, ok := n.(*ast.Ident); ok && names[id.Name] {
				others = append(others, otherFile{fset.Position(id.Pos()), wantedTags(path, file)})
				break
			}
		}
		return nil
	})
	return others, err
}

// wantedTags returns the tags that a file's name and constraint ask for.
func wantedTags(path string, file *ast.File) (tags []string) {
	var collect func(constraint.Expr)
	collect = func(e constraint.Expr) {
		switch e := e.(type) {
		case *constraint.TagExpr:
			tags = append(tags, e.Tag)
		case *constraint.AndExpr:
			collect(e.X)
			collect(e.Y)
		case *constraint.OrExpr:
			collect(e.X)
		}
	}
	for _, group := range file.Comments {
		for _, c := range group.List {
			if e, err := constraint.Parse(c.Text); err == nil && c.Pos() < file.Package {
				collect(e)
			}
		}
	}
	for _, system := range systems {
		if strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(path, ".go"), "_test"), "_"+system) {
			tags = append(tags, system)
		}
	}
	return tags
}

// addBuild loads a file's package as its constraints ask, and reports whether that worked.
func (m *module) addBuild(other otherFile) bool {
	if len(other.tags) == 0 || slices.Contains(other.tags, "ignore") {
		return false
	}
	cfg := m.builds[0]
	cfg.Patterns = []string{filepath.Dir(other.at.Filename)}
	for _, tag := range other.tags {
		if slices.Contains(systems, tag) {
			cfg.Env = append(os.Environ(), "GOOS="+tag)
		} else {
			cfg.Tags += "," + tag
		}
	}
	pkgs, err := m.typed.Load(cfg)
	if err != nil || len(faultsOf(pkgs)) > 0 {
		return false
	}
	for _, f := range m.typed.Files(pkgs) {
		if !m.has(f.Name) {
			m.files = append(m.files, f)
		}
	}
	m.builds = append(m.builds, cfg)
	return m.has(other.at.Filename)
}

// faultsAfter type-checks every build as it would be with these files.
func (m *module) faultsAfter(out fileset.Set) (faults []diag.Diagnostic, err error) {
	overlay := maps.Clone(out)
	for name, text := range out {
		if text == nil {
			overlay[name] = []byte(load.Ignored)
		}
	}
	for _, cfg := range m.builds {
		cfg.Overlay = overlay
		pkgs, err := m.typed.Load(cfg)
		if err != nil {
			return nil, err
		}
		faults = append(faults, faultsOf(pkgs)...)
	}
	return faults, nil
}

const ptrSource = `// Package ptr makes and reads pointers. It stands in for k8s.io/utils/ptr,
// which this module's version of k8s.io/utils lacks.
package ptr

// To returns a pointer to a copy of v.
func To[T any](v T) *T { return &v }

// Deref returns what p points to, or def if p is nil.
func Deref[T any](p *T, def T) T {
	if p == nil {
		return def
	}
	return *p
}
`

// choosePtr settles where To and Deref come from, without a change to go.mod.
// It returns the file to add for them, if the module needs one.
func (j *job) choosePtr() (helper string) {
	j.ptr = "k8s.io/utils/ptr"
	if j.hasPkg[j.ptr] {
		return ""
	}
	if utils := j.deps["k8s.io/utils"]; utils != nil && utils.Dir != "" {
		if _, err := os.Stat(filepath.Join(utils.Dir, "ptr")); err == nil {
			return ""
		}
	}
	dir := "internal/ptr"
	if text, _ := os.ReadFile(filepath.Join(j.home.Dir, dir, "ptr.go")); j.hasPkg[j.home.Path+"/"+dir] && string(text) != ptrSource {
		dir = "internal/nilsafe/ptr"
	}
	j.ptr = j.home.Path + "/" + dir
	return filepath.Join(j.home.Dir, dir, "ptr.go")
}

// owns reports whether an import path is under the module's.
func (m *module) owns(pkgPath string) bool {
	rest, ok := strings.CutPrefix(pkgPath, m.home.Path)
	return ok && (rest == "" || rest == "_test" || rest[0] == '/')
}
