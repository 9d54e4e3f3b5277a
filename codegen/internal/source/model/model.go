// Package model describes API packages once, for everything that generates
// from them or judges them: their kinds, types, fields, markers, defaults and
// schemas.
package model

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// API is a set of packages and everything that their types refer to.
type API struct {
	*crdgen.Program
	Packages []*Package // in the order of Roots
	// Valid says that the API's types are valid Go, and within the limits. If not, only Diags is of use.
	Valid bool

	opts     Options
	indexed  map[*packages.Package]bool
	decls    map[*types.TypeName]*Decl
	declOf   map[*types.Struct]*Decl
	structs  map[*types.Struct]*Struct
	defaults map[types.Type]*server.Props
	partials []*Field // attached last, so that a type's other uses give its fields their schemas
}

// Package is one package that was asked for, or the hub of one.
type Package struct {
	*packages.Package
	Asked          bool // false for a hub that the patterns do not match
	Group, Version string
	Hub            *Package // the version that this one converts to, or nil
	HubPos         token.Pos
	NoCRD          bool    // +kubebuilder:skip
	Kinds          []*Kind // sorted by name, like the next three
	Objects        []*Decl // what implements runtime.Object: kinds, lists and other roots
	Types          []*Decl // what gets methods
	Decls          []*Decl // every defined type
	Markers        crdgen.Markers
}

// APIVersion returns the apiVersion of the package's objects.
func (p *Package) APIVersion() string {
	if p.Group == "" {
		return p.Version
	}
	return p.Group + "/" + p.Version
}

func (p *Package) isGenerated() bool {
	return slices.ContainsFunc(p.Syntax, func(file *ast.File) bool { return load.AuthorOf(file) == load.Gen })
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
	List   *Decl          // nil if the package has none
	Schema *server.Schema // nil if the package has no CRDs
}

// InCRD reports whether a CRD holds this version of the kind.
func (k *Kind) InCRD() bool { return k.Schema != nil && !k.Markers.Has("kubebuilder:skipversion") }

// Decl is a declared type.
type Decl struct {
	*types.TypeName
	Source      *packages.Package
	Generated   bool // it gets methods in this run
	NoAccessors bool
	Markers     crdgen.Markers

	inPackage marker.Set
	spec      *ast.TypeSpec
}

// Struct is a struct's fields. Types defined from one another share it.
type Struct struct {
	Decl   *Decl // the type that spells the fields out; nil for an unnamed struct
	Fields []*Field

	properties []Path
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

	Markers crdgen.Markers
	scalar  *Decl // its type, or that of its items, if that is declared and no struct

	// These are set for fields that a kind's schema reaches, from the first
	// place where it does.
	Schema *server.Schema
	Path   string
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
	crdgen.Options
	// Decodable tightens the schemas until the Go types decode all that they admit.
	// Without it, they keep out the values that someone may well type.
	Decodable bool
	// BoundsIfGenerated leaves a package that has none of gen's files with controller-gen's schemas.
	BoundsIfGenerated bool
	// NeedCRDs makes an error of a type that no schema can describe.
	NeedCRDs bool
	// NoSchemas makes none, for a caller that has its own.
	NoSchemas bool
	// AnyKind finds kinds, and makes their schemas, even in packages that have
	// no API group or ask for no CRDs.
	AnyKind bool
}

// Load models the packages. Faults in them are left in Diags; an error means
// that the go command could not say what they are.
func Load(cfg load.Config, opts Options) (*API, error) {
	program, err := crdgen.Load(cfg, opts.Options)
	if err != nil {
		return nil, err
	}
	a := &API{
		Program: program, opts: opts, indexed: map[*packages.Package]bool{}, decls: map[*types.TypeName]*Decl{},
		declOf: map[*types.Struct]*Decl{}, structs: map[*types.Struct]*Struct{},
		defaults: map[types.Type]*server.Props{},
	}
	if !a.parse() {
		return a, nil
	}
	a.readPackages()
	if a.Valid = a.selectTypes(); a.Valid && !opts.NoSchemas {
		a.Valid = a.buildSchemas()
	}
	a.ReportMisplaced()
	return a, nil
}
