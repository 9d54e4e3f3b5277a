package lab

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A Script is the specs that one resource gets, in order.
type Script []server.Value

// An Outcome has a state for each spec of a script. It has fewer if the server
// refused the next one, or if that crashed the operator.
type Outcome struct {
	States  []*State
	Crashed bool
}

// A Pace says how sure a run must be that the operator has finished.
type Pace bool

const (
	Quick   Pace = false // enough to find suspects
	Patient Pace = true  // enough to accuse
)

// The shortest silences after which the operator counts as finished.
const (
	minQuiet    = 150 * time.Millisecond
	minPatience = 4 * time.Second
)

var (
	errCrashed = errors.New("the operator crashed")
	errTimeout = errors.New("the operator is silent")
)

// Run runs the scripts side by side. If the operator crashes, it is started again, and
// the scripts are halved until the one to blame has crashed it alone.
func (l *Lab) Run(ctx context.Context, s *Subject, pace Pace, scripts ...Script) ([]Outcome, error) {
	width := l.Width
	if s.serial {
		width = 1
	}
	var all []Outcome
	for batch := range slices.Chunk(scripts, width) {
		outcomes, err := l.runBatch(ctx, s, pace, batch)
		if errors.Is(err, errCrashed) && len(batch) > 1 {
			var second []Outcome
			if outcomes, err = l.Run(ctx, s, pace, batch[:len(batch)/2]...); err == nil {
				second, err = l.Run(ctx, s, pace, batch[len(batch)/2:]...)
			}
			outcomes = append(outcomes, second...)
		} else if errors.Is(err, errCrashed) {
			outcomes[0].Crashed, err = true, nil
		}
		if err != nil {
			return nil, err
		}
		for i, o := range outcomes {
			if !s.serial && o.lostItsPort() && server.Equal(batch[i][0], s.Object.Object["spec"]) {
				s.serial = true
				return l.Run(ctx, s, pace, scripts...)
			}
		}
		all = append(all, outcomes...)
	}
	return all, nil
}

// lostItsPort reports whether the first spec asks for a port or an address that another trial has.
func (o Outcome) lostItsPort() bool {
	return len(o.States) > 0 && slices.ContainsFunc(o.States[0].Refused, func(r Refusal) bool { return r.Taken })
}

// runBatch takes all scripts through their first spec, then their second, and so on.
func (l *Lab) runBatch(ctx context.Context, s *Subject, pace Pace, scripts []Script) ([]Outcome, error) {
	b := batch{Lab: l, Subject: s, quiet: s.quiet}
	if pace == Patient {
		b.quiet = max(minPatience, 3*s.quiet)
	} else if s.serial {
		b.quiet *= 2
	}
	outcomes := make([]Outcome, len(scripts))
	err := b.run(ctx, scripts, outcomes)
	if err != nil && !errors.Is(err, errCrashed) {
		return nil, err
	}
	if err != nil {
		l.operator.stop()
	}
	if failed := each(ctx, b.trials, func(_ int, t *trial) error { return l.remove(ctx, t) }); failed != nil {
		return nil, failed
	}
	if err != nil {
		if failed := l.restart(ctx, s); failed != nil {
			return nil, failed
		}
	}
	return outcomes, err
}

func (l *Lab) restart(ctx context.Context, s *Subject) error {
	l.journal.mu.Lock()
	delete(l.journal.watched, s.Resource)
	l.journal.mu.Unlock()
	if err := l.StartOperator(ctx); err != nil {
		return err
	}
	_, err := l.Watched(ctx, []*Subject{s})
	return err
}

type batch struct {
	*Lab
	*Subject
	quiet  time.Duration
	trials []*trial // one for each script, and then the markers
}

