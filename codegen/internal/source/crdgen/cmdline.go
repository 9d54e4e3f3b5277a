package crdgen

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/applyconfiguration"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"
	"sigs.k8s.io/controller-tools/pkg/schemapatcher"
	"sigs.k8s.io/controller-tools/pkg/webhook"
)

// CommandLine is the options of a controller-gen command.
type CommandLine struct {
	Object *ObjectOptions // nil if not asked for, as is the next
	CRD    *CRDOptions
	Paths  []string

	theirs  map[string]genall.Generator
	outputs map[string]Output // by generator; "" has the default
}

// ObjectOptions are the arguments of "object". The field names here and in
// CRDOptions spell them, so one that controller-gen gains later is an error.
type ObjectOptions struct {
	HeaderFile string `marker:",optional"`
	Year       string `marker:",optional"`
}

// CRDOptions are the arguments of "crd". The last two are not controller-gen's.
type CRDOptions struct {
	HeaderFile                 string   `marker:",optional"`
	Year                       string   `marker:",optional"`
	AllowDangerousTypes        bool     `marker:",optional"`
	MaxDescLen                 *int     `marker:",optional"`
	CRDVersions                []string `marker:"crdVersions,optional"`
	IgnoreUnexportedFields     *bool    `marker:",optional"`
	GenerateEmbeddedObjectMeta *bool    `marker:",optional"`
	OmitToolVersion            *bool    `marker:",optional"`
	PreserveUnknownFields      *bool    `marker:"deprecatedV1beta1CompatibilityPreserveUnknownFields,optional"`

	Decodable         bool   `marker:",optional"`
	ConversionWebhook string `marker:",optional"`
}

// Options returns those that change the schemas.
func (o *CRDOptions) Options() Options {
	return Options{
		AllowFloats: o.AllowDangerousTypes, KeepUnexported: is(o.IgnoreUnexportedFields, false),
		BareMetadata: is(o.GenerateEmbeddedObjectMeta, false),
	}
}

func is(option *bool, value bool) bool { return option != nil && *option == value }

func (o *CRDOptions) check() error {
	switch {
	case len(o.CRDVersions) > 0 && !slices.Equal(o.CRDVersions, []string{"v1"}):
		return errors.New("crd:crdVersions can only be v1")
	case is(o.OmitToolVersion, false):
		return errors.New(
			"crd:omitToolVersion=false cannot be honoured, since these CRDs carry no tool version; remove it")
	case is(o.PreserveUnknownFields, true):
		return errors.New("crd:deprecatedV1beta1CompatibilityPreserveUnknownFields=true makes a CRD that the server " +
			"refuses; mark fields +kubebuilder:pruning:PreserveUnknownFields instead")
	}
	return nil
}

// Output is where a generator's files go.
type Output struct {
	Stdout, Discard bool
	// Config is the folder for manifests. Code is that for Go files, or "" for each package's own.
	Config, Code string
}

// Output returns the rule for a generator.
func (c *CommandLine) Output(generator string) Output {
	for _, name := range []string{generator, ""} {
		if out, ok := c.outputs[name]; ok {
			return out
		}
	}
	return Output{Config: filepath.Join("config", generator)}
}

type (
	toStdout  struct{}
	toNothing struct{}
)

var generators = map[string]any{
	"object": ObjectOptions{}, "crd": CRDOptions{},
	"rbac": rbac.Generator{}, "webhook": webhook.Generator{}, "schemapatch": schemapatcher.Generator{},
	"applyconfiguration": applyconfiguration.Generator{},
}

func optionRegistry() *markers.Registry {
	r := &markers.Registry{}
	define(r, "paths", genall.InputPaths(nil), markers.DescribesPackage)
	for name, rule := range map[string]any{"dir": genall.OutputToDirectory(""), "artifacts": genall.OutputArtifacts{},
		"stdout": toStdout{}, "none": toNothing{}} {
		define(r, "output:"+name, rule, markers.DescribesPackage)
		for generator := range generators {
			define(r, "output:"+generator+":"+name, rule, markers.DescribesPackage)
		}
	}
	for name, generator := range generators {
		define(r, name, generator, markers.DescribesPackage)
	}
	return r
}

func asMarker(option string) string { return "+" + strings.TrimPrefix(option, "+") }

// HasOption reports whether any argument is an option of controller-gen.
func HasOption(args []string) bool {
	registry := optionRegistry()
	return slices.ContainsFunc(args, func(arg string) bool {
		return registry.Lookup(asMarker(arg), markers.DescribesPackage) != nil
	})
}

// ParseCommandLine reads the arguments that are no flags.
func ParseCommandLine(args []string) (*CommandLine, error) {
	c := &CommandLine{theirs: map[string]genall.Generator{}, outputs: map[string]Output{}}
	registry, asked := optionRegistry(), map[string]bool{}
	for _, arg := range args {
		option := registry.Lookup(asMarker(arg), markers.DescribesPackage)
		if option == nil {
			return nil, fmt.Errorf("there is no option %q", arg)
		}
		value, err := option.Parse(asMarker(arg))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
		if generators[option.Name] != nil {
			if asked[option.Name] {
				return nil, fmt.Errorf("%s stands twice; join its arguments with commas", option.Name)
			}
			asked[option.Name] = true
		}
		if err := c.add(option.Name, value); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.outputs)) {
		if name != "" && !asked[name] {
			return nil, fmt.Errorf("output:%s is for a generator that is not asked for", name)
		}
	}
	if len(asked) == 0 {
		return nil, fmt.Errorf("name a generator: %s", strings.Join(slices.Sorted(maps.Keys(generators)), ", "))
	}
	if len(c.Paths) == 0 {
		c.Paths = []string{"."}
	}
	return c, nil
}

func (c *CommandLine) add(name string, value any) error {
	target := "" // of an output rule
	if parts := strings.Split(name, ":"); len(parts) == 3 {
		target = parts[1]
	}
	switch value := value.(type) {
	case ObjectOptions:
		c.Object = &value
	case CRDOptions:
		c.CRD = &value
		return value.check()
	case genall.Generator:
		c.theirs[name] = value
	case genall.InputPaths:
		c.Paths = append(c.Paths, value...)
	case genall.OutputToDirectory:
		c.outputs[target] = Output{Config: filepath.Clean(string(value)), Code: filepath.Clean(string(value))}
	case genall.OutputArtifacts:
		c.outputs[target] = Output{Config: filepath.Clean(string(value.Config)), Code: string(value.Code)}
	case toStdout:
		c.outputs[target] = Output{Stdout: true}
	case toNothing:
		c.outputs[target] = Output{Discard: true}
	}
	return nil
}
