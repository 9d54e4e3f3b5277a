package v2

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	appsv2 "example.com/pools/api/v2"
)

// These three stand in for Gomega.
type outcome struct{ error }

func Expect(err error) outcome { return outcome{err} }
func Succeed() error           { return nil }
func (o outcome) To(want error) {
	if o.error != want {
		panic(o.error)
	}
}

func TestTheSuiteConverts(t *testing.T) {
	var err error
	err = appsv2.AddToScheme(scheme.Scheme)
	Expect(err).To(Succeed())
	env := &envtest.Environment{
		CRDDirectoryPaths: []string{"../../../config/crd/bases"},
		WebhookInstallOptions: envtest.WebhookInstallOptions{
			Paths: []string{"../../../config/webhook"},
		},
	}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	cfg, err := env.Start()
	Expect(err).To(Succeed())
	t.Cleanup(func() { Expect(env.Stop()).To(Succeed()) })
	local := env.WebhookInstallOptions
	mgr, err := ctrl.NewManager(cfg, ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: local.LocalServingHost, Port: local.LocalServingPort, CertDir: local.LocalServingCertDir,
		}),
	})
	Expect(err).To(Succeed())
	Expect(SetupPoolWebhookWithManager(mgr)).To(Succeed())
	go mgr.Start(t.Context())

	old := &unstructured.Unstructured{}
	Expect(old.UnmarshalJSON([]byte(`{"apiVersion": "apps.example.com/v1", "kind": "Pool",
		"metadata": {"namespace": "default", "name": "a"}, "spec": {"size": 3}}`))).To(Succeed())
	for tries := 300; mgr.GetClient().Create(t.Context(), old) != nil && tries > 0; tries-- {
		time.Sleep(100 * time.Millisecond)
	}
	var hub appsv2.Pool
	Expect(mgr.GetAPIReader().Get(t.Context(), client.ObjectKeyFromObject(old), &hub)).To(Succeed())
	if hub.GetSpec().GetScale().GetReplicas() != 3 {
		t.Error("the size is lost")
	}
}
