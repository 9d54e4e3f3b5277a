package lossiness

import (
	"cmp"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// independent rules may stand beside another at one path. Of the others, a path gets the worst.
var independent = []*finding.Rule{
	finding.Undecodable, finding.RefusedFromGo, finding.RuleReadsUnset, finding.ConstantNotInEnum,
}

// Findings returns what check reports of one version of a kind, and how many findings +nilsafe:allow took away.
func Findings(api *model.API, kind *model.Decl, group, version string, schema *server.Schema) ([]finding.Finding, int) {
	return findings(api, Judge(api, kind, strings.TrimPrefix(group+"/"+version, "/"), schema),
		func(l *Loss, f *finding.Finding) {
			f.Kind, f.Version, f.Witness = kind.Name(), version, l.Witness
			if meets := l.Meets(); meets != nil {
				f.Probe = &finding.Probe{Group: group, Meets: meets}
			}
		})
}

func findings(api *model.API, losses []Loss, complete func(*Loss, *finding.Finding)) (all []finding.Finding,
	accepted int) {
	type slot struct {
		path string
		rule *finding.Rule // nil for all that are not independent
	}
	at, acceptedAt := map[slot]int{}, map[slot]bool{}
	for _, l := range losses {
		key := slot{path: l.Path}
		if slices.Contains(independent, l.Rule) {
			key.rule = l.Rule
		}
		if l.Accepted {
			acceptedAt[key] = true
			continue
		}
		f := finding.Finding{
			Rule: l.Rule, Minor: l.Minor, Path: l.Path, Pos: api.Fset.Position(l.Pos), Subject: l.Subject,
			Message: l.Message, Hidden: l.Hidden,
		}
		complete(&l, &f)
		if i, seen := at[key]; !seen {
			at[key], all = len(all), append(all, f)
		} else if finding.CompareRules(f, all[i]) < 0 {
			all[i] = f
		} else if f.Hidden {
			all[i].Hidden = true
			all[i].Message += " (its custom marshaler may hide more)"
		}
	}
	return all, len(acceptedAt)
}

// Report tells gen's user of the fields in the packages asked for that lose a value.
func Report(api *model.API) {
	report := finding.Report{Command: finding.Gen}
	for _, p := range api.Packages {
		for _, k := range p.Kinds {
			if p.Asked && k.InCRD() {
				losses := slices.DeleteFunc(Judge(api, k.Decl, p.APIVersion(), k.Schema), func(l Loss) bool {
					return !api.Matched[l.home.Pkg().Path()]
				})
				found, _ := findings(api, losses, func(*Loss, *finding.Finding) {})
				report.Findings = append(report.Findings, found...)
			}
		}
		if !p.NoCRD && (len(p.Kinds) == 0 || slices.ContainsFunc(p.Kinds, (*model.Kind).InCRD)) {
			report.Findings = append(report.Findings, declarationFindings(api, p)...)
		}
	}
	report.Advise(api.Diags)
}

// declarationFindings need no schema, so types that none reaches have them too.
func declarationFindings(api *model.API, p *model.Package) (all []finding.Finding) {
	for _, d := range p.Types {
		reported := func(f *model.Field) bool { return api.Matched[f.Pkg().Path()] && !f.Allows(finding.NotInGo) }
		if !api.IsObject(d.Type()) {
			continue
		}
		for _, f := range api.Struct(d.Type()).Fields {
			t := model.Deref(f.Type())
			if _, fixed := t.Underlying().(*types.Array); fixed && f.JSON != "" && !model.Marshals(t) && reported(f) {
				api.Diags.Addf(diag.Warning, f.Pos(), "%s: an array pads a shorter list and cuts a longer one; "+
					"use a slice, with MinItems and MaxItems [%s]", cmp.Or(f.Path, d.Name()), finding.NotInGo)
			}
		}
		for _, s := range silentFields(api, d.Type()) {
			if f := s.field; !s.optedOut() && reported(f) {
				all = append(all, finding.Finding{
					Rule: finding.NotInGo, Path: cmp.Or(f.Path, d.Name()), Pos: api.Fset.Position(f.Pos()),
					Message: s.why,
				})
			}
		}
	}
	return all
}
