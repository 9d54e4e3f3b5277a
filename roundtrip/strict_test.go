package roundtrip_test

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/roundtrip"
)

func identity[Old, New any]() mapping[Old, New] {
	return mapping[Old, New]{up: recode[Old, New], down: recode[New, Old], restore: func(_, _ *New) {}}
}

type (
	oldText safe[string]
	newText safe[string]
)

func TestInvalid(t *testing.T) {
	s := identity[oldText, newText]().scheme()
	for name, tc := range map[string]struct {
		old, hub string
		want     []string
	}{
		"the same":        {field(text), field(text), nil},
		"a renamed value": {field("{type: string, enum: [a, MasterSlave]}"), field("{type: string, enum: [a, PrimaryReplica]}"), is("v1 conversion Invalid $.f", "v2 conversion Invalid $.f")},
		"bounded":         {field(text), field("{type: string, maxLength: 3}"), is("v1 conversion Invalid $.f")},
		"required":        {field(text), "{required: [f], " + field(text)[1:], is("v1 conversion Invalid $.f")},
		"in both":         {"{required: [f], " + field(text)[1:], "{required: [f], " + field(text)[1:], nil},
		"with a default":  {field(text), "{required: [f], " + field("{type: string, default: a}")[1:], nil},
	} {
		t.Run(name, func(t *testing.T) { expect(t, s, "spec", tc.want, crd(tc.old, tc.hub)) })
	}
	if roundtrip.Failures(s, crd(field(text), field("{type: string, maxLength: 3}"))) == "" {
		t.Error("an illegal conversion passes")
	}
}

func TestAConvertedObjectWithoutMetadata(t *testing.T) {
	m := identity[oldText, newText]()
	expect(t, m.scheme(), "spec", nil)
	m.metadata = func(in, out *metav1.ObjectMeta) error { out.Labels = maps.Clone(in.Labels); return nil }
	expect(t, m.scheme(), "spec", is("v1 conversion Invalid metadata", "v2 conversion Invalid metadata"))
}

func TestVersionsWithoutConversion(t *testing.T) {
	differing, alike := schemeOf[oldSpec](nil), schemeOf[oldText](nil)
	differing.AddKnownTypeWithName(v2.WithKind("Thing"), &Thing[newSpec]{})
	alike.AddKnownTypeWithName(v2.WithKind("Thing"), &Thing[newText]{})
	for _, crds := range [][2]roundtrip.Option{{}, {crd(oldSchema, newSchema), crd(field(text), field(text))}} {
		expect(t, differing, "spec", is("v1 conversion Failed ", "v2 conversion Failed "), crds[0])
		expect(t, alike, "spec", nil, crds[1])
	}
	unserved := strings.Replace(crdText(oldSchema, newSchema), "name: v1,", "name: v1, served: false,", 1)
	expect(t, differing, "spec", nil, roundtrip.CRDs(fstest.MapFS{"a": {Data: []byte(unserved)}}, "a"))
}

func TestAStashManyTimesItsData(t *testing.T) {
	m := identity[struct{}, omitZero[[]string]]()
	m.restore = func(saved, out *omitZero[[]string]) { *out = *saved }
	expect(t, m.scheme(), "spec", nil)
	m.metadata = func(_, out *metav1.ObjectMeta) error {
		if saved, ok := out.Annotations[stashKey]; ok {
			out.Annotations[stashKey] = strings.ReplaceAll(saved, `",`, `",            `)
		}
		return nil
	}
	expect(t, m.scheme(), "spec", is("v2 conversion Invalid $.f"))
	expect(t, m.scheme(), "spec", nil, crd("{type: object}", field("{type: array, maxItems: 100, items: "+text+"}")))
}
