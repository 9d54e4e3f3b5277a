package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

const probeCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: probes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Probe, plural: probes}
  versions:
  - {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object}}}
  - {name: v2, served: true, storage: false, schema: *schema}
`

// The second round finds the first one's CRD and object gone.
func TestServerConvertsAndUninstalls(t *testing.T) {
	namespace := server.Namespace(t)
	for _, round := range []string{"first", "second"} {
		t.Run(round, func(t *testing.T) {
			webhook := testserver.ServeWebhook(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var review apiextensionsv1.ConversionReview
				if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
					t.Error(err)
					return
				}
				review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID}
				review.Response.Result.Status = "Success"
				for _, raw := range review.Request.Objects {
					obj := &unstructured.Unstructured{}
					_ = obj.UnmarshalJSON(raw.Raw)
					obj.SetAPIVersion(review.Request.DesiredAPIVersion)
					obj.SetLabels(map[string]string{"converted": round})
					review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: obj})
				}
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(review)
			}))
			server.InstallCRDs(t, []byte(probeCRD), webhook.Converts)

			probe := testserver.Objects(t, namespace, []byte("{apiVersion: example.com/v1, kind: Probe, metadata: {name: a, finalizers: [example.com/a]}}"))[0]
			must(t, server.Client.Create(t.Context(), probe))
			probe.SetAPIVersion("example.com/v2")
			must(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(probe), probe))
			if got := probe.GetLabels()["converted"]; got != round {
				t.Errorf("converted by %q", got)
			}

			var cache client.Reader
			server.RunManager(t, server.Client, func(mgr manager.Manager) error { cache = mgr.GetCache(); return nil })
			testserver.Eventually(t, func() error { return cache.Get(t.Context(), client.ObjectKeyFromObject(probe), probe) })
		})
	}
}
