// Package yamledit gives a YAML document a new value by splicing its text, so
// that whatever keeps its value keeps its bytes.
//
// It walks the document beside the wanted value. Anchors come before their
// aliases, so at each alias it knows what the anchor has become, and writes the
// value out where that is no longer the wanted one. The result is parsed again
// and compared with the wanted value before it is returned.
package yamledit

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

// ErrUnsafe means that no edit was found that reads back as the wanted value.
var ErrUnsafe = errors.New("cannot be edited without changing other values; write the document in plain block style")

// Rewrite returns text with the map roots[index] changed into the map want.
// The roots are what manifest.Parse returns for text.
func Rewrite(text string, roots []*yaml.Node, index int, want *yaml.Node) (string, error) {
	if equal(roots[index], want) {
		return text, nil
	}
	wanted := slices.Clone(roots)
	wanted[index] = want

	// A block scalar takes in what follows it, such as a comment or the blank
	// line after a deleted key. So new ones are quoted if need be, and a second
	// round fixes an old one.
	for range 2 {
		var out string
		var got []*yaml.Node
		for _, blockScalars := range []bool{true, false} {
			for _, out = range edited(text, roots[index], want, blockScalars) {
				if got = parse(out); slices.EqualFunc(got, wanted, equal) {
					return out, nil
				}
			}
		}
		if len(got) != len(wanted) || got[index].Kind != yaml.MappingNode {
			break
		}
		text, roots = out, got
	}
	return "", ErrUnsafe
}

// Append returns text, which has only comments and empty documents, followed by
// the map want.
func Append(text string, want *yaml.Node) (string, error) {
	st := style{eol: lineBreak(text, 0), step: 2, dash: 2, blockScalars: true}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += st.eol
	}
	if strings.Contains("\n"+text, "\n...") {
		text += "---" + st.eol
	}
	if isBlockCollection(want) {
		text += st.lines(members(want), 0)
	} else {
		text += st.inline(want, false) + st.eol
	}
	if got := parse(text); len(got) == 0 || !equal(got[len(got)-1], want) {
		return "", ErrUnsafe
	}
	return text, nil
}

// parse returns nil for a text that does not parse.
func parse(text string) []*yaml.Node {
	roots, err := manifest.Parse([]byte(text))
	if err != nil {
		return nil
	}
	return roots
}

// lineBreak returns the line break in use at an offset.
func lineBreak(text string, offset int) string {
	i := strings.IndexByte(text[offset:], '\n')
	if i += offset; i < offset {
		i = strings.LastIndexByte(text, '\n')
	}
	if i > 0 && text[i-1] == '\r' {
		return "\r\n"
	} else if i < 0 && strings.Contains(text, "\r") {
		return "\r"
	}
	return "\n"
}

// edited returns the edited text. If it had no final line break, that is first
// without one and then with one.
func edited(text string, root, want *yaml.Node, blockScalars bool) []string {
	e := editor{source: newSource(text, root), anchors: map[*yaml.Node]*yaml.Node{}}
	e.style = style{eol: lineBreak(text, e.starts[root]), blockScalars: blockScalars, json: json.Valid([]byte(text))}
	open := !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r")
	if open {
		e.text += e.eol
	}
	e.learn(e.source, root)
	e.mapping(root, want)
	if open {
		e.keepFinalScalar()
	}

	slices.SortStableFunc(e.splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var b strings.Builder
	done := 0
	for _, sp := range e.splices {
		b.WriteString(e.text[done:max(done, sp.start)])
		b.WriteString(sp.text)
		done = max(done, sp.end)
	}
	b.WriteString(e.text[done:])
	if open {
		return []string{strings.TrimSuffix(b.String(), e.eol), b.String()}
	}
	return []string{b.String()}
}
