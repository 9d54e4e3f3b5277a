package yamledit

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A source finds the text of nodes. The parser tells only where each starts.
type source struct {
	text   string // ends with a line break
	starts map[*yaml.Node]int
	ends   map[*yaml.Node]int // filled on demand
}

const (
	blanks = " \t"
	breaks = "\r\n\u0085\u2028\u2029" // as the parser counts lines
	bom    = "\ufeff"                 // may start any line, where files were joined, and takes no column
	spaces = blanks + breaks + bom
)

func newSource(text string, root *yaml.Node) *source {
	s := &source{text: text, starts: map[*yaml.Node]int{}, ends: map[*yaml.Node]int{}}
	offset, line, column := 0, 1, 1
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		if isOmitted(n) {
			return // its position can lie past the next node
		}
		for offset < len(text) && (line < n.Line || line == n.Line && column < n.Column) {
			if width := s.breakAt(offset); width > 0 {
				offset, line, column = offset+width, line+1, 1
				if strings.HasPrefix(text[offset:], bom) {
					offset += len(bom)
				}
				continue
			}
			_, width := utf8.DecodeRuneInString(text[offset:])
			offset, column = offset+width, column+1
		}
		s.starts[n] = offset
		for _, child := range n.Content {
			visit(child)
		}
	}
	visit(root)
	return s
}

// isOmitted reports whether n is a null that has no text at all.
func isOmitted(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 && n.Anchor == ""
}

// at returns the byte at i, or 0 past the end.
func (s *source) at(i int) byte {
	if i >= len(s.text) {
		return 0
	}
	return s.text[i]
}

// breakAt returns the width of the line break at i, or 0.
func (s *source) breakAt(i int) int {
	if strings.HasPrefix(s.text[i:], "\r\n") {
		return 2
	}
	if r, width := utf8.DecodeRuneInString(s.text[i:]); strings.ContainsRune(breaks, r) {
		return width
	}
	return 0
}

// skip passes over the characters of a set.
func (s *source) skip(i int, set string) int {
	return len(s.text) - len(strings.TrimLeft(s.text[i:], set))
}

// until advances to a character of a set, or to the end.
func (s *source) until(i int, set string) int {
	if n := strings.IndexAny(s.text[i:], set); n >= 0 {
		return i + n
	}
	return len(s.text)
}

// token advances over white space and comments.
func (s *source) token(i int) int {
	for i = s.skip(i, spaces); s.at(i) == '#'; {
		i = s.skip(s.lineEnd(i), spaces)
	}
	return i
}

func (s *source) lineEnd(i int) int { return s.until(i, breaks) }

func (s *source) nextLine(i int) int {
	i = s.lineEnd(i)
	return i + s.breakAt(i)
}

func (s *source) lineStart(i int) int {
	return len(strings.TrimRightFunc(s.text[:i], func(r rune) bool { return !strings.ContainsRune(breaks+bom, r) }))
}

func (s *source) column(i int) int { return i - s.lineStart(i) }

// blanksBefore returns where the blanks that end at i begin.
func (s *source) blanksBefore(i int) int { return len(strings.TrimRight(s.text[:i], blanks)) }

// opensLine reports whether only blanks precede i on its line.
func (s *source) opensLine(i int) bool {
	r, width := utf8.DecodeLastRuneInString(s.text[:s.blanksBefore(i)])
	return width == 0 || strings.ContainsRune(breaks+bom, r)
}

// closesLine reports whether only blanks and a comment follow i on its line.
func (s *source) closesLine(i int) bool {
	i = s.skip(i, blanks)
	return s.at(i) == '#' || s.breakAt(i) > 0
}

const anchorChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// properties returns where the anchor and tag of n end, and where its content starts.
func (s *source) properties(n *yaml.Node) (end, content int) {
	end, content = s.starts[n], s.starts[n]
	// Any further properties of a block map are those of its first key.
	anchor, tag := n.Anchor != "", n.Style&yaml.TaggedStyle != 0 || !isBlockCollection(n) && n.Value != ""
	for {
		switch {
		case anchor && s.at(content) == '&':
			anchor, end = false, s.skip(content+1, anchorChars)
		case tag && s.at(content) == '!':
			tag, end = false, s.until(content, spaces)
		default:
			return end, content
		}
		content = s.token(end)
	}
}

