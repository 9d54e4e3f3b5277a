package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	"github.com/nilsafe/nilsafe/hack/test/fixtures"
	shapes "github.com/nilsafe/nilsafe/hack/test/fixtures/shapes/v1"
	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// dice makes schemas and objects from a seed.
type dice struct {
	*rand.Rand
	// messy adds what the server must prune: unknown fields, and nulls where
	// the schema allows none.
	messy bool
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) schema(depth int) map[string]any {
	var s map[string]any
	switch pick := d.IntN(9); {
	case depth == 0 || pick < 3:
		s = map[string]any{"type": []string{"boolean", "integer", "string"}[d.IntN(3)]}
	case pick == 3:
		s = map[string]any{"type": "array", "items": d.schema(depth - 1)}
	case pick == 4:
		s = map[string]any{"type": "object", "additionalProperties": d.schema(depth - 1)}
	default:
		s = d.objectSchema(depth)
		if d.oneIn(6) {
			s["x-kubernetes-preserve-unknown-fields"] = true
		}
	}
	if d.oneIn(6) {
		s["nullable"] = true
	}
	if d.oneIn(3) {
		parsed, _ := crd.Parse(s) // it is well formed
		if value := (dice{Rand: d.Rand}).value(parsed); value != nil {
			s["default"] = value
		}
	}
	return s
}

func (d dice) objectSchema(depth int) map[string]any {
	properties := map[string]any{}
	for i := range 2 + d.IntN(3) {
		properties[string(rune('a'+i))] = d.schema(depth - 1)
	}
	return map[string]any{"type": "object", "properties": properties}
}

func (d dice) value(s *crd.Schema) any {
	if (d.messy || s.Nullable) && d.oneIn(8) {
		return nil
	}
	switch {
	case len(s.Enum) > 0:
		return s.Enum[d.IntN(len(s.Enum))]
	case s.Type == "boolean":
		return d.oneIn(2)
	case s.Type == "integer":
		return int64(d.IntN(3))
	case s.Type == "string":
		return []string{"", "a"}[d.IntN(2)]
	case s.Type == "array":
		items := make([]any, d.IntN(3))
		for i := range items {
			items[i] = d.value(s.Items)
		}
		return items
	}
	object := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if d.oneIn(2) {
			object[name] = d.value(s.Properties[name])
		}
	}
	if s.Values != nil && d.oneIn(2) {
		object["key"] = d.value(s.Values)
	} else if s.Values == nil && d.messy && d.oneIn(3) {
		object["unknown"] = map[string]any{"inside": nil}
	}
	return object
}

// randomCRDs returns n definitions of the kind Dice, each in its own group and
// with a random schema for its spec.
func randomCRDs(t *testing.T, d dice, n int) ([]byte, []crd.Version) {
	var all []byte
	for i := range n {
		all = fmt.Appendf(all, `---
{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "dice.g%d.example.com"},
"spec": {"group": "g%[1]d.example.com", "scope": "Namespaced", "names": {"kind": "Dice", "plural": "dice"}, "versions": [
{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": %s}}}}]}}
`, i, jsontree.Text(d.objectSchema(4)))
	}
	parsed, err := crd.ReadCRDs("random", all)
	must(t, err)
	return all, parsed
}

// stored returns the spec that the server would store, or its refusal.
func stored(t *testing.T, v crd.Version, namespace string, spec any) (any, error) {
	obj := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": v.Group + "/" + v.Name, "kind": v.Kind, "metadata": map[string]any{"namespace": namespace, "name": "a"}, "spec": jsontree.Clone(spec),
	}}
	err := server.Client.Create(t.Context(), obj, client.DryRunAll)
	return obj.Object["spec"], err
}

