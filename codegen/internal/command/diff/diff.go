// Package diff says what an upgrade of CRDs does to the objects that exist.
package diff

import (
	"cmp"
	"fmt"
	"go/token"
	"reflect"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/compat"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Releases compares two sets of CRDs.
func Releases(old, updated []*crdfile.CRD, line *progress.Line) *finding.Report {
	report := &finding.Report{Command: finding.Diff}
	old, updated = distinct(old, &report.Diags), distinct(updated, &report.Diags)
	for _, crd := range updated {
		for _, v := range crd.Spec.Versions {
			if fault := crd.Schemas[v.Name].Fault(); fault != nil {
				report.Diags.Add(refusal(crd, v.Name, fault))
			}
		}
	}
	if report.Diags.Failed() {
		return report
	}
	var upgrades []*upgrade
	for _, before := range old {
		u := &upgrade{old: before}
		if i := successor(before, updated); i >= 0 {
			u.new = updated[i]
			updated = slices.Delete(updated, i, i+1)
		}
		upgrades = append(upgrades, u)
	}
	for _, added := range updated {
		upgrades = append(upgrades, &upgrade{new: added})
	}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, u := range upgrades {
		u.compareResource()
		workers.Go(func() error {
			u.refusals = u.newRefusals()
			return nil
		})
		for _, v := range u.versions {
			workers.Go(func() error {
				line.Stepf("comparing %s %s", v.name, u.kind())
				v.run(u)
				return nil
			})
		}
	}
	_ = workers.Wait() // each keeps its own error
	for _, u := range upgrades {
		report.Kinds++
		u.judgeLostWebhook()
		report.Findings = append(report.Findings, u.findings...)
		for _, r := range u.refusals {
			version := cmp.Or(r.Version, u.new.Spec.Versions[0].Name)
			d := refusal(u.new, version, fmt.Errorf("%s: %s", cmp.Or(r.Path.String(), "the root"), r.Reason))
			if d.Pos = position(u.new, version, r.Path); !slices.ContainsFunc(u.versions, (*versionUpgrade).failed) {
				report.Diags.Add(d)
			}
		}
		for _, v := range u.versions {
			if v.failed() {
				report.Diags.Add(refusal(u.new, v.name, v.err))
			}
			for _, change := range v.changes {
				report.Findings = append(report.Findings, u.finding(v.name, change))
			}
		}
	}
	if report.Diags.Failed() {
		report.Kinds, report.Findings = 0, nil
	}
	return report
}

func refusal(crd *crdfile.CRD, version string, cause error) diag.Diagnostic {
	return diag.Diagnostic{
		Pos:     position(crd, version, nil),
		Message: fmt.Sprintf("%s %s: the server would refuse this CRD: %v", version, crd.Spec.Names.Kind, cause),
	}
}

func position(crd *crdfile.CRD, version string, path server.Path) token.Position {
	return token.Position{Filename: crd.File, Line: crd.LineOf(version, path)}
}

// distinct drops the repeats of a CRD, and reports those that differ.
func distinct(crds []*crdfile.CRD, diags *diag.List) (all []*crdfile.CRD) {
	first := map[string]*crdfile.CRD{}
	for _, crd := range crds {
		switch key := crd.Spec.Names.Kind + "." + crd.Spec.Group; {
		case first[key] == nil:
			first[key], all = crd, append(all, crd)
		case !reflect.DeepEqual(first[key].Spec, crd.Spec):
			diags.Add(diag.Diagnostic{Pos: position(crd, "", nil), Message: fmt.Sprintf(
				"%s is defined differently at %s; give only the one that gets installed", key,
				position(first[key], "", nil))})
		}
	}
	return all
}

// successor finds the CRD of the same kind, or else of the same resource.
func successor(old *crdfile.CRD, among []*crdfile.CRD) int {
	i := slices.IndexFunc(among, func(crd *crdfile.CRD) bool {
		return crd.Spec.Group == old.Spec.Group && crd.Spec.Names.Kind == old.Spec.Names.Kind
	})
	if i >= 0 || old.Name == "" {
		return i
	}
	return slices.IndexFunc(among, func(crd *crdfile.CRD) bool { return crd.Name == old.Name })
}

func (u *upgrade) finding(version string, change compat.Change) finding.Finding {
	f := finding.Finding{
		Rule: change.Rule, Kind: u.kind(), Version: version, Path: change.Path.String(), Subject: u.kind(),
		Pos: position(cmp.Or(u.new, u.old), version, change.Path), Message: change.Message(),
	}
	for _, step := range change.Path {
		if step.Into == server.Object {
			f.Subject = server.Path{step}.String()
		}
	}
	if change.Witness != nil {
		f.Witness = func() string { return server.JSON(change.Witness) }
	}
	if change.Meets != nil {
		f.Probe = &finding.Probe{
			Group: u.old.Spec.Group, Schema: u.old.Schemas[version], AnyVersion: !converts(u.old), Meets: change.Meets,
		}
	}
	if change.Suspected != nil {
		change.Rule = change.Suspected
		f.Probe.Rule, f.Probe.Message = change.Rule, change.Message()
	}
	return f
}
