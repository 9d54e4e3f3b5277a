package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	upstream "github.com/fluxcd/flagger/pkg/apis/flagger/v1beta1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/hack/examples/canary"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// editProperty changes the schema at a path in each version of the Canary's CRD.
func editProperty(path string, edit func(*apiextensionsv1.JSONSchemaProps)) func(*apiextensionsv1.CustomResourceDefinition) {
	var below func(s *apiextensionsv1.JSONSchemaProps, names []string)
	below = func(s *apiextensionsv1.JSONSchemaProps, names []string) {
		if len(names) == 0 {
			edit(s)
		} else if property, ok := s.Properties[names[0]]; ok {
			below(&property, names[1:])
			s.Properties[names[0]] = property
		}
	}
	return func(crd *apiextensionsv1.CustomResourceDefinition) {
		for _, version := range crd.Spec.Versions {
			if crd.Spec.Names.Kind == "Canary" {
				below(version.Schema.OpenAPIV3Schema, strings.Split(path, "."))
			}
		}
	}
}

// installNewerFlagger installs CRDs that have fields which no Go type has, and an
// immutable targetRef. As in Flagger's own, the threshold may be a fraction.
func installNewerFlagger(t *testing.T) {
	addField := func(s *apiextensionsv1.JSONSchemaProps) {
		s.Properties["newer"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	}
	server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*.yaml"),
		editProperty("spec", addField), editProperty("spec.targetRef", addField),
		editProperty("spec.targetRef", func(s *apiextensionsv1.JSONSchemaProps) {
			s.XValidations = apiextensionsv1.ValidationRules{{Rule: "self == oldSelf"}}
		}),
		editProperty("spec.analysis.threshold", func(s *apiextensionsv1.JSONSchemaProps) { s.Type, s.Format = "number", "" }))
}

const (
	canarySpec = `
newer: a
skipAnalysis: false
targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
service: {port: 80, hosts: []}
analysis: {interval: 1m, threshold: 1, stepWeight: 10}`
	breakCanary = `spec: {analysis: {threshold: 1.5}}`
	fixCanary   = `spec: {analysis: {threshold: 2}}`
)

func createCanary(t *testing.T, namespace, name string, edits ...func(spec map[string]any)) *unstructured.Unstructured {
	t.Helper()
	obj := testserver.Objects(t, namespace, []byte("{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: "+name+"}}"))[0]
	obj.Object["spec"] = parseYAML(t, canarySpec)
	for _, edit := range edits {
		edit(obj.Object["spec"].(map[string]any))
	}
	must(t, server.Client.Create(t.Context(), obj))
	return obj
}

// A canaryClient is a running cache of typed Canaries, and a way to write them.
type canaryClient struct {
	list   func(context.Context) ([]metav1.Object, error)
	update func(context.Context, runtime.Object) error
}

type startCanaryClient func(t *testing.T, cfg *rest.Config, scheme *runtime.Scheme, namespace string) canaryClient

func startManager(t *testing.T, cfg *rest.Config, scheme *runtime.Scheme, namespace string) canaryClient {
	mgr, err := manager.New(cfg, server.ManagerOptions(scheme))
	must(t, err)
	testserver.Run(t, mgr)
	<-mgr.Elected() // a manager cannot be stopped while it waits for an informer at its start
	return canaryClient{
		list: func(ctx context.Context) (objects []metav1.Object, err error) {
			list, _ := scheme.New(v1beta1.GroupVersion.WithKind("CanaryList"))
			if err := mgr.GetClient().List(ctx, list.(client.ObjectList), client.InNamespace(namespace)); err != nil {
				return nil, err
			}
			err = meta.EachListItem(list, func(obj runtime.Object) error { objects = append(objects, obj.(metav1.Object)); return nil })
			return objects, err
		},
		update: func(ctx context.Context, obj runtime.Object) error {
			return mgr.GetClient().Update(ctx, obj.(client.Object))
		},
	}
}

func runInformer(t *testing.T, informer cache.SharedIndexInformer) func(context.Context) ([]metav1.Object, error) {
	go informer.RunWithContext(t.Context())
	return func(ctx context.Context) (objects []metav1.Object, err error) {
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return nil, errors.New("the informer has not synced")
		}
		for _, obj := range informer.GetStore().List() {
			objects = append(objects, obj.(runtime.Object).DeepCopyObject().(metav1.Object))
		}
		return objects, nil
	}
}

func TestGuardUnderFlagger(t *testing.T) {
	installNewerFlagger(t)
	t.Run("its types, a manager", func(t *testing.T) { withAndWithoutTheGuard(t, upstream.AddToScheme, startManager) })
	t.Run("our types, a manager", func(t *testing.T) { withAndWithoutTheGuard(t, v1beta1.AddToScheme, startManager) })
}

