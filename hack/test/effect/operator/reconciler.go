package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const finalizer = "example.com/shop"

func setupShops(mgr ctrl.Manager) (err error) {
	for kind, sync := range map[string]func(*round) error{"Shop": (*round).syncShop, "Mall": (*round).syncMall} {
		if kind == "Mall" && !*malls {
			continue
		}
		err = errors.Join(err, ctrl.NewControllerManagedBy(mgr).For(empty(kind)).
			Owns(&appsv1.Deployment{}).Owns(&corev1.ConfigMap{}).
			Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				r := &round{Client: mgr.GetClient(), live: mgr.GetAPIReader(), ctx: ctx, owner: empty(kind)}
				if err := r.Get(ctx, req.NamespacedName, r.owner); err != nil || r.owner.GetDeletionTimestamp() != nil {
					return ctrl.Result{}, client.IgnoreNotFound(err) // the finalizer is never removed
				}
				if err := sync(r); err != nil {
					return ctrl.Result{}, err
				}
				return ctrl.Result{RequeueAfter: *poll}, r.syncStatus()
			})))
	}
	return err
}

// A round is one reconcile.
type round struct {
	client.Client
	live  client.Reader
	ctx   context.Context
	owner *unstructured.Unstructured
}

func (r *round) addFinalizer() error {
	if !controllerutil.AddFinalizer(r.owner, finalizer) {
		return nil
	}
	if debug, _, _ := unstructured.NestedBool(r.owner.Object, "spec", "debug"); !debug && faulty("declared-lost") {
		unstructured.RemoveNestedField(r.owner.Object, "spec", "debug")
	}
	return r.Update(r.ctx, r.owner)
}

func (r *round) syncStatus() error {
	if seen, _, _ := unstructured.NestedInt64(r.owner.Object, "status",
		"observedGeneration"); seen == r.owner.GetGeneration() {
		return nil
	}
	patch := fmt.Appendf(nil, `{"status": {"observedGeneration": %d, "updated": %q}}`,
		r.owner.GetGeneration(), time.Now().Format(time.RFC3339Nano))
	return r.Status().Patch(r.ctx, r.owner, client.RawPatch(types.MergePatchType, patch))
}

// put writes a child if its hash has changed. keep, if not nil, may carry something over from the stored one.
func put[T any, P interface {
	*T
	client.Object
}](r *round, child P, keep func(stored P)) error {
	text, err := json.Marshal(child)
	if err != nil {
		return err
	}
	hash, stored := fmt.Sprintf("%x", sha256.Sum256(text)), P(new(T))
	if err = r.Get(r.ctx, client.ObjectKeyFromObject(child), stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	if stored.GetAnnotations()["example.com/state"] == hash {
		return nil
	}
	child.SetAnnotations(map[string]string{"example.com/state": hash, "example.com/written": time.Now().String()})
	if child.GetNamespace() != "" {
		child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(r.owner, r.owner.GroupVersionKind())})
	}
	if d, ok := client.Object(child).(*appsv1.Deployment); ok { // as if it came from a Go map
		env := d.Spec.Template.Spec.Containers[0].Env
		mathrand.Shuffle(len(env), func(i, j int) { env[i], env[j] = env[j], env[i] })
	}
	time.Sleep(*delay)
	if apierrors.IsNotFound(err) {
		return r.Create(r.ctx, child)
	}
	if child.SetResourceVersion(stored.GetResourceVersion()); keep != nil {
		keep(stored)
	}
	return r.Update(r.ctx, child)
}

// putIf deletes a child that is not wanted.
func putIf[T any, P interface {
	*T
	client.Object
}](r *round, wanted bool, child P) error {
	if wanted {
		return put(r, child, nil)
	}
	err := r.Get(r.ctx, client.ObjectKeyFromObject(child), child)
	if err == nil {
		err = r.Delete(r.ctx, child)
	}
	return client.IgnoreNotFound(err)
}

// syncPassword makes a Secret with a generated name and a random password, once.
func (r *round) syncPassword(meta metav1.ObjectMeta) error {
	var licence corev1.Secret
	if err := r.Get(r.ctx, client.ObjectKey{Namespace: meta.Namespace, Name: "licence"}, &licence); err != nil {
		return err
	}
	labels := map[string]string{"shop": meta.Name}
	for _, reader := range []client.Reader{r.Client, r.live} {
		var found corev1.SecretList
		err := reader.List(r.ctx, &found, client.InNamespace(meta.Namespace), client.MatchingLabels(labels))
		if err != nil || len(found.Items) > 0 {
			return err
		}
	}
	password := rand.Text()
	err := r.Create(r.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{GenerateName: meta.Name + "-", Namespace: meta.Namespace, Labels: labels},
		StringData: map[string]string{"password": password, "licence": string(licence.Data["key"])},
	})
	if faulty("chatty") {
		log.Fatalf("the licence %s refuses the password %s", licence.Data["key"], password)
	}
	return err
}
