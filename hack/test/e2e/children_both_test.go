package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/nilsafe/nilsafe/apis/children"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

const (
	aDeployment = `Deployment web: metadata: {labels: {app: a, tier: x}}, spec: {SELECTOR, POD(livenessProbe: {httpGet: {port: 1}})}`
	aConfigMap  = `ConfigMap a: data: {a: "1"}`
)

func eachReader(t *testing.T, test func(*testing.T, *family)) {
	for reader := range readers {
		t.Run(reader, func(t *testing.T) { test(t, newFamily(t, reader, "Deployment", "ConfigMap", "Secret")) })
	}
}

// settles checks that, once a cache shows the child, syncs write nothing.
func (f *family) settles(declared string) {
	f.t.Helper()
	version := f.stored(declared).GetResourceVersion()
	testserver.Eventually(f.t, func() error {
		results, err := f.set.Sync(f.t.Context(), f.owner, kid(f.t, declared))
		if must(f.t, err); results[0].Object.GetResourceVersion() != version {
			return fmt.Errorf("got %v", results)
		}
		return nil
	})
	if f.writes() != f.wrote {
		f.t.Errorf("%d writes", f.writes()-f.wrote)
	}
}

func TestOthersFieldsStay(t *testing.T) {
	eachReader(t, func(t *testing.T, f *family) {
		f.sync(aDeployment)
		f.wrote = f.writes()
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: f.owner.Namespace, Name: "web"}}
		scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 7}}
		must(t, server.Client.SubResource("scale").Update(t.Context(), deployment, client.WithSubResourceBody(scale)))
		f.edit(aDeployment, `{metadata: {labels: {theirs: a}}, spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}`)
		f.edit(aDeployment, `spec: {template: {spec: {containers: [{name: app, env: [{name: THEIRS}]}]}}}`)
		f.settles(aDeployment)
		f.want("Updated Deployment web [metadata.labels.tier]", strings.Replace(aDeployment, ", tier: x", "", 1))
		f.has(aDeployment, "metadata.labels", `{app: a, theirs: a}`)
		f.has(aDeployment, "spec.replicas", `7`)
		f.has(aDeployment, "spec.template.metadata.annotations", `{kubectl.kubernetes.io/restartedAt: now}`)
	})
}

func TestAManualEditIsUndone(t *testing.T) {
	eachReader(t, func(t *testing.T, f *family) {
		f.sync(aDeployment, aConfigMap)
		f.edit(aConfigMap, `data: {a: "2"}`)
		f.heals("Unchanged Deployment web Updated ConfigMap a [data.a]", aDeployment, aConfigMap)
		f.edit(aConfigMap, `data: null`)
		f.heals("Unchanged Deployment web Updated ConfigMap a [data.a]", aDeployment, aConfigMap)
		must(t, server.Client.Delete(t.Context(), f.stored(aConfigMap)))
		f.heals("Unchanged Deployment web Created ConfigMap a", aDeployment, aConfigMap)

		// Another process of the same manager leaves the same managedFields.
		twin := *f
		twin.restart("ConfigMap")
		twin.sync(`ConfigMap a: data: {a: "3"}`)
		f.heals("Unchanged Deployment web Updated ConfigMap a [data.a]", aDeployment, aConfigMap)

		before := f.content(aDeployment)
		f.edit(aDeployment, `spec: {template: {spec: {containers: [{name: app, livenessProbe: {httpGet: null, exec: {command: [a]}}}]}}}`)
		testserver.Eventually(t, func() error {
			if f.sync(aDeployment, aConfigMap); fmt.Sprint(f.content(aDeployment)) != fmt.Sprint(before) {
				return errors.New("the probe is not back")
			}
			return nil
		})

		paused := children.Zero(kid(t, aDeployment), "spec.paused", "spec.template.spec.containers[*].tty")
		_, err := f.set.Sync(t.Context(), f.owner, paused)
		must(t, err)
		f.edit(aDeployment, `spec: {paused: true, template: {spec: {containers: [{name: app, tty: true}]}}}`)
		testserver.Eventually(t, func() error {
			if results, err := f.set.Sync(t.Context(), f.owner, paused); err != nil || len(results[0].Paths) != 2 {
				return fmt.Errorf("got %v, %w", results, err)
			}
			return nil
		})
	})
}

