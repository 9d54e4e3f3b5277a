// Package guard protects a running controller from Go types that do not match
// what the cluster stores. It sits under the client, so it serves any types.
//
//   - An Update sends only what the controller changed, so it erases no unknown
//     field, declared zero or spelling. That costs one more GET.
//   - An object in a list or watch that the Go type cannot decode is reported.
//   - [Installed] tells at start-up whether the cluster's CRDs fit the types.
//
// Under controller-runtime, use NewManager of package operator, which also keeps
// such an object from stopping the informer. Without it, [Guard.Wrap] does that.
//
// The guard cannot make a type send a false that it omits, and it leaves creates
// and patches alone.
package guard

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// maxObjectSize is far above what an API server stores.
const maxObjectSize = 32 << 20

// ErrWithheld is the answer of operator.NewManager's client for an object that
// exists, but that its Go type cannot decode. It is not NotFound.
var ErrWithheld = errors.New("withheld")

// Withheld describes an object that its Go type cannot decode.
type Withheld struct {
	GVK schema.GroupVersionKind
	// Path leads to the value that does not decode, as in spec.rules[1].every. It
	// is empty where the kind's own decoder refuses the object as a whole.
	Namespace, Name, Path string
	// Err names the path and no value. It wraps the decoder's error.
	Err error
}

// Transport returns a wrapper for rest.Config.Wrap that guards writes to the kinds
// of s. It reports each object in a list or watch that does not decode, as [New]
// describes, but withholds none: to a cache, that would look like a deletion.
func Transport(s *runtime.Scheme, report func(Withheld)) func(http.RoundTripper) http.RoundTripper {
	g := New(s, report)
	g.onlyReports = true
	return g.Wrap
}

// A Guard wraps transports, and remembers what they withhold. It is safe for
// concurrent use. Over several clusters, it says of an object what holds in any of them.
type Guard struct {
	scheme *runtime.Scheme
	report func(Withheld)

	onlyReports bool

	mu sync.RWMutex
	// ledgers has one for each cluster's address, since no cluster's versions and lists say anything of another's.
	ledgers map[string]*ledger
}

func (g *Guard) ledgerOf(cluster string) *ledger {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ledgers[cluster] == nil {
		g.ledgers[cluster] = &ledger{}
	}
	return g.ledgers[cluster]
}

// New returns a guard for the kinds of s. Kinds may be added to s until the first
// request.
//
// Report, which may be nil, is called each time an object is withheld: again on
// each change and each list. It may be called from several goroutines, and the
// list or watch waits for it.
func New(s *runtime.Scheme, report func(Withheld)) *Guard {
	if s == nil {
		panic("guard: the scheme is nil; pass the one that the client uses")
	}
	if report == nil {
		report = func(Withheld) {}
	}
	return &Guard{scheme: s, report: report, ledgers: map[string]*ledger{}}
}

// Wrap returns next with the guard in front of it. Pass it to rest.Config.Wrap.
//
// It withholds from lists and watches each object that does not decode. To a cache,
// that can look deleted: ask [Guard.MayHide] before you clean up on NotFound.
func (g *Guard) Wrap(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return &transport{g, next}
}

// Withholds reports whether the latest version of an object that the guard has
// seen is withheld. A cache then has an older version, or none. Only the kind of
// obj matters.
func (g *Guard) Withholds(obj runtime.Object, key types.NamespacedName) bool {
	return g.stateOf(obj, key) == withheld
}

// MayHide reports whether an object exists that a cache may lack because of the
// guard. Ask it when a cached Get says NotFound, and do not clean up if it is true.
// Only the kind of obj matters.
//
// It is true from the moment that an object is withheld until it is deleted. Unlike
// [Guard.Withholds] it stays true once the object is fixed, since the guard learns
// that before the cache does.
func (g *Guard) MayHide(obj runtime.Object, key types.NamespacedName) bool {
	return g.stateOf(obj, key) >= fixed
}

func (g *Guard) stateOf(obj runtime.Object, key types.NamespacedName) (worst state) {
	gvks, _, _ := g.scheme.ObjectKinds(obj) // what the scheme lacks is never withheld
	g.mu.RLock()
	defer g.mu.RUnlock()
	for _, l := range g.ledgers {
		for _, gvk := range gvks {
			worst = max(worst, l.state(objectID{gvk, key}))
		}
	}
	return worst
}

type rawKey struct{}

// Raw returns a context whose requests pass the guard untouched.
func Raw(ctx context.Context) context.Context { return context.WithValue(ctx, rawKey{}, true) }
