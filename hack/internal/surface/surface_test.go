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

func TestFlags(t *testing.T) {
	const help = "Usage:\n  --prose\n\nFlags:\n  --out DIR              write\n  --verify               Do not write\n  --only RULE,...        pick\n"
	if diff := cmp.Diff([]string{"c --out VALUE", "c --verify", "c --only VALUE"}, flagFacts("c", help)); diff != "" {
		t.Error(diff)
	}
}
