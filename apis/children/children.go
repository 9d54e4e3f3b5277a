// Package children makes the objects that a controller declares for a resource
// exist as declared, and takes away what it no longer declares.
//
// It is server-side apply, forced, of just what is declared. So others' fields stay,
// and a field that is no longer declared goes. While nothing has changed, it sends no write.
package children

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An Action is what became of a child.
type Action string

// The actions.
const (
	Created   Action = "Created"
	Updated   Action = "Updated"
	Unchanged Action = "Unchanged"
	Deleted   Action = "Deleted"
)

// A Result tells what became of one child.
type Result struct {
	// Object is the child as the server has it, or last had it. It has the Go type
	// that was declared, or is unstructured if that type cannot decode it.
	Object client.Object
	Action Action
	// Paths are what an update changed or removed, as in spec.ports[0].name.
	Paths []string
}

// String returns a line for a log or an event. It shows no value.
func (r Result) String() string {
	if r.Object == nil {
		return string(r.Action)
	}
	text := fmt.Sprint(r.Action, " ", r.Object.GetObjectKind().GroupVersionKind().Kind, " ", r.Object.GetName())
	if len(r.Paths) > 0 {
		text += fmt.Sprint(" ", r.Paths)
	}
	return text
}

// MarshalText returns [Result.String], so that a structured log shows no value either.
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// A Set writes children of some kinds. It remembers what it applied, so make one for
// a controller and keep it. It is safe for concurrent use.
type Set struct {
	client  client.Client
	manager string
	kinds   []kind
	err     error // what is wrong with the arguments of New

	scopes   sync.Map // schema.GroupVersionKind to whether it is namespaced
	records  records
	listings listings
}

// A kind is one whose undeclared children are deleted.
type kind struct {
	gvk     schema.GroupVersionKind
	example client.Object
}

// New returns a set for children of the given kinds, such as &appsv1.Deployment{}.
// Manager is the field manager, which must stay the same from release to release.
// Faulty arguments are an error of each later call.
func New(c client.Client, manager string, kinds ...client.Object) *Set {
	s := &Set{client: c, manager: manager}
	if c == nil || manager == "" || len(keeperOf(manager)) > validation.FieldManagerMaxLength {
		s.err = errors.New("children: New needs a client, and a field manager's name of 1 to 122 bytes")
		return s
	}
	for i, example := range kinds {
		example, _ = unwrap(example)
		gvk, err := kindOf(example, c.Scheme())
		if err != nil {
			s.err = fmt.Errorf("children: New: kind %d: %w", i, err)
			break
		}
		if !s.has(gvk.GroupKind()) {
			s.kinds = append(s.kinds, kind{gvk, example})
		}
	}
	return s
}

func (s *Set) has(gk schema.GroupKind) bool {
	return slices.ContainsFunc(s.kinds, func(k kind) bool { return k.gvk.GroupKind() == gk })
}

// Sync makes these the owner's only children of the set's kinds. It changes none of
// its arguments. A child without a namespace gets the owner's.
//
// It applies them in order, and stops at the first that fails. Only if none does, it
// deletes the others that the owner controls and the set's manager applied. There is a
// result for each child that was applied, in order, and then for each that was deleted.
//
// A child that exists and that the owner does not control is an error, and stays
// untouched. So is one that is being deleted. For an owner that is being deleted, Sync
// does nothing and has no results: its children are the garbage collector's.
func (s *Set) Sync(ctx context.Context, owner client.Object, declared ...client.Object) ([]Result, error) {
	return s.run(ctx, owner, declared, true)
}

// Apply is [Set.Sync] without deletions, for any kind.
func (s *Set) Apply(ctx context.Context, owner client.Object, declared ...client.Object) ([]Result, error) {
	return s.run(ctx, owner, declared, false)
}

func (s *Set) run(ctx context.Context, owner client.Object, declared []client.Object, prune bool) ([]Result, error) {
	if s.err != nil {
		return nil, s.err
	}
	p, err := parentOf(owner, s.client.Scheme())
	if err != nil {
		return nil, fmt.Errorf("children: the owner: %w", err)
	}
	if owner.GetDeletionTimestamp() != nil {
		s.records.drop(p.id)
		return nil, nil
	}
	all, err := s.declare(p, declared, prune)
	if err != nil {
		return nil, fmt.Errorf("children: %w", err)
	}
	record := s.records.of(p)
	defer s.records.sweep(ctx, s.client, record)
	record.mu.Lock()
	defer record.mu.Unlock()

	results := make([]Result, 0, len(all))
	for _, c := range all {
		result, err := s.apply(ctx, record, c)
		if err != nil {
			return results, fmt.Errorf("children: %s: %w", c.id, err)
		}
		results = append(results, result)
	}
	if !prune {
		return results, nil
	}
	deleted, err := s.prune(ctx, record, all)
	return append(results, deleted...), err
}
