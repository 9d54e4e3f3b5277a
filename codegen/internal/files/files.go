// Package files changes a set of files all together or not at all.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

// Set maps each path to its new content. Nil content removes the file.
type Set map[string][]byte

// Stale returns the sorted paths that Write would change. Line endings do not
// count, since git may have changed them on checkout.
func (s Set) Stale() ([]string, error) {
	lf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	var stale []string
	for _, path := range slices.Sorted(maps.Keys(s)) {
		old, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if exists := err == nil; exists != (s[path] != nil) || !bytes.Equal(lf(old), lf(s[path])) {
			stale = append(stale, path)
		}
	}
	return stale, nil
}

// Write brings the stale files up to date, keeping their modes, and returns
// their paths. It writes every new content beside its target before it renames
// any, so a full disk or a read-only folder leaves the old files whole. An
// interrupt is held off for that moment.
func (s Set) Write() (changed []string, err error) {
	if changed, err = s.Stale(); err != nil {
		return nil, err
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupts)

	var st staging
	defer st.clean()
	for _, path := range changed {
		if s[path] == nil {
			continue
		}
		if err := st.add(path, s[path]); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w; no file was changed", path, err)
		}
	}
	if len(interrupts) > 0 {
		return nil, errors.New("interrupted; no file was changed")
	}
	for _, r := range st.renames {
		if err := os.Rename(r.from, r.to); err != nil {
			return nil, err
		}
	}
	st = staging{}
	for _, path := range changed {
		if s[path] == nil {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return changed, err
}

// staging holds what has been created but is not yet in place.
type staging struct {
	dirs    []string
	renames []rename
}

type rename struct{ from, to string }

func (st *staging) add(path string, content []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := st.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".nilsafe-*")
	if err != nil {
		return err
	}
	st.renames = append(st.renames, rename{f.Name(), path})
	_, err = f.Write(content)
	return errors.Join(err, f.Chmod(mode), f.Close())
}

func (st *staging) mkdir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := st.mkdir(filepath.Dir(dir)); err != nil {
		return err
	}
	st.dirs = append(st.dirs, dir)
	return os.Mkdir(dir, 0o755)
}

func (st *staging) clean() {
	for _, r := range st.renames {
		os.Remove(r.from)
	}
	for _, dir := range slices.Backward(st.dirs) {
		os.Remove(dir)
	}
}
