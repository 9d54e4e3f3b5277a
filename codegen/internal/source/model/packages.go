package model

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// parse reads and type-checks the roots, and reports whether they are Go.
func (a *API) parse() bool {
	for _, root := range a.Roots {
		if len(root.GoFiles) == 0 {
			continue // a hub that does not exist; readPackages reports the marker
		}
		for _, fault := range a.Parse(root) {
			a.Diags.Add(fault)
		}
		for _, file := range root.Syntax {
			if file.Name.Name != root.Name {
				a.Diags.Errorf(file.Name.Pos(), "package %s stands in one folder with package %s", file.Name.Name,
					root.Name)
			}
		}
	}
	if a.Diags.Failed() {
		return false
	}
	for _, root := range a.Roots {
		if len(root.GoFiles) > 0 {
			a.Check(root)
			a.Packages = append(a.Packages, &Package{Package: root, Asked: a.Matched[root.PkgPath]})
		}
	}
	return true
}

// index records a package's declared types.
func (a *API) index(pkg *packages.Package) {
	if pkg == nil || pkg.TypesInfo == nil || a.indexed[pkg] {
		return
	}
	a.indexed[pkg] = true
	var decls []*Decl
	a.Declare(pkg, func(spec *ast.TypeSpec, markers crdgen.Markers) {
		name, ok := pkg.TypesInfo.Defs[spec.Name].(*types.TypeName)
		if !ok {
			return
		}
		d := &Decl{TypeName: name, Source: pkg, spec: spec, Markers: markers}
		a.decls[name], decls = d, append(decls, d)
		if _, spelled := spec.Type.(*ast.StructType); spelled {
			if s, ok := name.Type().Underlying().(*types.Struct); ok {
				a.declOf[s] = d
			}
		}
	})
	inPackage := a.PackageMarkers(pkg).Ours
	for _, d := range decls {
		d.inPackage = inPackage
	}
}

// Decl returns the declaration of a named type, or nil for any other type.
func (a *API) Decl(t types.Type) *Decl {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return nil
	}
	a.index(a.ByPath[named.Obj().Pkg().Path()])
	return a.decls[named.Obj()]
}

// readPackages reads each root's own markers and finds its kinds.
func (a *API) readPackages() {
	for _, p := range a.Packages {
		a.index(p.Package)
		for _, name := range p.Package.Types.Scope().Names() {
			if d := a.declNamed(p, name); d != nil {
				p.Decls = append(p.Decls, d)
			}
		}
		p.Markers = a.PackageMarkers(p.Package)
		p.Group, p.Version = p.Markers.Text("groupName"), cmp.Or(p.Markers.Text("versionName"), p.Name)
		p.NoCRD = p.Markers.Has("kubebuilder:skip") && !a.opts.AnyKind
		for hub, pos := range marker.All[marker.Hub](p.Markers.Ours) {
			if p.Asked {
				a.setHub(p, string(hub), pos)
			}
		}
		a.findKinds(p)
	}
}

func (a *API) declNamed(p *Package, name string) *Decl {
	obj, ok := p.Package.Types.Scope().Lookup(name).(*types.TypeName)
	if !ok || obj.IsAlias() {
		return nil
	}
	if d := a.decls[obj]; d != nil && d.spec.TypeParams == nil {
		return d
	}
	return nil
}

func (a *API) setHub(p *Package, path string, pos token.Pos) {
	i := slices.IndexFunc(a.Packages, func(hub *Package) bool { return hub.PkgPath == path })
	switch {
	case p.Hub != nil && p.Hub.PkgPath != path:
		a.Diags.Errorf(pos, "the package already has the hub %s; it can have only one", p.Hub.PkgPath)
	case i < 0:
		a.Diags.Errorf(pos, "+nilsafe:hub=%s: no such package; give the full import path of the newest version", path)
	case a.Packages[i] == p:
		a.Diags.Errorf(pos, "a package cannot be its own hub; put +nilsafe:hub on the older versions")
	default:
		p.Hub, p.HubPos = a.Packages[i], pos
	}
}

// findKinds takes a struct with both kinds of metadata for a kind, unless it
// is unmarked and merely a part of another type.
func (a *API) findKinds(p *Package) {
	parts := map[*Decl]bool{}
	for _, d := range p.Decls {
		if s, ok := d.Type().Underlying().(*types.Struct); ok && !Embeds(d.Type(), "ListMeta") {
			for f := range s.Fields() {
				if named, ok := types.Unalias(Core(f.Type())).(*types.Named); ok {
					parts[a.decls[named.Obj()]] = true
				}
			}
		}
	}
	lists := map[*Decl]bool{}
	for _, d := range p.Decls { // sorted, so a kind comes before its list
		root, marked := d.Markers.Root()
		if !marked {
			root = OwnMethod(d.Type(), "DeepCopyObject") != nil || lists[d]
		}
		resource := Embeds(d.Type(), "TypeMeta") && Embeds(d.Type(), "ObjectMeta")
		if resource && (root || !marked && !parts[d] && d.Exported() && (p.Group != "" || a.opts.AnyKind)) {
			root = true
			kind := &Kind{Decl: d}
			if list := a.declNamed(p, d.Name()+"List"); list != nil && Embeds(list.Type(), "TypeMeta") &&
				Embeds(list.Type(), "ListMeta") {
				kind.List, lists[list] = list, true
			}
			p.Kinds = append(p.Kinds, kind)
		}
		if root {
			p.Objects = append(p.Objects, d)
		}
	}
}

