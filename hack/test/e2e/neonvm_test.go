package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/nilsafe/nilsafe/apis/admit"
	"github.com/nilsafe/nilsafe/hack/examples/neonvm"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/shared"
)

var virtualMachines = neonvm.Kind.GroupVersion().WithResource("virtualmachines")

// A switchboard is a webhook that a test can swap for another.
type switchboard struct{ atomic.Pointer[http.Handler] }

func (s *switchboard) use(h http.Handler) { s.Store(&h) }

func (s *switchboard) ServeHTTP(w http.ResponseWriter, r *http.Request) { (*s.Load()).ServeHTTP(w, r) }

type warningLog []string

func (l *warningLog) HandleWarningHeader(_ int, _, text string) { *l = append(*l, text) }

// storeVM creates a machine before any webhook sees it.
func storeVM(t *testing.T, namespace, name string, cpus any, finalizers ...string) *unstructured.Unstructured {
	t.Helper()
	vm := testserver.Objects(t, namespace, shared.Read(t, "neon/virtualmachine.yaml"))[0]
	vm.SetName(name)
	vm.SetFinalizers(finalizers)
	must(t, unstructured.SetNestedField(vm.Object, cpus, "spec", "guest", "cpus", "use"))
	testserver.Eventually(t, func() error { return server.Client.Create(t.Context(), vm) }) // an earlier test's webhook may linger
	return vm
}

// guardVMs installs a webhook that is down, and waits until it blocks updates of vm.
func guardVMs(t *testing.T, vm *unstructured.Unstructured, conditions ...admissionregistrationv1.MatchCondition) *switchboard {
	t.Helper()
	board := &switchboard{}
	board.use(http.NotFoundHandler())
	server.Validate(t, testserver.ServeWebhook(t, board), virtualMachines, conditions...)
	testserver.Eventually(t, func() error {
		if err := server.Client.Patch(t.Context(), vm.DeepCopy(), mergePatch(`{"metadata":{"labels":{"a":"b"}}}`), client.DryRunAll); err == nil {
			return fmt.Errorf("%s is not guarded yet", vm.GetName())
		}
		return nil
	})
	return board
}

func expectWebhookRefusal(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "validate.example.com") {
		t.Errorf("%s: got %v, want the webhook to refuse", what, err)
	}
}

