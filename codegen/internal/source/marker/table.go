package marker

import (
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
)

// table holds every marker. The command's help and the messages are made from it.
var table = []Definition{
	{"fallback", "=VALUE", Field, "what its getter gives when it is unset", raw[Fallback]},
	{"accessors", "=false", Field | Type | Package, "generate no accessors", parseAccessors},
	{"allow", "=RULE,...", Field | Type | Package, "accept a finding", parseAllow},
	{"hub", "=IMPORT/PATH", Package, "convert this version to and from that one", text[Hub]},
	{
		"move", ":from=A,to=B[,via=NAME|,key=K[,value=V]]", Type,
		"its field A is B in the hub; A;B names several fields, and B[0] the first item", parseMove,
	},
	{"value", ":from=A,to=B", Field | Type, "the value A is B in the hub", parseRename},
	{"after", "=NAME", Field | Type, "call NAMEToHub or NAMEFromHub after converting the struct", parseAfter},
	{"handled", "", Field, "a function named by +nilsafe:after converts it", bare[Handled]},
	{"stash", "", Field, "the hub lacks it, so keep it in annotations", bare[Stash]},
	{"key", "=FIELD,...", Field, "the JSON names that identify an item of this list", parseKey},
	{"partial", "", Field, "it holds an override, so nothing below it is required or defaulted", bare[Partial]},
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
	// From and To may each name several, separated by semicolons. Key and Value are
	// the fields of a list's item that a map's key and value become.
	Move struct{ From, To, Via, Key, Value string }
	// Rename pairs a value of an old version with one of the hub.
	Rename struct{ From, To string }
	// Handled says that a hook converts a field.
	Handled struct{}
	// After is the start of the names of the functions that run after a type's conversion.
	After string
	// Stash keeps a field that the hub lacks.
	Stash struct{}
	// Key is the JSON names that identify an item.
	Key []string
	// Partial says that a field holds an override.
	Partial struct{}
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
			return nil, fmt.Errorf("there is no rule %q; there are %s", name,
				strings.Join(slices.Compact(strings.Fields(strings.Trim(fmt.Sprint(known), "[]"))), ", "))
		}
	}
	return allow, err
}

func parseMove(rest string) (Value, error) {
	var m Move
	err := arguments(rest, map[string]*string{
		"from": &m.From, "to": &m.To, "via": &m.Via, "key": &m.Key, "value": &m.Value,
	})
	switch {
	case err != nil, m.From == "", m.To == "", m.Via != "" && !token.IsIdentifier(m.Via):
		return m, errSyntax
	case m.Value != "" && m.Key == "":
		return m, errors.New("value needs key, which names the field that a map's key becomes")
	case m.Via != "" && m.Key != "":
		return m, errors.New("via converts the whole field, so key has no use beside it")
	}
	return m, nil
}

func parseRename(rest string) (Value, error) {
	const missing = "\x00" // the empty string is a value
	r := Rename{missing, missing}
	if arguments(rest, map[string]*string{"from": &r.From, "to": &r.To}) != nil || r.From == missing ||
		r.To == missing {
		return r, errSyntax
	}
	return r, nil
}

func parseAfter(rest string) (Value, error) {
	name, err := unquoted(rest)
	if err == nil && !token.IsIdentifier(name) {
		err = errors.New(
			"the value is the start of two function names, as in +nilsafe:after=tidy for tidyToHub and tidyFromHub")
	}
	return After(name), err
}

func parseKey(rest string) (Value, error) {
	names, err := words(rest)
	return Key(names), err
}
