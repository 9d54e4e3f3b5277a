package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	upstream "github.com/fluxcd/flagger/pkg/apis/flagger/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/hack/examples/canary"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/shared"
)

func realManifest(t *testing.T, namespace, path string) *unstructured.Unstructured {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	obj := testserver.Objects(t, namespace, data)[0]
	obj.SetName("sample")
	if obj.GetAPIVersion() == "flagger.app/v1alpha1" { // one sample names a version that no CRD serves
		obj.SetAPIVersion("flagger.app/v1beta1")
	}
	return obj
}

// eachFlaggerCRD runs a test under our definitions and under Flagger's own.
func eachFlaggerCRD(t *testing.T, test func(*testing.T)) {
	t.Run("ours", func(t *testing.T) {
		server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*.yaml"))
		test(t)
	})
	t.Run("upstream", func(t *testing.T) {
		server.InstallCRDs(t, shared.Read(t, "flagger/crd.yaml"))
		test(t)
	})
}

func TestFlaggerCRDsJudgeAlike(t *testing.T) {
	eachFlaggerCRD(t, func(t *testing.T) {
		namespace := server.Namespace(t)
		try := func(obj *unstructured.Unstructured) error {
			return server.Client.Create(t.Context(), obj, client.DryRunAll, client.FieldValidation("Strict"))
		}
		for _, path := range shared.Glob(t, "flagger/v1beta1/*") {
			if err := try(realManifest(t, namespace, path)); err != nil {
				t.Errorf("%s: %v", filepath.Base(path), err)
			}
		}
		for _, path := range shared.Glob(t, "flagger/v1beta1-rejected-by-crd/*") {
			if err := try(realManifest(t, namespace, path)); !apierrors.IsInvalid(err) {
				t.Errorf("%s: got %v, want it refused", filepath.Base(path), err)
			}
		}
		// Where Flagger has oneOf, we have CEL rules and property counts.
		for change, valid := range map[string]bool{
			`analysis: {iterations: 1}`: false, `analysis: {stepWeight: null}`: false, `analysis: {stepWeight: null, stepWeights: []}`: true,
			`analysis: {match: [{headers: {a: {}}}]}`: false, `analysis: {match: [{queryParams: {a: {}}}]}`: true,
			`service: {match: [{uri: {exact: a, prefix: b}}]}`: false, `service: {corsPolicy: {allowOrigins: [{}]}}`: false,
			`service: {mirror: [{backendRef: {name: a}}]}`: false, `service: {mirror: [{backendRef: {name: a, kind: Other}}]}`: true,
			`service: {trafficPolicy: {loadBalancer: {}}}`:                                                    false,
			`service: {trafficPolicy: {loadBalancer: {consistentHash: {useSourceIp: false}}}}`:                true,
			`service: {trafficPolicy: {loadBalancer: {consistentHash: {useSourceIp: true, httpCookie: {}}}}}`: false,
			`service: {trafficPolicy: {loadBalancer: {simple: RANDOM, consistentHash: {httpCookie: {}}}}}`:    false,
		} {
			obj := newCanary(t, namespace)
			must(t, server.Client.Create(t.Context(), obj))
			err := server.Client.Patch(t.Context(), obj, mergePatch(jsontree.Text(parseYAML(t, "spec: {"+change+"}"))))
			if valid && err != nil || !valid && !apierrors.IsInvalid(err) {
				t.Errorf("%s: got %v", change, err)
			}
			must(t, server.Client.Delete(t.Context(), obj))
		}
	})
}

func TestRealCanariesThroughTheWebhook(t *testing.T) {
	for _, storage := range []string{"v1beta1", "v1alpha3"} {
		t.Run(storage, func(t *testing.T) {
			webhook := conversionWebhook(t, v1beta1.GroupVersion.WithKind("Canary"), v1beta1.AddToScheme, v1alpha3.AddToScheme)
			server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*canaries.yaml"), webhook.Converts, servingAll, storedAs(storage))
			namespace := server.Namespace(t)
			for folder, other := range map[string]string{"v1beta1": "v1alpha3", "v1alpha3": "v1beta1"} {
				for _, path := range shared.Glob(t, "flagger/"+folder+"/canary-*") {
					obj := realManifest(t, namespace, path)
					want := obj.DeepCopy()
					must(t, server.Client.Create(t.Context(), want, client.DryRunAll)) // for the defaults
					must(t, server.Client.Create(t.Context(), obj))
					key := client.ObjectKeyFromObject(obj)

					edited := reread(t, "flagger.app/"+other, "Canary", key)
					edited.SetLabels(map[string]string{"edited": other})
					must(t, server.Client.Update(t.Context(), edited))

					got := reread(t, obj.GetAPIVersion(), "Canary", key)
					if diff := jsontree.Diff(want.Object["spec"], got.Object["spec"]); len(diff) > 0 || !maps.Equal(got.GetAnnotations(), want.GetAnnotations()) {
						t.Errorf("%s: %v, annotations %v", path, diff, got.GetAnnotations())
					}
					must(t, server.Client.Delete(t.Context(), obj))
				}
			}
		})
	}
}

