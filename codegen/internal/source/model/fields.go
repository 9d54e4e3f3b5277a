package model

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// Struct returns the fields of t, or nil if it is no struct.
func (a *API) Struct(t types.Type) *Struct {
	u, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	if s := a.structs[u]; s != nil {
		return s
	}
	s := &Struct{}
	a.structs[u] = s
	if u.NumFields() == 0 {
		return s
	}
	a.index(a.ByPath[u.Field(0).Pkg().Path()])
	s.Decl = a.declOf[u]
	values := a.fieldMarkers(s.Decl)
	for i := range u.NumFields() {
		f := newField(u.Field(i), u.Tag(i))
		f.Owner = s
		f.readRole(u.Tag(i))
		if len(values) == u.NumFields() {
			f.Markers = values[i]
		}
		s.Fields = append(s.Fields, f)
	}
	for _, f := range s.Fields {
		a.readFieldMarkers(f)
	}
	return s
}

// fieldMarkers returns the markers of each field of a struct's declaration, which may be nil.
func (a *API) fieldMarkers(d *Decl) (all []crdgen.Markers) {
	if d == nil {
		return nil
	}
	for _, node := range d.spec.Type.(*ast.StructType).Fields.List {
		all = append(all, slices.Repeat([]crdgen.Markers{a.FieldMarkers(d.Source, node)}, max(1, len(node.Names)))...)
	}
	return all
}

// newField reads a field's tag as encoding/json does.
func newField(v *types.Var, tag string) *Field {
	text, tagged := reflect.StructTag(tag).Lookup("json")
	parts := strings.Split(text, ",")
	f := &Field{
		Var: v, Tag: text, Tagged: tagged,
		OmitEmpty:  slices.Contains(parts[1:], "omitempty"),
		OmitZero:   slices.Contains(parts[1:], "omitzero"),
		SaysInline: slices.Contains(parts[1:], "inline"),
	}
	if !FitsTag(parts[0]) {
		parts[0] = ""
	}
	embeddedStruct := v.Embedded() && underlyingIs[*types.Struct](Deref(v.Type()))
	switch {
	case text == "-", !v.Exported() && !embeddedStruct:
		f.Hidden = true
	case parts[0] == "" && embeddedStruct:
		f.Inline = true
	default:
		f.JSON = cmp.Or(parts[0], v.Name())
	}
	return f
}

func (a *API) readFieldMarkers(f *Field) {
	f.Opaque, f.Nullable = f.Markers.Schemaless(), f.Markers.Has("nullable")
	for key, pos := range marker.All[marker.Key](f.Markers.Ours) {
		a.checkKey(f, key, pos)
	}
	if core := Core(f.Type()); IsBasic(core) && a.Matched[f.Pkg().Path()] {
		f.scalar = a.Decl(core)
	}
	a.checkPartial(f)
	a.readDefaults(f)
}

func (a *API) checkKey(f *Field, keys marker.Key, pos token.Pos) {
	list := Deref(f.Type())
	if !IsSlice(list) || a.Struct(Deref(Elem(list))) == nil {
		a.Diags.Errorf(pos, "+nilsafe:key belongs on a list of structs, and %s is none", f.Name())
		return
	}
	for _, key := range keys {
		if a.Property(Deref(Elem(list)), key) == nil {
			a.Diags.Errorf(pos, "+nilsafe:key: the items of %s have no field with the JSON name %q", f.Name(), key)
		}
	}
}

// Candidates returns every field that asks for a place in t's JSON object,
// including those of inline structs and those that lose to another of their name.
func (a *API) Candidates(t types.Type) []Path {
	var all []Path
	var walk func(*Struct, Path)
	walk = func(s *Struct, prefix Path) {
		for _, f := range s.Fields {
			path := append(slices.Clip(prefix), f)
			if f.Inline && !slices.Contains(prefix, f) {
				walk(a.Struct(Deref(f.Type())), path)
			} else if f.JSON != "" {
				all = append(all, path)
			}
		}
	}
	walk(a.Struct(t), nil)
	return all
}

