package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// ParseAny is Parse for a reader that needs no columns. It reads JSON as JSON,
// since the YAML parser refuses objects that follow each other without a
// separator.
func ParseAny(text []byte) ([]*yaml.Node, error) {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if roots, err := parseJSON(text); err == nil {
			return roots, nil
		}
	}
	return Parse(text)
}

var (
	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	documentEnd   = regexp.MustCompile(`^\.\.\.([ \t]+#.*)?\s*$`)
	jsonString    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// forParser respells what is valid YAML but unknown to the parser. Every node
// keeps its line and column, if a byte order mark counts as no column.
func forParser(text []byte) []byte {
	if bytes.Contains(text, []byte(`\`)) && json.Valid(text) {
		return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
			var s string
			_ = json.Unmarshal(quoted, &s) // it is valid
			width := utf8.RuneCount(quoted)
			if plain := strconv.Quote(s); utf8.RuneCountInString(plain) <= width { // no surrogates, no \/
				return append([]byte(plain), bytes.Repeat([]byte(" "), width-utf8.RuneCountInString(plain))...)
			}
			return quoted
		})
	}
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n")) // files joined with cat
	for line := range bytes.Lines(text) {
		switch {
		case line[0] == '.' && documentEnd.Match(line):
			copy(line, "---") // or the next document would need one
		case bytes.HasPrefix(line, []byte("%YAML 1.2")):
			copy(line, "%YAML 1.1")
		}
	}
	return text
}

// syntaxError adds the line or the cause where the parser leaves it out.
func syntaxError(text []byte, err error) error {
	m := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	message := m[2]
	offset := 0
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		offset = bytes.Index(text, []byte("*"+anchor[1]))
	} else if strings.HasPrefix(message, "control characters") {
		offset = bytes.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n\u0085", r) })
	} else if strings.HasSuffix(message, "cannot start any token") {
		message += "; indent with spaces, not tabs, and quote text that starts with `, @ or %"
	}
	if line == 0 && offset >= 0 {
		line = 1 + bytes.Count(text[:offset], []byte("\n"))
	}
	return errorAt(line, "%s", message)
}

// Parse returns the root of each YAML document in text. Call Check before
// following their aliases.
func Parse(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(forParser(text)))
	for {
		var doc yaml.Node
		err := dec.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, syntaxError(text, err)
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
