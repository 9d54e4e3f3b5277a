//go:build linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/apis/overlay"
	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

// capped runs a command with 4 GB for its data. It must give that exit code.
func capped(code int, line ...string) []string {
	script := fmt.Sprintf(`ulimit -d 4000000; "$@" >/dev/null; test $? -eq %d`, code)
	return append([]string{"sh", "-c", script, "sh"}, line...)
}

// fill repeats a piece up to 30 MB.
func fill(piece string) string { return strings.Repeat(piece, 30e6/len(piece)) }

// These have no peer: what counts is their peak memory.
func BenchmarkLargeYAML(b *testing.B) {
	const tiny = "- {a: 1}\n"
	const head = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: shop\n  labels:\n    app: shop\n"
	object := head + "s0:\n"
	for i := range 15 {
		object += fmt.Sprintf("  f%d: 7\n", i)
	}
	m := withUpgrades(b)
	m.Write("documents.yaml", fill("---\n"+object))
	m.Write("list.yaml", "items:\n"+fill("- "+strings.ReplaceAll(object, "\n", "\n  ")+"s20: {}\n")+"kind: List\n")
	m.Write("tiny-maps.yaml", head+"s0:\n"+fill(tiny))
	m.Write("tiny-maps-within-the-limit.yaml", fill("---\n"+head+"s0:\n  f0: 7\ns20:\n"+strings.Repeat(tiny, 330_000)))
	for _, name := range []string{"documents", "list", "tiny-maps", "tiny-maps-within-the-limit"} {
		line := capped(1, m.Nilsafe, "diff", "--objects", name+".yaml", "1x/old.yaml", "1x/new.yaml")
		b.Run("objects/"+name, commands(m, line))
	}
	b.Run("import/tiny-maps", commands(m, capped(1, m.Nilsafe, "import", "--out", "apis", "tiny-maps.yaml")))
}

var tinyMaps = flag.Int("tiny-maps", 0, "how many tiny maps TestOnePatch patches")

// TestOnePatch is the child process of BenchmarkLargeOverlay.
func TestOnePatch(t *testing.T) {
	if *tinyMaps == 0 {
		t.Skip("a benchmark runs this")
	}
	_, err := overlay.YAML([]byte("size: 1\nitems:\n"+strings.Repeat("- {a: 1}\n", *tinyMaps)), []byte("size: 0"))
	must(t, err)
}

func BenchmarkLargeOverlay(b *testing.B) {
	self, err := os.Executable()
	must(b, err)
	m := scratch.Module{Dir: b.TempDir()}
	b.Run("at-the-limit", commands(m, capped(0, self, "-test.run=^TestOnePatch$", "-tiny-maps=374000")))
	b.Run("10MB", commands(m, capped(1, self, "-test.run=^TestOnePatch$", "-tiny-maps=1111111")))
}

func BenchmarkLargeKind(b *testing.B) {
	m := scratch.New(b)
	// Each struct of twenty fields is a field too.
	m.Write("at-the-limit/v1/types.go", madeUpAPI(1, 57_000))
	m.Write("past-it/v1/types.go", madeUpAPI(1, 199_000))
	for code, name := range []string{"at-the-limit", "past-it"} {
		b.Run(name, commands(m, capped(code, m.Nilsafe, "gen", "--crd-dir", name+"/crds", "./"+name+"/v1")))
	}
}
