// Package marker defines the +nilsafe: markers: their syntax, their places and their help.
package marker

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Prefix starts each of our markers.
const Prefix = "+nilsafe"

// Target is a set of things that a marker may stand above.
type Target int

// The targets.
const (
	Field Target = 1 << iota
	Type
	Package
)

func (p Target) String() string {
	var names []string
	for i, name := range []string{"a field", "a type", "the package clause"} {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// Definition is one row of the table.
type Definition struct {
	Name    string
	Syntax  string // what follows the name
	Targets Target
	Help    string
	parse   func(rest string) (Value, error)
}

// Value is one of the types in table.go.
type Value any

// Marker is one +nilsafe: comment.
type Marker struct {
	*Definition
	Pos   token.Pos
	Value Value
}

// Set is the markers of one field, type or package.
type Set []*Marker

// All yields each marker of one type with its position.
func All[T Value](set Set) iter.Seq2[T, token.Pos] {
	return func(yield func(T, token.Pos) bool) {
		for _, m := range set {
			if v, ok := m.Value.(T); ok && !yield(v, m.Pos) {
				return
			}
		}
	}
}

// Last returns the last marker of one type, if there is any.
func Last[T Value](set Set) (last T, found bool) {
	for last = range All[T](set) {
		found = true
	}
	return last, found
}

// Has reports whether there is a marker of that type.
func Has[T Value](set Set) bool {
	_, found := Last[T](set)
	return found
}

// Text returns what a comment says, which is a marker if it starts with a plus.
func Text(c *ast.Comment) string { return strings.TrimSpace(strings.TrimPrefix(c.Text, "//")) }

// Parse reads a comment's text, which starts with Prefix.
func Parse(line string, pos token.Pos) (*Marker, error) {
	line = strings.TrimPrefix(strings.TrimPrefix(line, Prefix), ":")
	end := strings.IndexAny(line+"=", "=:")
	var names []string
	for i, def := range table {
		if names = append(names, def.Name); def.Name != line[:end] {
			continue
		}
		value, err := def.parse(line[end:])
		if errors.Is(err, errSyntax) {
			err = fmt.Errorf("write %s:%s%s", Prefix, def.Name, def.Syntax)
		}
		return &Marker{&table[i], pos, value}, err
	}
	slices.Sort(names)
	return nil, fmt.Errorf("unknown marker; there are %s", strings.Join(names, ", "))
}

// Help lists the markers.
func Help() string {
	var out strings.Builder
	for _, def := range table {
		fmt.Fprintf(&out, "  %s:%s%s\n      above %s: %s\n", Prefix, def.Name, def.Syntax, def.Targets, def.Help)
	}
	return out.String()
}

// errSyntax has Parse show the marker's syntax.
var errSyntax = errors.New("bad syntax")

// bare reads a marker that takes no value.
func bare[T Value](rest string) (Value, error) {
	if rest != "" {
		return nil, errors.New("it takes no value")
	}
	return *new(T), nil
}

// raw reads "=TEXT", and keeps any quotes.
func raw[T ~string](rest string) (Value, error) {
	value, ok := strings.CutPrefix(rest, "=")
	if value = strings.TrimSpace(value); !ok || value == "" {
		return T(""), errSyntax
	}
	return T(value), nil
}

// text reads "=TEXT", with or without quotes.
func text[T ~string](rest string) (Value, error) {
	value, err := unquoted(rest)
	return T(value), err
}

func unquoted(rest string) (string, error) {
	value, ok := strings.CutPrefix(rest, "=")
	if value = strings.Trim(strings.TrimSpace(value), `"`); !ok || value == "" {
		return "", errSyntax
	}
	return value, nil
}

// words reads "=A,B".
func words(rest string) ([]string, error) {
	value, _ := unquoted(rest)
	all := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	if len(all) == 0 {
		return nil, errSyntax
	}
	return all, nil
}

// arguments reads ":NAME=VALUE,NAME=VALUE". A value with a comma in it needs Go's quotes.
func arguments(rest string, into map[string]*string) error {
	for separator := ":"; rest != ""; separator = "," {
		argument, separated := strings.CutPrefix(rest, separator)
		name, value, named := strings.Cut(argument, "=")
		target := into[strings.TrimSpace(name)]
		if !separated || !named || target == nil {
			return errSyntax
		}
		value = strings.TrimSpace(value)
		end := strings.IndexByte(value+",", ',')
		*target = strings.TrimSpace(value[:end])
		if quoted, err := strconv.QuotedPrefix(value); err == nil {
			end = len(quoted)
			*target, _ = strconv.Unquote(quoted)
		}
		rest = strings.TrimSpace(value[end:])
	}
	return nil
}
