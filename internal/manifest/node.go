package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// check refuses duplicate keys, keys that are not scalars, faulty merge keys,
// circular aliases and anything past the limits.
func check(roots []*yaml.Node) error {
	c := checker{anchors: map[*yaml.Node]extent{}}
	for _, root := range roots {
		if _, err := c.check(root, 0); err != nil {
			return err
		}
	}
	return nil
}

// An extent measures a node with its aliases expanded.
type extent struct{ size, height int }

type checker struct {
	anchors  map[*yaml.Node]extent // of the anchored nodes that have ended
	repeated int
}

func (c *checker) check(n *yaml.Node, depth int) (extent, error) {
	const valueCost = 16
	e := extent{size: valueCost + len(n.Value)}
	switch n.Kind {
	case yaml.AliasNode:
		var ended bool
		if e, ended = c.anchors[n.Alias]; !ended {
			return e, errorAt(n.Line, "the alias *%s is inside its own anchor", n.Value)
		}
		if c.repeated += e.size; c.repeated > MaxExpansion {
			return e, errorAt(n.Line, "aliases expand past the limit of %d MiB", MaxExpansion>>20)
		}
	case yaml.MappingNode, yaml.SequenceNode:
		e.height = 1
	}
	if depth+e.height > MaxDepth {
		return e, errorAt(n.Line, "nested deeper than the limit of %d levels", MaxDepth)
	}
	for _, child := range n.Content {
		inner, err := c.check(child, depth+1)
		if err != nil {
			return e, err
		}
		e = extent{e.size + inner.size, max(e.height, inner.height+1)}
	}
	if n.Anchor != "" {
		c.anchors[n] = e
	}
	if n.Kind == yaml.MappingNode {
		return e, checkKeys(n)
	}
	return e, nil
}

func checkKeys(n *yaml.Node) error {
	lines := make(map[string]int, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		key, name := n.Content[i], Deref(n.Content[i])
		if name.Kind != yaml.ScalarNode {
			return errorAt(key.Line, "a key is a map or a list; is this a template that was not rendered?")
		}
		if IsMergeKey(key) {
			for _, source := range mergeSources(n.Content[i+1]) {
				if Deref(source).Kind != yaml.MappingNode {
					return errorAt(key.Line, "the merge key << needs a map or a list of maps")
				}
			}
			continue
		}
		if first, ok := lines[name.Value]; ok {
			return errorAt(key.Line, "duplicate key %q, first on line %d", name.Value, first)
		}
		lines[name.Value] = key.Line
	}
	return nil
}

// Deref returns the node that an alias stands for, and any other node as it is.
func Deref(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether n is null in any spelling, or empty.
func IsNull(n *yaml.Node) bool {
	n = Deref(n)
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// IsMergeKey reports whether key is an unquoted <<.
func IsMergeKey(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Value == "<<" && key.ShortTag() == "!!merge"
}

func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// applyMergeKeys replaces the merge keys in and below n with what they bring, as
// kubectl does: a merge key overrides the keys before it, though the YAML
// specification and [Entries] let the map's own keys win.
func applyMergeKeys(n *yaml.Node) {
	for _, child := range n.Content {
		applyMergeKeys(child)
	}
	if n.Kind != yaml.MappingNode || !slices.ContainsFunc(n.Content, IsMergeKey) {
		return
	}
	var merged []*yaml.Node
	position := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		for _, e := range Entries(&yaml.Node{Kind: yaml.MappingNode, Content: pair}) {
			if i, ok := position[e.Name()]; ok {
				merged[i], merged[i+1] = e.Key, e.Value
			} else {
				position[e.Name()], merged = len(merged), append(merged, e.Key, e.Value)
			}
		}
	}
	n.Content = merged
}

// An Entry is a key of a map with its value, which may be an alias.
type Entry struct{ Key, Value *yaml.Node }

// Name returns the text of the key.
func (e Entry) Name() string { return Deref(e.Key).Value }

// Entries returns the entries of a map with its merge keys expanded in place.
// The map's own keys win, then earlier sources. Other nodes have no entries.
func Entries(n *yaml.Node) []Entry {
	if n = Deref(n); n.Kind != yaml.MappingNode {
		return nil
	}
	entries := make([]Entry, 0, len(n.Content)/2)
	var taken map[string]bool
	for i := 0; i < len(n.Content); i += 2 {
		if !IsMergeKey(n.Content[i]) {
			entries = append(entries, Entry{n.Content[i], n.Content[i+1]})
			continue
		}
		if taken == nil {
			taken = map[string]bool{}
			for j := 0; j < len(n.Content); j += 2 {
				if !IsMergeKey(n.Content[j]) {
					taken[Deref(n.Content[j]).Value] = true
				}
			}
		}
		for _, source := range mergeSources(n.Content[i+1]) {
			for _, e := range Entries(source) {
				if !taken[e.Name()] {
					taken[e.Name()] = true
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}

// Lookup returns the value under a path of keys, never an alias, or nil.
func Lookup(n *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return Deref(n)
	}
	for _, e := range Entries(n) {
		if e.Name() == keys[0] {
			return Lookup(e.Value, keys[1:]...)
		}
	}
	return nil
}