// Properties returns the fields that make up t's JSON object, in order. Callers share the result.
func (a *API) Properties(t types.Type) []Path {
	s := a.Struct(t)
	if s.properties != nil {
		return s.properties
	}
	// As in encoding/json, the shallowest wins, then the tagged; a tie hides both.
	rank := func(p Path) int {
		if name, _, _ := strings.Cut(p.Last().Tag, ","); FitsTag(name) {
			return 2 * len(p)
		}
		return 2*len(p) + 1
	}
	found := slices.Clip(winners(a.Candidates(t), func(f *Field) string { return f.JSON }, rank))
	if a.Valid { // until then, a struct that it embeds may be half read
		s.properties = found
	}
	return found
}

// Promoted returns the fields that Go's x.F reaches on a t: its own and those
// of embedded structs other than Kubernetes' metadata. Fields that are not on
// the wire are left out.
func (a *API) Promoted(t types.Type) []Path {
	var all []Path
	var walk func(*Struct, Path)
	walk = func(s *Struct, prefix Path) {
		for _, f := range s.Fields {
			path := append(slices.Clip(prefix), f)
			if slices.Contains(prefix, f) {
				continue
			}
			all = append(all, path)
			if inner := Deref(f.Type()); f.Embedded() && !IsMeta(inner) && a.IsObject(inner) {
				walk(a.Struct(inner), path)
			}
		}
	}
	walk(a.Struct(t), nil)
	return slices.DeleteFunc(winners(all, (*Field).Name, func(p Path) int { return len(p) }), func(p Path) bool {
		f := p.Last()
		return f.JSON == "" || !f.Tagged || !f.Exported() || f.Embedded() && IsMeta(Deref(f.Type()))
	})
}

// winners keeps, of the paths that share a name, the only one of lowest rank.
func winners(all []Path, name func(*Field) string, rank func(Path) int) []Path {
	type standing struct{ rank, count int }
	best := make(map[string]standing, len(all))
	for _, p := range all {
		switch s, seen := best[name(p.Last())]; {
		case !seen || rank(p) < s.rank:
			best[name(p.Last())] = standing{rank(p), 1}
		case rank(p) == s.rank:
			best[name(p.Last())] = standing{s.rank, s.count + 1}
		}
	}
	return slices.DeleteFunc(all, func(p Path) bool { return best[name(p.Last())] != standing{rank(p), 1} })
}

// Property returns the field of t with that JSON name, or nil.
func (a *API) Property(t types.Type, name string) Path {
	for _, p := range a.Properties(t) {
		if p.Last().JSON == name {
			return p
		}
	}
	return nil
}

// Allows reports whether +nilsafe:allow accepts a rule's findings on the field:
// there, on its struct or package, or on the named scalar that it holds.
func (f *Field) Allows(rule *finding.Rule) bool {
	return allows(f.Markers.Ours, rule) || f.Owner.Decl.Allows(rule) ||
		f.scalar != nil && allows(f.scalar.Markers.Ours, rule)
}

// Allows reports whether +nilsafe:allow accepts a rule's findings on the type or its package. d may be nil.
func (d *Decl) Allows(rule *finding.Rule) bool {
	return d != nil && (allows(d.Markers.Ours, rule) || allows(d.inPackage, rule))
}

func allows(markers marker.Set, rule *finding.Rule) bool {
	for rules := range marker.All[marker.Allow](markers) {
		if slices.Contains(rules, rule) {
			return true
		}
	}
	return false
}

// Quoted reports whether the tag's ",string" makes JSON hold the field inside a string.
func (f *Field) Quoted() bool {
	t := Deref(f.Type())
	return slices.Contains(strings.Split(f.Tag, ",")[1:], "string") && IsBasic(t) && !Marshals(t)
}

// FitsTag reports whether encoding/json takes a name from a tag. If not, it uses the Go field's.
func FitsTag(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

// Stashed reports whether the field is marked +nilsafe:stash.
func (f *Field) Stashed() bool { return marker.Has[marker.Stash](f.Markers.Ours) }

// OmitsZero reports whether the field's Go zero value is left out of JSON.
func (f *Field) OmitsZero() bool {
	return f.OmitZero || f.OmitEmpty && (IsNilable(f.Type()) || IsBasic(f.Type()))
}

// Defaulted reports whether the server fills in the field's default when Go
// sends its zero value: that is left out, or is a null that the schema drops.
func (f *Field) Defaulted() bool {
	return f.Default != nil && (f.OmitsZero() || IsNilable(f.Type()) && !f.Nullable)
}

// Unset returns what a getter gives for the unset field, or nil for its zero.
func (f *Field) Unset() *Value { return cmp.Or(f.Default, f.Fallback) }
