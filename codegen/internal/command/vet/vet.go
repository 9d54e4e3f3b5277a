// Package vet loads a whole program, and reports what package rules finds in it.
package vet

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/rules"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// Options say what to vet.
type Options struct {
	Load load.Config
	// NoCompile reads dependencies from source, which is quicker while the build cache lacks them.
	NoCompile bool
	// CRDs say what is legal for their kinds, in place of the markers.
	CRDs     []*crdfile.CRD
	Progress *progress.Line

	chainsOnly bool
}

// Run vets the packages as one program. An error means that it could not run at all.
func Run(opts Options) (*finding.Report, error) {
	report := &finding.Report{Command: finding.Vet}
	l, c, err := prepare(opts, false, &report.Diags)
	if c == nil {
		return report, err
	}
	if len(opts.CRDs) > 0 {
		c.Judge = matchSchemas(c.API, opts.CRDs, &report.Diags).judge
	}
	for i, fn := range c.Functions {
		opts.Progress.Stepf("following function %d of %d", i+1, len(c.Functions))
		c.Run(fn)
	}
	c.NeverRead(l.isUsers)
	l.addFindings(report, c)

	// Only write-through-getter looks at tests, so they are loaded only where there are getters.
	if slices.ContainsFunc(slices.Collect(maps.Values(l.byPath)), hasAccessors) {
		if err := addWrites(report, opts, true); err != nil {
			return nil, err
		}
	}
	if report.Kinds = len(c.API.Kinds); report.Kinds == 0 {
		report.Diags.Add(diag.Diagnostic{
			Severity: diag.Note,
			Message:  strings.Join(opts.Load.Patterns, " ") + " neither declares nor imports a custom kind",
		})
	}
	return report, nil
}

// Writes is the part of write-through-getter that check has: writes at the end of a
// chain of getters, in the packages and their tests. It compiles nothing.
func Writes(cfg load.Config) (*finding.Report, error) {
	report, opts := &finding.Report{}, Options{Load: cfg, NoCompile: true, chainsOnly: true}
	if err := addWrites(report, opts, false); err != nil || report.Diags.Failed() {
		return report, err
	}
	return report, addWrites(report, opts, true)
}

// addWrites looks either in the tests or outside them.
func addWrites(report *finding.Report, opts Options, tests bool) error {
	l, c, err := prepare(opts, tests, &report.Diags)
	if c == nil {
		return err
	}
	for _, fn := range c.Functions {
		if c.InTestFile(fn) == tests {
			c.WritesThroughGetters(fn)
		}
	}
	l.addFindings(report, c)
	return nil
}

// prepare returns no checker if the packages do not compile.
func prepare(opts Options, tests bool, diags *diag.List) (*loader, *rules.Checker, error) {
	opts.Progress.Stepf("waiting for the go command, which compiles what its cache lacks")
	l, err := list(opts, tests, diags)
	if err != nil {
		return nil, nil, err
	}
	if l.load(); diags.Failed() {
		return l, nil, nil
	}
	opts.Progress.Stepf("building the control flow")
	var roots []*types.Package
	for _, pkg := range slices.Concat(l.reported, l.sources) {
		roots = append(roots, pkg.Types)
	}
	api := apitype.New(l.fset, roots, l.markersOf)
	c := rules.NewChecker(l.fset, flow.New(l.fset, l.sources, api, nil), l.reported)
	c.Text, c.ChainsOnly = legalString, opts.chainsOnly
	return l, c, nil
}

func (l *loader) addFindings(report *finding.Report, c *rules.Checker) {
	for _, p := range c.Problems {
		f := finding.Finding{
			Rule: p.Rule, Pos: l.fset.Position(p.At.Pos()),
			Subject: p.Subject, Message: p.Message, Path: p.Path, Witness: p.Witness,
		}
		if p.Kind != nil {
			f.Kind, f.Version = p.Kind.Name(), p.Kind.Pkg().Name()
		}
		if p.Witness == nil {
			f.InCode, f.Witness = true, func() string { return p.Subject }
		}
		report.Findings = append(report.Findings, f)
	}
	report.Accepted += c.Accepted
	for _, g := range c.GaveUp {
		report.Diags.Add(
			diag.Diagnostic{Pos: l.fset.Position(g.At), Severity: diag.Note, Message: "never-read cannot judge " +
				g.Kind.Name() +
				", since its whole spec goes to an encoder here, or to other code that may read all of it"})
	}
}
