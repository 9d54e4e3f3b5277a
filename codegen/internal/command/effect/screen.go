package effect

import (
	"context"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/plan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A suspect is a change that looked wrong in a quick trial.
type suspect struct {
	field plan.Field
	plan.Change
	// For a number whose 0 looked unset, Change leads from unset to another value, and this is the spec with 0.
	zeroed server.Value
}

// screen gives each change one trial: the resource is created with the change, loses it,
// and gets it again. Changes are never combined, since an operator that compares only
// some fields may write them all, and then one change would cover for another.
func (e *examination) screen(ctx context.Context, fields []plan.Field) (suspects []suspect, err error) {
	if err := e.learnBases(ctx, fields); err != nil {
		return nil, err
	}
	var scripts []lab.Script
	for _, f := range fields {
		for _, c := range f.Changes {
			if e.bases[server.JSON(c.From)] != nil {
				scripts = append(scripts, lab.Script{c.To, c.From, c.To})
			}
		}
	}
	outcomes, err := e.lab.Run(ctx, e.Subject, lab.Quick, scripts...)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		verdict, created := e.results.of(e.sample, f.Path), map[string]*lab.State{}
		verdict.raise(untried, f.Untried)
		for _, c := range f.Changes {
			base := e.bases[server.JSON(c.From)]
			if base == nil {
				verdict.raise(untried, badParent)
				continue
			}
			o := outcomes[0]
			if outcomes = outcomes[1:]; len(o.States) > 0 && e.weigh(f, c, base, o.States[0]) {
				created[server.JSON(c.From)], created[server.JSON(c.To)] = base, o.States[0]
			}
			if e.looksWrong(c, base, o) {
				suspects = append(suspects, suspect{field: f, Change: c})
			}
		}
		if s, ok := zeroSuspect(f); ok && len(e.replacedZeros(s, func(spec server.Value) *lab.State {
			return created[server.JSON(spec)]
		})) > 0 {
			suspects = append(suspects, s)
		}
	}
	return suspects, nil
}

// learnBases creates each spec that a change starts from twice, to see what varies anyway.
func (e *examination) learnBases(ctx context.Context, fields []plan.Field) error {
	var scripts []lab.Script
	for _, f := range fields {
		for _, c := range f.Changes {
			if _, known := e.bases[server.JSON(c.From)]; !known {
				e.bases[server.JSON(c.From)] = nil
				scripts = append(scripts, lab.Script{c.From}, lab.Script{c.From})
			}
		}
	}
	outcomes, err := e.lab.Run(ctx, e.Subject, lab.Quick, scripts...)
	for i := 0; i < len(outcomes); i += 2 {
		if a, b := outcomes[i].States, outcomes[i+1].States; len(a) > 0 && len(b) > 0 && isSound(a[0]) {
			if e.learnNoise(a[0], b[0]); !e.givesUp(e.usual, a[0]) {
				e.bases[server.JSON(scripts[i][0])] = a[0]
			}
		}
	}
	return err
}

func (e *examination) learnNoise(a, b *lab.State) {
	e.names.Learn(a.Children, b.Children)
	e.noise.Learn(e.leaves(a), e.leaves(b))
}

func (e *examination) leaves(s *lab.State) leaves.Leaves {
	return leaves.Of(s.Children, s.Status, s.Declared, e.names)
}

// isSound reports whether the operator could carry a spec out, so that its children mean something.
func isSound(s *lab.State) bool { return len(s.Children) > 0 && len(s.Refused) == 0 }

func startsBadly(o lab.Outcome) bool { return len(o.States) == 0 || !isSound(o.States[0]) }

// exchange reports whether the children of one spec lack one that those of another have, and whether they have a new one.
func (e *examination) exchange(from, to *lab.State) (loses, gains bool) {
	had, has := e.leaves(from), e.leaves(to)
	for _, k := range leaves.Diff(had, has) {
		if k.Path == "" && k.Child != leaves.Status {
			loses, gains = loses || !isThere(has, k.Child), gains || !isThere(had, k.Child)
		}
	}
	return loses, gains
}

// givesUp reports whether the operator stopped short of what it makes for another spec: with an error, or before any
// workload. A missing Secret does that, and then it rightly leaves an existing resource's children alone.
func (e *examination) givesUp(other, s *lab.State) bool {
	loses, _ := e.exchange(other, s)
	return loses && (s.Complained || other.RunsPods && !s.RunsPods)
}

// declines reports whether the operator gave up because of a change's value.
func (e *examination) declines(c plan.Change, base, changed *lab.State) bool {
	loses, gains := e.exchange(base, changed)
	if c.Switches {
		return len(changed.Children) == 0 || loses && changed.Complained
	}
	// Nobody switches a child off by naming something.
	return len(changed.Children) == 0 || e.givesUp(base, changed) || loses && !gains && !takesAway(c.Was, c.Value)
}

// weigh enters whether a change took effect, and reports whether the operator carried it out.
func (e *examination) weigh(f plan.Field, c plan.Change, base, changed *lab.State) bool {
	verdict := e.results.of(e.sample, f.Path)
	switch {
	case len(changed.Refused) > 0:
		verdict.raise(untried, childRefused)
		if refusal := changed.Refused[0]; !refusal.Taken {
			e.report(finding.ChildRefused, f.Path, nil,
				"the server refuses "+refusal.String()+"; let the CRD refuse such a value", c.To)
		}
	case e.declines(c, base, changed):
		if _, isSwitch := c.Value.(bool); isSwitch {
			verdict.raise(effective, "")
		}
		verdict.raise(untried, declined)
	case len(e.noise.Diff(e.leaves(base), e.leaves(changed))) > 0:
		verdict.raise(effective, "")
		return true
	default:
		if verdict.raise(ineffective, ""); verdict.witness == nil {
			verdict.witness = []server.Value{c.From, c.To}
		}
		return true
	}
	return false
}

func (e *examination) looksWrong(c plan.Change, base *lab.State, o lab.Outcome) bool {
	if o.Crashed {
		return true
	}
	for _, s := range o.States {
		if len(s.Restless) > 0 || s.Busy && !e.usual.Busy && isSound(s) || len(e.newLosses(s)) > 0 {
			return true
		}
	}
	if startsBadly(o) || e.declines(c, base, o.States[0]) {
		return false
	}
	from, to := e.leaves(base), e.leaves(o.States[0])
	keys := slices.DeleteFunc(e.noise.Diff(from, to), func(k leaves.Key) bool { return k.Child == leaves.Status })
	if len(o.States) == 1 { // the field cannot go back, but perhaps forth
		stored := e.Schema.Stored(e.With(c.From).Object)
		return len(keys) > 0 && len(e.Schema.Update(stored, e.With(c.To).Object).Errors) == 0
	}
	for i, s := range o.States[1:] {
		want, got := []leaves.Leaves{from, to}[i], e.leaves(s)
		if slices.ContainsFunc(keys, func(k leaves.Key) bool { return !leaves.Same(want, got, k) }) {
			return true
		}
	}
	return false
}

// takesAway reports whether a field goes from was to less.
func takesAway(was, value server.Value) bool {
	switch value := value.(type) {
	case []any:
		old, _ := was.([]any)
		return len(value) < len(old)
	case map[string]any:
		old, _ := was.(map[string]any)
		return len(value) < len(old)
	}
	return value == nil || was != nil && (value == false || value == "" || value == int64(0))
}
