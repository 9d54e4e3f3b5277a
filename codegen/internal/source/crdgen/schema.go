package crdgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
)

// Schema makes the schema of a kind. Lesser faults wait for ReportErrors.
func (p *Program) Schema(pkg *packages.Package, kind string) (s *apiextensionsv1.JSONSchemaProps, err error) {
	defer recoverInto(&err)
	ident := crd.TypeIdent{Package: p.loaded[pkg], Name: kind}
	p.parser.NeedFlattenedSchemaFor(ident)
	s = new(p.parser.FlattenedSchemata[ident])
	crd.EditSchema(s, keepUntyped{})
	crd.EditSchema(s, showJunctors{})
	p.parser.FlattenedSchemata[ident] = *s
	return s, nil
}

// CRD makes the definition of a kind from the versions whose Schema was made.
// Descriptions are cut to maxDescription bytes unless that is negative.
func (p *Program) CRD(kind schema.GroupKind, maxDescription int) (def apiextensionsv1.CustomResourceDefinition,
	err error) {
	defer recoverInto(&err)
	var limit *int
	if maxDescription >= 0 {
		limit = &maxDescription
	}
	p.parser.NeedCRDFor(kind, limit)
	crd.FixTopLevelMetadata(p.parser.CustomResourceDefinitions[kind])
	return p.parser.CustomResourceDefinitions[kind], nil
}

// recoverInto turns a panic of controller-tools on an odd type into an error.
func recoverInto(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("controller-tools cannot make its schema: %v", r)
	}
}

var indescribable = regexp.MustCompile(
	`not supported|not a supported|unsupported|without JSON tag|map keys must be|non-top-level struct`)

// remedies complete the messages of controller-tools. The first that matches applies.
var remedies = []struct{ message, remedy string }{
	{"has no storage version$", "mark the kind in one version with +kubebuilder:storageversion"},
	{"does not serve any version$", "remove +kubebuilder:unservedversion from one"},
	{"^cannot skip a version", "remove +kubebuilder:skipversion"},
	{"^must apply .* found array$", "put it above the declaration of the list's type, or give the field a plain slice"},
	{
		`^must apply .* found (type )?"?array`,
		"remove the marker or, for the items of a list, write +kubebuilder:validation:items:",
	},
	{"^must apply .* to an array value, found object", "for a map's values, put it above a named type of theirs"},
	{"^must apply listMapKey to an associative", "add +listType=map"},
	{"^must apply", "remove the marker, or change the type"},
	{"^cannot apply non-integral", "write a whole number"},
	{
		"^conflicting types", "a +kubebuilder:validation:Type in or below this type contradicts a named type's own, " +
			"so remove it, or add +kubebuilder:validation:Schemaless beside it",
	},
	{"without JSON tag", `give it one, or json:"-"`},
	{"^(unsupported|not a supported)", `use a type that JSON can hold, or tag the field json:"-"`},
	{"^unknown type", "if that is a parameter of a generic type, declare a type without parameters"},
	{"non-top-level struct", "declare it as a named type"},
	{"^map keys must be", "use string keys, or a list"},
	{"^no enum values found", "declare its constants as string literals, or use +kubebuilder:validation:Enum"},
	{"^(enum type must be|k8s:enum)", "use +kubebuilder:validation:Enum"},
	{"OneOf constraint", "make the field optional, with omitempty"},
	{"^cannot reference nested", "put the marker above the struct that has the fields"},
}

func remedyFor(message string) string {
	for _, known := range remedies {
		if regexp.MustCompile(known.message).MatchString(message) {
			return "; " + known.remedy
		}
	}
	return ""
}

