// Package apitype finds the kinds that some packages can see, and tells of each
// field below them whether a legal object may lack it.
//
// Unlike package model, it takes types that are already loaded, from source or
// from export data, so that it can serve an analyzer.
package apitype

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// MetaV1 is the import path of metav1.
const MetaV1 = "k8s.io/apimachinery/pkg/apis/meta/v1"

// API is the custom kinds in sight. Kubernetes' own are left out, since the server
// defaults them in code that no marker shows.
type API struct {
	Kinds []*Kind

	fset      *token.FileSet
	markersOf func(*types.Var) *Markers
	fields    map[*types.Var]*Field
	nilable   typeutil.Map // the types of the pointers and maps below kinds
}

// A Kind is a struct that embeds TypeMeta and ObjectMeta.
type Kind struct {
	*types.TypeName
	typeMeta *Field
}

// Group is the package's +groupName, or "".
func (k *Kind) Group() string { return k.typeMeta.Markers().Group }

// APIVersion takes the version from the package's name.
func (k *Kind) APIVersion() string { return strings.TrimPrefix(k.Group()+"/"+k.Pkg().Name(), "/") }

// A Field is a field of any struct.
type Field struct {
	*types.Var
	// JSON is empty for a field that is inline, or not on the wire.
	JSON           string
	Inline, Tagged bool
	// Kind is the first kind that holds it, or nil. Parent, nil at the top, is the
	// field that it is nearest below.
	Kind   *Kind
	Parent *Field
	// Items says that it is the items of a kind's list.
	Items bool

	api     *API
	omitted bool
	id      string
	markers *Markers
}

// New finds the kinds of the packages and of all that they import. markersOf may return nil.
func New(fset *token.FileSet, pkgs []*types.Package, markersOf func(*types.Var) *Markers) *API {
	a := &API{fset: fset, markersOf: markersOf, fields: map[*types.Var]*Field{}}
	// Breadth first, so that the packages' own kinds come before those they import.
	queue, seen := slices.Clone(pkgs), map[*types.Package]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if pkg := queue[0]; !seen[pkg] && !IsBuiltIn(pkg.Path()) {
			seen[pkg], queue = true, append(queue, pkg.Imports()...)
			for _, name := range pkg.Scope().Names() {
				if t, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && !t.IsAlias() {
					a.addKind(t)
				}
			}
		}
	}
	return a
}

// IsBuiltIn reports whether a package is one of Kubernetes' own libraries.
func IsBuiltIn(path string) bool {
	rest, ok := strings.CutPrefix(path, "k8s.io/")
	module, _, _ := strings.Cut(rest, "/")
	return ok && slices.Contains(builtIn, module) || strings.HasPrefix(path+"/", "sigs.k8s.io/controller-runtime/")
}

var builtIn = strings.Fields("api apimachinery client-go apiserver apiextensions-apiserver kube-aggregator " +
	"component-base kubernetes kubectl kubelet metrics utils")

// embedded returns the struct's field of a metav1 type, or nil.
func (a *API) embedded(t types.Type, name string) *Field {
	for _, f := range a.Fields(t) {
		if n, ok := types.Unalias(f.Type()).(*types.Named); ok && f.Embedded() && n.Obj().Name() == name &&
			n.Obj().Pkg().Path() == MetaV1 {
			return f
		}
	}
	return nil
}

// ObjectMeta returns the field of a kind that holds its metadata, or nil.
func (a *API) ObjectMeta(t types.Type) *Field { return a.embedded(t, "ObjectMeta") }

// Metadata returns a field of metav1.ObjectMeta, or nil if there is no kind.
func (a *API) Metadata(name string) *Field {
	if len(a.Kinds) == 0 {
		return nil
	}
	for _, f := range a.Fields(a.ObjectMeta(a.Kinds[0].Type()).Type()) {
		if f.Name() == name {
			return f
		}
	}
	return nil
}

// IsKind reports whether t is, or points to, a kind or a list of one, built-in or not.
func (a *API) IsKind(t types.Type) bool { return a.embedded(t, "TypeMeta") != nil }

func (a *API) addKind(t *types.TypeName) {
	s, ok := t.Type().Underlying().(*types.Struct)
	if !ok || !slices.ContainsFunc(slices.Collect(s.Fields()), func(v *types.Var) bool {
		return v.Name() == "TypeMeta"
	}) {
		return
	}
	if a.embedded(s, "ListMeta") != nil {
		for _, f := range a.Fields(s) {
			f.Items = f.Name() == "Items"
		}
	}
	kind := &Kind{t, a.embedded(s, "TypeMeta")}
	if kind.typeMeta == nil || a.embedded(s, "ObjectMeta") == nil {
		return
	}
	a.Kinds = append(a.Kinds, kind)
	var queue []*Field
	place := func(t types.Type, parent *Field) {
		for _, f := range a.Fields(Inner(t)) {
			if f.Kind == nil && f.OnWire() {
				if f.Kind, f.Parent, queue = kind, parent, append(queue, f); IsNilable(f.Type()) {
					a.nilable.Set(f.Type(), true)
				}
			}
		}
	}
	for place(s, nil); len(queue) > 0; queue = queue[1:] {
		place(queue[0].Type(), queue[0])
	}
}

