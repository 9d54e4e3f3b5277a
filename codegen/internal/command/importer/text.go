package importer

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Everything that a CRD's author wrote reaches Go source through this file or %q.

// oneLine spells out line breaks, and the characters that Go source cannot hold
// or that would hide text from a reader.
func oneLine(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// graphicJSON does the same to compact JSON, and keeps its value.
func graphicJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// comment makes paragraphs into comment lines, none of which is a marker or a
// directive: each has a space after the slashes, and no + comes first.
func comment(paragraphs ...string) string {
	var out strings.Builder
	for _, text := range paragraphs {
		if text = strings.TrimSpace(text); text != "" && out.Len() > 0 {
			out.WriteString("//\n")
		}
		for line := range strings.Lines(text) {
			line = oneLine(strings.TrimRightFunc(line, unicode.IsSpace))
			if strings.HasPrefix(
				strings.TrimLeftFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '/' }), "+") {
				line = strings.Replace(line, "+", `\+`, 1)
			}
			out.WriteString(strings.TrimSpace("// "+line) + "\n")
		}
	}
	return out.String()
}

// markerString quotes a marker's argument. In a type's comment, gofmt would
// turn a pair of quotes or backquotes into a typographic one.
func markerString(text string) string {
	return strings.NewReplacer("'", `\x27`, "`", `\x60`).Replace(strconv.Quote(text))
}

// tag spells a struct tag from its keys and values.
func tag(pairs ...string) string {
	var parts []string
	for i := 0; i < len(pairs); i += 2 {
		// A raw string cannot hold a backquote.
		parts = append(parts, pairs[i]+":"+strings.ReplaceAll(strconv.Quote(pairs[i+1]), "`", `\x60`))
	}
	return "`" + strings.Join(parts, " ") + "`"
}