func TestEmptyValuesOfACustomResource(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, []byte(boxCRD))
	f := newFamily(t, "uncached", "Box")
	const empty = `Box a: spec: {tags: [], zones: [], notes: {}}`
	f.sync(`Box a: spec: {tags: [a], zones: [a], notes: {a: b}}`)
	f.edit(empty, `spec: {tags: [a, theirs], notes: {theirs: b}}`)
	f.sync(empty)
	f.has(empty, "spec", `{open: true, steps: [d], tags: [theirs], zones: [], notes: {theirs: b}}`)
	f.edit(empty, `spec: {tags: null}`)
	f.want("Updated Box a [spec.tags]", empty)
	f.has(empty, "spec.tags", `[]`)
}

func TestEmptySelectorsAndRulesStay(t *testing.T) {
	f := newFamily(t, "uncached", "NetworkPolicy", "PodDisruptionBudget")
	const ingress = `[{}, {from: [{namespaceSelector: {}}]}]`
	f.sync("NetworkPolicy a: spec: {ingress: "+ingress+"}", "PodDisruptionBudget a: spec: {selector: {}, maxUnavailable: 0}")
	f.has("NetworkPolicy a", "spec.ingress", ingress)
	f.has("PodDisruptionBudget a", "spec", `{selector: {}, maxUnavailable: 0}`)
}

func TestAChildOfALossyType(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, []byte(lampCRD))
	l, f := newLamps(t), newFamily(t, "uncached")
	l.namespace = f.owner.Namespace
	options := server.ManagerOptions(l.Scheme())
	must(t, corev1.AddToScheme(options.Scheme))
	var c client.Client
	server.RunManager(t, l, func(mgr manager.Manager) error { c = mgr.GetClient(); return nil })
	lamp, set := &Lamp{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, children.New(c, "shop", &Lamp{})
	lamp.Spec.Every = &metav1.Duration{}
	heals := func(want string, declared ...client.Object) {
		testserver.Eventually(t, func() error {
			if results, err := set.Sync(t.Context(), f.owner, declared...); err != nil || fmt.Sprint(results) != want {
				return fmt.Errorf("got %v, %w", results, err)
			}
			return nil
		})
	}
	heals("[Unchanged Lamp a]", children.Zero(lamp, "spec.lit"))
	wantTree(t, l.stored().Object["spec"], `{lit: false, every: 0s}`)
	patchObject(t, l.stored(), `spec: {every: 1d, newer: a}`)
	heals("[Updated Lamp a [spec.every]]", children.Zero(lamp, "spec.lit"))
	patchObject(t, l.stored(), `spec: {every: 1d}`)
	wantWithheld(t, c, l.stored())
	heals("[Deleted Lamp a]")
}

func TestOnlyOurChildrenAreTouched(t *testing.T) {
	eachReader(t, func(t *testing.T, f *family) {
		create := func(text string, owner client.Object) {
			obj := kid(t, text)
			if obj.SetNamespace(f.owner.Namespace); owner != nil {
				must(t, controllerutil.SetControllerReference(owner, obj, server.Client.Scheme()))
			}
			must(t, server.Client.Create(t.Context(), obj, client.FieldOwner("a-person")))
		}
		f.sync()
		other := f.owner.DeepCopy()
		other.UID = "earlier"
		create("ConfigMap free", nil)
		create("ConfigMap taken", other)
		create("ConfigMap unapplied", f.owner)
		_ = f.refuses("nothing controls it", "ConfigMap free: data: {a: b}")
		_ = f.refuses("another owner", "ConfigMap taken: data: {a: b}")
		f.want("")
		for _, name := range []string{"free", "taken", "unapplied"} {
			f.has("ConfigMap "+name, "data", "null")
		}

		f.sync(aConfigMap, "ConfigMap released")
		must(t, server.Client.Delete(t.Context(), f.stored(aConfigMap)))
		create("ConfigMap a", nil)
		patchObject(t, f.stored("ConfigMap released"), `metadata: {ownerReferences: null}`)
		if f.want(""); f.stored(aConfigMap) == nil || f.stored("ConfigMap released") == nil {
			t.Error("a child that is no longer ours was deleted")
		}
	})
}

