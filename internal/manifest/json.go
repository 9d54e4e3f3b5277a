package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

func appendJSON(out []byte, n *yaml.Node) ([]byte, error) {
	var err error
	switch n = Deref(n); n.Kind {
	case yaml.MappingNode:
		return appendObject(out, n)
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = appendJSON(out, item); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	}
	text, err := ScalarJSON(n)
	return append(out, text...), err
}

func appendObject(out []byte, n *yaml.Node) ([]byte, error) {
	out = append(out, '{')
	seen := map[string]Entry{}
	for i, e := range Entries(n) {
		if i > 0 {
			out = append(out, ',')
		}
		key, err := ScalarJSON(Deref(e.Key))
		if err != nil {
			return nil, err
		}
		if key[0] != '"' {
			key = Quote(key)
		}
		if first, ok := seen[key]; ok {
			return nil, errorAt(e.Key.Line, "duplicate key: %s and %s on line %d both mean %s; quote them",
				e.Name(), first.Name(), first.Key.Line, key)
		}
		seen[key] = e
		if out, err = appendJSON(append(append(out, key...), ':'), e.Value); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

var (
	integer = regexp.MustCompile(`^-?[1-9][0-9]*$`)
	// oldBools are strings to YAML 1.2, and so to the parser.
	oldBools = map[string]bool{
		"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
		"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
	}
)

// ScalarJSON returns the JSON text of a scalar.
func ScalarJSON(n *yaml.Node) (string, error) {
	tag := n.ShortTag()
	if b, ok := oldBools[n.Value]; ok && (n.Style == 0 || tag == "!!bool") {
		return strconv.FormatBool(b), nil
	}
	switch tag {
	case "!!null":
		return "null", nil
	case "!!int", "!!float", "!!bool", "!!binary":
		if (tag == "!!int" || tag == "!!float") && integer.MatchString(n.Value) {
			return n.Value, nil
		}
		var v any
		if err := n.Decode(&v); err != nil {
			return "", errorAt(n.Line, "the value is not a valid %s", tag)
		}
		text, err := json.Marshal(v)
		if err != nil {
			return "", errorAt(n.Line, "JSON has no %s; quote it if it is text", n.Value)
		}
		return string(text), nil
	}
	return Quote(n.Value), nil
}

// Quote returns s as a JSON string, with <, > and & left as they are.
func Quote(s string) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return string(buf.Bytes()[:buf.Len()-1])
}

// JSON returns the JSON of a root from [Parse], as [Read] gives it. It expands the root's merge keys.
func JSON(root *yaml.Node) ([]byte, error) {
	applyMergeKeys(root)
	return appendJSON(nil, root)
}
