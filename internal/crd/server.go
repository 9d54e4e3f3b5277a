package crd

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// Store does to a whole object, in place, what the API server does on a write
// before it validates: Prune, then ApplyDefaults.
func (s *Schema) Store(object any) {
	s.Prune(object)
	s.ApplyDefaults(object)
}

// Prune removes from a whole object, in place, the members that its schema s
// does not know. The object's own apiVersion, kind and metadata are left alone.
func (s *Schema) Prune(object any) { s.prune(object, true, false) }

var nothing = &Schema{}

func (s *Schema) prune(v any, root, preserve bool) {
	preserve = preserve || s.PreserveUnknown
	switch v := v.(type) {
	case map[string]any:
		for name, value := range v {
			member := s.Member(name)
			switch {
			case (root || s.EmbeddedResource) && (name == "apiVersion" || name == "kind" || name == "metadata"):
				if !root && name == "metadata" {
					v[name] = coerceMetadata(value)
				}
			case member != nil:
				member.prune(value, false, false)
			case !preserve:
				delete(v, name)
			}
		}
	case []any:
		items := s.Items
		if items == nil {
			items = nothing
		}
		for _, item := range v {
			items.prune(item, false, preserve)
		}
	}
}

// coerceMetadata keeps what ObjectMeta can hold. What it cannot read stays, for
// the server would refuse it rather than prune it.
func coerceMetadata(v any) any {
	object, ok := v.(map[string]any)
	var meta metav1.ObjectMeta
	if !ok || runtime.DefaultUnstructuredConverter.FromUnstructured(object, &meta) != nil {
		return v
	}
	out, err := jsontree.From(&meta)
	if err != nil {
		return v
	}
	return out
}

// ApplyDefaults fills in the defaults below v, in place, as the API server
// does: only under a parent that is present. A null that the schema does not
// allow gives way to the default or, in an object, is removed.
func (s *Schema) ApplyDefaults(v any) {
	switch v := v.(type) {
	case map[string]any:
		for name, property := range s.Properties {
			if _, ok := v[name]; !ok && property.Default != nil {
				v[name] = jsontree.Clone(property.Default)
			}
		}
		for name, value := range v {
			member := s.Member(name)
			if member == nil {
				continue
			}
			if value == nil && !member.Nullable {
				if member.Default == nil {
					delete(v, name)
					continue
				}
				v[name] = jsontree.Clone(member.Default)
			}
			member.ApplyDefaults(v[name])
		}
	case []any:
		if s.Items == nil {
			return
		}
		for i := range v {
			if v[i] == nil && !s.Items.Nullable {
				v[i] = jsontree.Clone(s.Items.Default)
			}
			s.Items.ApplyDefaults(v[i])
		}
	}
}

// Defaulted returns a copy of v with the defaults below it filled in.
func (s *Schema) Defaulted(v any) any {
	v = jsontree.Clone(v)
	s.ApplyDefaults(v)
	return v
}
