// Package importer turns CRDs into Go packages. It writes the declarations, and
// has the generator add the methods as it would to anyone's types.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/gen"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// Result is what an import would change.
type Result struct {
	Files    fileset.Set // nil if Diags has an error
	Diags    diag.List
	Packages []Package
	Gone     []string // folders of versions that the CRDs no longer have
}

// Package is one imported group and version.
type Package struct {
	Dir   string
	Kinds []string
}

// Options say where the packages go and what they hold.
type Options struct {
	Out   string
	Reuse bool // use Kubernetes' own types where they fit
	Names Names
}

// Run imports the CRDs, in memory. A fault in a CRD is a *crdfile.Error; any
// other error means that it could not run.
func Run(crds []*crdfile.CRD, opts Options, line *progress.Line) (*Result, error) {
	out, err := filepath.Abs(opts.Out)
	if err != nil {
		return nil, err
	}
	packages, err := group(crds)
	if err != nil {
		return nil, err
	}
	res, set := &Result{}, fileset.Set{}
	module, err := res.openModule(out, opts.Reuse)
	defer module.close()
	var reusable *catalog
	if err == nil && opts.Reuse {
		reusable, err = loadCatalog(module.Config)
	}
	if err != nil {
		return nil, err
	}
	for _, p := range packages {
		p.names, p.catalog = opts.Names, reusable
		line.Stepf("declaring the types of %s/%s", p.group, p.version)
		if err := p.build(); err != nil {
			return nil, err
		}
		sources, err := p.sources()
		if err != nil {
			return nil, err
		}
		res.addPackage(set, p, filepath.Join(out, folderName(p.group), folderName(p.version)), sources)
	}
	if err := opts.Names.check(packages); err != nil {
		res.say(diag.Error, "", "%v", err)
	}
	if res.Diags.Failed() {
		return res, nil
	}
	line.Stepf("generating methods")
	if err := res.generate(module, set, out); err != nil || res.Diags.Failed() {
		return res, err
	}
	res.removeGone(set, crds, out)
	res.Files = set
	return res, nil
}

// group sorts the versions of the CRDs into packages.
func group(crds []*crdfile.CRD) ([]*goPackage, error) {
	byVersion, byKind := map[string]*goPackage{}, map[string]*kind{}
	for _, crd := range crds {
		for _, v := range crd.Spec.Versions {
			k := &kind{crd: crd, version: v.Name, schema: crd.Schemas[v.Name]}
			if v.Deprecated {
				k.deprecation = "Deprecated: " + *cmp.Or(v.DeprecationWarning, new("the CRD says so."))
			}
			gv := crd.Spec.Group + "/" + v.Name
			if first := byKind[gv+" "+crd.Spec.Names.Kind]; first != nil &&
				first.crd.Spec.Names.Kind == crd.Spec.Names.Kind &&
				reflect.DeepEqual(first.schema.Props, k.schema.Props) {
				continue
			}
			for _, name := range []string{crd.Spec.Names.Kind, k.listKind()} {
				if first := byKind[gv+" "+name]; first != nil {
					return nil, &crdfile.Error{File: crd.File, Line: crd.Line, Message: fmt.Sprintf(
						"the kind %s of %s is defined differently at %s:%d; import only one", oneLine(name), gv,
						first.crd.File, first.crd.Line)}
				}
				byKind[gv+" "+name] = k
			}
			if byVersion[gv] == nil {
				byVersion[gv] = &goPackage{group: crd.Spec.Group, version: v.Name}
			}
			byVersion[gv].kinds = append(byVersion[gv].kinds, k)
		}
	}
	var packages []*goPackage
	for _, gv := range slices.Sorted(maps.Keys(byVersion)) {
		packages = append(packages, byVersion[gv])
	}
	return packages, nil
}

func (res *Result) say(severity diag.Severity, path, format string, args ...any) {
	res.Diags.Add(diag.Diagnostic{
		Pos: token.Position{Filename: path}, Severity: severity, Message: fmt.Sprintf(format, args...),
	})
}

// addPackage adds a package's declarations, and the removal of files that it no longer needs.
func (res *Result) addPackage(set fileset.Set, p *goPackage, dir string, sources map[string][]byte) {
	for _, name := range importedFiles {
		path := filepath.Join(dir, name)
		old, err := os.ReadFile(path)
		if len(old) > 0 && load.AuthorAt(path) != load.Import {
			res.Diags.Add(gen.InTheWay(path))
		} else if sources[name] != nil || !errors.Is(err, fs.ErrNotExist) {
			set[path] = sources[name]
		}
	}
	pkg := Package{Dir: dir}
	for _, k := range p.kinds {
		pkg.Kinds = append(pkg.Kinds, k.crd.Spec.Names.Kind)
	}
	for _, kind := range formerKinds(dir) {
		if !slices.Contains(pkg.Kinds, kind) {
			res.say(diag.Warning, dir,
				"%s is in none of these files, so the package loses it; import all CRDs of a group in one run", kind)
		}
	}
	res.Packages = append(res.Packages, pkg)
}

// formerKinds returns the kinds that an earlier import put in a folder.
func formerKinds(dir string) (kinds []string) {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, docFile), nil,
		parser.PackageClauseOnly|parser.ParseComments)
	if err != nil {
		return nil
	}
	for line := range strings.Lines(file.Doc.Text()) {
		if kind, listed := strings.CutPrefix(strings.TrimSpace(line), "- "); listed {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// removeGone removes an earlier import's package if the CRDs of all its kinds
// were given and none has that version any more.
func (res *Result) removeGone(set fileset.Set, crds []*crdfile.CRD, out string) {
	given := map[string]scope{}
	for _, crd := range crds {
		dir := filepath.Join(out, folderName(crd.Spec.Group))
		if given[dir] == nil {
			given[dir] = scope{}
		}
		given[dir][crd.Spec.Names.Kind] = true
	}
	for groupDir, kinds := range given {
		entries, _ := os.ReadDir(groupDir) // it is new, or writing will say what is wrong
		for _, entry := range entries {
			dir := filepath.Join(groupDir, entry.Name())
			former := formerKinds(dir)
			if set[filepath.Join(dir, docFile)] != nil || len(former) == 0 ||
				slices.ContainsFunc(former, func(kind string) bool { return !kinds[kind] }) {
				continue
			}
			for _, name := range slices.Concat(importedFiles, load.GeneratedFiles) {
				path := filepath.Join(dir, name)
				if load.AuthorAt(path) == load.Import || load.Replaceable(path) {
					set[path] = nil
				}
			}
			res.Gone = append(res.Gone, dir)
			res.say(diag.Warning, dir, "the CRDs no longer have this version, so its generated files go")
		}
	}
}
