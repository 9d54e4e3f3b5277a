// Package fileset changes a set of files all together or not at all.
package fileset

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
// their paths. It first writes each new content, and a copy of each old one,
// beside its target. Then it renames the new ones into place, and if one rename
// fails it renames the copies back.
func (s Set) Write() (changed []string, err error) {
	if changed, err = s.Stale(); err != nil {
		return nil, err
	}
	var st staging
	defer st.clean()
	for _, path := range changed {
		if err := st.add(path, s[path]); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w; no file was changed", path, err)
		}
	}
	return changed, st.commit()
}

// staging holds what has been created but is not yet in place.
type staging struct {
	dirs  []string
	swaps []swap
}

// swap names the temporary files that hold a target's two contents. One is "" where there is no such content.
type swap struct{ target, before, after string }

// rename is a variable so that a test can make it fail.
var rename = os.Rename

// replace gives the target the content of a temporary file, or none.
func replace(target, content string) error {
	if content == "" {
		return os.Remove(target)
	}
	return rename(content, target)
}

func (st *staging) commit() error {
	for i, next := range st.swaps {
		err := replace(next.target, next.after)
		if err == nil {
			continue
		}
		var stuck error
		for j, done := range st.swaps[:i] {
			if undo := replace(done.target, done.before); undo != nil {
				stuck, st.swaps[j].before = errors.Join(stuck, undo), "" // so that clean keeps the old content
			}
		}
		if stuck != nil {
			return fmt.Errorf("cannot write %s: %w; and these files could not be put back: %w", next.target, err, stuck)
		}
		return fmt.Errorf("cannot write %s: %w; no file was changed", next.target, err)
	}
	st.dirs = nil
	return nil
}

func (st *staging) add(path string, content []byte) (err error) {
	s, mode := swap{target: path}, fs.FileMode(0o644)
	defer func() { st.swaps = append(st.swaps, s) }()
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if real, err := filepath.EvalSymlinks(path); err == nil && content != nil {
			s.target = real
		}
		old, err := os.ReadFile(path)
		if err == nil {
			s.before, err = st.temporary(s.target, old, mode)
		}
		if err != nil {
			return err
		}
	}
	if content != nil {
		s.after, err = st.temporary(s.target, content, mode)
	}
	return err
}

func (st *staging) temporary(beside string, content []byte, mode fs.FileMode) (string, error) {
	if err := st.mkdir(filepath.Dir(beside)); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(filepath.Dir(beside), ".nilsafe-*")
	if err != nil {
		return "", err
	}
	_, err = f.Write(content)
	return f.Name(), errors.Join(err, f.Chmod(mode), f.Close())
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
	for _, s := range st.swaps {
		os.Remove(s.before)
		os.Remove(s.after)
	}
	for _, dir := range slices.Backward(st.dirs) {
		os.Remove(dir)
	}
}
