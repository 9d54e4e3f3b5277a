package fix_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// In these forms, F is the field, E an expression, and V one of the ways to reach its struct.
var (
	holders     = []string{"s", "p", "l[i]", "l[next()]", "w", "at()", "(*p)"}
	expressions = []string{
		"V.F", "V.F", "V.F", "1", "k", "(E + E)", "twice(E)", "bump()", "raise(p)", "m[0].F", "(T{F: E}).F",
		"int32(len(fmt.Sprint(E)))",
	}
	statements = []string{
		"V.F = E", "V.F = E", "V.F += E", "V.F++", "V.F, k = E, E", "V.F, V.F = E, E", "V.F, i = pair()",
		"V.F, k = twins()",
		"k = E", "log(E, E)", "s = l[1]", "c := s; c.F++; log(c.F)", "l[0] = T{F: E}",
		"log(func() (int32, int32) { return E, E }())",
		"if V.F = E; V.F > 3 { k++ }", "for V.F = 0; k < 3; V.F++ { k++ }", "switch V.F { case E: k++ }",
		"defer log(E)",
	}
)

const program = `
func() {
	type T = v1.T#
	s, l, m := T{}, []T{{F: 1}, {F: 2}}, map[int]T{0: {F: 3}}
	p, w, i, k := &s, struct{ T }{}, 0, int32(0)
	next := func() int { i = 1 - i; return i }
	at := func() *T { k++; return &l[i] }
	bump := func() int32 { s.F += 10; l[0].F++; k++; return 1 }
	raise := func(t *T) int32 { t.F++; return 2 }
	_, _, _, _, _, _ = m, p, next, at, bump, raise
	BODY
	log(s.F, l[0].F, l[1].F, w.F, int32(i), k)
}()
`

// Generated programs print the same before and after. Each has a type of its
// own, so one that makes fix leave its field spares no other.
func TestProgramsKeepTheirMeaning(t *testing.T) {
	const programs = 400
	r := rand.New(rand.NewPCG(1, 1))
	placeholder := regexp.MustCompile(`\b[EV]\b`)
	var expand func(form string, depth int) string
	expand = func(form string, depth int) string {
		return placeholder.ReplaceAllStringFunc(form, func(letter string) string {
			if letter == "V" {
				return holders[r.IntN(len(holders))]
			}
			return expand(expressions[r.IntN(max(5, len(expressions)*min(depth, 1)))], depth-1)
		})
	}
	var fields, decls, main strings.Builder
	bodies := make([]string, programs)
	for n := range programs {
		fmt.Fprintf(&fields, "T%d *T%[1]d `json:\"t%[1]d,omitempty\"`\n", n)
		fmt.Fprintf(&decls, "type T%d struct {\nF int32 `json:\"f,omitempty\"`\n}\n", n)
		for range 1 + r.IntN(2) {
			bodies[n] += "{ " + expand(statements[r.IntN(len(statements))], 2) + " }\n"
		}
		fmt.Fprintf(&main, "func program%d() {%sfmt.Println()\n}\nfunc init() { program%[1]d() }\n", n,
			strings.NewReplacer("#", strconv.Itoa(n), "BODY", bodies[n]).Replace(program))
	}
	testmod.Extract(t, "testdata/programs/module.txtar")
	testmod.Write(t, "v1/spec.go", "package v1\ntype PoolSpec struct {\n"+fields.String()+"}\n"+decls.String())
	testmod.Write(t, "programs.go", "package main\nimport (\n\"fmt\"\n\"example.com/m/v1\"\n)\n"+main.String())
	run := func() []string {
		out, err := exec.Command("go", "run", ".").CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return strings.Split(string(out), "\n")
	}
	before := run()
	var out strings.Builder
	code := cli.Main([]string{"fix", "--write", "--only", "zero-dropped", "./v1"}, &out, &out)
	changed := strings.Count(testmod.Read(t, "v1/spec.go"), "F *int32")
	if t.Logf("%d of %d fields changed", changed, programs); code != 0 || changed < programs/2 {
		t.Fatalf("fix exits %d:\n%s", code, &out)
	}
	for n, after := range run() {
		if after != before[n] {
			t.Errorf("%sprints %s, and before the change %s", bodies[n], after, before[n])
		}
	}
}
