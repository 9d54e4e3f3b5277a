package children

import (
	"context"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[T any](t *testing.T, text string) *T {
	v := new(T)
	must(t, yaml.Unmarshal([]byte("{"+text+"}"), v))
	return v
}

func TestConfig(t *testing.T) {
	pod := parse[corev1.Pod](t, `spec: {containers: [{name: a}, {name: b, tty: true}]}`)
	const v1 = "apiVersion: v1, kind: "
	for want, obj := range map[string]client.Object{
		v1 + `Service, metadata: {name: a}, spec: {ports: [{port: 80}]}`: parse[corev1.Service](t,
			`metadata: {name: a, uid: u, resourceVersion: "1"}, spec: {ports: [{port: 80}]}`),
		v1 + `Secret, data: {a: Yg==, c: AA==}`: parse[corev1.Secret](t, `data: {a: AA==, c: AA==}, stringData: {a: b}`),
		v1 + `Pod, spec: {hostPID: false, containers: [{name: a, tty: false, args: []}, {name: b, tty: true}]}`: Zero(
			Zero(pod, "spec.hostPID"), "spec.containers[*].tty", "spec.containers[0].args", "spec.volumes[*].name"),
		v1 + `Pod, metadata: {labels: {a.b: ""}}`: Zero(&corev1.Pod{}, `metadata.labels["a.b"]`),
		v1 + `Box, metadata: {}, spec: {a: 0, b: null}`: parse[unstructured.Unstructured](t,
			v1+`Box, metadata: {creationTimestamp: null}, spec: {a: 0, b: null}, status: {a: {}}`),
	} {
		config, err := Config(obj, scheme.Scheme)
		if want := jsontree.Text(parse[any](t, want)); err != nil || jsontree.Text(config) != want {
			t.Errorf("got %s, %v; want %s", jsontree.Text(config), err, want)
		}
	}
	for _, path := range []string{
		"", "spec.hostpid", "spec..a", "spec.containers[2].tty", "spec.containers.tty", "spec.volumes[*].nam",
		"spec[0]", "spec.hostPID.a", "metadata.creationTimestamp",
	} {
		if _, err := Config(Zero(pod, path), scheme.Scheme); err == nil {
			t.Errorf("%q: no error", path)
		}
	}
}

func TestFaultyArguments(t *testing.T) {
	c, owner, none := fake.NewClientBuilder().Build(), parse[corev1.Pod](t, `metadata: {name: a}`), (*corev1.Pod)(nil)
	for i, call := range []func() ([]Result, error){
		func() ([]Result, error) { return New(nil, "m").Sync(t.Context(), owner) },
		func() ([]Result, error) { return New(c, "").Sync(t.Context(), owner) },
		func() ([]Result, error) { return New(c, "m", none).Sync(t.Context(), owner) },
		func() ([]Result, error) { return New(c, "m", &unstructured.Unstructured{}).Sync(t.Context(), owner) },
		func() ([]Result, error) { return New(c, "m").Sync(t.Context(), none) },
		func() ([]Result, error) { return New(c, "m").Apply(t.Context(), owner, none) },
		func() ([]Result, error) { return New(c, "m").Apply(t.Context(), owner, Zero(nil)) },
	} {
		if _, err := call(); err == nil {
			t.Errorf("call %d: no error", i)
		}
	}
}

func TestErrorsShowNoValue(t *testing.T) {
	at := field.NewPath("spec", "a")
	for _, fault := range []*field.Error{
		field.Invalid(at, `hush": "hush`, "why"), field.Invalid(at, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "hush"}}, "why"),
		field.NotSupported(at, "hush", []string{"why"}), field.Invalid(at, "hush", `why not "hush"`), field.Forbidden(at, "why"),
	} {
		err := withoutValues(apierrors.NewInvalid(schema.GroupKind{}, "a", field.ErrorList{fault}), nil)
		if text := err.Error(); !apierrors.IsInvalid(err) || strings.Contains(text, "hush") ||
			!strings.Contains(text, "spec.a") || !strings.Contains(text, "why") {
			t.Errorf("%v became %v", fault, err)
		}
	}
}

func TestManyOwners(t *testing.T) {
	const owners = 120
	items := 0
	c := interceptor.NewClient(fake.NewClientBuilder().WithReturnManagedFields().Build(), interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			defer func() { items += len(list.(*corev1.ConfigMapList).Items) }()
			return c.List(ctx, list, opts...)
		},
	})
	name := func(i int) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "a", Name: fmt.Sprint("n", i)} }
	owner := func(i int) client.Object { return &corev1.ServiceAccount{ObjectMeta: name(i)} }
	set := New(c, "m", &corev1.ConfigMap{})
	sync := func(i int) {
		_, err := set.Sync(t.Context(), owner(i), &corev1.ConfigMap{ObjectMeta: name(i)})
		must(t, err)
	}
	for i := range owners {
		must(t, c.Create(t.Context(), owner(i)))
		sync(i)
	}
	if items > 8*owners || len(set.records.byOwner) != owners {
		t.Errorf("%d items were listed, and there are %d records", items, len(set.records.byOwner))
	}
	for i := range owners - 1 {
		must(t, c.Delete(t.Context(), owner(1+i)))
	}
	for range 2 * lookCost {
		sync(0)
	}
	if n := len(set.records.byOwner); n != 1 {
		t.Errorf("%d records are left", n)
	}

	set = New(c, "m", &corev1.ConfigMap{})
	for i := range owners {
		if results, err := set.Sync(t.Context(), owner(i)); err != nil || len(results) != 1 {
			t.Fatalf("after a restart, owner %d got %v, %v", i, results, err)
		}
	}
}
