package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

const lampCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.guard.example.com}
spec:
  group: guard.example.com
  scope: Namespaced
  names: {kind: Lamp, plural: lamps, singular: lamp}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              lit: {type: boolean, default: true}
              every: {type: string}
              fuse: {type: string}
              newer: {type: string}
              keys:
                type: array
                items:
                  type: object
                  properties: {name: {type: string}, room: {type: string}, admin: {type: boolean}}
              bulbs:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [socket]
                items:
                  type: object
                  required: [socket]
                  properties: {colour: {type: string}, socket: {type: integer}, newer: {type: string}}
          status:
            type: object
            required: [phase, replicas]
            properties: {phase: {type: string}, replicas: {type: integer}, newer: {type: string}}`

// Lamp omits false, respells durations, and lacks admin and the fields named newer.
type Lamp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Lit   bool             `json:"lit,omitempty"`
		Every *metav1.Duration `json:"every,omitempty"`
		Fuse  *fuse            `json:"fuse,omitempty"`
		Bulbs []struct {
			Colour string `json:"colour"`
			Socket int    `json:"socket"`
		} `json:"bulbs,omitempty"`
		Keys []struct {
			Name string `json:"name,omitempty"`
			Room string `json:"room"`
		} `json:"keys,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase    string `json:"phase"`
		Replicas int    `json:"replicas"`
	} `json:"status"`
}

type fuse string

func (*fuse) UnmarshalJSON([]byte) error { panic("blown") }

type LampList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Lamp `json:"items"`
}

func copyByJSON[T any](v *T) *T {
	data, _ := json.Marshal(v)
	out := new(T)
	_ = json.Unmarshal(data, out)
	return out
}

func (l *Lamp) DeepCopyObject() runtime.Object     { return copyByJSON(l) }
func (l *LampList) DeepCopyObject() runtime.Object { return copyByJSON(l) }

var lampVersion = schema.GroupVersion{Group: "guard.example.com", Version: "v1"}

const lampSpec = `{lit: false, every: 120s, newer: a}`

// lamps has a namespace of its own, and a guarded client.
type lamps struct {
	client.WithWatch
	*wire
	t         *testing.T
	cfg       *rest.Config
	namespace string
}

func newLamps(t *testing.T) lamps {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(lampVersion, &Lamp{}, &LampList{})
	metav1.AddToGroupVersion(scheme, lampVersion)
	cfg, wire := newWire(t, scheme)
	return lamps{clientFor(t, cfg, scheme), wire, t, cfg, server.Namespace(t)}
}

func (l lamps) apply(name, spec string) (*unstructured.Unstructured, error) {
	obj := testserver.Objects(l.t, l.namespace, []byte("{apiVersion: guard.example.com/v1, kind: Lamp, metadata: {name: "+name+"}, spec: "+spec+"}"))[0]
	return obj, server.Client.Apply(l.t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("a-person"))
}

func (l lamps) create(name, spec string) *unstructured.Unstructured {
	l.t.Helper()
	obj, err := l.apply(name, spec)
	must(l.t, err)
	return obj
}

// typed creates the Lamp a, and returns it with a finalizer that is not yet sent.
func (l lamps) typed(spec string) *Lamp {
	l.t.Helper()
	lamp := &Lamp{}
	must(l.t, l.Get(l.t.Context(), client.ObjectKeyFromObject(l.create("a", spec)), lamp))
	lamp.Finalizers = []string{"example.com/hold"}
	return lamp
}

func (l lamps) stored() *unstructured.Unstructured {
	return reread(l.t, lampVersion.String(), "Lamp", client.ObjectKey{Namespace: l.namespace, Name: "a"})
}

