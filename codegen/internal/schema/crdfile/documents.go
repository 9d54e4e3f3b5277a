package crdfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// document is one top-level value of a file, or one item of a list.
type document struct {
	json     []byte
	line     int
	node     *yamlnode.Node // nil for JSON
	listKind string         // of the list that it is an item of
	skip     int            // the items that have been visited, if it is a list
}

// asUTF8 takes UTF-8, or what a BOM announces.
func asUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.UTF8Validator))
}

// Lines returns the lines of a text file's content, with an empty one after a
// final line break. Every error is an *Error.
func Lines(name string, data []byte) ([]string, error) {
	if len(data) > MaxSize {
		return nil, errLargeFile(name)
	}
	var text strings.Builder
	lines := scanLines(bytes.NewReader(data))
	for lines.Scan() {
		text.Write(lines.Bytes())
	}
	if lines.Err() != nil {
		return nil, &Error{File: name, Line: 1 + strings.Count(text.String(), "\n"), Message: notUTF8}
	}
	return strings.Split(text.String(), "\n"), nil
}

// scanLines yields lines that end in "\n" whatever ended them, and long lines in pieces.
// It drops the BOM that starts the second of two joined files.
func scanLines(r io.Reader) *bufio.Scanner {
	const piece = 16 << 10
	lines, startsLine := bufio.NewScanner(asUTF8(r)), true
	lines.Split(func(data []byte, atEOF bool) (n int, line []byte, _ error) {
		switch i := bytes.IndexAny(data, "\r\n"); {
		case len(data) == 0, !atEOF && len(data) < piece && (i < 0 || i == len(data)-1 && data[i] == '\r'):
			return 0, nil, nil
		case i < 0:
			n, line = len(data), data
		case !atEOF && i == len(data)-1 && data[i] == '\r':
			n, line = i, data[:i]
		default:
			if n, line = i+1, data[:i+1]; bytes.HasPrefix(data[i:], []byte("\r\n")) {
				n++
			}
			line[i] = '\n'
		}
		if startsLine {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		startsLine = bytes.HasSuffix(line, []byte("\n"))
		return n, line, nil
	})
	return lines
}

var separator = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

// sections splits a stream at its separators, as kubectl does. Read gives the
// current section, with blanks in the place of its separator.
type sections struct {
	lines   *bufio.Scanner
	unread  []byte
	line    int // the number of the line that unread belongs to
	midLine bool
	ended   bool // unread starts the next section
}

func (s *sections) Read(p []byte) (int, error) {
	for len(s.unread) == 0 && !s.ended {
		if !s.lines.Scan() {
			return 0, cmp.Or(s.lines.Err(), io.EOF)
		}
		if s.unread = s.lines.Bytes(); !s.midLine {
			s.line++
			s.ended = bytes.IndexAny(s.unread[:min(1, len(s.unread))], "-.") == 0 && separator.Match(s.unread)
		}
		s.midLine = !bytes.HasSuffix(s.unread, []byte("\n"))
	}
	if s.ended {
		return 0, io.EOF
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// next moves on from a section that has been read to its end.
func (s *sections) next() bool {
	more := s.ended
	if s.ended = false; more {
		copy(s.unread, "   ")
	}
	return more
}

// reader holds one file to the limits, and hands on its documents and the items of its lists.
type reader struct {
	visit    func(document) *Error
	sawList  bool
	repeated int // by aliases
}

// read holds one section in memory at a time. A section beyond MaxSize must be JSON, and streams through.
func (r *reader) read(name string, stream io.Reader) error {
	s := &sections{lines: scanLines(stream)}
	var text bytes.Buffer
	for more := true; more; more = s.next() {
		first := max(s.line, 1)
		text.Reset()
		var fault *Error
		switch _, err := text.ReadFrom(io.LimitReader(s, MaxSize+1)); {
		case err != nil:
		case text.Len() <= MaxSize:
			fault = r.section(text.Bytes(), first)
		case startsObject(text.Bytes()):
			fault = streamJSON(io.MultiReader(&text, s), first, r.flatten)
		default:
			fault = errorAt(first,
				"the YAML document is larger than the limit of %d MiB; kubectl's -o json has no limit",
				MaxSize>>20)
		}
		if err := s.lines.Err(); errors.Is(err, encoding.ErrInvalidUTF8) {
			if fault = errorAt(s.line, notUTF8); !s.midLine {
				fault.Line++
			}
		} else if err != nil {
			return err
		}
		if fault != nil {
			fault.File = name
			return fault
		}
	}
	return nil
}

func startsObject(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

// section reads JSON objects, which need no separators, or else one YAML document, which may start with a brace too.
func (r *reader) section(text []byte, line int) *Error {
	if !startsObject(text) {
		return r.yaml(text, line)
	}
	const proof = 1000 // after so many objects it is no YAML, and they need not be held back
	var held []document
	seen := 0
	flush := func() (fault *Error) {
		for ; len(held) > 0 && fault == nil; held = held[1:] {
			fault = r.flatten(held[0])
		}
		return fault
	}
	fault := streamJSON(bytes.NewReader(text), line, func(doc document) *Error {
		if held, seen = append(held, doc), seen+1; seen < proof {
			return nil
		}
		return flush()
	})
	if fault == nil || seen >= proof || seen > 0 && !bytes.Contains(text, []byte("#")) {
		return cmp.Or(fault, flush())
	}
	if asYAML := r.yaml(text, line); asYAML == nil || seen == 0 {
		return asYAML
	}
	return fault
}

// flatten visits a document or, if it is a list, its items.
func (r *reader) flatten(doc document) *Error {
	depth, values := measureJSON(doc.json)
	switch {
	case depth > MaxDepth:
		return errTooDeep(doc.line)
	case values > MaxValues:
		return errTooMany(doc.line)
	}
	var list struct {
		Kind  string            `json:"kind"`
		Items []json.RawMessage `json:"items"`
	}
	mayHaveItems := doc.node == nil || member(doc.node, "items") != nil || member(doc.node, "<<") != nil
	if mayHaveItems && bytes.Contains(doc.json, []byte(`List"`)) {
		_ = json.Unmarshal(doc.json, &list) // what does not fit is no list
	}
	if !strings.HasSuffix(list.Kind, "List") || list.Items == nil && list.Kind != "List" {
		return r.visit(doc)
	}
	return r.items(doc, member(doc.node, "items"), list.Items, list.Kind)
}

// items visits those of a list in doc. Their node may be nil.
func (r *reader) items(doc document, node *yamlnode.Node, items []json.RawMessage, listKind string) *Error {
	r.sawList = true
	for i := doc.skip; i < len(items); i++ {
		inner := document{json: items[i], line: doc.line, node: item(node, i), listKind: listKind}
		if inner.node != nil {
			inner.line += inner.node.Line - doc.node.Line
		}
		if fault := r.flatten(inner); fault != nil {
			return fault
		}
	}
	return nil
}
