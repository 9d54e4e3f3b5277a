// Package manifest reads files of YAML or JSON documents the way Kubernetes
// tools do: plain scalars follow YAML 1.1, so that on is true and 0644 is octal.
// Unlike those tools it keeps every integer exact and refuses duplicate keys.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file.
const (
	// MaxSize is the largest file, in bytes.
	MaxSize = 32 << 20
	// MaxValues is the most values. Each takes some hundred bytes as a node, so
	// they are counted before they are parsed, by the signs that can start one.
	MaxValues = 1_500_000
	// MaxDepth is the deepest nesting of maps and lists, aliases followed.
	MaxDepth = 1000
	// MaxExpansion is how much aliases and merge keys may repeat, in bytes of
	// text plus a few for each value.
	MaxExpansion = 16 << 20
)

// A Document is one object of a file.
type Document struct {
	JSON []byte // compact, with keys in the file's order
	Line int    // where its content starts, from 1

	node *yaml.Node
}

// An Error is a fault at a place in a file.
type Error struct {
	Name    string // may be empty
	Line    int    // 0 if unknown
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.Name != "" && e.Line > 0:
		return fmt.Sprintf("%s:%d: %s", e.Name, e.Line, e.Message)
	case e.Name != "":
		return e.Name + ": " + e.Message
	case e.Line > 0:
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return e.Message
}

func errorAt(line int, format string, args ...any) error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// Named puts the name of the file into an error of this package.
func Named(name string, err error) error {
	var e *Error
	if errors.As(err, &e) {
		return &Error{Name: name, Line: e.Line, Message: e.Message}
	}
	return err
}

// Read returns the objects in data. Empty documents are skipped, a List gives
// its items, and a document that is not a map is an error. The name is used in
// errors only.
func Read(name string, data []byte) ([]Document, error) {
	docs, err := read(data)
	return docs, Named(name, err)
}

func read(data []byte) ([]Document, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	roots, err := Parse(JSONAsYAML(text))
	if err != nil {
		return nil, err
	}
	var docs []Document
	for _, root := range roots {
		applyMergeKeys(root)
		if docs, err = appendObjects(docs, root); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

func appendObjects(docs []Document, n *yaml.Node) ([]Document, error) {
	n = Deref(n)
	if IsNull(n) {
		return docs, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, errorAt(n.Line, "the document is not a map of keys to values")
	}
	if items, ok := listItems(n); ok {
		for _, item := range items {
			var err error
			if docs, err = appendObjects(docs, withTypeOf(n, item)); err != nil {
				return nil, err
			}
		}
		return docs, nil
	}
	data, err := appendJSON(nil, n)
	if err != nil {
		return nil, err
	}
	return append(docs, Document{JSON: data, Line: n.Line, node: n}), nil
}

// listItems recognises List and typed lists such as CanaryList.
func listItems(n *yaml.Node) ([]*yaml.Node, bool) {
	kind, items := Lookup(n, "kind"), Lookup(n, "items")
	if kind == nil || !strings.HasSuffix(kind.Value, "List") {
		return nil, false
	}
	if items == nil || IsNull(items) {
		return nil, kind.Value == "List"
	}
	return items.Content, items.Kind == yaml.SequenceNode
}

// withTypeOf gives an item that has no kind the type that its list implies: the
// API server leaves it out of the items of a CustomResourceDefinitionList.
func withTypeOf(list, item *yaml.Node) *yaml.Node {
	kind := strings.TrimSuffix(Lookup(list, "kind").Value, "List")
	typed := *Deref(item)
	if kind == "" || typed.Kind != yaml.MappingNode || Lookup(item, "kind") != nil {
		return item
	}
	text := func(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: s, Line: typed.Line} }
	if version := Lookup(list, "apiVersion"); version != nil && Lookup(item, "apiVersion") == nil {
		typed.Content = append(slices.Clip(typed.Content), text("apiVersion"), version)
	}
	typed.Content = append(slices.Clip(typed.Content), text("kind"), text(kind))
	return &typed
}

// LineOf returns the line of the field that the steps lead to, each a map key or
// a list index in decimal. For a field that is absent it returns the line of
// the nearest parent.
func (d Document) LineOf(steps ...string) int {
	n, line := d.node, d.Line
	for _, step := range steps {
		if n == nil {
			break
		}
		if n = Deref(n); n.Kind == yaml.SequenceNode {
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(n.Content) {
				break
			}
			n, line = n.Content[i], n.Content[i].Line
			continue
		}
		entries := Entries(n)
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name() == step })
		if i < 0 {
			break
		}
		n, line = entries[i].Value, entries[i].Key.Line
	}
	return line
}

// Text returns data as UTF-8 without a byte order mark.
func Text(data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, errorAt(0, "the file is larger than the limit of %d MiB", MaxSize>>20)
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return nil, errorAt(1+bytes.Count(text, newline), "the text is not UTF-8; save the file as UTF-8")
	}
	return text, nil
}
