package roundtrip_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nilsafe/nilsafe/roundtrip"
)

func TestAPassIsNeverEmpty(t *testing.T) {
	good, onlyOptions := schemeOf[safe[bool]](nil), runtime.NewScheme()
	metav1.AddToGroupVersion(onlyOptions, v1)
	file := func(text string) roundtrip.Option {
		return roundtrip.CRDs(fstest.MapFS{"a.yaml": {Data: []byte("---\n" + text)}}, "*.yaml")
	}
	for want, tc := range map[string]struct {
		scheme *runtime.Scheme
		option roundtrip.Option
	}{
		"the scheme is nil":                  {},
		"no kinds":                           {scheme: onlyOptions},
		`CRDs("*.yml"): no file matches`:     {good, roundtrip.CRDs(fstest.MapFS{}, "*.yml")},
		"no CustomResourceDefinition in a.y": {good, file("kind: ConfigMap")},
		"a.yaml:":                            {good, file("a: [")},
		"example.com/v2 Thing has no CRD":    {correctMapping().scheme(), crd(oldSchema)},
		"properties.f.pattern":               {good, crd(field(`{type: string, pattern: "("}`))},
		"a second, different schema":         {good, file(crdText(field(boolean)) + "\n---\n" + crdText(field(text)))},
		"is unused":                          {good, roundtrip.Allow("Thing", "spec.f", roundtrip.Dropped, "it was")},
		"needs a reason":                     {good, roundtrip.Allow("Thing", "spec.f", roundtrip.Dropped, " ")},
		"is not JSON":                        {good, roundtrip.Samples[checksum]("crc:1")},
		"Samples[roundtrip_test.checksum](":  {scheme: schemeOf[safe[checksum]](nil)},
	} {
		if _, err := roundtrip.Check(tc.scheme, tc.option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func TestAllow(t *testing.T) {
	s := schemeOf[lossyUnion](nil)
	allowA := roundtrip.Allow("Thing", "spec.a", roundtrip.Dropped, "empty means unset")
	expect(t, s, "spec", is("json Dropped $.b"), allowA)
	roundtrip.Test(t, s, allowA, roundtrip.Allow("Thing", "spec.b", roundtrip.Dropped, "0 means unset"))
}

func TestInputIsSmallest(t *testing.T) {
	m := correctMapping()
	up := m.up
	m.up = func(in *oldSpec, out *newSpec) {
		if up(in, out); len(in.Tags) > 0 {
			out.Replicas = nil
		}
	}
	findings, _ := roundtrip.Check(deepen(m).scheme())
	const want = `{"apiVersion":"example.com/v1","kind":"Thing","spec":{"pools":[{"rules":{"k1":{"size":1,"tags":["a"]}}}]}}`
	if len(findings) == 0 || len(findings[0].Input) != len(want) {
		t.Errorf("got %v, want an input like %s", findings, want)
	}
	again, _ := roundtrip.Check(deepen(m).scheme())
	if diff := cmp.Diff(findings, again); diff != "" {
		t.Errorf("two runs differ:\n%s", diff)
	}
}
