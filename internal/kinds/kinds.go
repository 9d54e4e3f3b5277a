// Package kinds answers questions about the kinds of a scheme.
package kinds

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GoType returns the struct that the scheme decodes a kind into, or nil if it has
// none or takes the kind as unstructured.
func GoType(s *runtime.Scheme, gvk schema.GroupVersionKind) reflect.Type {
	t := s.AllKnownTypes()[gvk]
	if t == nil || reflect.PointerTo(t).Implements(reflect.TypeFor[runtime.Unstructured]()) {
		return nil
	}
	return t
}

// Stored returns the scheme's kinds in a group and version, without lists and options.
func Stored(s *runtime.Scheme, gv schema.GroupVersion) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.KnownTypes(gv))), func(kind string) bool {
		t := GoType(s, gv.WithKind(kind))
		return t == nil || !reflect.PointerTo(t).Implements(reflect.TypeFor[metav1.Object]())
	})
}

// Custom returns those of the [Stored] kinds that are not built into Kubernetes.
func Custom(s *runtime.Scheme, gv schema.GroupVersion) []string {
	return slices.DeleteFunc(Stored(s, gv), func(kind string) bool { return IsBuiltIn(GoType(s, gv.WithKind(kind))) })
}

// CustomVersions returns the groups and versions that have [Custom] kinds, sorted.
func CustomVersions(s *runtime.Scheme) []schema.GroupVersion {
	all := s.PrioritizedVersionsAllGroups()
	slices.SortFunc(all, func(a, b schema.GroupVersion) int { return cmp.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(all, func(gv schema.GroupVersion) bool { return len(Custom(s, gv)) == 0 })
}

// IsBuiltIn reports whether a type is of the API of Kubernetes itself.
func IsBuiltIn(t reflect.Type) bool {
	path, ok := strings.CutPrefix(t.PkgPath(), "k8s.io/")
	module, _, _ := strings.Cut(path, "/")
	return ok && slices.Contains([]string{"api", "apimachinery", "apiextensions-apiserver", "kube-aggregator"}, module)
}
