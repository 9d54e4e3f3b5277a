package convert_test

import (
	"errors"
	"hash/fnv"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/convert"
	"github.com/nilsafe/nilsafe/apis/flagger/v1alpha3"
	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

const fullCanary = `
metadata: {name: a, labels: {a: b}}
spec:
  suspend: false
  service:
    port: 80
    apex: {labels: {"a/b c": ""}}
    match: [{name: one, uri: {prefix: /}}, {headers: {a: {}}, queryParams: {b: {exact: ""}}}]
  analysis:
    stepWeights: []
    metrics: [{name: a, thresholdRange: {min: 0}}, {name: b, thresholdRange: {}}]
status: {sessionAffinityCookie: ""}`

// FuzzStash gives an old object any entries, under their right keys. It must
// stay readable, and nothing that the old version sees may change.
func FuzzStash(f *testing.F) {
	var hub v1beta1.Canary
	var old v1alpha3.Canary
	if err := yaml.UnmarshalStrict([]byte(fullCanary), &hub); err != nil {
		f.Fatal(err)
	}
	if err := v1alpha3.ConvertCanaryFromHub(&hub, &old); err != nil {
		f.Fatal(err)
	}
	for _, text := range old.Annotations {
		f.Add(text)
	}
	for _, text := range []string{
		"", "1  -", "1 / - 1", "1 spec/ - {}", "1 spec/provider - \"nginx\"", "1 metadata/name - \"b\"", "1 spec/suspend - 3", "1 spec/%zz - 1",
		"1 spec/service/apex - null\n1 spec/service/apex/labels/a - \"\"", "1 spec/analysis/alerts - []\n1 spec/analysis/alerts/k1 +0 {}",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		in := old.DeepCopy()
		for text := range strings.SplitSeq(lines, "\n") {
			h := fnv.New64a()
			h.Write([]byte(strings.Split(text+" ", " ")[1]))
			in.Annotations["stash.nilsafe/v1beta1."+strconv.FormatUint(h.Sum64(), 36)] = text
		}
		var out v1beta1.Canary
		var back v1alpha3.Canary
		if err := v1alpha3.ConvertCanaryToHub(in, &out); err != nil {
			t.Fatal(err)
		}
		out.Annotations = nil
		if err := v1alpha3.ConvertCanaryFromHub(&out, &back); errors.Is(err, convert.ErrTooLarge) {
			t.Skip(err)
		} else if err != nil {
			t.Fatal(err)
		}
		if back.Annotations = old.Annotations; !back.DeepEqual(&old) {
			t.Errorf("the old version now sees %s", jsontree.Text(back))
		}
	})
}
