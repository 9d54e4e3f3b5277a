package yamledit

import (
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

// A style writes new values the way a document is written. It expands aliases
// and leaves out anchors, whose names could clash.
type style struct {
	eol          string
	step         int  // how far a map is indented under its key
	dash         int  // how far a list is
	blockScalars bool // whether | may be used
	json         bool
}

// learn takes the indentation from the first nested map and list.
func (st *style) learn(s *source, root *yaml.Node) {
	st.step, st.dash = -1, -1
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for i, child := range n.Content {
			if !isBlockCollection(child) {
				continue
			}
			width := &st.step
			if child.Kind == yaml.SequenceNode {
				width = &st.dash
			}
			if n.Kind == yaml.MappingNode && i%2 == 1 && *width < 0 {
				_, outer := s.properties(n)
				_, inner := s.properties(child)
				*width = s.column(inner) - s.column(outer)
			}
			visit(child)
		}
	}
	visit(root)
	if st.step < 1 {
		st.step = max(2, st.dash)
	}
	if st.dash < 0 {
		st.dash = st.step
	}
}

// lines writes members of a block collection, each on whole lines.
func (st style) lines(entries []manifest.Entry, indent int) string {
	var b strings.Builder
	for _, e := range entries {
		lead := "-"
		if e.Key != nil {
			lead = st.key(e.Key, false) + ":"
		}
		head, body := st.block(e.Value, indent, e.Key == nil)
		b.WriteString(strings.Repeat(" ", indent) + join(lead, head) + st.eol)
		b.WriteString(body)
	}
	return b.String()
}

// block writes a value whose key or dash is at the indent: head goes on that
// line, and body is the whole lines that follow.
func (st style) block(n *yaml.Node, indent int, item bool) (head, body string) {
	n = manifest.Deref(n)
	inner := indent + st.step
	if item {
		inner = indent + len("- ")
	} else if n.Kind == yaml.SequenceNode {
		inner = indent + st.dash
	}
	if st.blockScalars && isBlockScalar(n) && fitsLiteral(n.Value) {
		return st.literal(n, inner)
	}
	entries := members(n)
	if isFlow(n) || len(entries) == 0 {
		return st.inline(n, false), ""
	}
	head, body = tagOf(n), st.lines(entries, inner)
	if item && head == "" {
		head, body, _ = strings.Cut(body[inner:], st.eol)
	}
	return head, body
}

func fitsLiteral(s string) bool {
	return s != "" && !strings.ContainsAny(s[:1], " \t\n") && !strings.HasSuffix(s, "\n\n") &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && needsEscape(r) })
}

func needsEscape(r rune) bool { return r != '\t' && !unicode.IsGraphic(r) }

func (st style) literal(n *yaml.Node, indent int) (head, body string) {
	text, endsLine := strings.CutSuffix(n.Value, "\n")
	head = "|"
	if n.Style&yaml.FoldedStyle != 0 && !strings.Contains(text, "\n") {
		head = ">"
	}
	if !endsLine {
		head += "-"
	}
	var b strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			b.WriteString(strings.Repeat(" ", indent) + line)
		}
		b.WriteString(st.eol)
	}
	return join(tagOf(n), head), b.String()
}

// inline writes a value on one line.
func (st style) inline(n *yaml.Node, inFlow bool) string {
	switch n = manifest.Deref(n); n.Kind {
	case yaml.MappingNode:
		return join(tagOf(n), "{"+strings.Join(st.flow(members(n)), ", ")+"}")
	case yaml.SequenceNode:
		return join(tagOf(n), "["+strings.Join(st.flow(members(n)), ", ")+"]")
	}
	return join(tagOf(n), st.scalar(n, inFlow))
}

// flow writes each member of a flow collection.
func (st style) flow(entries []manifest.Entry) []string {
	texts := make([]string, len(entries))
	for i, e := range entries {
		if texts[i] = st.inline(e.Value, true); e.Key != nil {
			texts[i] = st.key(e.Key, true) + ": " + texts[i]
		}
	}
	return texts
}

func (st style) key(n *yaml.Node, inFlow bool) string {
	if name := manifest.Deref(n).Value; name == "" || strings.HasPrefix(name, "---") || strings.HasPrefix(name, "...") {
		return strconv.Quote(name)
	}
	return st.inline(n, inFlow)
}

func (st style) scalar(n *yaml.Node, inFlow bool) string {
	printable := !strings.ContainsFunc(n.Value, needsEscape)
	switch quoting := n.Style &^ yaml.TaggedStyle; {
	case n.Value == "" && manifest.IsNull(n):
		return "null"
	case quoting == yaml.SingleQuotedStyle && printable:
		return "'" + strings.ReplaceAll(n.Value, "'", "''") + "'"
	case quoting == 0 && printable && n.Value != "":
		// These mean nothing in a block, but end a plain scalar in brackets.
		if !inFlow || n.ShortTag() == "!!timestamp" || !strings.ContainsAny(n.Value, ",[]{}?:") {
			return n.Value
		}
	}
	if st.json {
		return manifest.Quote(n.Value)
	}
	return strconv.Quote(n.Value) // every escape of Go is one of YAML
}

func tagOf(n *yaml.Node) string {
	switch {
	case n.Style&yaml.TaggedStyle == 0:
		return ""
	case strings.HasPrefix(n.Tag, "!"):
		return n.Tag
	}
	return "!<" + n.Tag + ">"
}

// join puts a space between two texts unless one is empty.
func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}
