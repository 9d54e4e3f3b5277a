package diff_test

import (
	"flag"
	"math"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/command/diff"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/randschema"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

var releases = flag.Int("releases", 150, "how many pairs of releases to try")

// release is a CRD of two versions with no webhook.
type release struct {
	specs   [2]server.Props
	storage int
	scaled  bool // spec.a is the replicas of a scale subresource
}

var versions = [2]string{"v1", "v2"}

func (r release) crd(t *testing.T) (*crdfile.CRD, bool) {
	var whole *server.CRD
	for i, spec := range r.specs {
		one, taken := randschema.CRD(spec)
		if !taken {
			return nil, false
		}
		v := one.Spec.Versions[0]
		if v.Name, v.Storage = versions[i], i == r.storage; r.scaled {
			v.Subresources = &apiextensionsv1.CustomResourceSubresources{
				Scale: &apiextensionsv1.CustomResourceSubresourceScale{
					SpecReplicasPath: ".spec.a", StatusReplicasPath: ".status.a",
				},
			}
		}
		if i == 0 {
			whole, one.Spec.Versions = one, nil
		}
		whole.Spec.Versions = append(whole.Spec.Versions, v)
	}
	whole.APIVersion, whole.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
	crds, err := crdfile.Parse("crd.json", []byte(server.JSON(whole)))
	if err != nil {
		t.Fatal(err)
	}
	return crds[0], true
}

// readBack returns what a client of one version reads after it has created an object, or "" if that is refused.
func (r release) readBack(version int, object map[string]any) string {
	schema := func(i int) *server.Schema {
		s, _ := server.NewKind(&server.Props{Type: "object", Properties: map[string]server.Props{"spec": r.specs[i]}})
		return s
	}
	verdict := schema(version).Create(object)
	spec, _ := verdict.Stored.(map[string]any)["spec"].(map[string]any)
	replicas, set := spec["a"]
	if n, isInteger := replicas.(int64); verdict.Errors != nil ||
		r.scaled && set && (!isInteger || n < 0 || n > math.MaxInt32) {
		return ""
	}
	return server.JSON(schema(version).Stored(schema(r.storage).Stored(verdict.Stored)))
}

// If a client of either version gets something else from the new release, diff has an error.
func TestNothingIsMissedAcrossVersionsAndSubresources(t *testing.T) {
	tried, harmful := 0, 0
	for seed := uint64(0); tried < *releases; seed++ {
		r := randschema.New(seed)
		base := r.Of("object", 2)
		before := release{specs: [2]server.Props{base, *base.DeepCopy()}}
		r.Mutate(&before.specs[1])
		after := release{specs: [2]server.Props{*base.DeepCopy(), *before.specs[1].DeepCopy()}}
		switch r.IntN(3) {
		case 0:
			after.storage = 1
		case 1:
			after.scaled = true
		default:
			r.Mutate(&after.specs[r.IntN(2)])
		}
		old, oldTaken := before.crd(t)
		updated, newTaken := after.crd(t)
		if !oldTaken || !newTaken {
			continue
		}
		tried++
		for i := range 20 {
			version := i % 2
			object := map[string]any{"metadata": map[string]any{"name": "a"}, "spec": r.Value(&before.specs[version])}
			was := before.readBack(version, object)
			// An object of which the old release already lost something is no witness.
			lossless := release{specs: before.specs, storage: version}.readBack(version, object)
			if was == "" || len(was) < len(lossless) || old.Schemas[versions[version]].Read(object).Pruned ||
				was == after.readBack(version, object) {
				continue
			}
			harmful++
			if !diff.Releases([]*crdfile.CRD{old}, []*crdfile.CRD{updated}, nil).Fails(diag.Error) {
				t.Errorf("seed %d: nothing covers %s in %s\nold: %s\nnew: %s", seed, server.JSON(object["spec"]),
					versions[version], server.JSON(old.Spec.Versions), server.JSON(updated.Spec.Versions))
			}
			break
		}
	}
	if t.Logf("%d of %d pairs harm an object", harmful, tried); harmful < tried/8 {
		t.Error("too few pairs are harmful")
	}
}
