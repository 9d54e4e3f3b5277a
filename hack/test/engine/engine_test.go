// Package engine holds the root module's light schema engine to the answers of
// the API server's own code, on generated schemas and values.
package engine

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

type (
	object = map[string]any
	list   = []any
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool   { return d.IntN(n) == 0 }
func (d dice) pick(of ...any) any { return of[d.IntN(len(of))] }

var scalars = map[string]list{
	"boolean": {true, false},
	"integer": {int64(0), int64(1), int64(2), int64(-3), int64(6), 2.0, int64(1 << 31), int64(1<<53 + 1)},
	"number":  {int64(0), 0.0, 0.5, 1.5, int64(2), -0.25},
	"string":  {"", "a", "ab", "éé", "abc", "1s", "YQ==", "192.0.2.1", "2001-02-03T04:05:06Z"},
}

// keywords has, for each type, the validations that a schema may draw from.
var keywords = map[string][]object{
	"integer": {
		{"minimum": 1}, {"maximum": 2}, {"minimum": 0, "exclusiveMinimum": true}, {"maximum": 2, "exclusiveMaximum": true},
		{"multipleOf": 2}, {"enum": list{0, 2}}, {"format": "int32"}, {"format": "int64"},
	},
	"number": {{"minimum": 0.5}, {"maximum": 1.5, "exclusiveMaximum": true}, {"multipleOf": 0.5}, {"enum": list{0, 0.5}}, {"format": "double"}},
	"string": {
		{"minLength": 1}, {"maxLength": 2}, {"pattern": "^a"}, {"enum": list{"", "a"}},
		{"format": "date-time"}, {"format": "byte"}, {"format": "ipv4"}, {"format": "duration"}, {"format": "unheard-of"},
	},
	"boolean": {{"enum": list{true}}},
	"array":   {{"minItems": 1}, {"maxItems": 1}},
	"object":  {{"minProperties": 1}, {"maxProperties": 2}, {"required": list{"a"}}, {"required": list{"b"}}},
}

func (d dice) schema(depth int) object {
	var s object
	switch pick := d.IntN(12); {
	case depth == 0 || pick < 4:
		s = object{"type": d.pick("boolean", "integer", "number", "string", "string")}
	case pick == 4:
		return d.pick(object{"x-kubernetes-int-or-string": true}, object{"x-kubernetes-preserve-unknown-fields": true}).(object)
	case pick == 5:
		s = object{"type": "array", "items": d.schema(depth - 1)}
	case pick == 6:
		s = object{"type": "array", "items": object{"type": d.pick("integer", "string")}, "x-kubernetes-list-type": "set"}
	case pick == 7:
		key := d.pick(object{"type": "boolean"}, object{"type": "boolean", "default": true})
		s = object{"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list{"a"},
			"items": object{"type": "object", "required": list{"a"}, "properties": object{"a": key, "b": d.schema(depth - 1)}}}
	case pick == 8:
		s = object{"type": "object", "additionalProperties": d.pick(d.schema(depth-1), d.schema(depth-1), true)}
	default:
		s = object{"type": "object", "properties": object{"a": d.schema(depth - 1), "b": d.schema(depth - 1)}}
		if d.oneIn(3) {
			s[d.pick("x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource").(string)] = true
		}
	}
	rules := keywords[s["type"].(string)]
	rule := func() object { return rules[d.IntN(len(rules))] }
	if d.oneIn(3) {
		maps.Copy(s, rule())
	}
	if d.oneIn(6) {
		maps.Copy(s, d.pick(object{"not": rule()}, object{"allOf": list{rule()}}, object{"anyOf": list{rule(), rule()}}, object{"oneOf": list{rule(), rule()}}).(object))
	}
	if d.oneIn(6) {
		s["nullable"] = true
	}
	// The server does not check a default below additionalProperties, and a null
	// in one then makes it refuse every object that takes the default.
	if v := d.value(s); d.oneIn(4) && !strings.Contains(jsontree.Text(v), "null") {
		s["default"] = v
	}
	return s
}

// value is mostly of the schema's type, and now and then anything.
func (d dice) value(s object) any {
	typ, _ := s["type"].(string)
	switch {
	case d.oneIn(20):
		return nil
	case typ == "" || d.oneIn(30):
		return d.pick("a", int64(1), 0.5, false, list{object{"x": nil}}, object{"x": object{"y": int64(0)}})
	case scalars[typ] != nil:
		return d.pick(scalars[typ]...)
	case typ == "array":
		items := make(list, d.IntN(3))
		for i := range items {
			items[i] = d.value(s["items"].(object))
		}
		return items
	}
	out := object{}
	properties, _ := s["properties"].(object)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !d.oneIn(3) {
			out[name] = d.value(properties[name].(object))
		}
	}
	if d.oneIn(2) {
		values, _ := s["additionalProperties"].(object)
		out["other"] = d.value(values)
	}
	if s["x-kubernetes-embedded-resource"] == true && !d.oneIn(5) {
		out["apiVersion"], out["kind"] = "v1", "ConfigMap"
		out["metadata"] = d.pick(object{}, object{"name": "a", "unknown": "b", "labels": object{}})
	}
	return out
}

