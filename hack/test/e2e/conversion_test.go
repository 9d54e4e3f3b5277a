package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/convert"
	"github.com/nilsafe/nilsafe/hack/examples/pool"
	poolv1 "github.com/nilsafe/nilsafe/hack/examples/pool/v1"
	poolv2 "github.com/nilsafe/nilsafe/hack/examples/pool/v2"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/hack/test/fixtures"
	fleetv1 "github.com/nilsafe/nilsafe/hack/test/fixtures/fleet/v1"
	fleetv1alpha1 "github.com/nilsafe/nilsafe/hack/test/fixtures/fleet/v1alpha1"
	fleetv2 "github.com/nilsafe/nilsafe/hack/test/fixtures/fleet/v2"
)

// conversionWebhook serves controller-runtime's handler for one kind.
func conversionWebhook(t *testing.T, kind schema.GroupVersionKind, versions ...func(*runtime.Scheme) error) testserver.Webhook {
	scheme, registry := server.NewClient(t, versions...).Scheme(), conversion.NewRegistry()
	must(t, registry.RegisterConverter(kind.GroupKind(), convert.Converter{Scheme: scheme}))
	return testserver.ServeWebhook(t, conversion.NewWebhookHandler(scheme, registry))
}

// fleet is one object, seen through any version.
type fleet struct {
	t   *testing.T
	key client.ObjectKey
}

func (f fleet) object(version, body string) *unstructured.Unstructured {
	return testserver.Objects(f.t, f.key.Namespace, fmt.Appendf(nil,
		"{apiVersion: fleet.example.com/%s, kind: Fleet, metadata: {name: %s}, %s}", version, f.key.Name, body))[0]
}

func (f fleet) get(version string) *unstructured.Unstructured {
	return reread(f.t, "fleet.example.com/"+version, "Fleet", f.key)
}

func (f fleet) create(version, spec string) {
	f.t.Helper()
	must(f.t, server.Client.Create(f.t.Context(), f.object(version, "spec: "+spec)))
}

// update replaces the spec as a client does that reads, changes and writes.
func (f fleet) update(version, spec string) {
	f.t.Helper()
	obj := f.get(version)
	obj.Object["spec"] = parseYAML(f.t, spec)
	must(f.t, server.Client.Update(f.t.Context(), obj))
}

func (f fleet) apply(version, manager, spec string) {
	f.t.Helper()
	must(f.t, apply(f.t, f.object(version, "spec: "+spec), manager))
}

func (f fleet) want(version, spec string) {
	f.t.Helper()
	wantTree(f.t, f.get(version).Object["spec"], spec)
}

var conversionStories = map[string]func(t *testing.T, f fleet){
	"an old client's edit keeps new fields": func(_ *testing.T, f fleet) {
		f.create("v2", `{image: a, extra: "", serial: 9007199254740993, args: [], drain: {enabled: false}}`)
		f.update("v1", `{image: b, size: 0}`)
		f.want("v2", `{image: b, scale: {replicas: 0}, extra: "", serial: 9007199254740993, args: [], drain: {enabled: false}}`)
	},
	"a new client's edit keeps old fields and spellings": func(_ *testing.T, f fleet) {
		f.create("v1", `{image: a, legacy: false, timeout: 1m30s}`)
		f.update("v2", `{image: b, timeoutSeconds: 90}`)
		f.update("v1alpha1", `{container: {image: c}}`)
		f.want("v1", `{image: c, legacy: false, timeout: 1m30s}`)
	},
	"an edit wins over the stash": func(_ *testing.T, f fleet) {
		f.create("v2", `{image: a, quota: 4294967301}`)
		f.want("v2", `{image: a, quota: 4294967301}`)
		f.update("v1", `{image: a, quota: 7}`)
		f.want("v2", `{image: a, quota: 7}`)
	},
	"list items are reordered and deleted": func(_ *testing.T, f fleet) {
		f.create("v2", `{image: a, members: [{name: a, priority: 1}, {name: b, priority: 2}, {name: c, priority: 0}], steps: [{percent: 1, manual: true}, {percent: 2, manual: false}]}`)
		f.update("v1", `{image: a, members: [{name: c}, {name: a, share: 0}], steps: [{percent: 2}]}`)
		f.want("v2", `{image: a, members: [{name: c, priority: 0}, {name: a, weight: 0, priority: 1}], steps: [{percent: 2, manual: false}]}`)
	},
	"status": func(t *testing.T, f fleet) {
		f.create("v2", `{image: a, extra: a}`)
		must(t, server.Client.Status().Patch(t.Context(), f.get("v2"), mergePatch(`{"status":{"ready":1,"updated":0}}`)))
		old := f.get("v1")
		old.Object["status"] = parseYAML(t, `{ready: 0}`)
		must(t, server.Client.Status().Update(t.Context(), old))
		wantTree(t, f.get("v2").Object["status"], `{ready: 0, updated: 0}`)
		f.want("v2", `{image: a, extra: a}`)
	},
	"partial objects": func(t *testing.T, f fleet) {
		f.apply("v1", "first", `{image: a}`)
		f.apply("v1", "second", `{size: 0}`) // without its required sibling
		labelled := f.object("v2", "")
		labelled.SetLabels(map[string]string{"a": "b"})
		must(t, apply(t, labelled, "third"))
		f.want("v2", `{image: a, scale: {replicas: 0}}`)
	},
	"apply removes a stashed field while an old manager exists": func(_ *testing.T, f fleet) {
		const lists = `spares: [{name: a, weight: 1}, {name: b}], regions: [x, z]`
		f.apply("v2", "new", `{image: a, extra: a, drain: {enabled: true, seconds: 1}, members: [{name: a, priority: 1}], `+lists+`}`)
		f.apply("v1", "old", `{tier: gold}`)
		for _, spec := range []string{
			`image: a, drain: {enabled: true, seconds: 1}, members: [{name: a, priority: 1}], ` + lists,
			`image: a, drain: {seconds: 1}, members: [{name: a}], ` + lists,
			`image: a, spares: [{name: a}, {name: b}], regions: [z]`,
			`image: a, spares: [{name: b}]`,
			`image: a`,
		} {
			f.apply("v2", "new", "{"+spec+"}")
			f.want("v2", "{tier: gold, "+spec+"}")
		}
	},
	"a tampered stash": func(t *testing.T, f fleet) {
		f.create("v2", `{image: a, extra: kept, serial: 1, args: [a]}`)
		old := f.get("v1")
		annotations := old.GetAnnotations()
		for key, text := range annotations {
			annotations[key] = strings.NewReplacer(`serial - 1`, `serial - "one"`, `["a"]`, `["a"`).Replace(text)
		}
		old.SetAnnotations(annotations)
		must(t, server.Client.Update(t.Context(), old))
		f.apply("v2", "new", `{paused: false}`)
		f.want("v2", `{image: a, extra: kept, paused: false}`)
	},
	"a replace without the annotations loses the stash": func(t *testing.T, f fleet) {
		f.create("v2", `{image: a, extra: a}`)
		old := f.get("v1")
		old.SetAnnotations(nil)
		must(t, server.Client.Update(t.Context(), old))
		f.want("v2", `{image: a}`)
	},
}

