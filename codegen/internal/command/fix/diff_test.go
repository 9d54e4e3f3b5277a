package fix_test

import (
	"io"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestTheDiffIsWhatWriteDoes(t *testing.T) {
	testmod.Extract(t, "testdata/meaning.txtar")
	before := testmod.Snapshot(t)
	args := []string{"fix", "--only", "default-replaces-zero,zero-replaces-default,zero-dropped", "./v1"}
	var patch, messages strings.Builder
	if code := cli.Main(args, &patch, &messages); code != 0 || !maps.Equal(before, testmod.Snapshot(t)) {
		t.Fatalf("without --write it exits %d, or changes files:\n%s", code, &messages)
	}
	cli.Main(append(args, "--write"), io.Discard, io.Discard)
	if text := testmod.Read(t, "use/use.go"); strings.Count(text, "\n") != strings.Count(text, "\r\n") {
		t.Error("line endings changed")
	}
	undo := exec.Command("git", "apply", "--reverse", "--whitespace=nowarn")
	undo.Stdin = strings.NewReader(patch.String())
	if out, err := undo.CombinedOutput(); err != nil {
		t.Fatalf("the diff does not apply: %v\n%s", err, out)
	}
	if diff := cmp.Diff(before, testmod.Snapshot(t)); diff != "" {
		t.Errorf("the diff is not what --write does:\n%s", diff)
	}
}
