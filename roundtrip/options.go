package roundtrip

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/compare"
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
	zeros   bool // see AllowHarmlessZeros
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
	if err := errors.Join(errs...); err != nil || !c.zeros || len(c.crds) > 0 {
		return c, err
	}
	return c, errors.New("AllowHarmlessZeros needs CRDs: only they tell which fields are required or have a default")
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

// Strict makes [Check] return, and [Test] list in full, the notes that nearly every
// API has, such as the [Undecodable] of a plain int32. They never fail.
func Strict() Option {
	return option(func(c *config) error {
		c.strict = true
		return nil
	})
}

// AllowHarmlessZeros accepts each zero that JSON drops or adds at an optional field
// without a default, as a bool with omitempty drops false. That changes nothing for
// a controller that takes zero and unset for the same, and "nilsafe check" only
// warns of it.
//
// If the server refuses such a zero, or fills in defaults below it, the finding
// stays. The option needs [CRDs].
func AllowHarmlessZeros() Option {
	return option(func(c *config) error {
		c.zeros = true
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

// unallowed returns the findings that no option accepts: the worst for each stage, path and fault.
func (c *config) unallowed(findings []graded) (kept []graded) {
	index := map[[3]string]int{}
	for _, f := range findings {
		allowed := c.zeros && f.zero == compare.Idle
		for _, a := range c.allows {
			if a.kind == f.GVK.Kind && a.path == f.Path && a.fault == f.Fault {
				a.used, allowed = true, true
			}
		}
		key := [3]string{f.Stage, f.Path, string(f.Fault)}
		switch i, seen := index[key]; {
		case allowed:
		case !seen || f.Path == "" && f.zero == 0: // the whole object has one for each missing conversion
			index[key], kept = len(kept), append(kept, f)
		case f.severity < kept[i].severity:
			kept[i] = f
		}
	}
	return kept
}

func (c *config) unusedAllows() error {
	var errs []error
	for _, a := range c.allows {
		if !a.used {
			errs = append(errs, fmt.Errorf("Allow(%q, %q, %s) is unused: it matches no finding; remove or correct it",
				a.kind, a.path, a.fault))
		}
	}
	return errors.Join(errs...)
}
