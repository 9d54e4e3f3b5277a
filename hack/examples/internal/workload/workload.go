// Package workload declares the children of the example controllers. The pods' template
// holds only what the examples are about.
package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HashAnnotation is on the pod template, so that pods restart when it changes.
const HashAnnotation = "example.com/settings-hash"

// ConfigMap returns one that holds settings.
func ConfigMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
}

// StatefulSet returns one whose pods mount the ConfigMap of the same name.
func StatefulSet(name, image string, replicas int32, hash string) *appsv1.StatefulSet {
	labels := map[string]string{"app": name}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{HashAnnotation: hash}},
				Spec: corev1.PodSpec{
					Containers: []corev1.Container{{
						Name: "main", Image: image, VolumeMounts: []corev1.VolumeMount{{Name: "settings", MountPath: "/etc/settings"}},
					}},
					Volumes: []corev1.Volume{{Name: "settings", VolumeSource: corev1.VolumeSource{
						ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
					}}},
				},
			},
		},
	}
}
