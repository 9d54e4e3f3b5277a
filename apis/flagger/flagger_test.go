package flagger_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/nilsafe/nilsafe/apis/flagger"
	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
	"github.com/nilsafe/nilsafe/internal/shared"
	"github.com/nilsafe/nilsafe/roundtrip"
)

func newScheme(adders ...func(*runtime.Scheme) error) *runtime.Scheme {
	s, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(adders...)
	if err := builder.AddToScheme(s); err != nil {
		panic(err)
	}
	return s
}

var scheme = newScheme(v1beta1.AddToScheme, v1beta1.RegisterDefaults, v1alpha3.AddToScheme, v1alpha3.RegisterDefaults)

// options accept the places where Flagger's v1beta1 is stricter than its v1alpha3.
func options() []roundtrip.Option {
	options := []roundtrip.Option{roundtrip.CRDs(flagger.CRDs, "*.yaml")}
	for path := range strings.FieldsSeq(`
		spec.analysis spec.analysis.interval spec.analysis.match[*].headers[*] spec.analysis.metrics[*].interval
		spec.analysis.threshold spec.analysis.webhooks[*].timeout spec.analysis.webhooks[*].type
		spec.autoscalerRef.apiVersion spec.autoscalerRef.kind spec.ingressRef.apiVersion spec.ingressRef.kind
		spec.provider spec.service.match[*].authority spec.service.match[*].headers[*]
		spec.service.match[*].method spec.service.match[*].scheme spec.service.match[*].uri
		spec.service.trafficPolicy.loadBalancer.simple spec.service.trafficPolicy.tls.mode
		spec.targetRef.apiVersion spec.targetRef.kind status.conditions[*].reason status.phase`) {
		options = append(options, roundtrip.Allow("Canary", path, roundtrip.Invalid, "as in Flagger's own CRDs"))
	}
	return options
}

func TestRoundTrip(t *testing.T) { roundtrip.Test(t, scheme, options()...) }

func FuzzRoundTrip(f *testing.F) { roundtrip.Fuzz(f, scheme, options()...) }

// Every zero that upstream's CRD allows survives, and no unset field is written.
func TestRoundTripUnderUpstreamsCRD(t *testing.T) {
	findings, err := roundtrip.Check(newScheme(v1beta1.AddToScheme, v1beta1.RegisterDefaults),
		roundtrip.CRDs(os.DirFS(shared.Path(t, "flagger")), "crd.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	fractions := 0
	for _, f := range findings {
		switch {
		case f.Fault == roundtrip.Respelled && strings.HasSuffix(f.Path, "Time"):
		case f.Fault == roundtrip.Undecodable && strings.Contains(f.Got, "of type uint"):
		case f.Fault == roundtrip.Failed && strings.Contains(f.Got, "cannot unmarshal number 1.5"):
			fractions++
		default:
			t.Error(f)
		}
	}
	// Upstream's CRD says number for these integers. Its own types refuse 1.5 too.
	if fractions != 16 {
		t.Errorf("%d fields refuse a fraction, want 16", fractions)
	}
}

// sample is a manifest, as JSON and decoded strictly.
type sample struct {
	name string
	json []byte
	obj  runtime.Object
}

func samples(t *testing.T, pattern string, count int) []sample {
	t.Helper()
	var all []sample
	for _, path := range shared.Glob(t, pattern) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		docs, err := manifest.Read(path, data)
		if err != nil || len(docs) != 1 {
			t.Fatalf("%s: %d documents, %v", path, len(docs), err)
		}
		// One sample names v1alpha1, so the folder gives the version.
		var header metav1.TypeMeta
		_ = json.Unmarshal(docs[0].JSON, &header) // the next step fails if this does
		obj, err := scheme.New(schema.GroupVersionKind{Group: "flagger.app", Version: filepath.Base(filepath.Dir(path)), Kind: header.Kind})
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if err := yaml.UnmarshalStrict(data, obj); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		all = append(all, sample{filepath.Base(path), docs[0].JSON, obj})
	}
	if len(all) != count {
		t.Fatalf("%s matches %d files, want %d", pattern, len(all), count)
	}
	return all
}

func wantJSON(t *testing.T, name string, obj runtime.Object, want []byte) {
	t.Helper()
	got, err := json.Marshal(obj)
	if err != nil {
		t.Fatal(err)
	}
	a, _ := jsontree.Decode(want)
	b, _ := jsontree.Decode(got)
	if !jsontree.Equal(a, b) {
		t.Errorf("%s (-want +got):\n%s", name, cmp.Diff(a, b))
	}
}

func TestManifestsEncodeAsWritten(t *testing.T) {
	for _, s := range append(samples(t, "flagger/v1beta1/*", 26), samples(t, "flagger/v1alpha3/*", 8)...) {
		wantJSON(t, s.name, s.obj, s.json)
		wantJSON(t, "a copy of "+s.name, s.obj.DeepCopyObject(), s.json)
	}
}
