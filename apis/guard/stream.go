package guard

import (
	"compress/gzip"
	"fmt"
	"io"
	"slices"

	"github.com/nilsafe/nilsafe/internal/jsonscan"
)

// A stream is a response body that passes through a filter. The filter runs inside
// Read, so there is no goroutine to stop, and holds one value at a time.
type stream struct {
	io.Closer // the original body, which may be closed during a Read
	source    io.Reader
	err       error // of the source

	// step reads on from pos, and sets out to what the client gets of that. If it
	// returns false, all from start on passes untouched.
	step func() bool

	buf        []byte
	start, pos int // buf[start:pos] is read, but neither passed nor dropped
	out        []byte
	depth      int // of the last value
}

func (s *stream) Read(p []byte) (int, error) {
	for len(s.out) == 0 {
		switch {
		case s.step == nil && s.err != nil:
			return 0, s.err
		case s.step == nil:
			return s.source.Read(p)
		case !s.step():
			s.step, s.out, s.buf = nil, s.buf[s.start:], nil
		}
	}
	n := copy(p, s.out)
	s.out = s.out[n:]
	return n, nil
}

func (s *stream) pass() { s.out, s.start = s.buf[s.start:s.pos], s.pos }
func (s *stream) drop() { s.start = s.pos }

// replace is pass, with other text in place of the last size bytes.
func (s *stream) replace(size int, text []byte) {
	s.out, s.start = slices.Concat(s.buf[s.start:s.pos-size], text), s.pos
}

// fill reads more, which invalidates earlier slices of the buffer. It returns
// false if no more will come.
func (s *stream) fill() bool {
	const minRead = 2 << 10
	if s.err != nil {
		return false
	}
	if cap(s.buf)-len(s.buf) < minRead {
		pending, room := s.buf[s.start:], s.buf[:0]
		if len(pending) > cap(room)/2 || cap(room) == 0 {
			room = make([]byte, 0, max(2*cap(room), 4*minRead))
		}
		s.buf, s.start, s.pos = append(room, pending...), 0, s.pos-s.start
	}
	var n int
	n, s.err = s.source.Read(s.buf[len(s.buf):cap(s.buf)])
	s.buf = s.buf[:len(s.buf)+n]
	return true
}

// fillValue is fill within the limit on one value. Past that, the stream fails.
func (s *stream) fillValue() bool {
	if len(s.buf)-s.start > maxObjectSize {
		s.err, s.start = fmt.Errorf("guard: %w", errTooLarge), len(s.buf)
	}
	return s.fill()
}

// peek skips white space and returns the next byte, or 0 if there is none.
func (s *stream) peek() byte {
	for {
		for ; s.pos < len(s.buf); s.pos++ {
			if c := s.buf[s.pos]; !jsonscan.IsSpace(c) {
				return c
			}
		}
		if !s.fillValue() {
			return 0
		}
	}
}

// accept moves past the next byte if it is c.
func (s *stream) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

// value returns the next value, or nil if the source ends first.
func (s *stream) value() []byte {
	var scanner jsonscan.Scanner
	for more := s.peek() != 0; more; more = s.fillValue() {
		if n, ok := scanner.End(s.buf[s.pos:]); ok {
			s.pos, s.depth = s.pos+n, scanner.Deepest
			return s.buf[s.pos-n : s.pos]
		}
	}
	return nil
}

// gunzip reads the header only when asked for data, since a watch may send none for long.
type gunzip struct {
	source io.Reader
	reader *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.reader == nil {
		if g.reader, err = gzip.NewReader(g.source); err != nil {
			return 0, err
		}
	}
	return g.reader.Read(p)
}
