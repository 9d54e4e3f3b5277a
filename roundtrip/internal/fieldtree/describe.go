package fieldtree

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// Where no schema ends a type, these do: a type may come again once below
// itself, and is entered only so often in one kind.
const (
	maxVisits          = 512
	maxRecursiveVisits = 16
)

type builder struct {
	*Kind
	samples   map[reflect.Type][]any
	visits    map[reflect.Type]int
	recursive map[reflect.Type]bool
}

// Describe walks the Go type and the schema together. The samples are the user's
// values for some types.
func Describe(v Version, samples map[reflect.Type][]any) *Kind {
	root := &Node{SchemaSide: SchemaSide{Schema: cmp.Or(v.CRD, anything), Described: v.CRD != nil},
		GoSide: GoSide{Type: v.Type}}
	b := builder{&Kind{Version: v, Root: root, Nodes: []*Node{root}}, samples, map[reflect.Type]int{},
		map[reflect.Type]bool{}}
	for i := 0; i < len(b.Nodes); i++ {
		b.grow(b.Nodes[i])
	}
	return b.Kind
}

// DescribeList describes the list of a kind.
func DescribeList(v Version, item *Kind) *Kind {
	open := SchemaSide{Schema: anything}
	return &Kind{Version: v, Item: item, Nodes: item.Nodes,
		Root: &Node{Form: Object, SchemaSide: open, byName: map[string]*Node{
			"items":    {Form: List, SchemaSide: open, Elem: item.Root},
			"metadata": {Form: Object, SchemaSide: SchemaSide{Schema: anything, EmptyIsUnset: true}},
		}}}
}

func (b builder) grow(n *Node) {
	if n.Type != nil && n.Type.Kind() == reflect.Interface {
		n.Type = nil
	}
	t, s, shape := n.Type, n.Schema, ""
	if t != nil {
		n.OwnEncoding, shape = gotype.HasOwnEncoding(t), gotype.JSONType(t)
	}
	opaque := t == nil || n.OwnEncoding && (!gotype.ShowsFields(t) || s.Type != "" && s.Type != "object")
	contradicted := s.Type != "" && s.Type != shape || s.IntOrString
	// Inside an opaque type, only the schema shows that an object has no members.
	emptyObject := n.InOpaqueType && s.Type == "object" && !s.PreserveUnknown && !n.inOpenList()
	switch {
	case n == b.Root:
		b.growObject(n, t)
	case b.samples[t] != nil || wellKnown[t] != nil:
		b.growLeaf(n)
	case opaque && s.Items != nil:
		b.growList(n, nil)
	case opaque && (len(s.Properties) > 0 || s.Values != nil || emptyObject):
		b.growObject(n, nil)
	case opaque, contradicted, shape != "object" && shape != "array":
		b.growLeaf(n)
	case !b.mayEnter(n):
		b.Skipped = append(b.Skipped, Skip{"what lies below recursive types", n.Path})
		n.Form = map[string]Form{"object": Object, "array": List}[shape]
	case shape == "array":
		b.growList(n, t)
	default:
		b.growObject(n, t)
	}
}

func (b builder) mayEnter(n *Node) bool {
	if n.Described || n.Type.Name() == "" {
		return true
	}
	above := 0
	for a := n.Parent; a != nil; a = a.Parent {
		if a.Type == n.Type && !a.Described {
			above++
			b.recursive[n.Type] = true
		}
	}
	b.visits[n.Type]++
	return above < 2 && b.visits[n.Type] <= maxVisits &&
		(!b.recursive[n.Type] || b.visits[n.Type] <= maxRecursiveVisits)
}

func (b builder) child(n *Node, step jsontree.Step, s *crd.Schema, t reflect.Type) *Node {
	c := &Node{
		Parent: n, Path: n.Path.With(step),
		SchemaSide: SchemaSide{Schema: cmp.Or(s, anything), Described: s != nil, InMetadata: n.InMetadata},
		GoSide: GoSide{Type: gotype.Indirect(t), Foreign: n.Foreign, InOpaqueType: n.InOpaqueType ||
			n.OwnEncoding && t == nil},
	}
	b.Nodes = append(b.Nodes, c)
	return c
}

func (b builder) addMember(n *Node, name string, t reflect.Type) *Node {
	c := b.child(n, jsontree.Field(name), n.Schema.Member(name), t)
	c.Required = n.Schema.Requires(name)
	n.Fields, n.byName[name] = append(n.Fields, c), c
	return c
}

// isForeignAt is IsForeign, but a type without a name is as foreign as its place.
func (b builder) isForeignAt(n *Node, t reflect.Type) bool {
	return b.IsForeign(t) || t.PkgPath() == "" && n.Foreign
}

// growList and growObject take nil for t where the Go type does not show its members.
func (b builder) growList(n *Node, t reflect.Type) {
	var elem reflect.Type
	if t != nil {
		if elem = t.Elem(); t.Kind() == reflect.Array && !n.Described {
			n.Schema = &crd.Schema{MinItems: ptr.To(int64(t.Len())), MaxItems: ptr.To(int64(t.Len()))}
		}
	}
	n.Form, n.Elem = List, b.child(n, jsontree.Index(0), n.Schema.Items, elem)
}