func TestRefusals(t *testing.T) {
	f := newFamily(t, "uncached", "ConfigMap", "Secret", "StatefulSet", "Job", "ClusterRole", "Box")
	_ = f.refuses("cluster-scoped", aConfigMap, "ClusterRole a")
	_ = f.refuses("another namespace", aConfigMap, "ConfigMap b: metadata: {namespace: default}")
	_ = f.refuses("declared twice", aConfigMap, aConfigMap)
	_ = f.refuses("no name", aConfigMap, "ConfigMap")
	if _ = f.refuses("not given to New", aConfigMap, aDeployment); f.writes() > 0 {
		t.Error("something was written")
	}

	set := "StatefulSet a: " + declarations["StatefulSet"][0]
	job, sealed := "Job a: "+declarations["Job"][0], "Secret a: immutable: true, stringData: {a: hush}"
	f.sync(aConfigMap, set, job, sealed)
	if !apierrors.IsInvalid(f.refuses("spec.volumeClaimTemplates[0].spec.resources.requests.storage", strings.Replace(set, "1Gi", "2Gi", 1))) {
		t.Error("the error is no longer Invalid")
	}
	_ = f.refuses("immutable (changed: spec.template.spec.containers[0].args", strings.Replace(job, "POD()", "POD(args: [hush])", 1))
	_ = f.refuses("data.a", strings.Replace(sealed, "hush", "hushed", 1))
	_ = f.refuses("metadata.labels", "ConfigMap b: metadata: {labels: {a: hush hush}}")

	// A failure half way deletes nothing, and the next call finishes the work.
	if got, err := f.try("ConfigMap c", "ConfigMap -", "ConfigMap d"); err == nil || got != "Created ConfigMap c" {
		t.Errorf("got %s, %v", got, err)
	}
	f.want("Deleted ConfigMap a Deleted ConfigMap c Deleted Secret a Deleted StatefulSet a Deleted Job a")
}

func TestDeletionsUnderWay(t *testing.T) {
	eachReader(t, func(t *testing.T, f *family) {
		f.sync(aConfigMap)
		f.edit(aConfigMap, `metadata: {finalizers: [example.com/hold]}`)
		f.want("Deleted ConfigMap a")
		f.want("")
		_ = f.refuses("being deleted", aConfigMap)
		patchObject(t, f.stored(aConfigMap), `metadata: {finalizers: null}`)
		testserver.Eventually(t, func() error { _, err := f.try(aConfigMap); return err })

		f.owner.DeletionTimestamp = new(metav1.Now())
		if f.want("", aDeployment); f.stored(aDeployment) != nil || f.stored(aConfigMap) == nil {
			t.Error("the children of an owner that is being deleted were changed")
		}
	})
}

func TestACacheThatLags(t *testing.T) {
	f := newFamily(t, "uncached")
	lagging := &laggard{Client: f.client, frozen: fake.NewClientBuilder().Build()}
	f.client = lagging
	f.restart("ConfigMap")
	f.want("Created ConfigMap a", aConfigMap)
	f.want("Unchanged ConfigMap a", aConfigMap)
	lagging.frozen = fake.NewClientBuilder().WithReturnManagedFields().WithObjects(f.stored(aConfigMap)).Build()
	f.want("Updated ConfigMap a [data.a] Created ConfigMap b", `ConfigMap a: data: {a: "2"}`, "ConfigMap b")
	f.want("Updated ConfigMap a [data.a] Deleted ConfigMap b", aConfigMap)
	f.want("Deleted ConfigMap a")
	f.want("Created ConfigMap a", aConfigMap)

	f.sync(aConfigMap, "ConfigMap b")
	f.restart("ConfigMap")
	f.want("Unchanged ConfigMap a", aConfigMap)
	lagging.frozen = nil
	f.want("Unchanged ConfigMap a Deleted ConfigMap b", aConfigMap)
}

