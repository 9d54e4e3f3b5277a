package crdfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"
)

const helm = "this is a Helm template, not YAML; render it first, as in: helm template --include-crds CHART > crds.yaml"

// document is one top-level value of a file, or one item of a List.
type document struct {
	json  []byte
	line  int
	node  *yamlnode.Node // nil for JSON
	isCRD bool           // an item of a typed list, which need not name its kind
}

const notUTF8 = "the text is not UTF-8; save the file as UTF-8"

// asUTF8 takes UTF-8, or what a BOM announces.
func asUTF8() transform.Transformer { return unicode.BOMOverride(encoding.UTF8Validator) }

func textOf(data []byte) ([]byte, *Error) {
	if len(data) > MaxSize {
		return nil, errorAt(0, "the file is larger than the limit of %d MiB", MaxSize>>20)
	}
	text, _, err := transform.Bytes(asUTF8(), data)
	if err != nil {
		return nil, errorAt(1+bytes.Count(text, []byte("\n")), notUTF8)
	}
	return text, nil
}

// Lines returns the lines of a text file's content. Every error is an *Error.
func Lines(name string, data []byte) ([]string, error) {
	text, fault := textOf(data)
	if fault != nil {
		fault.File = name
		return nil, fault
	}
	return strings.Split(lineBreaks.Replace(string(text)), "\n"), nil
}

func documents(data []byte) ([]document, *Error) {
	text, fault := textOf(data)
	if fault != nil {
		return nil, fault
	}
	if docs, fault, isJSON := jsonDocuments(text); isJSON {
		return docs, fault
	}
	lines := slices.Collect(bytes.Lines([]byte(lineBreaks.Replace(string(text)))))
	docs, fault := yamlDocuments(lines)
	if fault == nil {
		return docs, nil
	}
	for _, cause := range causes {
		if i := slices.IndexFunc(lines, cause.line.Match); i >= 0 {
			return nil, errorAt(i+1, "%s", cause.message)
		}
	}
	return nil, fault
}

// causes explain a file that does not parse better than the parser does.
var causes = []struct {
	line    *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^\s*(- )?([\w./"-]+:\s+)?\{\{`), helm},
	{regexp.MustCompile(`^\s*([\w-]+:)?\x{a0}`), "this line has a no-break space where YAML needs a plain one"},
	{regexp.MustCompile("^```"), "this is a Markdown fence; remove it"},
	{regexp.MustCompile(`^\s{0,2}//`), "neither JSON nor YAML has // comments; remove this line"},
}

var (
	// lineBreaks takes in the BOM that starts the second of two joined files.
	lineBreaks = strings.NewReplacer("\r\n\ufeff", "\n", "\r\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")
	separator  = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	yamlError  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
)

// jsonDocuments reads a stream of JSON objects, which need no separators.
func jsonDocuments(text []byte) (docs []document, fault *Error, isJSON bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, nil, false
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	line, offset := 1, 0
	for {
		var raw json.RawMessage
		if err := dec.Decode(&raw); err != nil {
			return docs, nil, errors.Is(err, io.EOF)
		}
		start := int(dec.InputOffset()) - len(raw)
		line, offset = line+bytes.Count(text[offset:start], []byte("\n")), start
		if tooDeep(raw) {
			return nil, errTooDeep(line), true
		}
		docs = append(docs, document{json: raw, line: line})
	}
}

func tooDeep(raw []byte) bool {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	for depth := 0; depth <= MaxDepth; {
		switch token, err := dec.Token(); {
		case err != nil:
			return false
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
	return true
}

func errTooDeep(line int) *Error {
	return errorAt(line, "maps and lists are nested deeper than the limit of %d", MaxDepth)
}

// yamlDocuments splits the lines as kubectl does, but keeps count of them.
func yamlDocuments(lines [][]byte) ([]document, *Error) {
	var docs []document
	guard := guard{measured: map[*yamlnode.Node]measure{}}
	for start, end := 0, 0; start < len(lines); start = end {
		for end = start + 1; end < len(lines) && !separator.Match(lines[end]); {
			end++
		}
		text := bytes.Join(lines[start:end], nil)
		if separator.Match(text) {
			copy(text, "---")
		}
		if i := bytes.Index(append([]byte("\n"), text...), []byte("\n%")); i >= 0 && end < len(lines) {
			text = text[:i] // directives for the next document
		}
		doc, fault := guard.document(text)
		if fault != nil {
			fault.Line = start + max(fault.Line, 1)
			return nil, fault
		}
		doc.line += start
		docs = append(docs, doc)
	}
	return docs, nil
}

// guard holds a file to the limits before anything follows its aliases.
type guard struct {
	measured map[*yamlnode.Node]measure // of the anchors
	repeated int
}

type measure struct{ size, depth int }

func (g *guard) document(text []byte) (document, *Error) {
	var root yamlnode.Node
	if err := yamlnode.Unmarshal(text, &root); err != nil {
		return document{}, syntaxError(err)
	}
	if len(root.Content) == 0 {
		return document{}, nil
	}
	clear(g.measured)
	if _, fault := g.measure(root.Content[0]); fault != nil {
		return document{}, fault
	}
	// This is kubectl's reading of YAML, in which "on" is true.
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return document{}, syntaxError(err)
	}
	return document{json: data, line: root.Content[0].Line, node: root.Content[0]}, nil
}

func syntaxError(err error) *Error {
	m := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	if m[2] == "found character that cannot start any token" {
		m[2] += "; indent with spaces, not tabs, and quote text that starts with `, @ or %"
	}
	return errorAt(line, "%s", m[2])
}

func (g *guard) measure(n *yamlnode.Node) (measure, *Error) {
	if n.Kind == yamlnode.AliasNode {
		m, complete := g.measured[n.Alias]
		if !complete {
			return m, errorAt(n.Line, "the alias *%s stands inside its own anchor", n.Value)
		}
		if g.repeated += m.size; g.repeated > MaxExpansion {
			return m, errorAt(n.Line, "aliases repeat more than the limit of %d MiB", MaxExpansion>>20)
		}
		return m, nil
	}
	const perValue = 8
	m := measure{size: len(n.Value) + perValue}
	keys := map[string]int{}
	for i, child := range n.Content {
		if n.Kind == yamlnode.MappingNode && i%2 == 0 {
			if child.Kind == yamlnode.MappingNode || child.Kind == yamlnode.SequenceNode {
				return m, errorAt(child.Line, "a map or list stands where a key should; quote text that starts with { or [")
			}
			if first, seen := keys[child.Value]; seen && child.Value != "<<" {
				return m, errorAt(child.Line, "duplicate key %q, %d lines below the first; put --- between documents", child.Value, child.Line-first)
			}
			keys[child.Value] = child.Line
		}
		inner, fault := g.measure(child)
		if fault != nil {
			return m, fault
		}
		m = measure{m.size + inner.size, max(m.depth, inner.depth+1)}
	}
	if m.depth > MaxDepth {
		return m, errTooDeep(n.Line)
	}
	if n.Anchor != "" {
		g.measured[n] = m
	}
	return m, nil
}
