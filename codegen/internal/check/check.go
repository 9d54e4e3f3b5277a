// Package check finds the values that an API's Go types lose, without running them.
package check

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/load"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
	"github.com/nilsafe/nilsafe/codegen/internal/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/shape"
)

// Options say what to check.
type Options struct {
	Load load.Config // its patterns may end in @VERSION
	// CRDs give the schemas. Without any, those come from the markers.
	CRDs     []*crdfile.CRD
	Progress *progress.Line
}

// Finding is the worst loss at one path of one kind, or one faulty call.
type Finding struct {
	Rule          shape.Rule
	Kind, Version string
	Path          string
	Pos           token.Position
	Subject       string // the Go field or type at Pos
	Message       string
	Hidden        bool // a custom marshaler hides the answer
	// Witness gives a JSON object that shows the loss, or the text of the call.
	Witness func() string
}

// Report is the outcome of a check.
type Report struct {
	Findings []Finding // worst first, then by position
	Kinds    int
	Accepted int // findings that +nilsafe:allow has taken away
	// Diags are faults in the input, and what could not be checked.
	Diags diag.List
}

// Run checks the packages. An error means that it could not run at all.
func Run(opts Options) (*Report, error) {
	r := &Report{}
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
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Pos.Filename, b.Pos.Filename), cmp.Compare(a.Pos.Offset, b.Pos.Offset))
	})
	return r, nil
}

func (r *Report) add(cfg load.Config, opts Options) error {
	opts.Load = cfg
	api, targets, err := Load(opts, &r.Diags)
	if err != nil || !api.Valid {
		return err
	}
	for _, t := range targets {
		opts.Progress.Stepf("checking %s", t.Kind.Name())
		r.addKind(api, t)
	}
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

func (r *Report) addKind(api *model.API, t Target) {
	r.Kinds++
	at, accepted := map[string]int{}, map[string]bool{}
	for _, l := range shape.Judge(api, t.Kind, t.Schema) {
		if l.Accepted {
			accepted[l.Path] = true
			continue
		}
		f := Finding{
			Rule: l.Rule, Kind: t.Kind.Name(), Version: t.Version, Path: l.Path, Pos: api.Fset.Position(l.Pos),
			Subject: l.Subject, Message: l.Message, Hidden: l.Hidden,
			Witness: func() string { return l.Witness(strings.TrimPrefix(t.Group+"/"+t.Version, "/"), t.Kind.Name()) },
		}
		if i, seen := at[l.Path]; !seen {
			at[l.Path] = len(r.Findings)
			r.Findings = append(r.Findings, f)
		} else if f.Rule < r.Findings[i].Rule {
			r.Findings[i] = f
		} else if f.Hidden {
			r.Findings[i].Hidden = true
			r.Findings[i].Message += " (its custom marshaler may hide more)"
		}
	}
	r.Accepted += len(accepted)
}

// Fails reports whether the input has a fault, or a finding is at least that severe.
func (r *Report) Fails(threshold diag.Severity) bool {
	return r.Diags.Failed() || len(r.Findings) > 0 && r.Findings[0].Rule.Severity() <= threshold
}
