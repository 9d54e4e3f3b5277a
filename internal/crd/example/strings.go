package example

import (
	"encoding/base64"
	"fmt"
	"iter"
	"math/rand/v2"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nilsafe/nilsafe/internal/crd"
)

// maxString is the greatest minLength for which strings are made.
const maxString = 1 << 16

// formats holds, for each format that the server checks, a template that takes
// a small positive number or, where there is a check digit, a fixed value.
var formats = map[string]string{
	"bsonobjectid": "507f1f77bcf86cd7994390%02d",
	"cidr":         "10.%d.0.0/16",
	"creditcard":   "4111111111111111",
	"date":         "20%02d-02-03",
	"datetime":     "20%02d-02-03T04:05:06Z",
	"duration":     "%ds",
	"email":        "a%d@example.com",
	"hexcolor":     "#aabb%02d",
	"hostname":     "a%d.example.com",
	"ipv4":         "192.0.2.%d",
	"ipv6":         "2001:db8::%d",
	"isbn":         "0321751043",
	"isbn10":       "0321751043",
	"isbn13":       "9780321751041",
	"mac":          "02:00:00:00:00:%02d",
	"rgbcolor":     "rgb(%d,0,0)",
	"ssn":          "111-11-11%02d",
	"uri":          "https://example.com/%d",
	"uuid":         "00000000-0000-4000-8000-0000000000%02d",
	"uuid3":        "00000000-0000-3000-8000-0000000000%02d",
	"uuid4":        "00000000-0000-4000-8000-0000000000%02d",
	"uuid5":        "00000000-0000-5000-8000-0000000000%02d",
}

// texts yields candidates, of which at least n are meant to be valid.
func texts(s *crd.Schema, n int) iter.Seq[any] {
	return func(yield func(any) bool) {
		if minLength(s) > maxString {
			return
		}
		for i := range n {
			if !yield(nthWord(s, i)) {
				return
			}
		}
		// Repetitions grow slowly at first, to meet a narrow range of lengths.
		var sizes []int
		for size := 1; size <= 2*minLength(s)+8; size += 1 + size/64 {
			for range 8 + n {
				sizes = append(sizes, size)
			}
			if size == 8 && minLength(s) > 64 {
				size = minLength(s) / 8
			}
		}
		matches(s, sizes...)(yield)
	}
}

func minLength(s *crd.Schema) int {
	if s.MinLength == nil {
		return 0
	}
	return int(min(*s.MinLength, maxString+1))
}

func pad(s *crd.Schema, text string) string {
	return text + strings.Repeat("a", max(0, minLength(s)-utf8.RuneCountInString(text)))
}

// nthWord returns the i-th of a, b, ... z, a1, b1, or the like in the schema's format.
func nthWord(s *crd.Schema, i int) string {
	if template, ok := formats[strings.ReplaceAll(s.Format, "-", "")]; ok {
		if !strings.Contains(template, "%") {
			return template
		}
		return fmt.Sprintf(template, i+1)
	}
	word := string(rune('a' + i%26))
	if i >= 26 {
		word += strconv.Itoa(i / 26)
	}
	if s.Format == "byte" {
		return base64.StdEncoding.EncodeToString([]byte(word + strings.Repeat("a", max(0, minLength(s)*3/4-1))))
	}
	return pad(s, word)
}

// matches yields, for each size, a string made from the pattern by repeating
// each of its loops up to that many times. The strings are always the same.
func matches(s *crd.Schema, sizes ...int) iter.Seq[any] {
	return func(yield func(any) bool) {
		re, err := syntax.Parse(s.Pattern, syntax.Perl)
		if s.Pattern == "" || err != nil || minLength(s) > maxString {
			return
		}
		w := writer{rand: rand.New(rand.NewPCG(1, 2))}
		for _, w.size = range sizes {
			w.text = w.text[:0]
			w.write(re)
			text := string(w.text)
			if !yield(text) || len(w.text) < minLength(s) && !yield(pad(s, text)) {
				return
			}
		}
	}
}

type writer struct {
	rand *rand.Rand
	size int
	text []rune
}

func (w *writer) write(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		w.text = append(w.text, re.Rune...)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.oneOf([]rune{'a', 'z'})
	case syntax.OpCharClass:
		w.oneOf(re.Rune)
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			w.write(sub)
		}
	case syntax.OpAlternate:
		w.write(re.Sub[w.rand.IntN(len(re.Sub))])
	case syntax.OpQuest:
		w.repeat(re.Sub[0], 0, 1)
	case syntax.OpStar:
		w.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.repeat(re.Sub[0], 1, -1)
	case syntax.OpRepeat:
		w.repeat(re.Sub[0], re.Min, re.Max)
	}
}

func (w *writer) repeat(re *syntax.Regexp, least, most int) {
	n := w.size
	if w.rand.IntN(2) == 0 {
		n = w.rand.IntN(w.size + 1)
	}
	if most >= 0 {
		n = min(n, most)
	}
	// Nested loops multiply, so stop once the text is longer than anyone needs.
	for i := 0; i < least || i < n && len(w.text) < 16*w.size; i++ {
		w.write(re)
	}
}

// oneOf writes a character from pairs of bounds, a readable one if it can.
func (w *writer) oneOf(ranges []rune) {
	var plain, printable []rune
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= min(ranges[i+1], ranges[i]+127) && len(printable) < 128; r++ {
			if 'a' <= r && r <= 'z' || '1' <= r && r <= '9' {
				plain = append(plain, r)
			}
			if unicode.IsPrint(r) {
				printable = append(printable, r)
			}
		}
	}
	for _, choice := range [][]rune{plain, printable, ranges} {
		if len(choice) > 0 {
			w.text = append(w.text, choice[w.rand.IntN(len(choice))])
			return
		}
	}
}
