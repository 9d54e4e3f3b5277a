package effect

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

func TestAFaultIsShownOnceAndHidesNoOther(t *testing.T) {
	in := func(rule *finding.Rule, path, children string) *fault {
		f := &fault{Finding: finding.Finding{Rule: rule, Path: path}}
		for child := range strings.FieldsSeq(children) {
			f.keys = append(f.keys, leaves.Key{Child: child, Path: "spec"})
		}
		return f
	}
	stuck, stays := finding.NotUpdated, finding.NotUndone
	for name, c := range map[string]struct {
		faults []*fault
		shown  []int
	}{
		"stuck both ways":        {[]*fault{in(stuck, "a", "X"), in(stays, "a", "X")}, []int{0}},
		"another child stays":    {[]*fault{in(stuck, "a", "X"), in(stays, "a", "X Y")}, []int{0, 1}},
		"a member explains it":   {[]*fault{in(stays, "a", "X"), in(stays, "a.b", "X")}, []int{1}},
		"a member is part of it": {[]*fault{in(stays, "a", "X Y"), in(stays, "a.b", "X")}, []int{0}},
		"a member has its own":   {[]*fault{in(stays, "a", "X Y"), in(stays, "a.b", "X Z")}, []int{0, 1}},
		"two fields, one child":  {[]*fault{in(stays, "a", "X"), in(stays, "ab", "X")}, []int{0, 1}},
	} {
		var shown []int
		for _, f := range (&results{faults: c.faults}).report().Findings {
			shown = append(shown,
				slices.IndexFunc(c.faults, func(g *fault) bool { return g.Rule == f.Rule && g.Path == f.Path }))
		}
		if !slices.Equal(shown, c.shown) {
			t.Errorf("%s: it shows %v, want %v", name, shown, c.shown)
		}
	}
}

func TestAnItemThatStaysIsNamedOnce(t *testing.T) {
	key := func(path string) leaves.Key { return leaves.Key{Child: "Pod a", Path: path} }
	want := leaves.Leaves{key(""): {}, key("containers[name=a].image"): {}}
	got := maps.Clone(want)
	got[key("containers[name=a].env[name=B].name")], got[key("containers[name=a].env[name=B].value")] =
		leaves.Leaf{}, leaves.Leaf{Text: "private"}
	text := describe(leaves.Diff(got, want), got, want)
	if text != "after the update, Pod a keeps containers[name=a].env[name=B]" {
		t.Error(text)
	}
}
