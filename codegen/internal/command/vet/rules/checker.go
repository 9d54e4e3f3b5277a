// Package rules finds faults in the code that uses an API: nil pointers that are
// followed, writes that are lost, and spec fields that nothing reads.
//
// The command gives it all packages at once, and an analyzer one at a time. So that
// a linter need not link the API server, it asks the server nothing.
package rules

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/astutil"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

// A Problem is a finding with its place in the syntax.
type Problem struct {
	Rule             *finding.Rule
	At               analysis.Range
	Subject, Message string
	Kind             *types.TypeName // where Path starts; nil if that has no name
	Path             string
	Witness          func() string          // nil if Subject shows it all
	Fix              *analysis.SuggestedFix // nil if there is none
}

// GaveUp says that never-read cannot judge a kind, since code that it cannot follow gets the whole spec.
type GaveUp struct {
	Kind *apitype.Kind
	At   token.Pos
}

// A Checker runs the rules over some packages of a program.
type Checker struct {
	*flow.Program
	// Text, which may be nil, gives a witness a string that meets a pattern or format.
	Text func(apitype.Bounds) string
	// ChainsOnly keeps write-through-getter from following variables.
	ChainsOnly bool
	Problems   []Problem
	Accepted   int
	GaveUp     []GaveUp

	fset  *token.FileSet
	files map[*token.File]*file // those to report in
	seen  map[problemKey]bool
}

type problemKey struct {
	rule *finding.Rule
	pos  token.Pos
	path string
}

type file struct {
	*ast.File
	info    *types.Info
	allowed map[int][]string // rule names by line; nil until needed
}

// NewChecker returns a checker that reports in the hand-written files of these packages.
func NewChecker(fset *token.FileSet, program *flow.Program, reported []flow.Package) *Checker {
	c := &Checker{Program: program, fset: fset, files: map[*token.File]*file{}, seen: map[problemKey]bool{}}
	for _, pkg := range reported {
		for _, f := range pkg.Files {
			if !ast.IsGenerated(f) {
				c.files[fset.File(f.FileStart)] = &file{File: f, info: pkg.Info}
			}
		}
	}
	return c
}

// fileOf returns nil for a position that is not to be reported.
func (c *Checker) fileOf(pos token.Pos) *file { return c.files[c.fset.File(pos)] }

// enclosing returns the nodes around a position, innermost first.
func (f *file) enclosing(pos token.Pos) []ast.Node {
	nodes, _ := astutil.PathEnclosingInterval(f.File, pos, pos+1)
	return nodes
}

// allows reports whether a comment accepts a rule on a line: at its end, or alone above it.
func (c *Checker) allows(pos token.Pos, rule *finding.Rule) bool {
	f, lines := c.fileOf(pos), c.fset.File(pos)
	if f == nil {
		return false
	}
	line := func(pos token.Pos) int { return lines.PositionFor(pos, false).Line }
	if f.allowed == nil {
		f.allowed = map[int][]string{}
		hasCode := map[int]bool{}
		ast.Inspect(f.File, func(n ast.Node) bool {
			if _, isComment := n.(*ast.CommentGroup); n == nil || isComment {
				return false
			}
			hasCode[line(n.Pos())], hasCode[line(n.End()-1)] = true, true
			return true
		})
		for _, group := range f.Comments {
			at := line(group.Pos())
			if !hasCode[at] {
				at = line(group.End()) + 1
			}
			f.allowed[at] = append(f.allowed[at], apitype.AllowedBy(group)...)
		}
	}
	return slices.Contains(f.allowed[line(pos)], rule.Name)
}

// report adds a problem about some fields, unless the user accepts it on its line or on one of those.
func (c *Checker) report(p Problem, about ...*apitype.Field) {
	key := problemKey{p.Rule, p.At.Pos(), p.Path}
	if c.seen[key] {
		return
	}
	c.seen[key] = true
	if c.allows(p.At.Pos(), p.Rule) || c.allows(p.At.End()-1, p.Rule) ||
		slices.ContainsFunc(about, func(f *apitype.Field) bool {
			return slices.Contains(f.Markers().Allow, p.Rule.Name)
		}) {
		c.Accepted++
	} else {
		c.Problems = append(c.Problems, p)
	}
}
