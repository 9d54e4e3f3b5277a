// Package nebula is an example controller that puts the flags of a NebulaCluster
// into effect: in each component's start-up file, and in its running daemons.
package nebula

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nilsafe/nilsafe/apis/children"
	"github.com/nilsafe/nilsafe/apis/settings"
	"github.com/nilsafe/nilsafe/apis/settings/gflags"
	"github.com/nilsafe/nilsafe/hack/examples/internal/workload"
)

// Kind is what the controller watches.
var Kind = schema.GroupVersionKind{Group: "apps.nebula-graph.io", Version: "v1alpha1", Kind: "NebulaCluster"}

// ConditionType names the condition that tells whether the live flags are in effect.
const ConditionType = "FlagsApplied"

// A Component is graphd, metad or storaged.
type Component struct {
	Name string
	// Base is the flag file that comes with the daemon.
	Base []byte
	// Live holds the flags that need no restart, each with its default.
	Live map[string]string
}

// A Reconciler reconciles NebulaClusters.
type Reconciler struct {
	Client     client.Client
	Components []Component
	// URL returns the address of a replica's web service.
	URL func(cluster client.ObjectKey, component string, ordinal int) string
	// Period is how often replicas are checked, since they restart unannounced.
	Period time.Duration

	children *children.Set
}

func newCluster() *unstructured.Unstructured {
	cluster := &unstructured.Unstructured{}
	cluster.SetGroupVersionKind(Kind)
	return cluster
}

// Setup adds the controller to a manager.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	r.children = children.New(r.Client, "nebula", &corev1.ConfigMap{}, &appsv1.StatefulSet{})
	return builder.ControllerManagedBy(mgr).
		For(newCluster(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}).
		Owns(&appsv1.StatefulSet{}).
		Complete(r)
}

// Reconcile compares with what the daemons hold, never with what it sent before,
// and does not wait for the cluster to be ready.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	cluster := newCluster()
	if err := r.Client.Get(ctx, req.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var declared []client.Object
	var plans []plan
	for _, component := range r.Components {
		p, err := r.plan(cluster, component)
		if err != nil {
			return reconcile.Result{}, r.setCondition(ctx, cluster, metav1.Condition{
				Type: ConditionType, Status: metav1.ConditionFalse, Reason: "Invalid", Message: err.Error(),
			})
		}
		declared, plans = append(declared, p.children...), append(plans, p)
	}
	if _, err := r.children.Sync(ctx, cluster, declared...); err != nil {
		return reconcile.Result{}, err
	}
	var report settings.Report
	for _, p := range plans {
		report.Results = append(report.Results, settings.Sync(ctx, p.live, p.replicas...).Results...)
	}
	condition := report.Condition(ConditionType, cluster.GetGeneration())
	return reconcile.Result{RequeueAfter: r.Period}, r.setCondition(ctx, cluster, condition)
}

// A plan is what one component should have.
type plan struct {
	children []client.Object
	live     map[string]string
	replicas []settings.Replica
}

func (r *Reconciler) plan(cluster *unstructured.Unstructured, component Component) (plan, error) {
	field := func(name string) []string { return []string{"spec", component.Name, name} }
	path := "spec." + component.Name + ".config"
	config, _, err := unstructured.NestedStringMap(cluster.Object, field("config")...)
	if err != nil {
		return plan{}, fmt.Errorf("%s is no map of strings", path)
	}
	flags := settings.Resolve(settings.Layer{Name: "defaults", Values: component.Live}, settings.Layer{Name: path, Values: config})
	file, err := gflags.Render(component.Base, flags.Values())
	if err != nil {
		return plan{}, fmt.Errorf("%s: %w", path, err)
	}
	image, _, _ := unstructured.NestedString(cluster.Object, field("image")...)
	count, found, _ := unstructured.NestedInt64(cluster.Object, field("replicas")...)
	if !found {
		count = 1
	}
	name, live := cluster.GetName()+"-"+component.Name, slices.Collect(maps.Keys(component.Live))
	p := plan{live: flags.Only(live...), children: []client.Object{
		workload.ConfigMap(name, map[string]string{"nebula-" + component.Name + ".conf": string(file)}),
		workload.StatefulSet(name, image, int32(count), flags.Hash(live...)),
	}}
	for i := range int(count) {
		p.replicas = append(p.replicas, gflags.NewReplica(r.URL(client.ObjectKeyFromObject(cluster), component.Name, i), nil))
	}
	return p, nil
}

func (r *Reconciler) setCondition(ctx context.Context, cluster *unstructured.Unstructured, condition metav1.Condition) error {
	var status struct {
		Conditions []metav1.Condition `json:"conditions"`
	}
	old, _, _ := unstructured.NestedMap(cluster.Object, "status")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(old, &status); err != nil {
		return err
	}
	condition.ObservedGeneration = 0 // this CRD's conditions lack the field
	if !meta.SetStatusCondition(&status.Conditions, condition) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	if err := unstructured.SetNestedField(cluster.Object, fields["conditions"], "status", "conditions"); err != nil {
		return err
	}
	return r.Client.Status().Update(ctx, cluster)
}