// withAndWithoutTheGuard shows the faults of a client, and their absence behind the guard.
func withAndWithoutTheGuard(t *testing.T, addToScheme func(*runtime.Scheme) error, start startCanaryClient) {
	scheme, namespace := schemeOf(t, addToScheme), server.Namespace(t)
	immutable := func(spec map[string]any) { spec["targetRef"].(map[string]any)["newer"] = "a" }
	addFinalizer := func(t *testing.T, c canaryClient, name string) (specChanged bool, err error) {
		key := client.ObjectKey{Namespace: namespace, Name: name}
		before := reread(t, "flagger.app/v1beta1", "Canary", key)
		objects, err := c.list(t.Context())
		for _, obj := range objects {
			if obj.GetName() == name {
				obj.SetFinalizers([]string{"example.com/hold"})
				err = c.update(t.Context(), obj.(runtime.Object))
			}
		}
		after := reread(t, "flagger.app/v1beta1", "Canary", key)
		if err == nil && len(after.GetFinalizers()) != 1 {
			t.Errorf("%s has no finalizer", name)
		}
		return !jsontree.Equal(before.Object["spec"], after.Object["spec"]) || before.GetGeneration() != after.GetGeneration(), err
	}
	createCanary(t, namespace, "a")
	createCanary(t, namespace, "b")
	createCanary(t, namespace, "immutable", immutable)

	t.Run("without, an update erases", func(t *testing.T) {
		c := start(t, server.Config, scheme, namespace)
		listsOnly(t, c.list, "a b immutable")
		if changed, err := addFinalizer(t, c, "a"); !changed || err != nil {
			t.Errorf("the spec is unchanged: %v", err)
		}
		if _, err := addFinalizer(t, c, "immutable"); !apierrors.IsInvalid(err) {
			t.Errorf("got %v, want the immutability rule's refusal", err)
		}
	})

	bad := createCanary(t, namespace, "bad")
	patchObject(t, bad, breakCanary)
	t.Run("without, the informer stops", func(t *testing.T) {
		cfg, wire := newWire(t, nil)
		c := start(t, cfg, scheme, namespace)
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if objects, err := c.list(ctx); err == nil {
			t.Errorf("it listed %d Canaries in %d requests", len(objects), wire.count(""))
		}
	})

	t.Run("with", func(t *testing.T) {
		cfg, wire := newWire(t, scheme)
		c := start(t, cfg, scheme, namespace)
		listsOnly(t, c.list, "a b immutable")
		must(t, wire.reported("bad spec.analysis.threshold")())
		for _, name := range []string{"b", "immutable"} {
			if changed, err := addFinalizer(t, c, name); changed || err != nil {
				t.Errorf("%s: the spec changed, or %v", name, err)
			}
		}

		patchObject(t, bad, fixCanary)
		listsOnly(t, c.list, "a b bad immutable")
		patchObject(t, bad, breakCanary)
		createCanary(t, namespace, "c")
		listsOnly(t, c.list, "a b bad c immutable") // stale
		must(t, server.Client.Delete(t.Context(), bad))
		listsOnly(t, c.list, "a b c immutable")

		wire.endWatches(t, `{"type":"ADDED","object":{"apiVersion":"flagger.app/v1be`)
		createCanary(t, namespace, "d")
		listsOnly(t, c.list, "a b c d immutable")
	})
}

// waitForSkews waits, since the server publishes a schema a moment after it serves the kind.
func waitForSkews(t *testing.T, cfg *rest.Config, scheme *runtime.Scheme, want string) (skews []guard.Skew) {
	t.Helper()
	httpClient, err := rest.HTTPClientFor(cfg)
	must(t, err)
	testserver.Eventually(t, func() error {
		skews, err = guard.Installed(t.Context(), httpClient, cfg.Host, scheme)
		var got []string
		for _, skew := range skews {
			got = append(got, strings.TrimSpace(skew.Rule+" "+skew.GVK.Kind+" "+skew.Path))
		}
		if err != nil || strings.Join(got, ", ") != want {
			return fmt.Errorf("got %q, %w; want %s", got, err, want)
		}
		return nil
	})
	return skews
}

