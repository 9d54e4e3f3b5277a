package neonvm

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/nilsafe/nilsafe/apis/admit"
)

// Webhook returns the [Validator] as it should be served.
func Webhook(skip *admit.SkipList, recorder events.EventRecorder) http.Handler {
	return admit.Handler(Validator(), admit.Skip(skip),
		admit.OnSkip(func(_ context.Context, request *admissionv1.AdmissionRequest, reason string) {
			if vm := newMetadata(); json.Unmarshal(request.OldObject.Raw, vm) == nil {
				recorder.Eventf(vm, nil, corev1.EventTypeWarning, "SkippedValidation", "Update", "%.900s", reason)
			}
		}))
}

// Validator returns an ordinary webhook with one of NeonVM's rules: the CPUs in
// use lie within their bounds. Served bare, it traps machines that break it.
func Validator() http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(validate)}
}

func validate(_ context.Context, req admission.Request) admission.Response {
	if req.Operation == admissionv1.Delete {
		return admission.Allowed("")
	}
	var vm struct {
		Spec struct {
			Guest struct {
				CPUs struct{ Min, Max, Use resource.Quantity }
			}
		}
	}
	if err := json.Unmarshal(req.Object.Raw, &vm); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if cpus := vm.Spec.Guest.CPUs; cpus.Use.Cmp(cpus.Min) < 0 || cpus.Use.Cmp(cpus.Max) > 0 {
		return admission.Denied(fmt.Sprintf("spec.guest.cpus.use must be from %v to %v", &cpus.Min, &cpus.Max))
	}
	return admission.Allowed("")
}
