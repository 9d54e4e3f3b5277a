// Package pool is the example of docs/conversion.md: an API in two versions,
// and the manager that converts between them.
package pool

import (
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/nilsafe/nilsafe/apis/operator"
	v2 "github.com/nilsafe/nilsafe/hack/examples/pool/v2"
)

// NewManager returns a manager that converts Pools. The scheme of the options must have both versions.
func NewManager(cfg *rest.Config, options ctrl.Options) (ctrl.Manager, error) {
	mgr, err := operator.NewManager(cfg, options)
	if err != nil {
		return nil, err
	}
	return mgr, operator.ServeConversion(mgr, &v2.Pool{})
}
