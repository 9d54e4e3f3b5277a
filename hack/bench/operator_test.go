//go:build unix

package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/apis/operator"
	"github.com/nilsafe/nilsafe/hack/test/clients/clientset/scheme"
)

// silence is a watch on which nothing more happens.
type silence <-chan struct{}

func (s silence) Read([]byte) (int, error) { <-s; return 0, io.EOF }

// manyCanaries serves distinct Canaries, as a list or as the first events of a watch.
func manyCanaries(tb testing.TB) replay {
	var items [][]byte
	var events []byte
	for stored := storedCanary(tb); len(items) < canaries; {
		item := bytes.ReplaceAll(stored, []byte("podinfo"), fmt.Append(nil, "canary-", len(items)))
		items, events = append(items, item), fmt.Appendf(events, `{"type":"ADDED","object":%s}`+"\n", item)
	}
	list := fmt.Appendf(nil, `{"apiVersion":"flagger.app/v1beta1","items":[%s],"kind":"CanaryList",`+
		`"metadata":{"resourceVersion":"1000"}}`, bytes.Join(items, []byte(",")))
	events = append(events, `{"type":"BOOKMARK","object":{"apiVersion":"flagger.app/v1beta1","kind":"Canary","metadata":`+
		`{"resourceVersion":"1000","annotations":{"k8s.io/initial-events-end":"true"}}}}`+"\n"...)
	return func(req *http.Request) io.Reader {
		switch query := req.URL.Query(); {
		case strings.HasPrefix(req.URL.Path, "/openapi"):
			return strings.NewReader(`{"components":{"schemas":{}}}`)
		case query.Has("sendInitialEvents"):
			return io.MultiReader(bytes.NewReader(events), silence(req.Context().Done()))
		case query.Has("watch"):
			return silence(req.Context().Done())
		}
		return bytes.NewReader(list)
	}
}

// BenchmarkManagerSync runs a manager until its cache has every Canary.
func BenchmarkManagerSync(b *testing.B) {
	log.SetLogger(logr.Discard())
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1beta1.GroupVersion.WithKind("Canary"), meta.RESTScopeNamespace)
	options := manager.Options{
		Scheme: scheme.Scheme, Metrics: metrics.Options{BindAddress: "0"},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil },
	}
	withAndWithout(b, func(tb testing.TB, guarded bool) func() {
		cfg, newManager := &rest.Config{Host: "http://127.0.0.1", Transport: manyCanaries(tb), QPS: -1}, manager.New
		if guarded {
			newManager = operator.NewManager
		}
		return func() {
			mgr, err := newManager(cfg, options)
			must(tb, err)
			ctx, stop := context.WithCancel(tb.Context())
			done := make(chan error)
			go func() { done <- mgr.Start(ctx) }()
			<-mgr.Elected()
			var list v1beta1.CanaryList
			if must(tb, mgr.GetClient().List(ctx, &list, client.UnsafeDisableDeepCopy)); len(list.Items) != canaries {
				tb.Fatalf("got %d items", len(list.Items))
			}
			stop()
			must(tb, <-done)
		}
	})
}
