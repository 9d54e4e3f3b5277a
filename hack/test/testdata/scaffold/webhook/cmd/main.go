package main

import (
	"flag"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	appsv1 "example.com/pools/api/v1"
	appsv2 "example.com/pools/api/v2"
	"example.com/pools/internal/controller"
	webhookv2 "example.com/pools/internal/webhook/v2"
)

var scheme, setupLog = runtime.NewScheme(), ctrl.Log.WithName("setup")

func main() {
	port, certificates, probes := flag.Int("webhook-port", 9443, ""), flag.String("webhook-cert-path", "", ""), flag.String("health-probe-bind-address", "0", "")
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(appsv1.AddToScheme(scheme))
	utilruntime.Must(appsv2.AddToScheme(scheme))

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}, HealthProbeBindAddress: *probes,
		WebhookServer: webhook.NewServer(webhook.Options{Port: *port, CertDir: *certificates}),
	})
	utilruntime.Must(err)
	utilruntime.Must((&controller.PoolReconciler{Client: mgr.GetClient(), Scheme: scheme}).SetupWithManager(mgr))
	if os.Getenv("ENABLE_WEBHOOKS") != "false" {
		utilruntime.Must(webhookv2.SetupPoolWebhookWithManager(mgr))
	}
	setupLog.Info("starting")
	utilruntime.Must(mgr.Start(ctrl.SetupSignalHandler()))
}
