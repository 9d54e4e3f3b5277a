package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nilsafe/nilsafe/internal/manifest"
)

type identity struct{ kind, namespace, name string }

func identityOf(n *yaml.Node) identity {
	text := func(keys ...string) string {
		if v := manifest.Lookup(n, keys...); v != nil && !manifest.IsNull(v) {
			return v.Value
		}
		return ""
	}
	return identity{text("kind"), text("metadata", "namespace"), text("metadata", "name")}
}

func (id identity) String() string {
	name := id.name
	if id.namespace != "" {
		name = id.namespace + "/" + name
	}
	return strings.TrimSpace(cmp.Or(id.kind, "document") + " " + name)
}

// A candidate is a document that is a map.
type candidate struct {
	identity
	index int
	root  *yaml.Node
}

// matching returns the candidates that have every part that id gives.
func matching(all []candidate, id identity) []candidate {
	differs := func(want, got string) bool { return want != "" && want != got }
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool {
		return differs(id.kind, c.kind) || differs(id.namespace, c.namespace) || differs(id.name, c.name)
	})
}

// choose returns the index of the document that the patch is for.
func choose(roots []*yaml.Node, patch *yaml.Node, selected *identity) (int, error) {
	var all []candidate
	for i, root := range roots {
		if root.Kind == yaml.MappingNode {
			all = append(all, candidate{identityOf(root), i, root})
		}
	}
	if len(all) == 0 {
		return 0, errors.New("target: no document is a map of keys to values")
	}

	own := identityOf(patch)
	id := identity{kind: own.kind, name: own.name}
	switch {
	case selected != nil:
		id = *selected
	case len(all) == 1 && (all[0].kind == "" || manifest.Lookup(all[0].root, "apiVersion") == nil):
		id = identity{} // not a Kubernetes object, so kind is a key like any other
	case len(all) == 1:
		id.name = "" // a rename
	}
	found := matching(all, id)
	if len(found) == 0 {
		return 0, fmt.Errorf("target has no %s, only %s", id, list(all))
	}
	// A namespace may also be what the patch sets, so it only narrows the choice.
	if narrowed := matching(found, own); len(narrowed) > 0 {
		found = narrowed
	}
	if len(found) == 1 {
		return found[0].index, nil
	}

	var best []candidate
	longest := 0
	keys := keyTreeOf(patch)
	for _, c := range found {
		switch depth := keys.shared(c.root); {
		case depth > longest:
			best, longest = []candidate{c}, depth
		case depth == longest:
			best = append(best, c)
		}
	}
	const remedy = "give the patch a kind and metadata.name, or select one"
	switch {
	case longest == 0:
		return 0, fmt.Errorf("the patch shares no key with any of %s; %s", list(best), remedy)
	case len(best) > 1:
		return 0, fmt.Errorf("the patch fits %s equally; %s", list(best), remedy)
	}
	return best[0].index, nil
}

// A keyTree holds the paths of keys in a document.
type keyTree map[string]keyTree

func keyTreeOf(n *yaml.Node) keyTree {
	tree := keyTree{}
	for _, e := range manifest.Entries(n) {
		tree[e.Name()] = keyTreeOf(e.Value)
	}
	return tree
}

// shared returns the length of the longest path that n has too.
func (t keyTree) shared(n *yaml.Node) int {
	longest := 0
	for _, e := range manifest.Entries(n) {
		if below, ok := t[e.Name()]; ok {
			longest = max(longest, 1+below.shared(e.Value))
		}
	}
	return longest
}

func list(all []candidate) string {
	const most = 20
	var names []string
	for _, c := range all[:min(len(all), most)] {
		names = append(names, fmt.Sprintf("%s (line %d)", c.identity, c.root.Line))
	}
	if len(all) > most {
		names = append(names, fmt.Sprintf("%d more", len(all)-most))
	}
	return strings.Join(names, ", ")
}
