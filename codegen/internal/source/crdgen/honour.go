package crdgen

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// This file sees to it that a validation marker reaches the schema, or is reported.

const validationPrefix = "kubebuilder:validation:"

// constrains reports whether a marker of that name limits a value.
func constrains(name string) bool {
	rest, ok := strings.CutPrefix(name, validationPrefix)
	// K8s:minimum and its like.
	return ok && rest != "Optional" && rest != "Required" || strings.HasPrefix(name, "k8s:m")
}

// wouldMatter reports whether a marker that limits no value changes the CRD where it belongs. A default has its own
// warning.
func wouldMatter(name string) bool {
	return name != "" && !strings.HasSuffix(strings.ToLower(name), "optional") && !slices.Contains([]string{
		standIn, kubebuilderDefault, kubernetesDefault, generateMarker, legacyGenerateMarker, legacyRootMarker,
	}, name)
}

func hasConstraint(values markers.MarkerValues) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(values)), constrains)
}

// inheritTypes gives each constrained field and type of a package a typeOfNamed.
func (p *Program) inheritTypes(pkg *packages.Package, found map[ast.Node]markers.MarkerValues) {
	for node, values := range found {
		var m typeOfNamed
		switch node := node.(type) {
		case *ast.Field:
			m = typeOfNamed{p, pkg.TypesInfo.TypeOf(node.Type), false}
		case *ast.TypeSpec:
			m = typeOfNamed{p, pkg.TypesInfo.TypeOf(node.Type), node.Assign.IsValid()}
		}
		if m.t == nil || !hasConstraint(values) && values["k8s:enum"] == nil {
			continue
		}
		values["nilsafe:typeOfNamed"] = []any{m, bothEnums{p, m.t}}
		if list, ok := elem(m.t).(*types.Slice); ok && values[crdmarkers.ValidationItemsPrefix+"Enum"] != nil {
			values[crdmarkers.ValidationItemsPrefix+"bothEnums"] = []any{bothEnums{p, list.Elem()}}
		}
	}
}

// typeOfNamed is a schema marker that copies the JSON type of a named type to where it is referred
// to. controller-tools leaves that out for another package's, and then refuses MaxLength and its like.
type typeOfNamed struct {
	*Program
	t       types.Type
	isAlias bool // the schema of one that encodes itself starts empty, with no reference
}

func (typeOfNamed) ApplyPriority() crdmarkers.ApplyPriority { return crdmarkers.ApplyPriorityFirst }

func (m typeOfNamed) ApplyToSchema(_ *crdmarkers.SchemaContext, s *apiextensionsv1.JSONSchemaProps) error {
	t := elem(m.t)
	if list, ok := t.(*types.Slice); ok && s.Items != nil {
		return typeOfNamed{m.Program, list.Elem(), false}.ApplyToSchema(nil, s.Items.Schema)
	}
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || s.Type != "" || s.Ref == nil && !m.isAlias || named.Obj().Pkg() == nil {
		return nil
	}
	ident := m.identOf(named.Obj())
	if ident.Package == nil {
		return nil
	}
	m.parser.NeedSchemaFor(ident)
	own := m.parser.Schemata[ident]
	if _, scalar := named.Underlying().(*types.Basic); own.Type == "" && own.Ref != nil && scalar {
		return m.ofBasic(named, s) // it is defined from another in turn
	}
	if s.Type, s.XIntOrString = own.Type, own.XIntOrString; s.Ref == nil {
		*s = *own.DeepCopy()
		s.Description = ""
	}
	return nil
}

