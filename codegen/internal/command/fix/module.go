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

	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// module is the user's module and those that build with it, with their tests and function bodies.
type module struct {
	home   *packages.Module
	units  []*unit // home first
	typed  *load.Typed
	builds []load.Config // one for each unit, then those that bring in more files
	files  []load.File
	facts  *methodFacts

	broken []diag.Diagnostic // why it does not compile before the change
	unseen []token.Position  // mentions of a field's name in files that no build has
}

// unit is one Go module.
type unit struct {
	path, dir string
	deps      map[string]*packages.Module
	hasPkg    map[string]bool // by import path
}

// loadModule loads the modules, and again under the build tags of any other file that mentions one of the names.
func loadModule(home *packages.Module, cfg load.Config, names map[string]bool) (*module, error) {
	dirs := append([]string{home.Dir}, load.Dependents(home.Dir)...)
	m := &module{home: home, typed: load.NewTyped(dirs...), facts: newMethodFacts()}
	for _, dir := range dirs {
		cfg.Dir, cfg.Patterns = dir, []string{"./..."}
		pkgs, err := m.typed.Load(cfg)
		if err != nil {
			return nil, err
		}
		u := &unit{dir: dir, deps: map[string]*packages.Module{}, hasPkg: map[string]bool{}}
		for pkg := range packages.Postorder(pkgs) {
			if u.hasPkg[pkg.PkgPath] = true; pkg.Module != nil {
				u.deps[pkg.Module.Path] = pkg.Module
			}
		}
		if len(pkgs) == 0 || pkgs[0].Module == nil || u.deps[home.Path] == nil {
			continue
		}
		u.path = pkgs[0].Module.Path
		files := m.typed.Files(pkgs)
		m.facts.add(m.typed.Fset, files)
		m.units, m.builds, m.files, m.broken = append(m.units, u), append(m.builds, cfg), append(m.files, files...),
			append(m.broken, faultsOf(pkgs)...)
	}
	others := m.otherFiles(names)
	for _, other := range others {
		if !m.has(other.at.Filename) && !m.addBuild(other) {
			m.unseen = append(m.unseen, other.at)
		}
	}
	return m, nil
}

// unitOf returns the index of the innermost module that holds a file or folder.
func (m *module) unitOf(path string) (innermost int) {
	longest := 0
	for i, u := range m.units {
		if rel, err := filepath.Rel(u.dir, path); err == nil && filepath.IsLocal(rel) && len(u.dir) > longest {
			innermost, longest = i, len(u.dir)
		}
	}
	return innermost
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

func (m *module) otherFiles(names map[string]bool) (others []otherFile) {
	loaded := map[string]bool{}
	for _, f := range m.files {
		loaded[f.Name] = true
	}
	visit := func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == m.units[m.unitOf(path)].dir {
			return nil // the go command has complained of any folder that matters
		}
		if d.IsDir() && load.Skipped(d.Name()) {
			return filepath.SkipDir
		}
		if d.IsDir() || load.Skipped(d.Name()) || filepath.Ext(path) != ".go" || loaded[path] {
			return nil
		}
		loaded[path] = true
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
	}
	for _, u := range m.units {
		_ = filepath.WalkDir(u.dir, visit) // visit returns no error
	}
	return others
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
	cfg := m.builds[m.unitOf(other.at.Filename)]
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
	m.facts.add(m.typed.Fset, m.typed.Files(pkgs))
	m.builds = append(m.builds, cfg)
	return m.has(other.at.Filename)
}

// faultsAfter type-checks every build as it would be with these files. surprises
// are where it compiles, but new methods change what it does.
func (m *module) faultsAfter(out fileset.Set) (faults, surprises []diag.Diagnostic, err error) {
	facts := newMethodFacts()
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
			return nil, nil, err
		}
		faults = append(faults, faultsOf(pkgs)...)
		facts.add(m.typed.Fset, m.typed.Files(pkgs))
	}
	return faults, facts.changedSince(m.facts), nil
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

// ptr says where a module gets To and Deref, without a change to its go.mod.
// helper is the file to add for them, if it needs one.
func (u *unit) ptr() (importPath, helper string) {
	const usual = "k8s.io/utils/ptr"
	if u.hasPkg[usual] {
		return usual, ""
	}
	if utils := u.deps["k8s.io/utils"]; utils != nil && utils.Dir != "" {
		if _, err := os.Stat(filepath.Join(utils.Dir, "ptr")); err == nil {
			return usual, ""
		}
	}
	dir := "internal/ptr"
	if text, _ := os.ReadFile(filepath.Join(u.dir, dir, "ptr.go")); u.hasPkg[u.path+"/"+dir] &&
		string(text) != ptrSource {
		dir = "internal/nilsafe/ptr"
	}
	return u.path + "/" + dir, filepath.Join(u.dir, dir, "ptr.go")
}

// owns reports whether an import path is under that of one of the modules.
func (m *module) owns(pkgPath string) bool {
	return slices.ContainsFunc(m.units, func(u *unit) bool {
		rest, ok := strings.CutPrefix(pkgPath, u.path)
		return ok && (rest == "" || rest == "_test" || rest[0] == '/')
	})
}
