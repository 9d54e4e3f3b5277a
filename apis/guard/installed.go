package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/jsonedit"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/kinds"
)

// The rules of a [Skew].
const (
	// NotServed means that the cluster lacks the kind in this version.
	NotServed = "not-served"
	// NotInCRD means that the server drops a field that the Go type has.
	NotInCRD = "not-in-crd"
	// NotInGo means that the server stores a field that the Go type lacks.
	NotInGo = "not-in-go"
)

// A Skew is one difference between a Go type and the CRD that is installed.
type Skew struct {
	GVK schema.GroupVersionKind
	// Path is the outermost field that one side lacks, as in spec.rules[*].every.
	// It is empty for NotServed.
	Rule, Path string
}

// String tells an administrator what is wrong and what to do about it.
func (s Skew) String() string {
	kind := fmt.Sprintf("%s (%s)", s.GVK.Kind, s.GVK.GroupVersion())
	const apply = "apply the CRD that came with this controller: " +
		"kubectl apply --server-side -f FILE (helm upgrade does not update crds/)"
	switch s.Rule {
	case NotServed:
		return fmt.Sprintf("the cluster does not serve %s; %s", kind, apply)
	case NotInCRD:
		return fmt.Sprintf("the installed CRD of %s lacks %s, so the server drops that field; %s", kind, s.Path, apply)
	case NotInGo:
		return fmt.Sprintf(
			"the installed CRD of %s has %s, which this controller ignores; "+
				"upgrade the controller before you use that field",
			kind,
			s.Path,
		)
	}
	return fmt.Sprintf("%s: %s %s", kind, s.Rule, s.Path)
}

// Installed compares the kinds that s has in gvs with the schemas that the cluster
// serves. Without gvs it takes all of s but Kubernetes' built-in kinds. It compares
// which fields exist, outside metadata, and not their types or rules.
//
// It reads /openapi/v3, which every authenticated user may. Pass the client of
// rest.HTTPClientFor, and the rest.Config's Host.
func Installed(
	ctx context.Context,
	client *http.Client,
	host string,
	s *runtime.Scheme,
	gvs ...schema.GroupVersion,
) ([]Skew, error) {
	if client == nil || s == nil || host == "" {
		return nil, errors.New("guard: Installed needs a client, a host and a scheme")
	}
	if len(gvs) == 0 {
		if gvs = kinds.CustomVersions(s); len(gvs) == 0 {
			return nil, errors.New("guard: the scheme has no custom kinds; add the types to it first")
		}
	}
	var skews []Skew
	for _, gv := range gvs {
		names := kinds.Stored(s, gv)
		if len(names) == 0 {
			return nil, fmt.Errorf("guard: the scheme has no kinds in %s; add the types to it first", gv)
		}
		schemas, err := fetchSchemas(ctx, client, host, gv)
		if err != nil {
			return nil, fmt.Errorf("guard: read the schemas of %s: %w", gv, err)
		}
		for _, kind := range names {
			c := comparison{gvk: gv.WithKind(kind), schemas: schemas}
			if root := c.root(); root == nil {
				c.add(NotServed, nil)
			} else {
				c.compare(kinds.GoType(s, c.gvk), root, nil, false)
			}
			skews = append(skews, c.skews...)
		}
	}
	return skews, nil
}

