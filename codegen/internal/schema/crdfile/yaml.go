package crdfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

const helm = "this is a Helm template, not YAML; " +
	"render it first, as in: helm template --include-crds CHART > crds.yaml"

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

// batchSize is how much of a list is parsed at once. A parsed document takes some 50 times its text.
const batchSize = 64 << 10

// yaml reads one document, which starts on that line.
func (r *reader) yaml(text []byte, line int) *Error {
	if i := bytes.Index(text, []byte("\n%")); i >= 0 && onlyDirectives.Match(text[i+1:]) {
		text = text[:i+1] // they are for the next document
	} else if onlyDirectives.Match(text) {
		return nil
	}
	var itemFault *Error
	done := 0
	if head, batches := splitList(text); len(batches) > 1 {
		list, fault := r.parse(head, line)
		if kind := member(list.node, "kind"); fault == nil && kind != nil && strings.HasSuffix(kind.Value, "List") {
			if done, itemFault, fault = r.batches(batches, line, kind.Value); itemFault == nil {
				return fault
			}
		}
	}
	// An item may not parse alone because it has an alias of another's anchor.
	doc, fault := r.parse(text, line)
	if fault != nil {
		return cmp.Or(itemFault, fault)
	}
	doc.skip = done
	return r.flatten(doc)
}

var onlyDirectives = regexp.MustCompile(`^((%.*|\s*(#.*)?)\n)*$`)

// batch is the text of some items of a list, and how many lines stand above it.
type batch struct {
	text  []byte
	above int
}

var (
	itemsKey = regexp.MustCompile(`^items:\s*(#.*)?\n`)
	dash     = regexp.MustCompile(`^ *-\s`)
)

// splitList takes the block below a top-level "items:" out of a document, and cuts it before some of its dashes.
func splitList(text []byte) (head []byte, batches []batch) {
	if len(text) < batchSize {
		return nil, nil
	}
	offset, above, start, indent := 0, -1, -1, -1
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		depth := len(line) - len(content)
		switch above++; {
		case start < 0:
			if depth == 0 && itemsKey.Match(line) {
				start = offset + len(line)
			}
		case len(bytes.TrimSpace(content)) == 0 || content[0] == '#' || indent >= 0 && depth > indent:
		case (indent < 0 || depth == indent) && dash.Match(line):
			if indent = depth; len(batches) == 0 || len(batches[len(batches)-1].text) >= batchSize {
				batches = append(batches, batch{text[offset:offset], above})
			}
		default:
			return slices.Concat(text[:start], text[offset:]), batches
		}
		if offset += len(line); len(batches) > 0 {
			last := &batches[len(batches)-1]
			last.text = last.text[:len(last.text)+len(line)]
		}
	}
	return text[:max(start, 0)], batches
}

// batches visits the items of a list and counts them, up to the first batch that does not parse alone.
func (r *reader) batches(all []batch, line int, listKind string) (done int, unparsed, fault *Error) {
	for _, b := range all {
		doc, unparsed := r.parse(b.text, line+b.above)
		if unparsed != nil {
			return done, unparsed, nil
		}
		var items []json.RawMessage
		_ = json.Unmarshal(doc.json, &items) // its text starts with a dash
		if fault := r.items(doc, doc.node, items, listKind); fault != nil {
			return done, nil, fault
		}
		done += len(items)
	}
	return done, nil, nil
}

// parse reads the text of one document, which starts on that line.
func (r *reader) parse(text []byte, line int) (document, *Error) {
	doc, fault := (&guard{measured: map[*yamlnode.Node]measure{}, repeated: &r.repeated}).document(text)
	if fault == nil {
		doc.line += line - 1
		return doc, nil
	}
	fault.Line = line - 1 + max(fault.Line, 1)
	for _, cause := range causes {
		for i, text := range bytes.SplitN(text, []byte("\n"), MaxValues) {
			if cause.line.Match(text) {
				return doc, errorAt(line+i, "%s", cause.message)
			}
		}
	}
	return doc, fault
}

// guard holds a document to the limits before anything follows its aliases.
type guard struct {
	measured map[*yamlnode.Node]measure // of the anchors
	repeated *int
}

type measure struct{ size, depth int }

func (g *guard) document(text []byte) (document, *Error) {
	marks := 0 // each value has one of these before it
	for _, mark := range []string{",", "[", "{", ": ", ":\n", "- ", "-\n", "? ", "?\n"} {
		if len(text) > MaxValues {
			marks += bytes.Count(text, []byte(mark))
		}
	}
	if marks > MaxValues {
		return document{}, errTooMany(1)
	}
	var root, more yamlnode.Node
	dec := yamlnode.NewDecoder(bytes.NewReader(text))
	if err := dec.Decode(&root); errors.Is(err, io.EOF) {
		return document{json: []byte("null")}, nil
	} else if err != nil {
		return document{}, syntaxError(err)
	}
	if err := dec.Decode(&more); !errors.Is(err, io.EOF) {
		return document{}, syntaxError(cmp.Or(err, errors.New("put --- between documents")))
	}
	node := root.Content[0]
	if _, fault := g.measure(node); fault != nil {
		return document{}, fault
	}
	data, plain := appendJSON(make([]byte, 0, len(text)), node)
	if !plain {
		var err error
		if data, err = yaml.YAMLToJSON(text); err != nil {
			return document{}, syntaxError(err)
		}
	}
	return document{json: data, line: node.Line, node: node}, nil
}

var (
	// kubectl reads YAML 1.1, in which these are booleans too.
	oldBooleans = strings.Fields("y n yes no on off")
	sameInJSON  = regexp.MustCompile(`^(true|false|null|0|-?[1-9][0-9]{0,17})$`)
)

// appendJSON spares a second parse by kubectl's YAML library. That library still
// reads each scalar that is in doubt, and all of a document that is not plain.
func appendJSON(out []byte, n *yamlnode.Node) (_ []byte, plain bool) {
	brackets := "[]"
	switch {
	case n.Kind == yamlnode.AliasNode || n.Style&yamlnode.TaggedStyle != 0 || n.Tag == "!!merge":
		return nil, false
	case n.Kind == yamlnode.MappingNode:
		brackets = "{}"
	case n.Kind == yamlnode.SequenceNode:
	case n.Tag == "!!str" &&
		(n.Style != 0 || len(n.Value) > 3 || !slices.Contains(oldBooleans, strings.ToLower(n.Value))):
		text, _ := json.Marshal(n.Value) // every string can be encoded
		return append(out, text...), true
	case sameInJSON.MatchString(n.Value):
		return append(out, n.Value...), true
	default:
		text, err := yaml.YAMLToJSON([]byte(n.Value))
		return append(out, text...), err == nil
	}
	out = append(out, brackets[0])
	for i, child := range n.Content {
		isKey := brackets == "{}" && i%2 == 0
		if i > 0 && (isKey || brackets == "[]") {
			out = append(out, ',')
		}
		start := len(out)
		if out, plain = appendJSON(out, child); !plain || isKey && out[start] != '"' {
			return nil, false
		}
		if isKey {
			out = append(out, ':')
		}
	}
	return append(out, brackets[1]), true
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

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
		if *g.repeated += m.size; *g.repeated > MaxExpansion {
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
				return m, errorAt(child.Line,
					"a map or list stands where a key should; quote text that starts with { or [")
			}
			if first, seen := keys[child.Value]; seen && child.Value != "<<" {
				return m, errorAt(child.Line, "duplicate key %q, %d lines below the first; put --- between documents",
					child.Value, child.Line-first)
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