func TestGuardedWrites(t *testing.T) {
	server.InstallCRDs(t, []byte(lampCRD))
	run := func(name string, test func(*testing.T, lamps)) {
		t.Run(name, func(t *testing.T) { test(t, newLamps(t)) })
	}
	run("unguarded, the next apply conflicts", func(t *testing.T, l lamps) {
		must(t, l.Update(guard.Raw(t.Context()), l.typed(lampSpec)))
		wantTree(t, l.stored().Object["spec"], `{lit: true, every: 2m0s}`)
		if _, err := l.apply("a", lampSpec); !apierrors.IsConflict(err) {
			t.Errorf("got %v", err)
		}
	})
	run("the one line of the manual", func(t *testing.T, l lamps) {
		cfg, scheme, log := rest.CopyConfig(server.Config), l.Scheme(), logr.Discard()
		cfg.Wrap(guard.Transport(scheme, func(w guard.Withheld) { log.Error(w.Err, "undecodable", "name", w.Name) }))
		must(t, clientFor(t, cfg, scheme).Update(t.Context(), l.typed(lampSpec)))
		wantTree(t, l.stored().Object["spec"], lampSpec)
		l.create("a", lampSpec)
	})
	run("it costs one GET, and cannot send false", func(t *testing.T, l lamps) {
		lamp := l.typed(`{lit: true, newer: a}`)
		lamp.Spec.Lit = false
		must(t, l.Update(t.Context(), lamp))
		wantTree(t, l.stored().Object["spec"], `{lit: true, newer: a}`)
		if l.count("GET") != 2 || l.count("") != 3 {
			t.Errorf("the requests were %q", l.requests)
		}
	})
	run("items follow the schema's list keys", func(t *testing.T, l lamps) {
		lamp := l.typed(`{bulbs: [{colour: red, socket: 1, newer: a}, {colour: blue, socket: 2, newer: b}]}`)
		lamp.Spec.Bulbs[0].Socket, lamp.Spec.Bulbs[1].Socket = 2, 1
		must(t, l.Update(t.Context(), lamp))
		wantTree(t, l.stored().Object["spec"], `{lit: true, bulbs: [{colour: red, socket: 2, newer: b}, {colour: blue, socket: 1, newer: a}]}`)
	})
	run("another name inherits nothing", func(t *testing.T, l lamps) {
		lamp := l.typed(`{keys: [{name: ann, room: hall, admin: true}]}`)
		lamp.Spec.Keys[0].Name = "bob"
		must(t, l.Update(t.Context(), lamp))
		wantTree(t, l.stored().Object["spec"], `{lit: true, keys: [{name: bob, room: hall}]}`)
	})
	run("an item in doubt changes nothing", func(t *testing.T, l lamps) {
		lamp := l.typed(`{keys: [{room: hall, admin: true}]}`)
		lamp.Spec.Keys[0].Room = "attic"
		err := l.Update(t.Context(), lamp)
		if err == nil || !strings.Contains(err.Error(), "spec.keys[0]") || strings.Contains(err.Error(), "attic") {
			t.Errorf("got %v", err)
		}
		wantTree(t, l.stored().Object["spec"], `{lit: true, keys: [{room: hall, admin: true}]}`)
	})
	run("status", func(t *testing.T, l lamps) {
		lamp := l.typed(lampSpec)
		lamp.Status.Phase = "New"
		must(t, l.Status().Update(t.Context(), lamp))
		wantTree(t, l.stored().Object["status"], `{phase: New, replicas: 0}`)
		must(t, l.Status().Patch(t.Context(), lamp, mergePatch(`{"status":{"newer":"a"}}`)))
		lamp.Status.Replicas = 1
		must(t, l.Status().Update(t.Context(), lamp))
		wantTree(t, l.stored().Object["status"], `{phase: New, replicas: 1, newer: a}`)
		must(t, l.Status().Update(guard.Raw(t.Context()), lamp))
		wantTree(t, l.stored().Object["status"], `{phase: New, replicas: 1}`)
	})
	run("an unstructured client deletes a field", func(t *testing.T, l lamps) {
		obj := l.create("a", lampSpec)
		unstructured.RemoveNestedField(obj.Object, "spec", "newer")
		must(t, l.Update(t.Context(), obj))
		wantTree(t, l.stored().Object["spec"], `{lit: false, every: 120s}`)
	})
	run("a dry run", func(t *testing.T, l lamps) {
		lamp := l.typed(lampSpec)
		must(t, l.Update(t.Context(), lamp, client.DryRunAll))
		if lamp.Spec.Lit || len(lamp.Finalizers) != 1 || len(l.stored().GetFinalizers()) != 0 {
			t.Errorf("got %+v, and %v is stored", lamp, l.stored())
		}
	})
	run("a stale and a deleted object", func(t *testing.T, l lamps) {
		lamp := l.typed(lampSpec)
		patchObject(t, l.stored(), `spec: {newer: b}`)
		if err := l.Update(t.Context(), lamp); !apierrors.IsConflict(err) {
			t.Errorf("stale: got %v", err)
		}
		must(t, server.Client.Delete(t.Context(), l.stored()))
		if lamp.UID = ""; !apierrors.IsNotFound(l.Update(t.Context(), lamp)) {
			t.Error("deleted: want NotFound")
		}
	})
	run("concurrent writers", func(t *testing.T, l lamps) {
		obj, key := l.create("a", lampSpec), client.ObjectKey{Namespace: l.namespace, Name: "a"}
		var writers sync.WaitGroup
		for i := range 8 {
			writers.Go(func() {
				backoff := retry.DefaultRetry
				backoff.Steps = 1000
				err := retry.RetryOnConflict(backoff, func() error {
					var lamp Lamp
					if err := l.Get(t.Context(), key, &lamp); err != nil {
						return err
					}
					metav1.SetMetaDataLabel(&lamp.ObjectMeta, fmt.Sprint("writer", i), "")
					return l.Update(t.Context(), &lamp)
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		for i := range 8 {
			patchObject(t, obj, fmt.Sprintf(`spec: {newer: v%d}`, i))
		}
		writers.Wait()
		wantTree(t, l.stored().Object["spec"], `{lit: false, every: 120s, newer: v7}`)
		if labels := l.stored().GetLabels(); len(labels) != 8 {
			t.Errorf("the labels are %v", labels)
		}
	})
	run("a retry", func(t *testing.T, l lamps) {
		throttled := map[string]bool{}
		cfg := rest.CopyConfig(server.Config)
		cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(req *http.Request) (*http.Response, error) {
				if !throttled[req.Method] { // client-go tries again
					throttled[req.Method] = true
					return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"0"}}, Body: http.NoBody}, nil
				}
				if req.Method == http.MethodPut { // as net/http does after a connection was lost
					req = req.Clone(req.Context())
					req.Body, _ = req.GetBody()
				}
				return next.RoundTrip(req)
			})
		})
		cfg.Wrap(guard.Transport(l.Scheme(), nil))
		must(t, clientFor(t, cfg, l.Scheme()).Update(t.Context(), l.typed(lampSpec)))
		if wantTree(t, l.stored().Object["spec"], lampSpec); len(throttled) != 2 || len(l.stored().GetFinalizers()) != 1 {
			t.Errorf("throttled %v, and stored %v", throttled, l.stored())
		}
	})
	run("impersonation", func(t *testing.T, l lamps) {
		server.RequireReal(t)
		as := func(user string, verbs ...string) client.Client {
			name := metav1.ObjectMeta{Namespace: l.namespace, Name: user}
			must(t, server.Client.Create(t.Context(), &rbacv1.Role{ObjectMeta: name,
				Rules: []rbacv1.PolicyRule{{APIGroups: []string{lampVersion.Group}, Resources: []string{"lamps"}, Verbs: verbs}}}))
			must(t, server.Client.Create(t.Context(), &rbacv1.RoleBinding{ObjectMeta: name,
				RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}}}))
			cfg := rest.CopyConfig(l.cfg)
			cfg.Impersonate.UserName = user
			return clientFor(t, cfg, l.Scheme())
		}
		lamp, writer, editor := l.typed(lampSpec), as("writer", "update"), as("editor", "get", "update")
		testserver.Eventually(t, func() error { return writer.Update(guard.Raw(t.Context()), copyByJSON(lamp), client.DryRunAll) })
		if err := writer.Update(t.Context(), lamp); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `"writer" cannot get`) {
			t.Errorf("got %v, want the server's refusal of the GET", err)
		}
		testserver.Eventually(t, func() error { return editor.Update(t.Context(), lamp) })
		wantTree(t, l.stored().Object["spec"], lampSpec)
	})
}

