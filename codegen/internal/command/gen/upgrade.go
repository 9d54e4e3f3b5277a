package gen

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/command/diff"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

// noteUpgrades says where a new CRD prunes or refuses what the one on disk allows.
func noteUpgrades(diags *diag.List, out fileset.Set) {
	crds := maps.Clone(out)
	maps.DeleteFunc(crds, func(path string, _ []byte) bool { return filepath.Ext(path) != ".yaml" })
	changed, _ := crds.Stale() // writing reports what cannot be read
	for _, path := range changed {
		text, _ := os.ReadFile(path)
		before, _ := crdfile.Parse(path, text) // a file that does not parse was never installed
		after, _ := crdfile.Parse(path, crds[path])
		if len(before) == 0 || len(after) == 0 {
			continue
		}
		places := map[*finding.Rule][]string{}
		var all []string
		for _, f := range diff.Releases(before, after, nil).Findings {
			all = append(all, cmp.Or(f.Path, f.Kind))
			if !slices.Contains(places[f.Rule], f.Path) {
				places[f.Rule] = append(places[f.Rule], f.Path)
			}
		}
		if version := before[0].Annotations[controllerGenVersion]; version != "" && len(all) > 0 {
			diags.Add(diag.Diagnostic{Pos: token.Position{Filename: path}, Severity: diag.Note, Message: fmt.Sprintf(
				"this CRD differs from that of controller-gen %s at %s, even if the types are the same: it follows "+
					"controller-tools v0.23, where omitzero makes a field optional unless it is +required, and adds "+
					"bounds for what Go cannot decode; nilsafe diff --all shows each change",
				version, finding.Some(slices.Compact(all), 3))})
		}
		for rule, verb := range map[*finding.Rule]string{finding.Pruned: "prunes stored values",
			finding.Refused: "refuses objects that were legal"} {
			if len(places[rule]) > 0 {
				diags.Add(
					diag.Diagnostic{Pos: token.Position{Filename: path}, Severity: diag.Note, Message: fmt.Sprintf(
						"unlike the CRD that it replaces, this one %s, at %s; nilsafe diff shows how", verb,
						cmp.Or(finding.Some(places[rule], 3), "the root"))})
			}
		}
	}
}
