package stage

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
)

// A Route leads from a kind to another of its versions, and back.
type Route struct {
	from        *fieldtree.Kind
	to          fieldtree.Version
	name        string
	forth, back []hop
}

// A hop converts from one version straight to another.
type hop struct {
	to      fieldtree.Version
	convert converter
}

type converter func(in, out runtime.Object) error

// A connector returns the conversion between two versions, or nil.
type connector func(from, to fieldtree.Version) converter

// FindRoutes looks for conversions to the other versions, in the scheme and in
// ConvertTo and ConvertFrom methods, direct or by way of a hub.
func FindRoutes(k *fieldtree.Kind, others []fieldtree.Version, scheme *runtime.Scheme) (routes []*Route, losses []compare.Loss, skipped []string) {
	if len(others) == 0 {
		skipped = append(skipped, "conversion: the scheme has no other version")
	}
	for _, to := range others {
		connected := false
		try := func(name string, connect connector) {
			r := &Route{k, to, name, findHops(k.Version, to, others, connect), findHops(to, k.Version, others, connect)}
			if r.forth != nil && r.back != nil {
				routes = append(routes, r)
			} else if r.forth != nil {
				losses = append(losses, compare.Loss{Fault: compare.Failed, Input: k.Header(),
					Got:    "no conversion from " + name + " to " + k.GVK.Version,
					Advice: "The object converts to " + name + " and cannot come back. Add the other direction."})
			}
			connected = connected || r.forth != nil
		}
		try(to.GVK.Version, func(from, to fieldtree.Version) converter { return inScheme(scheme, from, to) })
		try(to.GVK.Version+" (ConvertTo and ConvertFrom)", byMethod)
		switch needed := needsConversion(k.Version, to); {
		case !connected && needed:
			losses = append(losses, compare.Loss{Fault: compare.Failed, Severity: compare.Hazard, Input: k.Header(),
				Got: "no conversion to " + to.GVK.Version,
				Advice: "The versions differ and neither the scheme nor ConvertTo and ConvertFrom convert them, " +
					"so the server prunes what does not fit. Have AddToScheme call RegisterConversions."})
		case !connected:
			skipped = append(skipped,
				"conversion to "+to.GVK.Version+": neither the scheme nor ConvertTo and ConvertFrom have one")
		case needed && k.CRD != nil && !k.HasWebhook:
			skipped = append(skipped,
				"checking that the server calls the conversion to "+to.GVK.Version+": the CRD names no webhook, "+
					"and unless a patch adds one the server only prunes")
		}
	}
	return routes, losses, skipped
}

// needsConversion reports whether two versions are both served, and differ.
func needsConversion(a, b fieldtree.Version) bool {
	switch {
	case a.Unserved || b.Unserved || b.GVK.Version == runtime.APIVersionInternal:
		return false
	case a.CRD != nil && b.CRD != nil:
		return !sameLayout(a.CRD, b.CRD)
	}
	return !gotype.SameJSON(a.Type, b.Type)
}

// sameLayout reports whether two schemas have the same paths, types and enums.
// Bounds need no conversion.
func sameLayout(a, b *crd.Schema) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameEnum := len(a.Enum) == len(b.Enum) &&
		!slices.ContainsFunc(a.Enum, func(v any) bool { return !jsontree.Contains(b.Enum, v) })
	sameType := a.Type == b.Type && a.IntOrString == b.IntOrString && a.PreserveUnknown == b.PreserveUnknown
	return sameType && sameEnum && sameLayout(a.Items, b.Items) && sameLayout(a.Values, b.Values) &&
		maps.EqualFunc(a.Properties, b.Properties, sameLayout)
}

func findHops(from, to fieldtree.Version, hubs []fieldtree.Version, connect connector) []hop {
	if direct := connect(from, to); direct != nil {
		return []hop{{to, direct}}
	}
	for _, hub := range hubs {
		if hub.Type == from.Type || hub.Type == to.Type {
			continue
		}
		if first, second := connect(from, hub), connect(hub, to); first != nil && second != nil {
			return []hop{{hub, first}, {to, second}}
		}
	}
	return nil
}

