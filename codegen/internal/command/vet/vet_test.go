package vet_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// The test binary is also the -vettool of the go vet that it runs.
func TestMain(m *testing.M) {
	cli.ServeGoVet(os.Args[1:])
	os.Exit(m.Run())
}

func TestTranscripts(t *testing.T) { testmod.Transcripts(t, cli.Main) }

type found struct {
	Rule, Path, File, Witness string
	Line                      int
}

func vet(t *testing.T, args ...string) []found {
	t.Helper()
	var out, errs strings.Builder
	cli.Main(append([]string{"vet", "--format", "json"}, args...), &out, &errs)
	var report struct{ Findings []found }
	if err := json.Unmarshal([]byte(out.String()), &report); err != nil ||
		strings.Count(errs.String(), "\n") > strings.Count(errs.String(), "never-read cannot judge") {
		t.Fatalf("%v\n%s", err, &errs)
	}
	return report.Findings
}

func goVet(t *testing.T, args ...string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// It fails if it finds anything.
	out, _ := exec.Command("go", append([]string{"vet", "-vettool=" + self}, args...)...).CombinedOutput()
	return string(out)
}

// cases makes the module of cases, and returns the findings that its comments expect of one driver.
func cases(t *testing.T, driver string) (want []string) {
	path, _ := filepath.Abs("testdata/cases/cases.txtar")
	archive := testmod.Extract(t, path)
	testmod.Go(t, "mod", "edit", "-require=example.com/shared@v0.0.0", "-replace=example.com/shared=./shared")
	expectation := regexp.MustCompile(`// (?:want|` + driver + `) (.*)`)
	for _, f := range archive.Files {
		for i, line := range strings.Split(string(f.Data), "\n") {
			if m := expectation.FindStringSubmatch(line); m != nil {
				for part := range strings.SplitSeq(m[1], ";") {
					words := strings.Fields(part)
					for _, path := range words[1:] {
						want = append(want, fmt.Sprintf("%s:%d %s %s", f.Name, i+1, words[0], path))
					}
				}
			}
		}
	}
	return want
}

func compare(t *testing.T, want, got []string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("the findings differ (-want +got):\n%s", diff)
	}
}

func TestCasesUnderTheCommand(t *testing.T) {
	want := cases(t, "command")
	for _, args := range [][]string{{"./..."}, {"--no-compile", "./..."}} {
		var got []string
		for _, f := range vet(t, args...) {
			got = append(got, fmt.Sprintf("%s:%d %s %s", f.File, f.Line, f.Rule, f.Path))
		}
		compare(t, want, got)
	}
}

func TestCasesUnderGoVet(t *testing.T) {
	want := cases(t, "analyzer")
	for i, finding := range want { // this rule's message has no path
		if before, _, ok := strings.Cut(finding, " write-through-getter "); ok {
			want[i] = before + " write-through-getter "
		}
	}
	var got []string
	diagnostic := regexp.MustCompile(`^(\S+:\d+):\d+: .*?: (?:(\S+) is (?:optional|nullable))?.* \[([a-z-]+)\]`)
	for line := range strings.Lines(goVet(t, "-tags", "unused", "./...")) {
		if m := diagnostic.FindStringSubmatch(line); m != nil {
			got = append(got, m[1]+" "+m[3]+" "+m[2])
		} else if !strings.HasPrefix(line, "#") {
			t.Errorf("go vet printed %s", line)
		}
	}
	compare(t, want, got)
}
