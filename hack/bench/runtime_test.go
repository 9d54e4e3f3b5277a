//go:build unix

// Package bench measures nilsafe beside its peers. Each benchmark has the
// sub-benchmarks "ours" and "peer", or "10x" and "1x", which internal/ratios
// sets side by side.
package bench

import (
	"encoding/json"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	upstream "github.com/fluxcd/flagger/pkg/apis/flagger/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/internal/shared"
)

func must(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

func manifestJSON(tb testing.TB, version string) []byte {
	data, err := yaml.YAMLToJSON(shared.Read(tb, "flagger/"+version+"/canary-readme-full.yaml"))
	must(tb, err)
	return data
}

func decode[T any](tb testing.TB, data []byte) *T {
	v := new(T)
	must(tb, kjson.Unmarshal(data, v))
	return v
}

func full[T any](tb testing.TB) *T { return decode[T](tb, manifestJSON(tb, "v1beta1")) }

func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	must(tb, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// loop reports the CPU time of the process, which includes the collector's, and moves less than
// the clock's on a busy machine.
func loop(work func()) func(*testing.B) {
	return func(b *testing.B) {
		runtime.GC()
		b.ReportAllocs()
		start := cpuTime(b)
		for b.Loop() {
			work()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N), "cpu-ns/op")
	}
}

func beside(b *testing.B, ours, peer func()) {
	b.Run("ours", loop(ours))
	b.Run("peer", loop(peer))
}

// Results go here, so that they reach the heap as they would in a controller.
var (
	sinkInt    int
	sinkBool   bool
	sinkObject kruntime.Object
)

func BenchmarkGetterChain(b *testing.B) {
	// Many objects, so that the work is not lost in the cost of the call.
	all := make([]*v1beta1.Canary, 64)
	for i := range all {
		all[i] = full[v1beta1.Canary](b)
	}
	beside(b, func() {
		sum := 0
		for _, c := range all {
			sum += c.GetSpec().GetAnalysis().GetMaxWeight()
		}
		sinkInt = sum
	}, func() {
		sum := 0
		for _, c := range all {
			if c != nil && c.Spec.Analysis != nil && c.Spec.Analysis.MaxWeight != nil {
				sum += *c.Spec.Analysis.MaxWeight
			} else {
				sum += 100
			}
		}
		sinkInt = sum
	})
}

func BenchmarkDeepEqual(b *testing.B) {
	x, y := full[v1beta1.Canary](b), full[v1beta1.Canary](b)
	px, py := full[upstream.Canary](b), full[upstream.Canary](b)
	beside(b, func() { sinkBool = x.DeepEqual(y) }, func() { sinkBool = equality.Semantic.DeepEqual(px, py) })
}

func BenchmarkDeepCopy(b *testing.B) {
	ours, peer := full[v1beta1.Canary](b), full[upstream.Canary](b)
	beside(b, func() { sinkObject = ours.DeepCopy() }, func() { sinkObject = peer.DeepCopy() })
}

func BenchmarkDecode(b *testing.B) {
	data := manifestJSON(b, "v1beta1")
	beside(b, func() { sinkObject = decode[v1beta1.Canary](b, data) },
		func() { sinkObject = decode[upstream.Canary](b, data) })
}

func BenchmarkEncode(b *testing.B) {
	encode := func(obj kruntime.Object) func() {
		return func() {
			_, err := json.Marshal(obj)
			must(b, err)
		}
	}
	beside(b, encode(full[v1beta1.Canary](b)), encode(full[upstream.Canary](b)))
}

func BenchmarkToUnstructured(b *testing.B) {
	convert := func(obj kruntime.Object) func() {
		return func() {
			_, err := kruntime.DefaultUnstructuredConverter.ToUnstructured(obj)
			must(b, err)
		}
	}
	beside(b, convert(full[v1beta1.Canary](b)), convert(full[upstream.Canary](b)))
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func held(next func() kruntime.Object) func(*testing.B) {
	return func(b *testing.B) {
		for b.Loop() {
			cache := make([]kruntime.Object, 10_000)
			before := heap()
			for i := range cache {
				cache[i] = next()
			}
			b.ReportMetric(float64(heap()-before), "held-B")
			runtime.KeepAlive(cache)
		}
		b.ReportMetric(0, "ns/op")
	}
}

// An informer's cache holds decoded objects.
func BenchmarkHeapOfDecoded(b *testing.B) {
	data := manifestJSON(b, "v1beta1")
	b.Run("ours", held(func() kruntime.Object { return decode[v1beta1.Canary](b, data) }))
	b.Run("peer", held(func() kruntime.Object { return decode[upstream.Canary](b, data) }))
}

func BenchmarkHeapOfCopies(b *testing.B) {
	b.Run("ours", held(full[v1beta1.Canary](b).DeepCopyObject))
	b.Run("peer", held(full[upstream.Canary](b).DeepCopyObject))
}

// keptFromCopies returns the heap that 1,000 pointers hold, each taken from a
// copy of an object that has a string of 50 KB.
func keptFromCopies[T any](pointer func(large string) *T) int64 {
	kept := make([]*T, 1000)
	before := heap()
	for i := range kept {
		kept[i] = pointer(strings.Repeat("a", 50_000))
	}
	defer runtime.KeepAlive(kept)
	return heap() - before
}

func ourSpecWith(large string) *v1beta1.CanarySpec {
	c := v1beta1.Canary{Spec: v1beta1.CanarySpec{MetricsServer: &large, Provider: new("istio"),
		ProgressDeadlineSeconds: new(int32(60))}}
	return &c.DeepCopy().Spec
}

func ourNumber(large string) *int32 { return ourSpecWith(large).ProgressDeadlineSeconds }

func BenchmarkHeapOfKeptPointers(b *testing.B) {
	kept := func(pointer func(string) *int32) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(keptFromCopies(pointer)), "held-B")
			}
			b.ReportMetric(0, "ns/op")
		}
	}
	b.Run("ours", kept(ourNumber))
	b.Run("peer", kept(func(large string) *int32 {
		c := upstream.Canary{Spec: upstream.CanarySpec{MetricsServer: large, Provider: "istio",
			ProgressDeadlineSeconds: new(int32(60))}}
		return c.DeepCopy().Spec.ProgressDeadlineSeconds
	}))
}

