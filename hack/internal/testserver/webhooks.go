package testserver

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Webhook is a handler served with TLS on loopback.
type Webhook struct {
	URL      string
	CABundle []byte
}

// ServeWebhook serves h until the test ends. Call it before InstallCRDs, so that
// a conversion webhook outlives its CRD.
func ServeWebhook(tb testing.TB, h http.Handler) Webhook {
	server := httptest.NewTLSServer(h)
	tb.Cleanup(server.Close)
	return Webhook{server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
}

// Converts is an edit for InstallCRDs. It makes w the conversion webhook of a
// CRD that has several versions.
func (w Webhook) Converts(crd *apiextensionsv1.CustomResourceDefinition) {
	if len(crd.Spec.Versions) < 2 {
		return
	}
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &w.URL, CABundle: w.CABundle},
			ConversionReviewVersions: []string{"v1"},
		},
	}
}

// Deploy installs the CRDs and mutating webhooks of a file, with w in the place of
// their Service. The server takes a moment to notice the webhooks, and calls them
// only if it is kube-apiserver.
func (s *Server) Deploy(
	tb testing.TB,
	w Webhook,
	file []byte,
	edits ...func(*apiextensionsv1.CustomResourceDefinition),
) {
	tb.Helper()
	s.InstallCRDs(tb, file, append(edits, func(crd *apiextensionsv1.CustomResourceDefinition) {
		config := crd.Spec.Conversion.Webhook.ClientConfig
		*config = apiextensionsv1.WebhookClientConfig{URL: new(w.URL + *config.Service.Path), CABundle: w.CABundle}
	})...)
	for _, object := range Objects(tb, "", file) {
		if !s.real || object.GetKind() != "MutatingWebhookConfiguration" {
			continue
		}
		configuration := &admissionregistrationv1.MutatingWebhookConfiguration{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, configuration); err != nil {
			tb.Fatal(err)
		}
		for i := range configuration.Webhooks {
			config := &configuration.Webhooks[i].ClientConfig
			*config = admissionregistrationv1.WebhookClientConfig{URL: new(w.URL + *config.Service.Path),
				CABundle: w.CABundle}
		}
		s.register(tb, configuration)
	}
}

// Validate makes w validate the creates, updates and deletes of a resource until
// the test ends, failing closed. The server takes a moment to notice: wait with
// Eventually on a dry run.
func (s *Server) Validate(
	tb testing.TB,
	w Webhook,
	resource schema.GroupVersionResource,
	conditions ...admissionregistrationv1.MatchCondition,
) {
	tb.Helper()
	s.register(tb, &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{
			{
				Name:                    "validate.example.com",
				ClientConfig:            admissionregistrationv1.WebhookClientConfig{URL: &w.URL, CABundle: w.CABundle},
				Rules:                   rules(resource),
				MatchConditions:         conditions,
				SideEffects:             new(admissionregistrationv1.SideEffectClassNoneOnDryRun),
				AdmissionReviewVersions: []string{"v1"},
			},
		},
	})
}

// Mutate is Validate for a mutating webhook.
func (s *Server) Mutate(
	tb testing.TB,
	w Webhook,
	resource schema.GroupVersionResource,
	conditions ...admissionregistrationv1.MatchCondition,
) {
	tb.Helper()
	s.register(tb, &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"},
		Webhooks: []admissionregistrationv1.MutatingWebhook{
			{
				Name:                    "mutate.example.com",
				ClientConfig:            admissionregistrationv1.WebhookClientConfig{URL: &w.URL, CABundle: w.CABundle},
				Rules:                   rules(resource),
				MatchConditions:         conditions,
				SideEffects:             new(admissionregistrationv1.SideEffectClassNoneOnDryRun),
				AdmissionReviewVersions: []string{"v1"},
			},
		},
	})
}

func rules(resource schema.GroupVersionResource) []admissionregistrationv1.RuleWithOperations {
	return []admissionregistrationv1.RuleWithOperations{{
		Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll},
		Rule: admissionregistrationv1.Rule{
			APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version},
			Resources: []string{resource.Resource},
		},
	}}
}

func (s *Server) register(tb testing.TB, configuration client.Object) {
	tb.Helper()
	s.RequireReal(tb)
	if err := s.Client.Create(tb.Context(), configuration); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Client.Delete(context.WithoutCancel(tb.Context()), configuration); err != nil {
			tb.Error(err)
		}
	})
}
