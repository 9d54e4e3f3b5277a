package manifest

import (
	"fmt"
	"regexp"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// falseSpace is a character that looks like a space or like nothing, and is text to YAML.
const falseSpace = `([\x{A0}\x{1680}\x{2000}-\x{200B}\x{202F}\x{205F}\x{2060}\x{3000}\x{FEFF}])`

var (
	anyFalseSpace = regexp.MustCompile(falseSpace)
	// asSyntax finds one where a space would have been syntax.
	asSyntax = regexp.MustCompile(`(?:^-?|:| )` + falseSpace + `|` + falseSpace + `(?:$|#)`)
)

// CheckSpaces refuses a no-break space, or its like, that makes one string of what
// looks like a key and its value, an indented key, a list item or a number.
func CheckSpaces(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode && n.Style == 0 {
		if found := asSyntax.FindString(n.Value); found != "" {
			return errorAt(n.Line, "%s", falseSpaceIn([]byte(found)))
		}
	}
	for _, child := range n.Content {
		if err := CheckSpaces(child); err != nil {
			return err
		}
	}
	return nil
}

// falseSpaceIn describes the first in text, or returns "".
func falseSpaceIn(text []byte) string {
	r, size := utf8.DecodeRune(anyFalseSpace.Find(text))
	if size == 0 {
		return ""
	}
	name := "an unusual space"
	if r == '\u00a0' || r == '\u202f' {
		name = "a no-break space"
	}
	return fmt.Sprintf("%s (%U) is text to YAML; write a plain space, or quote the value", name, r)
}
