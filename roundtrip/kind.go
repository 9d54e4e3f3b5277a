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
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	schema "github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A kind is one version of one kind, and what has been found out about it.
type kind struct {
	*run
	gvk    kschema.GroupVersionKind
	typ    reflect.Type
	crd    *schema.Schema // nil without CRDs, and for lists
	item   *kind          // for a list, the kind of its items
	module string

	root   *node
	nodes  []*node
	stages []*stage
	routes []*route

	findings  []Finding
	reported  map[findingKey]bool
	troubled  map[string]bool // the stages that have a finding
	vanished  []vanishing
	tried     map[trial]bool
	accessors map[accessorKey][]loss
	skipped   map[string][]string // paths by reason
	documents int
}

type findingKey struct {
	stage, path string
	fault       Fault
}

// findKinds fills r.kinds, with each list after the kind of its items.
func (r *run) findKinds() error {
	types := r.scheme.AllKnownTypes()
	var own, builtIn, lists []*kind
	for _, gvk := range slices.SortedFunc(maps.Keys(types), compareGVK) {
		k := r.newKind(gvk, types[gvk])
		switch pkg := k.typ.PkgPath(); {
		case gvk.Version == runtime.APIVersionInternal, strings.HasPrefix(pkg, "k8s.io/apimachinery/"):
		case k.itemType() != nil:
			lists = append(lists, k)
		case k.crd == nil && (strings.HasPrefix(pkg, "k8s.io/api/") || strings.HasPrefix(pkg, "k8s.io/apiextensions-apiserver/")):
			builtIn = append(builtIn, k)
		default:
			own = append(own, k)
		}
	}
	if len(own) == 0 {
		own = builtIn
	} else if len(builtIn) > 0 {
		r.note("skipped %d kinds that are built into Kubernetes", len(builtIn))
	}
	if len(own) == 0 {
		return errors.New("the scheme has no kinds to test; call your API's AddToScheme on it first")
	}
	var errs []error
	byType := map[[2]any]*kind{}
	for _, k := range own {
		if k.crd == nil && len(r.crds) > 0 {
			errs = append(errs, fmt.Errorf("%s has no CRD among the files given to CRDs", label(k.gvk)))
		}
		byType[[2]any{k.gvk.GroupVersion(), k.typ}] = k
	}
	r.kinds = own
	for _, k := range lists {
		if k.item = byType[[2]any{k.gvk.GroupVersion(), k.itemType()}]; k.item != nil {
			r.kinds = append(r.kinds, k)
		} else if !strings.HasPrefix(k.typ.PkgPath(), "k8s.io/") {
			r.note("%s: skipped: its items are not a kind in the scheme", label(k.gvk))
		}
	}
	return errors.Join(errs...)
}

func compareGVK(a, b kschema.GroupVersionKind) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Version, b.Version))
}

func (r *run) newKind(gvk kschema.GroupVersionKind, t reflect.Type) *kind {
	return &kind{
		run: r, gvk: gvk, typ: t, crd: r.crds[gvk], module: moduleOf(t.PkgPath()),
		reported: map[findingKey]bool{}, troubled: map[string]bool{}, tried: map[trial]bool{},
		accessors: map[accessorKey][]loss{}, skipped: map[string][]string{},
	}
}

// itemType returns the type of a list kind's items, and nil for other kinds.
func (k *kind) itemType() reflect.Type {
	items, ok := k.typ.FieldByName("Items")
	_, hasListMeta := k.typ.FieldByName("ListMeta") // a CRD may give its list any name
	if !ok || items.Type.Kind() != reflect.Slice || !hasListMeta && !strings.HasSuffix(k.gvk.Kind, "List") || k.crd != nil {
		return nil
	}
	return indirect(items.Type.Elem())
}

func (k *kind) new() runtime.Object {
	object := reflect.New(k.typ).Interface().(runtime.Object)
	object.GetObjectKind().SetGroupVersionKind(k.gvk)
	return object
}

func (k *kind) examine() {
	if k.item != nil {
		k.examineList()
		return
	}
	k.build()
	k.findRoutes()
	k.planStages()
	k.sweep(k.root, nil)
	k.placeVanishings()
	k.mix()
	for _, r := range k.routes {
		k.edit(r)
	}
	k.summarize()
}

func (k *kind) summarize() {
	k.note("%s: %d paths, %d documents", label(k.gvk), len(k.nodes)-1, k.documents)
	for _, reason := range slices.Sorted(maps.Keys(k.skipped)) {
		paths := slices.Compact(k.skipped[reason])
		list := strings.Join(paths[:min(len(paths), 5)], ", ")
		if len(paths) > 5 {
			list += fmt.Sprintf(" and %d more", len(paths)-5)
		}
		if list != "" {
			list = ": " + list
		}
		k.note("%s: skipped %s%s", label(k.gvk), reason, list)
	}
}

func (k *kind) skip(reason string, path jsontree.Path) {
	k.skipped[reason] = append(k.skipped[reason], path.Pattern())
}

// report records a loss, unless the same has been seen with an earlier input.
func (k *kind) report(stage string, l loss, input any) {
	key := findingKey{stage, l.path.Pattern(), l.fault}
	if k.reported[key] {
		return
	}
	k.reported[key], k.troubled[stage] = true, true
	got, ok := l.got.(string)
	if !ok {
		got = jsontree.Text(l.got)
	}
	k.findings = append(k.findings, Finding{
		GVK: k.gvk, Fault: l.fault, Stage: stage, Path: key.path,
		Input: jsontree.Text(input), Got: got, Advice: l.advice,
	})
}

func (k *kind) hasFailed(stage string) bool {
	return slices.ContainsFunc(k.findings, func(f Finding) bool { return f.Stage == stage && f.Fault == Failed })
}

// examineList takes a list of two items through the stages. What the items
// lose by themselves has been reported for their own kind.
func (k *kind) examineList() {
	k.root = &node{form: object, schema: anything, typ: k.typ, members: map[string]*node{
		"items":    {form: list, schema: anything, elem: k.item.root},
		"metadata": {form: object, schema: anything, blank: true},
	}}
	doc := map[string]any{"apiVersion": k.gvk.GroupVersion().String(), "kind": k.gvk.Kind}
	if _, ok := jsonfield.ByName(k.typ, "metadata"); ok {
		doc["metadata"] = map[string]any{"resourceVersion": "1", "continue": "a", "remainingItemCount": int64(1)}
	}
	var items []any
	for variant := range 2 {
		v, _ := (&filler{}).fill(k.item.root, variant, 3)
		s, err := k.item.decode(v)
		if err != nil {
			k.note("%s: skipped: its items do not decode", label(k.gvk))
			return
		}
		items = append(items, s.tree)
	}
	doc["items"] = items
	k.findRoutes()
	k.planStages()
	for _, st := range k.stages {
		losses, err := k.runStage(st, doc)
		if err != nil && !k.item.hasFailed(st.name) && (isPanic(err) || k.item.crd != nil) {
			k.report(st.name, st.failure(nil, err), doc)
		}
		for _, l := range losses {
			inItem := len(l.path) > 2 && l.path[0].Name == "items"
			if !l.fault.harmless() && (!inItem || !k.item.reported[findingKey{st.name, l.path[2:].Pattern(), l.fault}]) {
				k.report(st.name, l, doc)
			}
		}
	}
}
