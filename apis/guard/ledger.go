package guard

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// A state is what the guard last saw of an object that it once withheld.
type state uint8

const (
	gone state = iota // or never withheld
	fixed
	withheld
)

// keepGone is how long a deletion is remembered, so that a slow list does not
// bring the object back. The server ends a list after a minute.
const keepGone = 5 * time.Minute

type objectID struct {
	gvk schema.GroupVersionKind
	key types.NamespacedName
}

// A view is the set of objects that a list or watch asks for.
type view struct {
	resource  schema.GroupVersionResource
	namespace string // empty for all
	selector  string // empty for all
}

type record struct {
	state     state
	version   uint64 // the resourceVersion of that state
	existedAt uint64 // the latest at which it was there
	resource  schema.GroupVersionResource
	selectors map[string]bool // of the views that have it
	goneSince time.Time
}

// A ledger follows each object from when it is first withheld until it is deleted.
// Lists and watches run side by side, so resource versions decide what is newest.
// Where those are no numbers, the order of arrival does.
type ledger struct {
	mu      sync.Mutex
	records map[objectID]*record
	size    atomic.Int64
	sweptAt time.Time
}

// isEmpty spares the common case the lock, and the reading of each object's name.
func (l *ledger) isEmpty() bool { return l.size.Load() == 0 }

func (l *ledger) lock() (unlock func()) {
	l.mu.Lock()
	if now := time.Now(); now.Sub(l.sweptAt) > keepGone {
		l.sweptAt = now
		for id, r := range l.records {
			if r.state == gone && now.Sub(r.goneSince) > keepGone {
				delete(l.records, id)
			}
		}
	}
	return func() {
		l.size.Store(int64(len(l.records)))
		l.mu.Unlock()
	}
}

func (l *ledger) state(id objectID) state {
	defer l.lock()()
	if r := l.records[id]; r != nil {
		return r.state
	}
	return gone
}

// record returns nil for an object that decodes and always did.
func (l *ledger) record(v view, id objectID, decodes bool) *record {
	if l.records[id] == nil && !decodes {
		if l.records == nil {
			l.records = map[objectID]*record{}
		}
		l.records[id] = &record{resource: v.resource, selectors: map[string]bool{}}
	}
	return l.records[id]
}

// saw notes a version of an object, and reports whether the ledger follows it.
func (l *ledger) saw(v view, id objectID, version uint64, decodes bool) bool {
	defer l.lock()()
	r := l.record(v, id, decodes)
	switch {
	case r == nil, r.state == gone && (decodes || version < r.version):
		return false
	case version >= r.version && decodes:
		r.state, r.version = fixed, version
	case version >= r.version:
		r.state, r.version = withheld, version
	}
	r.selectors[v.selector], r.existedAt = true, max(r.existedAt, version)
	return true
}

// deleted notes that an object has left a view.
func (l *ledger) deleted(v view, id objectID, version uint64, decodes bool) {
	defer l.lock()()
	if r := l.record(v, id, decodes); r != nil && version >= r.version {
		r.leave(v, version)
	}
}

// leave ends the record, unless the object may only have ceased to match a
// selector, while another view still has it.
func (r *record) leave(v view, version uint64) {
	if delete(r.selectors, v.selector); v.selector == "" || len(r.selectors) == 0 {
		clear(r.selectors)
		r.state, r.version, r.goneSince = gone, version, time.Now()
	}
}

// listed notes one page of a list, with the followed objects that were on it. All
// pages have the same version, so after the last, what none had was deleted unseen.
func (l *ledger) listed(v view, ids []objectID, version uint64, last bool) {
	if l.isEmpty() {
		return
	}
	defer l.lock()()
	for _, id := range ids {
		if r := l.records[id]; r != nil {
			r.existedAt = max(r.existedAt, version)
		}
	}
	if !last {
		return
	}
	for id, r := range l.records {
		if r.state != gone && r.existedAt < version && r.resource == v.resource &&
			(v.namespace == "" || v.namespace == id.key.Namespace) {
			r.leave(v, version)
		}
	}
}