// nextEvents returns the type and name of some events.
func nextEvents(w watch.Interface, n int) string {
	var events []string
	for event := range w.ResultChan() {
		text := fmt.Sprint(event.Type, " ", event.Object)
		if obj, ok := event.Object.(metav1.Object); ok {
			text = strings.TrimSpace(string(event.Type) + " " + obj.GetName())
		}
		if events = append(events, text); len(events) == n {
			break
		}
	}
	return strings.Join(events, ", ")
}

func TestAStatusKeepsARequiredZero(t *testing.T) {
	server.InstallCRDs(t, []byte(lampCRD), func(crd *apiextensionsv1.CustomResourceDefinition) {
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		status := schema.Properties["status"]
		status.Required = nil
		status.XValidations = apiextensionsv1.ValidationRules{{Rule: "self.phase == 'New' || has(self.replicas)"}}
		schema.Properties["status"] = status
	})
	l := newLamps(t)
	lamp := l.typed(lampSpec)
	must(t, l.Status().Patch(t.Context(), lamp, mergePatch(`{"status":{"phase":"New","newer":"a"}}`)))
	lamp.Status.Phase = "Dark"
	must(t, l.Status().Update(t.Context(), lamp))
	wantTree(t, l.stored().Object["status"], `{phase: Dark, replicas: 0, newer: a}`)
}

