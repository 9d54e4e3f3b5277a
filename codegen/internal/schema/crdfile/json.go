package crdfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonStream reads objects one at a time, and so the items of those that are lists.
type jsonStream struct {
	*json.Decoder
	visit func(document) *Error

	text    io.Reader
	read    int64   // bytes of text
	emitted int64   // how many of them had been read at the last visit
	line    int     // at the last offset that lineAt was asked for
	breaks  []int64 // the offsets of the line breaks after that
}

// streamJSON visits a sequence of objects that starts on that line. kubectl prints a list's kind after its items,
// so an item is known by its own kind. What remains of the list is visited last.
func streamJSON(text io.Reader, line int, visit func(document) *Error) *Error {
	s := &jsonStream{text: text, line: line, visit: visit}
	s.Decoder = json.NewDecoder(s)
	for {
		first, err := s.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || first != json.Delim('{') {
			err = cmp.Or(err, errors.New("an object must start here"))
		} else {
			err = s.object()
		}
		if fault, ok := errors.AsType[*Error](err); ok {
			return fault
		} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errorAt(s.lineAt(s.read-1), "the JSON is cut off")
		} else if err != nil {
			unused, _ := io.ReadAll(s.Buffered())
			return errorAt(s.lineAt(s.read-int64(len(bytes.TrimLeft(unused, " \t\n,")))), "%v", err)
		}
	}
}

// Read notes the line breaks, and holds each object to the size limit.
func (s *jsonStream) Read(p []byte) (int, error) {
	if s.read-s.emitted > MaxSize {
		return 0, fmt.Errorf("an object is larger than the limit of %d MiB", MaxSize>>20)
	}
	n, err := s.text.Read(p[:min(len(p), 1<<20)])
	for i, c := range p[:n] {
		if c == '\n' {
			s.breaks = append(s.breaks, s.read+int64(i))
		}
	}
	s.read += int64(n)
	return n, err
}

// lineAt takes offsets that never decrease.
func (s *jsonStream) lineAt(offset int64) int {
	for len(s.breaks) > 0 && s.breaks[0] < offset {
		s.line, s.breaks = s.line+1, s.breaks[1:]
	}
	return s.line
}

func (s *jsonStream) emit(text []byte, line int) error {
	s.emitted = s.read
	if fault := s.visit(document{json: text, line: line}); fault != nil {
		return fault
	}
	return nil
}

// object reads one whose opening brace has been read.
func (s *jsonStream) object() error {
	line, members := s.lineAt(s.InputOffset()), map[string]json.RawMessage{}
	for s.More() {
		key, err := s.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		var value json.RawMessage
		if name == "items" {
			value, err = s.items()
		} else {
			err = s.Decode(&value)
		}
		if members[name] = value; err != nil {
			return err
		} else if len(members) > MaxValues {
			return errTooMany(line)
		}
	}
	if _, err := s.Token(); err != nil {
		return err
	}
	text, _ := json.Marshal(members) // it has been read as JSON
	return s.emit(text, line)
}

// items visits the items that have a kind, and returns the others.
func (s *jsonStream) items() (json.RawMessage, error) {
	first, err := s.Token()
	if _, nested := first.(json.Delim); err != nil || !nested {
		scalar, _ := json.Marshal(first)
		return scalar, err
	} else if first != json.Delim('[') {
		return nil, errors.New("items must be a list")
	}
	others := []byte("[")
	for s.More() {
		var item json.RawMessage
		if err := s.Decode(&item); err != nil {
			return nil, err
		}
		if !bytes.Contains(item, []byte(`"kind"`)) || !bytes.Contains(item, []byte(`"metadata"`)) {
			others = append(append(others, item...), ',')
		} else if err := s.emit(item, s.lineAt(s.InputOffset()-int64(len(item)))); err != nil {
			return nil, err
		}
	}
	_, err = s.Token()
	return append(bytes.TrimSuffix(others, []byte(",")), ']'), err
}

// measureJSON returns how deep valid JSON is nested, and about how many values it has.
func measureJSON(text []byte) (deepest, values int) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth, deepest, values = depth+1, max(deepest, depth+1), values+1
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
	}
	return deepest, values
}