func TestConversion(t *testing.T) {
	for _, storage := range []string{"v2", "v1"} {
		t.Run("stored as "+storage, func(t *testing.T) {
			webhook := conversionWebhook(t, fleetv2.GroupVersion.WithKind("Fleet"), fleetv2.AddToScheme, fleetv1.AddToScheme, fleetv1alpha1.AddToScheme)
			server.InstallCRDs(t, crdsIn(t, fixtures.CRDs, "crds/fleet*"), webhook.Converts, storedAs(storage))
			for name, story := range conversionStories {
				t.Run(name, func(t *testing.T) { story(t, fleet{t, client.ObjectKey{Namespace: server.Namespace(t), Name: "a"}}) })
			}
			t.Run("an oversized stash fails loudly", func(t *testing.T) {
				f := fleet{t, client.ObjectKey{Namespace: server.Namespace(t), Name: "a"}}
				big := `{image: a, extra: ` + strings.Repeat("x", 300_000) + `}`
				err := server.Client.Create(t.Context(), f.object("v2", "spec: "+big))
				if storage == "v2" {
					must(t, err)
					f.want("v2", big)
					err = server.Client.Get(t.Context(), f.key, f.object("v1", ""))
					must(t, server.Client.Delete(t.Context(), f.get("v2")))
				}
				if err == nil || !strings.Contains(err.Error(), convert.ErrTooLarge.Error()) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

// TestTheManualsExample runs the API, the patch and the webhooks of docs/conversion.md.
func TestTheManualsExample(t *testing.T) {
	c := server.NewClient(t, poolv1.AddToScheme, poolv2.AddToScheme)
	mgr, err := manager.New(server.Config, manager.Options{
		Scheme: c.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return server.Mapper, nil },
	})
	must(t, err)
	must(t, pool.SetupConversion(mgr))
	webhook := testserver.ServeWebhook(t, mgr.GetWebhookServer().WebhookMux())
	server.InstallCRDs(t, crdsIn(t, os.DirFS("../../examples/pool"), "crds/*"), func(crd *apiextensionsv1.CustomResourceDefinition) {
		must(t, yaml.UnmarshalStrict(crdsIn(t, os.DirFS("../../examples/pool"), "conversion-patch.yaml"), crd))
		config := crd.Spec.Conversion.Webhook.ClientConfig
		*config = apiextensionsv1.WebhookClientConfig{URL: new(webhook.URL + *config.Service.Path), CABundle: webhook.CABundle}
	})

	var hub poolv2.Pool
	hub.Namespace, hub.Name = server.Namespace(t), "a"
	hub.EnsureSpec().SetZone("")
	must(t, c.Create(t.Context(), &hub))
	var old poolv1.Pool
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(&hub), &old))
	old.Spec.SetPaused(false)
	old.Spec.SetSize(0)
	must(t, c.Update(t.Context(), &old))
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(&hub), &hub))
	wantTree(t, hub.Spec, `{suspended: false, scale: {replicas: 0}, zone: ""}`)

	t.Run("admission refuses what would not convert", func(t *testing.T) {
		validator := testserver.ServeWebhook(t, admission.WithValidator(c.Scheme(), pool.Validator{Scheme: c.Scheme()}))
		server.Validate(t, validator, poolv2.GroupVersion.WithResource("pools"))
		testserver.Eventually(t, func() error {
			big := hub.DeepCopy()
			big.Spec.SetZone(strings.Repeat("x", 300_000))
			if err := c.Update(t.Context(), big, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "denied") {
				return fmt.Errorf("got %w", err)
			}
			return nil
		})
		hub.Spec.SetZone("small")
		must(t, c.Update(t.Context(), &hub))
	})
}
