package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/hack/test/fixtures"
	recipesv1 "github.com/nilsafe/nilsafe/hack/test/fixtures/recipes/v1"
	recipesv2 "github.com/nilsafe/nilsafe/hack/test/fixtures/recipes/v2"
)

func servingAll(crd *apiextensionsv1.CustomResourceDefinition) {
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Served = true
	}
}

func TestFlaggersCRDServesOneVersionAsItIs(t *testing.T) {
	server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*canaries.yaml"))
	canary := newCanary(t, server.Namespace(t))
	must(t, server.Client.Create(t.Context(), canary))
	canary.SetAPIVersion("flagger.app/v1alpha3")
	if err := server.Client.Get(t.Context(), client.ObjectKeyFromObject(canary), canary); err == nil {
		t.Error("v1alpha3 is served, though nothing converts it")
	}
}

// While it works out what the manager gave up, the server converts a part of the
// object whose metadata is empty.
func TestAManagerMovesToTheNewVersion(t *testing.T) {
	for _, storage := range []string{"v1beta1", "v1alpha3"} {
		t.Run(storage, func(t *testing.T) {
			webhook := conversionWebhook(t, v1beta1.GroupVersion.WithKind("Canary"), v1beta1.AddToScheme, v1alpha3.AddToScheme)
			server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*canaries.yaml"), webhook.Converts, servingAll, storedAs(storage))
			hub := newCanary(t, server.Namespace(t))
			hub.SetLabels(map[string]string{"app": "shop"})
			old := hub.DeepCopy()
			old.SetAPIVersion("flagger.app/v1alpha3")
			spec := old.Object["spec"].(map[string]any)
			spec["canaryAnalysis"] = spec["analysis"]
			delete(spec, "analysis")
			must(t, apply(t, old, "user"))
			must(t, server.Client.Status().Patch(t.Context(), hub.DeepCopy(), mergePatch(`{"status":{"phase":"Initialized"}}`), client.FieldOwner("controller")))
			must(t, apply(t, hub, "user"))
			wantTree(t, reread(t, "flagger.app/v1beta1", "Canary", client.ObjectKeyFromObject(hub)).GetLabels(), `{app: shop}`)
		})
	}
}

// An apply takes a stashed list from one annotation for each leaf to one for each
// item, then to one in all, and back.
func TestApplyAcrossTheSizeAtWhichAStashCollapses(t *testing.T) {
	for _, storage := range []string{"v2", "v1"} {
		t.Run(storage, func(t *testing.T) {
			webhook := conversionWebhook(t, recipesv2.GroupVersion.WithKind("DB"), recipesv2.AddToScheme, recipesv1.AddToScheme)
			server.InstallCRDs(t, crdsIn(t, fixtures.CRDs, "crds/recipes*"), webhook.Converts, storedAs(storage))
			key := client.ObjectKey{Namespace: server.Namespace(t), Name: "a"}
			db := func(version, spec string) *unstructured.Unstructured {
				return testserver.Objects(t, key.Namespace, fmt.Appendf(nil, "{apiVersion: recipes.example.com/%s, kind: DB, metadata: {name: a}, spec: {%s}}", version, spec))[0]
			}
			mounts := func(from, to int) string {
				var items []string
				for i := from; i < to; i++ {
					items = append(items, fmt.Sprintf("{name: m%d, mountPath: /m%[1]d, subPath: s, readOnly: true}", i))
				}
				return "mounts: [" + strings.Join(items, ", ") + "]"
			}
			must(t, apply(t, db("v1", "size: 1"), "old"))
			const small, perItem, whole = 3, 800, 2200
			for _, step := range []struct {
				applied, want string
				annotations   int
			}{
				{applied: mounts(0, small) + ", resources: {limits: {a: '1'}, requests: {a: '1'}}", annotations: 1 + 5*small + 5},
				{applied: mounts(0, perItem) + ", resources: {limits: {a: '1'}}", annotations: 1 + perItem + 2},
				{applied: mounts(1, small), annotations: 1 + 5*(small-1)},
				{applied: mounts(0, whole), annotations: 1},
				// This is the limit: a part of a value that has one annotation stays.
				{applied: mounts(1, whole), want: mounts(0, whole), annotations: 1},
			} {
				must(t, apply(t, db("v2", step.applied), "new"))
				wantTree(t, reread(t, "recipes.example.com/v2", "DB", key).Object["spec"], "{scale: {replicas: 1}, "+cmp.Or(step.want, step.applied)+"}")
				if got := len(reread(t, "recipes.example.com/v1", "DB", key).GetAnnotations()); got != step.annotations {
					t.Errorf("%.60s: %d annotations, want %d", step.applied, got, step.annotations)
				}
			}
			must(t, server.Client.Patch(t.Context(), db("v2", ""), mergePatch(`{"spec":{"mounts":null}}`)))
			must(t, apply(t, db("v2", mounts(0, whole)), "new"))
			must(t, apply(t, db("v2", "repo: a"), "new"))
			wantTree(t, reread(t, "recipes.example.com/v2", "DB", key).Object["spec"], "{scale: {replicas: 1}, repo: a}")
		})
	}
}
