package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/children"
	"github.com/nilsafe/nilsafe/apis/operator"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

const boxCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: boxes.children.example.com}
spec:
  group: children.example.com
  scope: Namespaced
  names: {kind: Box, plural: boxes, singular: box}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              open: {type: boolean, default: true}
              tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              zones: {type: array, items: {type: string}, x-kubernetes-list-type: set, default: [d]}
              steps: {type: array, items: {type: string}, default: [d]}
              notes: {type: object, additionalProperties: {type: string}}
              lid: {type: object, properties: {size: {type: integer}, hinge: {type: string}}}
              latch: {type: object, properties: {size: {type: integer, default: 3}, hinge: {type: string}}}
              slots:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    size: {type: integer}
                    tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}`

var childVersions = map[string]string{
	"ConfigMap": "v1", "Secret": "v1", "Service": "v1", "Deployment": "apps/v1", "StatefulSet": "apps/v1",
	"Job": "batch/v1", "Ingress": "networking.k8s.io/v1", "Role": "rbac.authorization.k8s.io/v1",
	"RoleBinding": "rbac.authorization.k8s.io/v1", "ClusterRole": "rbac.authorization.k8s.io/v1",
	"NetworkPolicy": "networking.k8s.io/v1", "PodDisruptionBudget": "policy/v1", "HorizontalPodAutoscaler": "autoscaling/v2",
	"Box": "children.example.com/v1",
}

// kid returns an object from "Kind name: fields". It has its Go type, if Kubernetes has one.
// In the fields, POD(...) is a pod template whose one container has those fields.
func kid(t *testing.T, text string) client.Object {
	t.Helper()
	head, fields, _ := strings.Cut(text, ":")
	kind, name, _ := strings.Cut(head, " ")
	fields = strings.NewReplacer(
		"SELECTOR", "selector: {matchLabels: {app: a}}",
		"POD(", "template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'i:1', ",
		")(", "}], ", "))", "}}", ")", "}]}}").Replace(fields)
	var obj client.Object = &unstructured.Unstructured{}
	obj.GetObjectKind().SetGroupVersionKind((&metav1.TypeMeta{APIVersion: childVersions[kind], Kind: kind}).GroupVersionKind())
	if typed, err := clientgoscheme.Scheme.New(obj.GetObjectKind().GroupVersionKind()); err == nil {
		obj = typed.(client.Object)
	} else {
		fields = "apiVersion: " + childVersions[kind] + ", kind: " + kind + ", " + fields
	}
	must(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), obj))
	obj.SetName(name)
	return obj
}

// A family is an owner in a namespace of its own, and a set for its children.
type family struct {
	*wire
	t      *testing.T
	client client.Client
	set    *children.Set
	owner  *corev1.ServiceAccount
	wrote  int // a count of writes to compare with
}

// The ways in which a set's client may read.
var readers = map[string]func(*manager.Options){
	"uncached": nil,
	"cached":   func(o *manager.Options) { o.Client.Cache = &client.CacheOptions{Unstructured: true} },
	"stripped": func(o *manager.Options) {
		o.Client.Cache = &client.CacheOptions{Unstructured: true}
		o.Cache.DefaultTransform = cache.TransformStripManagedFields()
	},
}

func newFamily(t *testing.T, reader string, kinds ...string) *family {
	server.RequireReal(t)
	cfg, wire := newWire(t, nil)
	f := &family{wire: wire, t: t, client: clientFor(t, cfg, clientgoscheme.Scheme)}
	if edit := readers[reader]; edit != nil {
		options := server.ManagerOptions(clientgoscheme.Scheme)
		edit(&options)
		mgr, err := operator.NewManager(cfg, options)
		must(t, err)
		testserver.Run(t, mgr)
		<-mgr.Elected()
		f.client = mgr.GetClient()
	}
	f.restart(kinds...)
	return f.another()
}

// another returns a family with the same set, in a new namespace.
func (f family) another() *family {
	f.owner = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: server.Namespace(f.t), Name: "owner"}}
	must(f.t, server.Client.Create(f.t.Context(), f.owner))
	return &f
}

func (f *family) restart(kinds ...string) {
	f.set = children.New(f.client, "shop", f.kids(kinds)...)
}

func (f *family) kids(texts []string) (objects []client.Object) {
	for _, text := range texts {
		objects = append(objects, kid(f.t, text))
	}
	return objects
}

// try returns the results as text.
func (f *family) try(declared ...string) (string, error) {
	objects := f.kids(declared)
	results, err := f.set.Sync(f.t.Context(), f.owner, objects...)
	if diff := cmp.Diff(f.kids(declared), objects); diff != "" {
		f.t.Errorf("Sync changed its arguments: %s", diff)
	}
	return strings.TrimSuffix(fmt.Sprint(results)[1:], "]"), err
}

func (f *family) sync(declared ...string) string {
	f.t.Helper()
	results, err := f.try(declared...)
	must(f.t, err)
	return results
}

func (f *family) want(results string, declared ...string) {
	f.t.Helper()
	if got := f.sync(declared...); got != results {
		f.t.Errorf("got %q, want %q", got, results)
	}
}

// heals syncs as a controller would on each event, until it has those results.
func (f *family) heals(results string, declared ...string) {
	f.t.Helper()
	testserver.Eventually(f.t, func() error {
		if got := f.sync(declared...); got != results {
			return fmt.Errorf("got %q, want %q", got, results)
		}
		return nil
	})
}

func (f *family) refuses(text string, declared ...string) error {
	f.t.Helper()
	_, err := f.try(declared...)
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hush") {
		f.t.Errorf("got %v, want an error with %q", err, text)
	}
	return err
}

func (f *family) writes() int { return f.count("PATCH ") + f.count("DELETE ") - f.count("dryRun") }

// stored returns "Kind name" as the server has it, or nil.
func (f *family) stored(name string) *unstructured.Unstructured {
	f.t.Helper()
	kind, name, _ := strings.Cut(strings.Split(name, ":")[0], " ")
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": childVersions[kind], "kind": kind}}
	err := server.Client.Get(f.t.Context(), client.ObjectKey{Namespace: f.owner.Namespace, Name: name}, obj)
	if must(f.t, client.IgnoreNotFound(err)); err != nil {
		return nil
	}
	return obj
}

// content is stored without what differs between namespaces.
func (f *family) content(name string) map[string]any {
	f.t.Helper()
	obj := f.stored(name)
	if obj == nil {
		return nil
	}
	obj.Object["metadata"] = map[string]any{"labels": obj.GetLabels(), "annotations": obj.GetAnnotations()}
	var scrub func(tree any)
	scrub = func(tree any) {
		object, _ := tree.(map[string]any)
		for name, value := range object {
			if allocated := strings.HasSuffix(name, "odePort") || strings.HasPrefix(name, "clusterIP"); allocated {
				object[name] = value != "None"
			}
			scrub(value)
		}
		items, _ := tree.([]any)
		for _, item := range items {
			scrub(item)
		}
	}
	scrub(obj.Object)
	return obj.Object
}

func (f *family) has(name, path, want string) {
	f.t.Helper()
	got, _, _ := unstructured.NestedFieldNoCopy(f.stored(name).Object, strings.Split(path, ".")...)
	wantTree(f.t, got, want)
}

// edit changes a child as a person would.
func (f *family) edit(name, patch string) {
	f.t.Helper()
	obj, kind := f.stored(name), types.StrategicMergePatchType
	if obj.GetKind() == "Box" {
		kind = types.MergePatchType
	}
	data := []byte(jsontree.Text(parseYAML(f.t, patch)))
	must(f.t, server.Client.Patch(f.t.Context(), obj, client.RawPatch(kind, data), client.FieldOwner("a-person")))
}

// A laggard reads typed objects from another reader, as if from a cache that has stopped.
type laggard struct {
	client.Client
	frozen client.Reader
}

func (l *laggard) reader(obj runtime.Object) client.Reader {
	if _, untyped := obj.(runtime.Unstructured); untyped || l.frozen == nil {
		return l.Client
	}
	return l.frozen
}

func (l *laggard) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return l.reader(obj).Get(ctx, key, obj, opts...)
}

func (l *laggard) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return l.reader(list).List(ctx, list, opts...)
}
