package leaves

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Noise is what has differed between two runs of one spec.
type Noise map[Key]bool

// Learn compares two runs of one spec. What only one of them has may just have been late,
// unless the other has a bare word of its own there, as in a certificate or a list of addresses.
func (n Noise) Learn(a, b Leaves) {
	lone := map[Key][2]bool{}
	for _, k := range Diff(a, b) {
		_, inA := a[k]
		_, inB := b[k]
		if inA && inB {
			n[k] = true
		} else if k.Bare {
			k.Part = ""
			if lone[k] = [2]bool{lone[k][0] || inA, lone[k][1] || inB}; lone[k] == [2]bool{true, true} {
				n[k] = true
			}
		}
	}
}

// Diff returns the keys at which two differ, and that do not vary anyway.
func (n Noise) Diff(a, b Leaves) []Key {
	return slices.DeleteFunc(Diff(a, b), func(k Key) bool {
		return n[k] || k.Bare && n[Key{Child: k.Child, Path: k.Path, Bare: true}]
	})
}

// Names knows which children get a random name: by kind, how those names start.
type Names map[string][]string

// Learn compares the children of two runs of one spec.
func (n Names) Learn(a, b []*unstructured.Unstructured) {
	lone := func(children, others []*unstructured.Unstructured) []*unstructured.Unstructured {
		return slices.DeleteFunc(slices.Clone(children), func(c *unstructured.Unstructured) bool {
			return slices.ContainsFunc(others, func(o *unstructured.Unstructured) bool { return n.of(o) == n.of(c) })
		})
	}
	start := func(c *unstructured.Unstructured) string { return c.GetName()[:strings.LastIndex(c.GetName(), "-")+1] }
	for _, x := range lone(a, b) {
		for _, y := range lone(b, a) {
			if x.GetKind() == y.GetKind() && start(x) == start(y) && !slices.Contains(n[x.GetKind()], start(x)) {
				n[x.GetKind()] = append(n[x.GetKind()], start(x))
			}
		}
	}
}

func (n Names) of(child *unstructured.Unstructured) string {
	name := child.GetName()
	if start := name[:strings.LastIndex(name, "-")+1]; child.GetGenerateName() != "" {
		name = child.GetGenerateName() + "*"
	} else if slices.Contains(n[child.GetKind()], start) {
		name = start + "*"
	}
	return child.GetKind() + " " + name
}