// A node is the part of an OpenAPI schema that says which fields exist.
type node struct {
	Ref        string                    `json:"$ref"`
	AllOf      []*node                   `json:"allOf"`
	Type       string                    `json:"type"`
	Properties map[string]*node          `json:"properties"`
	Items      *node                     `json:"items"`
	Values     *node                     `json:"additionalProperties"`
	Open       bool                      `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded   bool                      `json:"x-kubernetes-embedded-resource"`
	Kinds      []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// UnmarshalJSON also takes true and false, which additionalProperties may be.
// The server keeps the keys of such an object either way.
func (n *node) UnmarshalJSON(data []byte) error {
	if !jsonscan.IsObject(data) {
		return json.Unmarshal(data, new(bool))
	}
	type plain node
	return json.Unmarshal(data, (*plain)(n))
}

// fetchSchemas returns none for a version that is not served.
func fetchSchemas(
	ctx context.Context,
	client *http.Client,
	host string,
	gv schema.GroupVersion,
) (map[string]*node, error) {
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	root := "apis"
	if gv.Group == "" {
		root = "api"
	}
	address, err := url.JoinPath(host, "openapi/v3", root, url.PathEscape(gv.Group), url.PathEscape(gv.Version))
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", runtime.ContentTypeJSON)
	resp, err := client.Do(req) //nolint:bodyclose // readAndClose does
	if err != nil {
		return nil, err
	}
	body, err := readAndClose(resp.Body)
	switch {
	case err != nil, resp.StatusCode == http.StatusNotFound:
		return nil, err
	case resp.StatusCode != http.StatusOK:
		return nil, fmt.Errorf(
			"status %d: %s",
			resp.StatusCode,
			cmp.Or(jsonscan.String(body, "message"), http.StatusText(resp.StatusCode)),
		)
	}
	var document struct {
		Components struct{ Schemas map[string]*node }
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return nil, fmt.Errorf("the reply is no OpenAPI document: %w", err)
	}
	if document.Components.Schemas == nil {
		return nil, errors.New("the reply is no OpenAPI document: it has no schemas")
	}
	return document.Components.Schemas, nil
}

// A comparison walks one kind's Go type beside its schema.
type comparison struct {
	gvk     schema.GroupVersionKind
	schemas map[string]*node
	outer   []*node // being compared; those of built-in kinds may recur
	skews   []Skew
}

func (c *comparison) add(rule string, path jsontree.Path) {
	c.skews = append(c.skews, Skew{c.gvk, rule, path.Pattern()})
}

func (c *comparison) root() *node {
	for _, s := range c.schemas {
		if s != nil && slices.Contains(s.Kinds, c.gvk) {
			return s
		}
	}
	return nil
}

func (c *comparison) resolve(s *node) *node {
	if s != nil && len(s.AllOf) == 1 && s.AllOf[0] != nil && s.AllOf[0].Ref != "" {
		s = s.AllOf[0]
	}
	if s != nil && s.Ref != "" {
		return c.schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")]
	}
	return s
}

// compare takes open for a value whose list keeps unknown fields.
func (c *comparison) compare(t reflect.Type, s *node, path jsontree.Path, open bool) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s = c.resolve(s); s == nil || slices.Contains(c.outer, s) || t == reflect.TypeFor[metav1.ObjectMeta]() {
		return
	}
	c.outer = append(c.outer, s)
	defer func() { c.outer = c.outer[:len(c.outer)-1] }()
	switch open = open || s.Open; t.Kind() {
	case reflect.Struct:
		if s.Type == "object" {
			c.compareFields(t, s, path, open)
		}
	case reflect.Slice, reflect.Array:
		c.compare(t.Elem(), s.Items, path.With(jsontree.Index(0)), open)
	case reflect.Map:
		c.compare(t.Elem(), s.Values, path.With(jsontree.Key("")), false)
	}
}

func (c *comparison) compareFields(t reflect.Type, s *node, path jsontree.Path, open bool) {
	implied := func(name string) bool {
		return (s.Embedded || len(path) == 0) && (name == "apiVersion" || name == "kind" || name == "metadata")
	}
	// Of a type with its own decoder, only the fields with a JSON tag are known.
	opaque := jsonedit.DecodesItself(t)
	for _, f := range jsonfield.Of(t) {
		at := path.With(jsontree.Field(f.Name))
		switch property, ok := s.Properties[f.Name]; {
		case implied(f.Name), opaque && !f.Tagged:
		case ok:
			c.compare(f.Type, property, at, false)
		case s.Values != nil:
			c.compare(f.Type, s.Values, at, false)
		case !open:
			c.add(NotInCRD, at)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if _, ok := jsonfield.ByName(t, name); !ok && !implied(name) && !opaque {
			c.add(NotInGo, path.With(jsontree.Field(name)))
		}
	}
}
