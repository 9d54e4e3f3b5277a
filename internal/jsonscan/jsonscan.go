// Package jsonscan finds the parts of JSON text without decoding or copying them.
//
// It does not validate. On text that is no JSON it ends without a panic, and its
// results mean nothing.
package jsonscan

import (
	"bytes"
	"encoding/json"
	"iter"
)

// A Scanner finds the end of one value, which may arrive in pieces.
type Scanner struct {
	// Deepest is the deepest nesting of objects and lists so far.
	Deepest int

	next, depth int
	inString    bool
}

// End returns the length of the value with which data starts, or false if data
// ends first. Call it again with the same text and more behind it.
func (s *Scanner) End(data []byte) (int, bool) {
	if len(data) > 0 && data[0] != '{' && data[0] != '[' && data[0] != '"' {
		for s.next = max(s.next, 1); s.next < len(data); s.next++ {
			if c := data[s.next]; c == ',' || c == '}' || c == ']' || IsSpace(c) {
				return s.next, true
			}
		}
		return len(data), false
	}
	i := s.next
	for i < len(data) {
		if s.inString {
			for i < len(data) && data[i] != '"' {
				if data[i] == '\\' {
					i++
				}
				i++
			}
			if i >= len(data) {
				break
			}
			s.inString = false
		} else {
			switch data[i] {
			case '"':
				s.inString = true
			case '{', '[':
				s.depth++
				s.Deepest = max(s.Deepest, s.depth)
			case '}', ']':
				s.depth--
			}
		}
		if i++; s.depth == 0 && !s.inString {
			return i, true
		}
	}
	s.next = i
	return len(data), false
}

// IsSpace reports whether c is white space in JSON.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// A Cursor reads a whole text from left to right.
type Cursor struct{ rest []byte }

// At returns a cursor at the start of data.
func At(data []byte) Cursor { return Cursor{data} }

// Peek moves to the next value or closing bracket and returns its first byte, or
// 0 at the end of the text.
func (c *Cursor) Peek() byte {
	for len(c.rest) > 0 {
		if b := c.rest[0]; b != ',' && b != ':' && !IsSpace(b) {
			return b
		}
		c.rest = c.rest[1:]
	}
	return 0
}

// Enter moves past the next byte if it is the given opening bracket.
func (c *Cursor) Enter(bracket byte) bool {
	if c.Peek() != bracket {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

// More reports whether the object or list that was entered goes on. If not, the
// cursor leaves it.
func (c *Cursor) More() bool {
	switch c.Peek() {
	case 0:
		return false
	case '}', ']':
		c.rest = c.rest[1:]
		return false
	}
	return true
}

// Value returns the text of the next value, or of a member's name, and moves past it.
func (c *Cursor) Value() []byte {
	c.Peek()
	var s Scanner
	n, _ := s.End(c.rest)
	value := c.rest[:n:n]
	c.rest = c.rest[n:]
	return value
}

// Unquote returns the content of a string, or nil for any other value. The result
// may be part of text.
func Unquote(text []byte) []byte {
	if len(text) < 2 || text[0] != '"' {
		return nil
	}
	if bytes.IndexByte(text, '\\') < 0 {
		return text[1 : len(text)-1]
	}
	var s string
	if json.Unmarshal(text, &s) != nil {
		return nil
	}
	return []byte(s)
}

// Members yields the names and values of an object, and nothing for any other value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		if c := At(object); c.Enter('{') {
			for c.More() && yield(Unquote(c.Value()), c.Value()) {
			}
		}
	}
}

// Member returns the value at a path of names, or nil.
func Member(object []byte, path ...string) []byte {
	if len(path) == 0 {
		return object
	}
	for name, value := range Members(object) {
		if string(name) == path[0] {
			return Member(value, path[1:]...)
		}
	}
	return nil
}

// String returns the string at a path of names, or "".
func String(object []byte, path ...string) string { return string(Unquote(Member(object, path...))) }

// Items returns the items of a list, and none for any other value.
func Items(list []byte) [][]byte {
	var items [][]byte
	if c := At(list); c.Enter('[') {
		for c.More() {
			items = append(items, c.Value())
		}
	}
	return items
}

// IsObject reports whether text is an object.
func IsObject(text []byte) bool { c := At(text); return c.Peek() == '{' }

// IsList reports whether text is a list.
func IsList(text []byte) bool { c := At(text); return c.Peek() == '[' }
