package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr/funcr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/apis/operator"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

// A journal holds lines that several goroutines write.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(parts ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintln(parts...))
}

func (j *journal) has(text string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.lines, func(line string) bool { return strings.Contains(line, text) })
}

func (j *journal) waitFor(t *testing.T, text string) {
	t.Helper()
	testserver.Eventually(t, func() error {
		if !j.has(text) {
			return fmt.Errorf("no line has %q", text)
		}
		return nil
	})
}

// A lampOperator notes what its reconciler finds. That never retries, so each line stands for an event.
type lampOperator struct {
	manager.Manager
	log, found journal
}

func startLampOperator(l lamps, cfg *rest.Config, edit func(*manager.Options)) *lampOperator {
	t, o := l.t, &lampOperator{}
	options := server.ManagerOptions(l.Scheme())
	options.Logger = funcr.New(func(_, line string) { o.log.add(line) }, funcr.Options{})
	edit(&options)
	var err error
	o.Manager, err = operator.NewManager(cfg, options)
	must(t, err)
	must(t, o.GetFieldIndexer().IndexField(t.Context(), &Lamp{}, "every", func(obj client.Object) []string {
		return []string{obj.(*Lamp).Spec.Every.Duration.String()} // panics on one without a spec
	}))
	note := func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		var lamp Lamp
		if err := o.GetClient().Get(ctx, req.NamespacedName, &lamp); err == nil {
			o.found.add(req.Name, lamp.Spec.Every.Duration)
		} else if apierrors.IsNotFound(err) {
			o.found.add(req.Name, "gone")
		}
		return reconcile.Result{}, nil
	}
	must(t, builder.ControllerManagedBy(o).For(&Lamp{}).Complete(reconcile.Func(note)))
	testserver.Run(t, o)
	return o
}

func wantWithheld(t *testing.T, reader client.Reader, obj client.Object) {
	t.Helper()
	testserver.Eventually(t, func() error {
		var lamp Lamp
		err := reader.Get(t.Context(), client.ObjectKeyFromObject(obj), &lamp)
		if !errors.Is(err, guard.ErrWithheld) || apierrors.IsNotFound(err) || lamp.ResourceVersion != "" ||
			!strings.Contains(err.Error(), "spec.every") || strings.Contains(err.Error(), "77d") {
			return fmt.Errorf("got %+v, %w", lamp, err)
		}
		return nil
	})
}

