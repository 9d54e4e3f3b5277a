package gen

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// stashWebhookPrefix starts the name of the configuration. The server calls webhooks in the
// order of those names, and this one must see the stash as the client sent it.
const stashWebhookPrefix = "0-stash."

// The webhook's match conditions. A deletion must go on while the webhook is down.
const (
	sameAnnotations = `object.metadata.?annotations == oldObject.metadata.?annotations`
	// Such a write changes neither the stash nor anything that it depends on.
	onlyMetadata = `request.operation == 'UPDATE' && ` + sameAnnotations + `
&& size(object) == size(oldObject)
&& object.all(k, k == 'metadata' || k in oldObject && object[k] == oldObject[k])`
	terminating = `request.operation == 'UPDATE' && !has(request.subResource)
&& has(oldObject.metadata.deletionTimestamp)`
	// Such a write stores nothing.
	lastFinalizer  = terminating + "\n&& size(object.metadata.?finalizers.orValue([])) == 0"
	otherFinalizer = terminating + "\n&& " + sameAnnotations + `
&& size(object.metadata.?finalizers.orValue([])) < size(oldObject.metadata.?finalizers.orValue([]))`
)

// stashWebhook returns a YAML document that has operator.ServeConversion protect the
// stash of a CRD's objects. It returns nothing if no client can reach a stash.
func stashWebhook(crd *model.CRD) ([]byte, error) {
	isConverted := func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served && !v.Storage }
	if !hasHub(crd) || !slices.ContainsFunc(crd.Spec.Versions, isConverted) {
		return nil, nil
	}
	service, plural := crd.Spec.Conversion.Webhook.ClientConfig.Service, crd.Spec.Names.Plural
	webhook := func(name string, onFailure admissionv1.FailurePolicyType,
		last admissionv1.MatchCondition) admissionv1.MutatingWebhook {
		return admissionv1.MutatingWebhook{
			Name: name + "." + crd.Name,
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{
				Namespace: service.Namespace, Name: service.Name,
				Path: new("/stash/" + crd.Spec.Group + "/" + strings.ToLower(crd.Spec.Names.Kind)),
			}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule: admissionv1.Rule{
					APIGroups: []string{crd.Spec.Group}, APIVersions: []string{"*"},
					Resources: []string{plural, plural + "/status"},
				},
			}},
			MatchPolicy: new(admissionv1.Exact), FailurePolicy: &onFailure,
			SideEffects: new(admissionv1.SideEffectClassNoneOnDryRun), AdmissionReviewVersions: []string{"v1"},
			MatchConditions: []admissionv1.MatchCondition{
				{Name: "not-only-metadata", Expression: "!(" + onlyMetadata + ")"},
				{Name: "not-the-last-finalizer", Expression: "!(" + lastFinalizer + ")"},
				last,
			},
		}
	}
	text, err := yaml.Marshal(admissionv1.MutatingWebhookConfiguration{
		TypeMeta: metav1.TypeMeta{
			APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "MutatingWebhookConfiguration",
		},
		ObjectMeta: metav1.ObjectMeta{Name: stashWebhookPrefix + crd.Name},
		Webhooks: []admissionv1.MutatingWebhook{
			webhook("stash", admissionv1.Fail,
				admissionv1.MatchCondition{Name: "not-another-finalizer", Expression: "!(" + otherFinalizer + ")"}),
			webhook("finalizers.stash", admissionv1.Ignore,
				admissionv1.MatchCondition{Name: "another-finalizer", Expression: otherFinalizer}),
		},
	})
	return append([]byte("---\n"), text...), err
}
