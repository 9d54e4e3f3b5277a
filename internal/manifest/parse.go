package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// ParseAny is Parse for a reader that needs no columns. It reads JSON as JSON,
// since the YAML parser refuses surrogate pairs and objects that follow each
// other without a separator.
func ParseAny(text []byte) ([]*yaml.Node, error) {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if roots, err := parseJSON(text); err == nil {
			return roots, nil
		}
	}
	return Parse(text)
}

var (
	yamlError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	documentEnd = regexp.MustCompile(`^\.\.\.([ \t]+#.*)?\s*$`)
)

// splitAtEnds turns each ... marker into ---, moving nothing. The parser would
// refuse a document that follows the former without a marker of its own.
func splitAtEnds(text []byte) []byte {
	text = bytes.Clone(text)
	for line := range bytes.Lines(text) {
		if line[0] == '.' && documentEnd.Match(line) {
			copy(line, "---")
		}
	}
	return text
}

// Parse returns the root of each YAML document in text. Call Check before
// following their aliases.
func Parse(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(splitAtEnds(text)))
	for {
		var doc yaml.Node
		err := dec.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			m := yamlError.FindStringSubmatch(err.Error())
			line, _ := strconv.Atoi(m[1])
			return nil, errorAt(line, "%s", m[2])
		}
		roots = append(roots, doc.Content...)
	}
}

// parseJSON reads a stream of JSON values.
func parseJSON(text []byte) ([]*yaml.Node, error) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	open := []*yaml.Node{{}}
	line, offset := 1, int64(0)
	for {
		token, err := dec.Token()
		if errors.Is(err, io.EOF) && len(open) == 1 {
			return open[0].Content, nil
		}
		if err != nil {
			return nil, errorAt(line, "%v", err)
		}
		line += bytes.Count(text[offset:dec.InputOffset()], []byte("\n"))
		offset = dec.InputOffset()

		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch v := token.(type) {
		case string:
			n.Tag, n.Value, n.Style = "!!str", v, yaml.DoubleQuotedStyle
		case json.Number:
			n.Value = v.String()
		case bool:
			n.Value = strconv.FormatBool(v)
		case nil:
			n.Value = "null"
		case json.Delim:
			if v == '}' || v == ']' {
				open = open[:len(open)-1]
				continue
			}
			n.Kind, n.Style = yaml.SequenceNode, yaml.FlowStyle
			if v == '{' {
				n.Kind = yaml.MappingNode
			}
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			if open = append(open, n); len(open) > MaxDepth+1 {
				return nil, errTooDeep(line)
			}
		}
	}
}
