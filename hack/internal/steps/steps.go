// Package steps follows a page of the manual as its reader would.
package steps

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/internal/shared"
)

var (
	block    = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```")
	fileLine = regexp.MustCompile(`^(?://|#|---) ([\w./-]+)\n+`)
)

// Page returns a file of the checkout.
func Page(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(shared.Root(), name))
	if err != nil {
		tb.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// Shell runs a script in the reader's project, and returns all that it printed.
type Shell func(script string) (string, error)

// Follow takes each code block of the text in turn:
//
//	sh        must succeed
//	console   each "$ command" must print the lines below it, of which "..." is any text
//	diff      changes the file that its first line names
//	others    are written to the file that their first line names, if it names one
//
// Go without a package clause replaces the file's declarations of the same names.
func Follow(tb testing.TB, dir, text string, sh Shell) {
	tb.Helper()
	for _, m := range block.FindAllStringSubmatch(text, -1) {
		language, code := m[1], m[2]
		switch file := fileLine.FindStringSubmatch(code); {
		case language == "sh":
			if out, err := sh(code); err != nil {
				tb.Fatalf("%s%v\n%s", code, err, out)
			}
		case language == "console":
			converse(tb, code, sh)
		case file != nil:
			edit(tb, filepath.Join(dir, file[1]), language, code[len(file[0]):])
		}
	}
}

func converse(tb testing.TB, code string, sh Shell) {
	tb.Helper()
	for _, exchange := range strings.Split("\n"+code, "\n$ ")[1:] {
		command, want, _ := strings.Cut(exchange, "\n")
		got, _ := sh(command) // findings make it fail
		for line := range strings.Lines(want) {
			if !regexp.MustCompile(
				strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), `\.\.\.`, ".*"),
			).MatchString(
				got,
			) {
				tb.Fatalf("%s does not print\n%s\nbut\n%s", command, line, got)
			}
		}
	}
}

func edit(tb testing.TB, path, language, code string) {
	tb.Helper()
	old, _ := os.ReadFile(path) // a change to a missing file finds no place
	switch {
	case language == "diff":
		code = patch(tb, string(old), code)
	case language == "go" && !strings.Contains("\n"+code, "\npackage "):
		code = redeclare(tb, string(old), code)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(code), 0o644)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// patch applies hunks that lines of "@@" divide. A removed line that ends in "..." stands for any that starts so.
func patch(tb testing.TB, text, hunks string) string {
	tb.Helper()
	for hunk := range strings.SplitSeq(hunks, "@@\n") {
		var before, after string
		for line := range strings.Lines(hunk) {
			if line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		at := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(before), `\.\.\.`+"\n",
			".*\n")).FindStringIndex(text)
		if at == nil {
			tb.Fatalf("the file lacks these lines:\n%s", before)
		}
		text = text[:at[0]] + after + text[at[1]:]
	}
	return text
}

func redeclare(tb testing.TB, text, code string) string {
	tb.Helper()
	code = "package p\n\n" + code
	for _, next := range declarations(tb, code) {
		place := declaration{from: len(text), to: len(text)}
		for _, d := range declarations(tb, text) {
			if d.name == next.name {
				place = d
			}
		}
		text = text[:place.from] + "\n" + code[next.from:next.to] + "\n" + text[place.to:]
	}
	return text
}

// declaration is a type or function with its comment.
type declaration struct {
	name     string
	from, to int
}

func declarations(tb testing.TB, source string) (all []declaration) {
	tb.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments)
	if err != nil {
		tb.Fatal(err)
	}
	for _, decl := range file.Decls {
		var name *ast.Ident
		var doc *ast.CommentGroup
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name, doc = decl.Name, decl.Doc
		case *ast.GenDecl:
			if decl.Tok != token.TYPE {
				continue
			}
			name, doc = decl.Specs[0].(*ast.TypeSpec).Name, decl.Doc
		}
		from := decl.Pos()
		if doc != nil {
			from = doc.Pos()
		}
		all = append(all, declaration{name.Name, int(from - file.FileStart), int(decl.End() - file.FileStart)})
	}
	return all
}
