package compat_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/codegen/internal/command/diff"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/compat"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Each case changes the schema of spec.f. It lists each change's rule and path, and what its witness has at spec.f.
func TestChanges(t *testing.T) {
	for _, c := range []struct{ name, old, updated, want string }{
		{"a description",
			`{type: string, description: a}`,
			`{type: string, description: b}`,
			``},
		{"a rule's bound grows",
			`{type: integer, x-kubernetes-validations: [{rule: "self > 0 && self < 1000"}]}`,
			`{type: integer, x-kubernetes-validations: [{rule: "0 <= self && self < 2000"}]}`,
			`widened f`},
		{"a rule's bound on a duration grows",
			`{type: string, maxLength: 9, x-kubernetes-validations: [{rule: "duration(self) <= duration('90m')"}]}`,
			`{type: string, maxLength: 9, x-kubernetes-validations: [{rule: "duration('2h') > duration(self)"}]}`,
			`widened f`},
		{"a rule's bound on a duration shrinks",
			`{type: string, maxLength: 9, x-kubernetes-validations: [{rule: "duration(self) <= duration('2h')"}]}`,
			`{type: string, maxLength: 9, x-kubernetes-validations: [{rule: "duration(self) <= duration('90m')"}]}`,
			`refused f "2h"`},
		{"a rule's bound shrinks",
			`{type: integer, x-kubernetes-validations: [{rule: "self <= 1000"}]}`,
			`{type: integer, x-kubernetes-validations: [{rule: "self < 1000"}]}`,
			`refused f 1000`},
		{"a bound grows inside a loop, and a list of values",
			`{type: array, maxItems: 9, items: {type: string, maxLength: 9}, ` +
				`x-kubernetes-validations: [{rule: "self.all(s, size(s) < 5 || s in ['a-long'])"}]}`,
			`{type: array, maxItems: 9, items: {type: string, maxLength: 9}, ` +
				`x-kubernetes-validations: [{rule: "self.all(s, s.size() < 6 || s in ['b', 'a-long'])"}]}`,
			`widened f`},
		{"a rule follows from a keyword",
			`{type: string, maxLength: 5}`,
			`{type: string, maxLength: 5, x-kubernetes-validations: [{rule: "size(self) < 9"}]}`,
			``},
		{"no object can have the field",
			`{type: object, not: {required: [a]}, properties: {a: {type: string}}}`,
			`{type: object, not: {required: [a]}, properties: {a: {type: integer}}}`,
			`widened f.a`},
		{"an enum grows",
			`{type: string, enum: [a]}`,
			`{type: string, enum: [a, b]}`,
			`widened f`},
		{"an enum shrinks",
			`{type: string, enum: [a, b]}`,
			`{type: string, enum: [a]}`,
			`refused f "b"`},
		{"a pattern takes every value of an enum",
			`{type: string, enum: [ab, ac]}`,
			`{type: string, pattern: ^a, maxLength: 2}`,
			`widened f`},
		{"an enum takes every match of a pattern",
			`{type: string, pattern: '^(a|b)c?$'}`,
			`{type: string, enum: [a, b, ac, bc]}`,
			``},
		{"a pattern widens",
			`{type: string, pattern: '^[0-9]+(s|m)$'}`,
			`{type: string, pattern: '^([0-9]+(ms|s|m|h))+$'}`,
			`widened f`},
		{"a pattern is respelled",
			`{type: string, pattern: '^[0-9]+$'}`,
			`{type: string, pattern: '^\d\d*$'}`,
			``},
		{"a pattern gains an anchor",
			`{type: string, pattern: '^[0-9]+'}`,
			`{type: string, pattern: '^[0-9]+$'}`,
			`refused f "1a"`},
		{"a length that the pattern implies",
			`{type: string, pattern: '^[a-z]{2,5}$'}`,
			`{type: string, pattern: '^[a-z]{2,5}$', minLength: 2, maxLength: 5}`,
			``},
		{"a pattern that the length implies",
			`{type: string, pattern: '^a*$', maxLength: 3}`,
			`{type: string, pattern: '^a{0,3}$'}`,
			``},
		{"a length under a pattern",
			`{type: string, pattern: '^(ab)+$'}`,
			`{type: string, pattern: '^(ab)+$', maxLength: 4}`,
			`refused f "ababab"`},
		{"a format",
			`{type: string}`,
			`{type: string, format: date-time}`,
			`refused f "a"`},
		{"a pattern that is stricter than the format",
			`{type: string, format: date-time}`,
			`{type: string, format: date-time, pattern: T}`,
			`refused f "2001-02-03t04:05:06z"`},
		{"a format that the server ignores",
			`{type: string}`,
			`{type: string, format: colour}`,
			``},
		{"an equal bound on integers",
			`{type: integer, minimum: 0, exclusiveMinimum: true}`,
			`{type: integer, minimum: 1}`,
			``},
		{"the same bound on numbers",
			`{type: number, minimum: 0, exclusiveMinimum: true}`,
			`{type: number, minimum: 1}`,
			`refused f 0.5`},
		{"a divisor",
			`{type: integer, multipleOf: 6}`,
			`{type: integer, multipleOf: 3}`,
			`widened f`},
		{"another factor",
			`{type: integer, multipleOf: 2}`,
			`{type: integer, multipleOf: 4}`,
			`refused f 2`},
		{"integer to number",
			`{type: integer}`,
			`{type: number}`,
			`widened f`},
		{"number to integer",
			`{type: number}`,
			`{type: integer}`,
			`refused f 0.5`},
		{"int32 to int64",
			`{type: integer, format: int32}`,
			`{type: integer, format: int64}`,
			`widened f`},
		{"int64 to int32",
			`{type: integer, format: int64}`,
			`{type: integer, format: int32}`,
			`refused f -2147483649`},
		{"string to int-or-string",
			`{type: string}`,
			`{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}`,
			`widened f`},
		{"int-or-string to integer",
			`{x-kubernetes-int-or-string: true}`,
			`{type: integer}`,
			`refused f "a"`},
		{"no longer nullable",
			`{type: string, nullable: true}`,
			`{type: string}`,
			`pruned f null`},
		{"a null item",
			`{type: array, items: {type: string, nullable: true}}`,
			`{type: array, items: {type: string}}`,
			`refused f[*] [null]`},
		{"a default is added",
			`{type: string}`,
			`{type: string, default: a}`,
			`default-changed f`},
		{"a default is respelled",
			`{type: number, default: 1}`,
			`{type: number, default: 1.0}`,
			``},
		{"a default on what was required",
			`{type: object, required: [a], properties: {a: {type: string}}}`,
			`{type: object, required: [a], properties: {a: {type: string, default: a}}}`,
			``},
		{"required with its default",
			`{type: object, properties: {a: {type: string, default: a}}}`,
			`{type: object, required: [a], properties: {a: {type: string, default: a}}}`,
			``},
		{"a new required field",
			`{type: object}`,
			`{type: object, required: [owner], properties: {owner: {type: string}}}`,
			`widened f.owner; refused f.owner {}`},
		{"required inside a new optional field",
			`{type: object}`,
			`{type: object, properties: {a: {type: object, required: [b], properties: {b: {type: string}}}}}`,
			`widened f.a`},
		{"free-form is closed",
			`{type: object, x-kubernetes-preserve-unknown-fields: true}`,
			`{type: object}`,
			`pruned f[*] {"k1":"a"}`},
		{"a field becomes free-form",
			`{type: object, properties: {a: {type: string}}}`,
			`{type: object, x-kubernetes-preserve-unknown-fields: true}`,
			`widened f.a; widened f[*]; widened f.a`},
		{"a struct becomes a map",
			`{type: object, properties: {a: {type: string}}}`,
			`{type: object, additionalProperties: {type: string}}`,
			`widened f[*]`},
		{"fewer keys",
			`{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, b], items: {type: object, ` +
				`required: [a, b], properties: {a: {type: string}, b: {type: integer}}}}`,
			`{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, ` +
				`required: [a, b], properties: {a: {type: string}, b: {type: integer}}}}`,
			`refused f [{"a":"a","b":1},{"a":"a","b":2}]; merge-changed f`},
		{"an atomic map",
			`{type: object, additionalProperties: {type: string}}`,
			`{type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}`,
			`merge-changed f`},
		{"anyOf becomes oneOf",
			`{type: object, properties: {a: {type: boolean}, b: {type: boolean}}, anyOf: [{required: [a]}, ` +
				`{required: [b]}]}`,
			`{type: object, properties: {a: {type: boolean}, b: {type: boolean}}, oneOf: [{required: [a]}, ` +
				`{required: [b]}]}`,
			`refused f {"a":true,"b":true}`},
		{"oneOf becomes a rule",
			`{type: object, properties: {a: {type: boolean}, b: {type: boolean}}, oneOf: [{required: [a]}, ` +
				`{required: [b]}]}`,
			`{type: object, properties: {a: {type: boolean}, b: {type: boolean}}, ` +
				`x-kubernetes-validations: [{rule: has(self.a) != has(self.b)}]}`,
			`widened f`},
		{"not",
			`{type: string}`,
			`{type: string, not: {enum: [root]}}`,
			`refused f "root"`},
		{"a rule is reformatted",
			`{type: integer, x-kubernetes-validations: [{rule: self>0}]}`,
			`{type: integer, x-kubernetes-validations: [{rule: ( self > 0 ), message: a}]}`,
			``},
		{"a rule on a new field",
			`{type: object, properties: {a: {type: integer}}}`,
			`{type: object, properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: '!has(self.b) || self.a < self.b'}]}`,
			`widened f.b`},
		{"a rule on two old fields",
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}}`,
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: self.a <= self.b}]}`,
			`refused f {"a":2,"b":1}`},
		{"two fields may now be equal",
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: self.a < self.b}]}`,
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: self.b >= self.a}]}`,
			`widened f`},
		{"two fields may no longer be equal",
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: self.a <= self.b}]}`,
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: self.a < self.b}]}`,
			`refused f {"a":1,"b":1}`},
		{"two fields change places",
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: self.a < self.b}]}`,
			`{type: object, required: [a, b], properties: {a: {type: integer}, b: {type: integer}}, ` +
				`x-kubernetes-validations: [{rule: self.b <= self.a}]}`,
			`refused f {"a":0,"b":1}`},
		{"a rule that neither proof nor search decides",
			`{type: integer, x-kubernetes-validations: [{rule: self + 1 < 5}]}`,
			`{type: integer, x-kubernetes-validations: [{rule: self < 10}]}`,
			`unproven f`},
		{"the same rule on another type",
			`{type: string, enum: [60s, 1m], x-kubernetes-validations: [{rule: "string(self) != '60s'"}]}`,
			`{type: string, format: duration, enum: [60s, 1m], x-kubernetes-validations: [{rule: "string(self) != ` +
				`'60s'"}]}`,
			`refused f "1m"`},
		{"a witness obeys its siblings' rules",
			`{type: object, required: [mode], x-kubernetes-validations: [{rule: "!has(self.old) || self.mode == 'z' ` +
				`&& has(self.id)"}], properties: {old: {type: boolean}, mode: {type: string}, id: {type: string, ` +
				`pattern: '^x[0-9]$'}}}`,
			`{type: object, required: [mode], properties: {mode: {type: string}, id: {type: string, ` +
				`pattern: '^x[0-9]$'}}}`,
			`pruned f.old {"id":"x1","mode":"z","old":true}; widened f`},
	} {
		kind := func(text string) *server.Schema {
			var f server.Props
			if err := yaml.UnmarshalStrict([]byte(text), &f); err != nil {
				t.Fatal(c.name, err)
			}
			s, taken := kindWith(t, server.Props{Type: "object", Properties: map[string]server.Props{"f": f}})
			if !taken {
				t.Fatalf("%s: the server refuses %s", c.name, text)
			}
			return s
		}
		changes, err := compat.Schemas(kind(c.old), kind(c.updated), "example.com/v1", "Thing")
		var got []string
		for _, change := range changes {
			line := change.Rule.Name + " " + change.Path[1:].String()
			for _, v := range server.Anything.ValuesAt(change.Witness, server.Path{{Name: "spec"}, {Name: "f"}}) {
				line += " " + server.JSON(v)
			}
			got = append(got, line)
		}
		if strings.Join(got, "; ") != c.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", c.name, strings.Join(got, "; "), err, c.want)
		}
	}
}

func FuzzAllowances(f *testing.F) {
	f.Add("pruned Pool spec[\"a # b\"] # c\r\nresource-changed Pool\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := diff.ParseAllowances("f", []byte(text), finding.Diff)
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error lacks its file: %v", err)
		}
	})
}
