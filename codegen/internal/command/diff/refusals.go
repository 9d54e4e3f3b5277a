package diff

import (
	"reflect"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// newRefusals returns what the server holds against the schemas of the new CRD, and did not against the old.
func (u *upgrade) newRefusals() []server.Refusal {
	isChanged := func(v crdVersion) bool {
		var before *server.Props
		if u.old != nil && versionOf(u.old, v.Name) != nil {
			before = versionOf(u.old, v.Name).Schema.OpenAPIV3Schema
		}
		return needsJudging(before, v.Schema.OpenAPIV3Schema)
	}
	if u.new == nil || !slices.ContainsFunc(u.new.Spec.Versions, isChanged) {
		return nil
	}
	all := slices.DeleteFunc(server.Refusals(&u.new.CustomResourceDefinition), func(r server.Refusal) bool {
		return !r.InSchema
	})
	if len(all) == 0 || u.old == nil {
		return all
	}
	known := server.Refusals(&u.old.CustomResourceDefinition)
	return slices.DeleteFunc(all, func(r server.Refusal) bool {
		return slices.ContainsFunc(known, func(old server.Refusal) bool {
			return old.Path.String() == r.Path.String() && old.Keyword == r.Keyword && old.Reason == r.Reason
		})
	})
}

// needsJudging reports whether anything has changed at or below a keyword that the server refuses in some
// structural schemas. Its whole verdict compiles every rule, which takes longer than the comparison. old may be nil.
func needsJudging(old, s *server.Props) bool {
	if s.XListType != nil || s.XListMapKeys != nil || s.XMapType != nil || s.Default != nil || s.XValidations != nil ||
		s.UniqueItems || s.Pattern != "" || s.AdditionalProperties != nil || s.Items != nil {
		return !reflect.DeepEqual(old, s)
	}
	for name, property := range s.Properties {
		var before *server.Props
		if old != nil {
			before = new(old.Properties[name])
		}
		if needsJudging(before, &property) {
			return true
		}
	}
	return false
}
