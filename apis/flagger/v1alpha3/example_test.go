package v1alpha3_test

import (
	"fmt"

	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
)

func Example() {
	var hub v1beta1.Canary
	hub.Spec.SetSuspend(false) // v1alpha3 has no such field

	var old v1alpha3.Canary
	if err := v1alpha3.ConvertCanaryFromHub(&hub, &old); err != nil {
		panic(err)
	}
	old.Spec.EnsureCanaryAnalysis().SetThreshold(0)
	if err := v1alpha3.ConvertCanaryToHub(&old, &hub); err != nil {
		panic(err)
	}
	fmt.Println(hub.Spec.HasSuspend(), hub.Spec.Analysis.GetThreshold(), len(hub.Annotations))
	// Output: true 0 0
}
