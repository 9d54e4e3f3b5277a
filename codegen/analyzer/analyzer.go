// Package analyzer has the rules of nilsafe vet as [analysis.Analyzer]s, for go vet,
// golangci-lint and other drivers. Importing it registers the golangci-lint module
// plugin "nilsafe".
//
// An analyzer sees one package and what that imports. So it knows nothing of checks
// by callers in other packages, nor of a defaulting webhook that the package does not
// import, and never-read is left to the command, which sees the whole program.
package analyzer

import (
	"go/ast"
	"go/types"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/rules"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

// NilDeref reports the rule nil-deref.
var NilDeref = reporter("nilderef",
	finding.NilDeref.Name, `find optional fields of custom resources that are followed while unset

It reports an optional pointer that is followed, or an optional map that is written
to, where nothing shows that it is set. Accept a line with // nilsafe:allow=nil-deref.`)

// WriteThroughGetter reports the rule write-through-getter.
var WriteThroughGetter = reporter("writethroughgetter",
	finding.WriteThroughGetter.Name, `find writes to what the getter of an optional field returned

That may be nil or a copy of the default, so the write panics or is lost. Accept a
line with // nilsafe:allow=write-through-getter.`)

// IndexEmpty reports the rule index-empty.
var IndexEmpty = reporter("indexempty",
	finding.IndexEmpty.Name, `find constant indexes into lists of custom resources that may be too short
Accept a line with // nilsafe:allow=index-empty.`)

// ZeroOverridden reports the rule zero-overridden.
var ZeroOverridden = reporter("zerooverridden",
	finding.ZeroOverridden.Name, `find code that replaces a declared 0 by another value
Accept a line with // nilsafe:allow=zero-overridden.`)

// AppendToDefault reports the rule append-to-default.
var AppendToDefault = reporter("appendtodefault",
	finding.AppendToDefault.Name, `find lists that are grown from their default and then stored
Accept a line with // nilsafe:allow=append-to-default.`)

// All returns every analyzer of this package.
func All() []*analysis.Analyzer {
	return []*analysis.Analyzer{NilDeref, IndexEmpty, ZeroOverridden, WriteThroughGetter, AppendToDefault}
}

func reporter(name, rule, doc string) *analysis.Analyzer {
	return &analysis.Analyzer{Name: name, Doc: doc, Requires: []*analysis.Analyzer{shared},
		Run: func(pass *analysis.Pass) (any, error) {
			for _, d := range pass.ResultOf[shared].([]analysis.Diagnostic) {
				if d.Category == rule {
					pass.Report(d)
				}
			}
			return nil, nil
		}}
}

// shared runs all rules, since they use one model of the code.
var shared = &analysis.Analyzer{
	Name:       "nilsafeflow",
	Doc:        "follow the optional fields of custom resources through a package",
	FactTypes:  []analysis.Fact{new(apitype.Markers), new(flow.Summary), new(settled)},
	ResultType: reflect.TypeFor[[]analysis.Diagnostic](),
	Run:        func(pass *analysis.Pass) (any, error) { return diagnose(pass), nil },
}

// settled holds a package's [flow.Program.Settled], with that of all that it imports.
type settled struct{ Fields []string }

func (*settled) AFact() {}

func diagnose(pass *analysis.Pass) (found []analysis.Diagnostic) {
	exportMarkers(pass)
	if !needsCode(pass) {
		return nil
	}
	code := []flow.Package{{Types: pass.Pkg, Files: pass.Files, Info: pass.TypesInfo}}
	api := apitype.New(pass.Fset, []*types.Package{pass.Pkg}, func(v *types.Var) *apitype.Markers {
		return factOf[apitype.Markers](pass, v)
	})
	program := flow.New(pass.Fset, code, api, func(f *types.Func) *flow.Summary {
		return factOf[flow.Summary](pass, f)
	})
	for _, imported := range pass.Pkg.Imports() {
		if s := new(settled); pass.ImportPackageFact(imported, s) {
			for _, field := range s.Fields {
				program.Settled[field] = true
			}
		}
	}
	c := rules.NewChecker(pass.Fset, program, code)
	for _, fn := range program.Functions {
		c.Run(fn)
	}
	for _, fn := range program.Functions {
		if declared, ok := fn.Object().(*types.Func); ok && declared.Exported() {
			if s := program.Summarize(fn); s != nil {
				pass.ExportObjectFact(declared, s)
			}
		}
	}
	if len(program.Settled) > 0 {
		pass.ExportPackageFact(&settled{slices.Sorted(maps.Keys(program.Settled))})
	}
	for _, p := range c.Problems {
		d := analysis.Diagnostic{
			Pos: p.At.Pos(), End: p.At.End(), Category: p.Rule.Name,
			Message: p.Subject + ": " + p.Message + " [" + p.Rule.Name + "]",
		}
		if p.Witness != nil {
			d.Message += "; witness: " + p.Witness()
		}
		if p.Fix != nil {
			d.SuggestedFixes = []analysis.SuggestedFix{*p.Fix}
		}
		found = append(found, d)
	}
	return found
}

// factOf returns nil if the object has no such fact.
func factOf[T any, Fact interface {
	*T
	analysis.Fact
}](pass *analysis.Pass, of types.Object) Fact {
	if fact := Fact(new(T)); pass.ImportObjectFact(of, fact) {
		return fact
	}
	return nil
}

func exportMarkers(pass *analysis.Pass) {
	if markers := apitype.ReadMarkers(pass.Files); len(markers) > 0 {
		for name, defined := range pass.TypesInfo.Defs {
			if m := markers[name.Pos()]; m != nil && defined != nil {
				pass.ExportObjectFact(defined, m)
			}
		}
	}
}

// needsCode is false for most dependencies, on each of which a driver runs the analyzer.
func needsCode(pass *analysis.Pass) bool {
	if m := pass.Module; m != nil && m.Version == "" && m.Path != "" && m.Path != "std" { // the user's own
		return true
	}
	return !apitype.IsBuiltIn(pass.Pkg.Path()) && (slices.ContainsFunc(pass.Files, ast.IsGenerated) ||
		slices.ContainsFunc(pass.Pkg.Imports(), func(p *types.Package) bool { return p.Path() == apitype.MetaV1 }))
}
