package roundtrip

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// An Option configures [Test], [Fuzz] and [Check]. Each may be given many times.
type Option interface{ apply(*config) error }

type option func(*config) error

func (o option) apply(c *config) error { return o(c) }

type config struct {
	crds    map[schema.GroupVersionKind]crd.Version
	samples map[reflect.Type][]any
	allows  []*allowance
	strict  bool
}

type allowance struct {
	kind, path string
	fault      Fault
	used       bool
}

func configure(opts []Option) (*config, error) {
	c := &config{crds: map[schema.GroupVersionKind]crd.Version{}, samples: map[reflect.Type][]any{}}
	var errs []error
	for _, o := range opts {
		if o != nil {
			errs = append(errs, o.apply(c))
		}
	}
	return c, errors.Join(errs...)
}

// CRDs gives the API's CustomResourceDefinitions: the YAML or JSON files of fsys
// that match the glob, as in [fs.Glob]. They say which values are legal, what the
// server prunes and what it defaults. Without them every value that the Go types
// can decode counts as legal, and every field as optional.
func CRDs(fsys fs.FS, glob string) Option {
	return option(func(c *config) error {
		if err := c.readCRDs(fsys, glob); err != nil {
			return fmt.Errorf("CRDs(%q): %w", glob, err)
		}
		return nil
	})
}

func (c *config) readCRDs(fsys fs.FS, glob string) error {
	if fsys == nil {
		return errors.New("the file system is nil")
	}
	names, err := fs.Glob(fsys, glob)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("no file matches")
	}
	found := 0
	for _, name := range names {
		if info, err := fs.Stat(fsys, name); err == nil && info.IsDir() {
			continue
		}
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return err
		}
		versions, err := crd.ReadCRDs(name, data)
		if err != nil {
			return err
		}
		for _, v := range versions {
			gvk := schema.GroupVersionKind{Group: v.Group, Version: v.Name, Kind: v.Kind}
			if earlier, ok := c.crds[gvk]; ok && !reflect.DeepEqual(earlier.Schema, v.Schema) {
				return fmt.Errorf("%s: a second, different schema for %s", name, label(gvk))
			}
			c.crds[gvk] = v
		}
		found += len(versions)
	}
	if found == 0 {
		return fmt.Errorf("no CustomResourceDefinition in %s", strings.Join(names, ", "))
	}
	return nil
}

// Samples gives the values to try wherever a field has type T or *T, each as
// JSON text: Samples[Color](`"#ff0000"`, `"#000000"`). It is needed only for a
// type with its own encoding that accepts no value the schema or the type
// suggests. A sample is left out where the schema forbids it.
func Samples[T any](json ...string) Option {
	return option(func(c *config) error {
		t := gotype.Indirect(reflect.TypeFor[T]())
		if len(json) == 0 {
			return fmt.Errorf("no values in Samples[%s]", t)
		}
		for _, text := range json {
			v, err := jsontree.Decode([]byte(text))
			if err != nil {
				return fmt.Errorf("in Samples[%s], %q is not JSON (a string needs its quotes): %w", t, text, err)
			}
			c.samples[t] = append(c.samples[t], v)
		}
		return nil
	})
}

// Strict makes [Test] fail on what it would only warn of: [Invalid], and served
// versions that differ and have no conversion. Faults that later releases add will
// fail under it too.
func Strict() Option {
	return option(func(c *config) error {
		c.strict = true
		return nil
	})
}

// Allow accepts the findings with exactly that path and fault, in every stage
// and every version of the kind, which is a name such as "Canary". The reason is
// for the reader and must not be empty. An Allow that accepts nothing is an
// error, so that it cannot outlive its cause.
func Allow(kind, path string, f Fault, reason string) Option {
	return option(func(c *config) error {
		if strings.TrimSpace(reason) == "" {
			return fmt.Errorf("Allow(%q, %q, %s) needs a reason", kind, path, f)
		}
		c.allows = append(c.allows, &allowance{kind: kind, path: path, fault: f})
		return nil
	})
}

func (c *config) unallowed(findings []graded) []graded {
	return slices.DeleteFunc(findings, func(f graded) bool {
		allowed := false
		for _, a := range c.allows {
			if a.kind == f.GVK.Kind && a.path == f.Path && (a.fault == f.Fault || a.fault == f.formerly && f.formerly != "") {
				a.used, allowed = true, true
			}
		}
		return allowed
	})
}

func (c *config) unusedAllows() error {
	var errs []error
	for _, a := range c.allows {
		if !a.used {
			errs = append(errs, fmt.Errorf("Allow(%q, %q, %s) is unused: it matches no finding; remove or correct it", a.kind, a.path, a.fault))
		}
	}
	return errors.Join(errs...)
}
