package roundtrip

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// An api is what a scheme has to test.
type api struct {
	all, kinds, lists []fieldtree.Version
	builtIn           int // how many of Kubernetes' own kinds were left out
}

func findKinds(s *runtime.Scheme, crds map[schema.GroupVersionKind]crd.Version) (api, error) {
	var a api
	var builtIn []fieldtree.Version
	types := s.AllKnownTypes()
	for _, gvk := range slices.SortedFunc(maps.Keys(types), compareGVK) {
		def, hasCRD := crds[gvk]
		v := fieldtree.Version{GVK: gvk, Type: types[gvk], CRD: def.Schema, Unserved: hasCRD &&
			!def.Served, HasWebhook: def.HasWebhook}
		a.all = append(a.all, v)
		switch pkg := v.Type.PkgPath(); {
		case gvk.Version == runtime.APIVersionInternal, strings.HasPrefix(pkg, "k8s.io/apimachinery/"):
		case itemType(v) != nil:
			a.lists = append(a.lists, v)
		case v.CRD == nil && (strings.HasPrefix(pkg, "k8s.io/api/") ||
			strings.HasPrefix(pkg, "k8s.io/apiextensions-apiserver/")):
			builtIn = append(builtIn, v)
		default:
			a.kinds = append(a.kinds, v)
		}
	}
	if a.builtIn = len(builtIn); len(a.kinds) == 0 {
		a.kinds, a.builtIn = builtIn, 0
	}
	if len(a.kinds) == 0 {
		return a, errors.New("the scheme has no kinds to test; call your API's AddToScheme on it first")
	}
	var errs []error
	for _, v := range a.kinds {
		if v.CRD == nil && len(crds) > 0 {
			errs = append(errs, fmt.Errorf("%s has no CRD among the files given to CRDs", label(v.GVK)))
		}
	}
	return a, errors.Join(errs...)
}

// otherVersions returns the versions of v's kind that have another Go type.
func (a api) otherVersions(v fieldtree.Version) []fieldtree.Version {
	return slices.DeleteFunc(slices.Clone(a.all), func(other fieldtree.Version) bool {
		return other.GVK.GroupKind() != v.GVK.GroupKind() || other.Type == v.Type
	})
}

// itemType returns the type of a list kind's items, and nil for other kinds.
func itemType(v fieldtree.Version) reflect.Type {
	items, hasItems := v.Type.FieldByName("Items")
	_, hasListMeta := v.Type.FieldByName("ListMeta") // a CRD may give its list any name
	isList := v.CRD == nil && (hasListMeta || strings.HasSuffix(v.GVK.Kind, "List"))
	if !isList || !hasItems || items.Type.Kind() != reflect.Slice {
		return nil
	}
	return gotype.Indirect(items.Type.Elem())
}

func compareGVK(a, b schema.GroupVersionKind) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Version, b.Version))
}
