package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/model"
)

// maxDefault is the largest default in bytes, with those below it filled in.
// They multiply where each level's default is a list.
const maxDefault = 1 << 20

// completed is a default as the server stores it: with the defaults below it filled in.
type completed struct {
	data any
	text string
}

func (c *completed) String() string {
	if c == nil {
		return ""
	}
	return c.text
}

func (t *goType) setDefault(raw []byte, at place) error {
	data, err := model.DecodeJSON(raw)
	if err != nil || data == nil {
		return nil // the server takes null for no default
	}
	c := completion{room: maxDefault - len(raw)}
	if data, err = c.value(data, t); err != nil {
		return at.errorf("in the default, %v", err)
	}
	t.fallback, t.hasDefaults = &completed{data, graphicJSON(model.JSON(data))}, true
	return nil
}

// completion checks a default against its type and fills it in.
type completion struct{ room int }

func (c *completion) take(t *goType) (any, error) {
	if c.room -= len(t.fallback.text); c.room < 0 {
		return nil, fmt.Errorf("the defaults below add up to more than the limit of %d MiB", maxDefault>>20)
	}
	return t.fallback.data, nil
}

func (c *completion) value(data any, t *goType) (_ any, err error) {
	if data == nil && !t.nullable && t.fallback != nil {
		return c.take(t)
	}
	if t.isJSON() || data == nil && t.nullable {
		return data, nil
	}
	scalar := ""
	if t.form == builtIn || t.form == helper {
		scalar = t.name
	}
	switch v := data.(type) {
	case bool:
		if scalar == "bool" {
			return v, nil
		}
	case string:
		if scalar == "string" || scalar == "IntOrString" || t.form == enum {
			return v, nil
		}
	case json.Number:
		if scalar == "Number" {
			return v, nil
		}
		if whole, ok := integer(v); ok && (scalar == "int64" || scalar == "IntOrString") {
			return whole, nil
		}
	case []any:
		for i := 0; i < len(v) && t.form == list && err == nil; i++ {
			v[i], err = c.value(v[i], t.elem)
		}
		if t.form == list {
			return v, err
		}
	case map[string]any:
		if t.form == object || t.form == dictionary {
			return v, c.members(v, t)
		}
	}
	return nil, fmt.Errorf("%.60s does not have the type that the schema gives; the API server would refuse this CRD", graphicJSON(model.JSON(data)))
}

// integer reads a number as the server does, for which 1.0 and 1e3 are integers.
func integer(n json.Number) (json.Number, bool) {
	i, err := n.Int64()
	if f, _ := n.Float64(); err != nil && f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		i, err = int64(f), nil
	}
	return json.Number(strconv.FormatInt(i, 10)), err == nil
}

func (c *completion) members(members map[string]any, t *goType) (err error) {
	others, fields := t.elem, map[string]*goType{}
	if t.rest != nil {
		others = t.rest.elem
	}
	for _, f := range t.fields {
		fields[f.json] = f.goType
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member, known := fields[name]
		if !known {
			member = others
		}
		switch {
		case t.resource && name == "metadata":
			members[name], err = coerceMetadata(members[name])
		case member == nil, members[name] == nil && !member.nullable && member.fallback == nil && (known || !member.isJSON()):
			delete(members, name) // as pruning does
		default:
			members[name], err = c.value(members[name], member)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", oneLine(name), err)
		}
	}
	for _, f := range t.fields {
		if _, declared := members[f.json]; !declared && f.fallback != nil && err == nil {
			members[f.json], err = c.take(f.goType)
		}
	}
	return err
}

// coerceMetadata keeps what ObjectMeta holds, as the server does in an embedded resource.
func coerceMetadata(data any) (any, error) {
	var meta metav1.ObjectMeta
	if err := json.Unmarshal([]byte(model.JSON(data)), &meta); err != nil {
		return nil, err
	}
	return model.DecodeJSON([]byte(model.JSON(meta)))
}
