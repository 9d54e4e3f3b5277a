package diff_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestTranscripts(t *testing.T) { testmod.Transcripts(t, cli.Main) }

func TestGit(t *testing.T) {
	testmod.Extract(t, "testdata/resources.txtar")
	for _, args := range []string{"init", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"} {
		if out, err := exec.Command("git", strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	testmod.Write(t, "old/all.yaml", strings.Replace(testmod.Read(t, "old/all.yaml"), "size:", "count:", 1))
	t.Chdir("old")
	for _, old := range []string{"git:HEAD:old", "git:HEAD:old/", "git:HEAD:./all.yaml"} {
		var out strings.Builder
		if code := cli.Main([]string{"diff", old, "."}, &out, &out); code != 1 ||
			!strings.Contains(out.String(), "3 kinds checked: 1 error") {
			t.Errorf("%s exits %d:\n%s", old, code, &out)
		}
	}
}
