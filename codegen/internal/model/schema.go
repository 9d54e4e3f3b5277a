package model

import (
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/rules"
)

// buildSchemas has controller-tools make each kind's schema, and gives every
// field its part of it.
func (a *API) buildSchemas() {
	state := map[*Struct]visit{}
	for _, p := range a.Packages {
		for _, k := range p.Kinds {
			a.cutRecursion(a.Struct(k.Type()), state)
		}
	}
	for _, p := range a.Packages {
		for _, d := range p.Types {
			a.cutRecursion(a.Struct(d.Type()), state)
		}
	}
	sizes := map[*Struct]int{}
	for _, p := range a.Packages {
		if p.NoCRD {
			continue
		}
		for _, k := range p.Kinds {
			if a.countPaths(a.Struct(k.Type()), sizes) > maxPaths {
				a.Diags.Errorf(k.Pos(), "%s has more than %d fields with every type spelled out, which no CRD can hold; mark a large part +kubebuilder:validation:Schemaless", k.Name(), maxPaths)
				continue
			}
			ident := crd.TypeIdent{Package: p.Package, Name: k.Name()}
			a.guard(k, func() {
				a.parser.NeedFlattenedSchemaFor(ident)
				k.Schema = new(a.parser.FlattenedSchemata[ident])
				crd.EditSchema(k.Schema, keepUntyped{})
				a.parser.FlattenedSchemata[ident] = *k.Schema
				a.attach(k.Type(), k.Schema, "")
			})
		}
	}
	a.takeSchemaErrors()
}

// maxPaths is well above what fits into the 3 MiB that the server takes. A few
// types that each use the next twice would otherwise fill all memory.
const maxPaths = 200_000

// countPaths counts the properties of a struct's schema, whose recursion has
// been cut, up to just above maxPaths.
func (a *API) countPaths(s *Struct, known map[*Struct]int) int {
	n, ok := known[s]
	if ok {
		return n
	}
	for _, f := range s.Fields {
		if !f.Hidden && !f.Opaque && a.IsObject(Core(f.Type())) {
			n += a.countPaths(a.Struct(Core(f.Type())), known)
		}
		n = min(n+1, maxPaths+1)
	}
	known[s] = n
	return n
}

// guard turns a panic of controller-tools on an odd type into an error.
func (a *API) guard(k *Kind, work func()) {
	defer func() {
		if r := recover(); r != nil {
			a.Diags.Errorf(k.Pos(), "controller-tools cannot make a schema for %s: %v", k.Name(), r)
		}
	}()
	work()
}

type visit int

const (
	entered visit = iota + 1
	left
)

// cutRecursion ends the schema at each field through which a type holds itself.
// A CRD cannot describe that, and controller-tools would leave a hole that the
// server refuses.
func (a *API) cutRecursion(s *Struct, state map[*Struct]visit) {
	if s == nil || state[s] != 0 {
		return
	}
	state[s] = entered
	for _, f := range s.Fields {
		if f.Hidden || f.Opaque || !a.IsObject(Core(f.Type())) {
			continue
		}
		inner := a.Struct(Core(f.Type()))
		if state[inner] != entered {
			a.cutRecursion(inner, state)
			continue
		}
		f.Opaque = true
		if f.markers != nil {
			maps.DeleteFunc(f.markers, func(name string, _ []any) bool {
				return strings.HasSuffix(name, "listType") || strings.HasSuffix(name, "listMapKey")
			})
			f.markers[crdmarkers.SchemalessName] = []any{freeForm{list: IsSlice(Deref(f.Type()))}}
		}
	}
	state[s] = left
}

// freeForm is a schema marker for an object or list that the server keeps whole.
type freeForm struct{ list bool }

func (freeForm) ApplyPriority() crdmarkers.ApplyPriority { return crdmarkers.ApplyPriorityFirst }

func (m freeForm) ApplyToSchema(_ *crdmarkers.SchemaContext, s *apiextensionsv1.JSONSchemaProps) error {
	if m.list {
		s.Type = "array"
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}}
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
	keep(rules.Inner(s))
	return v
}

