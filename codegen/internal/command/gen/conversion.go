package gen

import (
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// Service names a Kubernetes Service. It is a flag.Value.
type Service struct{ Namespace, Name string }

func (s *Service) String() string { return strings.Trim(s.Namespace+"/"+s.Name, "/") }

// Set reads NAMESPACE/SERVICE.
func (s *Service) Set(text string) error {
	s.Namespace, s.Name, _ = strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(s.Namespace))+len(validation.IsDNS1123Label(s.Name)) > 0 {
		return errors.New("give a namespace and the name of a Service, as in system/webhook-service")
	}
	return nil
}

func hasHub(crd *model.CRD) bool {
	return len(crd.Spec.Versions) > 1 &&
		slices.ContainsFunc(crd.Packages, func(p *model.Package) bool { return p.Hub != nil })
}

// setWebhook writes the stanza that kubebuilder's patch does. The CA bundle is left to be injected.
// A kind with a hub always gets one: a missing webhook fails loudly, and a missing stanza prunes.
func setWebhook(crd *model.CRD, s Service) {
	if s.Name == "" && hasHub(crd) {
		s = Service{"system", "webhook-service"}
	}
	if s.Name == "" || len(crd.Spec.Versions) < 2 {
		return
	}
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig: &apiextensionsv1.WebhookClientConfig{
				Service: &apiextensionsv1.ServiceReference{Namespace: s.Namespace, Name: s.Name, Path: new("/convert")},
			},
		},
	}
}

// checkConversion warns of served versions that differ, and that the server would only relabel.
func checkConversion(api *model.API, crd *model.CRD) {
	name := crd.Spec.Names.Kind
	if slices.ContainsFunc(crd.Packages, func(p *model.Package) bool {
		return p.Kind(name).Allows(finding.NoConversion)
	}) {
		return
	}
	stored, differing := convplan.DifferingVersions(&crd.Spec)
	for _, p := range crd.Packages {
		if !slices.Contains(differing, p.Version) {
			continue
		}
		var remedies []string
		if !convplan.Converts(crd.Packages, p, stored, name) {
			remedies = append(remedies, "name the hub in the other version with +nilsafe:hub")
		}
		if !convplan.HasWebhook(&crd.Spec) {
			remedies = append(remedies, "pass --conversion-webhook NAMESPACE/SERVICE, or, "+
				"if a patch adds the webhook, put +nilsafe:allow=no-conversion on the kind")
		}
		if len(remedies) > 0 {
			api.Diags.Addf(finding.NoConversion.Severity, p.Kind(name).Pos(), "%s: %s differs from the stored "+
				"version %s and nothing converts it, so the server would prune or refuse what does not fit; %s [%s]",
				name, p.Version, stored, strings.Join(remedies, ", and "), finding.NoConversion)
		}
	}
}
