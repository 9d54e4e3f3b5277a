package fix

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
)

// Diff writes what Write would change, as a patch for the working directory,
// and returns the paths concerned.
func Diff(w io.Writer, set fileset.Set) ([]string, error) {
	stale, err := set.Stale()
	if err != nil {
		return nil, err
	}
	wd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	for _, path := range stale {
		old, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		name, err := filepath.Rel(wd, path)
		if err != nil {
			return nil, err
		}
		side := func(prefix string, text []byte) string {
			if text == nil {
				return "/dev/null"
			}
			return prefix + filepath.ToSlash(name)
		}
		if err := difflib.WriteUnifiedDiff(w, difflib.UnifiedDiff{
			A: lines(old), FromFile: side("a/", old), B: lines(set[path]), ToFile: side("b/", set[path]), Context: 3,
		}); err != nil {
			return nil, err
		}
	}
	return stale, nil
}

func lines(text []byte) []string {
	all := slices.Collect(strings.Lines(string(text)))
	if n := len(all); n > 0 && !strings.HasSuffix(all[n-1], "\n") {
		all[n-1] += "\n\\ No newline at end of file\n"
	}
	return all
}
