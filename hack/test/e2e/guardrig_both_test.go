package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// A wire lies between the guard and the server. It records what passes, and can
// break watches. Its test fails if a body stays open.
type wire struct {
	mu       sync.Mutex
	requests []string
	reports  []string
	open     map[*wireBody]bool
	paused   sync.RWMutex // while it is locked, no reply gets through
	unzipped bool
}

type wireBody struct {
	io.ReadCloser
	wire  *wire
	watch bool
	tail  io.Reader // takes over once the watch is broken
}

func (b *wireBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.wire.paused.RLock()
	defer b.wire.paused.RUnlock()
	b.wire.mu.Lock()
	defer b.wire.mu.Unlock()
	if b.tail != nil {
		return b.tail.Read(p)
	}
	return n, err
}

func (b *wireBody) Close() error {
	b.wire.mu.Lock()
	delete(b.wire.open, b)
	b.wire.mu.Unlock()
	return b.ReadCloser.Close()
}

func (w *wire) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		w.mu.Lock()
		w.requests = append(w.requests, req.Method+" "+req.URL.RequestURI())
		w.mu.Unlock()
		resp, err := next.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		body := &wireBody{ReadCloser: resp.Body, wire: w, watch: req.URL.Query().Has("watch")}
		resp.Body, w.open[body], w.unzipped = body, true, w.unzipped || resp.Uncompressed
		return resp, nil
	})
}

const expired = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`

// endWatches waits for a watch, and ends all with this text. After expired, an informer lists again.
func (w *wire) endWatches(t *testing.T, text string) {
	t.Helper()
	testserver.Eventually(t, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		err := fmt.Errorf("no watch among %q", w.requests)
		for b := range w.open {
			if b.watch && b.tail == nil {
				b.tail, err = strings.NewReader(text), b.ReadCloser.Close()
			}
		}
		return err
	})
}

// count returns how many requests had the text in their method and URL.
func (w *wire) count(text string) (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, request := range w.requests {
		if strings.Contains(request, text) {
			n++
		}
	}
	return n
}

func (w *wire) reported(report string) func() error {
	return func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !slices.Contains(w.reports, report) {
			return fmt.Errorf("the reports are %q, without %q", w.reports, report)
		}
		return nil
	}
}

// newWire returns a config with a wire, and with the guard above that unless scheme is nil.
func newWire(t *testing.T, scheme *runtime.Scheme) (*rest.Config, *wire) {
	cfg, w := rest.CopyConfig(server.Config), &wire{open: map[*wireBody]bool{}}
	cfg.DisableCompression = false
	cfg.Wrap(w.wrap)
	if scheme != nil {
		cfg.Wrap(guard.New(scheme, func(withheld guard.Withheld) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.reports = append(w.reports, withheld.Name+" "+withheld.Path)
		}).Wrap)
	}
	t.Cleanup(func() {
		testserver.Eventually(t, func() error {
			w.mu.Lock()
			defer w.mu.Unlock()
			if len(w.open) > 0 {
				return fmt.Errorf("%d bodies are open", len(w.open))
			}
			return nil
		})
	})
	return cfg, w
}

func schemeOf(t *testing.T, add func(*runtime.Scheme) error) *runtime.Scheme {
	scheme := runtime.NewScheme()
	must(t, add(scheme))
	return scheme
}

func clientFor(t *testing.T, cfg *rest.Config, scheme *runtime.Scheme) client.WithWatch {
	t.Helper()
	c, err := client.NewWithWatch(cfg, client.Options{Scheme: scheme, Mapper: server.Mapper})
	must(t, err)
	return c
}

// patchObject changes an object without a Go type.
func patchObject(t *testing.T, obj client.Object, patch string) {
	t.Helper()
	must(t, server.Client.Patch(t.Context(), obj, mergePatch(jsontree.Text(parseYAML(t, patch)))))
}

// listsOnly waits until a reader lists just these names.
func listsOnly(t *testing.T, list func(context.Context) ([]metav1.Object, error), want string) {
	t.Helper()
	testserver.Eventually(t, func() error {
		objects, err := list(t.Context())
		var names []string
		for _, obj := range objects {
			names = append(names, obj.GetName())
		}
		if slices.Sort(names); err != nil || strings.Join(names, " ") != want {
			return fmt.Errorf("got %q, %w; want %s", names, err, want)
		}
		return nil
	})
}
