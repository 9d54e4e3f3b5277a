package roundtrip_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/roundtrip"
)

var (
	v1 = schema.GroupVersion{Group: "example.com", Version: "v1"}
	v2 = schema.GroupVersion{Group: "example.com", Version: "v2"}
)

// Thing is a correct kind around any spec.
type Thing[S any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              *S `json:"spec,omitempty"`
}

func (t *Thing[S]) DeepCopyObject() runtime.Object { return clone(t) }

// Deep is a correct spec that holds S inside a map inside a list.
type Deep[S any] struct {
	Pools []Pool[S] `json:"pools,omitzero"`
}

type Pool[S any] struct {
	Name  *string      `json:"name,omitempty"`
	Rules map[string]S `json:"rules,omitzero"`
}

const deepPath = "spec.pools[*].rules[*]"

func deepSchema(spec string) string {
	if spec == "" {
		return ""
	}
	return props(`pools: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {
		name: {type: string}, rules: {type: object, additionalProperties: ` + spec + `}}}}`)
}

func props(properties string) string { return "{type: object, properties: {" + properties + "}}" }

// each calls f on every S in a Deep.
func (d *Deep[S]) each(f func(*S)) {
	for _, pool := range d.Pools {
		for key, rule := range pool.Rules {
			f(&rule)
			pool.Rules[key] = rule
		}
	}
}

// A spoiler makes its own deep copy faulty. The receiver is the copy.
type spoiler interface{ spoil(original any) }

func clone[T any](in *T) *T {
	out := new(T)
	copyValue(reflect.ValueOf(out).Elem(), reflect.ValueOf(in).Elem())
	return out
}

func copyValue(out, in reflect.Value) {
	out.Set(in)
	switch k := in.Kind(); {
	case in.IsZero():
	case in.Type() == reflect.TypeFor[resource.Quantity]():
		out.Set(reflect.ValueOf(in.Interface().(resource.Quantity).DeepCopy()))
	case k == reflect.Pointer:
		out.Set(reflect.New(in.Type().Elem()))
		copyValue(out.Elem(), in.Elem())
	case k == reflect.Interface:
		v := reflect.New(in.Elem().Type()).Elem()
		copyValue(v, in.Elem())
		out.Set(v)
	case k == reflect.Slice:
		out.Set(reflect.MakeSlice(in.Type(), in.Len(), in.Len()))
		for i := range in.Len() {
			copyValue(out.Index(i), in.Index(i))
		}
	case k == reflect.Map:
		out.Set(reflect.MakeMap(in.Type()))
		for key, elem := range in.Seq2() {
			v := reflect.New(elem.Type()).Elem()
			copyValue(v, elem)
			out.SetMapIndex(key, v)
		}
	case k == reflect.Struct:
		for i := range in.NumField() {
			if out.Field(i).CanSet() {
				copyValue(out.Field(i), in.Field(i))
			}
		}
	}
	if s, ok := out.Addr().Interface().(spoiler); ok {
		s.spoil(in.Interface())
	}
}

func crdText(specs ...string) string {
	var versions []string
	for i, spec := range specs {
		versions = append(versions, fmt.Sprintf("{name: v%d, schema: {openAPIV3Schema: %s}}", i+1, props("spec: "+spec)))
	}
	return strings.ReplaceAll(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		spec: {group: example.com, names: {kind: Thing}, versions: [`+strings.Join(versions, ", ")+`]}}`, "\t", " ")
}

// crd returns the CRD of Thing with these specs for v1, v2 and so on, or no option.
func crd(specs ...string) roundtrip.Option {
	if specs[0] == "" {
		return nil
	}
	return roundtrip.CRDs(fstest.MapFS{"thing.yaml": {Data: []byte("---\n" + crdText(specs...))}}, "*.yaml")
}

// A defaulter is a spec with defaults in Go.
type defaulter interface{ setDefaults() }

func schemeOf[S any](defaults func(*S)) *runtime.Scheme {
	s := runtime.NewScheme()
	s.AddKnownTypeWithName(v1.WithKind("Thing"), &Thing[S]{})
	metav1.AddToGroupVersion(s, v1)
	if defaults != nil {
		s.AddTypeDefaultingFunc(&Thing[S]{}, func(object any) {
			if spec := object.(*Thing[S]).Spec; spec != nil {
				defaults(spec)
			}
		})
	}
	return s
}

// expect fails unless the findings are exactly those wanted, each written as
// "stage Fault path", where $ stands for the path at.
func expect(t *testing.T, s *runtime.Scheme, at string, want []string, opts ...roundtrip.Option) []roundtrip.Finding {
	t.Helper()
	findings, err := roundtrip.Check(s, opts...)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	// Nearly every small schema admits some value too many. Those are the subject only where one is wanted.
	if !slices.ContainsFunc(want, func(line string) bool { return strings.Contains(line, "Undecodable") }) {
		findings = slices.DeleteFunc(findings, func(f roundtrip.Finding) bool { return f.Fault == roundtrip.Undecodable })
	}
	for _, f := range findings {
		line := fmt.Sprintf("%s %s %s", f.Stage, f.Fault, strings.Replace(f.Path, at, "$", 1))
		if len(s.VersionsForGroupKind(f.GVK.GroupKind())) > 1 {
			line = f.GVK.Version + " " + line
		}
		got = append(got, line)
		if !json.Valid([]byte(f.Input)) || f.Got == "" || f.Advice == "" {
			t.Errorf("an incomplete finding: %s", f)
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		t.Errorf("findings (-want +got):\n%s\n%v", diff, findings)
	}
	return findings
}

// plant checks S as a spec, and again deep inside lists and maps. An empty
// schema stands for no CRD.
func plant[S any](t *testing.T, name, spec string, want []string, opts ...roundtrip.Option) {
	t.Helper()
	var defaults func(*S)
	var deepDefaults func(*Deep[S])
	if _, ok := any(new(S)).(defaulter); ok {
		defaults = func(s *S) { any(s).(defaulter).setDefaults() }
		deepDefaults = func(d *Deep[S]) { d.each(defaults) }
	}
	t.Run(name, func(t *testing.T) {
		expect(t, schemeOf(defaults), "spec", want, append(opts, crd(spec))...)
	})
	t.Run(name+" deep", func(t *testing.T) {
		expect(t, schemeOf(deepDefaults), deepPath, want, append(opts, crd(deepSchema(spec)))...)
	})
}

// plantBoth is plant with the CRD and without.
func plantBoth[S any](t *testing.T, name, spec string, want []string, opts ...roundtrip.Option) {
	t.Helper()
	plant[S](t, name, spec, want, opts...)
	plant[S](t, name+" without CRD", "", want, opts...)
}

func is(findings ...string) []string { return findings }

// Shapes of one field.
type (
	safe[T any] struct {
		F *T `json:"f,omitempty"`
	}
	omitEmpty[T any] struct {
		F T `json:"f,omitempty"`
	}
	omitZero[T any] struct {
		F T `json:"f,omitzero"`
	}
	always[T any] struct {
		F T `json:"f"`
	}
)

func field(schema string) string { return props("f: " + schema) }

const (
	boolean = "{type: boolean}"
	integer = "{type: integer}"
	text    = "{type: string}"
	texts   = "{type: array, items: {type: string}}"
	textMap = "{type: object, additionalProperties: {type: string}}"
)
