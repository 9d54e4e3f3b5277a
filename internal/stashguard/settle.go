package stashguard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/apis/convert"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/stash"
)

// typed is an object of a kind's Go type.
type typed interface {
	runtime.Object
	metav1.Object
}

// settled is an object whose stash has just the entries that apply to it.
type settled struct {
	object *unstructured.Unstructured
	// views has the object in each other version.
	views map[string]typed
}

// settle takes obj, with these entries, to each other version and back. Conversion
// consumes a version's entries and writes them afresh, so the dead ones fall away.
// A version that is not served need not be able to hold the object.
func (g Guard) settle(ctx context.Context, obj *unstructured.Unstructured, all entries) (*settled, error) {
	s := &settled{views: map[string]typed{}}
	if obj == nil {
		return s, nil
	}
	own := obj.GroupVersionKind()
	current, err := g.decode(withEntries(obj, all))
	if err != nil {
		return nil, err
	}
	for _, version := range g.Scheme.VersionsForGroupKind(own.GroupKind()) {
		if version == own.GroupVersion() || version.Version == runtime.APIVersionInternal {
			continue
		}
		view, err := g.convert(ctx, current, version.WithKind(own.Kind))
		if err != nil {
			if served, _, unknown := g.Server.Serves(ctx, version.WithKind(own.Kind)); served || unknown != nil {
				return nil, err
			}
			continue
		}
		if s.views[version.Version] = view; len(all) > 0 {
			if current, err = g.convert(ctx, view, own); err != nil {
				return nil, err
			}
		}
	}
	s.object = withEntries(obj, entriesIn(current.GetAnnotations()))
	return s, nil
}

func (g Guard) empty(kind schema.GroupVersionKind) (typed, error) {
	obj, err := g.Scheme.New(kind)
	if err != nil {
		return nil, err
	}
	out, ok := obj.(typed)
	if !ok {
		return nil, errors.New(kind.Kind + " has no object metadata")
	}
	out.GetObjectKind().SetGroupVersionKind(kind)
	return out, nil
}

// decode leaves out managedFields, which are large and which conversion only copies.
func (g Guard) decode(obj *unstructured.Unstructured) (typed, error) {
	out, err := g.empty(obj.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	obj.SetManagedFields(nil)
	text, err := jsontree.Encode(obj.Object)
	if err != nil {
		return nil, err
	}
	return out, kjson.UnmarshalCaseSensitivePreserveInts(text, out)
}

func (g Guard) convert(ctx context.Context, obj typed, to schema.GroupVersionKind) (typed, error) {
	out, err := g.empty(to)
	if err != nil {
		return nil, err
	}
	return out, convert.Converter{Scheme: g.Scheme}.ConvertObject(ctx, obj, out)
}

// view returns the object in another version. What was decoded from JSON encodes again.
func (s *settled) view(version string) *unstructured.Unstructured {
	tree, _ := jsontree.From(s.views[version])
	object, _ := tree.(map[string]any)
	return &unstructured.Unstructured{Object: object}
}

// differingVersions returns the other versions that see a difference outside metadata.
func differingVersions(a, b *settled) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.views)), func(version string) bool {
		return jsontree.Equal(contentOf(a.view(version)), contentOf(b.view(version)))
	})
}

// headroom is left free in every version's annotations, for the defaults that the
// server and later webhooks add to an object that has passed.
const headroom = 4 << 10

// checkHeadroom refuses a write that uses up the headroom.
func (g Guard) checkHeadroom(ctx context.Context, before, after *settled) error {
	if err := g.hasHeadroom(ctx, after); err != nil && g.hasHeadroom(ctx, before) == nil {
		return cannotHold(convert.ErrTooLarge)
	}
	return nil
}

func (g Guard) hasHeadroom(ctx context.Context, s *settled) error {
	for _, view := range s.views {
		if stash.Size(view.GetAnnotations()) <= stash.AnnotationLimit-headroom {
			continue
		}
		// A stash that is short of room collapses, so only a trial can tell.
		padded := withEntries(s.object, entriesOf(s.object))
		annotations := map[string]string{"nilsafe/headroom": strings.Repeat(" ", headroom)}
		maps.Copy(annotations, padded.GetAnnotations())
		padded.SetAnnotations(annotations)
		_, err := g.settle(ctx, padded, entriesOf(padded))
		return err
	}
	return nil
}

func cannotHold(err error) error {
	if errors.Is(err, convert.ErrTooLarge) {
		return refuse("%v; make the values that only this version has, or the annotations, smaller "+
			"(client-side kubectl apply copies the whole object into one: use --server-side)", err)
	}
	return refuse("the object could not be served in every version: %v", err)
}
