package operator

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/nilsafe/nilsafe/internal/stashguard"
)

// newStashWebhook returns the mutating webhook that protects the stash.
func newStashWebhook(mgr manager.Manager) (http.Handler, error) {
	// Each of its requests holds up a client's write, which the server has admitted already.
	cfg := rest.CopyConfig(mgr.GetConfig())
	cfg.QPS, cfg.RateLimiter, cfg.WarningHandler, cfg.WarningHandlerWithContext = -1, nil, rest.NoWarnings{}, nil
	resources, err := discovery.NewDiscoveryClientForConfigAndClient(cfg, mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfigAndClient(cfg, mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	guard := stashguard.Guard{Scheme: mgr.GetScheme(), Server: &apiServer{resources, objects, cache.NewExpiring()}}
	handle := func(ctx context.Context, request admission.Request) admission.Response {
		response, err := protectStash(ctx, guard, request)
		var refusal stashguard.Refusal
		switch {
		case errors.As(err, &refusal):
			return denied(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, err)
		case apierrors.IsConflict(err):
			return denied(http.StatusConflict, metav1.StatusReasonConflict, err)
		case err != nil:
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return response
	}
	return &admission.Webhook{Handler: admission.HandlerFunc(handle)}, nil
}

func denied(code int32, reason metav1.StatusReason, err error) admission.Response {
	response := admission.Errored(code, err)
	response.Result.Reason = reason
	return response
}

func protectStash(ctx context.Context, g stashguard.Guard, request admission.Request) (admission.Response, error) {
	w := stashguard.Write{
		New: &unstructured.Unstructured{}, OfStatus: request.SubResource == "status",
		DryRun: ptr.Deref(request.DryRun, false),
	}
	err := w.New.UnmarshalJSON(request.Object.Raw)
	if err == nil && request.Operation == admissionv1.Update {
		w.Old = &unstructured.Unstructured{}
		err = w.Old.UnmarshalJSON(request.OldObject.Raw)
	}
	if err != nil {
		return admission.Response{}, err
	}
	w.New.SetNamespace(request.Namespace)
	metadata, _ := w.New.Object["metadata"].(map[string]any)
	sent := maps.Clone(metadata)
	warnings, err := g.Admit(ctx, w)
	if err != nil {
		return admission.Response{}, err
	}

	// A patch made by comparing whole objects would round large integers.
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value,omitempty"`
	}
	var patch []operation
	for _, name := range []string{"annotations", "managedFields"} {
		switch value := metadata[name]; {
		case reflect.DeepEqual(sent[name], value):
		case value == nil:
			patch = append(patch, operation{"remove", "/metadata/" + name, nil})
		default:
			patch = append(patch, operation{"add", "/metadata/" + name, value})
		}
	}
	response := admission.Allowed("").WithWarnings(warnings...)
	if len(patch) > 0 {
		response.PatchType = ptr.To(admissionv1.PatchTypeJSONPatch)
		response.Patch, err = json.Marshal(patch)
	}
	return response, err
}

// discoveryLifetime is how long a change to a CRD's versions or subresources may go unnoticed.
const discoveryLifetime = 5 * time.Second

// apiServer is a [stashguard.Server].
type apiServer struct {
	discovery  *discovery.DiscoveryClient
	objects    dynamic.Interface
	discovered *cache.Expiring // the results of resources, by kind
}

// resources returns the names of a kind's resource and of its subresources.
func (s *apiServer) resources(ctx context.Context, kind schema.GroupVersionKind) ([]string, error) {
	if names, ok := s.discovered.Get(kind); ok {
		return names.([]string), nil
	}
	var list metav1.APIResourceList
	err := s.discovery.RESTClient().Get().AbsPath("/apis", kind.Group, kind.Version).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	var names []string
	for _, resource := range list.APIResources {
		if resource.Kind == kind.Kind {
			names = append(names, resource.Name)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		s.discovered.Set(kind, names, discoveryLifetime)
	}
	return names, nil
}

func (s *apiServer) Serves(ctx context.Context, kind schema.GroupVersionKind) (served, status bool, err error) {
	names, err := s.resources(ctx, kind)
	return len(names) > 0, len(names) > 0 && slices.Contains(names, names[0]+"/status"), err
}

func (s *apiServer) DryRun(ctx context.Context, obj *unstructured.Unstructured) error {
	return s.write(ctx, obj, []string{metav1.DryRunAll})
}

func (s *apiServer) Update(ctx context.Context, obj *unstructured.Unstructured) error {
	return s.write(ctx, obj, nil)
}

func (s *apiServer) write(ctx context.Context, obj *unstructured.Unstructured, dryRun []string) error {
	kind := obj.GroupVersionKind()
	names, err := s.resources(ctx, kind)
	if err != nil {
		return err
	} else if len(names) == 0 {
		return errors.New(kind.String() + " is not served")
	}
	resource := s.objects.Resource(kind.GroupVersion().WithResource(names[0])).Namespace(obj.GetNamespace())
	if obj.GetResourceVersion() == "" {
		_, err = resource.Create(ctx, obj, metav1.CreateOptions{DryRun: dryRun})
	} else {
		_, err = resource.Update(ctx, obj, metav1.UpdateOptions{DryRun: dryRun})
	}
	return err
}
