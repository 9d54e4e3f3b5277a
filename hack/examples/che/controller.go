// Package che is an example controller that derives a server's settings from a
// CheCluster and an override ConfigMap. It says so when it reverts a hand edit,
// and restarts the server only when a setting has changed.
package che

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nilsafe/nilsafe/apis/children"
	"github.com/nilsafe/nilsafe/apis/settings"
	"github.com/nilsafe/nilsafe/hack/examples/internal/workload"
)

// Kind is what the controller watches.
var Kind = schema.GroupVersionKind{Group: "org.eclipse.che", Version: "v2", Kind: "CheCluster"}

const (
	derivedName      = "che"
	overrideName     = "custom"
	recordAnnotation = "example.com/settings-record"
)

// derived lists the keys that come from a field.
var derived = []struct{ key, field, fallback string }{
	{"CHE_LOG_LEVEL", "spec.components.cheServer.logLevel", "INFO"},
	{"CHE_DEBUG_SERVER", "spec.components.cheServer.debug", "false"},
	{"CHE_METRICS_ENABLED", "spec.components.metrics.enable", "true"},
	{"CHE_INFRA_KUBERNETES_NAMESPACE_DEFAULT", "spec.devEnvironments.defaultNamespace.template", "<username>-che"},
}

// A Reconciler reconciles CheClusters, of which a namespace has one.
type Reconciler struct {
	Client client.Client
	Events events.EventRecorder

	children *children.Set
}

func newCluster() *unstructured.Unstructured {
	cluster := &unstructured.Unstructured{}
	cluster.SetGroupVersionKind(Kind)
	return cluster
}

// Setup adds the controller to a manager.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	r.children = children.New(r.Client, "che", &corev1.ConfigMap{}, &appsv1.StatefulSet{})
	return builder.ControllerManagedBy(mgr).
		For(newCluster()).
		Owns(&appsv1.StatefulSet{}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(r.clustersOf)).
		Complete(r)
}

func (r *Reconciler) clustersOf(ctx context.Context, configMap client.Object) (requests []reconcile.Request) {
	if name := configMap.GetName(); name != derivedName && name != overrideName {
		return nil
	}
	clusters := &unstructured.UnstructuredList{}
	clusters.SetGroupVersionKind(Kind.GroupVersion().WithKind(Kind.Kind + "List"))
	if err := r.Client.List(ctx, clusters, client.InNamespace(configMap.GetNamespace())); err != nil {
		log.FromContext(ctx).Error(err, "list CheClusters")
	}
	for _, cluster := range clusters.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&cluster)})
	}
	return requests
}

// Reconcile writes the settings and their hash.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	cluster := newCluster()
	if err := r.Client.Get(ctx, req.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	resolved, err := r.resolve(ctx, cluster)
	if err != nil {
		return reconcile.Result{}, err
	}

	edits, err := r.handEdits(ctx, cluster, resolved)
	if err != nil {
		return reconcile.Result{}, err
	}
	configMap := workload.ConfigMap(derivedName, resolved.Values())
	configMap.Annotations = map[string]string{recordAnnotation: resolved.Record()}
	server := workload.StatefulSet(derivedName, "che-server", 1, resolved.Hash())
	if _, err := r.children.Sync(ctx, cluster, configMap, server); err != nil {
		return reconcile.Result{}, err
	}
	for _, edit := range edits {
		r.Events.Eventf(cluster, nil, corev1.EventTypeWarning, "HandEditReverted", "Revert", "ConfigMap %s: %v", derivedName, edit)
	}
	return reconcile.Result{}, nil
}

// handEdits also removes the keys that someone added. Sync would leave them, as another's.
func (r *Reconciler) handEdits(ctx context.Context, cluster client.Object, resolved settings.Resolved) ([]settings.Edit, error) {
	var stored corev1.ConfigMap
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: cluster.GetNamespace(), Name: derivedName}, &stored)
	if err != nil || !metav1.IsControlledBy(&stored, cluster) {
		return nil, client.IgnoreNotFound(err)
	}
	edits, cleaned := resolved.HandEdits(stored.Data, stored.Annotations[recordAnnotation]), stored.DeepCopy()
	for _, edit := range edits {
		if edit.Kind == settings.Added {
			delete(cleaned.Data, edit.Key)
		}
	}
	if len(cleaned.Data) == len(stored.Data) {
		return edits, nil
	}
	return edits, r.Client.Patch(ctx, cleaned, client.StrategicMergeFrom(&stored))
}

// resolve gives each field a layer of its own, so that a message can name it.
func (r *Reconciler) resolve(ctx context.Context, cluster *unstructured.Unstructured) (settings.Resolved, error) {
	var layers []settings.Layer
	for _, d := range derived {
		text := d.fallback
		if value, found, _ := unstructured.NestedFieldNoCopy(cluster.Object, strings.Split(d.field, ".")...); found {
			text = fmt.Sprint(value)
		}
		layers = append(layers, settings.Layer{Name: d.field, Values: map[string]string{d.key: text}})
	}
	const extraField = "spec.components.cheServer.extraProperties"
	extra, _, err := unstructured.NestedStringMap(cluster.Object, strings.Split(extraField, ".")...)
	if err != nil {
		return settings.Resolved{}, err
	}
	var override corev1.ConfigMap
	err = r.Client.Get(ctx, client.ObjectKey{Namespace: cluster.GetNamespace(), Name: overrideName}, &override)
	return settings.Resolve(append(layers,
		settings.Layer{Name: extraField, Values: extra},
		settings.Layer{Name: "ConfigMap " + overrideName, Values: override.Data},
	)...), client.IgnoreNotFound(err)
}
