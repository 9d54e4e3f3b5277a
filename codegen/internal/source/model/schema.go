package model

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// buildSchemas has controller-tools make each kind's schema, and gives every
// field its part of it. It reports whether all kinds are within the limit.
func (a *API) buildSchemas() (fit bool) {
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
				a.Diags.Errorf(k.Pos(), "%s has more than %d fields with every type spelled out, "+
					"which no CRD can hold; mark a large part +kubebuilder:validation:Schemaless", k.Name(), maxPaths)
				return false
			}
			props, err := a.Schema(p.Package, k.Name())
			if err == nil {
				maps.Copy(props.Properties, a.openPartials(k.Type(), *props, false, nil).Properties)
				if a.opts.Decodable || !a.opts.BoundsIfGenerated || p.isGenerated() {
					// The CRD is made from this very map.
					maps.Copy(props.Properties, a.closeProperties(k.Type(), props, a.opts.Decodable))
				}
				k.Schema, err = server.NewKind(props)
			}
			if err != nil {
				a.Diags.Errorf(k.Pos(), "%s: %v", k.Name(), err)
			}
			a.attach(k.Type(), k.Schema, "")
			a.ReportErrors(a.opts.NeedCRDs, k.Pos())
		}
	}
	for ; len(a.partials) > 0; a.partials = a.partials[1:] {
		a.attach(a.partials[0].Type(), a.partials[0].Schema, a.partials[0].Path)
	}
	return true
}

// maxPaths fields of the shortest sort fill the 1.5 MiB that etcd stores, and take gen some 2 GB. A few
// types that each use the next twice would otherwise fill all memory.
const maxPaths = 60_000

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
		f.Markers.SetFreeForm(IsSlice(Deref(f.Type())))
	}
	state[s] = left
}

// attach walks a type beside its schema.
func (a *API) attach(t types.Type, s *server.Schema, path string) {
	if s == nil {
		return
	}
	t = Deref(t)
	if elem := Elem(t); elem != nil {
		a.attach(elem, s.Inner(), path+"[*]")
		return
	}
	if !a.IsObject(t) {
		return
	}
	if a.opts.NeedCRDs && len(s.Properties) > 0 {
		a.checkOwnEncoding(t)
	}
	for _, p := range a.Properties(t) {
		f := p.Last()
		if _, described := s.Properties[f.JSON]; f.Schema != nil || !described {
			continue
		}
		f.Schema, f.Path = s.Member(f.JSON), strings.TrimPrefix(path+"."+f.JSON, ".")
		if f.Default != nil && f.Schema.Default != nil {
			a.checkDefault(f)
		}
		if f.Partial() {
			a.partials = append(a.partials, f)
		} else {
			a.attach(f.Type(), f.Schema, f.Path)
		}
	}
}

// checkDefault refuses a default that would make every object that takes it illegal.
func (a *API) checkDefault(f *Field) {
	for _, err := range f.Schema.Create(f.Schema.DefaultValue()).Errors {
		if !server.FailsToCompile(err) { // gen reports that at the rule
			a.Diags.Errorf(f.Pos(), "%s: no object could take the default %s (%s); "+
				"change the default or the constraint", f.Path, f.Default, server.Reason(err))
			return
		}
	}
}

// FieldAt returns the last field on a path from t that is in the packages asked for, or nil.
func (a *API) FieldAt(t types.Type, path server.Path) (last *Field) {
	for _, step := range path {
		if t = Deref(t); Elem(t) != nil {
			t = Elem(t)
			continue
		}
		if !a.IsObject(t) || a.Property(t, step.Name) == nil {
			break
		}
		f := a.Property(t, step.Name).Last()
		if t = f.Type(); a.Matched[f.Pkg().Path()] {
			last = f
		}
	}
	return last
}

// CRD is the definition of one kind in all its versions.
type CRD struct {
	server.CRD
	Packages []*Package // those asked for that have the kind
}

// CRDs returns the definitions of the kinds that were asked for, sorted by
// name. Descriptions are cut to maxDescription bytes unless that is negative.
func (a *API) CRDs(maxDescription int) []*CRD {
	byKind := map[schema.GroupKind]*CRD{}
	for _, p := range a.Packages {
		for _, k := range p.Kinds {
			if !p.Asked || !k.InCRD() {
				continue
			}
			if p.Group == "" {
				a.Diags.Errorf(k.Pos(), "the CRD of %s needs an API group; put // +groupName=example.com above the "+
					"package clause", k.Name())
				continue
			}
			gk := schema.GroupKind{Group: p.Group, Kind: k.Name()}
			if byKind[gk] == nil {
				def, err := a.CRD(gk, maxDescription)
				if err != nil {
					a.Diags.Errorf(k.Pos(), "%s: %v", k.Name(), err)
				}
				byKind[gk] = &CRD{CRD: def}
				a.ReportErrors(a.opts.NeedCRDs, k.Pos())
			}
			byKind[gk].Packages = append(byKind[gk].Packages, p)
		}
	}
	return slices.SortedFunc(maps.Values(byKind), func(x, y *CRD) int { return strings.Compare(x.Name, y.Name) })
}
