package plan_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/codegen/internal/command/effect/plan"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/randschema"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

func object(spec server.Value) map[string]any {
	return map[string]any{
		"apiVersion": "example.com/v1", "kind": "Thing", "metadata": map[string]any{"name": "thing"}, "spec": spec,
	}
}

func kindWith(t *testing.T, spec server.Props) (root *server.Schema, taken bool) {
	t.Helper()
	crd, taken := randschema.CRD(spec)
	root, err := server.NewVersion(crd.Spec.Versions[0])
	if err != nil {
		t.Fatal(err)
	}
	return root, taken
}

func TestEveryFieldOfAnySchemaGetsLegalChangesOrAReason(t *testing.T) {
	var fields, tried int
	for seed := range uint64(400) {
		r := randschema.New(seed)
		spec := r.Of("object", 3)
		root, taken := kindWith(t, spec)
		sample := object(r.Value(&spec))
		if !taken || sample["spec"] == nil || !example.Legal(root, sample) {
			continue
		}
		before, planned := server.JSON(sample), map[string]bool{}
		for _, f := range plan.Fields(root, sample, nil) {
			if planned[f.Path.String()] || (len(f.Changes) == 0) == (f.Untried == "") {
				t.Errorf("seed %d: %s is listed twice, or has %d changes and the reason %q",
					seed, f.Path, len(f.Changes), f.Untried)
			}
			planned[f.Path.String()] = true
			if !f.Holder {
				fields, tried = fields+1, tried+min(1, len(f.Changes))
			}
			for _, c := range f.Changes {
				from, to := root.Create(object(c.From)), root.Create(object(c.To))
				if from.Errors != nil || to.Errors != nil || to.Pruned || server.Equal(from.Stored, to.Stored) {
					t.Errorf("seed %d: %s goes from %s to %s under %s",
						seed, f.Path, server.JSON(c.From), server.JSON(c.To), server.JSON(spec))
				}
			}
		}
		for name := range spec.Properties {
			if path := (server.Path{{Name: "spec"}, {Name: name}}).String(); !planned[path] {
				t.Errorf("seed %d: %s is left out", seed, path)
			}
		}
		if server.JSON(sample) != before {
			t.Errorf("seed %d: the sample has changed", seed)
		}
	}
	if t.Logf("%d of %d fields can be tried", tried, fields); fields < 300 || tried < fields*8/10 {
		t.Error("that is too few")
	}
}

const things = `
type: object
properties:
  debug: {type: boolean}
  image: {type: string}
  replicas: {type: integer, default: 3}
  ingress: {type: object, properties: {enabled: {type: boolean}, host: {type: string}}}
  tolerations:
    type: array
    items:
      type: object
      properties: {effect: &text {type: string}, key: *text, operator: *text, tolerationSeconds: {type: integer}}
`

// values returns what each field is set to, and why the others are not.
func values(t *testing.T, only ...string) (map[string][]string, []plan.Field) {
	t.Helper()
	var spec server.Props
	if err := yaml.Unmarshal([]byte(things), &spec); err != nil {
		t.Fatal(err)
	}
	root, _ := kindWith(t, spec)
	got, fields := map[string][]string{}, plan.Fields(root, object(map[string]any{"image": "app:1.4"}), only)
	for _, f := range fields {
		for _, c := range f.Changes {
			got[f.Path.String()] = append(got[f.Path.String()], server.JSON(c.Value))
		}
	}
	return got, fields
}

func TestAFieldIsSetChangedZeroedAndRemoved(t *testing.T) {
	got, fields := values(t)
	want := map[string][]string{
		"spec.debug":           {"true", "false"},
		"spec.image":           {`"app:1.5"`, `""`, "null"},
		"spec.replicas":        {"4", "0"},
		"spec.ingress":         {"{}"},
		"spec.ingress.enabled": {"true", "false"},
		"spec.ingress.host":    {`"effect.invalid"`},
		"spec.tolerations":     {`[{"key":"effect","operator":"Exists"}]`},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	var holders []string
	for _, f := range fields {
		if f.Holder {
			holders = append(holders, f.Path.String())
		}
		const enabled = `{"image":"app:1.4","ingress":{"enabled":true},"replicas":3}`
		if f.Path.String() == "spec.ingress.host" && server.JSON(f.Changes[0].From) != enabled {
			t.Errorf("the host is tried on %s", server.JSON(f.Changes[0].From))
		}
	}
	if diff := cmp.Diff([]string{"spec", "spec.ingress", "spec.tolerations[*]"}, holders); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyOpensAKubernetesType(t *testing.T) {
	got, _ := values(t, "spec.tolerations[*].tolerationSeconds", "spec.debug")
	want := []string{"spec.debug", "spec.tolerations[*].tolerationSeconds"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(got))); diff != "" {
		t.Error(diff)
	}
}
