package roundtrip_test

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/roundtrip"
)

func flaggerScheme(tb testing.TB) *runtime.Scheme {
	s := runtime.NewScheme()
	if err := errors.Join(v1beta1.AddToScheme(s), v1alpha3.AddToScheme(s)); err != nil {
		tb.Fatal(err)
	}
	return s
}

// Without a schema more values are legal, and generated code must keep those too.
func TestGeneratedAPIWithoutCRDs(t *testing.T) {
	roundtrip.Test(t, flaggerScheme(t))
}
