package stashguard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/stash"
)

const removeEntries = "remove the annotations that start with " + stash.Prefix + " from what you send"

// admitEdits adds the entries that a client wrote, as one does that restores a
// backup, to the object as it would be without them.
func (g Guard) admitEdits(ctx context.Context, w Write, without *settled, edits entries) (*settled, []string, error) {
	own, all, ignored := w.New.GroupVersionKind(), entries{}, 0
	maps.Copy(all, entriesOf(without.object))
	for key, text := range edits {
		version := stash.VersionOf(key)
		path, _, ok := stash.Split(text)
		if !ok || without.views[version] == nil || key != stash.Key(version, path) {
			ignored++
			continue
		}
		if first, _, _ := strings.Cut(path, "/"); first == "status" {
			_, hasStatus, err := g.Server.Serves(ctx, own.GroupKind().WithVersion(version))
			if err != nil {
				return nil, nil, err
			} else if hasStatus {
				continue // as the server ignores a status in such a write
			}
		}
		all[key] = text
	}
	var warnings []string
	if ignored > 0 {
		warnings = []string{fmt.Sprintf("ignored %d of the annotations that start with %s: "+
			"they hold no value of another version of this kind", ignored, stash.Prefix)}
	}
	with, err := g.settle(ctx, without.object, all)
	if err != nil {
		return nil, nil, cannotHold(err)
	}
	versions := differingVersions(without, with)
	if len(versions) == 0 {
		return without, warnings, nil
	}
	for _, version := range versions {
		if err := g.judge(ctx, w, without.view(version), with.view(version)); err != nil {
			return nil, nil, err
		}
	}
	// The server raises the generation by what the write's own version sees.
	if w.Old != nil && jsontree.Equal(contentOf(w.Old), contentOf(with.object)) {
		return nil, nil, refuse("the stash would change %s in %s, and no controller would be told; "+
			"write that through %[2]s, or %s",
			changedPaths(without.view(versions[0]), with.view(versions[0])), versions[0], removeEntries)
	}
	return with, warnings, nil
}

// judge has the server try an object in the version whose values the client has set.
func (g Guard) judge(ctx context.Context, w Write, without, with *unstructured.Unstructured) error {
	kind := with.GroupVersionKind()
	served, hasStatus, err := g.Server.Serves(ctx, kind)
	switch {
	case err != nil:
		return err
	case !served:
		return refuse("the stash sets %s in %s, which is not served; %s",
			changedPaths(without, with), kind.Version, removeEntries)
	case hasStatus && !jsontree.Equal(statusOf(without), statusOf(with)):
		return refuse("the stash would change the status in %s; %s", kind.Version, removeEntries)
	}
	faults, err := g.faults(ctx, w, with)
	if err != nil || len(faults) == 0 {
		return err
	}
	// What is illegal in that version anyway is not the stash's doing. But a cause
	// without a field says that rules were skipped, and those may be.
	anyway, err := g.faults(ctx, w, without)
	if err != nil {
		return err
	}
	var paths []string
	for _, fault := range faults {
		if hasField := fault.Field != "" && fault.Field != "<nil>"; hasField && !slices.Contains(anyway, fault) {
			paths = append(paths, fault.Field)
		} else if !hasField && len(paths) == 0 {
			paths = append(paths, "the object")
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return refuse("with this stash, %s would be refused in %s; write it through %[2]s to see why, or %s",
		listed(paths), kind.Version, removeEntries)
}

// faults returns why the server would not take obj in place of the write.
func (g Guard) faults(ctx context.Context, w Write, obj *unstructured.Unstructured) ([]metav1.StatusCause, error) {
	// The trial comes through this guard too. Without entries, it causes no further one.
	obj = withEntries(obj, nil)
	if obj.SetResourceVersion(""); w.Old != nil {
		obj.SetResourceVersion(w.Old.GetResourceVersion())
	}
	err := g.Server.DryRun(ctx, obj)
	var status *apierrors.StatusError
	switch {
	case err == nil, apierrors.IsAlreadyExists(err): // which the server finds after it has validated
		return nil, nil
	case apierrors.IsInvalid(err) && errors.As(err, &status) && status.ErrStatus.Details != nil &&
		len(status.ErrStatus.Details.Causes) > 0:
		return status.ErrStatus.Details.Causes, nil
	case apierrors.IsConflict(err):
		return nil, err
	}
	return nil, refuse("the stash could not be tried in %s: %v; the operator needs to be allowed to create "+
		"and update this kind, or %s", obj.GroupVersionKind().Version, err, removeEntries)
}

func changedPaths(before, after *unstructured.Unstructured) string {
	var paths []string
	for _, d := range jsontree.Diff(contentOf(before), contentOf(after)) {
		paths = append(paths, d.Path.String())
	}
	return listed(paths)
}
