// Package crdgen runs controller-tools, and holds every workaround for
// it. It loads packages with that library's loader, which type-checks only what
// an API's types refer to, reads kubebuilder's markers, and makes schemas and CRDs.
package crdgen

import (
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// Program is the loaded packages. They are parsed and type-checked on demand.
type Program struct {
	Fset *token.FileSet
	// Roots are the packages that the patterns match and the hubs that those
	// name, each after those it depends on.
	Roots []*packages.Package
	// Matched holds the import paths that the patterns match.
	Matched map[string]bool
	// ByPath holds the roots and all that they import.
	ByPath map[string]*packages.Package
	Diags  *diag.List

	overlay  map[string][]byte
	loaded   map[*packages.Package]*loader.Package
	referred map[*packages.Package]bool
	parser   *crd.Parser
	ours     []*marker.Marker
	placed   map[*marker.Marker]bool
}

// Options change the schemas.
type Options struct {
	AllowFloats bool
	// KeepUnexported describes unexported fields, and BareMetadata leaves out the
	// properties of nested metadata. Both lose values, and only do as controller-gen is told.
	KeepUnexported, BareMetadata bool
}

// Load loads what the patterns match. An error means that the go command could
// not say what that is.
func Load(cfg load.Config, opts Options) (*Program, error) {
	listing, err := load.List(cfg)
	if err != nil {
		return nil, err
	}
	p := &Program{
		Fset: token.NewFileSet(), Matched: listing.Matched, ByPath: map[string]*packages.Package{},
		overlay: cfg.Overlay, loaded: map[*packages.Package]*loader.Package{}, referred: map[*packages.Package]bool{},
		placed: map[*marker.Marker]bool{},
		parser: &crd.Parser{
			Collector:                  &markers.Collector{Registry: newRegistry()},
			Checker:                    &loader.TypeChecker{NodeFilters: []loader.NodeFilter{holdsData}},
			AllowDangerousTypes:        opts.AllowFloats,
			IgnoreUnexportedFields:     !opts.KeepUnexported,
			GenerateEmbeddedObjectMeta: !opts.BareMetadata,
		},
	}
	p.Diags = &diag.List{Fset: p.Fset}
	crd.AddKnownTypes(p.parser)
	// Import paths, unlike folder patterns, keep the loader out of nested modules.
	paths := slices.AppendSeq(slices.Collect(maps.Keys(listing.Matched)), maps.Values(listing.Hubs))
	slices.Sort(paths)
	// The loader would hide every package's generated files with a build tag, and
	// with them the DeepCopyInto methods of other people's types. Our -tags replaces its own.
	roots, err := loader.LoadRootsWithConfig(&packages.Config{
		Mode: packages.NeedModule, Dir: cfg.Dir, Env: cfg.Env, BuildFlags: cfg.BuildFlags(), Fset: p.Fset,
		Overlay: listing.Overlay,
	}, slices.Compact(paths)...)
	if err != nil {
		return nil, err
	}
	p.order(roots, listing.Hubs)
	p.takeImportedSchemas()
	return p, nil
}

// order indexes all packages and lists the roots, dependencies and hubs first.
func (p *Program) order(roots []*loader.Package, hubs map[string]string) {
	rootAt := map[string]*loader.Package{}
	for _, root := range roots {
		rootAt[root.PkgPath] = root
	}
	var visit func(*loader.Package)
	visit = func(pkg *loader.Package) {
		if pkg == nil || p.ByPath[pkg.PkgPath] != nil {
			return
		}
		p.ByPath[pkg.PkgPath], p.loaded[pkg.Package] = pkg.Package, pkg
		// Protobuf's methods make up most of Kubernetes' own API packages, and say nothing about their shape.
		if strings.HasPrefix(pkg.PkgPath, "k8s.io/api") {
			pkg.CompiledGoFiles = slices.DeleteFunc(slices.Clone(pkg.CompiledGoFiles), func(file string) bool {
				return load.AuthorAt(file) == load.Protobuf
			})
		}
		visit(rootAt[hubs[pkg.PkgPath]])
		for _, path := range slices.Sorted(maps.Keys(pkg.Imports())) {
			visit(pkg.Imports()[path])
		}
		if rootAt[pkg.PkgPath] != nil {
			p.Roots = append(p.Roots, pkg.Package)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(rootAt)) {
		visit(rootAt[path])
	}
}
