package fix

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/gen"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// isGens reports whether gen wrote the file.
func isGens(f load.File) bool { return load.AuthorOf(f.File) == load.Gen }

// isDeepCopy reports whether the file is another generator's, and holds deep copies alone.
func isDeepCopy(f load.File) bool {
	return ast.IsGenerated(f.File) && !isGens(f) && len(deepCopies(f)) > 0 &&
		!slices.ContainsFunc(f.Decls, func(decl ast.Decl) bool {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				return fn.Recv == nil || !strings.HasPrefix(fn.Name.Name, "DeepCopy")
			}
			other, ok := decl.(*ast.GenDecl)
			return !ok || other.Tok != token.IMPORT
		})
}

// methods returns a file's methods whose names have the prefix, as Type.Method.
func methods(file *ast.File, prefix string) (all []string) {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv.NumFields() == 1 && strings.HasPrefix(fn.Name.Name, prefix) {
			all = append(all, strings.TrimPrefix(types.ExprString(fn.Recv.List[0].Type), "*")+"."+fn.Name.Name)
		}
	}
	return all
}

func deepCopies(f load.File) []string { return methods(f.File, "DeepCopy") }

// methodsIn returns all methods in gen's output, which may be empty.
func methodsIn(text []byte) []string {
	file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	return methods(file, "")
}

// generated is a package whose generated files the change may concern.
type generated struct {
	path, dir string
	usesGen   bool       // it has gen's output
	deepCopy  *load.File // another generator's
	declares  bool       // it declares a field that becomes a pointer, or a kind that has one
	reaches   bool       // one of its types leads to such a field
	scope     *types.Scope
	toCopy    []string // the deep copy methods, as Type.Method, for controller-tools to make
}

func (j *job) generatedPackages() (all []*generated) {
	byDir := map[string]*generated{}
	for _, f := range j.files {
		if strings.HasSuffix(f.Name, "_test.go") {
			continue
		}
		dir := filepath.Dir(f.Name)
		if byDir[dir] == nil {
			p := &generated{path: f.Pkg.PkgPath, dir: dir, scope: f.Pkg.Types.Scope()}
			p.reaches = slices.ContainsFunc(p.scope.Names(), func(name string) bool {
				t, ok := p.scope.Lookup(name).(*types.TypeName)
				return ok && len(j.reached(t.Type())) > 0
			})
			p.declares = p.reaches && slices.Contains(j.kinds, p.path)
			byDir[dir], all = p, append(all, p)
		}
		if isGens(f) {
			byDir[dir].usesGen = true
		} else if isDeepCopy(f) {
			byDir[dir].deepCopy = &f
		}
	}
	for at, c := range j.changes {
		if p := byDir[filepath.Dir(at.file)]; p != nil && c.left == "" && c.isPointer() {
			p.declares = true
		}
	}
	return all
}

// generation is the generated files for the changed types.
type generation struct {
	files     fileset.Set
	accessors map[string]bool
	adopted   bool // a package has gen's output for the first time
	notes     []diag.Diagnostic
	faults    []diag.Diagnostic
}

func (g *generation) note(p *generated, format string, args ...any) {
	g.notes = append(g.notes, diag.Diagnostic{
		Pos: token.Position{Filename: p.dir}, Severity: diag.Note, Message: fmt.Sprintf(format, args...),
	})
}

// regenerate runs gen where it has run before and, to adopt it, where the
// changed fields are. Other deep copies are made again by controller-tools.
func (j *job) regenerate(draft fileset.Set, adopt bool) (*generation, error) {
	g := &generation{files: fileset.Set{}, accessors: map[string]bool{}}
	all := j.generatedPackages()
	for i := range j.units {
		// Each module sees what has been generated for those before it.
		cfg := j.builds[i]
		cfg.Overlay = maps.Clone(draft)
		maps.Copy(cfg.Overlay, g.files)
		maps.DeleteFunc(cfg.Overlay, func(_ string, text []byte) bool { return text == nil })
		own := slices.DeleteFunc(slices.Clone(all), func(p *generated) bool {
			return j.unitOf(p.dir) != i || i > 0 && !p.reaches
		})
		if err := j.regenerateModule(g, cfg, own, adopt); err != nil || len(g.faults) > 0 {
			return g, err
		}
	}
	return g, nil
}

