//go:build unix

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

// madeUpController reads each field of madeUpAPI in a function of its own, which relies
// on its caller's check.
func madeUpController(kind, fields int) string {
	var src strings.Builder
	fmt.Fprintf(&src, "package k%d\nimport (\n\"fmt\"\nv1 \"%s/v1\"\n)\n", kind, scratch.Path)
	var reconcile strings.Builder
	for i := range fields {
		fmt.Fprintf(&src, "func f%d(o *v1.K%d) error {\nif o.S%d.F%d != nil && *o.S%[3]d.F%[4]d < 0 {\n"+
			"return fmt.Errorf(\"%%s: negative\", o.Name)\n}\nreturn nil\n}\n", i, kind, i/20, i%20)
		fmt.Fprintf(&reconcile, "if o.S%d != nil {\nerrs = append(errs, f%d(o))\n}\n", i/20, i)
	}
	fmt.Fprintf(&src, "func Reconcile(o *v1.K%d) (errs []error) {\n%sreturn errs\n}\n", kind, &reconcile)
	return src.String()
}

// Before each run the code changes and is compiled, so that go vet has no result cached
// for it, while both find all else in the build cache.
func BenchmarkVetBesideGoVet(b *testing.B) {
	const kinds, fields = 10, 200
	m := scratch.New(b)
	for _, side := range [][]string{{"ours", m.Nilsafe}, {"peer", "go"}} {
		b.Run(side[0], func(b *testing.B) {
			m.TB = b
			run := func() time.Duration {
				changed := fmt.Sprintln("//", time.Now().UnixNano())
				m.Write("v1/types.go", madeUpAPI(kinds, fields)+changed)
				for k := range kinds {
					m.Write(fmt.Sprintf("k%d/controller.go", k), madeUpController(k, fields)+changed)
				}
				m.Run("go", "build", "./...")
				_, state := m.Measure(side[1], "vet", "./...")
				return state.UserTime() + state.SystemTime()
			}
			run()
			var cpu time.Duration
			for b.Loop() {
				cpu += run()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}
