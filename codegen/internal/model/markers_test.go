package model

import (
	"go/token"
	"testing"
)

// FuzzMarker checks that no marker panics, and that what would become a
// function's name in generated code is an identifier.
func FuzzMarker(f *testing.F) {
	for _, seed := range []string{
		"", "=", "stash", "stash=true", "hub=example.com/a/v2", "key=a,b", "key=,", "after=tidy", "after=a()", "allow=zero-dropped;foreign",
		"accessors=false", "move", "move:", "move=a", "move:from=a.b,to=c,via=d", `move:from="a,b",to=c,via="x y"`, "move:from={,to=", "fallback={a: {b}}", "fallback={",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		m, err := parseMarker(line)
		switch {
		case err != nil:
		case m.name == "after" && !token.IsIdentifier(m.text), m.move.Via != "" && !token.IsIdentifier(m.move.Via):
			t.Errorf("%q names the function %q%q", line, m.text, m.move.Via)
		case m.name == "move" && (m.move.From == "" || m.move.To == ""):
			t.Errorf("%q moves from %q to %q", line, m.move.From, m.move.To)
		case m.name == "fallback":
			_, _ = kubebuilderValue(m.text)
		}
	})
}
