package yamledit

import (
	"flag"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/txtar"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

var update = flag.Bool("update", false, "rewrite the results in testdata")

// TestGolden reads archives in which each case is three files: NAME/target,
// NAME/patch and NAME/result. The patch goes into the first document.
func TestGolden(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatal("no archives")
	}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil || len(archive.Files)%3 != 0 {
			t.Fatalf("%s: want three files for each case (%v)", name, err)
		}
		for i := 0; i < len(archive.Files); i += 3 {
			target, patch, result := string(archive.Files[i].Data), string(archive.Files[i+1].Data), &archive.Files[i+2]
			t.Run(path.Dir(result.Name), func(t *testing.T) {
				got := patched(t, target, patch)
				if *update {
					result.Data = []byte(got)
				}
				if diff := cmp.Diff(string(result.Data), got); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
				crlf := strings.NewReplacer("\n", "\r\n").Replace
				if windows := patched(t, crlf(target), patch); windows != crlf(got) && !strings.HasPrefix(got, "error: ") {
					t.Errorf("with CRLF: got %q", windows)
				}
			})
		}
		if *update {
			if err := os.WriteFile(name, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func patched(t *testing.T, target, patch string) string {
	read := func(text string) []*yaml.Node {
		roots, err := manifest.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return roots
	}
	roots, change := read(target), read(patch)[0]
	var out string
	var err error
	if strings.HasPrefix(target, `{"`) {
		if change, err = AsJSON(change); err != nil {
			return "error: " + err.Error() + "\n"
		}
	}
	if len(roots) == 0 {
		out, err = Append(target, Merged(nil, change, false))
	} else {
		out, err = Rewrite(target, roots, 0, Merged(roots[0], change, false))
	}
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	return out
}
