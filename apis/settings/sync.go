package settings

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Replica is a running process whose settings can be read and changed.
type Replica interface {
	// Name identifies it in a report.
	Name() string
	// Read returns the values of those keys that the replica knows.
	Read(ctx context.Context, keys []string) (map[string]Value, error)
	// Write sets the values. If the replica refuses some and takes the others,
	// the error is a *[RejectedError].
	Write(ctx context.Context, values map[string]string) error
}

// A RejectedError lists the keys that a replica refused to set.
type RejectedError struct{ Keys []string }

// Error lists the keys.
func (e *RejectedError) Error() string { return "rejected " + strings.Join(e.Keys, ", ") }

// syncTimeout applies to a context without a deadline.
const syncTimeout = 30 * time.Second

// Sync makes every replica hold the wanted values. It reads them, writes those
// that differ and reads again, on all replicas at once; one that fails, hangs or
// panics stops no other. It keeps no state, so call it on every reconcile, and
// again after a while to catch replicas that restarted.
//
// It returns when all are done or ctx is, and after 30 seconds if ctx has no deadline.
func Sync(ctx context.Context, want map[string]string, replicas ...Replica) Report {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, syncTimeout)
		defer cancel()
	}
	keys := slices.Sorted(maps.Keys(want))
	report := Report{Results: make([]Result, len(keys)*len(replicas))}
	if len(keys) == 0 {
		return report
	}
	var wg sync.WaitGroup
	for i, replica := range replicas {
		results := report.Results[i*len(keys) : (i+1)*len(keys)]
		name := fmt.Sprintf("replica %d", i)
		if replica != nil {
			name = replica.Name()
		}
		for j, key := range keys {
			results[j] = Result{Replica: name, Key: key, Want: want[key]}
		}
		wg.Add(1)
		go func() {
			defer wg.Done()
			syncOne(ctx, replica, results)
		}()
	}
	wg.Wait()
	return report
}

func syncOne(ctx context.Context, replica Replica, results []Result) {
	var keys []string
	for _, r := range results {
		keys = append(keys, r.Key)
	}
	read := func() (map[string]Value, error) {
		return call(ctx, "read", func() (map[string]Value, error) { return replica.Read(ctx, slices.Clone(keys)) })
	}

	held, readErr := read()
	differing := map[string]string{}
	for i := range results {
		if r := &results[i]; !r.observe(held, readErr) {
			differing[r.Key] = r.Want
		}
	}
	if readErr != nil || len(differing) == 0 {
		return
	}

	_, writeErr := call(ctx, "write", func() (struct{}, error) { return struct{}{}, replica.Write(ctx, differing) })
	rejected := map[string]bool{}
	if refusal := (*RejectedError)(nil); errors.As(writeErr, &refusal) {
		writeErr = nil
		for _, key := range refusal.Keys {
			rejected[key] = true
		}
	}

	// All keys are read again, as the replica may have restarted in between.
	held, readErr = read()
	for i := range results {
		r := &results[i]
		written := r.Outcome != Unchanged
		switch {
		case readErr != nil && !written:
		case r.observe(held, readErr):
			if written {
				r.Outcome = Applied
			}
		case rejected[r.Key]:
			r.Outcome, r.Err = Rejected, nil
		case written && writeErr != nil:
			r.Outcome, r.Err = Failed, writeErr
		}
	}
}

// observe records a reading, and reports whether it is the wanted value.
func (r *Result) observe(held map[string]Value, err error) bool {
	value, known := held[r.Key]
	r.Got, r.Err = value.Text, err
	switch {
	case err != nil:
		r.Outcome = Failed
	case known && value.Equal(r.Want):
		r.Outcome = Unchanged
	default:
		r.Outcome = Ignored
	}
	return r.Outcome == Unchanged
}

// call runs f, but does not wait for it once ctx is done.
func call[T any](ctx context.Context, action string, f func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	out := outcome{err: ctx.Err()}
	if out.err == nil {
		go func() {
			defer func() {
				if p := recover(); p != nil {
					done <- outcome{err: fmt.Errorf("panic: %v", p)}
				}
			}()
			value, err := f()
			done <- outcome{value, err}
		}()
		select {
		case out = <-done:
		case <-ctx.Done():
			out.err = ctx.Err()
		}
	}
	if out.err != nil {
		out.err = fmt.Errorf("%s: %w", action, out.err)
	}
	return out.value, out.err
}
