// Package load finds Go packages and hands them to controller-tools' loader.
package load

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"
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

// Result is the loaded packages. They are parsed and type-checked on demand.
type Result struct {
	Fset *token.FileSet
	// Roots are the packages that the patterns match and the hubs that those
	// name, each after those it depends on.
	Roots []*loader.Package
	// Matched holds the import paths that the patterns match.
	Matched map[string]bool
	// ByPath holds the roots and all that they import.
	ByPath map[string]*loader.Package
}

// Ignored is the content of an overlay that hides a file.
const Ignored = "//go:build ignore\n\npackage ignore\n"

var hubMarker = regexp.MustCompile(`(?m)^\s*//\s*\+nilsafe:hub="?(\w[\w./~-]*)`)

// Packages loads what the patterns match. An error means that the go command
// could not say what that is.
func Packages(cfg Config) (*Result, error) {
	// controller-tools would hide every package's generated files with a build
	// tag, and with them the DeepCopyInto methods of other people's types.
	// A later -tags flag replaces its own.
	flags := cfg.BuildFlags()
	matched, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles, Dir: cfg.Dir, Env: cfg.Env, BuildFlags: flags, Overlay: cfg.Overlay,
	}, cfg.Patterns...)
	if err != nil {
		return nil, err
	}
	res := &Result{Fset: token.NewFileSet(), Matched: map[string]bool{}, ByPath: map[string]*loader.Package{}}
	overlay, hubs := map[string][]byte{}, map[string]string{}
	maps.Copy(overlay, cfg.Overlay)
	var paths []string
	for _, pkg := range matched {
		if len(pkg.GoFiles) == 0 {
			if len(pkg.Errors) > 0 {
				return nil, errors.New(pkg.Errors[0].Msg)
			}
			continue
		}
		if pkg.PkgPath == "command-line-arguments" {
			return nil, errors.New("name packages, such as ./api/..., not files")
		}
		res.Matched[pkg.PkgPath] = true
		paths = append(paths, pkg.PkgPath)
		for _, file := range pkg.GoFiles {
			if IsGeneratedName(file) && Replaceable(file) {
				if cfg.HideGenerated {
					overlay[file] = []byte(Ignored)
				}
				continue
			}
			text := cfg.Overlay[file]
			if text == nil {
				if text, err = os.ReadFile(file); err != nil {
					return nil, err
				}
			}
			if m := hubMarker.FindSubmatch(text); m != nil && !strings.Contains(string(m[1]), "...") {
				hubs[pkg.PkgPath] = string(m[1])
				paths = append(paths, string(m[1]))
			}
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s matches no Go package", strings.Join(cfg.Patterns, " "))
	}
	slices.Sort(paths)

	// Import paths, unlike folder patterns, keep the loader out of nested modules.
	roots, err := loader.LoadRootsWithConfig(&packages.Config{
		Mode: packages.NeedModule, Dir: cfg.Dir, Env: cfg.Env, BuildFlags: flags, Fset: res.Fset, Overlay: overlay,
	}, slices.Compact(paths)...)
	if err != nil {
		return nil, err
	}
	res.order(roots, hubs)
	return res, res.parseOverlay(cfg.Overlay)
}

// parseOverlay parses the packages that have such files, which controller-tools
// would read from disk.
func (r *Result) parseOverlay(overlay map[string][]byte) error {
	for _, pkg := range r.ByPath {
		if !slices.ContainsFunc(pkg.CompiledGoFiles, func(name string) bool { return overlay[name] != nil }) {
			continue
		}
		for _, name := range pkg.CompiledGoFiles {
			var text any
			if overlay[name] != nil {
				text = overlay[name]
			}
			file, err := parser.ParseFile(r.Fset, name, text, parser.ParseComments)
			if err != nil {
				return err
			}
			pkg.Syntax = append(pkg.Syntax, file)
		}
	}
	return nil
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

// order indexes all packages and lists the roots, dependencies and hubs first.
func (r *Result) order(roots []*loader.Package, hubs map[string]string) {
	rootAt := map[string]*loader.Package{}
	for _, root := range roots {
		rootAt[root.PkgPath] = root
	}
	var visit func(*loader.Package)
	visit = func(pkg *loader.Package) {
		if pkg == nil || r.ByPath[pkg.PkgPath] != nil {
			return
		}
		r.ByPath[pkg.PkgPath] = pkg
		if strings.HasPrefix(pkg.PkgPath, "k8s.io/api") {
			pkg.CompiledGoFiles = slices.DeleteFunc(slices.Clone(pkg.CompiledGoFiles), declaresNoTypes)
		}
		visit(rootAt[hubs[pkg.PkgPath]])
		for _, path := range slices.Sorted(maps.Keys(pkg.Imports())) {
			visit(pkg.Imports()[path])
		}
		if rootAt[pkg.PkgPath] != nil {
			r.Roots = append(r.Roots, pkg)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(rootAt)) {
		visit(rootAt[path])
	}
}

// declaresNoTypes picks out the files that make up most of Kubernetes' own API
// packages and say nothing about their shape.
func declaresNoTypes(file string) bool {
	name := filepath.Base(file)
	return name == "generated.pb.go" || name == "types_swagger_doc_generated.go"
}
