package wire

import (
	"encoding/json"
	"fmt"
	"reflect"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// member ties a JSON name to a field of a struct that has its own encoding.
type member struct {
	name  string
	field any   // its address
	null  *bool // nil unless the schema allows null
}

// noRest stands for the unnamed members of an object that keeps none.
type noRest map[string]struct{}

func marshalObject[M ~map[string]V, V any](members []member, rest M) ([]byte, error) {
	object := make(map[string]any, len(members)+len(rest))
	for name, value := range rest {
		object[name] = value
	}
	for _, m := range members {
		if _, ok := rest[m.name]; ok {
			return nil, fmt.Errorf("%q is in AdditionalProperties, but has a field of its own", m.name)
		}
		if !reflect.ValueOf(m.field).Elem().IsZero() {
			object[m.name] = m.field
		} else if m.null != nil && *m.null {
			object[m.name] = nil
		}
	}
	return json.Marshal(object)
}

func unmarshalObject[M ~map[string]V, V any](data []byte, members []member, rest *M) error {
	var object map[string]json.RawMessage
	if err := kjson.Unmarshal(data, &object); err != nil {
		return err
	}
	for _, m := range members {
		text, declared := object[m.name]
		if !declared {
			continue
		}
		if err := kjson.Unmarshal(text, m.field); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		if m.null != nil {
			*m.null = string(text) == "null"
		}
		delete(object, m.name)
	}
	if rest == nil {
		return nil
	}
	for name, text := range object {
		var value V
		if err := kjson.Unmarshal(text, &value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if *rest == nil {
			*rest = M{}
		}
		(*rest)[name] = value
	}
	return nil
}
