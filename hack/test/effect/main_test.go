// Package effect tests nilsafe effect as its users run it. It needs KUBEBUILDER_ASSETS.
package effect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
)

var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "operator"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

var buildOperator = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", bin, "./operator").CombinedOutput()
})

// operator returns the end of a command line that runs the test operator.
func operator(tb testing.TB, flags ...string) []string {
	tb.Helper()
	needServer(tb)
	if out, err := buildOperator(); err != nil {
		tb.Fatalf("%v\n%s", err, out)
	}
	return append([]string{"--", filepath.Join(bin, "operator")}, flags...)
}

func needServer(tb testing.TB) {
	tb.Helper()
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		tb.Skip("this needs a real API server; run make e2e")
	}
}

var shops = []string{"--crd=testdata/crds.yaml", "--sample=testdata/shop.yaml"}

// A run is one of nilsafe effect.
type run struct {
	*exec.Cmd
	tb       testing.TB
	tmp      string
	out, err bytes.Buffer
}

func start(tb testing.TB, args ...[]string) *run {
	tb.Helper()
	nilsafe, err := scratch.Nilsafe()
	if err != nil {
		tb.Fatal(err)
	}
	r := &run{Cmd: exec.Command(nilsafe, append([]string{"effect"}, slices.Concat(args...)...)...), tb: tb,
		tmp: tb.TempDir()}
	r.Env, r.Stdout, r.Stderr = append(os.Environ(), "TMPDIR="+r.tmp, "TOKEN=inherited"), &r.out, &r.err
	if err := r.Start(); err != nil {
		tb.Fatal(err)
	}
	return r
}

// wait checks the exit code, and that no file or process is left.
func (r *run) wait(code int) *run {
	r.tb.Helper()
	if _ = r.Wait(); r.ProcessState.ExitCode() != code {
		r.tb.Fatalf("exit %d, want %d\n%s%s", r.ProcessState.ExitCode(), code, &r.out, &r.err)
	}
	if left, _ := os.ReadDir(r.tmp); len(left) > 0 {
		r.tb.Errorf("it left %v", left)
	}
	if left := r.processes(); len(left) > 0 {
		r.tb.Errorf("it left %q running", left)
	}
	return r
}

// processes returns the programs whose temporary folder lies in the run's. It finds none without /proc.
func (r *run) processes() (programs []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("TMPDIR="+r.tmp)) {
			program, _ := os.Readlink(filepath.Join(filepath.Dir(file), "exe"))
			programs = append(programs, filepath.Base(program))
		}
	}
	return programs
}

type finding struct {
	Severity, Rule, Kind, Path, Message, Witness string
}

func (f finding) String() string {
	return fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Kind, " ", f.Path)
}

var asJSON = []string{"--format=json"}

func (r *run) findings() []finding {
	r.tb.Helper()
	var report struct{ Findings []finding }
	if err := json.Unmarshal(r.out.Bytes(), &report); err != nil {
		r.tb.Fatalf("%v\n%s", err, &r.out)
	}
	return report.Findings
}