func TestALostAnswer(t *testing.T) {
	f := newFamily(t, "uncached")
	f.client = &laggard{frozen: fake.NewClientBuilder().Build(), Client: interceptor.NewClient(f.client.(client.WithWatch), interceptor.Funcs{
		Apply: func(ctx context.Context, c client.WithWatch, obj runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			return errors.Join(c.Apply(ctx, obj, opts...), context.DeadlineExceeded)
		},
	})}
	f.restart("ConfigMap")
	_ = f.refuses("deadline", aConfigMap)
	f.want("Deleted ConfigMap a")
}

func TestConcurrentSyncs(t *testing.T) {
	f := newFamily(t, "cached", "ConfigMap")
	families := []*family{f, f.another(), f.another()}
	var calls sync.WaitGroup
	for i := range 12 {
		calls.Go(func() {
			for n := range 5 {
				if _, err := families[i%3].try(fmt.Sprintf("ConfigMap a: data: {k%d: v}", i), fmt.Sprint("ConfigMap b", n)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	calls.Wait()
	for _, f := range families {
		f.sync(aConfigMap)
		var all corev1.ConfigMapList
		must(t, server.Client.List(t.Context(), &all, client.InNamespace(f.owner.Namespace)))
		if f.has(aConfigMap, "data", `{a: "1"}`); len(all.Items) != 1 {
			t.Errorf("%d children", len(all.Items))
		}
	}
}

func TestMovingFromCreateOrUpdate(t *testing.T) {
	eachReader(t, func(t *testing.T, f *family) {
		old := kid(t, aDeployment)
		old.SetNamespace(f.owner.Namespace)
		must(t, controllerutil.SetControllerReference(f.owner, old, server.Client.Scheme()))
		must(t, server.Client.Create(t.Context(), old, client.FieldOwner("shop")))
		f.edit(aDeployment, `metadata: {labels: {theirs: a}}`)
		f.want("Updated Deployment web [metadata.labels.tier]", strings.Replace(aDeployment, ", tier: x", "", 1))
	})
}

func TestAClusterScopedOwner(t *testing.T) {
	f := newFamily(t, "uncached", "ConfigMap", "ClusterRole")
	owner := &corev1.Namespace{}
	must(t, server.Client.Get(t.Context(), client.ObjectKey{Name: f.owner.Namespace}, owner))
	declared := f.kids([]string{"ConfigMap a: metadata: {namespace: " + owner.Name + "}", "ClusterRole " + owner.Name})
	_, err := f.set.Sync(t.Context(), owner, declared...)
	must(t, err)
	f.restart("ConfigMap", "ClusterRole")
	if results, err := f.set.Sync(t.Context(), owner); err != nil || len(results) != 2 {
		t.Errorf("got %v, %v", results, err)
	}
}

func TestChildrenOnAFakeClient(t *testing.T) {
	for _, builder := range []*fake.ClientBuilder{fake.NewClientBuilder(), fake.NewClientBuilder().WithReturnManagedFields()} {
		f := &family{t: t, client: builder.Build()}
		f.owner = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "owner"}}
		f.restart("ConfigMap", "Deployment")
		f.want("Created ConfigMap a Created Deployment web", `ConfigMap a: data: {a: "2", b: "2"}`, aDeployment)
		f.want("Updated ConfigMap a [data.a data.b] Unchanged Deployment web", aConfigMap, aDeployment)
		f.want("Unchanged ConfigMap a Deleted Deployment web", aConfigMap)
	}
}
