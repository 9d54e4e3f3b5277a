package emit

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// wire has the package's own AddToScheme call RegisterConversions, or says that it must.
func (g *generator) wire(addToScheme types.Object) {
	if builder := g.schemeBuilder(); builder != "" {
		g.p("// The package's scheme builder registers the conversions too.\nfunc init() { "+
			"%s.Register(RegisterConversions) }\n", builder)
	} else if !slices.ContainsFunc(g.pkg.Kinds, func(k *model.Kind) bool { return k.Allows(finding.NoConversion) }) {
		g.api.Diags.Addf(finding.NoConversion.Severity, addToScheme.Pos(),
			"this AddToScheme does not register the conversions, so the webhook would find none; "+
				"have it call RegisterConversions [%s]", finding.NoConversion)
	}
}

// schemeBuilder spells the package's runtime.SchemeBuilder, or returns "". Of
// several, it takes the one that AddToScheme names. It goes by how a variable is
// declared, since only the imports that types need are type-checked.
func (g *generator) schemeBuilder() string {
	builders, inAddToScheme := map[string]string{}, map[string]bool{}
	for _, file := range g.pkg.Syntax {
		for _, decl := range file.Decls {
			nodes := []ast.Node{decl}
			if group, ok := decl.(*ast.GenDecl); ok {
				nodes = nil
				for _, spec := range group.Specs {
					nodes = append(nodes, spec)
				}
			}
			for _, node := range nodes {
				name := ""
				switch node := node.(type) {
				case *ast.FuncDecl:
					name = node.Name.Name
				case *ast.ValueSpec:
					name = node.Names[0].Name
					if field, ok := g.builderField(file, node); ok {
						builders[name] = name + field
					}
				}
				for n := range ast.Preorder(node) {
					if ident, ok := n.(*ast.Ident); ok && name == "AddToScheme" {
						inAddToScheme[ident.Name] = true
					}
				}
			}
		}
	}
	names := slices.Sorted(maps.Keys(builders))
	if i := slices.IndexFunc(names, func(name string) bool { return inAddToScheme[name] }); i >= 0 {
		return builders[names[i]]
	}
	// As in "localSchemeBuilder = &SchemeBuilder".
	if len(names) == 1 && inAddToScheme["localSchemeBuilder"] {
		return builders[names[0]]
	}
	return ""
}

// builderField reports whether a variable is a scheme builder, and returns the
// selector that leads from it to a runtime.SchemeBuilder.
func (g *generator) builderField(file *ast.File, spec *ast.ValueSpec) (string, bool) {
	e := spec.Type
	if e == nil && len(spec.Values) > 0 {
		e = spec.Values[0]
	}
	for e != nil {
		switch x := ast.Unparen(e).(type) {
		case *ast.UnaryExpr:
			e = x.X
		case *ast.StarExpr:
			e = x.X
		case *ast.CompositeLit:
			e = x.Type
		case *ast.CallExpr:
			e = x.Fun
		case *ast.SelectorExpr:
			from := crdgen.ImportedAs(g.pkg.Package, file, types.ExprString(x.X))
			if from == nil {
				return "", false
			}
			switch from.PkgPath + "." + x.Sel.Name {
			case model.Runtime + ".SchemeBuilder", model.Runtime + ".NewSchemeBuilder":
				return "", true
			case "sigs.k8s.io/controller-runtime/pkg/scheme.Builder", "sigs.k8s.io/controller-runtime.SchemeBuilder":
				return ".SchemeBuilder", true // the outer one's Register takes objects
			}
			return "", false
		default:
			return "", false
		}
	}
	return "", false
}
