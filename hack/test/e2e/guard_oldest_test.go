//go:build ignore

// Flagger's clientset does not compile with the newest libraries. So this file is
// hidden from go mod tidy, and make e2e-oldest names it.

package e2e

import (
	"context"
	"testing"

	upstream "github.com/fluxcd/flagger/pkg/apis/flagger/v1beta1"
	upstreamclientset "github.com/fluxcd/flagger/pkg/client/clientset/versioned"
	upstreaminformers "github.com/fluxcd/flagger/pkg/client/informers/externalversions/flagger/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

func startUpstreamClientset(t *testing.T, cfg *rest.Config, _ *runtime.Scheme, namespace string) canaryClient {
	set, err := upstreamclientset.NewForConfig(cfg)
	must(t, err)
	return canaryClient{
		list: runInformer(t, upstreaminformers.NewCanaryInformer(set, namespace, 0, nil)),
		update: func(ctx context.Context, obj runtime.Object) error {
			_, err := set.FlaggerV1beta1().Canaries(namespace).Update(ctx, obj.(*upstream.Canary), metav1.UpdateOptions{})
			return err
		},
	}
}

func TestGuardUnderFlaggersClientset(t *testing.T) {
	installNewerFlagger(t)
	withAndWithoutTheGuard(t, upstream.AddToScheme, startUpstreamClientset)
}
