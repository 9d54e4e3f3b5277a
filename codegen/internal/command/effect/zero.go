package effect

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/plan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// zeroSuspect picks a number's specs from its changes: unset, another value, and 0.
func zeroSuspect(f plan.Field) (s suspect, ok bool) {
	s.field = f
	for _, c := range f.Changes {
		switch n, isNumber := c.Value.(int64); {
		case isNumber && n != 0:
			s.To, s.Value = c.To, n
		case isNumber:
			s.zeroed = c.To
		case c.Value == nil:
			s.From = c.To
		}
		// A value that only the CRD's default put there is as good as none.
		if (c.Was == nil || c.WasDefault) && s.From == nil {
			s.From = c.From
		}
		if c.Was == int64(0) {
			s.zeroed = c.From
		}
	}
	return s, s.From != nil && s.To != nil && s.zeroed != nil
}

var digits = regexp.MustCompile(`\d+`)

// replacedZeros returns the places that the number reaches, where 0 gives what unset gives and that is not 0.
func (e *examination) replacedZeros(s suspect, stateOf func(spec server.Value) *lab.State) []leaves.Key {
	states := []*lab.State{stateOf(s.From), stateOf(s.To), stateOf(s.zeroed)}
	if slices.Contains(states, nil) {
		return nil
	}
	unset, set, zero := e.leaves(states[0]), e.leaves(states[1]), e.leaves(states[2])
	number := server.JSON(s.Value)
	return slices.DeleteFunc(e.noise.Diff(unset, set), func(k leaves.Key) bool {
		withZero := digits.ReplaceAllStringFunc(set[k].Text, func(n string) string {
			return map[bool]string{true: "0", false: n}[n == number]
		})
		_, otherwise := zero[k]
		// A text that unset leaves out, such as a flag, may well mean the same as 0.
		_, isText := set[k].Value.(string)
		return k.Child == leaves.Status || withZero == set[k].Text || !leaves.Same(zero, unset, k) ||
			zero[k].Text == withZero || isText && !otherwise
	})
}

// judgeZero takes the runs of unset, of the other value, and two of 0.
func (e *examination) judgeZero(ctx context.Context, s suspect, runs []lab.Outcome) {
	if slices.ContainsFunc(runs, startsBadly) {
		return
	}
	e.learnNoise(runs[2].States[0], runs[3].States[0])
	states := map[string]*lab.State{
		server.JSON(s.From): runs[0].States[0], server.JSON(s.To): runs[1].States[0],
		server.JSON(s.zeroed): runs[2].States[0],
	}
	set := e.leaves(runs[1].States[0])
	for _, k := range e.replacedZeros(s, func(spec server.Value) *lab.State { return states[server.JSON(spec)] }) {
		if _, isText := set[k].Value.(string); isText || e.holdsZero(ctx, set[k]) {
			e.report(finding.ZeroReplaced, s.field.Path, []leaves.Key{k},
				fmt.Sprintf("the number reaches %s of %s, but 0 gives what unset gives; "+
					"tell the two apart, or give the field a minimum", k.Path, k.Child), s.zeroed)
			return
		}
	}
}

// holdsZero asks the server whether the child could have a 0 there.
func (e *examination) holdsZero(ctx context.Context, leaf leaves.Leaf) bool {
	child := leaf.Object.DeepCopy()
	parent, name := parentOf(child.Object, leaf.Steps)
	if parent == nil {
		return false
	}
	parent[name] = int64(0)
	if child = e.lab.DryRun(ctx, child); child == nil {
		return false
	}
	parent, _ = parentOf(child.Object, leaf.Steps)
	return parent[name] == int64(0)
}

func parentOf(v server.Value, steps []any) (parent map[string]any, name string) {
	for _, step := range steps {
		parent, _ = v.(map[string]any)
		name, _ = step.(string)
		items, _ := v.([]any)
		if i, isIndex := step.(int); isIndex && i < len(items) {
			v = items[i]
		} else {
			v = parent[name]
		}
	}
	return parent, name
}