func (j *job) regenerateModule(g *generation, cfg load.Config, all []*generated, adopt bool) error {
	forGen := slices.DeleteFunc(slices.Clone(all), func(p *generated) bool {
		inTheWay := p.deepCopy != nil && filepath.Base(p.deepCopy.Name) != load.DeepCopyFile
		return !p.usesGen && (!adopt || !p.declares || inTheWay)
	})
	for len(forGen) > 0 {
		out, faults, err := runGen(cfg, forGen)
		if err != nil {
			return err
		}
		if unfit := g.unfit(forGen, out, faults); len(unfit) > 0 {
			forGen = slices.DeleteFunc(forGen, func(p *generated) bool { return slices.Contains(unfit, p) })
			continue
		}
		g.faults = faults
		g.take(forGen, out)
		break
	}
	rest := slices.DeleteFunc(all, func(p *generated) bool {
		return hasKey(g.files, filepath.Join(p.dir, load.DeepCopyFile)) || p.usesGen
	})
	if rest = j.needCopies(rest); len(rest) > 0 && len(g.faults) == 0 {
		maps.Copy(cfg.Overlay, g.files)
		return g.copyAsControllerGen(cfg, rest)
	}
	return nil
}

func runGen(cfg load.Config, pkgs []*generated) (fileset.Set, []diag.Diagnostic, error) {
	cfg.Patterns = nil
	for _, p := range pkgs {
		cfg.Patterns = append(cfg.Patterns, p.path)
	}
	out, diags, err := gen.Run(gen.Options{Load: cfg, NoFindings: true, Options: crdgen.Options{AllowFloats: true}})
	if err != nil {
		return nil, nil, err
	}
	return out, slices.DeleteFunc(diags.Sorted(), func(d diag.Diagnostic) bool { return !d.Fatal() }), nil
}

// unfit returns the packages new to gen that it refuses, or would give fewer deep copies than they have.
func (g *generation) unfit(pkgs []*generated, out fileset.Set, faults []diag.Diagnostic) (unfit []*generated) {
	fresh := slices.DeleteFunc(slices.Clone(pkgs), func(p *generated) bool { return p.usesGen })
	for _, p := range fresh {
		if i := slices.IndexFunc(faults, func(d diag.Diagnostic) bool {
			return filepath.Dir(d.Pos.Filename) == p.dir
		}); i >= 0 {
			g.note(p, "this package gets no accessors, since nilsafe gen refuses it: %s", faults[i])
			unfit = append(unfit, p)
		} else if p.deepCopy != nil && len(faults) == 0 {
			made := methodsIn(out[filepath.Join(p.dir, load.DeepCopyFile)])
			if slices.ContainsFunc(deepCopies(*p.deepCopy), func(method string) bool {
				return !slices.Contains(made, method)
			}) {
				unfit = append(unfit, p)
			}
		}
	}
	if len(unfit) == 0 && len(faults) > 0 {
		return fresh
	}
	return unfit
}

func (g *generation) take(pkgs []*generated, out fileset.Set) {
	for _, p := range pkgs {
		var header []byte
		for _, name := range load.GeneratedFiles {
			if header == nil {
				header = headerOf(filepath.Join(p.dir, name))
			}
		}
		wrote := false
		for _, name := range load.GeneratedFiles {
			path := filepath.Join(p.dir, name)
			if _, err := os.Stat(path); out[path] != nil || err == nil && hasKey(out, path) {
				g.files[path], wrote = withHeader(out[path], header), true
			}
		}
		for _, method := range methodsIn(out[filepath.Join(p.dir, load.AccessorsFile)]) {
			g.accessors[p.path+"."+method] = true
		}
		if wrote && !p.usesGen {
			g.adopted = true
			g.note(p, "this package now has the output of nilsafe gen; from now on run that on it, "+
				"in place of controller-gen object or deepcopy-gen")
		}
	}
}

func hasKey(set fileset.Set, path string) bool {
	_, ok := set[path]
	return ok
}

// headerOf returns the comment, such as a licence, at the top of a generated file.
func headerOf(path string) (header []byte) {
	text, _ := os.ReadFile(path) // a file that is not there has none
	_, end := load.Preamble(text)
	for line := range strings.Lines(strings.ReplaceAll(string(text[:end]), "\r", "")) {
		if !constraint.IsGoBuild(line) && !constraint.IsPlusBuild(line) {
			header = append(header, line...)
		}
	}
	if header = bytes.TrimSpace(header); len(header) == 0 {
		return nil
	}
	return header
}

func withHeader(text, header []byte) []byte {
	author, at := load.Preamble(text)
	if author == "" || header == nil {
		return text
	}
	return slices.Concat(text[:at], header, []byte("\n\n"), text[at:])
}
