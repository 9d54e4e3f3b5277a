package yamledit

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

// An editor decides what must change in one document. How that is spliced into
// the text is in splice.go.
type editor struct {
	*source
	style
	splices []splice
	// anchors holds the new value of each anchored node passed so far. One that
	// was deleted is absent.
	anchors map[*yaml.Node]*yaml.Node
	// lastScalar is the latest that was left as it is.
	lastScalar *yaml.Node
}

// A plan says what becomes of the members of a collection.
type plan struct {
	spans []span
	keep  []bool
	add   [][]manifest.Entry // add[i] goes before spans[i]; the last goes at the end
}

func (e *editor) newPlan(n *yaml.Node) plan {
	spans := e.spans(n)
	return plan{spans, make([]bool, len(spans)), make([][]manifest.Entry, len(spans)+1)}
}

// value gives the member at sp the wanted value.
func (e *editor) value(sp span, want *yaml.Node, inFlow bool) {
	n := sp.value
	want = manifest.Deref(want)
	switch {
	case n.Kind == yaml.AliasNode:
		if now := e.anchors[n.Alias]; now == nil || !equal(now, want) {
			e.replace(sp, want, inFlow)
		}
	case n.Kind != want.Kind, n.Kind == yaml.ScalarNode, len(n.Content) == 0, len(want.Content) == 0:
		if !equal(n, want) {
			e.replace(sp, want, inFlow)
		} else if n.Kind == yaml.ScalarNode {
			e.lastScalar = n
		}
	case n.Kind == yaml.MappingNode:
		e.mapping(n, want)
	default:
		e.list(sp, want, inFlow)
	}
	if n.Anchor != "" {
		e.anchors[n] = want
	}
}

func (e *editor) mapping(n, want *yaml.Node) {
	p := e.newPlan(n)
	wanted := byName(want)
	present := map[string]bool{}         // the map's own keys
	inherited := map[string]*yaml.Node{} // what its merge keys now bring
	dropped := -1                        // a merge key that had to go
	for i, sp := range p.spans {
		if manifest.IsMergeKey(sp.key) {
			if p.keep[i] = e.inherit(sp.value, wanted, inherited, isFlow(n)); !p.keep[i] {
				dropped = i
			}
			continue
		}
		name := manifest.Deref(sp.key).Value
		if wanted[name] == nil || sp.key.Kind == yaml.AliasNode && !e.unchanged(sp.key.Alias) {
			continue
		}
		p.keep[i], present[name] = true, true
		if sp.key.Anchor != "" {
			e.anchors[sp.key] = sp.key
		}
		e.value(sp, wanted[name], isFlow(n))
	}

	var before map[string]*yaml.Node
	if dropped >= 0 {
		before = byName(n)
	}
	for _, entry := range manifest.Entries(want) {
		name := entry.Name()
		if present[name] || inherited[name] != nil && equal(inherited[name], entry.Value) {
			continue
		}
		at := len(p.spans)
		if before[name] != nil {
			at = dropped
		}
		p.add[at] = append(p.add[at], entry)
	}
	e.apply(n, p)
}

func (e *editor) unchanged(anchor *yaml.Node) bool {
	return e.anchors[anchor] != nil && equal(e.anchors[anchor], anchor)
}

// inherit adds what a merge key brings to inherited. It reports false if the key
// must go, because a source is gone or brings a key that is not wanted.
func (e *editor) inherit(value *yaml.Node, wanted, inherited map[string]*yaml.Node, inFlow bool) bool {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var entries []manifest.Entry
	for _, source := range sources {
		if source.Kind == yaml.AliasNode {
			source = e.anchors[source.Alias]
		}
		if source == nil || source.Kind != yaml.MappingNode {
			return false
		}
		entries = append(entries, manifest.Entries(source)...)
	}
	if slices.ContainsFunc(entries, func(entry manifest.Entry) bool { return wanted[entry.Name()] == nil }) {
		return false
	}
	for _, entry := range entries {
		if inherited[entry.Name()] == nil {
			inherited[entry.Name()] = entry.Value
		}
	}
	for _, source := range sources {
		if source.Kind == yaml.MappingNode { // written in place, so it may hold aliases and be anchored
			e.value(span{value: source}, source, inFlow)
		}
	}
	return true
}

// list keeps the text of the items that stay, if they stay in order.
func (e *editor) list(sp span, want *yaml.Node, inFlow bool) {
	n := sp.value
	p := e.newPlan(n)
	if equal(n, want) {
		for _, item := range p.spans {
			e.value(item, item.value, isFlow(n))
		}
		return
	}
	places := map[string][]int{}
	for i, item := range n.Content {
		id := fingerprint(item)
		places[id] = append(places[id], i)
	}
	next := 0
	for _, item := range want.Content {
		candidates := places[fingerprint(item)]
		if c, _ := slices.BinarySearch(candidates, next); c < len(candidates) {
			next = candidates[c] + 1
			p.keep[next-1] = true
			e.value(p.spans[next-1], n.Content[next-1], isFlow(n))
		} else {
			p.add[next] = append(p.add[next], manifest.Entry{Value: item})
		}
	}
	if next == 0 && isFlow(n) {
		flow := *want
		flow.Style |= yaml.FlowStyle
		e.replace(sp, &flow, inFlow)
		return
	}
	e.apply(n, p)
}
