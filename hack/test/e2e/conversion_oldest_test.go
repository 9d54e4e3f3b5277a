//go:build ignore

package e2e

import (
	"os"
	"testing"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	poolv1 "github.com/nilsafe/nilsafe/hack/examples/pool/v1"
	poolv2 "github.com/nilsafe/nilsafe/hack/examples/pool/v2"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

// TestTheManualsWebhookByHubAndSpoke runs what docs/conversion.md says of controller-runtime v0.22.
func TestTheManualsWebhookByHubAndSpoke(t *testing.T) {
	c := server.NewClient(t, poolv1.AddToScheme, poolv2.AddToScheme)
	mgr, err := ctrl.NewManager(server.Config, ctrl.Options{Scheme: c.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}})
	must(t, err)
	must(t, ctrl.NewWebhookManagedBy(mgr).For(&poolv2.Pool{}).Complete())
	webhook := testserver.ServeWebhook(t, mgr.GetWebhookServer().WebhookMux())
	webhook.URL += "/convert"
	server.InstallCRDs(t, crdsIn(t, os.DirFS("../../examples/pool"), "crds/*"), webhook.Converts)

	key := client.ObjectKey{Namespace: server.Namespace(t), Name: "a"}
	manifest := func(text string) []byte {
		return []byte("{kind: Pool, metadata: {name: a, labels: {a: b}}, " + text + "}")
	}
	must(t, apply(t, testserver.Objects(t, key.Namespace, manifest(`apiVersion: example.com/v1, spec: {size: 1}`))[0], "user"))
	var old poolv1.Pool
	must(t, c.Get(t.Context(), key, &old))
	old.Spec.SetPaused(false)
	must(t, c.Update(t.Context(), &old))
	must(t, apply(t, testserver.Objects(t, key.Namespace, manifest(`apiVersion: example.com/v2, spec: {scale: {replicas: 1}, zone: ""}`))[0], "user"))
	must(t, c.Get(t.Context(), key, &old))
	old.Spec.SetSize(0)
	must(t, c.Update(t.Context(), &old))
	wantTree(t, reread(t, "example.com/v2", "Pool", key).Object["spec"], `{suspended: false, scale: {replicas: 0}, zone: ""}`)
}
