//go:build unix

package bench

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

var fetches = flag.Bool("upstream", false, "fetch other projects, and build their types from an empty cache")

const gatewayRecipe = `package apis

//go:generate nilsafe import --out . --version v1 sigs.k8s.io/gateway-api@v1.6.3/config/crd/standard
`

const (
	prometheus       = "github.com/prometheus-operator/prometheus-operator"
	prometheusRecipe = "package apis\n\n//go:generate nilsafe import --out . --version v1 " +
		prometheus + "@v0.95.2/example/prometheus-operator-crd-full\n"
)

// Each side ends with the project's v1 types compiled. Downloads are not counted, nor is the standard library.
func BenchmarkImportBesideOwnPackages(b *testing.B) {
	if !*fetches {
		b.Skip("it needs the network and some minutes; pass -upstream")
	}
	base, standard := scratch.New(b), b.TempDir()
	base.Run("env", "GOCACHE="+standard, "go", "build", "std")
	b.Setenv("PATH", filepath.Dir(base.Nilsafe)+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, p := range []struct{ name, recipe, own, version string }{
		{"gateway-api", gatewayRecipe, "sigs.k8s.io/gateway-api/apis/v1", "v1.6.3"},
		{"prometheus-operator", prometheusRecipe, prometheus + "/pkg/apis/monitoring/v1", "v0.95.2"},
	} {
		m := scratch.New(b)
		m.Run("go", "get", p.own+"@"+p.version)
		m.Write("first/generate.go", p.recipe)
		m.Run("go", "generate", "./first") // downloads the CRDs
		m.Write("apis/generate.go", p.recipe)
		b.Run(p.name+"/ours", fromColdCache(m, standard, "./apis/...", []string{"go", "generate", "./apis"}))
		b.Run(p.name+"/peer", fromColdCache(m, standard, p.own))
	}
}

// fromColdCache runs the command lines and builds a package, with a copy of a build cache.
func fromColdCache(m scratch.Module, cache, pkg string, lines ...[]string) func(*testing.B) {
	return func(b *testing.B) {
		m.TB = b
		var first, build time.Duration
		for b.Loop() {
			fresh := b.TempDir()
			must(b, os.CopyFS(fresh, os.DirFS(cache)))
			cpu := func(line ...string) time.Duration {
				_, state := m.Measure("env", append([]string{"GOCACHE=" + fresh}, line...)...)
				return state.UserTime() + state.SystemTime()
			}
			for _, line := range lines {
				first += cpu(line...)
			}
			build += cpu("go", "build", pkg)
		}
		b.Logf("%v of the CPU time came before the build", first/time.Duration(b.N))
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64((first+build).Milliseconds())/float64(b.N), "cpu-ms/op")
		others := m.Run("go", "list", "-deps", "-f", "{{if and .Module .DepOnly}}{{.ImportPath}}{{end}}", pkg)
		b.ReportMetric(float64(len(strings.Fields(others))), "dependencies")
		files := m.Run("go", "list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, pkg)
		size := 0
		for name := range strings.Lines(strings.TrimSpace(files)) {
			text, err := os.ReadFile(strings.TrimSpace(name))
			must(b, err)
			size += strings.Count(string(text), "\n")
		}
		b.ReportMetric(float64(size), "lines")
	}
}
