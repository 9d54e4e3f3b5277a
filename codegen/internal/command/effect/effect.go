// Package effect tells which fields of a spec do not reach an operator's children,
// or cannot be taken back. Its check: A followed by B must equal B alone.
//
// Package plan lists the changes, lab runs them, and leaves makes the results
// comparable. Here each change is screened quickly, and each suspect is then
// reproduced with care.
package effect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/lab"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/leaves"
	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/plan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
)

// Options say what to try.
type Options struct {
	CRDs, Samples []string // paths
	Only          []string // fields
	Command, Env  []string
	Width         int
}

// Run tries the operator. If it cannot finish, it returns what it has found beside the error.
func Run(ctx context.Context, opts Options, line *progress.Line) (*finding.Report, error) {
	started := time.Now()
	in, err := read(opts)
	if err != nil {
		return nil, err
	}
	l := &lab.Lab{Options: lab.Options{CRDs: in.installable(), Command: opts.Command, Env: opts.Env, Width: opts.Width}}
	defer l.Close()
	results := &results{}
	err = in.explain(try(ctx, l, in, results, line))
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if len(results.fields) == 0 {
		return nil, err
	}
	report := results.report()
	report.Summary = append(report.Summary, fmt.Sprintf("%s and %s of the operator took %s.",
		finding.Count(l.Trials, "trial"), finding.Count(l.Requests(), "request"),
		time.Since(started).Round(time.Second)))
	return report, err
}

func try(ctx context.Context, l *lab.Lab, in *input, results *results, line *progress.Line) error {
	line.Stepf("starting the API server")
	if err := l.Start(ctx); err != nil {
		return err
	}
	line.Stepf("starting the operator")
	if err := l.StartOperator(ctx); err != nil {
		return err
	}
	var watched []*lab.Subject
	for _, subjects := range in.byFile { // each file is there for one of its kinds at least
		found, err := l.Watched(ctx, subjects)
		if err != nil {
			return err
		}
		watched = append(watched, found...)
	}
	for _, s := range in.samples {
		if !slices.Contains(watched, s.Subject) {
			results.unwatched = append(results.unwatched, s.Object.GetKind()+" "+s.Object.GetName())
			continue
		}
		line.Stepf("creating the sample %s", s.Object.GetName())
		e := &examination{
			lab: l, sample: s, results: results, line: line,
			names: leaves.Names{}, noise: leaves.Noise{}, bases: map[string]*lab.State{},
		}
		if err := e.run(ctx); err != nil {
			return s.fault(err)
		}
	}
	return nil
}

// An examination is that of one sample.
type examination struct {
	*sample
	lab     *lab.Lab
	results *results
	line    *progress.Line

	usual *lab.State            // what the sample gives
	bases map[string]*lab.State // what each spec gives that a change starts from; nil if it gives nothing
	names leaves.Names
	noise leaves.Noise
}

func (e *examination) run(ctx context.Context) (err error) {
	if e.usual, err = e.lab.Calibrate(ctx, e.Subject); err != nil {
		return err
	}
	e.results.add(e.sample)
	e.judgeSample()
	var suspects []suspect
	for rest := e.fields; len(rest) > 0; {
		e.line.Stepf("%s: field %d of %d, %s", e.Object.GetKind(), len(e.fields)-len(rest)+1, len(e.fields),
			rest[0].Path)
		var batch []plan.Field
		for size := 0; len(rest) > 0 && (size == 0 || size+len(rest[0].Changes) <= e.lab.Width); rest = rest[1:] {
			batch, size = append(batch, rest[0]), size+len(rest[0].Changes)
		}
		found, err := e.screen(ctx, batch)
		if err != nil {
			return err
		}
		// Patience costs the same for a full batch as for one.
		if suspects = append(suspects, found...); len(suspects)*trialsPerSuspect >= e.lab.Width || len(rest) == 0 {
			e.line.Stepf("%s: reproducing %s", e.Object.GetKind(), finding.Count(len(suspects), "suspect"))
			if err := e.reproduce(ctx, suspects); err != nil {
				return err
			}
			suspects = nil
		}
	}
	return nil
}
