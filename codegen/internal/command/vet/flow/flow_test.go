package flow_test

import (
	"go/types"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// unset returns the paths that the functions may follow while they are unset.
func unset(t *testing.T, functions string) (paths []string) {
	p := testmod.Check(t, testmod.Pool(`A *int ~json:"a,omitempty"~; B *int ~json:"b,omitempty"~`)+
		"func New(string) error\n"+functions)
	markers := apitype.ReadMarkers(p.Files)
	api := apitype.New(p.Fset, []*types.Package{p.Types}, func(v *types.Var) *apitype.Markers {
		return markers[v.Pos()]
	})
	code := []flow.Package{{Types: p.Types, Files: p.Files, Info: p.Info}}
	program := flow.New(p.Fset, code, api, nil)
	for _, fn := range program.Functions {
		for instr := range flow.Instructions(fn) {
			if v := flow.Followed(instr); v != nil {
				for _, u := range program.UnsetAt(instr, v) {
					paths = append(paths, u.Route.String())
				}
			}
		}
	}
	return paths
}

func TestWhatShowsThatAFieldIsSet(t *testing.T) {
	const use = "\nfunc F(o *Pool) int { return *o.Spec.A }"
	webhook := func(body string) string {
		return "func ValidateCreate(o *Pool) error { " + body + "; return nil }" + use
	}
	for _, c := range []struct{ code, want string }{
		{use, "spec.a"},
		{"func F(o *Pool) int { if o.Spec.A == nil { return 0 }; return *o.Spec.A }", ""},
		{"func F(o *Pool) int { if o.Spec.B == nil { return 0 }; return *o.Spec.A }", "spec.a"},
		{"func F(o *Pool) int { o.Spec.A = new(int); return *o.Spec.A }", ""},
		{"func F(o *Pool) { if o.Spec.A != nil { g(o.Spec.A) } }; func g(n *int) { *n++ }", ""},
		{"func F(o *Pool) { g(o.Spec.B) }; func g(n *int) { _ = *n }", "spec.b"},
		{webhook(`if o.Spec.A == nil { return New("") }`), ""},
		{webhook(`if o.Spec.A == nil && o.Spec.B == nil { return New("") }`), ""},
		{webhook(`if o.Spec.A == nil || o.Spec.B == nil { return New("") }`), ""},
		{webhook(`if o.Spec.A != nil { return New("") }`), "spec.a"},
	} {
		if got := strings.Join(unset(t, c.code), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.code, got, c.want)
		}
	}
}
