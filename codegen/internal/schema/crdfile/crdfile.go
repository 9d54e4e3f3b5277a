// Package crdfile reads CustomResourceDefinitions and objects from files, folders and git.
package crdfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// Limits on one file.
const (
	// MaxSize is the largest file of CRDs, YAML document or JSON object, in bytes.
	MaxSize = 32 << 20
	// MaxValues is the most values in one object. The server stores none with so many.
	MaxValues = 1_000_000
	// MaxDepth is the deepest nesting of maps and lists, aliases followed.
	MaxDepth = 1000
	// MaxExpansion is how much aliases may repeat, in bytes of text plus a few for each value.
	MaxExpansion = 16 << 20
)

// CRD is a definition and the place where it was read. It has a valid group, a
// kind, and at least one version; each version has a valid name and a schema.
type CRD struct {
	apiextensionsv1.CustomResourceDefinition
	Schemas map[string]*server.Schema // by version
	File    string
	Line    int // where its document starts

	node *yamlnode.Node // nil for JSON
}

// Error is a fault in a file's content. Any other error from this package
// means that a file could not be read.
type Error struct {
	File    string
	Line    int // 0 if unknown
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return diag.Printable(e.File + ": " + e.Message)
	}
	return diag.Printable(fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message))
}

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

const notUTF8 = "the text is not UTF-8; save the file as UTF-8"

func errLargeFile(name string) *Error {
	return &Error{File: name, Message: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxSize>>20)}
}

func errTooDeep(line int) *Error {
	return errorAt(line, "maps and lists are nested deeper than the limit of %d", MaxDepth)
}

func errTooMany(line int) *Error {
	return errorAt(line, "the object has more than the limit of %d values", MaxValues)
}

// Read returns the CRDs in the given files, folders and git:REF:PATH, in order.
// In a folder it passes over kustomize's patches. A path without any CRD is an Error.
func Read(paths ...string) ([]*CRD, error) { return ReadFrom(nil, paths...) }

// ReadFrom is Read, where the path "-" stands for stdin.
func ReadFrom(stdin io.Reader, paths ...string) ([]*CRD, error) {
	var all []*CRD
	for _, path := range paths {
		sources, err := sourcesAt(path, stdin)
		if err != nil {
			return nil, err
		}
		before := len(all)
		for _, s := range sources {
			data, err := s.read()
			if err != nil {
				return nil, err
			}
			crds, err := parse(s.name, data, s.inFolder)
			if err != nil {
				return nil, err
			}
			all = append(all, crds...)
		}
		if len(all) == before {
			return nil, &Error{File: path, Message: "there is no CustomResourceDefinition in it"}
		}
	}
	return all, nil
}

// Parse returns the CRDs in the content of a YAML or JSON file, Lists included.
// Objects of other kinds are passed over. Every error is an *Error.
func Parse(name string, data []byte) ([]*CRD, error) { return parse(name, data, false) }

func parse(name string, data []byte, inFolder bool) (crds []*CRD, err error) {
	if len(data) > MaxSize {
		return nil, errLargeFile(name)
	}
	const kind = "CustomResourceDefinition"
	r := reader{visit: func(doc document) *Error {
		implied := doc.listKind == kind+"List"
		if !implied && !bytes.Contains(doc.json, []byte(kind)) {
			return nil
		}
		crd := &CRD{File: name, Line: doc.line, node: doc.node}
		malformed := kjson.Unmarshal(doc.json, &crd.CustomResourceDefinition)
		head := &crd.TypeMeta
		if malformed != nil {
			_ = json.Unmarshal(doc.json, head) // what does not fit is no CRD
		}
		switch {
		case head.Kind != kind && !implied, inFolder && isPatch(doc.json, crd):
			return nil
		case head.APIVersion != apiextensionsv1.SchemeGroupVersion.String() && (head.APIVersion != "" || !implied):
			return errorAt(doc.line, "the CRD has apiVersion %q, and Kubernetes 1.22 and later take only "+
				"apiextensions.k8s.io/v1; use a newer release of it, or what \"kubectl get crd NAME -o yaml\" prints",
				head.APIVersion)
		case malformed != nil:
			return errorAt(doc.line, "the CRD is malformed: %s", strings.TrimPrefix(malformed.Error(), "json: "))
		}
		if err := crd.prepare(); err != nil {
			return errorAt(doc.line, "%v", err)
		}
		crds = append(crds, crd)
		return nil
	}}
	if err := r.read(name, bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return crds, nil
}

// isPatch reports whether a CRD, which may be read only in part, names no group.
func isPatch(text []byte, crd *CRD) bool {
	var head struct {
		Spec struct{ Group json.RawMessage }
	}
	return crd.Spec.Group == "" && (json.Unmarshal(text, &head) != nil || head.Spec.Group == nil)
}

// prepare checks the CRD, and makes its Schemas.
func (c *CRD) prepare() error {
	spec := c.Spec
	switch {
	case spec.Group == "" || spec.Names.Kind == "" || len(spec.Versions) == 0:
		return errors.New("the CRD needs spec.group, spec.names.kind and spec.versions")
	case strings.Contains(spec.Group+spec.Names.Kind, "{{"):
		return errors.New(helm)
	case len(validation.IsDNS1123Subdomain(spec.Group)) > 0:
		return fmt.Errorf("spec.group: %q is no DNS name", spec.Group)
	case len(validation.IsDNS1035Label(strings.ToLower(spec.Names.Kind))) > 0:
		return fmt.Errorf("spec.names.kind: %q is no name for a kind", spec.Names.Kind)
	}
	c.Schemas = map[string]*server.Schema{}
	for i, v := range spec.Versions {
		if len(validation.IsDNS1035Label(v.Name)) > 0 {
			return fmt.Errorf("%s: spec.versions[%d].name: %q is no name for a version", spec.Names.Kind, i, v.Name)
		}
		if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
			return fmt.Errorf("%s: spec.versions[%d] needs schema.openAPIV3Schema", spec.Names.Kind, i)
		}
		var err error
		if c.Schemas[v.Name], err = server.NewVersion(v); err != nil {
			return fmt.Errorf("%s: spec.versions[%d].schema: the server would refuse it: %w", spec.Names.Kind, i, err)
		}
	}
	return nil
}
