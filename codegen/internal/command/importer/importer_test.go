package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
)

// crdOf returns a CRD of the kind Pool whose spec has these properties.
func crdOf(properties string) []byte {
	return fmt.Appendf(
		nil, `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
"spec": {"group": "example.com",
"names": {"kind": "Pool"}, "versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"type": "object", "properties": {
"spec": {"type": "object", "properties": {%s}}}}}}]}}`, properties)
}

// declare returns the first package of a file, and its parsed sources.
func declare(t *testing.T, text []byte) (*goPackage, []*ast.File, error) {
	t.Helper()
	crds, err := crdfile.Parse("crd.yaml", text)
	if err != nil || len(crds) == 0 {
		return nil, nil, err
	}
	packages, err := group(crds)
	if err == nil {
		err = packages[0].build()
	}
	if err != nil {
		return nil, nil, err
	}
	sources, err := packages[0].sources()
	if err != nil {
		t.Fatal(err)
	}
	var files []*ast.File
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		file, err := parser.ParseFile(token.NewFileSet(), name, sources[name], parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return packages[0], files, nil
}

func namesByPath(t *testing.T, properties string) map[string]string {
	t.Helper()
	p, _, err := declare(t, crdOf(properties))
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]string{}
	for _, typ := range p.named {
		names[typ.path] = typ.name
	}
	return names
}

func nest(inner string, names ...string) string {
	for _, name := range slices.Backward(names) {
		inner = fmt.Sprintf(`%q: {"type": "object", "properties": {%s}}`, name, inner)
	}
	return inner
}

// Users' code holds these names, so no release may change one.
func TestNames(t *testing.T) {
	wantFields := map[string]string{
		"replicas": "Replicas", "apiVersion": "APIVersion", "url": "URL", "tls_key": "TLSKey", "podIp": "PodIp",
		"idle": "Idle", "type": "Type",
		"fooBar": "FooBar", "foo_bar": "FooBar_4928", "FooBar": "FooBar_0d74", "2fa": "X2fa", "": "X", "名前": "X名前",
		"é": "É",
	}
	if diff := cmp.Diff(wantFields, identifiers(slices.Collect(maps.Keys(wantFields)))); diff != "" {
		t.Error(diff)
	}
	const long = "requiredDuringSchedulingIgnoredDuringExecution"
	wantTypes := map[string]string{
		"": "Pool", "spec": "PoolSpec", "spec.rules[*]": "Pool_Rules", "spec.affinity": "Pool_Affinity",
		"spec.affinity." + long:               "Pool_Affinity_RequiredDuringSchedulingIgnoredDuringExecution",
		"spec.affinity." + long + ".selector": "Pool_Selector_7763e5",
	}
	if diff := cmp.Diff(wantTypes, namesByPath(t, nest("", "affinity", long, "selector")+
		`, "rules": {"type": "array", "items": {"type": "object"}}`)); diff != "" {
		t.Error(diff)
	}
}

func TestNamesSurviveANewField(t *testing.T) {
	old := nest(`"a": {"type": "string"}`, "service", "port") + "," + nest("", "getLimits")
	before := namesByPath(t, old)
	for _, added := range []string{
		nest(`"b": {"type": "string"}`, "servicePort"),
		nest(`"a": {"type": "string"}`, "port"), // the same shape, and nearer the root
		nest(`"b": {"type": "string"}`, "a", "port"),
		nest("", "limits"), nest("", "spec"), nest("", "list"), nest("", "Service"),
	} {
		after := namesByPath(t, added+","+old)
		for path, name := range before {
			if after[path] != name {
				t.Errorf("%s renames %s to %s", added, name, after[path])
			}
		}
	}
}

func TestSharedTypesKeepEveryDescription(t *testing.T) {
	host := func(doc string) string { return fmt.Sprintf(`"host": {"type": "string", "description": %q}`, doc) }
	p, _, err := declare(t, crdOf(nest(host("Read from."), "source")+","+nest(host("Written to."), "target")+","+
		nest(`"host": {"type": "string", "default": "a"}`, "third")))
	if err != nil {
		t.Fatal(err)
	}
	p.scope = packageScope()
	sources, _ := p.sources()
	all := string(sources[typesFile]) + string(sources[aliasesFile])
	for _, want := range []string{"type Pool_Target = Pool_Source\n", "// Read from.\n",
		"// In Pool_Target: Written to.\n", "type Pool_Third struct"} {
		if !strings.Contains(all, want) {
			t.Errorf("no %q in\n%s", want, all)
		}
	}
}