func keep(s *apiextensionsv1.JSONSchemaProps) {
	if s != nil && s.Type == "" && !s.XIntOrString {
		s.XPreserveUnknownFields = new(true)
	}
}

// attach walks a type beside its schema.
func (a *API) attach(t types.Type, s *apiextensionsv1.JSONSchemaProps, path string) {
	if s == nil {
		return
	}
	t = Deref(t)
	if elem := Elem(t); elem != nil {
		a.attach(elem, rules.Inner(s), path+"[*]")
		return
	}
	if !a.IsObject(t) {
		return
	}
	for _, p := range a.Properties(t) {
		f := p.Last()
		if f.Schema != nil {
			continue
		}
		property, ok := s.Properties[f.JSON]
		if !ok {
			continue
		}
		f.Schema, f.Path = &property, strings.TrimPrefix(path+"."+f.JSON, ".")
		if f.Default != nil {
			if why := rules.Violation(f.Schema, f.Default.Data); why != "" {
				a.Diags.Errorf(f.Pos(), "%s: the default %s %s, so the server would refuse the CRD; change one of them", f.Path, f.Default, why)
			}
		}
		a.attach(f.Type(), f.Schema, f.Path)
	}
}

var indescribable = regexp.MustCompile(`not supported|not a supported|unsupported|without JSON tag|map keys must be|non-top-level struct`)

// takeSchemaErrors moves what controller-tools has recorded into Diags.
func (a *API) takeSchemaErrors() {
	for _, pkg := range a.ByPath {
		for _, e := range pkg.Errors {
			if e.Kind != packages.UnknownError {
				continue
			}
			d := diag.Diagnostic{Pos: diag.ParsePosition(e.Pos), Message: e.Msg}
			switch {
			case strings.HasPrefix(e.Msg, "found float"):
				d.Message = "floats do not survive every client unchanged; use an integer, a string or a Quantity, or pass --allow-floats"
			case strings.HasSuffix(e.Msg, "has no storage version"):
				d.Message += "; mark the kind in one version with +kubebuilder:storageversion"
			case strings.HasPrefix(e.Msg, "use of unimported package"), e.Msg == "no such package located":
				continue // reported with its field, if an API type needs it
			case !a.opts.NeedCRDs && indescribable.MatchString(e.Msg):
				d.Severity = diag.Warning
			case d.Pos.Filename == "":
				d.Message = pkg.PkgPath + ": " + e.Msg
			}
			a.Diags.Add(d)
		}
		pkg.Errors = slices.DeleteFunc(pkg.Errors, func(e packages.Error) bool { return e.Kind == packages.UnknownError })
	}
}

// CRD is the definition of one kind in all its versions.
type CRD struct {
	apiextensionsv1.CustomResourceDefinition
	Packages []*Package // those asked for that have the kind
}

// CRDs returns the definitions of the kinds that were asked for, sorted by
// name. Descriptions are cut to maxDescription bytes unless that is negative.
func (a *API) CRDs(maxDescription int) []*CRD {
	var limit *int
	if maxDescription >= 0 {
		limit = &maxDescription
	}
	byKind := map[schema.GroupKind]*CRD{}
	for _, p := range a.Packages {
		for _, k := range p.Kinds {
			if !p.Asked || k.Schema == nil {
				continue
			}
			if p.Group == "" {
				a.Diags.Errorf(k.Pos(), "the CRD of %s needs an API group; put // +groupName=example.com above the package clause", k.Name())
				continue
			}
			gk := schema.GroupKind{Group: p.Group, Kind: k.Name()}
			if byKind[gk] == nil {
				a.guard(k, func() { a.parser.NeedCRDFor(gk, limit) })
				byKind[gk] = &CRD{CustomResourceDefinition: a.parser.CustomResourceDefinitions[gk]}
				crd.FixTopLevelMetadata(byKind[gk].CustomResourceDefinition)
			}
			byKind[gk].Packages = append(byKind[gk].Packages, p)
		}
	}
	a.takeSchemaErrors()
	return slices.SortedFunc(maps.Values(byKind), func(x, y *CRD) int { return strings.Compare(x.Name, y.Name) })
}
