package testmod

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// Main is the command under test.
type Main func(args []string, stdout, stderr io.Writer) int

// Transcripts runs each testdata/*.txtar in a module made of its files. The text
// above the files holds "# comments" and "$ commands", each with the output that
// it must give; -update rewrites that output. The commands are:
//
//	nilsafe ARG...  its output, its exit code unless 0, and the files that it changed
//	go ARG...       must succeed
//	cat FILE...
//	head FILE       its lines above the package clause
//	cp FROM TO
func Transcripts(t *testing.T, main Main) {
	names, _ := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatal("testdata has no transcript")
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			path, _ := filepath.Abs(name)
			archive := Extract(t, path)
			var got strings.Builder
			for line := range strings.Lines(string(archive.Comment)) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					got.WriteString(line + run(t, main, strings.Fields(command)))
				} else if strings.HasPrefix(line, "# ") {
					got.WriteString(line)
				}
			}
			if *update {
				archive.Comment = []byte(got.String())
				Write(t, path, string(txtar.Format(archive)))
			} else if diff := cmp.Diff(string(archive.Comment), got.String()); diff != "" {
				t.Errorf("the transcript differs (-want +got); if that is right, run with -update:\n%s", diff)
			}
		})
	}
}

// Extract is New with the files of an archive. One whose name ends in .crlf is
// written without that ending, with a BOM and Windows line breaks.
func Extract(t *testing.T, path string) *txtar.Archive {
	t.Helper()
	archive := txtar.Parse([]byte(Read(t, path)))
	files := map[string]string{}
	for _, f := range archive.Files {
		name, windows := strings.CutSuffix(f.Name, ".crlf")
		if files[name] = string(f.Data); windows {
			files[name] = "\ufeff" + strings.ReplaceAll(files[name], "\n", "\r\n")
		}
	}
	New(t, files)
	return archive
}

func run(t *testing.T, main Main, words []string) string {
	var out strings.Builder
	switch args := words[1:]; words[0] {
	case "nilsafe":
		before := Snapshot(t)
		if code := main(args, &out, &out); code != 0 {
			fmt.Fprintf(&out, "[exit %d]\n", code)
		}
		describeChanges(&out, before, Snapshot(t))
	case "go":
		Go(t, args...)
	case "cat":
		for _, name := range args {
			out.WriteString(Read(t, name))
		}
	case "head":
		top, _, _ := strings.Cut(Read(t, args[0]), "\npackage ")
		out.WriteString(top)
	case "cp":
		Write(t, args[1], Read(t, args[0]))
	default:
		t.Fatalf("a transcript has no command %q", words[0])
	}
	dir, _ := os.Getwd()
	// Output must not be taken for a comment or a command.
	return strings.NewReplacer(dir, "$DIR", "\r", "", "\ufeff", "", "\n# ", "\n #", "\n$ ",
		"\n $").Replace("\n" + out.String())[1:]
}

func describeChanges(w io.Writer, before, after map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, existed := before[name]; !existed || old != after[name] {
			fmt.Fprintf(w, "[wrote %s]\n", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, exists := after[name]; !exists {
			fmt.Fprintf(w, "[removed %s]\n", name)
		}
	}
}
