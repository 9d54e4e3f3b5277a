package e2e

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/hack/test/clients/clientset"
	informers "github.com/nilsafe/nilsafe/hack/test/clients/informers/flagger/v1beta1"
)

// Our clientset is generated for the newest client-go only.
func TestGuardUnderOurClientset(t *testing.T) {
	installNewerFlagger(t)
	withAndWithoutTheGuard(t, v1beta1.AddToScheme, func(t *testing.T, cfg *rest.Config, _ *runtime.Scheme, namespace string) canaryClient {
		set, err := clientset.NewForConfig(cfg)
		must(t, err)
		return canaryClient{
			list: runInformer(t, informers.NewCanaryInformer(set, namespace, 0, nil)),
			update: func(ctx context.Context, obj runtime.Object) error {
				_, err := set.FlaggerV1beta1().Canaries(namespace).Update(ctx, obj.(*v1beta1.Canary), metav1.UpdateOptions{})
				return err
			},
		}
	})
}
