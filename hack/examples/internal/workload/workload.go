// Package workload writes the ConfigMap and the pods' template of the example
// controllers. The template holds only what the examples are about.
package workload

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/nilsafe/nilsafe/apis/overlay"
)

// HashAnnotation is on the pod template, so that pods restart when it changes.
const HashAnnotation = "example.com/settings-hash"

// A Workload is a ConfigMap and a StatefulSet of one name.
type Workload struct {
	Client client.Client
	Owner  client.Object
	Name   string
}

func (w Workload) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.Owner.GetNamespace(), Name: w.Name}
}

// WriteConfigMap replaces the data. Before that, inspect sees the stored object,
// unless it is nil, and may change its metadata.
func (w Workload) WriteConfigMap(ctx context.Context, data map[string]string, inspect func(*corev1.ConfigMap)) error {
	configMap := &corev1.ConfigMap{ObjectMeta: w.meta()}
	_, err := controllerutil.CreateOrUpdate(ctx, w.Client, configMap, func() error {
		if inspect != nil {
			inspect(configMap)
		}
		configMap.Data = data
		return controllerutil.SetControllerReference(w.Owner, configMap, w.Client.Scheme())
	})
	return err
}

// WriteStatefulSet writes only if a declared value has drifted, so that the
// server's defaults cause no update.
func (w Workload) WriteStatefulSet(ctx context.Context, image string, replicas int32, hash string) error {
	labels := map[string]string{"app": w.Name}
	declared := &appsv1.StatefulSetSpec{
		Replicas: &replicas,
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{HashAnnotation: hash}},
			Spec: corev1.PodSpec{
				Containers: []corev1.Container{{
					Name: "main", Image: image, VolumeMounts: []corev1.VolumeMount{{Name: "settings", MountPath: "/etc/settings"}},
				}},
				Volumes: []corev1.Volume{{Name: "settings", VolumeSource: corev1.VolumeSource{
					ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: w.Name}},
				}}},
			},
		},
	}
	set := &appsv1.StatefulSet{ObjectMeta: w.meta()}
	_, err := controllerutil.CreateOrUpdate(ctx, w.Client, set, func() error {
		changes, err := overlay.Drift(declared, &set.Spec)
		if err != nil || len(changes) == 0 {
			return err
		}
		if err := overlay.Merge(&set.Spec, declared); err != nil {
			return err
		}
		return controllerutil.SetControllerReference(w.Owner, set, w.Client.Scheme())
	})
	return err
}
