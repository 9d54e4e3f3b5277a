package overlay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/html/charset"

	"github.com/nilsafe/nilsafe/internal/manifest"
	"github.com/nilsafe/nilsafe/internal/yamledit"
)

// An Option changes what [YAML] does.
type Option interface{ apply(*options) }

type options struct {
	selected *identity
	keepNull bool
}

type optionFunc func(*options)

func (f optionFunc) apply(o *options) { f(o) }

// Select names the document to patch by its kind and metadata.name. An empty
// string matches any. It is an error if no document matches.
func Select(kind, name string) Option {
	return optionFunc(func(o *options) { o.selected = &identity{kind: kind, name: name} })
}

// KeepNull makes a null in the patch a value to write, not a key to delete.
func KeepNull() Option {
	return optionFunc(func(o *options) { o.keepNull = true })
}

// YAML merges patch, a YAML or JSON map, into one document of target. Maps merge
// by key and gain missing keys, lists and scalars are replaced, and null deletes.
//
// The document is the one that [Select] or the patch's own kind, name and
// namespace identify, else the one that shares the longest path of keys with
// the patch. A tie, or no match among several, is an error that lists them.
//
// Text whose value does not change stays byte for byte, and new text follows the
// document's indentation and line ends. Only the patched paths change value: an
// alias is written out if the patch goes through it or changes its anchor.
// Comments and anchors of the patch are not copied.
//
// Either input may have 32 MiB and 1,500,000 values, nest 1,000 levels, and repeat 16 MiB through aliases.
func YAML(target, patch []byte, opts ...Option) ([]byte, error) {
	var o options
	for _, opt := range opts {
		opt.apply(&o)
	}
	change, err := readPatch(patch)
	if err != nil {
		return nil, manifest.Named("patch", err)
	}
	text, err := manifest.Text(target)
	if err != nil {
		return nil, manifest.Named("target", err)
	}
	roots, err := manifest.Parse(text)
	if err != nil {
		return nil, manifest.Named("target", err)
	}
	if len(change.Content) == 0 && o.selected == nil {
		return bytes.Clone(target), nil
	}
	if json.Valid(text) {
		if change, err = yamledit.AsJSON(change); err != nil {
			return nil, manifest.Named("patch", err)
		}
	}
	out, err := patchText(string(text), roots, change, o)
	if err != nil {
		return nil, err
	}
	if encoding, _, hasMark := charset.DetermineEncoding(target, ""); hasMark {
		return encoding.NewEncoder().Bytes([]byte("\ufeff" + out))
	}
	return []byte(out), nil
}

func patchText(text string, roots []*yaml.Node, change *yaml.Node, o options) (string, error) {
	if o.selected == nil && !slices.ContainsFunc(roots, hasContent) {
		out, err := yamledit.Append(text, yamledit.Merged(nil, change, o.keepNull))
		if err != nil {
			return "", fmt.Errorf("target: %w", err)
		}
		return out, nil
	}
	i, err := choose(roots, change, o.selected)
	if err != nil {
		return "", err
	}
	out, err := yamledit.Rewrite(text, roots, i, yamledit.Merged(roots[i], change, o.keepNull))
	if err != nil {
		return "", fmt.Errorf("target:%d: %w", roots[i].Line, err)
	}
	return out, nil
}

func hasContent(root *yaml.Node) bool { return !manifest.IsNull(root) || root.Value != "" }

// readPatch returns a map, which is empty for a patch of only comments.
func readPatch(data []byte) (*yaml.Node, error) {
	text, err := manifest.Text(data)
	if err != nil {
		return nil, err
	}
	roots, err := manifest.Parse(manifest.JSONAsYAML(text))
	if err != nil {
		return nil, err
	}
	switch roots = slices.DeleteFunc(roots, func(n *yaml.Node) bool { return !hasContent(n) }); {
	case len(roots) == 0:
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case len(roots) > 1:
		return nil, &manifest.Error{Line: roots[1].Line, Message: "a second document starts here; apply one patch at a time"}
	case roots[0].Kind != yaml.MappingNode:
		return nil, &manifest.Error{Line: roots[0].Line, Message: "the document is not a map of keys to values"}
	}
	return roots[0], manifest.CheckSpaces(roots[0])
}
