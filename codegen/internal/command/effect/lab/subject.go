package lab

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A Subject is the resource whose spec is varied, and how the operator treats it.
type Subject struct {
	Object     *unstructured.Unstructured
	Beside     []*unstructured.Unstructured
	Resource   schema.GroupResource
	Namespaced bool
	Schema     *server.Schema

	namespace    string // if the operator watches no other
	keepsName    bool
	serial       bool          // two trials would share a child
	quiet        time.Duration // a silence longer than any pause in the operator's work
	usualChanges int           // the most that one object changes under the sample
}

// With returns the resource with another spec, or with none.
func (s *Subject) With(spec server.Value) *unstructured.Unstructured {
	obj := s.Object.DeepCopy()
	if obj.Object["spec"] = spec; spec == nil {
		delete(obj.Object, "spec")
	}
	return obj
}

// A SampleError says that the server refuses an object of a sample.
type SampleError struct {
	Object string
	Cause  error
}

func (e *SampleError) Error() string { return e.Object + ": " + e.Cause.Error() }

// startTimeout is how long the operator may take to look at its kinds, and then to act on one.
const startTimeout = time.Minute

// Watched waits until the operator looks at one of the subjects, and returns those that it looks at.
func (l *Lab) Watched(ctx context.Context, subjects []*Subject) ([]*Subject, error) {
	var watched []*Subject
	err := l.wait(ctx, startTimeout, func(j *journal) bool {
		watched = slices.DeleteFunc(slices.Clone(subjects),
			func(s *Subject) bool { return j.watched[s.Resource] == nil })
		return len(watched) == len(subjects) || len(watched) > 0 && j.isSilent(minPatience)
	})
	switch {
	case errors.Is(err, errCrashed):
		return nil, l.operatorError("the operator exits at once; run it with its webhooks off, " +
			"and give it what it needs by --env and --crd")
	case errors.Is(err, errTimeout) && len(watched) == 0:
		return nil, l.operatorError("the operator never lists or watches %s; it must take its cluster from KUBECONFIG",
			subjects[0].Resource)
	case errors.Is(err, errTimeout):
		return watched, nil
	}
	return watched, err
}

// Calibrate creates the sample alone, to learn how the operator's trials can be told
// apart and how long it pauses.
func (l *Lab) Calibrate(ctx context.Context, s *Subject) (*State, error) {
	l.journal.mu.Lock()
	if namespaces := l.journal.watched[s.Resource]; s.Namespaced && !namespaces[""] {
		s.namespace = slices.Min(slices.Collect(maps.Keys(namespaces)))
	}
	l.journal.mu.Unlock()
	renamed := s.Object.DeepCopy()
	renamed.SetName(renamed.GetName() + "-" + tokenOf(0))
	goesByName := func(o *unstructured.Unstructured) bool {
		return strings.Contains(o.GetName(), s.Object.GetName()) ||
			strings.Contains(server.JSON(o.Object["spec"]), server.JSON(s.Object.GetName()))
	}
	s.keepsName = !s.Schema.Allows(renamed.Object) || slices.ContainsFunc(s.Beside, goesByName)

	s.serial = true
	t, err := l.create(ctx, s, s.Object.Object["spec"])
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return nil, &SampleError{s.Object.GetKind() + " " + s.Object.GetName(), err}
	} else if err != nil {
		return nil, err
	}
	// The first answer also waits for caches and leader election.
	l.journal.mu.Lock()
	t.lastEvent = time.Time{}
	l.journal.mu.Unlock()
	started := time.Now()
	err = l.wait(ctx, startTimeout, func(*journal) bool { return t.answered || t.panicked })
	if err == nil {
		first := time.Since(started)
		err = l.wait(ctx, 0, func(j *journal) bool {
			return j.pending == 0 && time.Since(started) > first+minPatience &&
				time.Since(j.lastChange) > max(minPatience, 3*t.longestGap, min(2*first, startTimeout/4))
		})
		s.quiet = min(first, minPatience)
	}
	l.journal.mu.Lock()
	panicked := t.panicked
	s.quiet, s.usualChanges = max(minQuiet, s.quiet, t.longestGap*3/2), t.mostChanges
	s.serial = s.keepsName && (s.namespace != "" || !s.Namespaced)
	for r, generated := range t.written {
		s.serial = s.serial || !generated && !strings.Contains(r.namespace+r.name, t.token)
	}
	maps.Copy(l.journal.restless, t.restless)
	l.journal.mu.Unlock()
	switch {
	case errors.Is(err, errCrashed) || panicked:
		return nil, l.operatorError("the operator crashes on the sample %s; give it one that works", s.Object.GetName())
	case err != nil && !errors.Is(err, errTimeout):
		return nil, err
	}
	state, err := l.observe(ctx, s, t)
	if err != nil {
		return nil, err
	}
	if len(state.Refused) > 0 { // every field that leads there would seem to have no effect
		return nil, l.operatorError("under the sample %s, the server refuses %s; give it one that works, "+
			"with what the operator's webhooks would fill in", s.Object.GetName(), state.Refused[0])
	}
	if len(state.Children) == 0 {
		return nil, l.operatorError("the operator makes no child of the sample %s; put what it waits for, "+
			"such as a Secret, into the sample's file, and give the CRDs of its children too", s.Object.GetName())
	}
	return state, l.remove(ctx, t)
}