func newCanary(t *testing.T, namespace string) *unstructured.Unstructured {
	return testserver.Objects(t, namespace, []byte(`
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  service: {port: 80, hosts: [a]}
  analysis: {interval: 1m, threshold: 1, stepWeight: 10}`))[0]
}

const skipByHand = `{"spec":{"skipAnalysis":true}}`

func skipAnalysisOf(t *testing.T, key client.ObjectKey) string {
	value, ok := reread(t, "flagger.app/v1beta1", "Canary", key).Object["spec"].(map[string]any)["skipAnalysis"]
	if !ok {
		return "unset"
	}
	return jsontree.Text(value)
}

// countWrites returns c, counting its updates, patches and applies.
func countWrites(c client.WithWatch, n *atomic.Int32) client.Client {
	return interceptor.NewClient(c, interceptor.Funcs{
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			n.Add(1)
			return c.Update(ctx, obj, opts...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			n.Add(1)
			return c.Patch(ctx, obj, patch, opts...)
		},
		Apply: func(ctx context.Context, c client.WithWatch, obj runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			n.Add(1)
			return c.Apply(ctx, obj, opts...)
		},
	})
}

func TestTheControllerRestoresFalse(t *testing.T) {
	template := &v1beta1.CanarySpec{}
	template.SetSkipAnalysis(false)
	template.EnsureService().SetHosts([]string{})
	template.EnsureAnalysis().SetPrimaryReadyThreshold(0)

	eachFlaggerCRD(t, func(t *testing.T) {
		for _, method := range []canary.Method{canary.Update, canary.MergePatch, canary.Apply} {
			t.Run(string(method), func(t *testing.T) {
				var writes atomic.Int32
				c := server.NewClient(t, v1beta1.AddToScheme)
				r := &canary.Reconciler{Client: countWrites(c, &writes), Template: template, Method: method}
				server.RunManager(t, c, r.Setup)
				obj := newCanary(t, server.Namespace(t))
				key := client.ObjectKeyFromObject(obj)
				restored := func() error {
					if got := skipAnalysisOf(t, key); got != "false" {
						return fmt.Errorf("skipAnalysis is %s", got)
					}
					return nil
				}
				must(t, c.Create(t.Context(), obj))
				testserver.Eventually(t, restored)
				must(t, c.Patch(t.Context(), obj, mergePatch(skipByHand), client.FieldOwner("a-person")))
				testserver.Eventually(t, restored)
				wantTree(t, reread(t, "flagger.app/v1beta1", "Canary", key).Object["spec"], `
targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
skipAnalysis: false
service: {port: 80, hosts: []}
analysis: {interval: 1m, threshold: 1, stepWeight: 10, primaryReadyThreshold: 0}`)

				_, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: key})
				must(t, err)
				if n := writes.Load(); n != 2 {
					t.Errorf("%d writes, want one for the new Canary, one for the manual change, and then none", n)
				}
				must(t, c.Delete(t.Context(), obj))
			})
		}
	})
}

// Flagger's own types have skipAnalysis as a plain bool with omitempty.
func TestPlainTypesCannotRestoreFalse(t *testing.T) {
	eachFlaggerCRD(t, func(t *testing.T) {
		c := server.NewClient(t, upstream.AddToScheme)
		for method, want := range map[canary.Method]string{canary.Update: "unset", canary.MergePatch: "unset", canary.Apply: "true"} {
			obj := newCanary(t, server.Namespace(t))
			key := client.ObjectKeyFromObject(obj)
			must(t, c.Create(t.Context(), obj))
			must(t, c.Patch(t.Context(), obj, mergePatch(skipByHand), client.FieldOwner("a-person")))

			var plain upstream.Canary
			must(t, c.Get(t.Context(), key, &plain))
			before := plain.DeepCopy()
			plain.Spec.SkipAnalysis = false
			switch method {
			case canary.Update:
				must(t, c.Update(t.Context(), &plain))
			case canary.MergePatch:
				must(t, c.Patch(t.Context(), &plain, client.MergeFrom(before)))
			case canary.Apply:
				declared := newCanary(t, key.Namespace)
				var err error
				declared.Object["spec"], err = jsontree.From(plain.Spec)
				must(t, err)
				must(t, apply(t, declared, "plain"))
			}
			if got := skipAnalysisOf(t, key); got != want {
				t.Errorf("after %s with plain types, skipAnalysis is %s, want %s", method, got, want)
			}
		}
	})
}
