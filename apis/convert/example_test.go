package convert_test

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/apis/convert"
	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
)

func ExampleTry() {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1beta1.AddToScheme(scheme), v1alpha3.AddToScheme(scheme)); err != nil {
		panic(err)
	}
	var c v1beta1.Canary
	c.Spec.EnsureService().SetAppProtocol("http")
	fmt.Println(convert.Try(scheme, &c))

	c.Spec.Service.SetAppProtocol(strings.Repeat("x", 300_000))
	fmt.Println(errors.Is(convert.Try(scheme, &c), convert.ErrTooLarge))
	// Output:
	// <nil>
	// true
}
