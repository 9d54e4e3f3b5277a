package rules_test

import (
	"go/types"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/rules"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func check(t *testing.T, functions string) (problems []string, accepted int) {
	p := testmod.Check(t, testmod.Pool(`A *int ~json:"a,omitempty"~; B int ~json:"b"~`)+functions)
	markers := apitype.ReadMarkers(p.Files)
	api := apitype.New(p.Fset, []*types.Package{p.Types}, func(v *types.Var) *apitype.Markers { return markers[v.Pos()] })
	code := []flow.Package{{Types: p.Types, Files: p.Files, Info: p.Info}}
	program := flow.New(p.Fset, code, api, func(*types.Func) *flow.Summary { return nil })
	c := rules.NewChecker(p.Fset, program, code)
	for _, fn := range c.Functions {
		c.NilDerefs(fn)
	}
	c.NeverRead(func(*types.Package) bool { return true })
	for _, p := range c.Problems {
		problems = append(problems, p.Rule.Name+" "+p.Path+" at "+p.Subject)
	}
	return problems, c.Accepted
}

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		code, want string
		accepted   int
	}{
		{"func F(o *Pool) int { return *o.Spec.A + o.Spec.B }", "nil-deref spec.a at *o.Spec.A", 0},
		{"func F(o *Pool) int { return *o.Spec.A + o.Spec.B } // nilsafe:allow=nil-deref", "", 1},
		{"func F(o *Pool) int { o.Spec.A = nil; return o.Spec.B }", "never-read spec.a at Spec.A", 0},
		{"func Send(...any); func F(o *Pool) int { Send(o.Spec); return o.Spec.B }", "", 0},
		{"func Print(...any); func F(o *Pool) int { Print(o.Spec); return o.Spec.B }", "never-read spec.a at Spec.A", 0},
		{"func F(o *Pool) *Pool { return &Pool{Spec: Spec{B: o.Spec.B}} }", "", 0}, // it is made for another to read
	} {
		if got, accepted := check(t, c.code); strings.Join(got, "; ") != c.want || accepted != c.accepted {
			t.Errorf("%s: got %q and %d accepted", c.code, got, accepted)
		}
	}
}
