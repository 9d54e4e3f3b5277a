package importer

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// moduleSource is MODULE@VERSION[/FOLDER].
type moduleSource struct {
	module.Version
	folder string // "." for all of it
}

func (m moduleSource) String() string { return m.at(m.folder) }

func (m moduleSource) at(inside string) string {
	return strings.TrimSuffix(m.Path+"@"+m.Version.Version+"/"+inside, "/.")
}

// asModule reports whether an argument has the form of a module. A file of that name wins.
func asModule(arg string) (m moduleSource, ok bool) {
	name, rest, ok := strings.Cut(arg, "@")
	if _, err := os.Stat(arg); err == nil || !ok || module.CheckPath(name) != nil {
		return m, false
	}
	version, folder, _ := strings.Cut(rest, "/")
	return moduleSource{module.Version{Path: name, Version: version}, path.Clean("./" + folder)}, true
}

// download has the go command fetch and check the module, and returns its zip file. It makes the version exact.
func (m *moduleSource) download() (string, error) {
	const form = "A source is MODULE@VERSION[/FOLDER]: the path on the module line of the project's go.mod, " +
		"a tag, a commit or latest, and then the folder. For a project that is no Go module, give its files"
	if m.Version.Version == "" {
		return "", fmt.Errorf("%s has no version. %s", m, form)
	}
	// In a module of its own, the go command touches no go.mod or go.sum of the user's.
	dir, err := os.MkdirTemp("", "nilsafe-import-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module nilsafe.invalid/fetch\n"), 0o644); err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.Command("go", "mod", "download", "-json", "-modfile=go.mod", m.at("."))
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "GOWORK=off", "GOTOOLCHAIN=local")
	out, err := cmd.Output()
	var got struct{ Version, Zip, Sum, Error string }
	_ = json.Unmarshal(out, &got) // if it printed nothing, stderr has the cause
	// A module for a newer Go is fetched and checked, but not unpacked. None of it is built here.
	if got.Sum == "" || got.Zip == "" || err != nil && !strings.Contains(got.Error, "requires go >= ") {
		cause := cmp.Or(got.Error, strings.TrimSpace(stderr.String()), fmt.Sprint(err))
		return "", fmt.Errorf("the go command cannot fetch %s: %s\n%s", m.at("."), cause, form)
	}
	m.Version.Version = got.Version
	return got.Zip, nil
}

// read returns the CRDs in the module's folder. In a whole module, which may also
// hold them as templates or for old servers, a file that cannot be read is a warning.
func (m *moduleSource) read(diags *diag.List, line *progress.Line) ([]*crdfile.CRD, error) {
	line.Stepf("fetching %s", m.at("."))
	file, err := m.download()
	if err != nil {
		return nil, err
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	tree, err := fs.Sub(archive, m.at("."))
	if err != nil {
		return nil, err
	}
	search := func(folder string) ([]*crdfile.CRD, []*crdfile.Error, error) {
		return crdfile.Search(tree, folder, load.Skipped, func(inside string) string {
			line.Stepf("reading %s", inside)
			return m.at(inside)
		})
	}
	lack := "the module has no such folder or file"
	if _, err := fs.Stat(tree, m.folder); err == nil {
		crds, faults, err := search(m.folder)
		switch {
		case err != nil:
			return nil, err
		case len(faults) > 0 && (len(crds) == 0 || m.folder != "."):
			return nil, faults[0]
		case len(crds) > 0:
			for _, fault := range faults {
				diags.Add(diag.Diagnostic{Severity: diag.Warning, Message: "left out " + fault.Error()})
			}
			return crds, nil
		}
		lack = "there is no CustomResourceDefinition in it"
	}
	choices := "if the project keeps its CRDs in another module, a chart or a release file, give that"
	if m.folder != "." {
		if elsewhere, _, _ := search("."); len(elsewhere) > 0 {
			choices = "its CRDs are in " + places(elsewhere, "")
		} else {
			lack += ", and no CRD elsewhere"
		}
	}
	return nil, &crdfile.Error{File: m.String(), Message: lack + "; " + choices}
}

// places lists the sources that would each give one definition of their kinds: the CRDs' folders,
// or else their files. Unless kind is "", it lists only those that have it.
func places(crds []*crdfile.CRD, kind string) string {
	folder := func(crd *crdfile.CRD) string { return path.Dir(filepath.ToSlash(crd.File)) }
	counts, first := map[string]int{}, map[string]*crdfile.CRD{}
	ambiguous := map[string]bool{".": true}
	for _, crd := range crds {
		key := folder(crd) + " " + crd.Spec.Group + " " + crd.Spec.Names.Kind
		ambiguous[folder(crd)] = ambiguous[folder(crd)] || first[key] != nil
		first[key] = crd
		for above := path.Dir(folder(crd)); above != path.Dir(above); above = path.Dir(above) {
			ambiguous[above] = true
		}
	}
	wanted := scope{}
	for _, crd := range crds {
		place := folder(crd)
		if ambiguous[place] {
			place = crd.File
		}
		if counts[place]++; kind == "" || kind == crd.Spec.Names.Kind {
			wanted[place] = true
		}
	}
	names := slices.SortedFunc(maps.Keys(wanted), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%s (%d CRDs)", name, counts[name])
		}
	}
	return finding.Some(names, 8)
}
