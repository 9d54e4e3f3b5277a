package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/nilsafe/nilsafe/hack/internal/testserver"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// inject adds a sidecar to a new Deployment, and keeps the app's image in a mirror.
func inject(_ context.Context, req admission.Request) admission.Response {
	var deployment appsv1.Deployment
	if json.Unmarshal(req.Object.Raw, &deployment) != nil {
		return admission.Allowed("")
	}
	pod := &deployment.Spec.Template.Spec
	pod.Containers[0].Image = "mirror/" + strings.TrimPrefix(pod.Containers[0].Image, "mirror/")
	if req.Operation == admissionv1.Create {
		pod.Containers = append(pod.Containers, corev1.Container{Name: "sidecar", Image: "s"})
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, []byte(jsontree.Text(deployment)))
}

func TestAWebhooksSidecarStays(t *testing.T) {
	server.RequireReal(t)
	webhook := testserver.ServeWebhook(t, &admission.Webhook{Handler: admission.HandlerFunc(inject)})
	server.Mutate(t, webhook, appsv1.SchemeGroupVersion.WithResource("deployments"))
	probe := kid(t, aDeployment).(*appsv1.Deployment)
	probe.Namespace = "default"
	testserver.Eventually(t, func() error {
		probe := probe.DeepCopy()
		if must(t, server.Client.Create(t.Context(), probe, client.DryRunAll)); len(probe.Spec.Template.Spec.Containers) < 2 {
			return errors.New("the webhook is not called yet")
		}
		return nil
	})
	eachReader(t, func(t *testing.T, f *family) {
		changed := strings.Replace(aDeployment, "POD(", "POD(tty: true, ", 1)
		f.sync(aDeployment)
		f.want("Updated Deployment web [spec.template.spec.containers[0].tty]", changed)
		f.wrote = f.writes()
		f.edit(changed, `metadata: {annotations: {a: b}}`)
		f.settles(changed)
		if text := jsontree.Text(f.stored(changed).Object["spec"]); !strings.Contains(text, "sidecar") || !strings.Contains(text, "mirror/") {
			t.Errorf("got %s", text)
		}
	})
}
