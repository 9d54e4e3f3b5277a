// Package pool is the example of docs/conversion.md: an API in two versions,
// and its webhooks.
package pool

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/nilsafe/nilsafe/apis/convert"
	v2 "github.com/nilsafe/nilsafe/hack/examples/pool/v2"
)

// SetupConversion serves /convert. The manager's scheme must have both versions.
func SetupConversion(mgr ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(mgr, &v2.Pool{}).
		WithConverter(func(s *runtime.Scheme) (conversion.Converter, error) { return convert.Converter{Scheme: s}, nil }).
		Complete()
}

// Validator refuses a Pool that could not be served in every version.
type Validator struct{ Scheme *runtime.Scheme }

func (v Validator) ValidateCreate(_ context.Context, pool *v2.Pool) (admission.Warnings, error) {
	return nil, convert.Try(v.Scheme, pool)
}

func (v Validator) ValidateUpdate(ctx context.Context, _, pool *v2.Pool) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, pool)
}

func (Validator) ValidateDelete(context.Context, *v2.Pool) (admission.Warnings, error) {
	return nil, nil
}