func TestPruningAndDefaultingAgreeWithTheServer(t *testing.T) {
	d := dice{Rand: rand.New(rand.NewPCG(1, 1)), messy: true}
	crds, versions := randomCRDs(t, d, 12)
	server.InstallCRDs(t, crds)
	namespace, changed, refused := server.Namespace(t), 0, 0
	for _, v := range versions {
		for range 40 {
			spec := d.value(v.Schema.Properties["spec"])
			ours := map[string]any{"spec": jsontree.Clone(spec)}
			v.Schema.Store(ours)
			theirs, err := stored(t, v, namespace, spec)
			switch invalid := v.Schema.Validate(ours); {
			case (err == nil) != (invalid == nil):
				t.Errorf("%s: %s: the server says %v, we say %v", v.Group, jsontree.Text(spec), err, invalid)
			case err != nil:
				refused++
			case !jsontree.Equal(ours["spec"], theirs):
				t.Errorf("%s: %s: %v", v.Group, jsontree.Text(spec), jsontree.Diff(theirs, ours["spec"]))
			case !jsontree.Equal(spec, theirs):
				changed++
			}
		}
	}
	if t.Logf("of %d objects the server changed %d and refused %d", 40*len(versions), changed, refused); changed < 200 {
		t.Error("too few to show anything")
	}
}

func TestApplyDefaultsAgreesWithTheServerOnEveryShape(t *testing.T) {
	shapesCRD := crdsIn(t, fixtures.CRDs, "crds/shapes*")
	server.InstallCRDs(t, shapesCRD)
	versions, err := crd.ReadCRDs("shapes", shapesCRD)
	must(t, err)
	d, namespace, spec := dice{Rand: rand.New(rand.NewPCG(2, 2))}, server.Namespace(t), versions[0].Schema.Properties["spec"]
	// These take no made-up text or object.
	for _, name := range []string{"at", "data", "every", "memory", "surge", "ratio", "resources", "nested"} {
		delete(spec.Properties, name)
	}
	for range 150 {
		var typed shapes.ShapeSpec
		must(t, json.Unmarshal([]byte(jsontree.Text(d.value(spec))), &typed))
		sent, err := jsontree.From(&typed)
		must(t, err)
		theirs, err := stored(t, versions[0], namespace, sent)
		must(t, err)
		typed.ApplyDefaults()
		// Both go through the Go type: corev1 has defaults of "" that it never writes.
		if diff := jsontree.Diff(asShape(t, theirs), asShape(t, &typed)); len(diff) > 0 {
			t.Fatalf("%v, for %s", diff, jsontree.Text(sent))
		}
	}
}

func asShape[T any](t *testing.T, value T) any {
	var spec shapes.ShapeSpec
	must(t, json.Unmarshal([]byte(jsontree.Text(value)), &spec))
	tree, err := jsontree.From(&spec)
	must(t, err)
	return tree
}

// Random schemas become Go types through nilsafe import, in a program of their own.
func TestApplyDefaultsAgreesWithTheServerOnRandomSchemas(t *testing.T) {
	d := dice{Rand: rand.New(rand.NewPCG(3, 3))}
	crds, versions := randomCRDs(t, d, 8)
	server.InstallCRDs(t, crds)
	m, namespace := scratch.New(t), server.Namespace(t)
	m.Write("crds.yaml", string(crds))
	m.Run(m.Nilsafe, "import", "--out", "apis", "crds.yaml")

	var imports, calls strings.Builder
	var sent, want []any
	for i, v := range versions {
		fmt.Fprintf(&imports, "p%d %q\n", i, scratch.Path+"/apis/"+v.Group+"/v1")
		for range 40 {
			spec := d.value(v.Schema.Properties["spec"])
			theirs, err := stored(t, v, namespace, spec)
			must(t, err)
			sent, want = append(sent, spec), append(want, theirs)
			fmt.Fprintf(&calls, "show(new(p%d.DiceSpec), %q)\n", i, jsontree.Text(spec))
		}
	}
	m.Write("main.go", `package main
import ("encoding/json"; "os"; `+imports.String()+`)
func show(spec interface{ ApplyDefaults() }, text string) {
	if err := json.Unmarshal([]byte(text), spec); err != nil { panic(err) }
	spec.ApplyDefaults()
	json.NewEncoder(os.Stdout).Encode(spec)
}
func main() {`+calls.String()+`}`)
	lines := strings.Fields(m.Run("go", "run", "."))
	if len(lines) != len(want) {
		t.Fatalf("%d results for %d objects", len(lines), len(want))
	}
	for i, line := range lines {
		if diff := jsontree.Diff(want[i], parseYAML(t, line)); len(diff) > 0 {
			t.Errorf("%s: %v, for %s", versions[i/40].Group, diff, jsontree.Text(sent[i]))
		}
	}
}
