package importer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/command/importer"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

// An import gives the same files with no module as in one, over an earlier import.
func TestWithoutAModule(t *testing.T) {
	testmod.Extract(t, "testdata/again.txtar")
	run := func(out, crds string) string {
		var printed strings.Builder
		if cli.Main([]string{"import", "--out", out, crds}, &printed, &printed) != 0 {
			t.Fatal(&printed)
		}
		return printed.String()
	}
	run("apis", "old.yaml")
	run("apis", "new.yaml")
	elsewhere, scratch := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	if out := run(filepath.Join(elsewhere, "apis"), "new.yaml"); !strings.Contains(out, "go mod tidy") {
		t.Errorf("it does not say what to do next:\n%s", out)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("it leaves %v behind", left)
	}
	t.Chdir("apis")
	if _, err := os.Stat("example.com/v2"); err == nil {
		t.Error("the folder of v2 is still there")
	}
	inModule := testmod.Snapshot(t)
	t.Chdir(filepath.Join(elsewhere, "apis"))
	isRecord := func(path, _ string) bool { return filepath.Base(path) == importer.RecordFile } // its path differs
	if diff := cmp.Diff(inModule, testmod.Snapshot(t), cmpopts.IgnoreMapEntries(isRecord)); diff != "" {
		t.Error(diff)
	}
}
