// Package check finds the values that an API's Go types lose, without running them.
package check

import (
	"fmt"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/lossiness"
)

// Options say what to check.
type Options struct {
	Load load.Config // its patterns may end in @VERSION
	// CRDs give the schemas. Without any, those come from the markers.
	CRDs []*crdfile.CRD
	// Decodable says that the CRDs are made from the markers with gen --decodable.
	Decodable bool
	Progress  *progress.Line
}

// report is a run's findings so far.
type report finding.Report

// Run checks the packages. An error means that it could not run at all.
func Run(opts Options) (*finding.Report, error) {
	r := &report{Command: finding.Check}
	var local []string
	for _, pattern := range opts.Load.Patterns {
		if !IsRemote(pattern) {
			local = append(local, pattern)
			continue
		}
		opts.Progress.Stepf("downloading %s", pattern)
		err := download(opts.Load, pattern, func(cfg load.Config) error { return r.add(cfg, opts) })
		if err != nil {
			return nil, err
		}
	}
	if len(local) > 0 {
		cfg := opts.Load
		cfg.Patterns = local
		if err := r.add(cfg, opts); err != nil {
			return nil, err
		}
	}
	return (*finding.Report)(r), nil
}

func (r *report) add(cfg load.Config, opts Options) error {
	opts.Load = cfg
	api, targets, err := Load(opts, &r.Diags)
	if err != nil || !api.Valid {
		return err
	}
	for _, t := range targets {
		opts.Progress.Stepf("checking %s", t.Kind.Name())
		found, accepted := lossiness.Findings(api, t.Kind, t.Group, t.Version, t.Schema)
		r.Findings, r.Accepted, r.Kinds = append(r.Findings, found...), r.Accepted+accepted, r.Kinds+1
	}
	r.addUnconverted(api, targets, opts.CRDs)
	opts.Progress.Stepf("looking for writes through getters")
	usesGetters, err := r.addWrites(api, cfg)
	if len(targets) == 0 && (!usesGetters || len(opts.CRDs) > 0) {
		r.Diags.Add(NothingToCheck(opts))
	}
	return err
}

// NothingToCheck is the fault of a run that has no Target.
func NothingToCheck(opts Options) diag.Diagnostic {
	what := " has no kind, which is a struct that embeds metav1.TypeMeta and metav1.ObjectMeta"
	if len(opts.CRDs) > 0 {
		var kinds []string
		for _, crd := range opts.CRDs {
			for _, v := range crd.Spec.Versions {
				kinds = append(kinds, fmt.Sprintf("%s/%s %s", crd.Spec.Group, v.Name, crd.Spec.Names.Kind))
			}
		}
		what = " has no Go type for any of the CRDs, which are " + strings.Join(kinds, ", ")
	}
	return diag.Diagnostic{Message: strings.Join(opts.Load.Patterns, " ") + what}
}
