package marker

import (
	"errors"
	"fmt"
	"go/token"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/finding"
)

// table holds every marker. The command's help and the messages are made from it.
var table = []Definition{
	{"fallback", "=VALUE", Field, "what its getter gives when it is unset", raw[Fallback]},
	{"accessors", "=false", Field | Type | Package, "generate no accessors", parseAccessors},
	{"allow", "=RULE,...", Field | Type | Package, "accept a finding", parseAllow},
	{"hub", "=IMPORT/PATH", Package, "convert this version to and from that one", text[Hub]},
	{"move", ":from=A,to=B[,via=NAME]", Type, "its field A is B in the hub, converted by NAMEToHub and NAMEFromHub", parseMove},
	{"after", "=NAME", Type, "call NAMEToHub or NAMEFromHub after converting it", parseAfter},
	{"stash", "", Field, "the hub lacks it, so keep it in annotations", bare[Stash]},
	{"key", "=FIELD,...", Field, "the JSON names that identify an item of this list", parseKey},
}

// What the markers say. Each has a type of its own, by which All and Has find it.
type (
	// Fallback is a value in any syntax that a default may have.
	Fallback string
	// Accessors turns them on or off.
	Accessors bool
	// Allow accepts the findings of these rules.
	Allow []*finding.Rule
	// Hub is the import path of the version to convert to.
	Hub string
	// Move pairs a field of an old version with one of another name or place.
	Move struct{ From, To, Via string }
	// After is the start of the names of two functions that run after a type's conversion.
	After string
	// Stash keeps a field that the hub lacks.
	Stash struct{}
	// Key is the JSON names that identify an item.
	Key []string
)

func parseAccessors(rest string) (Value, error) {
	word, err := unquoted(rest)
	if err == nil && word != "true" && word != "false" {
		err = errors.New("the value is true or false")
	}
	return Accessors(word == "true"), err
}

func parseAllow(rest string) (Value, error) {
	names, err := words(rest)
	var allow Allow
	for _, name := range names {
		known := finding.Rules(finding.Gen | finding.Check | finding.Vet)
		if allow = append(allow, finding.Named(name, known)); allow[len(allow)-1] == nil {
			return nil, fmt.Errorf("there is no rule %q; there are %s", name, strings.ReplaceAll(strings.Trim(fmt.Sprint(known), "[]"), " ", ", "))
		}
	}
	return allow, err
}

func parseMove(rest string) (Value, error) {
	var m Move
	err := arguments(rest, map[string]*string{"from": &m.From, "to": &m.To, "via": &m.Via})
	if err == nil && (m.From == "" || m.To == "" || m.Via != "" && !token.IsIdentifier(m.Via)) {
		err = errSyntax
	}
	return m, err
}

func parseAfter(rest string) (Value, error) {
	name, err := unquoted(rest)
	if err == nil && !token.IsIdentifier(name) {
		err = errors.New("the value is the start of two function names, as in +nilsafe:after=tidy for tidyToHub and tidyFromHub")
	}
	return After(name), err
}

func parseKey(rest string) (Value, error) {
	names, err := words(rest)
	return Key(names), err
}