// ReportErrors moves what controller-tools has recorded into Diags. A type that
// no schema can describe is an error only if CRDs are needed. What has no position stands at near.
func (p *Program) ReportErrors(needCRDs bool, near token.Pos) {
	for _, pkg := range p.ByPath {
		for _, e := range pkg.Errors {
			if e.Kind != packages.UnknownError {
				continue
			}
			d := diag.Diagnostic{Pos: diag.ParsePosition(e.Pos), Message: e.Msg}
			switch {
			case strings.HasPrefix(e.Msg, "found float"):
				d.Message = "floats do not survive every client unchanged; use an integer, a string or a Quantity, " +
					"or pass --allow-floats (crd:allowDangerousTypes=true)"
			case strings.HasPrefix(e.Msg, "unknown type") && isImported(pkg):
				d.Message = "nilsafe import has recorded no schema for " + strings.TrimPrefix(e.Msg, "unknown type ") +
					"; run it again, or declare the type in a package of your own"
			case p.missesImported(e.Msg):
				continue // it repeats the one above
			case strings.HasPrefix(e.Msg, "use of unimported package"), e.Msg == "no such package located":
				continue // reported with its field, if an API type needs it
			case strings.Contains(e.Msg, " *ast.Index"):
				d.Message = "a CRD cannot describe a generic type; declare a struct without type parameters, " +
					"or mark the field +kubebuilder:validation:Schemaless"
				if !needCRDs {
					d.Severity = diag.Warning
				}
			case !needCRDs && indescribable.MatchString(e.Msg):
				d.Severity = diag.Warning
			default:
				d.Message += remedyFor(e.Msg)
			}
			if d.Pos.Filename == "" && near.IsValid() {
				d.Pos = p.Fset.Position(near)
			} else if d.Pos.Filename == "" {
				d.Message = pkg.PkgPath + ": " + d.Message
			}
			p.Diags.Add(d)
		}
		pkg.Errors = slices.DeleteFunc(pkg.Errors, func(e packages.Error) bool {
			return e.Kind == packages.UnknownError
		})
	}
}

// freeForm is a schema marker for an object or list that the server keeps whole.
type freeForm struct{ list bool }

func (freeForm) ApplyPriority() crdmarkers.ApplyPriority { return crdmarkers.ApplyPriorityFirst }

func (m freeForm) ApplyToSchema(_ *crdmarkers.SchemaContext, s *apiextensionsv1.JSONSchemaProps) error {
	if m.list {
		s.Type = "array"
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{
			Schema: &apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)},
		}
	} else {
		s.Type, s.XPreserveUnknownFields = "object", new(true)
	}
	return nil
}

// keepUntyped makes the server keep what stands under a schema with no type,
// where it would otherwise refuse the CRD.
type keepUntyped struct{}

func (v keepUntyped) Visit(s *apiextensionsv1.JSONSchemaProps) crd.SchemaVisitor {
	if s == nil {
		return v
	}
	for name, p := range s.Properties {
		keep(&p)
		s.Properties[name] = p
	}
	if s.Items != nil {
		keep(s.Items.Schema)
	}
	if s.AdditionalProperties != nil {
		keep(s.AdditionalProperties.Schema)
	}
	return v
}

func keep(s *apiextensionsv1.JSONSchemaProps) {
	if s != nil && s.Type == "" && !s.XIntOrString {
		s.XPreserveUnknownFields = new(true)
	}
}

// spellAliases makes controller-tools treat some aliases as defined types, for
// which it reads the declaration. Otherwise it refuses an alias of a list, map,
// pointer or alias, and any alias as a map's key, and panics on an alias of
// another package's scalar. It would also skip the markers of an alias of a named type: marked has those.
func spellAliases(pkg *packages.Package, expr ast.Expr, marked map[string]bool) {
	ast.Inspect(expr, func(n ast.Node) bool {
		if m, ok := n.(*ast.MapType); ok && pkg.TypesInfo.TypeOf(m.Key) != nil {
			pkg.TypesInfo.Types[m.Key] = types.TypeAndValue{Type: types.Unalias(pkg.TypesInfo.TypeOf(m.Key))}
		}
		ident, ok := n.(*ast.Ident)
		if !ok {
			_, qualified := n.(*ast.SelectorExpr)
			return !qualified
		}
		alias, ok := pkg.TypesInfo.Types[ident].Type.(*types.Alias)
		if !ok || alias.Obj().Pkg() != pkg.Types {
			return false
		}
		switch rhs := alias.Rhs().(type) {
		case *types.Basic:
			return false
		case *types.Named:
			if _, scalar := rhs.Underlying().(*types.Basic); (!scalar || rhs.Obj().Pkg() == pkg.Types) &&
				!marked[ident.Name] {
				return false
			}
		}
		name := types.NewTypeName(alias.Obj().Pos(), pkg.Types, alias.Obj().Name(), nil)
		pkg.TypesInfo.Types[ident] = types.TypeAndValue{Type: types.NewNamed(name, alias.Underlying(), nil)}
		return false
	})
}
