// Package stashguard decides which stash a write may store.
//
// A converter sees neither the old object nor the subresource, so it must take a
// stash as it finds it. An admission webhook sees both. Its rule: an object keeps
// the stashed values that still have their place, and gains only what the API
// server would take in the value's own version.
package stashguard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// Server is what a guard asks of the API server.
type Server interface {
	// Serves reports whether the server has this version of a kind, and a status subresource for it.
	Serves(ctx context.Context, kind schema.GroupVersionKind) (served, status bool, err error)
	// DryRun tries an update, or a create if obj has no resourceVersion.
	DryRun(ctx context.Context, obj *unstructured.Unstructured) error
	// Update stores obj, unless it has changed since it was read.
	Update(ctx context.Context, obj *unstructured.Unstructured) error
}

// A Guard protects the stash of the kinds in its scheme.
type Guard struct {
	Scheme *runtime.Scheme
	Server Server
}

// A Write is a create or an update, in the version that its client uses.
type Write struct {
	Old, New *unstructured.Unstructured // Old is nil on a create
	// OfStatus says that it goes to the status subresource.
	OfStatus bool
	DryRun   bool
}

// A Refusal is an error of the write, not of the guard.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Admit mends the annotations and managedFields of w.New, or returns a [Refusal].
// The warnings are for the client.
func (g Guard) Admit(ctx context.Context, w Write) (warnings []string, err error) {
	next, err := g.asStored(ctx, w)
	if err != nil {
		return nil, err
	}
	sent, stored := entriesOf(w.New), entriesOf(w.Old)
	// An object that does not convert can still be repaired, but its stash cannot be judged.
	before, err := g.settle(ctx, w.Old, stored)
	if err != nil {
		setEntries(w.New, stored)
		return nil, nil
	}
	if w.OfStatus {
		return nil, g.admitStatus(ctx, w, next, before)
	}
	carried, err := g.follow(ctx, before, next)
	if err != nil {
		return nil, err
	}
	after, err := g.settle(ctx, next, carried)
	if err != nil {
		return nil, cannotHold(err)
	}
	if edits := changed(stored, sent); len(edits) > 0 {
		if after, warnings, err = g.admitEdits(ctx, w, after, edits); err != nil {
			return nil, err
		}
	}
	if err := g.checkHeadroom(ctx, before, after); err != nil {
		return nil, err
	}
	kept := entriesOf(after.object)
	setEntries(w.New, kept)
	if w.Old != nil && len(changed(sent, kept)) > 0 {
		err = keepOwners(w, before, after)
	}
	return warnings, err
}

// asStored returns w.New as the server will store it. With a status subresource,
// that takes either the status or the rest from the old object.
func (g Guard) asStored(ctx context.Context, w Write) (*unstructured.Unstructured, error) {
	if w.OfStatus {
		return withStatus(w.Old, w.New), nil
	}
	if jsontree.Equal(statusOf(w.Old), statusOf(w.New)) {
		return w.New, nil
	}
	_, hasStatus, err := g.Server.Serves(ctx, w.New.GroupVersionKind())
	if err != nil || !hasStatus {
		return w.New, err
	}
	return withStatus(w.New, w.Old), nil
}

// admitStatus handles a write that cannot change annotations. So the entries of what
// an earlier one deleted are still there, and must go before they apply again.
func (g Guard) admitStatus(ctx context.Context, w Write, next *unstructured.Unstructured, before *settled) error {
	stored, live := entriesOf(w.Old), entriesOf(before.object)
	after, err := g.settle(ctx, next, stored)
	if err != nil {
		return cannotHold(err)
	}
	if err := g.checkHeadroom(ctx, before, after); err != nil || maps.Equal(stored, live) || w.DryRun {
		return err
	}
	wanted, err := g.settle(ctx, next, live)
	if err != nil {
		return cannotHold(err)
	}
	if len(differingVersions(wanted, after)) == 0 {
		return nil
	}
	// This also makes the write at hand conflict, or start again.
	if err := g.Server.Update(ctx, before.object); err != nil {
		return fmt.Errorf("removing the stashed values of a deleted part of the status: %w", err)
	}
	return nil
}

// listed joins the first few of some paths.
func listed(paths []string) string {
	const most = 5
	slices.Sort(paths)
	if paths = slices.Compact(paths); len(paths) > most {
		paths = append(paths[:most], fmt.Sprintf("%d more", len(paths)-most))
	}
	return strings.Join(paths, ", ")
}
