package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/apis/convert"
)

// conversionPattern names a method, so it can stand beside the "/convert" of
// controller-runtime's webhook builder, whichever comes first.
const conversionPattern = http.MethodPost + " /convert"

// ServeConversion serves, on the manager's webhook server, both webhooks that
// "nilsafe gen" names for each of these kinds: the one that converts, and the one
// that protects the stash. The manager's scheme must have all their versions.
//
// To judge the stash of a backup, the second has the API server try the object in a
// dry run. So the manager needs to be allowed to create and update these kinds.
func ServeConversion(mgr manager.Manager, hubs ...client.Object) error {
	if len(hubs) == 0 {
		return errors.New("ServeConversion needs an object of each kind that it should convert")
	}
	protect, err := newStashWebhook(mgr)
	if err != nil {
		return err
	}
	scheme, server := mgr.GetScheme(), mgr.GetWebhookServer()
	for _, hub := range hubs {
		kind, err := apiutil.GVKForObject(hub, scheme)
		if err != nil {
			return err
		}
		if len(scheme.VersionsForGroupKind(kind.GroupKind())) < 2 {
			return fmt.Errorf("the manager's scheme has %s only in %s; add its other versions", kind.Kind, kind.Version)
		}
		if err := convert.Try(scheme, hub); err != nil {
			return fmt.Errorf("%w; each other version needs +nilsafe:hub, and nilsafe gen", err)
		}
		if path := stashPath(kind.GroupKind()); patternOf(server.WebhookMux(), http.MethodPost, path) != path {
			server.Register(path, protect)
		}
	}
	if patternOf(server.WebhookMux(), http.MethodPost, "/convert") != conversionPattern {
		server.Register(conversionPattern, conversionWebhook{scheme, server.WebhookMux()})
	}
	return nil
}

// stashPath is the path that "nilsafe gen" writes into the webhook's configuration.
func stashPath(kind schema.GroupKind) string {
	return "/stash/" + kind.Group + "/" + strings.ToLower(kind.Kind)
}

func patternOf(mux *http.ServeMux, method, path string) string {
	if mux == nil {
		return ""
	}
	_, pattern := mux.Handler(&http.Request{Method: method, URL: &url.URL{Path: path}})
	return pattern
}

type conversionWebhook struct {
	scheme *runtime.Scheme
	mux    *http.ServeMux
}

func (c conversionWebhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &review) != nil || review.Request == nil {
		http.Error(w, "expected a ConversionReview with a request", http.StatusBadRequest)
		return
	}
	var first metav1.TypeMeta // all objects of a request are of one kind
	if objects := review.Request.Objects; len(objects) > 0 {
		_ = json.Unmarshal(objects[0].Raw, &first) // converting it will say what is wrong
	}
	path := stashPath(first.GroupVersionKind().GroupKind())
	if patternOf(c.mux, http.MethodPost, path) != path && patternOf(c.mux, http.MethodPut, "/convert") == "/convert" {
		// The kind is controller-runtime's to convert, whose handler takes any method.
		r = r.Clone(r.Context())
		r.Method, r.Body = http.MethodPut, io.NopCloser(bytes.NewReader(body))
		c.mux.ServeHTTP(w, r)
		return
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID}
	response.Result.Status = metav1.StatusSuccess
	if response.ConvertedObjects, err = c.convert(r.Context(), review.Request); err != nil {
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	review.Request, review.Response = nil, response
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // the API server reports a reply that breaks off
}

func (c conversionWebhook) convert(
	ctx context.Context, request *apiextensionsv1.ConversionRequest,
) ([]runtime.RawExtension, error) {
	converted := make([]runtime.RawExtension, len(request.Objects))
	for i, object := range request.Objects {
		var header metav1.TypeMeta
		if err := kjson.UnmarshalCaseSensitivePreserveInts(object.Raw, &header); err != nil {
			return nil, err
		}
		src, err := c.scheme.New(header.GroupVersionKind())
		if err != nil {
			return nil, err
		}
		dst, err := c.scheme.New(schema.FromAPIVersionAndKind(request.DesiredAPIVersion, header.Kind))
		if err != nil {
			return nil, err
		}
		if err := kjson.UnmarshalCaseSensitivePreserveInts(object.Raw, src); err != nil {
			return nil, err
		}
		if err := (convert.Converter{Scheme: c.scheme}).ConvertObject(ctx, src, dst); err != nil {
			return nil, err
		}
		dst.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(request.DesiredAPIVersion, header.Kind))
		converted[i].Object = dst
	}
	return converted, nil
}
