package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/report/progress"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
)

// origin is one source, as a later run finds it again.
type origin struct {
	text  string
	local bool // text is a path from the working directory, which may follow git:REF:
}

// read returns the CRDs of all sources, and where they are from.
func (res *Result) read(args []string, line *progress.Line) (all []*crdfile.CRD, origins []origin, err error) {
	for _, arg := range args {
		var crds []*crdfile.CRD
		if m, ok := asModule(arg); ok {
			crds, err = m.read(&res.Diags, line)
			origins = append(origins, origin{text: m.String()})
		} else {
			line.Stepf("reading %s", arg)
			crds, err = crdfile.Read(arg)
			origins = append(origins, origin{text: arg, local: true})
		}
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && strings.Contains(arg, "://"):
			return nil, nil, fmt.Errorf("%s: a source is no URL; download the file, or give MODULE@VERSION[/FOLDER]", arg)
		case missing && strings.Contains(arg, "/") && module.CheckPath(arg) == nil:
			return nil, nil, fmt.Errorf("%w; for a Go module, write MODULE@VERSION[/FOLDER]", err)
		case err != nil:
			return nil, nil, err
		}
		all = append(all, crds...)
	}
	return all, origins, nil
}

// Choice is the names that a repeated flag gave, sorted. An empty one takes all. It is a flag.Value.
type Choice []string

func (c *Choice) String() string { return "" }

// Set adds a name.
func (c *Choice) Set(name string) error {
	if i, found := slices.BinarySearch(*c, name); !found {
		*c = slices.Insert(*c, i, name)
	}
	return nil
}

func (c *Choice) takes(name string) bool { return len(*c) == 0 || slices.Contains(*c, name) }

// lacking returns a name that is not among those given.
func (c *Choice) lacking(among scope) (string, bool) {
	for _, name := range *c {
		if !among[name] {
			return name, true
		}
	}
	return "", false
}

// choose returns the CRDs as if they had only the chosen kinds and versions. Each choice must count.
func (opts *Options) choose(crds []*crdfile.CRD) (chosen []*crdfile.CRD, err error) {
	kinds, versions, kept := scope{}, scope{}, scope{}
	for _, crd := range crds {
		if kinds[crd.Spec.Names.Kind] = true; !opts.Kinds.takes(crd.Spec.Names.Kind) {
			continue
		}
		part := *crd
		part.Spec.Versions = nil
		for _, v := range crd.Spec.Versions {
			if versions[v.Name] = true; opts.Versions.takes(v.Name) {
				part.Spec.Versions = append(part.Spec.Versions, v)
			}
		}
		if len(part.Spec.Versions) > 0 {
			chosen, kept[crd.Spec.Names.Kind] = append(chosen, &part), true
		}
	}
	list := func(names scope) string { return finding.Some(slices.Sorted(maps.Keys(names)), 50) }
	if name, ok := opts.Kinds.lacking(kinds); ok {
		return nil, fmt.Errorf("--kind %s: the sources have no such kind, only %s", oneLine(name), list(kinds))
	}
	if name, ok := opts.Versions.lacking(versions); ok {
		return nil, fmt.Errorf("--version %s: the kinds have no such API version, only %s", oneLine(name),
			list(versions))
	}
	if name, ok := opts.Kinds.lacking(kept); ok {
		return nil, fmt.Errorf("--kind %s has none of the chosen versions; the kinds have %s", name, list(versions))
	}
	return chosen, nil
}
