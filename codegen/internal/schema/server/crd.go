package server

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// CRD is a CustomResourceDefinition.
type CRD = apiextensionsv1.CustomResourceDefinition

// maxRequest is the largest body that the server reads.
const maxRequest = 3 << 20

// Refusal is one reason why the server would not create a CRD.
type Refusal struct {
	Version  string // "" if it concerns all
	InSchema bool
	Path     Path // the place in the version's schema
	// Keyword is what is wrong there, such as default, or else a path in the CRD, such as spec.group.
	Keyword string
	Reason  string
}

// Refusals returns all that the server holds against a new CRD.
func Refusals(crd *CRD) (all []Refusal) {
	if text, _ := json.Marshal(crd); len(text) > maxRequest {
		return []Refusal{{Keyword: "size", Reason: fmt.Sprintf("%d bytes are more than a request may have", len(text))}}
	}
	defaulted := crd.DeepCopy()
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(defaulted)
	var internal apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(defaulted,
		&internal, nil); err != nil {
		return []Refusal{{Keyword: "spec", Reason: err.Error()}}
	}
	for _, err := range validation.ValidateCustomResourceDefinition(context.Background(), &internal) {
		all = append(all, locate(crd, err))
	}
	return all
}

// Fault returns the first reason why a kind's schema is not structural, or nil.
// It is far quicker than Refusals, since it compiles no CEL.
func (s *Schema) Fault() error {
	root := *s.structural
	// NewKind has spelled out more of the metadata than a CRD may.
	root.Properties = maps.Clone(root.Properties)
	delete(root.Properties, "metadata")
	for _, err := range structuralschema.ValidateStructural(nil, &root) {
		return fmt.Errorf("%s: %s", err.Field, Reason(err))
	}
	return nil
}

// locate follows an error's path through the CRD. The server's own form of a
// CRD has one schema, spec.validation, where all versions have the same.
func locate(crd *CRD, err *field.Error) Refusal {
	r := Refusal{Keyword: err.Field, Reason: Reason(err)}
	head, rest, inSchema := strings.Cut(err.Field, ".openAPIV3Schema")
	if !inSchema {
		return r
	}
	r.InSchema = true
	version := crd.Spec.Versions[0]
	for i, v := range crd.Spec.Versions {
		if head == "spec.versions["+strconv.Itoa(i)+"].schema" {
			version, r.Version = v, v.Name
		}
	}
	for s := version.Schema.OpenAPIV3Schema; s != nil; {
		var step Step
		if step, s, rest = descend(s, rest); s != nil {
			r.Path = append(r.Path, step)
		}
	}
	r.Keyword = strings.TrimPrefix(rest, ".")
	return r
}

// descend takes one step of an error's path. It returns a nil schema at the end.
func descend(s *Props, path string) (Step, *Props, string) {
	for name, property := range s.Properties {
		if rest, ok := strings.CutPrefix(path, ".properties["+name+"]"); ok {
			return Step{Name: name}, &property, rest
		}
	}
	if rest, ok := strings.CutPrefix(path, ".items"); ok && s.Items != nil {
		return Item, s.Items.Schema, rest
	}
	if rest, ok := strings.CutPrefix(path, ".additionalProperties"); ok && s.AdditionalProperties != nil {
		return Entry, s.AdditionalProperties.Schema, rest
	}
	return Step{}, nil, path
}

// Reason returns the server's words for an error, on one line and without its path or value.
func Reason(err *field.Error) string {
	detail, _, _ := strings.Cut(err.Detail, "\n") // a compiler's error goes on to quote the source
	if _, rest, ok := strings.Cut(detail, " in body "); ok {
		detail = rest
	}
	if detail == "" {
		return strings.ToLower(err.Type.String())
	}
	return detail
}
