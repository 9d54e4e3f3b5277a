package crdfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// source is one file, wherever it is kept.
type source struct {
	name     string
	inFolder bool
	open     func() (io.ReadCloser, error)
}

func (s source) read() ([]byte, error) {
	f, err := s.open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// sourcesAt lists what an argument names: a file, a folder, "-" or git:REF:PATH.
// In a folder and those below it, it takes the .yaml, .yml and .json files that are not hidden.
func sourcesAt(arg string, stdin io.Reader) (all []source, err error) {
	if arg == "-" && stdin != nil {
		return []source{{name: "stdin", open: func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }}}, nil
	}
	if object, ok := strings.CutPrefix(arg, "git:"); ok {
		return sourcesInGit(arg, object)
	}
	onDisk := func(name string, inFolder bool) source {
		return source{name, inFolder, func() (io.ReadCloser, error) { return os.Open(name) }}
	}
	if info, err := os.Stat(arg); err != nil || !info.IsDir() {
		return []source{onDisk(arg, false)}, err
	}
	err = fs.WalkDir(os.DirFS(arg), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case d.IsDir() && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case !d.IsDir() && isManifest(name):
			all = append(all, onDisk(filepath.Join(arg, name), true))
		}
		return nil
	})
	return all, err
}

func isManifest(name string) bool {
	return !strings.Contains("/"+name, "/.") &&
		slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// sourcesInGit takes REF:PATH as git does: from the repository's top, unless PATH starts with ./ or ../.
func sourcesInGit(arg, object string) (all []source, err error) {
	if ref, _, ok := strings.Cut(object, ":"); !ok || ref == "" || strings.HasPrefix(ref, "-") {
		return nil, fmt.Errorf("%s: write git:REF:PATH, as in git:main:config/crd", arg)
	}
	ref, dir, _ := strings.Cut(object, ":")
	kind, id, err := resolveInGit(object)
	if err != nil {
		return nil, err
	}
	blob := func(name, id string, inFolder bool) source {
		return source{name, inFolder, func() (io.ReadCloser, error) {
			text, err := git("", "cat-file", "blob", id)
			return io.NopCloser(bytes.NewReader(text)), err
		}}
	}
	if kind == "blob" {
		return []source{blob(arg, id, false)}, nil
	}
	listing, err := git("", "ls-tree", "-r", "-z", "--full-tree", id)
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about) // mode, kind and id
		if len(fields) != 3 || !isManifest(name) {
			continue
		}
		if kind, id = fields[1], fields[2]; fields[0] == "120000" {
			if kind, id, err = resolveInGit(ref + ":" +
				strings.TrimPrefix(strings.TrimSuffix(dir, "/")+"/"+name, "/")); err != nil {
				return nil, err
			}
		}
		if kind == "blob" {
			all = append(all, blob(strings.TrimSuffix(arg, "/")+"/"+name, id, true))
		}
	}
	return all, err
}

// resolveInGit follows symbolic links to what REF:PATH stands for.
func resolveInGit(object string) (kind, id string, err error) {
	out, err := git(object+"\n", "cat-file", "--follow-symlinks", "--batch-check=%(objecttype) %(objectname)")
	kind, id, _ = strings.Cut(strings.TrimSpace(string(out)), " ")
	if err == nil && kind != "blob" && kind != "tree" {
		err = fmt.Errorf("git: %s does not exist, or is a link to what is not in the repository", object)
	}
	return kind, id, err
}

func git(stdin string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return out, nil
}
