package testserver

import (
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A crdMapper maps the kinds that were installed, for a server that does not
// list its groups. Only RESTMapping, which clients call, may run during an install.
type crdMapper struct {
	mu sync.RWMutex
	*meta.DefaultRESTMapper
}

func newCRDMapper() *crdMapper {
	m := &crdMapper{DefaultRESTMapper: meta.NewDefaultRESTMapper(nil)}
	m.Add(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), meta.RESTScopeRoot)
	return m
}

func (m *crdMapper) add(crd *apiextensionsv1.CustomResourceDefinition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	scope, names := meta.RESTScopeNamespace, crd.Spec.Names
	if crd.Spec.Scope == apiextensionsv1.ClusterScoped {
		scope = meta.RESTScopeRoot
	}
	for _, version := range crd.Spec.Versions {
		gv := schema.GroupVersion{Group: crd.Spec.Group, Version: version.Name}
		m.AddSpecific(gv.WithKind(names.Kind), gv.WithResource(names.Plural), gv.WithResource(names.Singular), scope)
	}
}

func (m *crdMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.DefaultRESTMapper.RESTMapping(kind, versions...)
}
