package effect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/plan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A grade is the most that any trial of a field has shown, under any sample.
type grade int

const (
	unreached grade = iota
	ineffective
	untried // with some value, which might have had an effect
	effective
)

// More reasons for which a field could not be tried.
const (
	badParent    = "the operator makes nothing legal of its parent"
	childRefused = "the server refuses the child that its value leads to"
	declined     = "the operator stops at its value; give one that works in a sample"
	notReached   = "the run ended first"
)

type verdict struct {
	sample  *sample
	field   plan.Field
	grade   grade
	reason  string
	witness []server.Value // specs
}

func (v *verdict) raise(to grade, reason string) {
	if to > v.grade && (to != untried || reason != "") {
		v.grade, v.reason = to, reason
	}
}

// A fault is a finding, and the places in the children that show it.
type fault struct {
	finding.Finding
	keys []leaves.Key
}

// results gathers what all samples show.
type results struct {
	fields []*verdict
	byName map[[2]string]*verdict // by kind and path
	faults []*fault
	// unwatched names the resources that the operator only needs beside a sample.
	unwatched []string
}

func (r *results) add(s *sample) {
	if r.byName == nil {
		r.byName = map[[2]string]*verdict{}
	}
	for _, f := range s.fields {
		if r.of(s, f.Path) == nil {
			v := &verdict{sample: s, field: f}
			r.fields, r.byName[[2]string{s.Object.GetKind(), f.Path.String()}] = append(r.fields, v), v
		}
	}
}

func (r *results) of(s *sample, path server.Path) *verdict {
	return r.byName[[2]string{s.Object.GetKind(), path.String()}]
}

func (r *results) has(s *sample, rule *finding.Rule, path server.Path) bool {
	name := path.String()
	return slices.ContainsFunc(r.faults, func(f *fault) bool {
		return f.Rule == rule && f.Path == name && f.Kind == s.Object.GetKind()
	})
}

// report enters a fault, unless the field has one of that rule.
func (e *examination) report(
	rule *finding.Rule, path server.Path, keys []leaves.Key, message string, specs ...server.Value,
) *fault {
	f := &fault{e.finding(rule, path, message, specs), keys}
	if !e.results.has(e.sample, rule, path) {
		e.results.faults = append(e.results.faults, f)
	}
	return f
}

func (e *examination) reportLoss(path server.Path, specs ...server.Value) {
	e.report(finding.DeclaredLost, path, nil, "the operator's own write drops or changes this value in the resource; "+
		"patch what you change, and keep zeros in the Go type", specs...)
}

func (e *examination) reportRestless(path server.Path, s *lab.State, specs ...server.Value) {
	e.report(finding.NeverSettles, path, nil,
		"the operator keeps changing "+finding.Some(s.Restless, 2)+" while nothing else does", specs...)
}

// judgeSample reports what the sample shows by itself. It was created alone and with patience.
func (e *examination) judgeSample() {
	spec := e.Object.Object["spec"]
	for _, path := range e.newLosses(e.usual) {
		e.reportLoss(path, spec)
	}
	if len(e.usual.Restless) > 0 {
		e.reportRestless(specPath, e.usual, spec)
	}
}

// repeats reports whether f only shows another fault again: that of a field which holds
// it, or the failure to take back what was never updated.
func (f *fault) repeats(other *fault) bool {
	if f == other || f.Kind != other.Kind || other.Minor && !f.Minor || !plan.IsWithin(f.Path, other.Path) {
		return false
	}
	isNew := func(k leaves.Key) bool {
		return !slices.ContainsFunc(other.keys, func(o leaves.Key) bool {
			return k.Child == o.Child && (k.Path == o.Path || o.Path == "" && f.Rule == other.Rule)
		})
	}
	if len(f.keys) == 0 || slices.ContainsFunc(f.keys, isNew) {
		return false
	}
	return f.Rule == finding.NotUndone && other.Rule == finding.NotUpdated ||
		f.Rule == other.Rule && f.Rule != finding.ZeroReplaced && f.Path != other.Path && !f.isMorePrecise(other)
}

// isMorePrecise reports whether f, which lies below other, explains all of it.
func (f *fault) isMorePrecise(other *fault) bool {
	return !slices.ContainsFunc(other.keys, func(k leaves.Key) bool { return !slices.Contains(f.keys, k) })
}

func (r *results) report() *finding.Report {
	report := &finding.Report{Command: finding.Effect}
	for _, f := range r.faults {
		explained := func(inner *fault) bool {
			return inner.Kind == f.Kind && inner.Rule == f.Rule && inner.Path != f.Path &&
				plan.IsWithin(inner.Path, f.Path) &&
				len(f.keys) > 0 && inner.isMorePrecise(f)
		}
		if !slices.ContainsFunc(r.faults, f.repeats) && !slices.ContainsFunc(r.faults, explained) {
			report.Findings = append(report.Findings, f.Finding)
		}
	}
	kinds, counts, reasons := map[string]bool{}, map[grade]int{}, map[string][]string{}
	for _, v := range r.fields {
		if kinds[v.sample.Object.GetKind()] = true; v.field.Holder {
			continue
		}
		switch counts[v.grade]++; v.grade {
		case unreached:
			reasons[notReached] = append(reasons[notReached], v.field.Path.String())
		case untried:
			reasons[v.reason] = append(reasons[v.reason], v.field.Path.String())
		case ineffective:
			report.Findings = append(report.Findings, v.sample.finding(finding.NoEffect, v.field.Path,
				"no value that was tried changes a child or the status; if it needs other fields, "+
					"set those in a sample", v.witness))
		}
	}
	report.Kinds = len(kinds)
	report.Summary = []string{fmt.Sprintf("%s took effect, %d had none, and %d could not be tried.",
		finding.Count(counts[effective], "field"), counts[ineffective], counts[untried]+counts[unreached])}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		report.Summary = append(report.Summary,
			fmt.Sprintf("%6d  %s: %s", len(reasons[reason]), reason, finding.Some(reasons[reason], 2)))
	}
	if len(r.unwatched) > 0 {
		report.Summary = append(report.Summary,
			"Not varied, since the operator does not watch the kind: "+finding.Some(r.unwatched, 3)+".")
	}
	return report
}
