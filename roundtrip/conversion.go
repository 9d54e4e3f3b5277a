package roundtrip

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A hop converts from one version straight to another.
type hop struct {
	to      *kind
	convert func(in, out runtime.Object) error
}

// A route leads from a kind to another of its versions, and back.
type route struct {
	from, to    *kind
	name        string
	forth, back []hop

	// stashing has the values of each leaf that made conversion write metadata.
	stashing map[*node][]any
}

// findRoutes looks for conversions in the scheme and in ConvertTo and ConvertFrom
// methods, direct or by way of a hub.
func (k *kind) findRoutes() {
	var versions []*kind
	for gvk, t := range k.scheme.AllKnownTypes() {
		if gvk.GroupKind() == k.gvk.GroupKind() && t != k.typ {
			versions = append(versions, k.newKind(gvk, t))
		}
	}
	slices.SortFunc(versions, func(a, b *kind) int { return compareGVK(a.gvk, b.gvk) })
	if len(versions) == 0 {
		k.skip("conversion: the scheme has no other version", nil)
	}
	for _, to := range versions {
		connected := false
		for i, connect := range []func(from, to *kind) *hop{schemeHop, methodHop} {
			r := &route{from: k, to: to, name: to.gvk.Version, stashing: map[*node][]any{}}
			if i == 1 {
				r.name += " (ConvertTo and ConvertFrom)"
			}
			r.forth, r.back = findHops(k, to, versions, connect), findHops(to, k, versions, connect)
			if r.forth != nil && r.back != nil {
				k.routes = append(k.routes, r)
			} else if r.forth != nil {
				k.report(stageConversion, loss{fault: Failed, got: "no conversion from " + r.name + " to " + k.gvk.Version,
					advice: "The object converts to " + r.name + " and cannot come back. Add the other direction."},
					map[string]any{"apiVersion": k.gvk.GroupVersion().String(), "kind": k.gvk.Kind})
			}
			connected = connected || r.forth != nil
		}
		if !connected {
			k.skip("conversion to "+to.gvk.Version+": neither the scheme nor ConvertTo and ConvertFrom have one", nil)
		}
	}
}

func findHops(from, to *kind, hubs []*kind, connect func(from, to *kind) *hop) []hop {
	if direct := connect(from, to); direct != nil {
		return []hop{*direct}
	}
	for _, hub := range hubs {
		if hub.typ == from.typ || hub.typ == to.typ {
			continue
		}
		if first, second := connect(from, hub), connect(hub, to); first != nil && second != nil {
			return []hop{*first, *second}
		}
	}
	return nil
}

func schemeHop(from, to *kind) *hop {
	h := &hop{to, func(in, out runtime.Object) error { return from.scheme.Convert(in, out, nil) }}
	// The scheme tells of a missing conversion only in the text of an error. The
	// same text for an inner type means that there is one, and that it is broken.
	err := guard(func() error { return h.convert(from.new(), to.new()) })
	if err != nil && strings.HasSuffix(err.Error(), "("+from.typ.String()+") to ("+to.typ.String()+"): unknown conversion") {
		return nil
	}
	return h
}

func methodHop(from, to *kind) *hop {
	if call := converter(from.typ, "ConvertTo", to.typ); call != nil {
		return &hop{to, call}
	}
	if call := converter(to.typ, "ConvertFrom", from.typ); call != nil {
		return &hop{to, func(in, out runtime.Object) error { return call(out, in) }}
	}
	return nil
}

// converter returns the spoke's method, if it has one that takes the hub.
func converter(spoke reflect.Type, name string, hub reflect.Type) func(spoke, hub runtime.Object) error {
	m, ok := reflect.PointerTo(spoke).MethodByName(name)
	if !ok || m.Type.NumIn() != 2 || m.Type.NumOut() != 1 || m.Type.Out(0) != reflect.TypeFor[error]() || !reflect.PointerTo(hub).AssignableTo(m.Type.In(1)) {
		return nil
	}
	// A parameter that takes any object does not make another spoke a hub.
	if _, isSpoke := reflect.PointerTo(hub).MethodByName(name); isSpoke && reflect.PointerTo(spoke).AssignableTo(m.Type.In(1)) {
		return nil
	}
	return func(spoke, hub runtime.Object) error {
		err, _ := m.Func.Call([]reflect.Value{reflect.ValueOf(spoke), reflect.ValueOf(hub)})[0].Interface().(error)
		return err
	}
}

func follow(hops []hop, object runtime.Object) (runtime.Object, error) {
	for _, h := range hops {
		out := h.to.new()
		if err := h.convert(object, out); err != nil {
			return nil, err
		}
		out.GetObjectKind().SetGroupVersionKind(h.to.gvk)
		object = out
	}
	return object, nil
}

// stored returns an object of the other version as the server would keep it.
func (r *route) stored(object runtime.Object) (map[string]any, error) {
	tree, err := jsontree.From(object)
	if r.to.crd != nil {
		r.to.crd.Prune(tree)
	}
	members, _ := tree.(map[string]any)
	return members, err
}

