// Package load asks the go command for packages, and tells who wrote their files.
package load

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/packages"

	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// Config says what to load.
type Config struct {
	Dir      string   // where the go command runs; "" is the working directory
	Env      []string // its environment; nil is this process's
	Patterns []string // as for go build
	Tags     string   // comma-separated build tags
	// HideGenerated loads the matched packages as if gen had never run there,
	// so that missing or stale output cannot get in the way.
	HideGenerated bool
	// Overlay replaces or adds files, by absolute path.
	Overlay map[string][]byte
}

// Listing is what the patterns match.
type Listing struct {
	Matched map[string]bool   // by import path
	Hubs    map[string]string // the import path that a matched package names as its hub
	Overlay map[string][]byte // the Config's, and the files that it hides
}

// Ignored is the content of an overlay that hides a file.
const Ignored = "//go:build ignore\n\npackage ignore\n"

// ErrNoPackages is the error for patterns that match nothing.
var ErrNoPackages = errors.New("matches no Go package")

// List resolves the patterns. An error means that the go command could not.
func List(cfg Config) (*Listing, error) {
	matched, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles, Dir: cfg.Dir, Env: cfg.Env, BuildFlags: cfg.BuildFlags(),
		Overlay: cfg.Overlay,
	}, cfg.Patterns...)
	if err != nil {
		return nil, err
	}
	l := &Listing{Matched: map[string]bool{}, Hubs: map[string]string{}, Overlay: map[string][]byte{}}
	maps.Copy(l.Overlay, cfg.Overlay)
	for _, pkg := range matched {
		switch {
		case len(pkg.GoFiles) == 0 && len(pkg.Errors) > 0:
			return nil, errors.New(pkg.Errors[0].Msg)
		case pkg.PkgPath == "command-line-arguments":
			return nil, errors.New("name packages, such as ./api/..., not files")
		}
		for _, file := range pkg.GoFiles {
			l.Matched[pkg.PkgPath] = true
			if cfg.HideGenerated && slices.Contains(GeneratedFiles, filepath.Base(file)) && Replaceable(file) {
				l.Overlay[file] = []byte(Ignored)
			} else if hub := hubIn(file, cfg.Overlay[file]); hub != "" {
				l.Hubs[pkg.PkgPath] = hub
			}
		}
	}
	if len(l.Matched) == 0 {
		return nil, fmt.Errorf("%s %w", strings.Join(cfg.Patterns, " "), ErrNoPackages)
	}
	return l, nil
}

// hubIn returns the package that a file's +nilsafe:hub names, or "". What is
// wrong with the file or the marker is reported once the package is loaded.
func hubIn(name string, text []byte) string {
	if text == nil {
		text, _ = os.ReadFile(name)
	}
	if author, _ := Preamble(text); author == Gen {
		return ""
	}
	file, _ := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
	for _, group := range file.Comments {
		for _, c := range group.List {
			if line := marker.Text(c); strings.HasPrefix(line, marker.Prefix) {
				if m, err := marker.Parse(line, token.NoPos); err == nil {
					if hub, ok := m.Value.(marker.Hub); ok && module.CheckImportPath(string(hub)) == nil &&
						!strings.Contains(string(hub), "...") {
						return string(hub)
					}
				}
			}
		}
	}
	return ""
}

// BuildFlags returns the flags for the go command.
func (cfg Config) BuildFlags() []string { return []string{"-tags=" + mergeTags(cfg.Tags)} }

// mergeTags joins the given tags with those of GOFLAGS, which a flag would replace.
func mergeTags(tags string) string {
	for flag := range strings.FieldsSeq(os.Getenv("GOFLAGS")) {
		if more, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), "tags="); ok {
			tags += "," + more
		}
	}
	return strings.Trim(tags, ",")
}
