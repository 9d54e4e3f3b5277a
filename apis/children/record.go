package children

import (
	"container/list"
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// A record is what a set remembers of one owner.
type record struct {
	parent

	mu       sync.Mutex // held throughout a Sync
	children map[objectID]*applied
	// settled has the children that are not the set's to delete, or were deleted.
	settled map[objectID]types.UID
}

// An applied is a child as it was after the last apply. It has no version if that failed.
type applied struct {
	declared digest
	uid      types.UID
	version  string // a resourceVersion at which the child had owned
	owned    digest
}

func newApplied(c *child, answer client.Object, manager string) *applied {
	a := &applied{declared: c.digest, uid: answer.GetUID(), version: answer.GetResourceVersion()}
	a.owned, _ = digestOfOwned(answer, manager)
	return a
}

// holds reports whether applying c to obj would change nothing: the same is declared,
// and the manager still owns the same fields, with the same values.
func (a *applied) holds(c *child, obj client.Object, manager string) bool {
	if a == nil || a.declared != c.digest || a.uid != obj.GetUID() || obj.GetDeletionTimestamp() != nil {
		return false
	}
	if a.version == obj.GetResourceVersion() {
		return true
	}
	if owned, ok := digestOfOwned(obj, manager); !ok || owned != a.owned {
		return false
	}
	a.version = obj.GetResourceVersion()
	return true
}

// digestOfOwned returns false if obj does not tell what the manager owns.
func digestOfOwned(obj client.Object, manager string) (digest, bool) {
	entries := obj.GetManagedFields()
	if !slices.ContainsFunc(entries, isApplyBy(manager)) {
		return digest{}, false
	}
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return digest{}, false
	}
	var text []byte
	for _, name := range []string{manager, keeperOf(manager)} {
		i := slices.IndexFunc(entries, isApplyBy(name))
		if i < 0 {
			continue
		}
		set, err := fieldsOf(entries[i])
		if err != nil {
			return digest{}, false
		}
		set.Leaves().Iterate(func(path fieldpath.Path) {
			text = fmt.Appendln(text, path, jsontree.Text(valueAt(tree, path)))
		})
	}
	return sha256.Sum256(text), true
}

// A controller tells nobody that an owner is gone, so calls look for that in passing.
// Each earns some credit, and a look that finds the owner alive has a cost.
const (
	lookCost       = 16
	newOwnerCredit = 2 * lookCost // so dead records cannot keep up with new ones
	maxLooks       = 1024
)

type records struct {
	mu      sync.Mutex
	byOwner map[parentID]*list.Element
	queue   list.List // of *record, the next to look for first
	credit  int
}

func (rs *records) of(p parent) *record {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if e := rs.byOwner[p.id]; e != nil {
		// To look for an unstructured owner takes a request, which an idle call must not send.
		if p.goType != reflect.TypeFor[*unstructured.Unstructured]() {
			rs.credit++
		}
		return e.Value.(*record)
	}
	if rs.byOwner == nil {
		rs.byOwner = map[parentID]*list.Element{}
	}
	r := &record{parent: p, children: map[objectID]*applied{}}
	rs.byOwner[p.id] = rs.queue.PushBack(r)
	rs.credit += newOwnerCredit
	return r
}

func (rs *records) drop(id parentID) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if e := rs.byOwner[id]; e != nil {
		rs.queue.Remove(e)
		delete(rs.byOwner, id)
	}
}

// next pays for a look, and returns the record to look for, or nil.
func (rs *records) next(free bool) *record {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.queue.Len() < 2 {
		rs.credit = 0
		return nil
	}
	if !free {
		if rs.credit < lookCost {
			return nil
		}
		rs.credit -= lookCost
	}
	e := rs.queue.Front()
	rs.queue.MoveToBack(e)
	return e.Value.(*record)
}

// sweep drops records whose owners are gone. Current's was just seen.
func (rs *records) sweep(ctx context.Context, c client.Reader, current *record) {
	for looks, found := 0, false; looks < maxLooks; looks++ {
		r := rs.next(found)
		if r == nil {
			return
		}
		if r == current {
			continue
		}
		owner := newObject(r.goType, r.gvk)
		err := c.Get(ctx, client.ObjectKey{Namespace: r.id.namespace, Name: r.id.name}, owner)
		if found = apierrors.IsNotFound(err) || err == nil && owner.GetUID() != r.id.uid; found {
			rs.drop(r.id)
		}
	}
}
