package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	newline         = []byte("\n")
	yamlError       = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor   = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	documentEnd     = regexp.MustCompile(`^\.\.\.([ \t]+#.*)?\s*$`)
	jsonString      = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	jsonKeyOrString = regexp.MustCompile(jsonString.String() + `(\s*:)?`)
)

// forParser respells what is valid YAML but unknown to the parser. Every node
// keeps its line and column, if a byte order mark counts as no column.
func forParser(text []byte) []byte {
	if bytes.Contains(text, []byte(`\`)) && json.Valid(text) {
		return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
			if plain, width := requote(quoted), utf8.RuneCount(quoted); utf8.RuneCountInString(plain) <= width {
				return fmt.Appendf(nil, "%-*s", width, plain)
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
		message += "; save the file as UTF-8 text"
		offset = bytes.IndexFunc(text,
			func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n\u0085", r) })
	} else if strings.HasSuffix(message, "cannot start any token") {
		message += "; indent with spaces, not tabs, and quote text that starts with `, @ or %"
	}
	if hint := falseSpaceIn(text); hint != "" {
		message += "; note that " + hint
	}
	if line == 0 && offset >= 0 {
		line = 1 + bytes.Count(text[:offset], newline)
	}
	return errorAt(line, "%s", message)
}

// Parse returns the root of each YAML document in text. They are within the
// limits, and safe to walk with their aliases followed.
func Parse(text []byte) ([]*yaml.Node, error) {
	signs := 0
	for _, sign := range []string{"\n", ":", ",", "[", "{", "- ", "? "} {
		signs += bytes.Count(text, []byte(sign))
	}
	if signs > MaxValues {
		return nil, errorAt(0, "the file may hold more than the limit of %d values, "+
			"to judge by its lines, colons, commas and brackets", MaxValues)
	}
	var roots []*yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(forParser(text)))
	for {
		var doc yaml.Node
		err := dec.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return roots, check(roots)
		}
		if err != nil {
			return nil, syntaxError(text, err)
		}
		roots = append(roots, doc.Content...)
	}
}

// JSONAsYAML respells the JSON objects at the start of text as YAML documents,
// for a reader that needs lines and no columns. To the YAML parser, objects that
// follow each other are an error, and so are some of JSON's strings.
func JSONAsYAML(text []byte) []byte {
	var out []byte
	for dec := json.NewDecoder(bytes.NewReader(text)); ; {
		done := dec.InputOffset()
		var object json.RawMessage
		if dec.Decode(&object) != nil || object[0] != '{' {
			return append(out, text[done:]...)
		}
		breaks := bytes.Count(text[done:dec.InputOffset()], newline) - bytes.Count(object, newline)
		if done > 0 {
			breaks = max(breaks, 1)
		}
		out = append(append(out, bytes.Repeat(newline, breaks)...), "--- "...)
		out = append(out, jsonKeyOrString.ReplaceAllFunc(object, func(match []byte) []byte {
			if end := bytes.LastIndexByte(match, '"') + 1; end < len(match) {
				return fmt.Appendf(nil, "? %s%s", requote(match[:end]), match[end:]) // a key of any length
			}
			return []byte(requote(match))
		})...)
	}
}

// requote spells a valid JSON string without surrogate pairs or raw control characters.
func requote(quoted []byte) string {
	var s string
	_ = json.Unmarshal(quoted, &s) // it is valid
	return strconv.Quote(s)
}
