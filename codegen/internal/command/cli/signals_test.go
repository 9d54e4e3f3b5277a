//go:build unix

package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
)

const manyFiles = 1000

// TestSignalledProcess is the child of the two tests below.
func TestSignalledProcess(t *testing.T) {
	switch os.Getenv("SIGNALLED") {
	case "":
		t.Skip("only the tests of signals run it")
	case "reading":
		GuardProcess()
		if _, err := os.CreateTemp("", "overlay"); err != nil {
			t.Fatal(err)
		}
		fmt.Println("ready")
		_, _ = io.ReadAll(os.Stdin)
	case "writing":
		defer GuardProcess()()
		files := fileset.Set{}
		for i := range manyFiles {
			files[fmt.Sprint("out/", i)] = []byte("new")
		}
		if _, err := write(files, io.Discard); err != nil {
			t.Fatal(err)
		}
	}
}

func child(t *testing.T, doing string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self, "-test.run=^TestSignalledProcess$")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "SIGNALLED="+doing, "TMPDIR="+cmd.Dir)
	return cmd
}

func TestASignalLeavesNoTemporaryFile(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGQUIT} {
		cmd := child(t, "reading")
		_, _ = cmd.StdinPipe() // it stays open
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(out).ReadString('\n')
		_ = cmd.Process.Signal(signal)
		_ = cmd.Wait()
		if left, _ := filepath.Glob(filepath.Join(cmd.Dir, "[no]*")); len(left) > 0 ||
			cmd.ProcessState.ExitCode() != exitBroken {
			t.Errorf("%v: %v, and it left %v", signal, cmd.ProcessState, left)
		}
	}
}

func TestASignalLetsAWriteFinish(t *testing.T) {
	cmd := child(t, "writing")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	out := filepath.Join(cmd.Dir, "out")
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(out); err == nil {
			break
		}
	}
	_ = cmd.Process.Signal(syscall.SIGHUP)
	err := cmd.Wait()
	all, _ := os.ReadDir(out)
	if hidden, _ := filepath.Glob(filepath.Join(out, ".*")); err != nil || len(all) != manyFiles || len(hidden) > 0 {
		t.Errorf("%v, with %d files, of which %d are temporary", err, len(all), len(hidden))
	}
}
