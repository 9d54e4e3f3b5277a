//go:build unix

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/hack/test/clients/clientset"
	"github.com/nilsafe/nilsafe/hack/test/clients/clientset/scheme"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

const canaries = 10_000

// storedCanary returns the README's Canary with what the server adds to it.
func storedCanary(tb testing.TB) []byte {
	var obj unstructured.Unstructured
	must(tb, obj.UnmarshalJSON(manifestJSON(tb, "v1beta1")))
	var owned func(value any) map[string]any
	owned = func(value any) map[string]any {
		object, _ := value.(map[string]any)
		fields := map[string]any{}
		for name, below := range object {
			fields["f:"+name] = owned(below)
		}
		return fields
	}
	const when = "2026-01-01T00:00:00Z"
	obj.Object["status"] = map[string]any{"phase": "Initialized", "canaryWeight": 0,
		"lastTransitionTime": when, "conditions": []any{
			map[string]any{"type": "Promoted", "status": "True", "reason": "Initialized",
				"lastTransitionTime": when, "lastUpdateTime": when},
		}}
	var managed []any
	for _, part := range []string{"spec", "status"} {
		managed = append(managed, map[string]any{
			"manager": part, "operation": "Update", "apiVersion": obj.GetAPIVersion(), "time": when,
			"fieldsType": "FieldsV1", "fieldsV1": map[string]any{"f:" + part: owned(obj.Object[part])},
		})
	}
	obj.Object["metadata"] = map[string]any{
		"name": "podinfo", "namespace": "test", "resourceVersion": "1000", "generation": 1,
		"uid": "4f0c1b52-7d1e-4c1a-9f55-2f0f3f6f8a11", "creationTimestamp": when, "managedFields": managed,
	}
	return []byte(jsontree.Text(obj.Object))
}

// A replay answers from memory. Without the cost of TLS and the network, which
// both sides would share, the guard's part is as large as it can be.
type replay func(*http.Request) io.Reader

func (r replay) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(r(req))}, nil
}

func replayingClient(tb testing.TB, guarded bool, r replay) *clientset.Clientset {
	cfg := &rest.Config{Host: "http://127.0.0.1", Transport: r, QPS: -1}
	if guarded {
		cfg.Wrap(guard.New(scheme.Scheme, nil).Wrap)
	}
	set, err := clientset.NewForConfig(cfg)
	must(tb, err)
	return set
}

// repeated reads parts in turn, so that the reply itself takes no memory.
func repeated(first, each []byte, n int, last []byte) io.Reader {
	parts := []io.Reader{bytes.NewReader(first)}
	for range n {
		parts = append(parts, bytes.NewReader(each))
	}
	return io.MultiReader(append(parts, bytes.NewReader(last))...)
}

// withAndWithout runs some work with the guard and without.
func withAndWithout(b *testing.B, prepare func(tb testing.TB, guarded bool) (work func())) {
	for _, side := range []string{"ours", "peer"} {
		b.Run(side, func(b *testing.B) {
			work := prepare(b, side == "ours")
			work()
			loop(work)(b)
		})
	}
}

// listing lists n Canaries, and before them the text of any others.
func listing(n int, others func(canary []byte) []byte) func(testing.TB, bool) func() {
	return func(tb testing.TB, guarded bool) func() {
		item := storedCanary(tb)
		first := fmt.Appendf(nil, `{"apiVersion":"flagger.app/v1beta1","items":[%s`, item)
		if others != nil && guarded {
			first = append(append(first, ','), others(item)...)
		}
		set := replayingClient(tb, guarded, func(*http.Request) io.Reader {
			return repeated(first, append([]byte(","), item...), n-1,
				[]byte(`],"kind":"CanaryList","metadata":{"resourceVersion":"1000"}}`))
		})
		return func() {
			list, err := set.FlaggerV1beta1().Canaries("").List(tb.Context(), metav1.ListOptions{})
			if must(tb, err); len(list.Items) != n {
				tb.Fatalf("got %d items", len(list.Items))
			}
		}
	}
}

func BenchmarkGuardList(b *testing.B) { withAndWithout(b, listing(canaries, nil)) }

