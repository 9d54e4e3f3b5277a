package v1alpha3

import "github.com/nilsafe/nilsafe/apis/flagger/v1beta1"

// strategyToHub leaves out the stepWeight: 0 that clients of this version
// wrote beside iterations, since v1beta1 refuses to have both. The stash
// brings it back.
func strategyToHub(in *CanaryAnalysis, out *v1beta1.CanaryAnalysis) error {
	if in.Iterations != nil && *in.Iterations > 0 && in.StepWeight != nil && *in.StepWeight == 0 {
		out.StepWeight = nil
	}
	return nil
}
