// Package shared finds the third-party CRDs and manifests that tests read.
// They are not ours to redistribute, so they live beside the checkout, in
// ../shared/data. A test that needs them is skipped where they are absent, and
// fails there when CI=true.
package shared

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the top folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Path returns the location of a data file or folder, such as "flagger/crd.yaml".
func Path(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "true" {
			tb.Fatalf("third-party test data is missing: %v", err)
		}
		tb.Skipf("third-party test data is missing: %v", err)
	}
	return path
}

// Read returns the content of a data file.
func Read(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(Path(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// Glob returns the locations of the data files that match, of which there must
// be at least one.
func Glob(tb testing.TB, pattern string) []string {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(Path(tb, "."), filepath.FromSlash(pattern)))
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no test data matches %s (%v)", pattern, err)
	}
	return paths
}
