package convplan

import (
	"fmt"
	"maps"
	"net/url"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// HasWebhook reports whether the server calls a webhook to convert the CRD's objects.
func HasWebhook(crd *apiextensionsv1.CustomResourceDefinitionSpec) bool {
	return crd.Conversion != nil && crd.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// DifferingVersions returns the stored version, and the served ones that need a conversion to it.
func DifferingVersions(crd *apiextensionsv1.CustomResourceDefinitionSpec) (stored string, differing []string) {
	i := slices.IndexFunc(crd.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Storage
	})
	if i < 0 || len(crd.Versions) < 2 {
		return "", nil
	}
	want := layout(crd.Versions[i])
	for j, v := range crd.Versions {
		if v.Served && j != i && !maps.Equal(layout(v), want) {
			differing = append(differing, v.Name)
		}
	}
	return crd.Versions[i].Name, differing
}

// layout returns what relabelling an object depends on: the type of each path,
// and the values of its enum. Descriptions and bounds need no conversion.
func layout(v apiextensionsv1.CustomResourceDefinitionVersion) map[string]string {
	paths := map[string]string{}
	var walk func(path string, s *server.Props)
	walk = func(path string, s *server.Props) {
		if s == nil || path == "/metadata" || path == "/apiVersion" || path == "/kind" {
			return
		}
		var enum []string
		for _, value := range s.Enum {
			enum = append(enum, string(value.Raw))
		}
		slices.Sort(enum)
		paths[path] = fmt.Sprint(s.Type, s.XIntOrString, s.XPreserveUnknownFields != nil &&
			*s.XPreserveUnknownFields, enum)
		for name, property := range s.Properties {
			walk(path+"/"+url.PathEscape(name), &property)
		}
		if s.Items != nil {
			walk(path+"/*", s.Items.Schema)
		}
		if s.AdditionalProperties != nil {
			walk(path+"/*", s.AdditionalProperties.Schema)
		}
	}
	if v.Schema != nil {
		walk("", v.Schema.OpenAPIV3Schema)
	}
	return paths
}

// Converts reports whether code converts a kind between a package and the stored
// version: each of the two is a hub, names one, or has conversions of the user's.
func Converts(all []*model.Package, p *model.Package, stored, kind string) bool {
	isSpoke := func(p *model.Package) bool {
		return p.Hub != nil || model.HasMethod(p.Kind(kind).Type(), "ConvertTo") ||
			p.Package.Types.Scope().Lookup("RegisterConversions") != nil
	}
	isHub := func(p *model.Package) bool {
		return slices.ContainsFunc(all, func(other *model.Package) bool {
			return other.Hub == p || other != p && other.Hub == nil && isSpoke(other)
		})
	}
	return !slices.ContainsFunc(all, func(q *model.Package) bool {
		return (q == p || q.Version == stored) && !isSpoke(q) && !isHub(q)
	})
}
