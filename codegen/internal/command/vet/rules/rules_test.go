package rules_test

import (
	"go/types"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/apitype"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/flow"
	"github.com/nilsafe/nilsafe/codegen/internal/command/vet/rules"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func checker(t *testing.T, declarations string) *rules.Checker {
	p := testmod.Check(t, declarations)
	markers := apitype.ReadMarkers(p.Files)
	api := apitype.New(p.Fset, []*types.Package{p.Types}, func(v *types.Var) *apitype.Markers {
		return markers[v.Pos()]
	})
	code := []flow.Package{{Types: p.Types, Files: p.Files, Info: p.Info}}
	program := flow.New(p.Fset, code, api, nil)
	c := rules.NewChecker(p.Fset, program, code)
	for _, fn := range c.Functions {
		c.Run(fn)
	}
	c.NeverRead(func(*types.Package) bool { return true })
	return c
}

func check(t *testing.T, functions string) (problems []string, accepted int) {
	c := checker(t, testmod.Pool(`A *int ~json:"a,omitempty"~; B int ~json:"b"~`)+functions)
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
		{
			"func Print(...any); func F(o *Pool) int { Print(o.Spec); return o.Spec.B }", "never-read spec.a at Spec.A",
			0,
		},
		{"func F(o *Pool) *Pool { return &Pool{Spec: Spec{B: o.Spec.B}} }", "", 0}, // it is made for another to read
		{"func (s *Spec) SetB(n int) { s.B = n }; func F() *Pool { o := &Pool{}; o.Spec.SetB(1); return o }", "", 0},
	} {
		if got, accepted := check(t, c.code); strings.Join(got, "; ") != c.want || accepted != c.accepted {
			t.Errorf("%s: got %q and %d accepted", c.code, got, accepted)
		}
	}
}