func TestAStringOrAListIsFreeForm(t *testing.T) {
	p, _, err := declare(t, crdOf(`"a": {"items": {"type": "string"}, "oneOf": [{"type": "string"}, {"type": "array"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if a := p.kinds[0].root.fields[0].fields[0]; !a.isJSON() {
		t.Errorf("it is a %s", a.spell())
	}
}

func TestFaults(t *testing.T) {
	bomb := `"a": {"type": "string", "default": "a"}`
	for range 40 {
		bomb = fmt.Sprintf(
			`"a": {"type": "array", "default": [{}, {}], "items": {"type": "object", "properties": {%s}}}`, bomb)
	}
	var wide []string
	for i := range maxProperties + 1 {
		wide = append(wide, fmt.Sprintf(`"f%d": {}`, i))
	}
	lists := `"a": ` + strings.Repeat(`{"type": "array", "items": `, maxContainers+1) + "{}" +
		strings.Repeat("}", maxContainers+1)
	for text, want := range map[string]string{
		string(crdOf(strings.Join(wide,
			","))): "spec: it has more properties than the limit of 2000",
		string(crdOf(
			lists)): "deeper than the limit of 32",
		string(
			crdOf(`"a": {"type": "int"}`)): `crd.yaml:1: Pool v1: spec.a: "int" is no type`,
		string(
			crdOf(`"a": {"type": "integer", "default": 1.5}`)): "spec.a: the default 1.5 must be of type integer",
		string(
			crdOf(`"a": {"type": "array", "items": {"type": "string"}, "default": [null]}`)): "must be of type string",
		string(crdOf(
			bomb)): "more than the limit of 1 MiB",
		string(crdOf("")) +
			string(crdOf(nest("", "a"))): "the kind Pool of example.com/v1 is defined differently at crd.yaml:1",
	} {
		_, _, err := declare(t, []byte(text))
		if _, ok := errors.AsType[*crdfile.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// outline returns the declarations and the marker or directive lines of some files.
func outline(files []*ast.File) (lines []string) {
	for _, file := range files {
		for n := range ast.Preorder(file) {
			if ident, ok := n.(*ast.Ident); ok {
				lines = append(lines, ident.Name)
			}
		}
		for _, group := range file.Comments {
			for _, c := range group.List {
				if line, ok := strings.CutPrefix(c.Text, crdgen.SchemaDirective); ok {
					names, text, _ := strings.Cut(line, " ")
					lines = append(lines, fmt.Sprint(names, json.Valid([]byte(text))))
				} else if text := c.Text[2:]; strings.HasPrefix(strings.TrimSpace(text), "+") ||
					text != "" && text[0] != ' ' && text[0] != '\t' {
					lines = append(lines, c.Text)
				}
			}
		}
	}
	return lines
}

func FuzzDescription(f *testing.F) {
	for _, seed := range []string{"+optional", "a\n \u00a0+default=1", "*/ var x int /*", "a\r}\rvar x int",
		"go:generate false", "//go:embed x", "\x00\ufeff", " - a\n + b"} {
		f.Add(seed)
	}
	with := func(t *testing.T, description string) []string {
		text, _ := json.Marshal(description)
		_, files, err := declare(t, crdOf(fmt.Sprintf(
			`"a": {"type": "array", "description": %s, "items": {"type": "object", "description": %[1]s}}`, text)))
		if err != nil {
			t.Fatal(err)
		}
		return outline(files)
	}
	f.Fuzz(func(t *testing.T, description string) {
		if diff := cmp.Diff(with(t, ""), with(t, description)); diff != "" {
			t.Errorf("%q is more than a comment:\n%s", description, diff)
		}
	})
}

// FuzzImport holds that any file is refused or gives Go in which no name is declared twice.
func FuzzImport(f *testing.F) {
	f.Add(
		crdOf(
			`"foo": {"type": "string", "enum": ["a", "A", ""], "nullable": true}, "getFoo": {"type": "number", ` +
				`"default": 1}, "a,b": {}`))
	f.Add(
		crdOf(
			`"a": {"type": "array", "default": [null], "items": {"type": "object", "default": {}, ` +
				`"x-kubernetes-embedded-resource": true, "additionalProperties": true, "properties": {"name": {}}}}`))
	f.Add([]byte("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: a.b\n  names: " +
		"{kind: a-b, listKind: c}\n  versions:\n" +
		"  - {name: v1, schema: {openAPIV3Schema: {properties: {a: &a {type: object, properties: {b: {type: integer, " +
		"enum: [1]}}}, b: *a}}}}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, files, err := declare(t, text)
		if _, ok := errors.AsType[*crdfile.Error](err); err != nil && !ok {
			t.Fatal(err)
		}
		seen := map[string]bool{}
		once := func(prefix string, names ...*ast.Ident) {
			for _, name := range names {
				if seen[prefix+name.Name] {
					t.Errorf("%s%s is declared twice", prefix, name.Name)
				}
				seen[prefix+name.Name] = true
			}
		}
		for _, file := range files {
			for _, decl := range file.Decls {
				general, ok := decl.(*ast.GenDecl)
				for i := 0; ok && i < len(general.Specs); i++ {
					switch spec := general.Specs[i].(type) {
					case *ast.ValueSpec:
						once("", spec.Names...)
					case *ast.TypeSpec:
						once("", spec.Name)
						if s, ok := spec.Type.(*ast.StructType); ok {
							for _, field := range s.Fields.List {
								once(spec.Name.Name+".", field.Names...)
							}
						}
					}
				}
			}
		}
	})
}
