// Package finding holds the one table of rules, and prints what they find as
// text, JSON or SARIF.
package finding

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/token"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
)

// Finding is what one rule found at one path of one kind.
type Finding struct {
	Rule *Rule
	// Minor makes it a note, whatever its rule's severity.
	Minor         bool
	Kind, Version string
	Path          string
	Pos           token.Position
	Subject       string // what stands at Pos, such as PoolSpec.Drain
	Message       string // the consequence and the remedy
	// Witness gives a JSON object that shows it, or the code at fault. It may be nil.
	Witness func() string
	// Outline, if not nil, is what text shows in place of a witness that is too long.
	Outline func() string
	// InCode says that Subject is the code at fault, so text needs no path or witness.
	InCode bool
	// Hidden says that a custom marshaler hides the answer.
	Hidden bool

	// Probe tries it on real objects. It is nil for a finding that is not about any.
	Probe *Probe
	// Objects gives the names of those that meet it. It is nil if none does.
	Objects func() []string
}

// Object is a real object as it was given, and as the server reads it: pruned and defaulted.
type Object struct{ Given, Read any }

// Schema is what reads an object as the server does.
type Schema interface{ Stored(object any) any }

// Probe tells which objects of a finding's kind and version it concerns.
type Probe struct {
	Group string
	// AnyVersion says that an object in another version stands for itself in this one.
	AnyVersion bool
	// Schema, unless it is nil, is what reads an object.
	Schema Schema
	// Meets is called from several goroutines.
	Meets func(Object) bool
	// Rule and Message, if set, replace the finding's once an object meets it.
	Rule    *Rule
	Message string
}

// Severity is the rule's, unless the finding is minor.
func (f Finding) Severity() diag.Severity {
	if f.Minor {
		return diag.Note
	}
	return f.Rule.Severity
}

func (f Finding) witness() string {
	if f.Witness == nil {
		return ""
	}
	return f.Witness()
}

// statusHint says how a witness's status gets there, or is "" if it has none.
func statusHint(witness string) string {
	var object struct{ Status json.RawMessage }
	if json.Unmarshal([]byte(witness), &object) != nil || object.Status == nil {
		return ""
	}
	return "where status is a subresource, a create drops it: write it to /status afterwards"
}

// CompareRules orders findings worst first.
func CompareRules(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.Severity(), b.Severity()),
		cmp.Compare(slices.Index(rules, a.Rule), slices.Index(rules, b.Rule)))
}

// Report is the outcome of one command.
type Report struct {
	Command  Command
	Findings []Finding
	Kinds    int // how many were looked at
	Accepted int // findings that the user has accepted, which are not listed
	// TriedObjects says that the findings were tried on so many Objects.
	TriedObjects bool
	Objects      int
	// Summary has more lines for the end of the text.
	Summary []string
	// Diags are faults in the input, and what could not be looked at.
	Diags diag.List
}

// Sort puts the findings worst first, and then by position.
func (r *Report) Sort() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(CompareRules(a, b), cmp.Compare(a.Pos.Filename, b.Pos.Filename),
			cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column))
	})
}

// Fails reports whether the input has a fault, or a finding is at least that severe.
func (r *Report) Fails(threshold diag.Severity) bool {
	return r.Diags.Failed() ||
		slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity() <= threshold })
}

type jsonFinding struct {
	Rule     string   `json:"rule"`
	Severity string   `json:"severity"`
	Kind     string   `json:"kind"`
	Version  string   `json:"version"`
	Path     string   `json:"path"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Witness  string   `json:"witness"`
	Message  string   `json:"message"`
	Objects  []string `json:"objects,omitzero"`
}

// WriteJSON writes every finding. It holds one at a time, since each may name many objects.
func (r *Report) WriteJSON(to io.Writer) error {
	w := bufio.NewWriter(to)
	fmt.Fprint(w, "{\n  \"findings\": [")
	for i, f := range r.Findings {
		out := jsonFinding{
			f.Rule.Name, f.Severity().String(), f.Kind, f.Version, f.Path,
			filepath.ToSlash(diag.Rel(f.Pos.Filename)), f.Pos.Line, f.witness(), f.Message, nil,
		}
		if hint := statusHint(out.Witness); hint != "" {
			out.Message += " (" + hint + ")"
		}
		if f.Objects != nil {
			out.Objects = f.Objects()
		} else if r.TriedObjects {
			out.Objects = []string{}
		}
		fmt.Fprintf(w, "\n    %s", encode(out, "    "))
		if i < len(r.Findings)-1 {
			fmt.Fprint(w, ",")
		} else {
			fmt.Fprint(w, "\n  ")
		}
	}
	fmt.Fprint(w, "]\n}\n")
	return w.Flush()
}

func encode[T jsonFinding | sarifLog](value T, margin string) []byte {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent(margin, "  ")
	_ = enc.Encode(value) // it holds only strings and integers
	return []byte(diag.Printable(strings.TrimSpace(text.String())))
}
