// Package oneof knows which fields of Kubernetes' own types exclude each other.
package oneof

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
)

// A group is fields of which one at most may be set.
type group struct {
	members []string // nil for all the fields of the type
	// onlyWith, if set, is the value that the field "type" needs beside the one member.
	onlyWith string
}

// groups is by type, below k8s.io/api.
var groups = map[string]group{
	"core/v1.EnvFromSource":             {members: []string{"configMapRef", "secretRef"}},
	"core/v1.EnvVar":                    {members: []string{"value", "valueFrom"}},
	"core/v1.EnvVarSource":              {},
	"core/v1.LifecycleHandler":          {},
	"core/v1.PersistentVolumeSource":    {},
	"core/v1.PodResourceClaim":          {members: []string{"resourceClaimName", "resourceClaimTemplateName"}},
	"core/v1.ProbeHandler":              {},
	"core/v1.VolumeMount":               {members: []string{"subPath", "subPathExpr"}},
	"core/v1.VolumeProjection":          {},
	"core/v1.VolumeSource":              {},
	"networking/v1.IngressBackend":      {},
	"networking/v1.ServiceBackendPort":  {},
	"policy/v1.PodDisruptionBudgetSpec": {members: []string{"minAvailable", "maxUnavailable"}},

	"apps/v1.DaemonSetUpdateStrategy":   {[]string{"rollingUpdate"}, "RollingUpdate"},
	"apps/v1.DeploymentStrategy":        {[]string{"rollingUpdate"}, "RollingUpdate"},
	"apps/v1.StatefulSetUpdateStrategy": {[]string{"rollingUpdate"}, "RollingUpdate"},
	"core/v1.AppArmorProfile":           {[]string{"localhostProfile"}, "Localhost"},
	"core/v1.SeccompProfile":            {[]string{"localhostProfile"}, "Localhost"},
}

var cache sync.Map // reflect.Type to []group

// groupsOf includes those of inlined structs.
func groupsOf(t reflect.Type) []group {
	if found, ok := cache.Load(t); ok {
		return found.([]group)
	}
	var found []group
	seen := map[reflect.Type]bool{}
	for _, f := range jsonfield.Of(t) {
		g, ok := groups[strings.TrimPrefix(f.Owner.PkgPath(), "k8s.io/api/")+"."+f.Owner.Name()]
		if !ok || seen[f.Owner] {
			continue
		}
		if seen[f.Owner] = true; g.members == nil {
			for _, member := range jsonfield.Of(f.Owner) {
				g.members = append(g.members, member.Name)
			}
		}
		found = append(found, g)
	}
	cache.Store(t, found)
	return found
}

// An Object gives the value of a field by its JSON name, or nil if that is unset.
// A string must be of the type string.
type Object func(name string) any

// Displaced returns the fields of existing, a struct of type t, that cannot stay
// beside those of declared.
func Displaced(t reflect.Type, declared, existing Object) (names []string) {
	isDeclared := func(name string) bool { return declared(name) != nil }
	for _, g := range groupsOf(t) {
		chosen := slices.ContainsFunc(g.members, isDeclared)
		switch {
		case g.onlyWith == "" && chosen, g.onlyWith != "" && isDeclared("type") && declared("type") != g.onlyWith:
			names = append(names, g.members...)
		case chosen && existing("type") != g.onlyWith:
			names = append(names, "type")
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return isDeclared(name) || existing(name) == nil })
}

// Tree returns the [Object] for decoded JSON.
func Tree(object map[string]any) Object { return func(name string) any { return object[name] } }

// Struct returns the [Object] for a struct, in which a zero field is unset.
func Struct(v reflect.Value) Object {
	return func(name string) any {
		f, _ := jsonfield.ByName(v.Type(), name)
		switch value, ok := f.In(v); {
		case !ok || value.IsZero():
			return nil
		case value.Kind() == reflect.String:
			return value.String()
		}
		return true
	}
}
