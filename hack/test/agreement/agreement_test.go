package agreement

import (
	"slices"
	"testing"

	flagger "github.com/fluxcd/flagger/pkg/apis/flagger/v1beta1"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/hack/internal/scratch"
	lossy "github.com/nilsafe/nilsafe/hack/test/agreement/lossy/v1"
	"github.com/nilsafe/nilsafe/internal/shared"
)

var nilsafe string // the built command

func TestMain(m *testing.M) {
	nilsafe = must(scratch.Nilsafe())
	m.Run()
}

func TestFixtures(t *testing.T) {
	s := runtime.NewScheme()
	s.AddKnownTypes(schema.GroupVersion{Group: "lossy.example.com", Version: "v1"}, &lossy.Marked{}, &lossy.Drifted{})
	findings := check(t, ".", "--crd", "testdata", "./lossy/v1")
	for _, line := range slices.Concat(disagreements(t, findings, s, "testdata/*.yaml"), badWitnesses(t, findings, s, "testdata/*.yaml")) {
		t.Error(line)
	}
	for rule := range confirms {
		if !slices.ContainsFunc(findings, func(f finding) bool { return f.Rule == rule }) {
			t.Errorf("no fixture shows %s", rule)
		}
	}
	if slices.ContainsFunc(findings, func(f finding) bool { return f.Path == "spec.cached" }) {
		t.Error("a field that is in neither JSON nor the CRD has a finding")
	}
	isDrifted := func(f finding) bool { return f.Kind == "Drifted" }
	if diff := cmp.Diff(slices.DeleteFunc(findings, isDrifted), slices.DeleteFunc(check(t, ".", "./lossy/v1"), isDrifted)); diff != "" {
		t.Errorf("the markers give other findings than their CRD:\n%s", diff)
	}
}

func TestFlagger(t *testing.T) {
	crds := shared.Path(t, "flagger/crd-v1.36.1.yaml")
	s := runtime.NewScheme()
	if err := flagger.AddToScheme(s); err != nil {
		t.Fatal(err)
	}
	findings := check(t, ".", "--crd", crds, "github.com/fluxcd/flagger/pkg/apis/flagger/v1beta1")
	for _, line := range slices.Concat(disagreements(t, findings, s, crds), badWitnesses(t, findings, s, crds)) {
		t.Error(line)
	}
}

func TestOurOwnAPIsHaveOnlyNotes(t *testing.T) {
	for _, args := range [][]string{{"--decodable", "./apis/..."}, {"--crd", "apis/flagger", "./apis/flagger/..."}} {
		findings := check(t, "../../..", args...)
		if len(findings) == 0 {
			t.Errorf("%s: not even a note, so nothing was read", args)
		}
		for _, f := range findings {
			if f.Severity != "note" {
				t.Errorf("%s:%d: %s: %s [%s]", f.File, f.Line, f.Path, f.Message, f.Rule)
			}
		}
	}
}