func TestAWithheldObjectNeverLooksDeleted(t *testing.T) {
	server.InstallCRDs(t, []byte(lampCRD))
	for name, edit := range map[string]func(*manager.Options){
		"cached": func(*manager.Options) {},
		"uncached": func(o *manager.Options) {
			o.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&Lamp{}}}
		},
		"with a transform and an HTTP client": func(o *manager.Options) {
			o.Cache.DefaultTransform = func(obj any) (any, error) { obj.(metav1.Object).SetAnnotations(nil); return obj, nil }
			o.Client.HTTPClient, _ = rest.HTTPClientFor(server.Config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, ctx := newLamps(t), t.Context()
			good, fixed, deleted := l.create("a", lampSpec), l.create("b", `{every: 77d}`), l.create("c", `{every: 77d}`)
			patchObject(t, good, `metadata: {labels: {good: "yes"}}`)
			cfg, wire := newWire(t, nil)
			o := startLampOperator(l, cfg, edit)
			o.found.waitFor(t, "a 2m0s")
			o.log.waitFor(t, `"name"="b" "path"="spec.every"`)

			for _, reader := range []client.Reader{o.GetClient(), o.GetCache()} {
				wantWithheld(t, reader, fixed)
				var list LampList
				err := reader.List(ctx, &list, client.InNamespace(l.namespace))
				if !errors.Is(err, guard.ErrWithheld) || len(list.Items) != 1 || list.Items[0].Name != "a" {
					t.Errorf("got %+v, %v", list.Items, err)
				}
				must(t, reader.List(ctx, &list, client.InNamespace(l.namespace), client.HasLabels{"good"}))
				must(t, reader.List(ctx, &list, client.InNamespace("other")))
				untyped, partial := &unstructured.UnstructuredList{}, &metav1.PartialObjectMetadataList{}
				for _, list := range []client.ObjectList{untyped, partial} {
					list.GetObjectKind().SetGroupVersionKind(lampVersion.WithKind("LampList"))
					must(t, reader.List(ctx, list, client.InNamespace(l.namespace)))
				}
				if len(partial.Items) != 3 || strings.Count(fmt.Sprint(untyped), "77d") != 2 {
					t.Errorf("%d items have metadata, and the unstructured are %v", len(partial.Items), untyped)
				}
			}
			var list LampList
			indexed := []client.ListOption{client.InNamespace(l.namespace), client.MatchingFields{"every": "2m0s"}}
			if err := o.GetCache().List(ctx, &list, indexed...); !errors.Is(err, guard.ErrWithheld) || len(list.Items) != 1 {
				t.Errorf("by an index: got %+v, %v", list.Items, err)
			}
			must(t, o.GetCache().List(ctx, &list, append(indexed, client.HasLabels{"good"})...))
			resource := dynamic.NewForConfigOrDie(o.GetConfig()).Resource(lampVersion.WithResource("lamps"))
			if all, err := resource.Namespace(l.namespace).List(ctx, metav1.ListOptions{}); err != nil || len(all.Items) != 3 {
				t.Errorf("the dynamic client got %v, %v", all, err)
			}

			var lamp Lamp
			must(t, o.GetClient().Get(ctx, client.ObjectKeyFromObject(good), &lamp))
			lamp.Labels = nil
			must(t, o.GetClient().Update(ctx, &lamp))
			wantTree(t, l.stored().Object["spec"], lampSpec)

			patchObject(t, good, `spec: {every: 77d}`)
			wantWithheld(t, o.GetCache(), good)
			wire.endWatches(t, expired)
			l.create("d", `{every: 4s}`)
			o.found.waitFor(t, "d 4s")
			wantWithheld(t, o.GetClient(), good)
			if o.found.has("gone") || o.log.has("77d") {
				t.Errorf("the reconciler found %q, and the log is %q", o.found.lines, o.log.lines)
			}

			patchObject(t, good, `spec: {every: 1s}`)
			patchObject(t, fixed, `spec: {every: 2s}`)
			must(t, server.Client.Delete(ctx, deleted))
			for _, line := range []string{"a 1s", "b 2s", "c gone"} {
				o.found.waitFor(t, line)
			}
			must(t, o.GetClient().List(ctx, &list, client.InNamespace(l.namespace)))

			// Only the next list shows this deletion.
			patchObject(t, fixed, `spec: {every: 77d}`)
			wantWithheld(t, o.GetCache(), fixed)
			wire.paused.Lock()
			err := server.Client.Delete(ctx, fixed)
			wire.endWatches(t, expired)
			wire.paused.Unlock()
			must(t, err)
			o.found.waitFor(t, "b gone")
			must(t, server.Client.DeleteAllOf(ctx, good, client.InNamespace(l.namespace)))
		})
	}
}

func TestNewManagerLogsAnOlderCRD(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, []byte(lampCRD), func(crd *apiextensionsv1.CustomResourceDefinition) {
		delete(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties, "lit")
	})
	l, cfg := newLamps(t), rest.CopyConfig(server.Config)
	waitForSkews(t, cfg, l.Scheme(), "not-in-crd Lamp spec.lit, not-in-go Lamp spec.bulbs[*].newer, "+
		"not-in-go Lamp spec.keys[*].admin, not-in-go Lamp spec.newer, not-in-go Lamp status.newer")
	startLampOperator(l, cfg, func(*manager.Options) {}).log.waitFor(t, "lacks spec.lit")
	if cfg.WrapTransport != nil {
		t.Error("the caller's config was changed")
	}
}