func TestRulesOnRoutesListsAndZeros(t *testing.T) {
	const api = `
		Main  Role ~json:"main"~
		Spare Role ~json:"spare"~
		Steps []string ~json:"steps"~
		// +kubebuilder:validation:MinItems=1
		Zones []string ~json:"zones"~
		// +kubebuilder:validation:MinItems=1
		Racks []string ~json:"racks,omitempty"~
		Size *int ~json:"size,omitempty"~
		// +kubebuilder:validation:Minimum=1
		Port *int ~json:"port,omitempty"~
		Name *string ~json:"name,omitempty"~
		Tags map[string]string ~json:"tags,omitempty"~`
	const rest = `
		type Role struct { Size int ~json:"size"~; Budget int ~json:"budget"~ }
		func Send(any); func Use(...int); func New(string) error
		func sizes(o *Pool) { Use(o.Spec.Main.Size, o.Spec.Spare.Size) }
		func budget(r *Role) int { return r.Budget }
		`
	const others = "Use(len(o.Spec.Steps), len(o.Spec.Zones), len(o.Spec.Racks), len(o.Spec.Tags)); " +
		"Send(o.Spec.Size); Send(o.Spec.Port); Send(o.Spec.Name); "
	for _, c := range []struct {
		rule       *finding.Rule
		body, more string
		want       string
	}{
		{finding.NeverRead, others + "Use(budget(&o.Spec.Main))", "", "spec.spare.budget"},
		{finding.NeverRead, others + "Use(budget(&o.Spec.Main), budget(&o.Spec.Spare))", "", ""},
		{finding.NeverRead, others + "Send(o.Spec.Spare); _ = budget(nil)", "", "spec.main.budget"},
		{finding.NeverRead, others + "o.Spec.Main = o.Spec.Spare; Use(budget(&o.Spec.Main))", "", ""},
		{
			finding.NeverRead, others + "Use(budget(&o.Spec.Main)); r := Role{Budget: o.Spec.Spare.Budget}; _ = r", "",
			"spec.spare.budget",
		},
		{
			finding.NeverRead, others + "Use(budget(&o.Spec.Main)); name[int](o)", "func name[T any](*Pool) {}",
			"spec.spare.budget",
		},
		{
			finding.NeverRead, others + "Use(budget(&o.Spec.Main)); Send(&Pool{ObjectMeta: o.ObjectMeta})", "",
			"spec.spare.budget",
		},
		{
			finding.NeverRead,
			others + "Use(budget(&o.Spec.Main), (&box[*Pool]{v: o}).count(), same(o).Spec.Main.Size)",
			"type box[T any] struct{ v T; n int }; func (b *box[T]) count() int { b.n++; return b.n }\n" +
				"func same[T any](v T) T { return v }", "spec.spare.budget",
		},
		{
			finding.NeverRead, others + "Use(budget(&o.Spec.Main)); b := &box[*Pool]{}; b.v = o; b.send()",
			"type box[T any] struct{ v T }; func (b *box[T]) send() { Send(b.v) }", "",
		},
		{
			finding.NeverRead, others + "Use(budget(&o.Spec.Main)); var r Role; r.SetBudget(o.Spec.Spare.Budget)",
			"func (r *Role) SetBudget(n int) { r.Budget = n }", "spec.spare.budget",
		},
		{
			finding.NeverRead, others + "Use(budget(&o.Spec.Main)); o.DeepCopy().Spec.Main.Size = o.Spec.Spare.Budget",
			"func (o *Pool) DeepCopy() *Pool { return new(*o) }", "spec.spare.budget",
		},
		{finding.IndexEmpty, "Send(o.Spec.Steps[0]); Send(o.Spec.Steps[0])", "", "spec.steps"},
		{finding.IndexEmpty, "Send(o.Spec.Zones[0])", "", ""},
		{finding.IndexEmpty, "l := o.Spec.Steps; Send(l[len(l)-1])", "", "spec.steps"},
		{finding.IndexEmpty, "l := o.Spec.Zones; Send(l[len(l)-1])", "", ""},
		{finding.IndexEmpty, "if o.Spec.Steps != nil { Send(o.Spec.Steps[0]) }", "", "spec.steps"},
		{finding.IndexEmpty, "if o.Spec.Racks != nil { Send(o.Spec.Racks[0]) }", "", ""},
		{finding.IndexEmpty, "Send(o.Spec.Racks[0])", "", "spec.racks"},
		{
			finding.IndexEmpty, "if has(o) { Send(o.Spec.Steps[0]) }",
			"func has(o *Pool) bool { return o.Spec.Steps != nil }", "spec.steps",
		},
		{finding.IndexEmpty, "Send(o.Spec.Zones[1])", "", "spec.zones"},
		{finding.IndexEmpty, "if len(o.Spec.Steps) > 0 { Send(o.Spec.Steps[0]) }", "", ""},
		{finding.IndexEmpty, "for range o.Spec.Steps { Send(o.Spec.Steps[0]) }", "", ""},
		{finding.IndexEmpty, "first(o.Spec.Steps)", "func first(l []string) string { return l[0] }", "spec.steps"},
		{
			finding.IndexEmpty, "if has(o) { Send(o.Spec.Steps[0]) }",
			"func has(o *Pool) bool { return len(o.Spec.Steps) != 0 }", "",
		},
		{finding.IndexEmpty, "Send(o.Spec.Steps[0])",
			`func ValidateCreate(o *Pool) error { if len(o.Spec.Steps) < 1 { return New("") }; return nil }`, ""},
		{finding.ZeroOverridden, "n := *o.Spec.Size; if n == 0 { n = 3 }; Use(n)", "", "spec.size"},
		{
			finding.ZeroOverridden, "n := 3; if o.Spec.Size != nil && *o.Spec.Size > 0 { n = *o.Spec.Size }; Use(n)",
			"", "spec.size",
		},
		{finding.ZeroOverridden, "n := *o.Spec.Size; if 0 == n { n = o.Spec.Main.Size }; Use(n)", "", "spec.size"},
		{
			finding.ZeroOverridden, "Use(or(*o.Spec.Size, 3))",
			"func or(n, d int) int { if n == 0 { return d }; return n }", "spec.size",
		},
		{
			finding.ZeroOverridden, "Use(or(o.Spec.Size, 3))",
			"func or(n *int, d int) int { if n == nil { return d }; return *n }", "",
		},
		{finding.ZeroOverridden, "Send(Or(*o.Spec.Size, 3))", "func Or[T any](v ...T) T { return v[0] }", "spec.size"},
		{
			finding.ZeroOverridden, "Send(Or(*o.Spec.Name, o.Spec.Zones[0]))",
			"func Or[T any](v ...T) T { return v[0] }", "",
		},
		{finding.ZeroOverridden, "n := *o.Spec.Port; if n == 0 { n = 3 }; Use(n)", "", ""},
		{finding.ZeroOverridden, "n := 3; if o.Spec.Size != nil { n = *o.Spec.Size }; Use(n)", "", ""},
		{finding.ZeroOverridden, "if *o.Spec.Size == 0 { return }; Use(*o.Spec.Size)", "", ""},
		{
			finding.NilDeref, "a, b := o.Spec.Size, o.Spec.Port; if (a == nil) != (b == nil) { return }; " +
				"Send(a != nil && *a != *b)", "", "",
		},
		{finding.NilDeref, "if need(o.Spec.Size != nil) == nil { Use(*o.Spec.Size) }",
			`func need(ok bool) error { if !ok { return New("") }; return nil }`, ""},
		{finding.NilDeref, `if k := key(o.Spec.Tags); k != "" { o.Spec.Tags[k] = "" }`,
			`func key(m map[string]string) string { for k := range m { return k }; return "" }`, ""},
		{finding.NilDeref, "Use(*o.Spec.Size)", "func resetToDefault(o *Pool) { o.Spec.Size = new(int) }", "spec.size"},
		{
			finding.NilDeref, "setDefaults(o); Use(*o.Spec.Size)",
			"func setDefaults(o *Pool) { o.Spec.Size = new(int) }", "",
		},
		{finding.NilDeref, "Use(*o.Spec.Size)", "func (o *Pool) Default() { o.Spec.Size = new(int) }", ""},
		{finding.NilDeref, "For(o); r := &R{o}; if r.o.Spec.Size != nil { size(r.o) }", `func For(any)
			type R struct{ o *Pool }; func size(o *Pool) int { return *o.Spec.Size }
			func (r *R) Unused() int { return size(r.o) }`, ""},
		{
			finding.NilDeref, "",
			"type R struct{ pool func() *Pool }; func (r *R) G() int { return *r.pool().Spec.Size }", "spec.size",
		},
	} {
		var got []string
		for _, p := range checker(t, testmod.Pool(api)+rest+"func F(o *Pool) { "+c.body+" }\n"+c.more).Problems {
			if p.Rule == c.rule {
				got = append(got, p.Path)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s in %s: got %q, want %q", c.rule, c.body, got, c.want)
		}
	}
}

func TestAppends(t *testing.T) {
	const api = `
		Paths []string ~json:"paths,omitzero"~
		Hosts []string ~json:"hosts,omitzero"~
		Rule  *Rule    ~json:"rule,omitempty"~`
	const accessors = `
		type Rule struct { Ports []int ~json:"ports,omitzero"~ }
		func Concat[T any](...[]T) []T { return nil }
		func (x *Spec) GetPaths() []string { if x == nil || x.Paths == nil { return []string{"/"} }; return x.Paths }
		func (x *Spec) HasPaths() bool { return x != nil && x.Paths != nil }
		func (x *Spec) SetPaths(v []string) { x.Paths = v }
		func (x *Spec) GetHosts() []string { if x == nil || x.Hosts == nil { return []string{} }; return x.Hosts }
		func (x *Spec) SetHosts(v []string) { x.Hosts = v }
		func (x *Spec) GetRule() *Rule { if x == nil { return nil }; return x.Rule }
		func (x *Spec) EnsureRule() *Rule { if x.Rule == nil { x.Rule = &Rule{} }; return x.Rule }
		func (x *Rule) GetPorts() []int { if x == nil || x.Ports == nil { return []int{80} }; return x.Ports }
		func (x *Rule) SetPorts(v []int) { x.Ports = v }
		func (x *Rule) AppendPorts(v ...int) { x.Ports = append(x.Ports, v...) }
		func (x *Rule) AppendText(b []byte) []byte { return b }
		`
	const paths = "append-to-default paths"
	for _, c := range []struct{ body, want string }{
		{`x.SetPaths(append(x.GetPaths(), "a"))`, paths},
		{`x.Paths = append(x.GetPaths(), "a")`, paths},
		{`x.SetPaths(append([]string{"a"}, x.GetPaths()...))`, paths},
		{`x.SetPaths(Concat(x.GetPaths(), y.Hosts))`, paths},
		{`l := x.GetPaths(); for _, h := range y.Hosts { l = append(l, h) }; x.SetPaths(l)`, paths},
		{`x.EnsureRule().SetPorts(append(x.GetRule().GetPorts(), 1))`, "append-to-default ports"},
		{`x.SetPaths(x.GetPaths())`, ""},
		{`x.SetPaths(append([]string(nil), x.GetPaths()...))`, ""},
		{`x.SetPaths(append(x.Paths, "a"))`, ""},
		{`x.SetPaths(append(y.GetPaths(), "a"))`, ""},
		{`x.SetHosts(append(x.GetPaths(), "a"))`, ""},
		{`x.SetHosts(append(x.GetHosts(), "a"))`, ""},
		{`if x.HasPaths() { x.SetPaths(append(x.GetPaths(), "a")) }`, ""},
		{`x.EnsureRule().AppendPorts(1)`, ""},
		{`x.GetRule().AppendPorts(1)`, "write-through-getter rule.ports"},
		{`x.GetRule().AppendText(nil)`, ""},
	} {
		var got []string
		for _, p := range checker(t, testmod.Pool(api)+accessors+"func F(x, y *Spec) { "+c.body+" }").Problems {
			if p.Rule == finding.AppendToDefault || p.Rule == finding.WriteThroughGetter {
				got = append(got, p.Rule.Name+" "+p.Path)
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", c.body, got, c.want)
		}
	}
}
