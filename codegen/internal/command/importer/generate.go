package importer

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/command/gen"
	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// release is one of Kubernetes' libraries that works with the Go that builds
// this command, which the latest need not.
const release = "v0.37.2"

// goModule is where the go command runs.
type goModule struct {
	load.Config
	scratch bool
}

// openModule takes the user's module where it can, so that gen sees their
// Kubernetes libraries and the files that they have added to the packages.
func (res *Result) openModule(out string, reuse bool) (m goModule, err error) {
	pkg, library := model.MetaV1, "k8s.io/apimachinery"
	if reuse {
		pkg, library = coreV1, "k8s.io/api"
	}
	m.Dir = existingParent(out)
	probe := exec.Command("go", "list", "-find", pkg)
	if probe.Dir = m.Dir; probe.Run() == nil {
		return m, nil
	}
	need := "the packages need apimachinery, v0.34 or later"
	if reuse {
		need = "the packages need k8s.io/api, and were made for " + release +
			"; with an older one, import again once it is there"
	}
	res.say(diag.Note, "", "%s; in the module that holds them, run: go get %s@%s && go mod tidy", need, library,
		release)
	m.Dir, err = scratchModule(library)
	m.Env, m.scratch = append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off", "CGO_ENABLED=0"), true
	return m, err
}

func (m goModule) close() {
	if m.scratch {
		os.RemoveAll(m.Dir)
	}
}

// batchSize is how many bytes of declarations gen gets at once, which bounds its memory.
const batchSize = 4 << 20

// generate adds gen's files to the declarations in set, none of which is on disk yet.
func (res *Result) generate(m goModule, set fileset.Set, out string, line *progress.Line) error {
	var dirs []string
	batch, size := fileset.Set{}, 0
	for i, pkg := range res.Packages {
		for _, name := range importedFiles {
			path := filepath.Join(pkg.Dir, name)
			if text, ok := set[path]; ok {
				batch[path], size = text, size+len(text)
			}
		}
		if dirs = append(dirs, pkg.Dir); size < batchSize && i < len(res.Packages)-1 {
			continue
		}
		line.Stepf("generating methods (%d of %d packages done)", i+1-len(dirs), len(res.Packages))
		if err := res.generateFor(dirs, m, batch, out); err != nil {
			return err
		}
		maps.Copy(set, batch)
		dirs, batch, size = nil, fileset.Set{}, 0
	}
	return nil
}

func (res *Result) generateFor(dirs []string, m goModule, set fileset.Set, out string) error {
	cfg, root := m.Config, out
	if cfg.Overlay = map[string][]byte{}; m.scratch {
		root = m.Dir
	}
	move := func(path, from, to string) string { return filepath.Join(to, strings.TrimPrefix(path, from)) }
	for path, text := range set {
		if text == nil {
			text = []byte(load.Ignored)
		}
		cfg.Overlay[move(path, out, root)] = text
	}
	for _, dir := range dirs {
		cfg.Patterns = append(cfg.Patterns, move(dir, out, root))
	}

	generated, diags, err := gen.Run(gen.Options{Load: cfg, NoFindings: true})
	if err != nil {
		return err
	}
	for _, d := range diags.Sorted() {
		if d.Fatal() {
			res.Diags.Add(d)
		}
	}
	for path, text := range generated {
		path = move(path, root, out)
		if _, err := os.Stat(path); err == nil && !load.Replaceable(path) {
			res.Diags.Add(gen.InTheWay(path))
		}
		set[path] = text
	}
	return nil
}

func existingParent(dir string) string {
	for {
		if info, err := os.Stat(dir); err == nil && info.IsDir() || filepath.Dir(dir) == dir {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}

// scratchModule makes a module that requires what this command was built from,
// which installing it has left in the module cache.
func scratchModule(library string) (string, error) {
	dir, err := os.MkdirTemp("", "nilsafe-import-")
	if err != nil {
		return "", err
	}
	text := []byte("module nilsafe.invalid/imported\n\ngo 1.24\n")
	deps := []*debug.Module{{Path: library, Version: release}} // for a binary that lists none
	if info, ok := debug.ReadBuildInfo(); ok && len(info.Deps) > 0 {
		deps = info.Deps
	}
	for _, m := range deps {
		text = fmt.Appendf(text, "require %s %s\n", m.Path, m.Version)
	}
	return dir, os.WriteFile(filepath.Join(dir, "go.mod"), text, 0o644)
}
