package gen

import (
	"bytes"
	"encoding/json"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/fileset"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// This file decides which files on disk are gen's to replace or remove.

// InTheWay is the fault of a file that has the name of a generated one, and is someone else's.
func InTheWay(path string) diag.Diagnostic {
	return diag.Diagnostic{
		Pos:     token.Position{Filename: path},
		Message: "nilsafe needs this file's name but did not write it; rename or remove it",
	}
}

// codeFiles returns each package's Go files, and the removal of those that it no longer needs.
func codeFiles(api *model.API, code goCode) fileset.Set {
	files := fileset.Set{}
	for pkg, sources := range code {
		if len(pkg.Types) == 0 {
			continue
		}
		for _, name := range load.GeneratedFiles {
			path := filepath.Join(filepath.Dir(pkg.GoFiles[0]), name)
			if _, err := os.Stat(path); err != nil || load.Replaceable(path) {
				files[path] = sources[name]
			} else if sources[name] != nil {
				api.Diags.Add(InTheWay(path))
			}
		}
	}
	return files
}

// crdFiles returns a file for each CRD, and the removal of those of former kinds.
func crdFiles(api *model.API, crds map[string]crdText, opts Options) fileset.Set {
	files := fileset.Set{}
	for name, crd := range crds {
		files[filepath.Join(opts.CRDDir, name)] = crd.text
	}
	entries, _ := os.ReadDir(opts.CRDDir) // if it is there but unreadable, writing will say so
	for _, entry := range entries {
		path := filepath.Join(opts.CRDDir, entry.Name())
		crd, wanted := crds[entry.Name()]
		if !wanted && (filepath.Ext(path) != ".yaml" || !entry.Type().IsRegular()) {
			continue
		}
		old, err := os.ReadFile(path)
		if err != nil || bytes.Equal(old, crd.text) {
			continue
		}
		sources := sourcesOf(old)
		isElsewhere := func(pkg string) bool { return !api.Matched[pkg] }
		switch {
		case wanted && !mayReplace(entry.Name(), old):
			api.Diags.Add(InTheWay(path))
		case wanted:
			checkVersions(api, crd.CRD, sources)
		case len(sources) > 0 && !slices.ContainsFunc(sources, isElsewhere):
			if c := contentOf(entry.Name(), old); c.ownCRDs == 1 && c.others == 0 && !c.broken {
				files[path] = nil
			}
		}
	}
	return files
}

// mayReplace takes a file that is empty, or that gen or controller-gen wrote and nobody has
// added an object to. One of gen's need not parse: it may hold a merge conflict.
func mayReplace(name string, text []byte) bool {
	c := contentOf(name, text)
	generated := len(sourcesOf(text)) > 0 || c.byControllerGen && !c.broken
	return len(bytes.TrimSpace(text)) == 0 || generated && c.others == 0
}

// sourcesOf returns the packages that gen's header names, if it stands among a file's leading comments.
func sourcesOf(text []byte) []string {
	lines, _ := crdfile.Lines("", text) // what is no text has no header
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if rest, ok := strings.CutPrefix(line, crdHeaderStart); ok && strings.HasSuffix(rest, crdHeaderEnd) {
			return strings.Fields(strings.TrimSuffix(rest, crdHeaderEnd))
		}
		if line != "" && line != "---" && line[0] != '#' {
			break
		}
	}
	return nil
}

const controllerGenVersion = "controller-gen.kubebuilder.io/version"

// content counts the objects in a file.
type content struct {
	ownCRDs         int // those that the file is named after
	others          int // those that gen never puts there
	byControllerGen bool
	broken          bool
}

func contentOf(name string, text []byte) (c content) {
	err := crdfile.EachObject([]string{"-"}, bytes.NewReader(text), func(text []byte) {
		var object metav1.PartialObjectMetadata
		_ = json.Unmarshal(text, &object) // what does not fit counts among the others
		plural, group, _ := strings.Cut(object.Name, ".")
		switch {
		case object.Kind == "CustomResourceDefinition" && crdFileName(group, plural) == name:
			c.ownCRDs++
			c.byControllerGen = metav1.HasAnnotation(object.ObjectMeta, controllerGenVersion)
		case c.ownCRDs == 0 || !strings.HasPrefix(object.Name, stashWebhookPrefix):
			c.others++
		}
	})
	c.broken = err != nil
	return c
}

// checkVersions refuses to write a CRD without a version that it had, if that
// version's package still exists and was merely left out of the command.
func checkVersions(api *model.API, crd *model.CRD, former []string) {
	pkg := crd.Packages[0]
	for _, path := range former {
		if api.Matched[path] || pkg.Module == nil {
			continue
		}
		rel, ok := strings.CutPrefix(path, pkg.Module.Path+"/")
		if found, _ := filepath.Glob(filepath.Join(pkg.Module.Dir, rel, "*.go")); ok && len(found) > 0 {
			api.Diags.Errorf(pkg.Kind(crd.Spec.Names.Kind).Pos(),
				"the CRD %s also comes from %s, and would lose that version; "+
					"name all versions in one run, or delete the CRD's file first", crd.Name, path)
		}
	}
}
