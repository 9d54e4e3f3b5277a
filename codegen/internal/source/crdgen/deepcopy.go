package crdgen

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/deepcopy"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

// DeepCopy returns the file that controller-gen's own generator writes for these
// methods, given as Type.Method, whatever the markers say. Faults wait for ReportErrors.
func (p *Program) DeepCopy(pkg *packages.Package, methods []string) ([]byte, error) {
	generator, collector := deepcopy.Generator{}, &markers.Collector{Registry: &markers.Registry{}}
	if err := generator.RegisterMarkers(collector.Registry); err != nil {
		return nil, err
	}
	root := p.loaded[pkg]
	p.Check(pkg)
	found, err := collector.MarkersInPackage(root)
	if err != nil {
		return nil, err
	}
	loader.EachType(root, func(_ *ast.File, _ *ast.GenDecl, spec *ast.TypeSpec) {
		has := func(method string) bool { return slices.Contains(methods, spec.Name.Name+"."+method) }
		found[spec] = markers.MarkerValues{
			generateMarker: {has("DeepCopyInto") || has("DeepCopy") || has("DeepCopyObject")},
			rootMarker:     {has("DeepCopyObject")},
		}
	})
	var out memory
	err = generator.Generate(&genall.GenerationContext{
		Collector: collector, Checker: p.parser.Checker, Roots: []*loader.Package{root}, OutputRule: &out,
	})
	if len(out.files) == 0 {
		return nil, err
	}
	return out.files[0].Text.Bytes(), err
}
