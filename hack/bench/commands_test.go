//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/internal/shared"
)

// commands reports the CPU time of command lines, with that of their children,
// and the most memory that one process held. A first run warms the caches.
func commands(m scratch.Module, lines ...[]string) func(*testing.B) {
	return func(b *testing.B) {
		m.TB = b
		var cpu time.Duration
		var peak int64
		run := func() {
			for _, line := range lines {
				_, state := m.Measure(line[0], line[1:]...)
				cpu += state.UserTime() + state.SystemTime()
				peak = max(peak, state.SysUsage().(*syscall.Rusage).Maxrss)
			}
		}
		run()
		cpu, peak = 0, 0
		// On Linux a child's peak starts at its parent's, so that is first made small.
		debug.FreeOSMemory()
		_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
		for b.Loop() {
			run()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
		b.ReportMetric(float64(peak), "peak-rss")
	}
}

func tool(m scratch.Module, name string) string {
	out := strings.TrimSpace(m.Run("go", "tool", "-n", name))
	return out[strings.LastIndex(out, "\n")+1:] // after what it downloads
}

// flaggerTypes copies both versions' hand-written types below dir, with the
// markers that the peers need.
func flaggerTypes(m scratch.Module, dir string) {
	hub := scratch.Path + "/" + dir + "/v1beta1"
	paths, _ := filepath.Glob(filepath.Join(shared.Root(), "apis/flagger/*/*.go"))
	for _, path := range paths {
		name := filepath.Base(path)
		if name != "doc.go" && name != "conversion.go" && !strings.HasSuffix(name, "_types.go") {
			continue
		}
		data, err := os.ReadFile(path)
		must(m.TB, err)
		m.Write(filepath.Join(dir, filepath.Base(filepath.Dir(path)), name), strings.NewReplacer(
			"github.com/nilsafe/nilsafe/apis/flagger/v1beta1", hub,
			"// +nilsafe:allow=invalid-after-conversion\n", "", // so that every default check runs
			"// +groupName", "// +kubebuilder:object:generate=true\n// +k8s:defaulter-gen=TypeMeta\n// +groupName",
			"// +nilsafe:hub", "// +k8s:conversion-gen="+hub+"\n// +nilsafe:hub",
		).Replace(string(data)))
	}
}

func genBeside(b *testing.B, peer func(scratch.Module) [][]string) {
	m := scratch.New(b)
	flaggerTypes(m, "ours")
	flaggerTypes(m, "peer")
	b.Run("ours", commands(m, []string{m.Nilsafe, "gen", "--allow-floats", "--crd-dir", "crds", "./ours/..."}))
	b.Run("peer", commands(m, peer(m)...))
}

func BenchmarkGenBesideThreeGenerators(b *testing.B) {
	genBeside(b, func(m scratch.Module) [][]string {
		return [][]string{
			{tool(m, "controller-gen"), "object", "paths=./peer/..."},
			{tool(m, "defaulter-gen"), "--output-file", "zz_generated.defaults.go", "./peer/..."},
			{tool(m, "conversion-gen"), "--output-file", "zz_generated.conversion.go", "./peer/..."},
		}
	})
}

func BenchmarkGenBesideControllerGen(b *testing.B) {
	genBeside(b, func(m scratch.Module) [][]string {
		return [][]string{{tool(m, "controller-gen"), "object", "crd:allowDangerousTypes=true",
			"paths=./peer/...", "output:crd:dir=peer-crds"}}
	})
}

const copyBenchmark = `package v1beta1

import (
	"encoding/json"
	"os"
	"testing"
)

var sink *Canary

func BenchmarkCopy(b *testing.B) {
	var c Canary
	if data, err := os.ReadFile("canary.json"); err != nil || json.Unmarshal(data, &c) != nil {
		b.Fatal("no Canary")
	}
	for b.Loop() {
		sink = c.DeepCopy()
	}
}
`

// Both generators are given the same pointer types.
func BenchmarkDeepCopyBesideControllerGen(b *testing.B) {
	m := scratch.New(b)
	for _, side := range []string{"ours", "peer"} {
		flaggerTypes(m, side)
		m.Write(side+"/v1beta1/copy_test.go", copyBenchmark)
	}
	m.Write("canary.json", string(manifestJSON(b, "v1beta1")))
	m.Run(m.Nilsafe, "gen", "--allow-floats", "./ours/v1beta1")
	m.Run(tool(m, "controller-gen"), "object", "paths=./peer/v1beta1")
	for _, side := range []string{"ours", "peer"} {
		binary := filepath.Join(m.Dir, side+".test")
		m.Run("go", "test", "-vet=off", "-c", "-o", binary, "./"+side+"/v1beta1")
		b.Run(side, commands(m, []string{binary, "-test.bench=Copy", "-test.benchtime=300000x"}))
	}
}

// madeUpAPI has kinds with that many fields each, in structs of twenty.
func madeUpAPI(kinds, fields int) string {
	var src strings.Builder
	src.WriteString("// +groupName=example.com\npackage v1\nimport metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n")
	for k := range kinds {
		fmt.Fprintf(&src, "// +kubebuilder:object:root=true\ntype K%d struct {\nmetav1.TypeMeta `json:\",inline\"`\n"+
			"metav1.ObjectMeta `json:\"metadata,omitzero\"`\n", k)
		for s := range fields / 20 {
			fmt.Fprintf(&src, "S%d *K%dS%[1]d `json:\"s%[1]d,omitempty\"`\n", s, k)
		}
		src.WriteString("}\n")
		for s := range fields / 20 {
			fmt.Fprintf(&src, "type K%dS%d struct {\n", k, s)
			for f := range 20 {
				// The names differ, so that import cannot fold the structs into one.
				fmt.Fprintf(&src, "F%d *int32 `json:\"k%ds%df%[1]d,omitempty\"`\n", f, k, s)
			}
			src.WriteString("}\n")
		}
	}
	return src.String()
}

func BenchmarkGrowthOfCommands(b *testing.B) {
	m := scratch.New(b)
	for dir, size := range map[string][2]int{"usual": {3, 300}, "fields": {3, 3000}, "kinds": {30, 300}} {
		m.Write(dir+"/v1/types.go", madeUpAPI(size[0], size[1]))
		m.Run(m.Nilsafe, "gen", "--crd-dir", dir+"/crds", "./"+dir+"/v1")
	}
	for _, c := range [][]string{
		{"gen", "--crd-dir", "DIR/crds", "./DIR/v1"},
		{"check", "./DIR/v1"},
		{"import", "--out", "DIR/imported", "DIR/crds"},
	} {
		in := func(dir string) []string {
			return append([]string{m.Nilsafe}, strings.Fields(strings.ReplaceAll(strings.Join(c, " "), "DIR", dir))...)
		}
		for _, grown := range []string{"fields", "kinds"} {
			b.Run(c[0]+"/"+grown+"/10x", commands(m, in(grown)))
			b.Run(c[0]+"/"+grown+"/1x", commands(m, in("usual")))
		}
	}
}
