package diff

import (
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

// Allowance accepts the findings of one rule at one path of a kind, in every version.
type Allowance struct {
	rule       *finding.Rule
	kind, path string
	pos        token.Position
}

// allowLine is RULE KIND PATH # reason. A path may hold quoted names, and is left out or "." for the kind itself.
var allowLine = regexp.MustCompile(`^(?:([^\s#]+)\s+([^\s#]+)(?:\s+((?:[^\s#"]|"(?:[^"\\]|\\.)*")+))?)?\s*(?:#.*)?$`)

// ParseAllowances reads the content of an --allow file. Every error is a *crdfile.Error.
func ParseAllowances(name string, data []byte, command finding.Command) (all []Allowance, err error) {
	lines, err := crdfile.Lines(name, data)
	for i, line := range lines {
		m := allowLine.FindStringSubmatch(strings.TrimSpace(line))
		if m == nil {
			return nil, &crdfile.Error{File: name, Line: i + 1, Message: "write RULE KIND PATH # reason"}
		}
		if m[1] == "" {
			continue
		}
		rule := finding.Named(m[1], finding.Rules(command))
		if rule == nil {
			return nil, &crdfile.Error{
				File: name, Line: i + 1,
				Message: fmt.Sprintf("there is no rule %q here; there are %v", m[1], finding.Rules(command)),
			}
		}
		all = append(all, Allowance{
			rule, m[2], strings.TrimPrefix(m[3], "."), token.Position{Filename: name, Line: i + 1},
		})
	}
	return all, err
}

// Accept takes the allowed findings out of a report, and adds one for each allowance that takes none.
func Accept(report *finding.Report, allowances []Allowance) {
	accepts := func(a Allowance, f finding.Finding) bool {
		return a.rule == f.Rule && a.kind == f.Kind && a.path == f.Path
	}
	var unused []finding.Finding
	for _, a := range allowances {
		if !slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return accepts(a, f) }) {
			unused = append(unused, finding.Finding{
				Rule: finding.UnusedAllow, Kind: a.kind, Path: a.path, Pos: a.pos, InCode: true,
				Subject: strings.TrimSpace(fmt.Sprintln(a.rule, a.kind, a.path)),
				Message: "there is no such finding; remove the line",
			})
		}
	}
	before := len(report.Findings)
	report.Findings = slices.DeleteFunc(report.Findings, func(f finding.Finding) bool {
		return slices.ContainsFunc(allowances, func(a Allowance) bool { return accepts(a, f) })
	})
	report.Accepted, report.Findings = before-len(report.Findings), append(report.Findings, unused...)
}
