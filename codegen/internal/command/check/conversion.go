package check

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// addUnconverted finds the targets' CRDs whose served versions differ, and that name no webhook.
func (r *report) addUnconverted(api *model.API, targets []Target, crds []*crdfile.CRD) {
	for _, crd := range crds {
		isTarget := func(t Target) bool { return t.Group == crd.Spec.Group && t.Kind.Name() == crd.Spec.Names.Kind }
		isReported := func(f finding.Finding) bool { return f.Rule == finding.NoConversion && f.Subject == crd.Name }
		if convplan.HasWebhook(&crd.Spec) || !slices.ContainsFunc(targets, isTarget) || slices.ContainsFunc(r.Findings, isReported) {
			continue
		}
		stored, differing := convplan.DifferingVersions(&crd.Spec)
		if slices.ContainsFunc(targets, func(t Target) bool { return isTarget(t) && t.Kind.Allows(finding.NoConversion) }) {
			r.Accepted += len(differing)
			continue
		}
		for _, version := range differing {
			r.Findings = append(r.Findings, finding.Finding{
				Rule: finding.NoConversion, Kind: crd.Spec.Names.Kind, Version: version, Subject: crd.Name,
				Pos: token.Position{Filename: crd.File, Line: crd.Line},
				Message: fmt.Sprintf("%s differs from the stored version %s and the CRD names no conversion webhook, so the server prunes what does not fit; "+
					"name one or, if a patch does, put +nilsafe:allow=no-conversion on the kind", version, stored),
			})
		}
	}
}