// Inner returns what lies within all the pointers, lists and maps of t.
func Inner(t types.Type) types.Type {
	for range 20 { // type T []T has no end
		container, ok := t.Underlying().(interface{ Elem() types.Type })
		if !ok {
			break
		}
		t = container.Elem()
	}
	return t
}

// Deref returns what t points to, or else t.
func Deref(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// IsNilable reports whether t is a pointer or a map.
func IsNilable(t types.Type) bool {
	_, isMap := t.Underlying().(*types.Map)
	return isMap || Deref(t) != t
}

// HasFieldOf reports whether some pointer or map below a kind has this type.
func (a *API) HasFieldOf(t types.Type) bool { return a.nilable.At(t) != nil }

// Fields returns those of the struct that t is or points to, and else none.
func (a *API) Fields(t types.Type) (fields []*Field) {
	for f := a.Field(t, 0); f != nil; f = a.Field(t, len(fields)) {
		fields = append(fields, f)
	}
	return fields
}

// Field returns a field of the struct that t is or points to, or nil.
func (a *API) Field(t types.Type, index int) *Field {
	s, ok := Deref(t).Underlying().(*types.Struct)
	if !ok || index >= s.NumFields() {
		return nil
	}
	v := s.Field(index)
	if a.fields[v] == nil {
		name, options := jsonTag(s.Tag(index))
		f := &Field{Var: v, api: a, Tagged: name != "" || options != nil}
		f.omitted = slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
		if f.Inline = name == "" && v.Embedded(); name != "-" && v.Exported() {
			f.JSON = name
		}
		a.fields[v] = f
	}
	return a.fields[v]
}

// Named returns t's field of that Go name, after the embedded ones that promote it.
func (a *API) Named(t types.Type, name string) (route Route) {
	found, indices, _ := types.LookupFieldOrMethod(t, true, nil, name)
	if _, ok := found.(*types.Var); ok {
		for _, i := range indices {
			route = append(route, a.Field(t, i))
			t = route[len(route)-1].Type()
		}
	}
	return route
}

func jsonTag(tag string) (name string, options []string) {
	name, rest, more := strings.Cut(reflect.StructTag(tag).Get("json"), ",")
	if more {
		options = strings.Split(rest, ",")
	}
	return name, options
}

// OnWire reports whether the field, or what it holds, is in the JSON.
func (f *Field) OnWire() bool { return f.JSON != "" || f.Inline }

// Own reports whether it is below a kind, and is declared outside Kubernetes' libraries.
func (f *Field) Own() bool { return f.Kind != nil && !IsBuiltIn(f.Pkg().Path()) }

// InMetadata reports whether metav1.ObjectMeta, or a type near it, declares the field.
func (f *Field) InMetadata() bool { return f.Pkg().Path() == MetaV1 }

// InStatus reports whether the shortest way to the field is through its kind's status.
func (f *Field) InStatus() bool {
	for f.Parent != nil {
		f = f.Parent
	}
	return f.Kind != nil && f.JSON == "status"
}

// ID names the field alike in every process that sees it.
func (f *Field) ID() string {
	if f.id == "" {
		at := f.api.fset.Position(f.Pos())
		f.id = fmt.Sprintf("%s/%s:%d:%s", f.Pkg().Path(), filepath.Base(at.Filename), at.Line, f.Name())
	}
	return f.id
}

// Markers never returns nil.
func (f *Field) Markers() *Markers {
	if f.markers == nil {
		if f.markers = f.api.markersOf(f.Origin()); f.markers == nil {
			f.markers = &Markers{}
		}
	}
	return f.markers
}

// Required follows controller-gen: a marker decides, and else the tag.
func (f *Field) Required() bool {
	m := f.Markers()
	return f.JSON != "" && !m.Optional && (m.Required || !f.omitted)
}

// MayBeNil reports whether a legal object that has the field's parent may leave it nil.
func (f *Field) MayBeNil() bool {
	if f.Kind == nil || !f.OnWire() || !IsNilable(f.Type()) {
		return false
	}
	if f.InMetadata() && f.Name() != "MatchLabels" { // the server sets the rest, or nobody does
		return f.Name() == "Labels" || f.Name() == "Annotations"
	}
	m := f.Markers()
	return m.Nullable || !f.Inline && !f.Required() && !m.Default && !m.Demanded
}

// AlwaysSet reports whether the markers say that every object that has the field's parent has the field.
func (f *Field) AlwaysSet() bool {
	m := f.Markers()
	return !f.InMetadata() && !m.Nullable && (f.Required() || m.Default)
}

// IsList reports whether t is a slice that JSON has as a list.
func IsList(t types.Type) bool {
	s, ok := t.Underlying().(*types.Slice)
	return ok && !types.Identical(s.Elem(), types.Typ[types.Byte])
}

// MayHaveFewer reports whether the markers let a list have fewer items than that.
func (f *Field) MayHaveFewer(items int) bool {
	m := f.Markers()
	return (m.Bounds.Items < items || !f.AlwaysSet() && !m.Demanded) && !m.Ruled
}

// MayBeZero reports whether the markers let a number be 0.
func (f *Field) MayBeZero() bool {
	m := f.Markers()
	least, err := strconv.ParseFloat(m.Bounds.Minimum, 64)
	return (err != nil || least < 0 || least == 0 && !m.Bounds.Exclusive) && cmp.Or(m.Bounds.Enum, "0") == "0" &&
		!m.Ruled
}