// elem returns what t points to, or else t.
func elem(t types.Type) types.Type {
	if pointer, ok := t.(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func (p *Program) identOf(name *types.TypeName) crd.TypeIdent {
	return crd.TypeIdent{Package: p.loaded[p.ByPath[name.Pkg().Path()]], Name: name.Name()}
}

// bothEnums is a schema marker that keeps the values which are in an enum and in that of the named type below it.
// controller-tools would keep the type's and drop the other.
type bothEnums struct {
	*Program
	t types.Type
}

func (bothEnums) ApplyPriority() crdmarkers.ApplyPriority {
	return crdmarkers.ApplyPriorityDefault + 10
}

func (m bothEnums) ApplyToSchema(_ *crdmarkers.SchemaContext, s *apiextensionsv1.JSONSchemaProps) error {
	named, ok := elem(m.t).(interface{ Obj() *types.TypeName })
	_, scalar := elem(m.t).Underlying().(*types.Basic)
	if scalar = scalar || s.Type == "string" || s.XIntOrString; !ok || !scalar || s.Ref == nil || len(s.Enum) == 0 {
		return nil
	}
	ident := m.identOf(named.Obj())
	if ident.Package == nil {
		return nil
	}
	m.parser.NeedFlattenedSchemaFor(ident)
	own := new(m.parser.FlattenedSchemata[ident]).DeepCopy()
	if len(own.Enum) == 0 {
		return nil
	}
	// A schema's deep copy shares its enum.
	s.Enum = slices.DeleteFunc(slices.Clone(own.Enum), func(v apiextensionsv1.JSON) bool {
		return !slices.ContainsFunc(s.Enum, func(w apiextensionsv1.JSON) bool { return bytes.Equal(v.Raw, w.Raw) })
	})
	if len(s.Enum) == 0 {
		return fmt.Errorf("this enum has no value in common with that of %s; use another type", ident.Name)
	}
	own.Enum = nil
	s.Ref, s.AllOf, s.Description = nil, append(s.AllOf, *own), cmp.Or(s.Description, own.Description)
	return nil
}

func (typeOfNamed) ofBasic(t types.Type, s *apiextensionsv1.JSONSchemaProps) error {
	for info, name := range map[types.BasicInfo]string{
		types.IsString: "string", types.IsInteger: "integer", types.IsFloat: "number", types.IsBoolean: "boolean",
	} {
		if t.Underlying().(*types.Basic).Info()&info != 0 {
			s.Type = name
		}
	}
	return nil
}

// reportIdle reports the markers of a file that controller-tools gives to no field or type. A constraint that stands
// directly above either is an error. Others are often what remains of code that is commented out.
func (p *Program) reportIdle(file *ast.File, found map[ast.Node]markers.MarkerValues) {
	var owners []ast.Node
	docs := map[*ast.CommentGroup]bool{}
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.GenDecl:
			docs[n.Doc] = n.Tok == token.TYPE
		case *ast.TypeSpec:
			owners, docs[n.Doc] = append(owners, n), true
		case *ast.Field:
			owners, docs[n.Doc] = append(owners, n), true
		}
	}
	for _, group := range file.Comments {
		for len(owners) > 0 && owners[0].Pos() < group.Pos() {
			owners = owners[1:]
		}
		for _, c := range group.List {
			name, targets := p.definition(marker.Text(c))
			if !constrains(name) && (!docs[group] || !wouldMatter(name)) ||
				len(owners) > 0 && found[owners[0]][name] != nil {
				continue
			}
			severity := diag.Warning
			if docs[group] && constrains(name) {
				severity = diag.Error
			}
			p.Diags.Addf(severity, c.Pos(), "+%s has no effect here; put it directly above %s", name, targets)
		}
	}
}

// definition returns the name of the marker that a comment's text is, or "", and where that may stand.
func (p *Program) definition(text string) (name string, targets marker.Target) {
	for theirs, ours := range map[markers.TargetType]marker.Target{
		markers.DescribesField: marker.Field, markers.DescribesType: marker.Type,
	} {
		if !strings.HasPrefix(text, "+") {
			break
		}
		if def := p.parser.Collector.Lookup(text, theirs); def != nil {
			name, targets = def.Name, targets|ours
		}
	}
	return name, targets
}

func hasSchemaMarker(values markers.MarkerValues) bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(values))...), func(value any) bool {
		_, ok := value.(crd.SchemaMarker)
		return ok
	})
}
