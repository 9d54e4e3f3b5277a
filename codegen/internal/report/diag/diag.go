// Package diag collects positioned messages, so that one run reports them all.
package diag

import (
	"cmp"
	"fmt"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Severity orders messages, worst first.
type Severity int

// The severities.
const (
	Error Severity = iota
	Warning
	Note
)

func (s Severity) String() string {
	return [...]string{"error", "warning", "note"}[s]
}

// Diagnostic is one message about a place in the input.
type Diagnostic struct {
	Pos      token.Position
	Severity Severity
	Message  string
	// Advisory says that the command goes on, even if it is an error.
	Advisory bool
}

// Fatal reports whether the command fails for it.
func (d Diagnostic) Fatal() bool { return d.Severity == Error && !d.Advisory }

// String gives the form that editors link: file:line:column: severity: message.
func (d Diagnostic) String() string {
	text := d.Severity.String() + ": " + d.Message
	if d.Pos.Filename == "" {
		return Printable(text)
	}
	d.Pos.Filename = Rel(d.Pos.Filename)
	return Printable(d.Pos.String() + ": " + text)
}

// Printable spells out, as JSON would, the characters by which users' text could steer a terminal or reorder a line.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Rel shortens a path below the working directory.
func Rel(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}

var position = regexp.MustCompile(`^(.+?):(\d+)(?::(\d+))?$`)

// ParsePosition reads file:line[:column]. Other text gives the zero position.
func ParsePosition(text string) token.Position {
	m := position.FindStringSubmatch(text)
	if m == nil {
		return token.Position{}
	}
	line, _ := strconv.Atoi(m[2])
	column, _ := strconv.Atoi(m[3])
	return token.Position{Filename: m[1], Line: line, Column: column}
}

// List is a set of diagnostics.
type List struct {
	Fset *token.FileSet
	all  []Diagnostic
}

// Add records a diagnostic.
func (l *List) Add(d Diagnostic) { l.all = append(l.all, d) }

// Addf records a message about a place in the list's file set.
func (l *List) Addf(severity Severity, pos token.Pos, format string, args ...any) {
	l.Add(Diagnostic{Pos: l.Fset.Position(pos), Severity: severity, Message: fmt.Sprintf(format, args...)})
}

// Errorf records a fault that stops all output.
func (l *List) Errorf(pos token.Pos, format string, args ...any) {
	l.Addf(Error, pos, format, args...)
}

// Notef records something that the user should know.
func (l *List) Notef(pos token.Pos, format string, args ...any) {
	l.Addf(Note, pos, format, args...)
}

// Failed reports whether there is a fatal error.
func (l *List) Failed() bool {
	return slices.ContainsFunc(l.all, Diagnostic.Fatal)
}

// Sorted returns each diagnostic once, worst first and then by position.
func (l *List) Sorted() []Diagnostic {
	return slices.Compact(slices.SortedFunc(slices.Values(l.all), func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Pos.Filename, b.Pos.Filename),
			cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column),
			cmp.Compare(a.Message, b.Message))
	}))
}

// Print writes the diagnostics. Errors stand alone, so that none is buried.
func (l *List) Print(w io.Writer) {
	failed := l.Failed()
	for _, d := range l.Sorted() {
		if !failed || d.Fatal() {
			fmt.Fprintln(w, d)
		}
	}
}
