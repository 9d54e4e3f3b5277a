package e2e

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/examples/che"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/shared"
)

// nextEvent waits for an event and compares it.
func nextEvent(t *testing.T, recorder *events.FakeRecorder, want string) {
	t.Helper()
	testserver.Eventually(t, func() error {
		if len(recorder.Events) == 0 {
			return errors.New("no event")
		}
		return nil
	})
	if got := <-recorder.Events; got != want {
		t.Errorf("got the event %q, want %q", got, want)
	}
}

func TestCheExplainsRevertsAndRestartsOnChange(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, shared.Read(t, "che/crd-checlusters.yaml"))
	ctx, c, namespace := t.Context(), server.Client, server.Namespace(t)
	recorder := events.NewFakeRecorder(100)
	server.RunManager(t, c, (&che.Reconciler{Client: c, Events: recorder}).Setup)

	key := client.ObjectKey{Namespace: namespace, Name: "che"}
	derived := &corev1.ConfigMap{}
	expectLevel := func(want string) {
		t.Helper()
		testserver.Eventually(t, func() error {
			if err := c.Get(ctx, key, derived); err != nil || derived.Data["CHE_LOG_LEVEL"] != want {
				return fmt.Errorf("got %v, %w; want the level %q", derived.Data, err, want)
			}
			return nil
		})
	}
	expectRestart := func(old string) (hash string) {
		t.Helper()
		testserver.Eventually(t, func() error {
			if hash = templateHash(t, key); hash == old {
				return errors.New("the pod template is as it was")
			}
			return nil
		})
		return hash
	}
	editByHand := func(source string) {
		t.Helper()
		must(t, c.Patch(ctx, derived, mergePatch(`{"data":{"CHE_LOG_LEVEL":"TRACE"}}`)))
		nextEvent(t, recorder, "Warning HandEditReverted ConfigMap che: CHE_LOG_LEVEL was changed; set it in "+source)
	}

	cluster := testserver.Objects(t, namespace, shared.Read(t, "che/checluster-v2.yaml"))[0]
	must(t, c.Create(ctx, cluster))
	expectLevel("INFO")
	hash, version := templateHash(t, key), derived.ResourceVersion

	t.Log("a hand edit is reverted with a word, and restarts nothing")
	editByHand("spec.components.cheServer.logLevel")
	expectLevel("INFO")
	if derived.ResourceVersion == version {
		t.Error("restarting on the ConfigMap's resourceVersion, as Che does, should restart for nothing here")
	}

	t.Log("the same value from another layer restarts nothing")
	override := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "custom"}, Data: map[string]string{"CHE_LOG_LEVEL": "INFO"}}
	must(t, c.Create(ctx, override))
	testserver.Eventually(t, func() error { // a reconcile that began earlier may still name the field
		must(t, c.Patch(ctx, derived, mergePatch(`{"data":{"CHE_LOG_LEVEL":"TRACE"}}`)))
		expectLevel("INFO")
		if got := <-recorder.Events; got != "Warning HandEditReverted ConfigMap che: CHE_LOG_LEVEL was changed; set it in ConfigMap custom" {
			return errors.New(got)
		}
		return nil
	})
	if templateHash(t, key) != hash {
		t.Error("the pod template changed, though no value did")
	}

	t.Log("changes of the override and of the resource restart, and are no hand edits")
	must(t, c.Patch(ctx, override, mergePatch(`{"data":{"CHE_LOG_LEVEL":""}}`)))
	hash = expectRestart(hash)
	expectLevel("")
	must(t, c.Patch(ctx, cluster, mergePatch(`{"spec":{"components":{"metrics":{"enable":false}}}}`)))
	expectRestart(hash)
	if len(recorder.Events) > 0 {
		t.Errorf("unexpected event: %s", <-recorder.Events)
	}
}
