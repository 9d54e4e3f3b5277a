package example

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/internal/crd"
)

func parse(text string) (*crd.Schema, error) {
	var tree map[string]any
	if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
		return nil, err
	}
	return crd.Parse(tree)
}

func TestOrdinary(t *testing.T) {
	schemas := []string{
		`pattern: '^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE])?$'`,
		`pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$', minLength: 40, maxLength: 42`,
		`pattern: '^[A-Z]+$', minLength: 2000`, `pattern: '^sha256:[a-f0-9]{64}$'`, `pattern: '^https?://', minLength: 30`,
		`pattern: '(?i)^(abort|warn)$'`, `pattern: '^\p{Han}+$'`, `pattern: '^((([A-Z]+)+)+)+$'`, "format: byte, minLength: 12",
		"type: integer, minimum: 100, multipleOf: 7", "type: integer, maximum: -5", "type: integer, minimum: 4, exclusiveMinimum: true",
		"type: number, minimum: 0.1, maximum: 0.2", "oneOf: [{enum: [x]}, {format: ipv6}]",
	}
	for format := range formats {
		schemas = append(schemas, "format: "+format)
	}
	for _, text := range schemas {
		s, err := parse("{" + text + "}")
		if err != nil {
			t.Fatal(err)
		}
		values := Ordinary(s, "string", 2)
		if len(values) == 0 || len(values) == 1 && s.Format == "" {
			t.Errorf("{%s}: got only %v", text, values)
		}
		for _, v := range append(values, Edges(s, "string")...) {
			if err := s.Validate(v); err != nil {
				t.Errorf("{%s}: %v", text, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"pattern": "^a+(b|c)?$", "minLength": 3}`)
	f.Add(`{"type": "number", "minimum": 0.5, "multipleOf": 2, "oneOf": [{"enum": [1]}, {"maximum": 9}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(text)
		if err != nil {
			return
		}
		for _, value := range append(Ordinary(s, "string", 2), Edges(s, "string")...) {
			if !s.Allows(value) {
				t.Errorf("made %v, which is not valid", value)
			}
		}
	})
}