// A server does to an object what the API server does on a create, in its order.
type server struct {
	schema    *structural.Structural
	validator validation.SchemaValidator
}

// newServer returns nil for a schema that the server would refuse.
func newServer(t *testing.T, text []byte) *server {
	var v1 apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	must(t, kjson.Unmarshal(text, &v1))
	must(t, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&v1, &props, nil))
	schema, err := structural.NewStructural(&props)
	must(t, err)
	badDefaults, err := defaulting.ValidateDefaults(context.Background(), nil, schema, true, true)
	if err != nil || len(badDefaults)+len(structural.ValidateStructural(nil, schema)) > 0 {
		return nil
	}
	must(t, defaulting.PruneDefaults(schema))
	validator, _, err := validation.NewSchemaValidator(&props)
	must(t, err)
	return &server{schema, validator}
}

func (s *server) store(o object) error {
	pruning.Prune(o, s.schema, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(o, s.schema)
	if err := objectmeta.Coerce(nil, o, s.schema, false, false); err != nil {
		return err
	}
	defaulting.Default(o, s.schema)
	return slices.Concat(
		validation.ValidateCustomResource(nil, o, s.validator),
		objectmeta.Validate(context.Background(), nil, o, s.schema, false),
		listtype.ValidateListSetsAndMaps(nil, s.schema, o),
	).ToAggregate()
}

func TestSameAnswersAsTheAPIServer(t *testing.T) {
	accepted, changed, refused, wrong := 0, 0, 0, 0
	for seed := uint64(0); seed < 4000 && wrong < 10; seed++ {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		spec := d.schema(1 + int(seed%3))
		text := []byte(jsontree.Text(object{"type": "object", "properties": object{"spec": spec}}))
		theirs := newServer(t, text)
		if theirs == nil {
			continue
		}
		tree, err := jsontree.Decode(text)
		must(t, err)
		ours, err := crd.Parse(tree.(object))
		must(t, err)
		for range 15 {
			var sent object
			must(t, kjson.Unmarshal([]byte(jsontree.Text(object{"spec": d.value(spec)})), &sent))
			want, got := jsontree.Clone(sent).(object), jsontree.Clone(sent)
			wantErr := theirs.store(want)
			ours.Store(got)
			switch gotErr := ours.Validate(got); {
			case (wantErr == nil) != (gotErr == nil), wantErr == nil && !jsontree.Equal(want, got):
				wrong++
				t.Errorf("seed %d: %s under %s\nserver: %s, %v\nours:   %s, %v", seed, jsontree.Text(sent), jsontree.Text(spec), jsontree.Text(want), wantErr, jsontree.Text(got), gotErr)
			case wantErr != nil:
				refused++
			case !jsontree.Equal(sent, want):
				changed++
			default:
				accepted++
			}
		}
	}
	if t.Logf("%d objects stored as sent, %d changed, %d refused", accepted, changed, refused); min(accepted, changed, refused) < 2000 {
		t.Error("too few of one outcome to show anything")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
