package effect

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var totals = regexp.MustCompile(`(\d+) trials and (\d+) requests`)

// BenchmarkEffect tries a kind with three children, under an operator that may send 20 requests a second.
func BenchmarkEffect(b *testing.B) {
	crds, err := os.ReadFile("testdata/crds.yaml")
	if err != nil {
		b.Fatal(err)
	}
	for _, size := range []struct {
		name   string
		fields int
		flags  []string
	}{{"30", 30, nil}, {"30 one at a time", 30, []string{"--parallel=1"}}, {"300", 300, nil}} {
		b.Run(size.name, func(b *testing.B) {
			fields := "floors: {type: integer}"
			for i := 1; i < size.fields; i++ {
				fields += fmt.Sprintf(", f%d: {type: %s}", i, []string{"string", "integer", "string", "boolean"}[i%4])
			}
			file := filepath.Join(b.TempDir(), "crds.yaml")
			text := strings.Replace(string(crds), "floors: {type: integer}, name: {type: string}", fields, 1)
			if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
				b.Fatal(err)
			}
			command := operator(b, "-qps=20")
			for b.Loop() {
				out := start(b, []string{"--crd=" + file, "--sample=testdata/mall.yaml"}, size.flags,
					command).wait(0).out.String()
				if !strings.Contains(out, fmt.Sprint(size.fields, " fields took effect")) {
					b.Fatal(out)
				}
				for i, unit := range []string{"trials", "requests"} {
					n, _ := strconv.ParseFloat(totals.FindStringSubmatch(out)[i+1], 64)
					b.ReportMetric(n, unit)
				}
			}
		})
	}
}
