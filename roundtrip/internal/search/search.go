// Package search chooses the documents that a kind is tried with, takes them
// through the stages, and finds the path that is to blame for each loss.
package search

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
	"github.com/nilsafe/nilsafe/roundtrip/internal/document"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/safely"
	"github.com/nilsafe/nilsafe/roundtrip/internal/stage"
)

// A Search is the examination of one kind.
type Search struct {
	Report
	kind   *fieldtree.Kind
	stages []*stage.Stage
	docs   *document.Builder
}

// A Report is what a search found.
type Report struct {
	Findings  []Finding
	Skipped   []fieldtree.Skip
	Documents int
	seen      map[findingKey]bool
}

// A Finding is the first loss with its stage, path, fault and kind of zero.
type Finding struct {
	Stage string
	compare.Loss
}

type findingKey struct {
	stage, path string
	fault       compare.Fault
	zero        compare.Zero // a zero that the user accepts must not hide a worse loss
}

func (r *Report) add(stage string, losses ...compare.Loss) {
	for _, l := range losses {
		if key := (findingKey{stage, l.Path.Pattern(), l.Fault, l.Zero}); !r.seen[key] {
			r.seen[key] = true
			r.Findings = append(r.Findings, Finding{stage, l})
		}
	}
}

func (r *Report) addFailure(st *stage.Stage, path jsontree.Path, doc any, err error) {
	r.add(st.Name, compare.Loss{Fault: compare.Failed, Path: path, Input: doc, Got: err.Error(), Advice: st.IfItFails})
}

func (r *Report) has(stage string, path jsontree.Path, fault compare.Fault) bool {
	pattern := path.Pattern()
	return slices.ContainsFunc([]compare.Zero{0, compare.Idle, compare.Felt}, func(zero compare.Zero) bool {
		return r.seen[findingKey{stage, pattern, fault, zero}]
	})
}

func (r *Report) hasAny(stage string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Stage == stage })
}

func (r *Report) hasFailure(stage string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return f.Stage == stage && f.Fault == compare.Failed && f.Severity == compare.ByFault
	})
}

func (r *Report) skip(what string, path jsontree.Path) {
	r.Skipped = append(r.Skipped, fieldtree.Skip{What: what, Path: path})
}

func start(k *fieldtree.Kind, others []fieldtree.Version, scheme *runtime.Scheme) (*Search, []*stage.Route) {
	x := &Search{Report: Report{Skipped: slices.Clone(k.Skipped), seen: map[findingKey]bool{}}, kind: k,
		docs: document.NewBuilder()}
	routes, losses, unconnected := stage.FindRoutes(k, others, scheme)
	for _, l := range losses {
		if k.Item == nil || l.Severity == compare.ByFault {
			x.Findings = append(x.Findings, Finding{stage.Conversion, l})
		}
	}
	var unplanned []string
	x.stages, unplanned = stage.Plan(k, scheme, routes)
	for _, what := range append(unconnected, unplanned...) {
		x.skip(what, nil)
	}
	return x, routes
}

// Kind tries each path of a kind by itself, then mixes of them, then edits in
// each of its other versions.
func Kind(k *fieldtree.Kind, others []fieldtree.Version, scheme *runtime.Scheme) *Search {
	x, routes := start(k, others, scheme)
	stashing := x.sweep()
	x.mix()
	for _, r := range routes {
		losses, documents := stage.CheckEdits(r, x.docs, stashing[r])
		x.add(stage.Edit, losses...)
		x.add(stage.Conversion, stage.CheckLargeStash(r, x.docs, stashing[r])...)
		x.Documents += documents
	}
	return x
}

// List takes a list of two items through the stages. What the items lose by
// themselves is in the search of their own kind, and is not reported again.
func List(v fieldtree.Version, item *Search, others []fieldtree.Version, scheme *runtime.Scheme) *Search {
	x, _ := start(fieldtree.DescribeList(v, item.kind), others, scheme)
	x.Skipped = nil
	doc := v.Header()
	if _, ok := jsonfield.ByName(v.Type, "metadata"); ok {
		doc["metadata"] = map[string]any{"resourceVersion": "1", "continue": "a", "remainingItemCount": int64(1)}
	}
	var items []any
	for variant := range 2 {
		filled, _ := item.docs.Filler().Fill(item.kind.Root, variant, 3)
		s, err := stage.NewSubject(item.kind, filled)
		if err != nil {
			x.skip("everything: its items do not decode", nil)
			return x
		}
		items = append(items, s.Tree)
	}
	doc["items"] = items
	for _, st := range x.stages {
		losses, err := x.runDocument(st, doc)
		if err != nil && !item.hasFailure(st.Name) && (safely.IsPanic(err) || item.kind.CRD != nil) {
			x.addFailure(st, nil, doc, err)
		}
		for _, l := range losses {
			known := len(l.Path) > 2 && l.Path[0].Name == "items" && item.has(st.Name, l.Path[2:], l.Fault)
			if !known && !l.Fault.Harmless() && l.Severity == compare.ByFault {
				x.add(st.Name, l)
			}
		}
	}
	return x
}

// run takes a subject through a stage. It leaves out the losses that JSON alone accounts for.
func (x *Search) run(st *stage.Stage, s *stage.Subject) (stage.Result, error) {
	result, err := st.Run(s)
	if err != nil {
		return stage.Result{}, err
	}
	result.Losses = slices.DeleteFunc(result.Losses, func(l compare.Loss) bool {
		inJSON := func(f compare.Fault) bool { return x.has(stage.JSON, l.Path, f) }
		return st.Reencodes && slices.ContainsFunc([]compare.Fault{compare.Dropped, compare.Added, compare.Changed,
			compare.Foreign}, inJSON)
	})
	for i := range result.Losses {
		result.Losses[i].Input = s.Doc
	}
	return result, nil
}

func (x *Search) runDocument(st *stage.Stage, doc any) ([]compare.Loss, error) {
	s, err := stage.NewSubject(x.kind, doc)
	if err != nil {
		return nil, err
	}
	result, err := x.run(st, s)
	return result.Losses, err
}

// failsLike returns the error of a stage if it is a panic exactly when cause is.
func (x *Search) failsLike(cause error, st *stage.Stage, doc any) error {
	if _, err := x.runDocument(st, doc); safely.IsPanic(err) == safely.IsPanic(cause) {
		return err
	}
	return nil
}
