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
	Out             string
	Reuse           bool // use Kubernetes' own types where they fit
	Names           Names
	Versions, Kinds Choice
	// Again is the folder of a package whose record is being run, or "". The other packages that exist have
	// records of their own, so they are left to those.
	Again string
}

// Run imports the CRDs of the sources, in memory. A fault in a CRD is a
// *crdfile.Error; any other error means that it could not run.
func Run(sources []string, opts Options, line *progress.Line) (*Result, error) {
	out, err := filepath.Abs(opts.Out)
	if err != nil {
		return nil, err
	}
	res, set := &Result{}, fileset.Set{}
	crds, origins, err := res.read(sources, line)
	if err != nil {
		return nil, err
	}
	chosen, err := opts.choose(crds)
	if err != nil {
		res.say(diag.Error, "", "%v", err)
		return res, nil
	}
	packages, err := group(chosen)
	if err != nil {
		return nil, err
	}
	module, err := res.openModule(out, opts.Reuse)
	defer module.close()
	var reusable *catalog
	if err == nil && opts.Reuse {
		line.Stepf("reading Kubernetes' types")
		reusable, err = loadCatalog(module.Config)
	}
	if err != nil {
		return nil, err
	}
	for i, p := range packages {
		p.names, p.catalog = opts.Names, reusable
		line.Stepf("declaring the types of %s/%s (%d of %d)", p.group, p.version, i+1, len(packages))
		if err := p.build(); err != nil {
			return nil, err
		}
		dir := filepath.Join(out, folderName(p.group), folderName(p.version))
		if opts.leaves(dir) {
			continue
		}
		files, err := p.sources()
		if err != nil {
			return nil, err
		}
		files[RecordFile] = opts.record(origins, dir, packageName(p.version))
		res.addPackage(set, p, dir, files)
	}
	if err := opts.Names.check(packages); err != nil {
		res.say(diag.Error, "", "%v", err)
	}
	if res.Diags.Failed() {
		return res, nil
	}
	if err := res.generate(module, set, out, line); err != nil || res.Diags.Failed() {
		return res, err
	}
	res.removeGone(set, crds, out, opts.leaves)
	res.Files = set
	return res, nil
}

// leaves reports whether the package in dir is left to its own record.
func (opts *Options) leaves(dir string) bool {
	if opts.Again == "" {
		return false
	}
	_, err := os.Stat(filepath.Join(dir, RecordFile))
	return err == nil && physical(dir) != physical(opts.Again)
}

// group sorts the versions of the CRDs into packages.
func group(crds []*crdfile.CRD) ([]*goPackage, error) {
	byVersion, byKind := map[string]*goPackage{}, map[string]*kind{}
	for _, crd := range crds {
		for _, v := range crd.Spec.Versions {
			k := &kind{crd: crd, version: v.Name, schema: crd.Schemas[v.Name], spelled: v.Schema.OpenAPIV3Schema}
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
						"the kind %s of %s is defined differently at %s:%d; import only one of %s", oneLine(name), gv,
						first.crd.File, first.crd.Line, places(crds, crd.Spec.Names.Kind))}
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
				"%s is not among the kinds of this run, so the package loses it; import all of a group in one run", kind)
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
func (res *Result) removeGone(set fileset.Set, crds []*crdfile.CRD, out string, leaves func(string) bool) {
	given, current := map[string]scope{}, scope{}
	for _, crd := range crds {
		dir := filepath.Join(out, folderName(crd.Spec.Group))
		if given[dir] == nil {
			given[dir] = scope{}
		}
		given[dir][crd.Spec.Names.Kind] = true
		for _, v := range crd.Spec.Versions {
			current[filepath.Join(dir, folderName(v.Name))] = true
		}
	}
	for groupDir, kinds := range given {
		entries, _ := os.ReadDir(groupDir) // it is new, or writing will say what is wrong
		for _, entry := range entries {
			dir := filepath.Join(groupDir, entry.Name())
			former := formerKinds(dir)
			if current[dir] || leaves(dir) || len(former) == 0 ||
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
