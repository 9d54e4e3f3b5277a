package pool_test

import (
	"errors"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/nilsafe/nilsafe/hack/examples/pool/v1"
	v2 "github.com/nilsafe/nilsafe/hack/examples/pool/v2"
	"github.com/nilsafe/nilsafe/roundtrip"
)

func TestRoundTrip(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1.AddToScheme(scheme), v2.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	roundtrip.Test(t, scheme, roundtrip.CRDs(os.DirFS("crds"), "*.yaml"))
}
