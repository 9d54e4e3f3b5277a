//go:build unix

package bench

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/nilsafe/nilsafe/apis/children"
	"github.com/nilsafe/nilsafe/apis/operator"
	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

// fiveChildren are those of a small application.
func fiveChildren(owner client.Object) []client.Object {
	labels := map[string]string{"app": owner.GetName()}
	name := metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: owner.GetName(), Labels: labels}
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: name},
		&corev1.ConfigMap{ObjectMeta: name, Data: map[string]string{"level": "info", "port": "8080"}},
		&corev1.Secret{ObjectMeta: name, Data: map[string][]byte{"token": []byte("example")}},
		&corev1.Service{ObjectMeta: name, Spec: corev1.ServiceSpec{
			ClusterIP: "None", Selector: labels, Ports: []corev1.ServicePort{{Port: 80}},
		}},
		&appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "app", Image: "shop:1", Env: []corev1.EnvVar{{Name: "LEVEL", Value: "info"}},
					Ports: []corev1.ContainerPort{{ContainerPort: 80}},
				}}},
			},
		}},
	}
}

// A reconciler makes an owner's five children.
type reconciler func(ctx context.Context, owner client.Object) error

func bySync(c client.Client) reconciler {
	set := children.New(c, "bench", fiveChildren(&corev1.Pod{})...)
	return func(ctx context.Context, owner client.Object) error {
		_, err := set.Sync(ctx, owner, fiveChildren(owner)...)
		return err
	}
}

func eachChild(write func(ctx context.Context, owner, child client.Object) error) reconciler {
	return func(ctx context.Context, owner client.Object) error {
		for _, child := range fiveChildren(owner) {
			if err := write(ctx, owner, child); err != nil {
				return err
			}
		}
		return nil
	}
}

// byCreateOrUpdate is that function at its cheapest: it changes nothing in a child that exists, so it never writes.
func byCreateOrUpdate(c client.Client) reconciler {
	return eachChild(func(ctx context.Context, owner, child client.Object) error {
		_, err := controllerutil.CreateOrUpdate(ctx, c, child, func() error {
			return controllerutil.SetControllerReference(owner, child, c.Scheme())
		})
		return err
	})
}

func byApply(c client.Client) reconciler {
	return eachChild(func(ctx context.Context, owner, child client.Object) error {
		if err := controllerutil.SetControllerReference(owner, child, c.Scheme()); err != nil {
			return err
		}
		config, err := children.Config(child, c.Scheme())
		if err != nil {
			return err
		}
		return c.Apply(ctx, config, client.FieldOwner("bench"), client.ForceOwnership)
	})
}

// A cluster is kube-apiserver, in a process of its own, and a cached client that counts its requests.
type cluster struct {
	*testserver.Server
	client   client.Client
	next     http.RoundTripper
	requests atomic.Int64
}

func (c *cluster) RoundTrip(req *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.next.RoundTrip(req)
}

func startCluster(b *testing.B) *cluster {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		b.Skip("needs kube-apiserver: set KUBEBUILDER_ASSETS")
	}
	log.SetLogger(logr.Discard())
	server, err := testserver.Start()
	must(b, err)
	b.Cleanup(func() { must(b, server.Stop()) })
	c, cfg := &cluster{Server: server}, rest.CopyConfig(server.Config)
	own, err := rest.HTTPClientFor(cfg)
	must(b, err)
	c.next = own.Transport
	options := server.ManagerOptions(scheme.Scheme)
	options.Client.HTTPClient = &http.Client{Transport: c}
	mgr, err := operator.NewManager(cfg, options)
	must(b, err)
	testserver.Run(b, mgr)
	<-mgr.Elected()
	c.client = mgr.GetClient()
	must(b, bySync(c.client)(b.Context(), c.owners(b, 1)[0])) // starts the informers
	return c
}

// owners returns some in a new namespace.
func (c *cluster) owners(b *testing.B, n int) (owners []client.Object) {
	namespace := c.Namespace(b)
	for i := range n {
		owner := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("shop-", i)}}
		must(b, c.Client.Create(b.Context(), owner))
		owners = append(owners, owner)
	}
	return owners
}

// measure reports this process's CPU time and requests for each round of b.Loop.
func (c *cluster) measure(b *testing.B, round func()) {
	runtime.GC()
	start, requests := cpuTime(b), c.requests.Load()
	for b.Loop() {
		round()
	}
	b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N), "cpu-ns/op")
	b.ReportMetric(float64(c.requests.Load()-requests)/float64(b.N), "requests/op")
}

func (c *cluster) idle(n int, by func(client.Client) reconciler) func(*testing.B) {
	return func(b *testing.B) {
		owners, reconcile, next := c.owners(b, n), by(c.client), 0
		for _, owner := range owners {
			must(b, reconcile(b.Context(), owner))
		}
		for _, child := range fiveChildren(owners[n-1]) {
			testserver.Eventually(b, func() error { return c.client.Get(b.Context(), client.ObjectKeyFromObject(child), child) })
		}
		c.measure(b, func() {
			must(b, reconcile(b.Context(), owners[next%n]))
			next++
		})
	}
}

// The owners share a namespace. Four is the most at which each Sync lists it.
func BenchmarkChildrenIdle(b *testing.B) {
	c := startCluster(b)
	for _, n := range []int{1, 4, 16, 100} {
		b.Run(fmt.Sprint(n, "-owners/ours"), c.idle(n, bySync))
		b.Run(fmt.Sprint(n, "-owners/peer"), c.idle(n, byCreateOrUpdate))
	}
	b.Run("plain-apply", c.idle(1, byApply))
}

// Each round also creates the owners, which is a sixth of its writes.
func BenchmarkChildrenFirstRound(b *testing.B) {
	c := startCluster(b)
	for i, side := range []string{"1x", "10x"} {
		b.Run(side, func(b *testing.B) {
			c.measure(b, func() {
				reconcile := bySync(c.client)
				for _, owner := range c.owners(b, []int{100, 1000}[i]) {
					must(b, reconcile(b.Context(), owner))
				}
			})
		})
	}
}
