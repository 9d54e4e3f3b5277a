package effect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Each suspect goes forth and back, twice each. Only what both runs agree on counts.
const trialsPerSuspect = 4

// reproduce reports the suspects whose fault shows again in fresh trials, with time to spare.
func (e *examination) reproduce(ctx context.Context, suspects []suspect) error {
	var scripts []lab.Script
	for _, s := range suspects {
		forth, back := lab.Script{s.From, s.To}, lab.Script{s.To, s.From}
		if s.zeroed != nil {
			scripts = append(scripts, lab.Script{s.From}, lab.Script{s.To}, lab.Script{s.zeroed}, lab.Script{s.zeroed})
		} else {
			scripts = append(scripts, forth, forth, back, back)
		}
	}
	outcomes, err := e.lab.Run(ctx, e.Subject, lab.Patient, scripts...)
	if err != nil {
		return err
	}
	for i, s := range suspects {
		at := i * trialsPerSuspect
		runs := outcomes[at : at+trialsPerSuspect]
		if s.zeroed != nil {
			e.judgeZero(ctx, s, runs)
			continue
		}
		// Creating the changed resource is the shorter witness, so it goes first.
		for _, way := range []int{2, 0} {
			if err := e.judgeConduct(ctx, s.field.Path, scripts[at+way], runs[way], runs[way+1]); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(runs, startsBadly) {
			continue
		}
		e.learnNoise(runs[0].States[0], runs[1].States[0])
		e.learnNoise(runs[2].States[0], runs[3].States[0])
		if !e.declines(s.Change, runs[0].States[0], runs[2].States[0]) {
			e.judgeUpdate(s.field.Path, scripts[at], takesAway(s.Was, s.Value), runs[:2], runs[2:])
			e.judgeUpdate(s.field.Path, scripts[at+2], takesAway(s.Value, s.Was), runs[2:], runs[:2])
		}
	}
	return nil
}

// judgeConduct looks for what is wrong whatever the children are: a crash, a loop, a lost value.
func (e *examination) judgeConduct(ctx context.Context, path server.Path, script lab.Script, a, b lab.Outcome) error {
	if a.Crashed && b.Crashed {
		e.results.of(e.sample, path).raise(effective, "")
		e.report(finding.Crashed, path, nil, "the operator exits or panics on this legal object",
			script[:len(a.States)+1]...)
	}
	for step := range min(len(a.States), len(b.States)) {
		x, y := a.States[step], b.States[step]
		for _, lost := range e.newLosses(x) {
			if slices.ContainsFunc(e.newLosses(y), func(p server.Path) bool { return slices.Equal(p, lost) }) {
				e.reportLoss(lost, script[:step+1]...)
			}
		}
		if len(x.Restless) == 0 || len(y.Restless) == 0 || e.results.has(e.sample, finding.NeverSettles, path) {
			continue
		}
		// Two trials may have fought over one child.
		alone, err := e.lab.Run(ctx, e.Subject, lab.Patient, script[:step+1])
		if err != nil {
			return err
		}
		if states := alone[0].States; len(states) > step && len(states[step].Restless) > 0 {
			e.reportRestless(path, states[step], script[:step+1]...)
		}
	}
	return nil
}

// judgeUpdate compares two runs of A, then B, with two that began with B.
func (e *examination) judgeUpdate(path server.Path, script lab.Script, removal bool, updated, created []lab.Outcome) {
	if len(updated[0].States) < 2 || len(updated[1].States) < 2 {
		return // the CRD makes the field immutable, or the operator crashed
	}
	pair := func(runs []lab.Outcome, step int) [2]leaves.Leaves {
		return [2]leaves.Leaves{e.leaves(runs[0].States[step]), e.leaves(runs[1].States[step])}
	}
	before, got, want := pair(updated, 0), pair(updated, 1), pair(created, 0)
	var wrong, claims []leaves.Key
	for _, k := range e.noise.Diff(before[0], want[0]) {
		agree := leaves.Same(before[0], before[1], k) && leaves.Same(want[0], want[1], k)
		_, wanted := want[0][k]
		_, stays := got[0][k]
		// What stays may be random, as a password is, but both runs must be wrong.
		differs := !leaves.Same(got[0], want[0], k) && !leaves.Same(got[1], want[0], k) &&
			(leaves.Same(got[0], got[1], k) || stays && !wanted)
		if k.Child == leaves.Status || !agree || !differs {
			continue
		}
		if strings.HasPrefix(k.Child, "PersistentVolumeClaim ") && !isThere(want[0], k.Child) {
			claims = append(claims, k)
		} else {
			wrong = append(wrong, k)
		}
	}
	if len(wrong) == 0 {
		if len(claims) > 0 {
			e.report(finding.NotUndone, path, claims, describe(claims, got[0], want[0])+
				", which is usual for a volume claim", script...).Minor = true
		}
		return
	}
	rule, moral := finding.NotUpdated, "the value counts only at creation"
	if removal || !slices.ContainsFunc(wrong, func(k leaves.Key) bool { return isThere(want[0], k.Child) }) {
		rule, moral = finding.NotUndone, "the value cannot be taken back"
	}
	if refused := updated[0].States[1].Refused; len(refused) > 0 {
		moral = "the server refuses to update " + refused[0].Child + "; if it is immutable, let the CRD say so"
	}
	e.report(rule, path, wrong, describe(wrong, got[0], want[0])+": "+moral, script...)
}

func isThere(l leaves.Leaves, child string) bool {
	_, ok := l[leaves.Key{Child: child}]
	return ok
}

// describe says how the children differ from those of a new resource. It shows no values.
func describe(keys []leaves.Key, got, want leaves.Leaves) string {
	var faults []string
	for _, k := range keys {
		_, has := got[k]
		_, wanted := want[k]
		fault := fmt.Sprintf("%s has another %s", k.Child, k.Path)
		switch {
		case !isThere(want, k.Child):
			fault = k.Child + " stays"
		case !isThere(got, k.Child):
			fault = k.Child + " is missing"
		case !wanted:
			fault = fmt.Sprintf("%s keeps %s", k.Child, wholeItem(k, want))
		case !has:
			fault = fmt.Sprintf("%s lacks %s", k.Child, wholeItem(k, got))
		}
		if !slices.Contains(faults, fault) {
			faults = append(faults, fault)
		}
	}
	return "after the update, " + finding.Some(faults, 2)
}

// wholeItem cuts a key's path at the first list item of which the other children have nothing.
func wholeItem(k leaves.Key, other leaves.Leaves) string {
	known := slices.Collect(maps.Keys(other))
	for i, r := range k.Path {
		within := func(o leaves.Key) bool { return o.Child == k.Child && strings.HasPrefix(o.Path, k.Path[:i+1]) }
		if r == ']' && !slices.ContainsFunc(known, within) {
			return k.Path[:i+1]
		}
	}
	return k.Path
}
