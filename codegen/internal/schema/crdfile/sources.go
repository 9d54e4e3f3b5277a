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
	if info, err := os.Stat(arg); err != nil || !info.IsDir() {
		return []source{onDisk(arg, false)}, err
	}
	return sourcesInFolder(arg)
}

func onDisk(name string, inFolder bool) source {
	return source{name, inFolder, func() (io.ReadCloser, error) { return os.Open(name) }}
}

// sourcesInFolder follows a link to a folder last, and only if it has not been there.
func sourcesInFolder(top string) (all []source, err error) {
	var seen []fs.FileInfo
	for dirs := []string{top}; len(dirs) > 0 && err == nil; dirs = dirs[1:] {
		err = fs.WalkDir(os.DirFS(dirs[0]), ".", func(name string, d fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			file := filepath.Join(dirs[0], name)
			switch info, err := os.Stat(file); {
			case err != nil || !info.IsDir(): // opening it gives the error
				if isManifest(name) {
					all = append(all, onDisk(file, true))
				}
			case !d.IsDir():
				if !isHidden(name) {
					dirs = append(dirs, file)
				}
			case name != "." && isHidden(name),
				slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
				return fs.SkipDir
			default:
				seen = append(seen, info)
			}
			return nil
		})
	}
	return all, err
}

func isHidden(name string) bool { return strings.Contains("/"+name, "/.") }

func isManifest(name string) bool {
	return !isHidden(name) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// sourcesInGit takes REF:PATH as git does: from the repository's top, unless PATH starts with ./ or ../.
func sourcesInGit(arg, object string) (all []source, err error) {
	if ref, _, ok := strings.Cut(object, ":"); !ok || ref == "" || strings.HasPrefix(ref, "-") {
		return nil, fmt.Errorf("%s: write git:REF:PATH, as in git:main:config/crd", arg)
	}
	kind, id, err := resolveInGit(object)
	if err != nil {
		return nil, err
	}
	if kind == "blob" {
		return []source{blob(arg, id, false)}, nil
	}
	// As on disk, a linked folder comes last, and no file comes twice by way of one.
	type tree struct{ object, id string }
	seen := map[string]bool{id: true}
	for trees := []tree{{object, id}}; len(trees) > 0; trees = trees[1:] {
		listing, err := git("", "ls-tree", "-r", "-z", "--full-tree", trees[0].id)
		if err != nil {
			return nil, err
		}
		for entry := range strings.SplitSeq(string(listing), "\x00") {
			about, name, _ := strings.Cut(entry, "\t")
			fields := strings.Fields(about) // mode, kind and id
			if len(fields) != 3 || isHidden(name) {
				continue
			}
			full, kind, id := below(trees[0].object, name), fields[1], fields[2]
			if fields[0] == "120000" {
				if kind, id, err = resolveInGit(full); err != nil && isManifest(name) {
					return nil, err
				}
			}
			if kind == "tree" && !seen[id] {
				seen[id], trees = true, append(trees, tree{full, id})
			} else if kind == "blob" && isManifest(name) && (!seen[id] || trees[0].object == object) {
				seen[id], all = true, append(all, blob("git:"+full, id, true))
			}
		}
	}
	return all, nil
}

// below spells a name in the folder REF:PATH.
func below(object, name string) string {
	if strings.HasSuffix(object, ":") {
		return object + name
	}
	return strings.TrimSuffix(object, "/") + "/" + name
}

func blob(name, id string, inFolder bool) source {
	return source{name, inFolder, func() (io.ReadCloser, error) {
		text, err := git("", "cat-file", "blob", id)
		return io.NopCloser(bytes.NewReader(text)), err
	}}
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
