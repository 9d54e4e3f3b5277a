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
	return !strings.Contains("/"+name, "/.") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// sourcesInGit takes REF:PATH as git does: from the repository's top, unless PATH starts with ./ or ../.
func sourcesInGit(arg, object string) (all []source, err error) {
	if ref, _, ok := strings.Cut(object, ":"); !ok || ref == "" || strings.HasPrefix(ref, "-") {
		return nil, fmt.Errorf("%s: write git:REF:PATH, as in git:main:config/crd", arg)
	}
	blob := func(name, id string, inFolder bool) source {
		return source{name, inFolder, func() (io.ReadCloser, error) {
			text, err := git("cat-file", "blob", id)
			return io.NopCloser(bytes.NewReader(text)), err
		}}
	}
	kind, err := git("cat-file", "-t", object)
	if err != nil || strings.TrimSpace(string(kind)) == "blob" {
		return []source{blob(arg, object, false)}, err
	}
	listing, err := git("ls-tree", "-r", "-z", "--full-tree", object)
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && strings.HasPrefix(fields[0], "100") && isManifest(name) {
			all = append(all, blob(strings.TrimSuffix(arg, "/")+"/"+name, fields[2], true))
		}
	}
	return all, err
}

func git(args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return out, nil
}