// end returns the offset after the last character of n, which is not omitted.
func (s *source) end(n *yaml.Node) int {
	afterProperties, i := s.properties(n)
	switch {
	case n.Kind == yaml.AliasNode:
		return s.skip(min(i+1, len(s.text)), anchorChars)
	case n.Kind != yaml.ScalarNode:
		all := s.spans(n)
		end := i + 1
		if len(all) > 0 {
			end = all[len(all)-1].next
		}
		if s.bracketed(n) {
			end = s.token(min(end, len(s.text))) + 1
		} else if len(all) > 0 {
			end = all[len(all)-1].end
		}
		return min(end, len(s.text))
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return s.quotedEnd(i)
	case isBlockScalar(n):
		return s.blockScalarEnd(i, n.Value)
	case n.Value == "":
		return afterProperties
	}
	return s.match(i, n.Value)
}

// bracketed is false for block collections and for the map in [a: 1].
func (s *source) bracketed(n *yaml.Node) bool {
	_, i := s.properties(n)
	return isFlow(n) && (n.Kind == yaml.SequenceNode || s.at(i) == '{')
}

func (s *source) quotedEnd(i int) int {
	quote := s.at(i)
	for i++; i < len(s.text); i++ {
		switch c := s.text[i]; {
		case quote == '"' && c == '\\', quote == '\'' && c == quote && s.at(i+1) == quote:
			i++
		case c == quote:
			return i + 1
		}
	}
	return len(s.text)
}

// match passes over an unquoted scalar, whose text differs from its value in
// white space only.
func (s *source) match(i int, value string) int {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(spaces, r) }) {
		i = min(s.skip(i, spaces)+len(word), len(s.text))
	}
	return i
}

func (s *source) blockScalarEnd(header int, value string) int {
	i := s.lineEnd(s.match(s.lineEnd(header), value))
	// Blank lines at the end may belong to the value.
	visible := strings.TrimRight(value, spaces)
	lines := strings.Count(strings.TrimSuffix(value[len(visible):], "\n"), "\n")
	if visible == "" && value != "" {
		lines++
	}
	for ; lines > 0 && s.nextLine(i) < len(s.text); lines-- {
		i = s.lineEnd(s.nextLine(i))
	}
	return i
}

// A span is the text of one entry of a map or one item of a list.
type span struct {
	key, value *yaml.Node // key is nil in a list
	start      int        // of the key, or of the dash
	colon      int        // after the colon or dash; 0 if there is none
	end        int        // after the value
	next       int        // after the comma that follows, else equal to end
}

// spans returns the members of a collection as written, merge keys included.
func (s *source) spans(n *yaml.Node) []span {
	_, i := s.properties(n)
	bracketed := s.bracketed(n)
	if bracketed {
		i++
	}
	var all []span
	for rest := n.Content; len(rest) > 0; rest = rest[1:] {
		sp := span{start: s.token(min(i, len(s.text)))}
		sp.end = min(sp.start+1, len(s.text))
		if n.Kind == yaml.MappingNode {
			if sp.key, rest = rest[0], rest[1:]; !isOmitted(sp.key) {
				sp.end = s.end(sp.key)
			}
			if colon := s.token(sp.end); s.at(colon) == ':' {
				sp.colon, sp.end = colon+1, colon+1
			}
		} else if !isFlow(n) {
			sp.colon = sp.end
		}
		if sp.value = rest[0]; !isOmitted(sp.value) {
			sp.end = s.cachedEnd(sp.value)
		}
		sp.next = sp.end
		if comma := s.token(sp.end); bracketed && s.at(comma) == ',' {
			sp.next = comma + 1
		}
		all, i = append(all, sp), sp.next
	}
	return all
}

func (s *source) cachedEnd(n *yaml.Node) int {
	end, ok := s.ends[n]
	if !ok {
		end = s.end(n)
		s.ends[n] = end
	}
	return end
}
