package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/nilsafe/nilsafe/apis/convert"
	"github.com/nilsafe/nilsafe/apis/operator"
	"github.com/nilsafe/nilsafe/hack/examples/pool"
	poolv1 "github.com/nilsafe/nilsafe/hack/examples/pool/v1"
	poolv2 "github.com/nilsafe/nilsafe/hack/examples/pool/v2"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/hack/test/fixtures"
	fleetv1 "github.com/nilsafe/nilsafe/hack/test/fixtures/fleet/v1"
	fleetv1alpha1 "github.com/nilsafe/nilsafe/hack/test/fixtures/fleet/v1alpha1"
	fleetv2 "github.com/nilsafe/nilsafe/hack/test/fixtures/fleet/v2"
	teamv1 "github.com/nilsafe/nilsafe/hack/test/fixtures/team/v1"
	teamv2 "github.com/nilsafe/nilsafe/hack/test/fixtures/team/v2"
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

// TestTheManualsExample runs the API and the manager of docs/conversion.md.
func TestTheManualsExample(t *testing.T) {
	c := server.NewClient(t, poolv1.AddToScheme, poolv2.AddToScheme)
	mgr, err := pool.NewManager(server.Config, server.ManagerOptions(c.Scheme()))
	must(t, err)
	server.Deploy(t, testserver.ServeWebhook(t, mgr.GetWebhookServer().WebhookMux()),
		crdsIn(t, os.DirFS("../../examples/pool"), "crds/*"))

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
}

// Each order must work, since kubebuilder's scaffold calls the builder for each kind with a webhook.
func TestServeConversionBesideTheWebhookBuilder(t *testing.T) {
	for _, first := range []int{0, 1} {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			c := server.NewClient(t, poolv1.AddToScheme, poolv2.AddToScheme, fleetv2.AddToScheme, fleetv1.AddToScheme, fleetv1alpha1.AddToScheme)
			mgr, err := ctrl.NewManager(server.Config, server.ManagerOptions(c.Scheme()))
			must(t, err)
			var theirs countingConverter
			setups := []func() error{
				func() error { return operator.ServeConversion(mgr, &poolv2.Pool{}) },
				ctrl.NewWebhookManagedBy(mgr, &fleetv2.Fleet{}).WithConverter(func(s *runtime.Scheme) (conversion.Converter, error) {
					theirs.Scheme = s
					return &theirs, nil
				}).Complete,
			}
			must(t, errors.Join(setups[first](), setups[1-first](), setups[0]()))
			webhook := testserver.ServeWebhook(t, mgr.GetWebhookServer().WebhookMux())
			webhook.URL += "/convert"
			server.InstallCRDs(t, crdsIn(t, fixtures.CRDs, "crds/fleet*"), webhook.Converts)
			server.InstallCRDs(t, crdsIn(t, os.DirFS("../../examples/pool"), "crds/*"), webhook.Converts)

			f := fleet{t, client.ObjectKey{Namespace: server.Namespace(t), Name: "a"}}
			f.create("v1", `{image: a, size: 0}`)
			if f.want("v2", `{image: a, scale: {replicas: 0}}`); theirs.calls.Load() == 0 {
				t.Error("the builder's converter was passed over")
			}
			old := testserver.Objects(t, f.key.Namespace, []byte(`{apiVersion: example.com/v1, kind: Pool, metadata: {name: a}, spec: {size: 0}}`))[0]
			must(t, c.Create(t.Context(), old))
			wantTree(t, reread(t, "example.com/v2", "Pool", f.key).Object["spec"], `{scale: {replicas: 0}}`)
		})
	}
}

type countingConverter struct {
	convert.Converter
	calls atomic.Int64
}

func (c *countingConverter) ConvertObject(ctx context.Context, src, dst runtime.Object) error {
	c.calls.Add(1)
	return c.Converter.ConvertObject(ctx, src, dst)
}

func TestServeConversionNeedsEveryVersion(t *testing.T) {
	mgr, err := ctrl.NewManager(server.Config, server.ManagerOptions(server.NewClient(t, poolv2.AddToScheme).Scheme()))
	must(t, err)
	if err := operator.ServeConversion(mgr, &poolv2.Pool{}); err == nil || !strings.Contains(err.Error(), "other versions") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkProtectedWrite updates an object with ten stashed values, with the stash's webhook and without.
func BenchmarkProtectedWrite(b *testing.B) {
	server.RequireReal(b)
	for _, version := range []string{"v1", "v2"} {
		for _, side := range []string{"ours", "peer"} {
			b.Run(version+"/"+side, func(b *testing.B) {
				c := server.NewClient(b, teamv1.AddToScheme, teamv2.AddToScheme)
				mgr, err := ctrl.NewManager(server.Config, server.ManagerOptions(c.Scheme()))
				file, missing := fs.ReadFile(fixtures.CRDs, "crds/team.example.com_teams.yaml")
				if err := errors.Join(err, missing, operator.ServeConversion(mgr, &teamv2.Team{})); err != nil {
					b.Fatal(err)
				}
				if side == "peer" {
					file = file[:bytes.LastIndex(file, []byte("\n---\n"))]
				}
				server.Deploy(b, testserver.ServeWebhook(b, mgr.GetWebhookServer().WebhookMux()), file)
				members := ""
				for i := range 10 {
					members += fmt.Sprintf("{name: m%d, shell: sh, role: admin},", i)
				}
				obj := testserver.Objects(b, server.Namespace(b), []byte(
					`{apiVersion: team.example.com/v2, kind: Team, metadata: {name: a}, spec: {members: [`+members+`]}}`))[0]
				time.Sleep(3 * time.Second) // the server holds back the first creates of a new CRD
				err = c.Create(b.Context(), obj)
				obj.SetAPIVersion("team.example.com/" + version)
				err = errors.Join(err, c.Get(b.Context(), client.ObjectKeyFromObject(obj), obj))
				for size := int64(0); b.Loop(); size++ {
					obj.Object["spec"].(map[string]any)["size"] = size
					if err := errors.Join(err, c.Update(b.Context(), obj)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