// selectTypes decides what gets methods: all that an object reaches in the
// packages asked for, and all that controller-gen would give a deep copy. It
// reports whether those types are valid Go.
func (a *API) selectTypes() (valid bool) {
	valid = true
	seen := map[types.Type]bool{}
	var visit func(types.Type)
	visit = func(t types.Type) {
		t = types.Unalias(t)
		if seen[t] {
			return
		}
		seen[t] = true
		if d := a.Decl(t); d != nil && a.Matched[d.Source.PkgPath] && d.spec.TypeParams == nil {
			on, set := d.Markers.DeepCopy()
			d.Generated = (on || !set) && takesMethods(t)
		}
		if elem := Elem(t); elem != nil {
			visit(elem)
		} else if s := a.Struct(t); s != nil {
			for _, f := range s.Fields {
				if !isValid(f.Type()) && (!f.Hidden || a.Matched[f.Pkg().Path()]) {
					a.reportInvalid(f)
					valid = false
				} else if !f.Hidden || f.Rest {
					visit(f.Type())
				}
			}
		}
	}
	for _, p := range a.Packages {
		all, _ := p.Markers.DeepCopy()
		for _, d := range p.Decls {
			on, set := d.Markers.DeepCopy()
			if slices.Contains(p.Objects, d) || on || !set && all && d.Exported() {
				visit(d.Type())
			}
		}
	}
	for _, p := range a.Packages {
		for _, d := range p.Decls {
			if d.Generated {
				d.NoAccessors = NoAccessors(d.Markers) || NoAccessors(p.Markers)
				p.Types = append(p.Types, d)
			} else if p.Asked && !isValid(d.Type()) && seen[d.Type()] {
				a.Diags.Errorf(d.Pos(), "type %s does not compile: %s", d.Name(), a.typeError(d.Source, d.Pos()))
				valid = false
			}
			if p.Asked {
				a.Struct(d.Type()) // reads the fields' markers
			}
		}
	}
	return valid
}

func takesMethods(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Struct, *types.Slice, *types.Map, *types.Array:
		return isValid(t)
	}
	return false
}

func isValid(t types.Type) bool {
	return Core(t).Underlying() != types.Typ[types.Invalid]
}

func (a *API) reportInvalid(f *Field) {
	a.Diags.Errorf(f.Pos(), "the type of %s does not compile: %s", f.Name(),
		a.typeError(a.ByPath[f.Pkg().Path()], f.Pos()))
}

// typeError finds what the type checker, whose errors controller-tools
// discards, said about a line.
func (a *API) typeError(pkg *packages.Package, pos token.Pos) string {
	for _, imported := range slices.Sorted(maps.Keys(pkg.Imports)) {
		if dep := pkg.Imports[imported]; len(dep.GoFiles) == 0 && len(dep.Errors) > 0 {
			return dep.Errors[0].Msg
		}
	}
	want := a.Fset.Position(pos)
	for _, e := range pkg.Errors {
		if at := diag.ParsePosition(e.Pos); at.Filename == want.Filename && at.Line == want.Line {
			return e.Msg
		}
	}
	return "go vet will say why"
}

// Lookup returns a type of any package that the roots import, or nil.
func (a *API) Lookup(pkgPath, name string) types.Type {
	pkg := a.ByPath[pkgPath]
	if pkg == nil {
		return nil
	}
	a.Check(pkg)
	if obj, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName); ok {
		return obj.Type()
	}
	return nil
}

// NoAccessors reports whether the markers have +nilsafe:accessors=false.
func NoAccessors(markers crdgen.Markers) bool {
	on, set := marker.Last[marker.Accessors](markers.Ours)
	return set && !bool(on)
}

// Author returns the program that declared an object, or "" if a person did.
func (a *API) Author(obj types.Object) load.Author {
	if obj.Pkg() != nil && a.ByPath[obj.Pkg().Path()] != nil {
		for _, file := range a.ByPath[obj.Pkg().Path()].Syntax {
			if file.FileStart <= obj.Pos() && obj.Pos() < file.FileEnd {
				return load.AuthorOf(file)
			}
		}
	}
	return ""
}