func TestInstalledWithoutRoles(t *testing.T) {
	server.RequireReal(t)
	ctx, namespace, scheme := t.Context(), server.Namespace(t), schemeOf(t, v1beta1.AddToScheme)
	account, token := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "controller"}}, &authenticationv1.TokenRequest{}
	must(t, server.Client.Create(ctx, account))
	must(t, server.Client.SubResource("token").Create(ctx, account, token))
	cfg := rest.AnonymousClientConfig(server.Config)
	cfg.BearerToken = token.Status.Token
	if err := clientFor(t, cfg, server.Client.Scheme()).List(ctx, &apiextensionsv1.CustomResourceDefinitionList{}); !apierrors.IsForbidden(err) {
		t.Fatalf("the account may read CRDs: %v", err)
	}
	waitForSkews(t, cfg, scheme, "not-served AlertProvider, not-served Canary, not-served MetricTemplate")

	t.Run("the right CRDs", func(t *testing.T) {
		server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*.yaml"))
		waitForSkews(t, cfg, scheme, "")
	})
	t.Run("newer CRDs", func(t *testing.T) {
		installNewerFlagger(t)
		waitForSkews(t, cfg, scheme, "not-in-go Canary spec.targetRef.newer, not-in-go Canary spec.newer")
	})
	t.Run("older CRDs", func(t *testing.T) {
		server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*.yaml"), editProperty("spec", func(s *apiextensionsv1.JSONSchemaProps) { delete(s.Properties, "suspend") }))
		obj := createCanary(t, namespace, "a", func(spec map[string]any) { spec["suspend"] = true })
		if _, kept := obj.Object["spec"].(map[string]any)["suspend"]; kept {
			t.Error("the server kept the field")
		}
		waitForSkews(t, cfg, scheme, "not-in-crd Canary spec.suspend")

		// Flagger's own types also have fields that none of its CRDs has.
		httpClient, err := rest.HTTPClientFor(cfg)
		must(t, err)
		skews, err := guard.Installed(ctx, httpClient, cfg.Host, schemeOf(t, upstream.AddToScheme))
		if text := fmt.Sprint(skews); err != nil || !strings.Contains(text, "lacks spec.suspend") || !strings.Contains(text, "lacks spec.canaryAnalysis") {
			t.Errorf("with Flagger's types: %s, %v", text, err)
		}
	})
}

// Built-in kinds have schemas that refer to each other.
func TestInstalledOnBuiltInKinds(t *testing.T) {
	server.RequireReal(t)
	scheme := runtime.NewScheme()
	type Namespace struct {
		corev1.Namespace `json:",inline"`
		Spec             struct {
			Owner string `json:"owner"`
		} `json:"spec"`
	}
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &Namespace{})
	waitForSkews(t, server.Config, scheme, "not-in-crd Namespace spec.owner, not-in-go Namespace spec.finalizers")
}

func TestAWithheldCanaryIsNotCleanedUp(t *testing.T) {
	installNewerFlagger(t)
	obj := createCanary(t, server.Namespace(t), "shop")
	patchObject(t, obj, breakCanary)
	var cleaned journal
	r := &canary.Reconciler{Template: &v1beta1.CanarySpec{}, Method: canary.Update}
	r.CleanUp = func(_ context.Context, key client.ObjectKey) error { cleaned.add(key); return nil }
	server.RunManager(t, server.NewClient(t, v1beta1.AddToScheme), func(mgr manager.Manager) error {
		r.Client = mgr.GetClient()
		return r.Setup(mgr)
	})
	testserver.Eventually(t, func() error {
		if must(t, server.Client.Delete(t.Context(), createCanary(t, obj.GetNamespace(), "other"))); !cleaned.has("other") {
			return errors.New("the controller does not run yet")
		}
		_, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
		if !errors.Is(err, guard.ErrWithheld) || cleaned.has("shop") {
			return fmt.Errorf("got %w, and cleaned up %q", err, cleaned.lines)
		}
		return nil
	})
	must(t, server.Client.Delete(t.Context(), obj))
	cleaned.waitFor(t, "shop")
}

func TestMayHideFollowsAnInformer(t *testing.T) {
	installNewerFlagger(t)
	namespace, scheme := server.Namespace(t), schemeOf(t, v1beta1.AddToScheme)
	obj := createCanary(t, namespace, "shop")
	key := client.ObjectKeyFromObject(obj)
	cfg, wire := newWire(t, nil)
	g := guard.New(scheme, nil)
	cfg.Wrap(g.Wrap)
	c := startManager(t, cfg, scheme, namespace)
	stateIs := func(want string) {
		t.Helper()
		testserver.Eventually(t, func() error {
			if got := fmt.Sprint(g.Withholds(&v1beta1.Canary{}, key), g.MayHide(&v1beta1.Canary{}, key)); got != want {
				return fmt.Errorf("Withholds and MayHide are %s", got)
			}
			return nil
		})
	}
	listsOnly(t, c.list, "shop")
	patchObject(t, obj, breakCanary)
	stateIs("true true")
	wire.endWatches(t, expired)
	listsOnly(t, c.list, "")
	patchObject(t, obj, fixCanary)
	stateIs("false true")
	must(t, server.Client.Delete(t.Context(), obj))
	stateIs("false false")
}
