package v1

import (
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	v2 "github.com/nilsafe/nilsafe/hack/examples/pool/v2"
)

// Only controller-runtime v0.22 needs these two, and Hub on v2.Pool.

func (p *Pool) ConvertTo(hub conversion.Hub) error { return ConvertPoolToHub(p, hub.(*v2.Pool)) }

func (p *Pool) ConvertFrom(hub conversion.Hub) error { return ConvertPoolFromHub(hub.(*v2.Pool), p) }