func TestAKeptPointerFreesTheStringsBesideIt(t *testing.T) {
	for name, held := range map[string]int64{
		"a copy's number": keptFromCopies(ourNumber),
		"a copy's string": keptFromCopies(func(large string) *string { return ourSpecWith(large).Provider }),
		"a converted number": keptFromCopies(func(large string) *int32 {
			return fromHub(t, &v1beta1.Canary{Spec: *ourSpecWith(large)}).Spec.ProgressDeadlineSeconds
		}),
	} {
		if held > 5<<20 {
			t.Errorf("%s: %d MB of 50 stay alive", name, held>>20)
		}
	}
}

// heldByOneString returns the heap that a pointer holds, once it is all that remains of the copy of a large object.
func heldByOneString(length int) int64 {
	kept := make([]*string, 100)
	before := heap()
	for i := range kept {
		analysis := &v1beta1.CanaryAnalysis{Metrics: make([]v1beta1.CanaryMetric, 1000)}
		for j := range analysis.Metrics {
			analysis.Metrics[j].SetName(strings.Repeat("a", length))
		}
		kept[i] = analysis.DeepCopy().Metrics[500].Name
	}
	defer runtime.KeepAlive(kept)
	return (heap() - before) / int64(len(kept))
}

func TestAKeptStringHoldsAtMost4KB(t *testing.T) {
	for _, length := range []int{2, 23, 33, 225, 256} {
		if held := heldByOneString(length); held > 4000 {
			t.Errorf("among strings of %d bytes, one holds %d", length, held)
		}
	}
}

func BenchmarkHeapOfOneKeptString(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(max(heldByOneString(23), heldByOneString(225))), "held-B")
	}
	b.ReportMetric(0, "ns/op")
}

