package flagger_test

import (
	"encoding/json"
	"testing"

	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/shared"
)

func TestOldManifestsConvertToValidOnesAndBack(t *testing.T) {
	upstream := schemas(t, shared.Read(t, "flagger/crd.yaml"))["Canary"]
	for _, s := range samples(t, "flagger/v1alpha3/*", 8) {
		var hub v1beta1.Canary
		var back v1alpha3.Canary
		if err := scheme.Convert(s.obj, &hub, nil); err != nil {
			t.Fatal(err)
		}
		tree, _ := jsontree.From(&hub)
		stored := jsontree.Clone(tree)
		upstream.Prune(stored)
		if !jsontree.Equal(tree, stored) {
			t.Errorf("%s: upstream's CRD prunes %v", s.name, jsontree.Diff(tree, stored))
		}
		if err := upstream.Validate(upstream.Defaulted(tree)); err != nil {
			t.Errorf("%s: upstream's CRD refuses the result: %v", s.name, err)
		}
		if err := scheme.Convert(&hub, &back, nil); err != nil {
			t.Fatal(err)
		}
		wantJSON(t, s.name, &back, s.json)
	}
}

func TestNewManifestsSurviveTheOldVersion(t *testing.T) {
	for _, s := range samples(t, "flagger/v1beta1/canary-*", 19) {
		var old, stored v1alpha3.Canary
		var back v1beta1.Canary
		if err := scheme.Convert(s.obj, &old, nil); err != nil {
			t.Fatal(err)
		}
		wire, _ := json.Marshal(&old)
		if err := json.Unmarshal(wire, &stored); err != nil {
			t.Fatal(err)
		}
		if err := scheme.Convert(&stored, &back, nil); err != nil {
			t.Fatal(err)
		}
		wantJSON(t, s.name, &back, s.json)
	}
}

func TestOldClientsStepWeightBesideIterations(t *testing.T) {
	var old, back v1alpha3.Canary
	old.Spec.EnsureCanaryAnalysis().SetIterations(10)
	old.Spec.CanaryAnalysis.SetStepWeight(0)
	var hub v1beta1.Canary
	if err := v1alpha3.ConvertCanaryToHub(&old, &hub); err != nil {
		t.Fatal(err)
	}
	if a := hub.Spec.Analysis; a.HasStepWeight() || a.GetIterations() != 10 {
		t.Errorf("the hub has %s, want iterations alone", jsontree.Text(a))
	}
	if err := v1alpha3.ConvertCanaryFromHub(&hub, &back); err != nil || !back.DeepEqual(&old) {
		t.Errorf("came back as %s, %v", jsontree.Text(back), err)
	}
}
