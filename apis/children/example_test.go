package children_test

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/nilsafe/nilsafe/apis/children"
)

func Example() {
	ctx, c := context.Background(), fake.NewClientBuilder().WithReturnManagedFields().Build()
	name := metav1.ObjectMeta{Namespace: "default", Name: "shop"}
	owner, service := &appsv1.Deployment{ObjectMeta: name}, &corev1.Service{ObjectMeta: name}
	configMap := &corev1.ConfigMap{ObjectMeta: name, Data: map[string]string{"a": "1", "b": "2"}}

	// Once, when the controller is set up:
	set := children.New(c, "shop-controller", &corev1.ConfigMap{}, &corev1.Service{})

	// In each reconcile:
	results, err := set.Sync(ctx, owner, configMap, service)
	fmt.Println(results, err)

	delete(configMap.Data, "b")
	fmt.Println(set.Sync(ctx, owner, configMap))
	// Output:
	// [Created ConfigMap shop Created Service shop] <nil>
	// [Updated ConfigMap shop [data.b] Deleted Service shop] <nil>
}
