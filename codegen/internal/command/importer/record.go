package importer

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// RecordFile holds the go:generate line that repeats an import. Its name sorts after the other generated
// ones, since go generate stops if a file that it has yet to read is removed.
const RecordFile = "zz_imported_by.go"

// record returns the RecordFile of the package in dir.
func (opts *Options) record(origins []origin, dir, pkg string) []byte {
	words := []string{"nilsafe", "import", "--out", "../.."}
	if opts.Reuse {
		words = append(words, "--reuse")
	}
	for _, version := range opts.Versions {
		words = append(words, "--version", version)
	}
	for _, kind := range opts.Kinds {
		words = append(words, "--kind", kind)
	}
	for _, path := range slices.Sorted(maps.Keys(opts.Names)) {
		words = append(words, "--name", path+"="+opts.Names[path])
	}
	lead := "//go:generate"
	for _, o := range origins {
		word, lasts := o.from(dir)
		if words = append(words, word); !lasts {
			lead = "// A source was a pipe, so go generate cannot repeat:"
		}
	}
	for i, word := range words {
		words[i] = generateWord(word)
	}
	return fmt.Appendf(nil, "%s\n\npackage %s\n\n%s %s\n", load.Import.Header(), pkg, lead, strings.Join(words, " "))
}

// from spells a source for a command that runs in dir, and reports whether it can be read again.
func (o origin) from(dir string) (word string, lasts bool) {
	if object, ok := strings.CutPrefix(o.text, "git:"); ok && o.local {
		// git takes other paths from the repository's top.
		if ref, path, _ := strings.Cut(object, ":"); strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") {
			return "git:" + ref + ":" + relative(dir, path), true
		}
	} else if o.local {
		if info, err := os.Stat(o.text); err != nil || !info.IsDir() && !info.Mode().IsRegular() ||
			strings.HasPrefix(o.text, "/dev/") && !strings.HasPrefix(o.text, "/dev/shm/") {
			return o.text, false
		}
		if !filepath.IsAbs(o.text) || sameModule(dir, o.text) {
			return relative(dir, o.text), true
		}
	}
	return o.text, true
}

// physical resolves the links in the part of a path that exists, as ".." does.
func physical(path string) string {
	path, _ = filepath.Abs(path) // Run has asked for the working directory
	parent := existingParent(filepath.Dir(path))
	if real, err := filepath.EvalSymlinks(parent); err == nil {
		return filepath.Join(real, strings.TrimPrefix(path, parent))
	}
	return path
}

func relative(dir, path string) string {
	rel, err := filepath.Rel(physical(dir), physical(path))
	if err != nil {
		return physical(path) // on another drive
	}
	if rel = filepath.ToSlash(rel); !strings.HasPrefix(rel, "../") {
		return "./" + rel
	}
	return rel
}

// sameModule reports whether path lies in the module that holds dir, and so moves with it.
func sameModule(dir, path string) bool {
	top := load.ModuleOf(physical(dir))
	rel, err := filepath.Rel(top, physical(path))
	return top != "" && err == nil && filepath.IsLocal(rel)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./~-]+$`)

// generateWord spells one argument so that go generate neither splits nor expands it.
func generateWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return strconv.Quote(strings.ReplaceAll(word, "$", "${DOLLAR}"))
}
