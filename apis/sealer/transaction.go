package sealer

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

// A transaction holds new contents in memory and writes all of them or none.
type transaction struct {
	root   string // free of symbolic links, as are the paths of files
	files  []*file
	byPath map[string]*file
	dirs   map[string]bool // those that hold the files
	rename func(from, to string) error
}

type file struct {
	path    string
	info    fs.FileInfo // nil if it does not exist yet
	content []byte      // nil until staged
}

func begin(root string) (*transaction, error) {
	info, err := os.Stat(root)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", root)
	}
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("root: %w", err)
	}
	return &transaction{root: root, byPath: map[string]*file{}, dirs: map[string]bool{}, rename: os.Rename}, nil
}

// open returns the file at a local path. All paths to one file give the same.
func (tx *transaction) open(local string) (*file, error) {
	existing, missing := filepath.Join(tx.root, local), ""
	for {
		if _, err := os.Lstat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		existing, missing = filepath.Dir(existing), filepath.Join(filepath.Base(existing), missing)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("a symbolic link on the way points to nothing")
	} else if err != nil {
		return nil, err
	}
	if rel, err := filepath.Rel(tx.root, resolved); err != nil || !filepath.IsLocal(rel) {
		return nil, errors.New("a symbolic link on the way leaves the root")
	}

	path := filepath.Join(resolved, missing)
	if f := tx.byPath[path]; f != nil {
		return f, nil
	}
	if tx.dirs[path] {
		return nil, errors.New("an earlier Config makes it a folder")
	}
	for dir := filepath.Dir(path); len(dir) > len(tx.root); dir = filepath.Dir(dir) {
		if tx.byPath[dir] != nil {
			return nil, errors.New("an earlier Config makes one of its folders a file")
		}
		tx.dirs[dir] = true
	}
	f := &file{path: path}
	if missing == "" {
		if f.info, err = os.Stat(path); err != nil {
			return nil, err
		}
		if !f.info.Mode().IsRegular() {
			return nil, errors.New("it is not a regular file")
		}
	}
	tx.files, tx.byPath[path] = append(tx.files, f), f
	return f, nil
}

// read returns the staged content, else that on disk.
func (f *file) read() (content []byte, exists bool, err error) {
	switch {
	case f.content != nil, f.info == nil:
		return f.content, f.content != nil, nil
	case f.info.Size() > manifest.MaxSize:
		return nil, true, fmt.Errorf("it is over the limit of %d MiB", manifest.MaxSize>>20)
	}
	content, err = os.ReadFile(f.path)
	return content, true, err
}

func (f *file) unchanged() bool {
	if f.info == nil || f.info.Size() != int64(len(f.content)) {
		return false
	}
	old, err := os.ReadFile(f.path)
	return err == nil && bytes.Equal(old, f.content)
}

// commit writes every file beside its place, and only then renames them. A hard
// link keeps each old file until the last rename is done.
func (tx *transaction) commit() (err error) {
	type step struct{ path, fresh, backup string }
	var steps []step
	var scratch []string // files and folders to remove, in reverse
	var folders []string // the same, but only after an error
	defer func() {
		if err != nil {
			scratch = append(folders, scratch...)
		}
		for _, path := range slices.Backward(scratch) {
			os.Remove(path)
		}
	}()

	for _, f := range slices.DeleteFunc(tx.files, (*file).unchanged) {
		dir := filepath.Dir(f.path)
		if err := makeFolder(dir, &folders); err != nil {
			return err
		}
		s := step{path: f.path, fresh: filepath.Join(dir, ".sealer-"+rand.Text())}
		scratch = append(scratch, s.fresh)
		if err := f.writeTo(s.fresh); err != nil {
			return fmt.Errorf("write %s: %w", f.path, err)
		}
		if f.info != nil {
			s.backup = s.fresh + ".old"
			scratch = append(scratch, s.backup)
			if err := os.Link(f.path, s.backup); err != nil {
				return err
			}
		}
		steps = append(steps, s)
	}

	for i, s := range steps {
		if err = tx.rename(s.fresh, s.path); err == nil {
			continue
		}
		for _, done := range steps[:i] {
			if done.backup == "" {
				err = errors.Join(err, os.Remove(done.path))
			} else if failure := os.Rename(done.backup, done.path); failure != nil {
				err = errors.Join(err, failure) // names the backup, which must stay
				scratch = slices.DeleteFunc(scratch, func(path string) bool { return path == done.backup })
			}
		}
		return err
	}
	return nil
}

// makeFolder is os.MkdirAll that notes what it made.
func makeFolder(dir string, made *[]string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(dir), made); err != nil {
		return err
	}
	*made = append(*made, dir)
	return os.Mkdir(dir, 0o755)
}

func (f *file) writeTo(path string) error {
	mode := fs.FileMode(0o644)
	if f.info != nil {
		mode = 0o600 // until it has its owner
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.content)
	if f.info != nil {
		err = errors.Join(err, keepOwner(out, f.info), out.Chmod(f.info.Mode()))
	}
	return errors.Join(err, out.Sync(), out.Close())
}
