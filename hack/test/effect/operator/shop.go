package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

type shop struct {
	Admin   bool              `json:"admin"`
	Debug   bool              `json:"debug"`
	Env     map[string]string `json:"env"`
	Image   string            `json:"image"`
	Ingress struct {
		Enabled bool   `json:"enabled"`
		Host    string `json:"host"`
	} `json:"ingress"`
	Labels   map[string]string `json:"labels"`
	Mode     string            `json:"mode"`
	Motd     string            `json:"motd"`
	PortName string            `json:"portName"`
	Replicas *int32            `json:"replicas"`
	Storage  string            `json:"storage"`
	TLS      *struct {
		SecretName *string `json:"secretName"`
	} `json:"tls"`
	Vault   *struct{} `json:"vault"`
	Workers *int      `json:"workers"`
	Zone    string    `json:"zone"`

	Meta metav1.ObjectMeta `json:"-"`
}

func (r *round) syncShop() error {
	var s shop
	spec, _ := r.owner.Object["spec"].(map[string]any)
	if err := errors.Join(runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &s),
		r.addFinalizer()); err != nil {
		return err
	}
	s.Meta = metav1.ObjectMeta{Name: r.owner.GetName(), Namespace: r.owner.GetNamespace()}
	if err := r.syncPassword(s.Meta); err != nil {
		return err
	}
	if s.Image == "" {
		return nil // it waits for a name, without a word
	}
	if s.Vault != nil {
		return errors.New("the vault is sealed")
	}
	workload, service := s.deployment(), s.service()
	err := errors.Join(
		put(r, s.settings(), nil),
		put(r, workload, func(stored *appsv1.Deployment) {
			if faulty("not-updated") {
				workload.Spec.Template.Spec.Containers[0].Image = stored.Spec.Template.Spec.Containers[0].Image
			}
		}),
		put(r, service, func(stored *corev1.Service) {
			if service.Spec.Ports[0].NodePort = stored.Spec.Ports[0].NodePort; faulty("label-stays") &&
				stored.Labels != nil {
				maps.Copy(stored.Labels, service.Labels)
				service.Labels = stored.Labels
			}
		}))
	if s.Ingress.Enabled || !faulty("child-stays") {
		err = errors.Join(err, putIf(r, s.Ingress.Enabled, &networkingv1.Ingress{
			ObjectMeta: s.Meta,
			Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: s.Ingress.Host}}},
		}))
	}
	if s.Admin || !faulty("role-stays") {
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: s.Meta.Namespace + "." + s.Meta.Name}}
		err = errors.Join(err, putIf(r, s.Admin, role))
	}
	if size, bad := resource.ParseQuantity(s.Storage); bad == nil {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.Meta}
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
		err = errors.Join(err, put(r, claim, nil))
	}
	return err
}

func (s shop) settings() *corev1.ConfigMap {
	data := map[string]string{"shop.conf": fmt.Sprintf("debug=%t\nmode=%s\nworkers=%d\n", s.Debug, s.Mode,
		ptr.Deref(s.Workers, 4))}
	if !faulty("no-effect") {
		data["motd"] = s.Motd
	}
	if s.TLS != nil && faulty("panics") {
		data["tls"] = *s.TLS.SecretName
	} else if s.TLS != nil {
		data["tls"] = ptr.Deref(s.TLS.SecretName, "tls")
	}
	if ptr.Deref(s.Workers, 4) == 0 && faulty("exits") {
		log.Fatal("no workers")
	}
	if s.Mode == "slow" && faulty("never-settles") {
		data["turn"] = fmt.Sprint(time.Now().Nanosecond())
	}
	return &corev1.ConfigMap{ObjectMeta: s.Meta, Data: data}
}

func (s shop) deployment() *appsv1.Deployment {
	d := deployment(s.Meta, s.Image)
	if d.Spec.Replicas = s.Replicas; faulty("zero-replaced") {
		d.Spec.Replicas = new(cmp.Or(ptr.Deref(s.Replicas, 0), 1))
	}
	pod := &d.Spec.Template.Spec
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		pod.Containers[0].Env = append(pod.Containers[0].Env, corev1.EnvVar{Name: name, Value: s.Env[name]})
	}
	if s.Zone != "" {
		pod.NodeSelector = map[string]string{"zone": s.Zone}
	}
	return d
}

func (s shop) service() *corev1.Service {
	service := &corev1.Service{ObjectMeta: s.Meta, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Name: s.PortName, Port: 80}},
	}}
	if service.Labels = s.Labels; faulty("child-refused") {
		service.Spec.Ports[0].Name = strings.ToUpper(s.PortName)
	}
	service.Spec.Ports[0].NodePort = int32(*nodePort)
	return service
}

func deployment(meta metav1.ObjectMeta, image string) *appsv1.Deployment {
	labels := map[string]string{"app": meta.Name}
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
		},
	}}
}

// syncMall puts any spec into a ConfigMap, beside a Deployment and a Service.
func (r *round) syncMall() error {
	meta := metav1.ObjectMeta{Name: r.owner.GetName(), Namespace: cmp.Or(*namespace, "default")}
	spec, _ := r.owner.Object["spec"].(map[string]any)
	settings := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{}}
	for name, value := range spec {
		settings.Data[name] = fmt.Sprint(value)
	}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	return errors.Join(put(r, settings, func(stored *corev1.ConfigMap) {
		if _, set := settings.Data["floors"]; !set && faulty("floors-stay") {
			settings.Data["floors"] = stored.Data["floors"]
		}
	}), put(r, deployment(meta, "mall:1"), nil), put(r, service, nil))
}
