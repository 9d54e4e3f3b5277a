package apitype

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// Markers is what comments say about one field. It is an analysis fact.
type Markers struct {
	Required, Optional bool
	Default, Nullable  bool
	// Demanded says that a rule of the struct may require the field.
	Demanded bool
	// Ruled says that a CEL rule looks at its value, and so may forbid an empty list or a zero.
	Ruled  bool
	Allow  []string // rule names
	Bounds Bounds
	Group  string // of the package; only on a kind's TypeMeta
}

// Bounds is what a legal value of a field must meet, as far as an example needs it.
type Bounds struct {
	Enum             string // its first value
	Pattern, Format  string
	Minimum          string
	Exclusive        bool // of the minimum
	MinLength, Items int
}

// AFact makes it an analysis.Fact.
func (*Markers) AFact() {}

// ReadMarkers returns the markers of a package's struct fields, by the position of
// each field's name. It leaves out fields about which nothing is said.
func ReadMarkers(files []*ast.File) map[token.Pos]*Markers {
	var inPackage []*ast.CommentGroup
	group, docs := "", map[string][]*ast.CommentGroup{} // of types
	var specs []*ast.TypeSpec
	for _, file := range files {
		if _, crd := marker.Read(marker.Package, file.Comments...); crd["groupName"] != nil {
			group, _ = crd.Get("groupName").(string)
		}
		inPackage = append(inPackage, commentsBetween(file, file.FileStart, file.Package)...)
		after := file.Name.End()
		for _, decl := range file.Decls {
			if d, ok := decl.(*ast.GenDecl); ok && d.Tok == token.TYPE {
				for _, spec := range d.Specs {
					spec := spec.(*ast.TypeSpec)
					docs[spec.Name.Name], specs = commentsBetween(file, after, spec.Pos()), append(specs, spec)
					after = spec.End()
				}
			}
			after = decl.End()
		}
	}
	packageOurs, packageCRD := marker.Read(marker.Package, inPackage...)
	all := map[token.Pos]*Markers{}
	for _, spec := range specs {
		ours, rules := marker.Read(marker.Type, docs[spec.Name.Name]...)
		for n := range ast.Preorder(spec.Type) {
			field, ok := n.(*ast.Field)
			if !ok || field.Tag == nil {
				continue
			}
			m, name := &Markers{Demanded: demands(rules, field), Ruled: ruled(rules, field)}, typeName(field.Type)
			if _, local := unstar(field.Type).(*ast.Ident); local {
				_, ofType := marker.Read(marker.Type, docs[name.Name]...)
				m.apply(ofType)
			}
			_, own := marker.Read(marker.Field, field.Doc)
			m.apply(own)
			m.Optional = m.Optional || packageCRD["kubebuilder:validation:Optional"] != nil && !m.Required
			m.Allow = slices.Concat(AllowedBy(field.Doc), AllowedBy(field.Comment), allowed(ours), allowed(packageOurs))
			names := field.Names
			if names == nil && name != nil {
				if names = []*ast.Ident{name}; name.Name == "TypeMeta" {
					m.Group = group
				}
			}
			for _, name := range names {
				if !reflect.ValueOf(*m).IsZero() {
					all[name.Pos()] = m
				}
			}
		}
	}
	return all
}

func unstar(e ast.Expr) ast.Expr {
	if star, ok := e.(*ast.StarExpr); ok {
		return star.X
	}
	return e
}

// typeName returns nil for a type without a name.
func typeName(e ast.Expr) *ast.Ident {
	if sel, ok := unstar(e).(*ast.SelectorExpr); ok {
		return sel.Sel
	}
	name, _ := unstar(e).(*ast.Ident)
	return name
}

func commentsBetween(file *ast.File, from, to token.Pos) []*ast.CommentGroup {
	index := func(pos token.Pos) int {
		return sort.Search(len(file.Comments), func(i int) bool { return file.Comments[i].Pos() >= pos })
	}
	return file.Comments[index(from):index(to)]
}

// allowComment may lack its plus, and may follow other text, since it also stands beside code.
var allowComment = regexp.MustCompile(`(?://|/\*)\s*\+?nilsafe:allow=["{]?([a-z-]+(?:\s*[,;]\s*[a-z-]+)*)`)

// AllowedBy returns the rules that a comment, which may be nil, accepts.
func AllowedBy(group *ast.CommentGroup) (rules []string) {
	for i := 0; group != nil && i < len(group.List); i++ {
		for _, m := range allowComment.FindAllStringSubmatch(group.List[i].Text, -1) {
			rules = append(rules,
				strings.FieldsFunc(m[1], func(r rune) bool { return strings.ContainsRune(",; \t", r) })...)
		}
	}
	return rules
}

func allowed(ours marker.Set) (names []string) {
	for rules := range marker.All[marker.Allow](ours) {
		for _, rule := range rules {
			names = append(names, rule.Name)
		}
	}
	return names
}

func (m *Markers) apply(crd markers.MarkerValues) {
	for name, values := range crd {
		switch name {
		case "kubebuilder:validation:Required", "required", "k8s:required":
			m.Required = true
		case "kubebuilder:validation:Optional", "optional", "k8s:optional":
			m.Optional = true
		case "kubebuilder:default", "default":
			m.Default = true
		case "nullable":
			m.Nullable = true
		}
		if strings.HasPrefix(name, crdmarkers.ValidationItemsPrefix) {
			continue
		}
		switch v := values[len(values)-1].(type) {
		case crdmarkers.Enum:
			m.Bounds.Enum = fmt.Sprint(append(v, "")[0])
		case crdmarkers.Pattern:
			m.Bounds.Pattern = string(v)
		case crdmarkers.Format:
			m.Bounds.Format = string(v)
		case crdmarkers.Minimum:
			m.Bounds.Minimum = strconv.FormatFloat(float64(v), 'f', -1, 64)
		case crdmarkers.ExclusiveMinimum:
			m.Bounds.Exclusive = bool(v)
		case crdmarkers.XValidation:
			m.Ruled = true
		case crdmarkers.MinLength:
			m.Bounds.MinLength = int(v)
		case crdmarkers.MinItems:
			m.Bounds.Items = int(v)
		case crdmarkers.MinProperties:
			m.Bounds.Items = int(v)
		}
	}
}

var presenceTest = regexp.MustCompile(`(!?)\s*has\(self\.(\w+)\)`)

// demands reports whether a struct's markers may require a field: a rule tests that
// it is there, or it is one of several of which one must be.
func demands(ofStruct markers.MarkerValues, field *ast.Field) bool {
	name := jsonName(field)
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(ofStruct))...), func(value any) bool {
		switch v := value.(type) {
		case crdmarkers.ExactlyOneOf:
			return slices.Contains(v, name)
		case crdmarkers.AtLeastOneOf:
			return slices.Contains(v, name)
		case crdmarkers.XValidation:
			isTest := func(m []string) bool { return m[1] == "" && m[2] == name }
			return !strings.Contains(v.Rule, "oldSelf") &&
				slices.ContainsFunc(presenceTest.FindAllStringSubmatch(v.Rule, -1), isTest)
		}
		return false
	})
}

func ruled(ofStruct markers.MarkerValues, field *ast.Field) bool {
	return slices.ContainsFunc(ofStruct["kubebuilder:validation:XValidation"], func(value any) bool {
		return strings.Contains(presenceTest.ReplaceAllString(value.(crdmarkers.XValidation).Rule, ""),
			"self."+jsonName(field))
	})
}

func jsonName(field *ast.Field) string {
	tag, _ := strconv.Unquote(field.Tag.Value)
	name, _ := jsonTag(tag)
	return name
}