func TestGuardedReads(t *testing.T) {
	server.InstallCRDs(t, []byte(lampCRD))
	l := newLamps(t)
	in := client.InNamespace(l.namespace)
	l.create("a", `{newer: `+strings.Repeat("x", 200<<10)+`}`) // the server compresses from 128 KiB on
	bad := l.create("bad", `{every: 1d}`)
	l.create("c", lampSpec)

	t.Run("a compressed list", func(t *testing.T) {
		var list LampList
		must(t, l.List(t.Context(), &list, in))
		must(t, l.reported("bad spec.every")())
		if len(list.Items) != 2 || list.ResourceVersion == "" || !l.unzipped {
			t.Errorf("got %d items at version %q, compressed: %t", len(list.Items), list.ResourceVersion, l.unzipped)
		}
		if l.List(guard.Raw(t.Context()), &list, in) == nil || l.Get(t.Context(), client.ObjectKeyFromObject(bad), &Lamp{}) == nil {
			t.Error("a raw list and a GET should fail as before")
		}
	})
	t.Run("a decoder that panics", func(t *testing.T) {
		l := newLamps(t)
		l.create("a", lampSpec)
		l.create("blown", `{fuse: a}`)
		var list LampList
		must(t, l.List(t.Context(), &list, client.InNamespace(l.namespace)))
		if must(t, l.reported("blown spec.fuse")()); len(list.Items) != 1 {
			t.Errorf("got %d items", len(list.Items))
		}
	})
	t.Run("pages", func(t *testing.T) {
		var sizes []int
		for next := ""; next != "" || sizes == nil; {
			var page LampList
			must(t, l.List(t.Context(), &page, in, client.Limit(1), client.Continue(next)))
			sizes, next = append(sizes, len(page.Items)), page.Continue
		}
		if !slices.Equal(sizes, []int{1, 0, 1}) {
			t.Errorf("the pages have %v items", sizes)
		}
	})
	t.Run("metadata only", func(t *testing.T) {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(lampVersion.WithKind("LampList"))
		w, err := l.Watch(t.Context(), list, in)
		must(t, err)
		defer w.Stop()
		if must(t, l.List(t.Context(), list, in)); len(list.Items) != 3 || !strings.Contains(nextEvents(w, 3), "ADDED bad") {
			t.Errorf("got %d items, or no event for the one that does not decode", len(list.Items))
		}
	})
	t.Run("metadata and tables in JSON", func(t *testing.T) {
		httpClient, err := rest.HTTPClientFor(l.cfg)
		must(t, err)
		for _, as := range []string{"Table", "PartialObjectMetadataList"} {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
				strings.TrimSuffix(l.cfg.Host, "/")+"/apis/guard.example.com/v1/namespaces/"+l.namespace+"/lamps?includeObject=Object", nil)
			must(t, err)
			req.Header.Set("Accept", "application/json;g=meta.k8s.io;v=v1;as="+as)
			resp, err := httpClient.Do(req)
			must(t, err)
			data, err := io.ReadAll(resp.Body)
			resp.Body.Close()
			if err != nil || !json.Valid(data) || !strings.HasPrefix(string(data), `{"kind":"`+as) || !strings.Contains(string(data), `"name":"bad"`) {
				t.Errorf("%s: got %.200s, %v", as, data, err)
			}
		}
	})
	t.Run("initial events", func(t *testing.T) {
		w, err := l.Watch(t.Context(), &LampList{}, in, &client.ListOptions{Raw: &metav1.ListOptions{
			SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		}})
		must(t, err)
		defer w.Stop()
		got := nextEvents(w, 3)
		if server.Real() && strings.Contains(got, "RequestWatchProgress") {
			t.Skip("this etcd is too old for watch lists; the in-process server runs this test")
		}
		if got != "ADDED a, ADDED c, BOOKMARK" && got != "ADDED c, ADDED a, BOOKMARK" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("fixed, broken, deleted and cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		w, err := l.Watch(ctx, &LampList{}, in, client.MatchingFields{"metadata.name": "bad"},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: bad.GetResourceVersion()}})
		must(t, err)
		patchObject(t, bad, `spec: {every: 1h}`)
		patchObject(t, bad, `spec: {every: 2d}`)
		must(t, server.Client.Delete(t.Context(), bad))
		if got := nextEvents(w, 2); got != "MODIFIED bad, DELETED bad" {
			t.Errorf("got %s", got)
		}
		cancel()
		if got := nextEvents(w, -1); got != "" && !strings.Contains(got, "context canceled") {
			t.Errorf("after the end: %s", got)
		}
	})
}
