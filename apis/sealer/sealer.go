// Package sealer applies the Config documents of a sealer Clusterfile to a root
// file system.
package sealer

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/apis/overlay"
	"github.com/nilsafe/nilsafe/apis/sealer/v1alpha1"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/manifest"
)

// Apply applies each Config of clusterfile to the folder root, in order and
// whatever its apiVersion. Documents of other kinds are skipped, but it is an error
// if one looks like a misspelt Config, or if there is no Config.
//
// The strategy merge is [overlay.YAML] with [overlay.KeepNull], since sealer
// stores nulls. A missing file is created from the data, whatever the strategy,
// and an existing one keeps its mode and owner.
//
// It refuses an unknown field or strategy, any process, and a path or symbolic
// link that leads out of root. After any error, no file has changed. It does not
// guard against another process that changes root at the same time.
func Apply(root string, clusterfile []byte) error {
	const name = "Clusterfile"
	docs, err := manifest.Read(name, clusterfile)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(docs, isMisspelt); i >= 0 {
		return fmt.Errorf(`%s:%d: this looks like a Config; write exactly "kind: Config"`, name, docs[i].LineOf("kind"))
	}
	if docs = slices.DeleteFunc(docs, func(doc manifest.Document) bool { return !isConfig(doc) }); len(docs) == 0 {
		return fmt.Errorf("%s: no document is a Config, so there is nothing to apply", name)
	}
	tx, err := begin(root)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		var config v1alpha1.Config
		field, err := "", decode(doc, &config)
		if err == nil {
			field, err = stage(tx, config.GetSpec())
		}
		if err == nil {
			continue
		}
		line := doc.Line
		if field != "" {
			line, err = doc.LineOf("spec", field), fmt.Errorf("spec.%s: %w", field, err)
		}
		return fmt.Errorf("%s:%d: Config %q: %w", name, line, config.Name, err)
	}
	return tx.commit()
}

// isConfig is false for a kubeconfig, whose kind is Config too.
func isConfig(doc manifest.Document) bool {
	return jsonscan.String(doc.JSON, "kind") == "Config" &&
		(jsonscan.Member(doc.JSON, "spec") != nil || jsonscan.String(doc.JSON, "apiVersion") != "v1")
}

// isMisspelt goes by the kind's letters, and by the fields that only a Config has.
func isMisspelt(doc manifest.Document) bool {
	kind := jsonscan.String(doc.JSON, "kind")
	has := func(field string) bool { return jsonscan.Member(doc.JSON, "spec", field) != nil }
	return kind != "Config" && (strings.EqualFold(strings.TrimSpace(kind), "Config") || has("path") && has("data"))
}

// decode is strict, because a misspelt strategy would overwrite the file.
func decode(doc manifest.Document, config *v1alpha1.Config) error {
	unknown, err := kjson.UnmarshalStrict(doc.JSON, config)
	if err != nil && strings.Contains(err.Error(), "spec.data") {
		return errors.New(`spec.data must be one string; write "data: |" above its lines`)
	}
	return errors.Join(append(unknown, err)...)
}

// stage returns the field of the spec that an error is about.
func stage(tx *transaction, spec *v1alpha1.ConfigSpec) (field string, err error) {
	path, app, strategy := filepath.FromSlash(spec.GetPath()), spec.GetAppName(), spec.GetStrategy()
	switch {
	case strategy != v1alpha1.Merge && strategy != v1alpha1.Overwrite && strategy != "":
		return "strategy", fmt.Errorf("%q is unknown; use merge or overwrite", strategy)
	case spec.GetProcess() != "":
		return "process", fmt.Errorf("%q is not supported; put the processed text into data", spec.GetProcess())
	case path == "":
		return "path", errors.New("it is required")
	case !filepath.IsLocal(path):
		return "path", fmt.Errorf("%q leaves the root; it must be relative and stay inside", spec.GetPath())
	case app != "" && !filepath.IsLocal(app):
		return "appName", fmt.Errorf("%q leaves the folder of applications", app)
	case !spec.HasData():
		return "data", errors.New("it is required")
	case app != "":
		path = filepath.Join("application", "apps", app, path)
	}

	f, err := tx.open(path)
	if err != nil {
		return "path", fmt.Errorf("%q: %w", spec.GetPath(), err)
	}
	content := []byte(spec.GetData())
	if strategy == v1alpha1.Merge {
		old, exists, err := f.read()
		if err != nil {
			return "path", fmt.Errorf("%q: %w", spec.GetPath(), err)
		}
		if exists {
			if content, err = overlay.YAML(old, content, overlay.KeepNull()); err != nil {
				return "data", fmt.Errorf("merge into %s: %w", spec.GetPath(), err)
			}
		}
	}
	f.content = content
	return "", nil
}
