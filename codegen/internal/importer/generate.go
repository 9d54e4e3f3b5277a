package importer

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/nilsafe/nilsafe/codegen/internal/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/gen"
	"github.com/nilsafe/nilsafe/codegen/internal/load"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
)

// apimachinery is a release that works with the Go that builds this command,
// which the latest need not.
const apimachinery = "k8s.io/apimachinery@v0.37.2"

// generate adds gen's files to the declarations in set, none of which is on
// disk yet. It works in the user's module where it can, so that it sees their
// apimachinery and the files that they have added to the packages.
func (res *Result) generate(ctx context.Context, set fileset.Set, out string) error {
	cfg, root := load.Config{Dir: existingParent(out), Overlay: map[string][]byte{}}, out
	probe := exec.CommandContext(ctx, "go", "list", "-find", model.MetaV1)
	if probe.Dir = cfg.Dir; probe.Run() != nil {
		scratch, err := scratchModule()
		defer os.RemoveAll(scratch)
		if err != nil {
			return err
		}
		root, cfg.Dir = scratch, scratch
		cfg.Env = append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off", "CGO_ENABLED=0")
		res.say(diag.Note, "", "the packages need apimachinery, v0.34 or later; in the module that holds them, run: go get %s && go mod tidy", apimachinery)
	}
	move := func(path, from, to string) string { return filepath.Join(to, strings.TrimPrefix(path, from)) }
	for path, text := range set {
		if text == nil {
			text = []byte(load.Ignored)
		}
		cfg.Overlay[move(path, out, root)] = text
	}
	for _, pkg := range res.Packages {
		cfg.Patterns = append(cfg.Patterns, move(pkg.Dir, out, root))
	}

	// The generator takes no context, and only reads: it can be left behind.
	var generated fileset.Set
	var diags *diag.List
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		generated, diags, err = gen.Run(gen.Options{Load: cfg})
	}()
	select {
	case <-ctx.Done():
		// A go command that it is running has temporary files to remove.
		select {
		case <-done:
		case <-time.After(2 * time.Second):
		}
		return ctx.Err()
	case <-done:
		if err != nil {
			return err
		}
	}
	for _, d := range diags.Sorted() {
		if d.Fatal() {
			res.Diags.Add(d)
		}
	}
	for path, text := range generated {
		path = move(path, root, out)
		if _, err := os.Stat(path); err == nil && !load.Replaceable(path) {
			res.say(diag.Error, path, "nilsafe needs this file's name but did not write it; rename or remove it")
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
func scratchModule() (string, error) {
	dir, err := os.MkdirTemp("", "nilsafe-import-")
	if err != nil {
		return "", err
	}
	text := []byte("module nilsafe.invalid/imported\n\ngo 1.24\n")
	path, version, _ := strings.Cut(apimachinery, "@")
	deps := []*debug.Module{{Path: path, Version: version}} // for a binary that lists none
	if info, ok := debug.ReadBuildInfo(); ok && len(info.Deps) > 0 {
		deps = info.Deps
	}
	for _, m := range deps {
		text = fmt.Appendf(text, "require %s %s\n", m.Path, m.Version)
	}
	return dir, os.WriteFile(filepath.Join(dir, "go.mod"), text, 0o644)
}
