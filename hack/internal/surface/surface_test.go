package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func factsOf(t *testing.T, source string) []string {
	t.Helper()
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "p.go", "package p;"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", fset, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return packageFacts(pkg)
}

func TestWhatBreaks(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F() {}", "func F() {}; func G() {}", false},
		{"func F(a func(b int)) {}", "func F(c func(d int)) {}", false},
		{"func f() {}", "", false},
		{"type T struct{ A int }", "type T struct{ A, B int }; func (T) M() {}", false},
		{"func F() {}", "", true},
		{"func F(int) {}", "func F(int64) {}", true},
		{"func F([]int) {}", "func F(...int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"var V int", "var V *int", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", true},
		{"type t struct{ A int }; type T struct{ t }", "type t struct{}; type T struct{ t }", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type I interface{ A() }", "type I interface{ A(); B() }", true},
	} {
		if gone := missing(factsOf(t, c.before), factsOf(t, c.after)); len(gone) > 0 != c.breaks {
			t.Errorf("from %q to %q: gone are %q", c.before, c.after, gone)
		}
	}
}

func TestTheChangelogExcusesWhatItNames(t *testing.T) {
	const changelog = "`p.F`, `p.T.A`, `p.T.M` and `gen --out` are gone; see p.G and `p.T`."
	for fact, want := range map[string]bool{
		"apis/p: func F(int)": true, "apis/p: field T.A int": true, "apis/p: method (*T) M()": true,
		"nilsafe gen --out VALUE": true, "nilsafe gen": false, "nilsafe check --out VALUE": false,
		"apis/p: func G()": false, "apis/q: func F(int)": false, "apis/p: field T.B int": false,
	} {
		if isNamed(fact, changelog) != want {
			t.Errorf("%s: named is not %v", fact, want)
		}
	}
}

func TestFlags(t *testing.T) {
	const help = "Usage:\n  --prose\n\nFlags:\n  --out DIR              write\n  --verify               Do not write\n  --only RULE,...        pick\n"
	if diff := cmp.Diff([]string{"c --out VALUE", "c --verify", "c --only VALUE"}, flagFacts("c", help)); diff != "" {
		t.Error(diff)
	}
}
