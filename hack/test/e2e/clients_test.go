package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	ac "github.com/nilsafe/nilsafe/hack/test/clients/applyconfiguration/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/hack/test/clients/clientset"
	"github.com/nilsafe/nilsafe/hack/test/clients/informers"
	"sigs.k8s.io/yaml"
)

func TestGeneratedClientsCarryZeros(t *testing.T) {
	const spec = `
targetRef: {apiVersion: apps/v1, kind: Deployment, name: ""}
skipAnalysis: false
service: {port: 0, hosts: [], match: [], apex: {labels: {}}}
analysis: {interval: 1m, threshold: 0, stepWeights: []}`
	server.InstallCRDs(t, crdsIn(t, flagger.CRDs, "*canaries.yaml"))
	ctx, namespace := t.Context(), server.Namespace(t)
	typed := func(name string) *v1beta1.Canary {
		c := &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		must(t, yaml.UnmarshalStrict([]byte(spec), &c.Spec))
		return c
	}
	configuration := func(name string) *ac.CanaryApplyConfiguration {
		return ac.Canary(name, namespace).WithSpec(ac.CanarySpec().
			WithTargetRef(ac.TargetReference().WithAPIVersion("apps/v1").WithKind("Deployment").WithName("")).
			WithSkipAnalysis(false).
			WithService(ac.CanaryService().WithPort(0).WithHosts([]string{}...).WithGateways().
				WithMatch([]*ac.HTTPMatchRequestApplyConfiguration{}...).WithApex(ac.CustomMetadata().WithLabels(map[string]string{}))).
			WithAnalysis(ac.CanaryAnalysis().WithInterval("1m").WithThreshold(0).WithStepWeights([]int{}...)))
	}
	set, err := clientset.NewForConfig(server.Config)
	must(t, err)
	canaries, c := set.FlaggerV1beta1().Canaries(namespace), server.NewClient(t, v1beta1.AddToScheme)

	_, err = canaries.Create(ctx, typed("clientset"), metav1.CreateOptions{})
	must(t, err)
	_, err = canaries.Apply(ctx, configuration("clientset-apply"), metav1.ApplyOptions{FieldManager: "test"})
	must(t, err)
	must(t, c.Create(ctx, typed("runtime")))
	must(t, c.Apply(ctx, configuration("runtime-apply"), client.FieldOwner("test")))

	factory := informers.NewSharedInformerFactoryWithOptions(set, 0, informers.WithNamespace(namespace))
	informer := factory.Flagger().V1beta1().Canaries()
	synced := informer.Informer().HasSynced
	factory.Start(ctx.Done())
	t.Cleanup(factory.Shutdown)
	if !cache.WaitForCacheSync(ctx.Done(), synced) {
		t.Fatal("the informer did not sync")
	}
	for _, name := range []string{"clientset", "clientset-apply", "runtime", "runtime-apply"} {
		t.Run(name, func(t *testing.T) {
			key := client.ObjectKey{Namespace: namespace, Name: name}
			wantTree(t, reread(t, "flagger.app/v1beta1", "Canary", key).Object["spec"], spec)

			got, err := canaries.Get(ctx, name, metav1.GetOptions{})
			must(t, err)
			wantTree(t, got.Spec, spec)
			listed, err := informer.Lister().Canaries(namespace).Get(name)
			must(t, err)
			wantTree(t, listed.DeepCopy().Spec, spec)
			var read v1beta1.Canary
			must(t, c.Get(ctx, key, &read))
			wantTree(t, read.Spec, spec)

			read.Status.SetCanaryWeight(0)
			updated, err := canaries.UpdateStatus(ctx, &read, metav1.UpdateOptions{})
			must(t, err)
			wantTree(t, updated.Status, `{canaryWeight: 0}`)
		})
	}
}
