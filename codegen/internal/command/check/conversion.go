package check

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// addUnconverted finds the served versions that differ from the stored one, and that nothing converts.
// A CRD that was given must name a webhook. One from the markers may get that by a patch, but needs the code.
func (r *report) addUnconverted(api *model.API, targets []Target, crds []*crdfile.CRD) {
	const pruned = "%s differs from the stored version %s and %s, so the server prunes what does not fit; %s"
	add := func(crd *server.CRD, version string, pos token.Position, message string) {
		f := finding.Finding{
			Rule: finding.Unconverted, Kind: crd.Spec.Names.Kind, Version: version,
			Subject: crd.Name, Pos: pos, Message: message,
		}
		isTarget := func(t Target) bool { return t.Group == crd.Spec.Group && t.Kind.Name() == f.Kind }
		allows := func(t Target) bool { return isTarget(t) && t.Kind.Allows(finding.NoConversion) }
		isReported := func(other finding.Finding) bool {
			return other.Rule == f.Rule && other.Subject == f.Subject && other.Version == f.Version
		}
		if slices.ContainsFunc(targets, allows) {
			r.Accepted++
		} else if slices.ContainsFunc(targets, isTarget) && !slices.ContainsFunc(r.Findings, isReported) {
			r.Findings = append(r.Findings, f)
		}
	}
	for _, crd := range crds {
		stored, differing := convplan.DifferingVersions(&crd.Spec)
		for _, version := range differing {
			if !convplan.HasWebhook(&crd.Spec) {
				add(&crd.CustomResourceDefinition, version, token.Position{Filename: crd.File, Line: crd.Line},
					fmt.Sprintf(pruned, version, stored, "the CRD names no conversion webhook",
						"name one or, if a patch does, put +nilsafe:allow=no-conversion on the kind"))
			}
		}
	}
	if len(crds) > 0 {
		return
	}
	for _, crd := range api.CRDs(0) {
		kind := crd.Spec.Names.Kind
		stored, differing := convplan.DifferingVersions(&crd.Spec)
		for _, p := range crd.Packages {
			if slices.Contains(differing, p.Version) && !convplan.Converts(crd.Packages, p, stored, kind) {
				add(&crd.CRD, p.Version, api.Fset.Position(p.Kind(kind).Pos()),
					fmt.Sprintf(pruned, p.Version, stored, "no code converts it",
						"name the hub with +nilsafe:hub or, if a webhook elsewhere converts, "+
							"put +nilsafe:allow=no-conversion on the kind"))
			}
		}
	}
}
