// Package testmod makes throwaway Go modules for tests of the command.
package testmod

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Path is the import path of every such module.
const Path = "example.com/m"

// New writes the files into a module with this module's dependencies, so that
// nothing is downloaded, and makes it the working directory.
func New(t *testing.T, files map[string]string) {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(self), "..", "..")
	t.Chdir(t.TempDir())
	_, requirements, _ := strings.Cut(Read(t, filepath.Join(root, "go.mod")), "\n")
	Write(t, "go.mod", "module "+Path+"\n"+requirements)
	Write(t, "go.sum", Read(t, filepath.Join(root, "go.sum")))
	for name, text := range files {
		Write(t, name, text)
	}
}

// Write creates or replaces a file.
func Write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's text.
func Read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Snapshot returns the text of every file in the module.
func Snapshot(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[filepath.ToSlash(path)] = Read(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Go runs the go command in the module, and fails the test if it fails.
func Go(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}