func (b builder) growObject(n *Node, t reflect.Type) {
	n.Form, n.byName = Object, map[string]*Node{}
	s := n.Schema
	isStruct := t != nil && t.Kind() == reflect.Struct
	isOwnStruct := isStruct && !b.isForeignAt(n, t)
	goIsClosed := isStruct && !n.OwnEncoding
	crdIsClosed := n.Described && !s.PreserveUnknown && s.Values == nil && !n.inOpenList()

	var entry reflect.Type
	if isStruct {
		for _, f := range jsonfield.Of(t) {
			if t != objectMeta || s.Member(f.Name) != nil || keptInTemplates(n, f.Name) {
				c := b.addMember(n, f.Name, f.Type)
				c.Field, c.Foreign, c.NotInCRD = &f, b.isForeignAt(n, f.Owner), crdIsClosed && !c.Described
			}
		}
	} else if t != nil {
		entry = t.Elem()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if n.byName[name] == nil {
			c := b.addMember(n, name, entry)
			if c.NotInGo = goIsClosed; isStruct {
				c.Foreign = !isOwnStruct
			}
		}
	}
	if goIsClosed && isOwnStruct {
		b.addUnencodedFields(n)
	}
	// A struct under an open schema without properties is how a recursive type is
	// declared. Only one with properties can meet members that it does not know.
	meetsUnknown := s.PreserveUnknown && (!isStruct || len(s.Properties) > 0 && isOwnStruct)
	if entry != nil || s.Values != nil || meetsUnknown {
		if n.Keys = mapKeys(n, t); len(n.Keys) == 0 {
			b.Problems = append(b.Problems,
				fmt.Errorf("%s: no key is known to decode; give whole maps with Samples[%s]", n.Path.Pattern(), t))
			return
		}
		n.Elem = b.child(n, jsontree.Key(n.Keys[0]), s.Values, entry)
		n.Elem.NotInGo, n.Elem.NotInCRD = goIsClosed, crdIsClosed
	}
	if n == b.Root || s.EmbeddedResource {
		b.makeResource(n)
	}
}

// inOpenList reports whether n is an item of a list that keeps unknown fields.
func (n *Node) inOpenList() bool {
	return n.Parent != nil && n.Parent.Form == List && n.Parent.Schema.PreserveUnknown
}

// keptInTemplates reports whether a field of ObjectMeta that the schema does not
// name is worth trying. In nested metadata nobody means to store a uid.
func keptInTemplates(n *Node, name string) bool {
	return !n.InMetadata && (name == "labels" || name == "annotations" ||
		name == "name" && len(n.Schema.Properties) == 0)
}

// makeResource gives an object the members that the server knows by itself.
func (b builder) makeResource(n *Node) {
	values := map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}
	if n == b.Root {
		values = b.Header()
	}
	for _, name := range []string{"apiVersion", "kind"} {
		c := n.byName[name]
		if c == nil {
			c = b.addMember(n, name, nil)
		}
		if n == b.Root || c.Schema.Allows(values[name]) {
			c.Schema = &crd.Schema{Type: "string", Enum: []any{values[name]}}
		}
		c.IsTypeMeta, c.NotInCRD = true, false
	}
	if c := n.byName["metadata"]; c != nil {
		c.NotInCRD, c.EmptyIsUnset = false, true
		if c.Type == objectMeta || c.Type == nil && !c.NotInGo {
			c.Schema, c.Described, c.InMetadata = metadataSchema, true, true
		} else if len(c.Schema.Properties) == 0 {
			c.Schema, c.Described = anything, false
		}
	}
	if c := n.byName["status"]; c != nil && n == b.Root {
		c.EmptyIsUnset = true
	}
	// Only a schema can tell whether an empty spec is legal.
	if c := n.byName["spec"]; c != nil && n == b.Root && !n.Described {
		c.EmptyIsUnset = c.Field != nil && c.Field.Type.Kind() == reflect.Struct
	}
}

// metadataSchema has enough of object metadata to show whether it is carried
// along, without the empty values, which the server drops.
var metadataSchema = func() *crd.Schema {
	one := ptr.To(int64(1))
	word := &crd.Schema{Type: "string", MinLength: one, Pattern: "^[a-z]$"}
	words := &crd.Schema{Type: "object", Values: word, MinProperties: one}
	owner := &crd.Schema{Type: "object", Required: []string{"apiVersion", "kind", "name", "uid"},
		Properties: map[string]*crd.Schema{"apiVersion": word, "kind": word, "name": word, "uid": word}}
	return &crd.Schema{Type: "object", Properties: map[string]*crd.Schema{
		"name": word, "namespace": word, "uid": word, "resourceVersion": word, "labels": words, "annotations": words,
		"generation":        {Type: "integer", Enum: []any{int64(1)}},
		"finalizers":        {Type: "array", Items: word, MinItems: one, ListType: "set"},
		"ownerReferences":   {Type: "array", Items: owner, MinItems: one},
		"deletionTimestamp": {Type: "string", Enum: []any{"2001-02-03T04:05:06Z"}},
	}}
}()

// mapKeys returns enough keys for the entries of n.
func mapKeys(n *Node, t reflect.Type) (keys []string) {
	decodes := func(key string) bool {
		if t == nil || t.Kind() != reflect.Map {
			return true
		}
		probe := map[string]any{key: true}
		out, _ := gotype.Recode(reflect.MapOf(t.Key(), reflect.TypeFor[bool]()), probe)
		return jsontree.Equal(out, probe)
	}
	for _, format := range []string{"k%d", "%d", "%ds", "192.0.2.%d"} {
		for i := range max(3, min(ptr.Deref(n.Schema.MinProperties, 0), MaxCount)) {
			key := fmt.Sprintf(format, i+1)
			if key == "k2" {
				key = "example.com/k2"
			}
			if decodes(key) {
				keys = append(keys, key)
			}
		}
		if len(keys) > 0 {
			return keys
		}
	}
	wire, _ := gotype.Sample(t, 1)
	entries, _ := wire.(map[string]any)
	return slices.Collect(maps.Keys(entries))
}
