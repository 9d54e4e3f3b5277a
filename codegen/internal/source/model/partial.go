package model

import (
	"go/types"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// Partial reports whether the field is marked +nilsafe:partial.
func (f *Field) Partial() bool { return marker.Has[marker.Partial](f.Markers.Ours) }

func (a *API) checkPartial(f *Field) {
	for _, pos := range marker.All[marker.Partial](f.Markers.Ours) {
		if f.JSON == "" || f.Opaque || !a.IsObject(Core(f.Type())) {
			a.Diags.Errorf(pos, "+nilsafe:partial belongs on a named field with a struct's schema below it, and %s is none",
				f.Name())
		}
	}
}

// ListMapKeys returns the JSON names that identify an item of the field, by its markers or its type's.
func (a *API) ListMapKeys(f *Field) []string {
	list := Deref(f.Type())
	if !IsSlice(list) || !a.IsObject(Deref(Elem(list))) {
		return nil
	}
	keys := f.Markers.ListMapKeys()
	if d := a.Decl(list); len(keys) == 0 && d != nil {
		keys = d.Markers.ListMapKeys()
	}
	return keys
}

// openPartials returns the schema of a t in which nothing below a partial field is required
// or defaulted, but the keys of lists. s stays as it is, since controller-tools shares parts
// between uses. Inside says that s lies below such a field, and keys are those of its list.
func (a *API) openPartials(t types.Type, s server.Props, inside bool, keys []string) server.Props {
	t = Deref(t)
	switch elem := Elem(t); {
	case inside && a.isImported(t):
		return openImported(s, keys)
	case elem != nil && s.Items != nil && s.Items.Schema != nil:
		items := a.openPartials(elem, *s.Items.Schema, inside, s.XListMapKeys)
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &items}
	case elem != nil && s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		values := a.openPartials(elem, *s.AdditionalProperties.Schema, inside, nil)
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values}
	case a.IsObject(t):
		isOptional := func(name string) bool { return inside && !slices.Contains(keys, name) }
		s.Properties, s.Required = maps.Clone(s.Properties), slices.DeleteFunc(slices.Clone(s.Required), isOptional)
		for _, p := range a.Properties(t) {
			f := p.Last()
			if property, described := s.Properties[f.JSON]; described {
				if isOptional(f.JSON) {
					property.Default = nil
				}
				s.Properties[f.JSON] = a.openPartials(f.Type(), property, inside || f.Partial(), nil)
			}
		}
	}
	return s
}
