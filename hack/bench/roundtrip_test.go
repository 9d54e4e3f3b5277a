//go:build unix

package bench

import (
	"errors"
	"flag"
	"fmt"
	"math/rand"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	peer "k8s.io/apimachinery/pkg/api/apitesting/roundtrip"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/roundtrip"
)

var suites = flag.Bool("suites", false, "time both round-trip suites")

// TestRoundTripSuite is a benchmark. The peer needs a *testing.T, so it prints its own
// lines in the format of one.
func TestRoundTripSuite(t *testing.T) {
	if !*suites {
		t.Skip("a benchmark; pass -suites")
	}
	s := runtime.NewScheme()
	must(t, errors.Join(v1beta1.AddToScheme(s), v1alpha3.AddToScheme(s)))
	timed := func(name string, suite func()) {
		start := cpuTime(t)
		suite()
		fmt.Printf("BenchmarkRoundTripSuite/%s 1 %d cpu-ns/op\n", name, cpuTime(t)-start)
	}
	timed("ours", func() {
		_, err := roundtrip.Check(s, roundtrip.CRDs(flagger.CRDs, "*.yaml"))
		must(t, err)
	})

	*peer.FuzzIters = 1000
	codecs := serializer.NewCodecFactory(s)
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), codecs)
	timed("peer", func() {
		for gvk, typ := range s.AllKnownTypes() {
			if strings.Contains(typ.PkgPath(), "nilsafe") && !strings.HasSuffix(gvk.Kind, "List") {
				peer.RoundTripSpecificKindWithoutProtobuf(t, gvk, s, codecs, filler, nil)
			}
		}
	})
}
