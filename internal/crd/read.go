package crd

import (
	"errors"
	"fmt"

	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
)

// A Version is one version of one kind, as a CustomResourceDefinition has it.
type Version struct {
	Group, Name, Kind string
	Schema            *Schema
	Served            bool
	HasWebhook        bool // the CRD names a conversion webhook
}

// ReadCRDs returns every version of every CustomResourceDefinition in a YAML or
// JSON file, Lists included. Other objects are passed over. The name is for errors.
func ReadCRDs(name string, data []byte) ([]Version, error) {
	docs, err := manifest.Read(name, data)
	if err != nil {
		return nil, err
	}
	var all []Version
	for _, doc := range docs {
		tree, err := jsontree.Decode(doc.JSON)
		if err == nil {
			all, err = appendVersions(all, tree)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, doc.Line, err)
		}
	}
	return all, nil
}

func appendVersions(all []Version, object any) ([]Version, error) {
	if lookup[string](object, "kind") != "CustomResourceDefinition" {
		return all, nil
	}
	if apiVersion := lookup[string](object, "apiVersion"); apiVersion != "apiextensions.k8s.io/v1" && apiVersion != "" {
		return nil, fmt.Errorf("the CRD has apiVersion %q; Kubernetes 1.22 and later take only apiextensions.k8s.io/v1",
			apiVersion)
	}
	v := Version{Group: lookup[string](object, "spec", "group"), Kind: lookup[string](object, "spec", "names", "kind")}
	versions := lookup[[]any](object, "spec", "versions")
	if v.Group == "" || v.Kind == "" || len(versions) == 0 {
		return nil, errors.New("the CRD needs spec.group, spec.names.kind and spec.versions")
	}
	v.HasWebhook = lookup[string](object, "spec", "conversion", "strategy") == "Webhook"
	for i, version := range versions {
		served, stated := jsontree.Get(version, jsontree.Fields("served"))
		v.Served = !stated || served == true
		v.Name = lookup[string](version, "name")
		tree := lookup[map[string]any](version, "schema", "openAPIV3Schema")
		if v.Name == "" || tree == nil {
			return nil, fmt.Errorf("%s: spec.versions[%d] needs name and schema.openAPIV3Schema", v.Kind, i)
		}
		var err error
		if v.Schema, err = Parse(tree); err != nil {
			return nil, fmt.Errorf("%s %s: %w", v.Kind, v.Name, err)
		}
		all = append(all, v)
	}
	return all, nil
}

func lookup[T any](tree any, names ...string) T {
	v, _ := jsontree.Get(tree, jsontree.Fields(names...))
	t, _ := v.(T)
	return t
}