func inScheme(scheme *runtime.Scheme, from, to fieldtree.Version) converter {
	// The scheme tells of a missing conversion only in the text of an error. The
	// same text for an inner type means that there is one, and that it is broken.
	var err error
	_ = safely.Do(func() { err = scheme.Convert(from.New(), to.New(), nil) }) // one that panics exists
	if err != nil && strings.HasSuffix(err.Error(),
		"("+from.Type.String()+") to ("+to.Type.String()+"): unknown conversion") {
		return nil
	}
	return func(in, out runtime.Object) error { return scheme.Convert(in, out, nil) }
}

func byMethod(from, to fieldtree.Version) converter {
	if call := spokeMethod(from.Type, "ConvertTo", to.Type); call != nil {
		return call
	}
	if call := spokeMethod(to.Type, "ConvertFrom", from.Type); call != nil {
		return func(in, out runtime.Object) error { return call(out, in) }
	}
	return nil
}

// spokeMethod returns the spoke's method, if it has one that takes the hub.
func spokeMethod(spoke reflect.Type, name string, hub reflect.Type) func(spoke, hub runtime.Object) error {
	spoke, hub = reflect.PointerTo(spoke), reflect.PointerTo(hub)
	m, ok := spoke.MethodByName(name)
	returnsError := ok && m.Type.NumOut() == 1 && m.Type.Out(0) == reflect.TypeFor[error]()
	if !returnsError || m.Type.NumIn() != 2 || !hub.AssignableTo(m.Type.In(1)) {
		return nil
	}
	// A parameter that takes any object does not make another spoke a hub.
	if _, isSpoke := hub.MethodByName(name); isSpoke && spoke.AssignableTo(m.Type.In(1)) {
		return nil
	}
	return func(spoke, hub runtime.Object) error {
		err, _ := m.Func.Call([]reflect.Value{reflect.ValueOf(spoke), reflect.ValueOf(hub)})[0].Interface().(error)
		return err
	}
}

func follow(hops []hop, object runtime.Object) (runtime.Object, error) {
	for _, h := range hops {
		out := h.to.New()
		if err := h.convert(object, out); err != nil {
			return nil, err
		}
		out.GetObjectKind().SetGroupVersionKind(h.to.GVK)
		object = out
	}
	return object, nil
}

func convertDocument(from fieldtree.Version, hops []hop, doc any) (runtime.Object, error) {
	object, err := from.Decode([]byte(jsontree.Text(doc)))
	if err != nil {
		return nil, err
	}
	return follow(hops, object)
}

// stored returns an object of the other version as the server would keep it.
func (r *Route) stored(object runtime.Object) (any, error) {
	tree, err := jsontree.From(object)
	if r.to.CRD != nil {
		r.to.CRD.Prune(tree)
	}
	return tree, err
}

// toOther converts a document to the other version. A panic becomes an error.
func (r *Route) toOther(doc any) (any, error) {
	return safely.Get(func() (any, error) {
		object, err := convertDocument(r.from.Version, r.forth, doc)
		if err != nil {
			return nil, err
		}
		return r.stored(object)
	})
}

// fromOther converts a document of the other version back. A panic becomes an error.
func (r *Route) fromOther(doc any) (any, error) {
	return safely.Get(func() (any, error) {
		object, err := convertDocument(r.to, r.back, doc)
		if err != nil {
			return nil, err
		}
		return jsontree.From(object)
	})
}

// withoutStash returns what is left of a document after a round trip that loses the stash.
func (r *Route) withoutStash(doc any) (any, error) {
	between, err := r.toOther(doc)
	if err != nil {
		return nil, err
	}
	return r.fromOther(withMetadata(between, nil))
}

func withMetadata(doc, metadata any) any {
	members, _ := doc.(map[string]any)
	members = maps.Clone(members)
	if members["metadata"] = metadata; metadata == nil {
		delete(members, "metadata")
	}
	return members
}
