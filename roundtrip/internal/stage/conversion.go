package stage

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/alias"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

func conversionStage(r *Route) *Stage {
	return &Stage{Name: Conversion, run: r.run,
		IfItFails: "Conversion through " + r.name + " fails. It must take every legal value, " +
			"and the partial objects of server-side apply, in which even required fields are unset."}
}

var conversionAdvice = map[compare.Fault]string{
	compare.Dropped: "loses this. Convert it or, if that version cannot hold it, stash it.",
	compare.Added: "invents this. Leave unset fields unset, apply no defaults, " +
		"and remove a stash once it is restored.",
	compare.Changed:   "alters this. Where that version cannot hold the exact value, stash it.",
	compare.Respelled: "spells this another way.",
}

func (r *Route) run(s *Subject) (result Result, err error) {
	k := r.from
	source, _ := k.Decode(s.Input) // the subject was made this way
	other, err := follow(r.forth, source)
	if err != nil {
		return result, err
	}
	result.Losses, err = differences(k, s, source, "Conversion to "+r.name+" changes its source, "+
		"which may be in a cache. Copy before writing, the annotations too.")
	if err != nil {
		return result, err
	}
	result.Losses = append(result.Losses, advise(alias.Shared(k.Version, source, other, "the converted object"),
		"Changing the object converted to "+r.name+" would change its source. Copy the value; for metadata, "+
			"use DeepCopyInto.")...)

	var between any
	var returned runtime.Object
	if r.to.GVK.Version == runtime.APIVersionInternal {
		returned, err = follow(r.back, other)
	} else if between, err = r.stored(other); err == nil {
		returned, err = convertDocument(r.to, r.back, between)
	}
	if err != nil {
		return result, err
	}
	if between != nil && k.Item == nil {
		result.Losses = append(result.Losses, r.refusals(s.Tree, between)...)
	}
	if between != nil && !jsontree.Equal(metadataOf(between), metadataOf(s.Tree)) {
		result.StashedBy = r
	}
	back, err := s.treeOf(returned)
	if back == nil {
		return result, err
	}
	if len(r.back) > 1 {
		// The hub's values may be stashed alike in both old versions. The routes
		// to and from the hub show whether a stash is consumed.
		between = nil
	}
	dropNewStash(s.Tree, between, back)
	for _, l := range beyondJSON(k, s, compare.Documents(k, compare.Converted, s.Tree, back)) {
		l.Advice = "Conversion to " + r.name + " and back " + conversionAdvice[l.Fault]
		result.Losses = append(result.Losses, l)
	}
	return result, nil
}

// beyondJSON leaves out the losses that a second trip through JSON has with no
// conversion: an omitzero struct whose only member was omitted is omitted itself.
func beyondJSON(k *fieldtree.Kind, s *Subject, losses []compare.Loss) []compare.Loss {
	if len(losses) == 0 {
		return nil
	}
	again, err := NewSubject(k, s.Tree)
	if err != nil {
		return losses
	}
	anyway := compare.Documents(k, compare.Converted, s.Tree, again.Tree)
	return slices.DeleteFunc(losses, func(l compare.Loss) bool {
		return slices.ContainsFunc(anyway,
			func(a compare.Loss) bool { return a.Fault == l.Fault && slices.Equal(a.Path, l.Path) })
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
