package crdgen

import (
	"bytes"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// File is a manifest that one of controller-tools' generators made.
type File struct {
	Generator, Name string
	Text            bytes.Buffer
}

// WritesItself reports whether applyconfiguration is asked for, which knows no output rules and writes to
// disk as it goes.
func (c *CommandLine) WritesItself() bool { return c.theirs["applyconfiguration"] != nil }

// WritesWebhooks reports whether the webhook generator is asked for, and its output kept.
func (c *CommandLine) WritesWebhooks() bool {
	return c.theirs["webhook"] != nil && !c.Output("webhook").Discard
}

// WithWebhooks adds YAML documents to the webhook generator's file, which it may not have made.
func WithWebhooks(files []*File, documents []byte) []*File {
	if len(documents) == 0 {
		return files
	}
	i := slices.IndexFunc(files, func(f *File) bool { return f.Generator == "webhook" })
	if i < 0 {
		i, files = len(files), append(files, &File{Generator: "webhook", Name: "manifests.yaml"})
	}
	files[i].Text.Write(documents)
	return files
}

// RunTheirs runs the generators other than object and crd, unchanged.
func (c *CommandLine) RunTheirs(tags string, diags *diag.List) ([]*File, error) {
	if len(c.theirs) == 0 {
		return nil, nil
	}
	names := slices.Sorted(maps.Keys(c.theirs))
	var all genall.Generators
	for _, name := range names {
		all = append(all, new(c.theirs[name]))
	}
	runtime, err := all.ForRootsWithConfig(&packages.Config{BuildFlags: load.Config{Tags: tags}.BuildFlags()},
		c.Paths...)
	if err != nil {
		return nil, err
	}
	// gengo names the running program in its headers, and "by nilsafe" would pass for gen's output.
	defer func(name string) { os.Args[0] = name }(os.Args[0])
	os.Args[0] = "controller-gen"
	var out memory
	for _, name := range names {
		context := runtime.GenerationContext
		out.generator, context.OutputRule = name, &out
		if err := c.theirs[name].Generate(&context); err != nil {
			diags.Add(diag.Diagnostic{Message: name + ": " + err.Error()})
		}
	}
	var roots []*packages.Package
	for _, root := range runtime.Roots {
		roots = append(roots, root.Package)
	}
	for pkg := range packages.Postorder(roots) {
		for _, e := range pkg.Errors {
			if e.Kind != packages.TypeError { // packages are checked only in part
				diags.Add(diag.Diagnostic{Pos: diag.ParsePosition(e.Pos), Message: e.Msg})
			}
		}
	}
	return out.files, nil
}

// memory keeps what generators of controller-tools write.
type memory struct {
	generator string
	files     []*File
}

func (m *memory) Open(_ *loader.Package, name string) (io.WriteCloser, error) {
	m.files = append(m.files, &File{Generator: m.generator, Name: name})
	return unclosed{&m.files[len(m.files)-1].Text}, nil
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
