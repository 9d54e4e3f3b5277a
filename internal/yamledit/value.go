package yamledit

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

// Merged returns target with patch merged in as RFC 7386 says, except that
// keepNull makes null a value. Target may be nil. The result shares nodes with
// both and changes neither.
func Merged(target, patch *yaml.Node, keepNull bool) *yaml.Node {
	if patch = manifest.Deref(patch); patch.Kind != yaml.MappingNode {
		return patch
	}
	out := &yaml.Node{Kind: yaml.MappingNode, Style: patch.Style, Tag: patch.Tag}
	var old []manifest.Entry
	if target != nil {
		if target = manifest.Deref(target); target.Kind == yaml.MappingNode && len(target.Content) > 0 {
			old, out.Style, out.Tag = manifest.Entries(target), target.Style, target.Tag
		}
	}
	add := func(key, value, change *yaml.Node) {
		switch {
		case change == nil:
			out.Content = append(out.Content, key, value)
		case keepNull || !manifest.IsNull(change):
			out.Content = append(out.Content, key, Merged(value, change, keepNull))
		}
	}
	changes := byName(patch)
	for _, e := range old {
		add(e.Key, e.Value, changes[e.Name()])
		delete(changes, e.Name())
	}
	for _, e := range manifest.Entries(patch) {
		if changes[e.Name()] != nil {
			add(e.Key, nil, e.Value)
		}
	}
	return out
}

func byName(n *yaml.Node) map[string]*yaml.Node {
	entries := manifest.Entries(n)
	values := make(map[string]*yaml.Node, len(entries))
	for _, e := range entries {
		values[e.Name()] = e.Value
	}
	return values
}

// equal reports whether two nodes mean the same to every reader, be it of YAML
// 1.1 or 1.2: on equals neither true nor "on".
func equal(a, b *yaml.Node) bool {
	a, b = manifest.Deref(a), manifest.Deref(b)
	switch {
	case a == b:
		return true
	case a.Kind != b.Kind:
		return false
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, equal)
	case a.Kind == yaml.MappingNode:
		entries, values := manifest.Entries(a), byName(b)
		return len(entries) == len(values) && !slices.ContainsFunc(entries, func(e manifest.Entry) bool {
			return values[e.Name()] == nil || !equal(e.Value, values[e.Name()])
		})
	}
	return a.Style == b.Style && a.Tag == b.Tag && a.Value == b.Value || fingerprint(a) == fingerprint(b)
}

// fingerprint returns a text that equal nodes share.
func fingerprint(n *yaml.Node) string {
	var parts []string
	switch n = manifest.Deref(n); {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, fingerprint(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case n.Kind == yaml.MappingNode:
		for _, e := range manifest.Entries(n) {
			parts = append(parts, strconv.Quote(e.Name())+fingerprint(e.Value))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	case manifest.IsNull(n):
		return "null"
	}
	meaning, _ := manifest.ScalarJSON(n) // empty for .inf, which its text tells apart
	return n.ShortTag() + strconv.Quote(n.Value) + meaning
}

// AsJSON returns a copy of n in the spellings that JSON has.
func AsJSON(n *yaml.Node) (*yaml.Node, error) {
	n = manifest.Deref(n)
	quoted := func(s string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: s}
	}
	if n.Kind == yaml.ScalarNode {
		text, err := manifest.ScalarJSON(n)
		switch {
		case err != nil:
			return nil, err
		case text[0] == '"':
			return quoted(n.Value), nil
		case n.Style == 0 && json.Valid([]byte(n.Value)):
			text = n.Value
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text}, nil
	}
	out := &yaml.Node{Kind: n.Kind, Style: yaml.FlowStyle}
	for _, m := range members(n) {
		value, err := AsJSON(m.Value)
		if err != nil {
			return nil, err
		}
		if m.Key != nil {
			out.Content = append(out.Content, quoted(m.Name()))
		}
		out.Content = append(out.Content, value)
	}
	return out, nil
}

// members returns the entries of a map, or the items of a list without keys.
func members(n *yaml.Node) []manifest.Entry {
	if n.Kind != yaml.SequenceNode {
		return manifest.Entries(n)
	}
	items := make([]manifest.Entry, len(n.Content))
	for i, item := range n.Content {
		items[i].Value = item
	}
	return items
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func isBlockScalar(n *yaml.Node) bool { return n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func isBlockCollection(n *yaml.Node) bool { return len(n.Content) > 0 && !isFlow(n) }
