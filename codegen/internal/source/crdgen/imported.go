package crdgen

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// The types that nilsafe import writes bring their schemas, which markers could not spell in full.
const (
	// SchemasFile holds them.
	SchemasFile = "zz_imported.schemas.go"
	// SchemaDirective starts a comment "NAME,... JSON". A $ref in the JSON is a name of an earlier one.
	SchemaDirective = "//nilsafe:schema "
	// MetadataRef is the $ref of a kind's metadata.
	MetadataRef = "metav1.ObjectMeta"
)

func isImported(pkg *packages.Package) bool {
	return slices.ContainsFunc(pkg.GoFiles, func(file string) bool {
		return strings.HasPrefix(filepath.Base(file), "zz_imported.")
	})
}

// missesImported reports whether a message of controller-tools says that an imported type has no schema.
func (p *Program) missesImported(message string) bool {
	name, missing := strings.CutPrefix(message, `unable to locate schema for type "`)
	path, _, _ := strings.Cut(name, `"`)
	return missing && p.ByPath[path] != nil && isImported(p.ByPath[path])
}

// takeImportedSchemas has controller-tools use the recorded schemas of every imported package.
func (p *Program) takeImportedSchemas() {
	for path, pkg := range p.ByPath {
		if isImported(pkg) {
			p.parser.PackageOverrides[loader.NonVendorPath(path)] = p.readSchemas
		}
	}
}

func (p *Program) readSchemas(parser *crd.Parser, pkg *loader.Package) {
	p.Check(pkg.Package)
	known := schemaResolver{types: map[string]apiextensionsv1.JSONSchemaProps{}}
	for _, file := range pkg.Syntax {
		if load.AuthorOf(file) != load.Import {
			continue
		}
		for _, group := range file.Comments {
			for _, c := range group.List {
				line, ok := strings.CutPrefix(c.Text, SchemaDirective)
				if !ok {
					continue
				}
				if err := known.read(line); err != nil {
					p.Diags.Errorf(c.Pos(), "this schema is damaged (%v); run nilsafe import again", err)
					return
				}
			}
		}
	}
	for name, s := range known.types {
		parser.Schemata[crd.TypeIdent{Package: pkg, Name: name}] = s
	}
}

// schemaResolver reads one package's schemas. Those that it has read share their parts.
type schemaResolver struct {
	types map[string]apiextensionsv1.JSONSchemaProps
	err   error
}

func (r *schemaResolver) read(line string) error {
	names, text, _ := strings.Cut(line, " ")
	var s apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return err
	}
	crd.EditSchema(&s, r)
	for name := range strings.SplitSeq(names, ",") {
		r.types[name] = s
	}
	return r.err
}

func (r *schemaResolver) Visit(s *apiextensionsv1.JSONSchemaProps) crd.SchemaVisitor {
	switch {
	case s == nil:
	case s.Ref == nil:
		hideJunctors(s)
	case *s.Ref == MetadataRef:
		s.Ref = new(crd.TypeRefLink("k8s.io/apimachinery/pkg/apis/meta/v1", "ObjectMeta"))
		return nil
	default:
		target, ok := r.types[*s.Ref]
		if !ok {
			r.err = fmt.Errorf("no earlier line has the type %q", *s.Ref)
		}
		target.Description, target.Default, target.Nullable = s.Description, s.Default, s.Nullable
		*s = target
		return nil
	}
	return r
}

// hideJunctors moves allOf and its like into the id, which no CRD may have, as JSON. controller-tools would
// merge an allOf into its parent and lose constraints, and keepUntyped would take a branch for a field.
func hideJunctors(s *apiextensionsv1.JSONSchemaProps) {
	if len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil {
		text, _ := json.Marshal(apiextensionsv1.JSONSchemaProps{
			AllOf: s.AllOf, AnyOf: s.AnyOf, OneOf: s.OneOf, Not: s.Not,
		})
		s.ID, s.AllOf, s.AnyOf, s.OneOf, s.Not = string(text), nil, nil, nil, nil
	}
}

// showJunctors undoes hideJunctors.
type showJunctors struct{}

func (v showJunctors) Visit(s *apiextensionsv1.JSONSchemaProps) crd.SchemaVisitor {
	var hidden apiextensionsv1.JSONSchemaProps
	if s != nil && s.ID != "" && json.Unmarshal([]byte(s.ID), &hidden) == nil {
		s.ID, s.AllOf = "", append(s.AllOf, hidden.AllOf...)
		s.AnyOf, s.OneOf, s.Not = hidden.AnyOf, hidden.OneOf, hidden.Not
	}
	return v
}