// Once anything is withheld, the guard also reads each object's name.
func BenchmarkGuardListWithOneWithheld(b *testing.B) {
	withAndWithout(b, listing(canaries, func(canary []byte) []byte {
		return []byte(strings.NewReplacer(`"threshold":10`, `"threshold":1.5`, "podinfo", "broken").
			Replace(string(canary)))
	}))
}

const guardSide = "BENCH_GUARD_SIDE"

// TestOneList is the child process of BenchmarkGuardListMemory.
func TestOneList(t *testing.T) {
	if os.Getenv(guardSide) == "" {
		t.Skip("a benchmark runs this")
	}
	listing(canaries, nil)(t, os.Getenv(guardSide) == "ours")()
	status, err := os.ReadFile("/proc/self/status") // rusage would include the parent's peak
	must(t, err)
	fmt.Printf("%s", status)
}

func BenchmarkGuardListMemory(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
	storedCanary(b) // skips if the data is absent
	for _, side := range []string{"ours", "peer"} {
		b.Run(side, func(b *testing.B) {
			var total float64
			for b.Loop() {
				child := exec.Command(os.Args[0], "-test.run=^TestOneList$")
				child.Env = append(os.Environ(), guardSide+"="+side)
				out, err := child.Output()
				must(b, err)
				for lines := bufio.NewScanner(bytes.NewReader(out)); lines.Scan(); {
					if fields := strings.Fields(lines.Text()); len(fields) == 3 && fields[0] == "VmHWM:" {
						peak, err := strconv.ParseFloat(fields[1], 64)
						must(b, err)
						total += peak
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total/float64(b.N), "peak-rss")
		})
	}
}

func BenchmarkGuardWatch(b *testing.B) {
	withAndWithout(b, func(tb testing.TB, guarded bool) func() {
		event := fmt.Appendf(nil, `{"type":"MODIFIED","object":%s}`+"\n", storedCanary(tb))
		set := replayingClient(tb, guarded, func(*http.Request) io.Reader {
			return repeated(nil, event, canaries, nil)
		})
		return func() {
			w, err := set.FlaggerV1beta1().Canaries("").Watch(tb.Context(), metav1.ListOptions{})
			must(tb, err)
			events := 0
			for range w.ResultChan() {
				events++
			}
			if events != canaries {
				tb.Fatalf("got %d events", events)
			}
		}
	})
}

// Each is a list of ten objects of a kind that the scheme lacks.
func BenchmarkGuardOtherKinds(b *testing.B) {
	for _, group := range []string{"example.com", "flagger.app"} {
		b.Run(group, func(b *testing.B) {
			withAndWithout(b, func(tb testing.TB, guarded bool) func() {
				item := strings.NewReplacer("flagger.app", group, "Canary", "Other").Replace(string(storedCanary(tb)))
				text := `{"apiVersion":"` + group + `/v1beta1","items":[` + strings.Repeat(item+",", 9) + item +
					`],"kind":"OtherList","metadata":{}}`
				set := replayingClient(tb, guarded, func(*http.Request) io.Reader { return strings.NewReader(text) })
				return func() {
					data, err := set.FlaggerV1beta1().RESTClient().Get().
						AbsPath("apis", group, "v1beta1", "others").DoRaw(tb.Context())
					must(tb, err)
					sinkObject, _, err = unstructured.UnstructuredJSONScheme.Decode(data, nil, nil)
					must(tb, err)
				}
			})
		})
	}
}

// This is the client's own work for an update. The extra GET also costs a round trip.
func BenchmarkGuardUpdate(b *testing.B) {
	withAndWithout(b, func(tb testing.TB, guarded bool) func() {
		stored := storedCanary(tb)
		obj := decode[v1beta1.Canary](tb, stored)
		obj.Finalizers = []string{"example.com/hold"}
		set := replayingClient(tb, guarded, func(*http.Request) io.Reader { return bytes.NewReader(stored) })
		return func() {
			_, err := set.FlaggerV1beta1().Canaries("test").Update(tb.Context(), obj, metav1.UpdateOptions{})
			must(tb, err)
		}
	})
}
