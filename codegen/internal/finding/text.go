package finding

import (
	"bufio"
	"fmt"
	"go/token"
	"io"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
)

// A list this short is easier to read than to ask for.
const (
	fewFields = 20
	fewPaths  = 3
)

// byField groups the findings that have one place, rule and message.
func byField(findings []Finding) (groups [][]Finding) {
	type key struct {
		pos     token.Position
		rule    *Rule
		message string
	}
	at := map[key]int{}
	for _, f := range findings {
		k := key{f.Pos, f.Rule, f.Message}
		if _, seen := at[k]; !seen {
			at[k], groups = len(groups), append(groups, nil)
		}
		groups[at[k]] = append(groups[at[k]], f)
	}
	return groups
}

// WriteText spells out the findings that are at least that severe, and those of
// any warning that concerns few fields. It counts the rest.
func (r *Report) WriteText(to io.Writer, shown diag.Severity) error {
	w := bufio.NewWriter(to)
	groups := byField(r.Findings)
	fields, paths, bySeverity := map[*Rule]int{}, map[*Rule]int{}, map[diag.Severity]int{}
	for i, g := range groups {
		// One field's groups stand together, since findings are sorted by position.
		if i == 0 || groups[i-1][0].Pos != g[0].Pos || groups[i-1][0].Rule != g[0].Rule {
			fields[g[0].Rule]++
		}
		paths[g[0].Rule] += len(g)
		bySeverity[g[0].Severity()] += len(g)
	}
	folded := false
	var hidden []string
	for _, g := range groups {
		f := g[0]
		if severity := f.Severity(); severity <= shown || severity == diag.Warning && fields[f.Rule] <= fewFields {
			writeGroup(w, g, shown == diag.Note)
			continue
		}
		folded = true
		if f.Hidden && !slices.Contains(hidden, f.Subject) {
			hidden = append(hidden, f.Subject)
		}
	}
	for _, rule := range Rules(r.Command) {
		if paths[rule] > 0 {
			fmt.Fprintf(w, "%6d  %-7s  %-21s  in %s\n", paths[rule], rule.Severity, rule, count(fields[rule], "place"))
		}
	}
	if len(hidden) > 0 {
		fmt.Fprintf(w, "A custom marshaler hides the answer for %s; test those with roundtrip.\n", some(hidden, fewFields))
	}
	fmt.Fprintf(w, "%s checked: %s, %s, %s", count(r.Kinds, "kind"),
		count(bySeverity[diag.Error], "error"), count(bySeverity[diag.Warning], "warning"), count(bySeverity[diag.Note], "note"))
	if r.Accepted > 0 {
		fmt.Fprintf(w, "; %d accepted by +nilsafe:allow", r.Accepted)
	}
	if folded {
		fmt.Fprint(w, ". --all lists every one")
	}
	fmt.Fprintln(w, ".")
	return w.Flush()
}

func writeGroup(w io.Writer, g []Finding, allPaths bool) {
	f := g[0]
	fmt.Fprintln(w, diag.Diagnostic{Pos: f.Pos, Severity: f.Severity(), Message: fmt.Sprintf("%s: %s [%s]", f.Subject, f.Message, f.Rule)})
	if !f.InCode {
		for i, f := range g {
			if i == fewPaths && len(g) > fewPaths+1 && !allPaths {
				fmt.Fprintf(w, "    and %d more paths\n", len(g)-i)
				break
			}
			fmt.Fprintf(w, "    %s %s: %s\n", f.Version, f.Kind, f.Path)
		}
		fmt.Fprintf(w, "    witness: %s\n", f.witness())
	}
	fmt.Fprintln(w)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
