// Package scratch makes throwaway modules in which tests run the command.
package scratch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nilsafe/nilsafe/internal/shared"
)

// Path is the import path of every such module.
const Path = "example.com/m"

// Module has the dependencies of hack, so that nothing is downloaded or compiled twice.
type Module struct {
	TB      testing.TB
	Dir     string
	Nilsafe string // the command, built from the checkout
}

// New returns a module without packages.
func New(tb testing.TB) Module {
	tb.Helper()
	m := Module{TB: tb, Dir: tb.TempDir()}
	for _, name := range []string{"go.mod", "go.sum"} {
		m.Copy(filepath.Join(shared.Root(), "hack", name), name)
	}
	m.Run("go", "mod", "edit", "-module="+Path, "-replace=github.com/nilsafe/nilsafe="+shared.Root())
	var err error
	if m.Nilsafe, err = Nilsafe(); err != nil {
		tb.Fatal(err)
	}
	return m
}

// Nilsafe returns the path of the command in the build cache, so that all tests link it only once.
var Nilsafe = sync.OnceValues(func() (string, error) {
	cmd := exec.Command("go", "tool", "-n", "nilsafe")
	cmd.Dir, cmd.Stderr = filepath.Join(shared.Root(), "codegen"), os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
})

// Write creates a file in the module.
func (m Module) Write(name, text string) {
	m.TB.Helper()
	name = filepath.Join(m.Dir, name)
	err := os.MkdirAll(filepath.Dir(name), 0o755)
	if err == nil {
		err = os.WriteFile(name, []byte(text), 0o644)
	}
	if err != nil {
		m.TB.Fatal(err)
	}
}

// Read returns the text of a file in the module.
func (m Module) Read(name string) string {
	m.TB.Helper()
	data, err := os.ReadFile(filepath.Join(m.Dir, name))
	if err != nil {
		m.TB.Fatal(err)
	}
	return string(data)
}

// Copy copies a file into the module.
func (m Module) Copy(from, to string) {
	m.TB.Helper()
	data, err := os.ReadFile(from)
	if err != nil {
		m.TB.Fatal(err)
	}
	m.Write(to, string(data))
}

// Run runs a command in the module, which must succeed, and returns all that it printed.
func (m Module) Run(name string, args ...string) string {
	m.TB.Helper()
	out, _ := m.Measure(name, args...)
	return out
}

// Measure is Run, and also returns what the process used.
func (m Module) Measure(name string, args ...string) (string, *os.ProcessState) {
	m.TB.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = m.Dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.TB.Fatalf("%s %s: %v\n%s", filepath.Base(name), strings.Join(args, " "), err, out)
	}
	return string(out), cmd.ProcessState
}
