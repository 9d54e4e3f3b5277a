// Package model describes API packages once, for everything that generates
// from them or judges them: their kinds, types, fields, markers, defaults and
// schemas.
package model

import (
	"go/ast"
	"go/token"
	"go/types"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/load"
)

// API is a set of packages and everything that their types refer to.
type API struct {
	*load.Result
	Packages []*Package // in the order of Roots
	Diags    *diag.List
	// Valid says that the API's types are valid Go. If not, only Diags is of use.
	Valid bool

	opts    Options
	parser  *crd.Parser
	indexed map[*loader.Package]bool
	decls   map[*types.TypeName]*Decl
	declOf  map[*types.Struct]*Decl
	structs map[*types.Struct]*Struct
	lines   []*markerLine
}

// Package is one package that was asked for, or the hub of one.
type Package struct {
	*loader.Package
	Asked          bool // false for a hub that the patterns do not match
	Group, Version string
	Hub            *Package // the version that this one converts to, or nil
	HubPos         token.Pos
	NoCRD          bool    // +kubebuilder:skip
	Kinds          []*Kind // sorted by name, like the next three
	Objects        []*Decl // what implements runtime.Object: kinds, lists and other roots
	Types          []*Decl // what gets methods
	Decls          []*Decl // every defined type

	noAccessors bool
}

// APIVersion returns the apiVersion of the package's objects.
func (p *Package) APIVersion() string {
	if p.Group == "" {
		return p.Version
	}
	return p.Group + "/" + p.Version
}

// Kind returns the kind of that name, or nil.
func (p *Package) Kind(name string) *Kind {
	for _, k := range p.Kinds {
		if k.Name() == name {
			return k
		}
	}
	return nil
}

// Kind is a top-level resource.
type Kind struct {
	*Decl
	List   *Decl                            // nil if the package has none
	Schema *apiextensionsv1.JSONSchemaProps // nil if the package has no CRDs
}

// Decl is a declared type.
type Decl struct {
	*types.TypeName
	Source      *loader.Package
	Generated   bool // it gets methods in this run
	NoAccessors bool
	Moves       []Move
	After       []Hook

	spec    *ast.TypeSpec
	markers markers.MarkerValues
}

// Move pairs a field of an old version with one of another name or place.
type Move struct {
	From string `marker:"from"`
	To   string `marker:"to"`
	Via  string `marker:"via,optional"`
	pos  token.Pos
}

// Pos returns the place of the marker.
func (m Move) Pos() token.Pos { return m.pos }

// Hook names a pair of functions that run after a type's generated conversion.
type Hook struct {
	Name string
	Pos  token.Pos
}

// Struct is a struct's fields. Types defined from one another share it.
type Struct struct {
	Decl   *Decl // the type that spells the fields out; nil for an unnamed struct
	Fields []*Field
}

// Field is one field of a struct.
type Field struct {
	*types.Var
	Owner  *Struct
	JSON   string // its name on the wire; "" if Inline or Hidden
	Tag    string // the value of its json tag
	Tagged bool   // it has a json tag
	Inline bool   // embedded, with its fields standing among the owner's
	Hidden bool   // never on the wire

	OmitEmpty, OmitZero bool
	// SaysInline is the ",inline" option, which controller-tools obeys and
	// encoding/json does not know.
	SaysInline bool

	// These are for imported types; see ImportTag.
	Renamed  bool   // its struct's marshaler gives it the name JSON
	Rest     bool   // a hidden map of the members that have no field
	NullFlag *Field // the hidden bool that says this field is null

	Default, Fallback *Value
	Nullable          bool
	// Opaque fields have no schema below them, so the server sets no defaults there.
	Opaque bool

	NoAccessors bool
	Stash       bool
	Key         []string // +nilsafe:key
	Allow       []string // rules of check that are accepted here

	// These are set for fields that a kind's schema reaches, from the first
	// place where it does.
	Schema *apiextensionsv1.JSONSchemaProps
	Path   string

	markers markers.MarkerValues
}

// Value is a JSON value from a marker. Data holds nil, bool, string,
// json.Number, []any or map[string]any.
type Value struct {
	Data any
	Pos  token.Pos
}

// Path leads from a struct to a field, through the structs between.
type Path []*Field

// Last returns the field at the end.
func (p Path) Last() *Field { return p[len(p)-1] }

// Options change how a model is built.
type Options struct {
	AllowFloats bool
	// NeedCRDs makes an error of a type that no schema can describe.
	NeedCRDs bool
	// NoSchemas makes none, for a caller that has its own.
	NoSchemas bool
	// AnyKind finds kinds, and makes their schemas, even in packages that have
	// no API group or ask for no CRDs.
	AnyKind bool
}

// Build models the loaded packages. Faults in them are left in Diags.
func Build(res *load.Result, opts Options) *API {
	a := &API{
		Result:  res,
		opts:    opts,
		Diags:   &diag.List{Fset: res.Fset},
		indexed: map[*loader.Package]bool{},
		decls:   map[*types.TypeName]*Decl{},
		declOf:  map[*types.Struct]*Decl{},
		structs: map[*types.Struct]*Struct{},
		parser: &crd.Parser{
			Collector: &markers.Collector{Registry: newRegistry()},
			Checker: &loader.TypeChecker{NodeFilters: []loader.NodeFilter{func(n ast.Node) bool {
				_, isInterface := n.(*ast.InterfaceType)
				return !isInterface
			}}},
			AllowDangerousTypes:        opts.AllowFloats,
			IgnoreUnexportedFields:     true,
			GenerateEmbeddedObjectMeta: true,
		},
	}
	crd.AddKnownTypes(a.parser)
	if !a.parse() {
		return a
	}
	a.readPackages()
	if !a.selectTypes() {
		return a
	}
	a.Valid = true
	if !opts.NoSchemas {
		a.buildSchemas()
	}
	a.reportUnusedMarkers()
	return a
}