// there converts a document to the other version.
func (r *route) there(doc any) (map[string]any, error) {
	object, err := convertTree(r.from, r.forth, doc)
	if err != nil {
		return nil, err
	}
	return r.stored(object)
}

// home converts a document of the other version back.
func (r *route) home(doc any) (map[string]any, error) {
	object, err := convertTree(r.to, r.back, doc)
	if err != nil {
		return nil, err
	}
	tree, err := jsontree.From(object)
	members, _ := tree.(map[string]any)
	return members, err
}

// returned is home, but gives nil, and saves decoding, if the result is the subject's.
func (r *route) returned(doc any, s *subject) (any, error) {
	object, err := convertTree(r.to, r.back, doc)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(object)
	if err != nil || bytes.Equal(data, s.output) {
		return nil, err
	}
	return jsontree.Decode(data)
}

func convertTree(from *kind, hops []hop, doc any) (runtime.Object, error) {
	data, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	object, err := from.fresh(data)
	if err != nil {
		return nil, err
	}
	return follow(hops, object)
}

func (r *route) check(s *subject) ([]loss, error) {
	k := r.from
	source, err := k.fresh(s.input)
	if err != nil {
		return nil, err
	}
	other, err := follow(r.forth, source)
	if err != nil {
		return nil, err
	}
	losses, err := k.compareObject(s, source)
	if err != nil {
		return nil, err
	}
	advise(losses, "Conversion to "+r.name+" changes its source, which may be in a cache. Copy before writing, the annotations too.")
	losses = append(losses, advise(k.shared(source, other, "the converted object"),
		"Changing the object converted to "+r.name+" would change its source. Copy the value; for metadata, use DeepCopyInto.")...)

	var between, back any
	if r.to.gvk.Version == runtime.APIVersionInternal {
		if other, err = follow(r.back, other); err == nil {
			back, err = jsontree.From(other)
		}
	} else if between, err = r.stored(other); err == nil {
		back, err = r.returned(between, s)
	}
	if err != nil {
		return nil, err
	}
	if n := s.focus; n != nil && n.form == leaf && !n.metadata && between != nil && !jsontree.Equal(metadataOf(between), metadataOf(s.tree)) {
		r.stashing[n] = append(r.stashing[n], s.value)
	}
	if back == nil {
		return losses, nil
	}
	if len(r.back) > 1 {
		// The hub's values may be stashed alike in both old versions. The routes
		// to and from the hub show whether a stash is consumed.
		between = nil
	}
	dropNewStash(s.tree, between, back)
	for _, l := range k.beyondJSON(s, k.compare(converted, s.tree, back)) {
		l.advice = "Conversion to " + r.name + " and back " + map[Fault]string{
			Dropped:   "loses this. Convert it or, if that version cannot hold it, stash it.",
			Added:     "invents this. Leave unset fields unset, apply no defaults, and remove a stash once it is restored.",
			Changed:   "alters this. Where that version cannot hold the exact value, stash it.",
			Respelled: "spells this another way.",
		}[l.fault]
		losses = append(losses, l)
	}
	return losses, nil
}

// beyondJSON leaves out the losses that a second trip through JSON has with no
// conversion: an omitzero struct whose only member was omitted is omitted itself.
func (k *kind) beyondJSON(s *subject, losses []loss) []loss {
	if len(losses) == 0 {
		return nil
	}
	again, err := k.decode(s.tree)
	if err != nil {
		return losses
	}
	anyway := k.compare(converted, s.tree, again.tree)
	return slices.DeleteFunc(losses, func(l loss) bool {
		return slices.ContainsFunc(anyway, func(a loss) bool { return a.fault == l.fault && slices.Equal(a.path, l.path) })
	})
}

func metadataOf(doc any) any {
	if v, _ := jsontree.Get(doc, jsontree.Fields("metadata")); !jsontree.IsZero(v) {
		return v
	}
	return nil
}

// dropNewStash removes the annotations that the return journey wrote for the
// next one. Those that merely came along, unconsumed, stay to be reported.
func dropNewStash(source, between, back any) {
	at := jsontree.Fields("metadata", "annotations")
	v, _ := jsontree.Get(back, at)
	annotations, _ := v.(map[string]any)
	maps.DeleteFunc(annotations, func(key string, value any) bool {
		_, declared := jsontree.Get(source, at.With(jsontree.Key(key)))
		carried, _ := jsontree.Get(between, at.With(jsontree.Key(key)))
		return !declared && carried != value
	})
	if len(annotations) == 0 {
		jsontree.Delete(back, at)
	}
	v, _ = jsontree.Get(back, jsontree.Fields("items"))
	items, _ := v.([]any)
	for i, item := range items {
		at := jsontree.Path{jsontree.Field("items"), jsontree.Index(i)}
		sourceItem, _ := jsontree.Get(source, at)
		betweenItem, _ := jsontree.Get(between, at)
		dropNewStash(sourceItem, betweenItem, item)
	}
}
