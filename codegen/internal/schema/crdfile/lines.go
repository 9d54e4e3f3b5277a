package crdfile

import (
	"slices"

	yamlnode "go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// LineOf returns the line of a place in a version's schema, or of the nearest
// place above it that the file has. In JSON, that is the CRD's first line.
func (c *CRD) LineOf(version string, path server.Path) int {
	node := member(member(c.node, "spec"), "versions")
	i := slices.IndexFunc(c.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Name == version
	})
	if node = item(node, i); node == nil {
		return c.Line
	}
	line := node.Line
	node = member(member(node, "schema"), "openAPIV3Schema")
	for _, step := range path {
		name := map[server.Container]string{server.List: "items", server.Map: "additionalProperties"}[step.Into]
		if step.Into == server.Object {
			node, name = member(node, "properties"), step.Name
		}
		key, value := entry(node, name)
		if key == nil {
			break
		}
		line, node = key.Line, value
	}
	return c.Line + line - c.node.Line // nodes count lines from their document's start
}

// entry, member and item take and may return nil.
func entry(n *yamlnode.Node, name string) (key, value *yamlnode.Node) {
	for i := 0; n != nil && n.Kind == yamlnode.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return n.Content[i], n.Content[i+1]
		}
	}
	return nil, nil
}

func member(n *yamlnode.Node, name string) *yamlnode.Node {
	_, value := entry(n, name)
	return value
}

func item(n *yamlnode.Node, i int) *yamlnode.Node {
	if n == nil || i < 0 || i >= len(n.Content) {
		return nil
	}
	return n.Content[i]
}
