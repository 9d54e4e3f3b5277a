package main

import (
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	imported "example.com/pool/imported/example.com/v1"
	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/roundtrip"
)

func schemeOf(t *testing.T, add func(*runtime.Scheme) error) *runtime.Scheme {
	s := runtime.NewScheme()
	if err := add(s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFalseIsStored(t *testing.T) {
	canary := &v1beta1.Canary{}
	canary.Name = "shop"
	canary.Spec.SetSkipAnalysis(true)
	c := fake.NewClientBuilder().WithScheme(schemeOf(t, v1beta1.AddToScheme)).WithObjects(canary).Build()
	key := client.ObjectKeyFromObject(canary)
	if _, err := (analyser{c}).Reconcile(t.Context(), ctrl.Request{NamespacedName: key}); err != nil {
		t.Fatal(err)
	}
	var stored v1beta1.Canary
	if err := c.Get(t.Context(), key, &stored); err != nil || !stored.Spec.HasSkipAnalysis() || stored.Spec.GetSkipAnalysis() {
		t.Errorf("skipAnalysis is not false: %+v, %v", stored.Spec, err)
	}
}

func TestFlagger(t *testing.T) {
	roundtrip.Test(t, schemeOf(t, v1beta1.AddToScheme), roundtrip.CRDs(flagger.CRDs, "*.yaml"))
}

func TestImported(t *testing.T) {
	roundtrip.Test(t, schemeOf(t, imported.AddToScheme), roundtrip.CRDs(os.DirFS("config/crd/bases"), "*.yaml"))
}