func toHub(tb testing.TB, old *v1alpha3.Canary) *v1beta1.Canary {
	hub := new(v1beta1.Canary)
	must(tb, v1alpha3.ConvertCanaryToHub(old, hub))
	return hub
}

func fromHub(tb testing.TB, hub *v1beta1.Canary) *v1alpha3.Canary {
	old := new(v1alpha3.Canary)
	must(tb, v1alpha3.ConvertCanaryFromHub(hub, old))
	return old
}

// stashless returns the full Canary without what v1alpha3 cannot hold.
func stashless(tb testing.TB) *v1beta1.Canary {
	old := fromHub(tb, full[v1beta1.Canary](tb))
	old.Annotations = nil
	return toHub(tb, old)
}

func BenchmarkConvertWithNothingToStash(b *testing.B) {
	hub := stashless(b)
	beside(b, func() { sinkObject = fromHub(b, hub) }, func() { sinkObject = hub.DeepCopy() })
}

// The analysis has a hook, so only converting it back tells whether it lost something.
func BenchmarkConvertWithoutAHook(b *testing.B) {
	hub := stashless(b)
	hub.Spec.Analysis = nil
	beside(b, func() { sinkObject = fromHub(b, hub) }, func() { sinkObject = hub.DeepCopy() })
}

// saveWhole keeps the whole object, but for its metadata, as JSON in one
// annotation, in the steps that cluster-api takes.
func saveWhole(tb testing.TB, hub *v1beta1.Canary) map[string]string {
	content, err := kruntime.DefaultUnstructuredConverter.ToUnstructured(hub)
	must(tb, err)
	delete(content, "metadata")
	data, err := json.Marshal(content)
	must(tb, err)
	return map[string]string{"cluster.x-k8s.io/conversion-data": string(data)}
}

// besideWhole goes down to v1alpha3 and up again. The peer's plain conversions
// are stood in for by deep copies, and its hand-written restoring is left out.
func besideWhole(b *testing.B, hub *v1beta1.Canary) {
	report := func(b *testing.B, annotations map[string]string) {
		size := 0
		for key, value := range annotations {
			size += len(key) + len(value)
		}
		b.ReportMetric(float64(size), "stash-B")
	}
	b.Run("ours", func(b *testing.B) {
		loop(func() { sinkObject = toHub(b, fromHub(b, hub)) })(b)
		report(b, fromHub(b, hub).Annotations)
	})
	b.Run("peer", func(b *testing.B) {
		loop(func() {
			sinkObject = hub.DeepCopy().DeepCopy()
			for _, saved := range saveWhole(b, hub) {
				must(b, json.Unmarshal([]byte(saved), new(v1beta1.Canary)))
			}
		})(b)
		report(b, saveWhole(b, hub))
	})
}

func BenchmarkConvertWithAStash(b *testing.B) { besideWhole(b, full[v1beta1.Canary](b)) }

func BenchmarkConvertWithOneStashedField(b *testing.B) {
	hub := stashless(b)
	hub.Spec.SetSuspend(false)
	besideWhole(b, hub)
}

func TestAllocations(t *testing.T) {
	x, y, peer, plain := full[v1beta1.Canary](t), full[v1beta1.Canary](t), full[upstream.Canary](t), stashless(t)
	count := func(work func()) float64 { return testing.AllocsPerRun(20, work) }
	for name, c := range map[string]struct{ got, most float64 }{
		"a chain of getters": {count(func() {
			sinkInt = x.GetSpec().GetAnalysis().GetSessionAffinity().GetMaxAge()
		}), 0},
		"DeepEqual": {count(func() { sinkBool = x.DeepEqual(y) }), 0},
		"DeepCopy": {count(func() { sinkObject = x.DeepCopy() }),
			count(func() { sinkObject = peer.DeepCopy() })},
		"plain conversion": {count(func() { sinkObject = fromHub(t, plain) }),
			2 * count(func() { sinkObject = plain.DeepCopy() })},
	} {
		if c.got > c.most {
			t.Errorf("%s allocates %v times, want at most %v", name, c.got, c.most)
		}
	}
}