func (b *batch) run(ctx context.Context, scripts []Script, outcomes []Outcome) error {
	for step := 0; ; step++ {
		moved := make([]bool, len(scripts))
		for i, script := range scripts {
			var err error
			switch {
			case step >= len(script) || len(outcomes[i].States) < step || outcomes[i].Crashed:
				continue
			case step == 0:
				var t *trial
				t, err = b.create(ctx, b.Subject, script[0])
				b.trials = append(b.trials, t)
			default:
				err = b.update(ctx, b.trials[i], script[step])
			}
			if moved[i] = err == nil; err != nil && !apierrors.IsInvalid(err) && !apierrors.IsNotFound(err) {
				return err
			}
		}
		if !slices.Contains(moved, true) {
			return nil
		}
		if err := b.settle(ctx, step == 0); err != nil {
			return err
		}
		err := each(ctx, b.trials[:len(scripts)], func(i int, t *trial) error {
			b.journal.mu.Lock()
			outcomes[i].Crashed = t.panicked
			b.journal.mu.Unlock()
			if !moved[i] || outcomes[i].Crashed {
				return nil
			}
			state, err := b.observe(ctx, b.Subject, t)
			outcomes[i].States = append(outcomes[i].States, state)
			return err
		})
		if err != nil {
			return err
		}
	}
}

// settle waits until the operator has finished with all trials.
//
// Silence alone proves little: an operator reads from its cache, and may be slow or
// held back. So a marker, one more copy of the sample, joins the end of its queue.
// Once the operator acts on that, it has seen all that came before.
func (b *batch) settle(ctx context.Context, created bool) error {
	for {
		trials := b.trials
		changes := func() (n int) {
			for _, t := range trials {
				for _, count := range t.changes {
					n += count
				}
			}
			return n
		}
		b.journal.mu.Lock()
		before := changes()
		b.journal.mu.Unlock()
		if err := b.awaitTurn(ctx, created); err != nil {
			return err
		}
		// An operator that polls is never silent. It has finished once a whole turn changes nothing.
		var finished bool
		started := time.Now()
		err := b.wait(ctx, 0, func(j *journal) bool {
			silent := j.isSilent(b.quiet)
			finished = silent || changes() == before
			return time.Since(started) > b.quiet && (silent || time.Since(j.lastChange) > b.quiet+time.Second)
		})
		if err != nil || finished {
			return err
		}
	}
}

func (b *batch) awaitTurn(ctx context.Context, created bool) error {
	if b.serial { // a marker would take the trial's children
		if t := b.trials[0]; created {
			err := b.wait(ctx, max(minPatience, 3*b.quiet), func(*journal) bool { return t.answered })
			if !errors.Is(err, errTimeout) {
				return err
			}
		}
		return nil
	}
	marker, err := b.create(ctx, b.Subject, b.Object.Object["spec"])
	if b.trials = append(b.trials, marker); err != nil {
		return err
	}
	err = b.wait(ctx, startTimeout+time.Duration(len(b.trials))*b.quiet, func(*journal) bool { return marker.answered })
	if errors.Is(err, errTimeout) {
		return b.operatorError("the operator has stopped acting; if a value makes it wait for something, " +
			"leave that field out with --only")
	}
	return err
}

// wait returns once done holds, which it calls with the journal locked. Unless patience
// is 0, it gives up after the operator has changed nothing for that long.
func (l *Lab) wait(ctx context.Context, patience time.Duration, done func(*journal) bool) error {
	tick, started := time.NewTicker(10*time.Millisecond), time.Now()
	defer tick.Stop()
	for {
		j := l.journal
		j.mu.Lock()
		finished, panicked, idle := done(j), j.panicked, min(time.Since(started), time.Since(j.lastChange))
		j.mu.Unlock()
		switch {
		case panicked || l.operator.hasExited():
			return errCrashed
		case finished:
			return nil
		case patience > 0 && idle > patience:
			return errTimeout
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
		}
	}
}

func each(ctx context.Context, trials []*trial, f func(int, *trial) error) error {
	group, _ := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, t := range trials {
		group.Go(func() error { return f(i, t) })
	}
	return group.Wait()
}