func TestNeonVM(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, shared.Read(t, "neon/crd-virtualmachines.yaml"))
	c := server.Client
	const tooMany = int64(9)

	t.Run("invalid machines can be deleted", func(t *testing.T) {
		ctx, namespace := t.Context(), server.Namespace(t)
		vms := []*unstructured.Unstructured{
			storeVM(t, namespace, "breaks-the-rule", tooMany, neonvm.Finalizer),
			storeVM(t, namespace, "does-not-decode", "2 cores", neonvm.Finalizer),
		}
		board := guardVMs(t, vms[0])
		for _, vm := range vms {
			board.use(neonvm.Validator())
			must(t, c.Delete(ctx, vm))
			expectWebhookRefusal(t, "unwrapped", c.Patch(ctx, vm, mergePatch(`{"metadata":{"finalizers":[]}}`)))
			board.use(neonvm.Webhook(nil, nil))
			expectWebhookRefusal(t, "with an annotation", c.Patch(ctx, vm, mergePatch(`{"metadata":{"finalizers":[],"annotations":{"a":"b"}}}`)))
		}
		server.RunManager(t, c, (&neonvm.Reconciler{Client: c}).Setup)
		for _, vm := range vms {
			testserver.Eventually(t, func() error {
				if err := c.Get(ctx, client.ObjectKeyFromObject(vm), vm); !apierrors.IsNotFound(err) {
					return fmt.Errorf("%s is still there: %w", vm.GetName(), err)
				}
				return nil
			})
		}
	})

	t.Run("listed machines can be updated", func(t *testing.T) {
		ctx, namespace := t.Context(), server.Namespace(t)
		listed, other := storeVM(t, namespace, "listed", tooMany), storeVM(t, namespace, "other", tooMany)
		var skip admit.SkipList
		must(t, skip.Set("other,"+namespace+"/listed"))
		recorder := events.NewFakeRecorder(10)
		guardVMs(t, other).use(neonvm.Webhook(&skip, recorder))

		var warnings warningLog
		config := rest.CopyConfig(server.Config)
		config.WarningHandler = &warnings
		warned, err := client.New(config, client.Options{Mapper: server.Mapper})
		must(t, err)
		label := mergePatch(`{"metadata":{"labels":{"a":"b"}}}`)
		must(t, warned.Patch(ctx, listed, label))
		const reason = "spec.guest.cpus.use must be from 1 to 4"
		if len(warnings) != 1 || !strings.HasSuffix(warnings[0], reason) {
			t.Errorf("got the warnings %q", warnings)
		}
		nextEvent(t, recorder, "Warning SkippedValidation "+reason)

		expectWebhookRefusal(t, "not listed", c.Patch(ctx, other, label))
		expectWebhookRefusal(t, "--validate=false", c.Patch(ctx, other, label, client.FieldValidation("Ignore")))
		if err := c.Patch(ctx, listed, mergePatch(`{"spec":{"restartPolicy":"Sometimes"}}`)); !apierrors.IsInvalid(err) {
			t.Errorf("the schema should still apply: %v", err)
		}
		must(t, c.Delete(ctx, listed))
		listed.SetResourceVersion("")
		expectWebhookRefusal(t, "create", c.Create(ctx, listed))
	})

	t.Run("the webhook is down", func(t *testing.T) {
		ctx, namespace := t.Context(), server.Namespace(t)
		finalizers := []string{"example.com/a", "example.com/b"}
		vm, alive := storeVM(t, namespace, "terminating", tooMany, finalizers...), storeVM(t, namespace, "alive", tooMany, finalizers...)
		must(t, c.Patch(ctx, vm, mergePatch(`{"metadata":{"labels":{"old":"label"}}}`)))
		must(t, c.Delete(ctx, vm))
		guardVMs(t, vm, admit.MatchConditions()...)

		expectWebhookRefusal(t, "not terminating", c.Patch(ctx, alive, mergePatch(`{"metadata":{"finalizers":[]}}`)))
		for _, more := range []string{`},"spec":{"enableSSH":false}}`, `,"annotations":{"a":"b"}}}`, `,"labels":null}}`} {
			expectWebhookRefusal(t, more, c.Patch(ctx, vm, mergePatch(`{"metadata":{"finalizers":[]`+more)))
		}
		stale := admit.RemoveFinalizerPatch(vm, finalizers[0])
		must(t, c.Patch(ctx, vm, client.RawPatch(types.JSONPatchType, stale)))
		if err := c.Patch(ctx, vm, client.RawPatch(types.JSONPatchType, stale)); err == nil {
			t.Error("a stale patch removed somebody else's finalizer")
		}
		must(t, c.Patch(ctx, vm, client.RawPatch(types.JSONPatchType, admit.RemoveFinalizerPatch(vm, finalizers[1]))))
		if err := c.Get(ctx, client.ObjectKeyFromObject(vm), vm); !apierrors.IsNotFound(err) {
			t.Errorf("it is still there: %v", err)
		}
	})

	t.Run("no defaulter adds a field", func(t *testing.T) {
		ctx := t.Context()
		vm := storeVM(t, server.Namespace(t), "defaulted", tooMany, "example.com/a", "example.com/b")
		must(t, c.Delete(ctx, vm))
		defaulter := &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			return admission.PatchResponseFromRaw([]byte(`{"spec":{}}`), []byte(`{"spec":{"initScript":"true"}}`))
		})}
		server.Mutate(t, testserver.ServeWebhook(t, admit.Handler(defaulter)), virtualMachines)
		defaulted := func(patch string) bool {
			result := vm.DeepCopy()
			must(t, c.Patch(ctx, result, mergePatch(patch), client.DryRunAll))
			_, found, _ := unstructured.NestedString(result.Object, "spec", "initScript")
			return found
		}
		testserver.Eventually(t, func() error {
			if !defaulted(`{"metadata":{"labels":{"a":"b"}}}`) {
				return fmt.Errorf("%s is not defaulted yet", vm.GetName())
			}
			return nil
		})
		if defaulted(`{"metadata":{"finalizers":["example.com/b"]}}`) {
			t.Error("removing a finalizer ran the defaulter")
		}
	})
}
