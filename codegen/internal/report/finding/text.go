package finding

import (
	"bufio"
	"fmt"
	"go/token"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
)

// A list this short is easier to read than to ask for.
const (
	fewFields  = 20
	fewPaths   = 3
	fewObjects = 5
)

// longestWitness is where text cuts one. JSON has all of it.
const longestWitness = 1000

// groups gathers the findings that one line of text can stand for. Those of
// diff have no field in common, so there the same change is enough.
func (r *Report) groups() (groups [][]Finding) {
	type key struct {
		pos              token.Position
		rule             *Rule
		minor            bool
		subject, message string
	}
	at := map[key]int{}
	for _, f := range r.Findings {
		k := key{f.Pos, f.Rule, f.Minor, f.Subject, f.Message}
		if r.Command == Diff && !f.InCode {
			k.pos = token.Position{}
		}
		if _, seen := at[k]; !seen {
			at[k], groups = len(groups), append(groups, nil)
		}
		groups[at[k]] = append(groups[at[k]], f)
	}
	return groups
}

// row is one line of the table that counts findings.
type row struct {
	rule     *Rule
	severity diag.Severity
}

// WriteText spells out the findings that are at least that severe, and those of
// any warning that concerns few fields. It counts the rest.
func (r *Report) WriteText(to io.Writer, shown diag.Severity) error {
	w := bufio.NewWriter(to)
	groups := r.groups()
	var rows []row
	places, paths, bySeverity := map[row]map[token.Position]bool{}, map[row]int{}, map[diag.Severity]int{}
	for _, g := range groups {
		at := row{g[0].Rule, g[0].Severity()}
		if places[at] == nil {
			places[at], rows = map[token.Position]bool{}, append(rows, at)
		}
		places[at][g[0].Pos] = true
		paths[at] += len(g)
		bySeverity[at.severity] += len(g)
	}
	folded := false
	var hidden []string
	for _, g := range groups {
		f := g[0]
		if severity := f.Severity(); severity <= shown ||
			severity == diag.Warning && len(places[row{f.Rule, severity}]) <= fewFields {
			writeGroup(w, g, shown == diag.Note)
			continue
		}
		folded = true
		if f.Hidden && !slices.Contains(hidden, f.Subject) {
			hidden = append(hidden, f.Subject)
		}
	}
	for _, at := range rows {
		fmt.Fprintf(w, "%6d  %-7s  %-21s  in %s\n", paths[at], at.severity, at.rule, Count(len(places[at]), "place"))
	}
	if len(hidden) > 0 {
		fmt.Fprintf(w, "A custom marshaler hides the answer for %s; test those with roundtrip.\n",
			Some(hidden, fewFields))
	}
	for _, line := range r.Summary {
		fmt.Fprintln(w, line)
	}
	fmt.Fprint(w, Count(r.Kinds, "kind"), " checked")
	if r.TriedObjects {
		fmt.Fprint(w, " against ", Count(r.Objects, "object"))
	}
	fmt.Fprintf(w, ": %s, %s, %s", Count(bySeverity[diag.Error], "error"), Count(bySeverity[diag.Warning], "warning"),
		Count(bySeverity[diag.Note], "note"))
	if r.Accepted > 0 && r.Command&(Diff|Effect) != 0 {
		fmt.Fprintf(w, "; %d accepted by --allow", r.Accepted)
	} else if r.Accepted > 0 {
		fmt.Fprintf(w, "; %d accepted by +nilsafe:allow", r.Accepted)
	}
	if folded {
		fmt.Fprint(w, ". --all lists every one")
	}
	fmt.Fprintln(w, ".")
	return w.Flush()
}

// Advise is WriteText for a command that goes on regardless: one line for each
// place, no notes, and a count for a warning that concerns many fields.
func (r *Report) Advise(diags *diag.List) {
	r.Sort()
	places := map[*Rule][]Finding{}
	for _, f := range r.Findings {
		// Sorted, the findings of one place stand together.
		if seen := places[f.Rule]; f.Severity() != diag.Note && (len(seen) == 0 || seen[len(seen)-1].Pos != f.Pos) {
			places[f.Rule] = append(seen, f)
		}
	}
	for rule, found := range places {
		if rule.Severity == diag.Warning && len(found) > fewFields {
			diags.Add(diag.Diagnostic{
				Severity: diag.Warning,
				Message:  fmt.Sprintf("%s in %d places; nilsafe check --all lists them", rule, len(found)),
			})
			continue
		}
		for _, f := range found {
			diags.Add(diag.Diagnostic{
				Pos: f.Pos, Severity: rule.Severity, Advisory: true,
				Message: fmt.Sprintf("%s: %s [%s]", f.Path, f.Message, rule),
			})
		}
	}
	if r.Fails(diag.Error) {
		diags.Add(diag.Diagnostic{
			Severity: diag.Note,
			Message:  "these errors do not stop the files from being generated; nilsafe check fails on them",
		})
	}
}

func writeGroup(w io.Writer, g []Finding, all bool) {
	f := g[0]
	fmt.Fprintln(w, diag.Diagnostic{
		Pos: f.Pos, Severity: f.Severity(), Message: fmt.Sprintf("%s: %s [%s]", f.Subject, f.Message, f.Rule),
	})
	for i, f := range g {
		if f.InCode {
			break
		}
		if i == fewPaths && len(g) > fewPaths+1 && !all {
			fmt.Fprintf(w, "    and %d more paths\n", len(g)-i)
			break
		}
		fmt.Fprintf(w, "    %s\n", diag.Printable(f.place()))
	}
	if witness := f.witness(); witness != "" && !f.InCode {
		if len(witness) > longestWitness && f.Outline != nil {
			witness = f.Outline()
		}
		fmt.Fprintf(w, "    witness: %s\n", diag.Printable(Shorten(witness, longestWitness)))
		if hint := statusHint(witness); hint != "" {
			fmt.Fprintf(w, "    (%s)\n", hint)
		}
	}
	var names []string
	for _, f := range g {
		if f.Objects != nil {
			names = slices.Compact(slices.Sorted(slices.Values(append(names, f.Objects()...))))
		}
	}
	if all && len(names) > 0 {
		fmt.Fprintf(w, "    objects: %s\n", diag.Printable(strings.Join(names, ", ")))
	} else if len(names) > 0 {
		fmt.Fprintf(w, "    objects: %s\n", diag.Printable(Some(names, fewObjects)))
	}
	fmt.Fprintln(w)
}

func (f Finding) place() string {
	return strings.TrimSuffix(strings.TrimSpace(f.Version+" "+f.Kind)+": "+f.Path, ": ")
}

// Count spells a number of things, as in "2 kinds".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Shorten keeps a value from drowning its message.
func Shorten(text string, longest int) string {
	if utf8.RuneCountInString(text) > longest {
		return fmt.Sprintf("%.*s…", longest, text)
	}
	return text
}

// Some lists at most so many names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
